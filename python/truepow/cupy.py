"""Gives CuPy's ufuncs the functions of truepow's header.

A kernel's source is rewritten before CuPy makes the key of its disk cache from it.
"""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from truepow import _hooks, _needing, include_dir
from truepow._setting import Setting
from truepow._switch import Switch

with _needing("cupy"):
    import cupy

__all__ = ["disable", "enable", "enabled", "is_enabled"]

_EXPONENTS = {"square": 2, "reciprocal": -1}
"""CuPy calls these, and sqrt, for `**` with such an exponent."""
_OPS = dict.fromkeys(("power", "float_power", *_EXPONENTS), "pow") | {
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


def _forget_kernels(_: Setting | None) -> None:
    """In memory, kernels are keyed by their types or by the source before it is rewritten."""
    cupy.clear_memo()
    for name in _OPS:
        getattr(cupy, name)._kernel_memo.clear()


@functools.cache
def _install() -> None:
    hooks: dict[str, _hooks.Hook] = {"cupy.cuda.compiler:_compile_module_with_cache": _compile}
    _hooks.install(hooks, f"CuPy {cupy.__version__} is not supported; truepow is tested with 14.3")


def _compile(original: Callable[..., Any], source: str, options: tuple[str, ...] = (), **kwargs: Any) -> Any:
    setting = _switch.setting
    if setting and (rewritten := _ROUTINE.sub(functools.partial(_rewrite, setting), source)) != source:
        source = f"#include <truepow.cuh> // {_header_digest()}\n{rewritten}"
        options = (*options, f"-I{include_dir()}")
    return original(source, options, **kwargs)


def _rewrite(setting: Setting, routine: re.Match[str]) -> str:
    ufunc, cupy_type = routine[1], _OPERAND_TYPE.findall(routine.string, 0, routine.end())[-1]
    op, ty, flushes = _OPS[ufunc], _HEADER_TYPES.get(cupy_type), cupy_type in ("float", "bfloat16")
    is_taken = setting.takes(op) or (flushes and setting.ops is None)
    if not (ty and is_taken) or (ufunc in _EXPONENTS and not flushes):
        return routine[0]
    # Rounded to nearest, a square or a reciprocal has CuPy's bits wherever that does not flush.
    function = "::".join(
        filter(None, ("truepow", "correct" if ufunc in _EXPONENTS else setting.accuracy, op))
    )
    _LOG.info("cupy.%s on %s calls %s", ufunc, cupy_type, function)
    # CuPy's narrow types convert only to and from float, which `+` gives.
    x, y = f"{ty}(+in0)", f"{ty}(+in1)"
    operands = {"pow": f"{x}, {y}", "ldexp": f"{x}, in1"}.get(op, x)
    if ufunc in _EXPONENTS:
        operands = f"+in0, truepow::constant({_EXPONENTS[ufunc]}.0f)"
    result = "double" if ty == "double" else "float"
    return routine[0].removesuffix(routine[2]) + f"out0 = {result}({function}({operands}))"


@functools.cache
def _header_digest() -> str:
    """CuPy's key does not cover a header that it does not ship."""
    return hashlib.sha256(Path(include_dir(), "truepow.cuh").read_bytes()).hexdigest()[:16]


_switch = Switch(_install, _forget_kernels)
enable, disable, is_enabled, enabled = _switch.enable, _switch.disable, _switch.is_enabled, _switch.enabled
