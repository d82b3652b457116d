"""The LLVM IR library that `truepow export` generates. A kernel gets only the part that it calls."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

from truepow import Accuracy

DEFAULT = "default"
"""The setting in which each function has its own usual tier. The others are the tiers, and OFF."""
OFF = "off"

_PACKAGE = Path(__file__).parent
_SYMBOL = re.compile(r"@([\w.]+)")


def setting(accuracy: Accuracy | None) -> str:
    """The setting for an argument of `enable`."""
    tiers = get_args(Accuracy)
    if accuracy is not None and accuracy not in tiers:
        raise ValueError(f"unknown accuracy {accuracy!r}; the valid ones are {', '.join(tiers)}")
    return accuracy or DEFAULT


def symbol(name: str, setting: str) -> str:
    """The library's function for a name in libdevice's style, such as `powf`."""
    return f"truepow_{name}" if setting == DEFAULT else f"truepow_{setting}_{name}"


def defines(symbol: str) -> bool:
    return symbol in _definitions()


@functools.cache
def digest() -> str:
    """For cache keys. It covers the library and the code that applies it."""
    files = sorted([*_PACKAGE.glob("*.py"), _PACKAGE / "truepow.ll"])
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
