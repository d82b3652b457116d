"""The LLVM IR library that `truepow export` generates. A kernel gets only the part that it calls."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from truepow import Accuracy

_PACKAGE = Path(__file__).parent
_SYMBOL = re.compile(r"@([\w.]+)")

FLUSHING = _PACKAGE / "flushing.ll"
"""libdevice's approximations, as they are when the rest of it flushes too."""


def symbol(name: str, is_double: bool, tier: Accuracy = "faithful") -> str:
    """The library's function for a name in libdevice's style, less its `f`."""
    return f"truepow_{tier}_{name}{'' if is_double else 'f'}"


def power(name: str, is_double: bool, tier: Accuracy, x: float | None, y: float | None) -> tuple[str, slice]:
    """The shortest function for a power whose operands may be constants, and the operands that it takes."""
    forms = [
        (f"{symbol('pow', is_double, tier)}_to_{_spelled(y)}", slice(0, 1)),
        (f"{symbol(name, is_double, tier)}_of_{_spelled(x)}", slice(1, 2)),
        (f"{symbol(name, is_double, tier)}_of_{'unknown' if x is None else 'constant'}", slice(0, 2)),
        (f"{symbol(name, is_double, tier)}_general", slice(0, 2)),
    ]
    return next(form for form in forms if form[0] in _definitions())


def _spelled(constant: float | None) -> str:
    return "unknown" if constant is None else f"{constant:.17g}".replace("-", "minus").replace(".", "_")


@functools.cache
def digest() -> str:
    """For cache keys. It covers the library and the code that applies it."""
    files = sorted([*_PACKAGE.glob("*.py"), *_PACKAGE.glob("*.ll")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def extract(symbols: Iterable[str], present: Iterable[str] = ()) -> str:
    """The definitions of these symbols, and of all that they need but for those already present."""
    needed = {"": _definitions()[""]} | dict.fromkeys(present, "")
    pending = sorted(symbols)
    while pending:
        if (name := pending.pop()) not in needed:
            needed[name] = _definitions()[name]
            pending += _SYMBOL.findall(needed[name])
    return "\n\n".join(needed.values()) + "\n"


@functools.cache
def _definitions() -> dict[str, str]:
    """By name. The attributes, which all of them share, have the empty one."""
    _, attributes, *blocks = (_PACKAGE / "truepow.ll").read_text().split("\n\n")
    return {"": attributes} | {found[1]: block for block in blocks if (found := _SYMBOL.search(block))}
