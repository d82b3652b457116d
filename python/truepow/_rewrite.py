"""Replaces the ops of a Triton module, and its calls to libdevice, with calls to truepow's library."""

import re
from typing import Any

from triton._C.libtriton import ir

from truepow import _library
from truepow._facts import Facts, name_of, operands_of, ops_of
from truepow._setting import Setting

_FUNCTION = re.compile(
    r"(?:math\.|__nv_)(exp2|exp10|exp|powi|pow|ldexp|scalbn|ilogb|log2|log10|log|sqrt|rsqrt|cbrt|floor|ceil)f?"
)
_FAMILIES = {"scalbn": "ldexp", "ilogb": "frexp"}
_APPROXIMATIONS = ("math.exp2", "math.exp")
"""`tl.exp2` and `tl.exp`. Triton's other `math` ops are libdevice's functions."""

_Call = tuple[str, list[Any]]


def apply(module: Any, setting: Setting) -> None:
    """The ops that are replaced stay behind unused, and LLVM drops them."""
    facts, ops = Facts(module), [op for op in ops_of(module) if _FUNCTION.fullmatch(name_of(op))]
    logarithms = {op.get_result(0).id(): op for op in ops if _function(op) == "log2"}
    calls = [(op, _call(op, setting, facts, logarithms)) for op in ops]
    builder = ir.builder(module.context)
    # Users come first, so that a new call's operands are replaced in their turn.
    for op, call in reversed(calls):
        if call:
            result = op.get_result(0)
            builder.set_insertion_point_after(op)
            builder.set_loc(result.get_loc())
            result.replace_all_uses_with(
                builder.create_extern_elementwise("", "", *call, result.get_type(), True)
            )


def our_symbols(module: Any) -> set[str]:
    return {name for name in map(name_of, ops_of(module)) if name.startswith("truepow_")}


def _function(op: Any) -> str:
    return _FUNCTION.sub(r"\1", name_of(op))


def _call(op: Any, setting: Setting, facts: Facts, logarithms: dict[int, Any]) -> _Call | None:
    function, operands = _function(op), operands_of(op)
    if not (width := re.search(r"(?:^|x)f(32|64)\b", str(operands[0].get_type()))):
        return None
    is_double = width[1] == "64"
    if function in ("floor", "ceil"):
        logarithm = logarithms.get(operands[0].id()) if setting.takes("log2") else None
        return (_library.symbol(f"{function}_log2", is_double), operands_of(logarithm)) if logarithm else None
    if function == "exp2" and setting.takes("exp2") and facts.is_whole(operands[0]):
        return _library.symbol("exp2_whole", is_double), operands
    tier = setting.tier(_FAMILIES.get(function, function), is_double, op.get_name() in _APPROXIMATIONS)
    if not tier:
        return None
    if function in ("pow", "powi"):
        # Triton has no 16-bit pow, so kernels widen. Narrowing drops the bits in which `fast` may err.
        if not setting.accuracy and not is_double and facts.is_only_narrowed(op.get_result(0)):
            tier = "fast"
        symbol, taken = _library.power(function, is_double, tier, *map(facts.constant, operands))
        return symbol, operands[taken]
    return _library.symbol(function, is_double, tier), operands
