"""Gives numba-cuda's kernels truepow's powers and logarithms."""

import functools
import logging
import math
import numbers
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from truepow import Accuracy, _hooks, _library, _needing
from truepow._switch import Switch

with _needing("numba"):
    from llvmlite import ir
    from numba.cuda import cgutils, types

__all__ = ["disable", "enable", "enabled", "is_enabled"]

_Original = Callable[..., Any]
_POWERS = (math.pow, operator.pow, operator.ipow, pow)
_OTHERS = ("exp2", "exp", "ldexp", "frexp", "log2", "log", "log10", "sqrt")
_DECLARATION = re.compile(r'^declare \S+ @"(truepow_\w+)".*$', re.M)
_LOG = logging.getLogger("truepow")


@functools.cache
def _install() -> None:
    hooks: dict[str, _hooks.Hook] = {
        "numba.cuda.target:CUDATargetContext.get_function": _choose,
        "numba.cuda.cudadrv.nvvm:llvm_replace": _define,
        "numba.cuda.dispatcher:CUDACache._index_key": _key_kernels,
    }
    _hooks.install(hooks, "truepow is tested with numba-cuda 0.30.4")


def _choose(
    original: _Original, context: Any, function: Any, signature: Any, *args: Any, **kwargs: Any
) -> Any:
    """Numba asks this for the code of every call and operator."""
    stock = original(context, function, signature, *args, **kwargs)
    key, result = getattr(function, "typing_key", function), signature.return_type
    if (setting := _switch.setting) is None:
        return stock
    if any(key is power for power in _POWERS):
        if result in (types.int64, types.uint64):
            return functools.partial(_integer_power, context, signature) if setting.takes("ipowi") else stock
        op, emit = "powi" if isinstance(signature.args[1], types.Integer) else "pow", _float_power
    # math.exp2 is new in Python 3.11.
    elif op := next((name for name in _OTHERS if key is getattr(math, name, NotImplemented)), ""):
        emit = {"frexp": _frexp}.get(op, functools.partial(_plain, op))
    else:
        return stock
    ty = result[0] if op == "frexp" else result
    is_wide = ty in (types.float32, types.float64)
    tier = setting.tier(op, ty == types.float64, bool(context.fastmath)) if is_wide else None
    return functools.partial(emit, tier, context, signature) if tier else stock


def _plain(
    op: str, tier: Accuracy, context: Any, signature: Any, builder: Any, args: Sequence[Any], loc: Any = None
) -> Any:
    result = signature.return_type
    operands = _operands(context, builder, signature, args, (result, types.int32)[: len(args)])
    return _call(builder, _library.symbol(op, result == types.float64, tier), operands)


def _frexp(
    tier: Accuracy, context: Any, signature: Any, builder: Any, args: Sequence[Any], loc: Any = None
) -> Any:
    ty = signature.return_type[0]
    x = _operands(context, builder, signature, args, [ty])
    fraction = _call(builder, _library.symbol("frexp_fraction", ty == types.float64), x)
    exponent = _call(builder, _library.symbol("frexp_exponent", ty == types.float64), x, ir.IntType(32))
    return context.make_tuple(builder, signature.return_type, [fraction, exponent])


def _float_power(
    tier: Accuracy, context: Any, signature: Any, builder: Any, args: Sequence[Any], loc: Any = None
) -> Any:
    result, exponent = signature.return_type, types.unliteral(signature.args[1])
    if not isinstance(exponent, types.Integer):
        name, exponent = "pow", result
    elif exponent == types.int32:
        name = "powi"
    else:
        name, exponent = "powi64", types.uint64 if exponent == types.uint64 else types.int64
    x, y = _operands(context, builder, signature, args, (result, exponent))
    symbol, taken = _library.power(name, result == types.float64, tier, _constant(x), _constant(y))
    if exponent == types.uint64:
        # From 2^63 on, only the parity matters.
        y = _below_sign_bit(builder, y, kept=1)
    return _call(builder, symbol, [x, y][taken], x.type)


def _integer_power(context: Any, signature: Any, builder: Any, args: Sequence[Any], loc: Any = None) -> Any:
    """Numba's own loop returns through float64, which loses the low bits of 3 ** 39."""
    result = signature.return_type
    x, n = _operands(context, builder, signature, args, (result, result))
    if signature.args[1] == types.uint64:
        # Modulo 2^64, large powers repeat with a period of 2^62.
        n = _below_sign_bit(builder, n, kept=2**62 - 1)
    is_undefined = builder.and_(cgutils.is_null(builder, x), cgutils.is_neg_int(builder, n))
    with cgutils.if_unlikely(builder, is_undefined):
        context.error_model.fp_zero_division(builder, ("0 cannot be raised to a negative power",), loc)
    # Where Numba does not raise, it gives the least integer.
    return builder.select(is_undefined, x.type(-(2**63)), _call(builder, "truepow_ipow64", [x, n]))


def _below_sign_bit(builder: Any, n: Any, kept: int) -> Any:
    """An unsigned exponent as a signed one: from 2^63 on, the largest that has the kept bits."""
    largest = builder.and_(builder.or_(n, n.type(~kept)), n.type(2**63 - 1))
    return builder.select(cgutils.is_neg_int(builder, n), largest, n)


def _operands(
    context: Any, builder: Any, signature: Any, args: Sequence[Any], wanted: Sequence[Any]
) -> list[Any]:
    """An operator's constant operand arrives as a Python number."""
    return [
        context.cast(builder, value, types.unliteral(given), to)
        if isinstance(value, ir.Value)
        else context.get_constant(to, value)
        for value, given, to in zip(args, signature.args, wanted, strict=True)
    ]


def _constant(value: Any) -> float | None:
    if isinstance(value, ir.CastInstr):
        return _constant(value.operands[0])
    number = value.constant if isinstance(value, ir.Constant) else None
    return float(number) if isinstance(number, numbers.Real) else None


def _call(builder: Any, symbol: str, args: list[Any], result: Any = None) -> Any:
    _LOG.info("%s calls %s", builder.module.name, symbol)
    prototype = ir.FunctionType(result or args[0].type, [value.type for value in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), args)


def _define(original: Callable[[str], str], module: str) -> str:
    """Replaces declarations with definitions, as Numba does for its own atomics."""
    if symbols := _DECLARATION.findall(module):
        # Each of a kernel's modules gets its own copy, less the intrinsics that it already declares.
        library = _library.extract(
            symbols, present=re.findall(r'^declare .*?@"(llvm\.[\w.]+)"', module, re.M)
        )
        library = re.sub(r"^define (?!internal)", "define internal ", library, flags=re.M)
        module = f"{_DECLARATION.sub('', module)}\n{library}"
    return original(module)


def _key_kernels(original: Callable[..., tuple[Any, ...]], *args: Any) -> tuple[Any, ...]:
    """For `cache=True`."""
    key, setting = original(*args), _switch.setting
    return key if setting is None else (*key, ("truepow", repr(setting), _library.digest()))


_switch = Switch(_install)
enable, disable, is_enabled, enabled = _switch.enable, _switch.disable, _switch.is_enabled, _switch.enabled
