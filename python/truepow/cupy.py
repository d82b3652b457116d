"""Gives CuPy's ufuncs the functions of truepow's header.

A kernel's source is rewritten before CuPy makes the key of its disk cache from it.
"""

import contextlib
import functools
import hashlib
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from truepow import Accuracy, _hooks, _needing, include_dir
from truepow._setting import Setting

with _needing("cupy"):
    import cupy

__all__ = ["disable", "enable", "enabled", "is_enabled"]

_OPS = {"power": "pow", "float_power": "pow"} | {
    name: name for name in ("exp2", "ldexp", "log2", "exp", "log", "log10", "sqrt", "cbrt")
}
"""By the name of the ufunc."""
_HEADER_TYPES = {"float16": "__half", "bfloat16": "__nv_bfloat16", "float": "float", "double": "double"}
_ROUTINE = re.compile(
    rf"void cupy_({'|'.join(_OPS)})(?:_\d+|(?:_where)?__\w+)?\([^}}]*?^ *(out0 = [^;]+)", re.M
)
"""The statement that does a ufunc's work, in its own kernel or in its function in a fused one."""
_OPERAND_TYPE = re.compile(r"typedef (.+) in0_type;")
_LOG = logging.getLogger("truepow")

_setting: Setting | None = None


def enable(accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None) -> None:
    """Applies truepow to every ufunc that is called from now on, and to what is fused from now on.

    With no `accuracy`, exp, log and the roots stay CuPy's. `ops` lists the operations to take.
    Raises `UnsupportedError` if CuPy cannot be hooked.
    """
    setting = Setting.checked(accuracy, ops)
    _install()
    _switch(setting)


def disable() -> None:
    """Gives the ufuncs CuPy's own code again."""
    _switch(None)


def is_enabled() -> bool:
    return _setting is not None


@contextlib.contextmanager
def enabled(accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None) -> Iterator[None]:
    """`enable`, for what is called inside a `with` block, on any thread."""
    with contextlib.ExitStack() as stack:
        stack.callback(_switch, _setting)
        enable(accuracy, ops=ops)
        yield


def _switch(setting: Setting | None) -> None:
    global _setting
    if setting != _setting:
        _setting = setting
        # In memory, kernels are keyed by their types or by the source before it is rewritten.
        cupy.clear_memo()
        for name in _OPS:
            getattr(cupy, name)._kernel_memo.clear()


@functools.cache
def _install() -> None:
    hooks: dict[str, _hooks.Hook] = {"cupy.cuda.compiler:_compile_module_with_cache": _compile}
    _hooks.install(hooks, f"CuPy {cupy.__version__} is not supported; truepow is tested with 14.3")


def _compile(original: Callable[..., Any], source: str, options: tuple[str, ...] = (), **kwargs: Any) -> Any:
    if _setting and (rewritten := _ROUTINE.sub(functools.partial(_rewrite, _setting), source)) != source:
        source = f"#include <truepow.cuh> // {_header_digest()}\n{rewritten}"
        options = (*options, f"-I{include_dir()}")
    return original(source, options, **kwargs)


def _rewrite(setting: Setting, routine: re.Match[str]) -> str:
    op, cupy_type = _OPS[routine[1]], _OPERAND_TYPE.findall(routine.string, 0, routine.end())[-1]
    if not setting.takes(op) or not (ty := _HEADER_TYPES.get(cupy_type)):
        return routine[0]
    function = "::".join(filter(None, ("truepow", setting.accuracy, op)))
    _LOG.info("cupy.%s on %s calls %s", routine[1], cupy_type, function)
    # CuPy's narrow types convert only to and from float, which `+` gives.
    x, y = f"{ty}(+in0)", f"{ty}(+in1)"
    operands = {"pow": f"{x}, {y}", "ldexp": f"{x}, in1"}.get(op, x)
    result = "double" if ty == "double" else "float"
    return routine[0].removesuffix(routine[2]) + f"out0 = {result}({function}({operands}))"


@functools.cache
def _header_digest() -> str:
    """CuPy's key does not cover a header that it does not ship."""
    return hashlib.sha256(Path(include_dir(), "truepow.cuh").read_bytes()).hexdigest()[:16]
