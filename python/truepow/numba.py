"""Gives numba-cuda's kernels truepow's `math.pow`, `**`, `pow` and `math.exp2`."""

import functools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types

from truepow import Accuracy, _hooks, _library
from truepow._library import DEFAULT, OFF

__all__ = ["disable", "enable"]

_Original = Callable[..., Any]
_POWERS = (math.pow, operator.pow, operator.ipow, pow)
_EXP2 = getattr(math, "exp2", NotImplemented)  # New in Python 3.11.
_DECLARATION = re.compile(r'^declare \S+ @"(truepow_\w+)".*$', re.M)

_setting = OFF


def enable(accuracy: Accuracy | None = None) -> None:
    """Applies truepow to every kernel and device function that is compiled from now on.

    With no `accuracy`, those with `fastmath=True` are fast and the rest faithful.
    Raises `UnsupportedError` if Numba cannot be hooked.
    """
    setting = _library.setting(accuracy)
    _install()
    global _setting
    _setting = setting


def disable() -> None:
    """Gives what is compiled from now on Numba's own powers."""
    global _setting
    _setting = OFF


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
    if _setting == OFF or not any(key is known for known in (*_POWERS, _EXP2)):
        return stock
    if result in (types.float32, types.float64):
        return functools.partial(_exp2 if key is _EXP2 else _float_power, context, signature)
    if result in (types.int64, types.uint64):
        return functools.partial(_integer_power, context, signature)
    return stock


def _exp2(context: Any, signature: Any, builder: Any, args: Sequence[Any], loc: Any = None) -> Any:
    result = signature.return_type
    return _call(
        context, builder, "exp2", result, [context.cast(builder, args[0], signature.args[0], result)]
    )


def _float_power(context: Any, signature: Any, builder: Any, args: Sequence[Any], loc: Any = None) -> Any:
    result, exponent = signature.return_type, types.unliteral(signature.args[1])
    if not isinstance(exponent, types.Integer):
        name, exponent = "pow", result
    elif exponent == types.int32:
        name = "powi"
    else:
        name, exponent = "powi64", types.uint64 if exponent == types.uint64 else types.int64
    x, y = _operands(context, builder, signature, args, (result, exponent))
    # libNVVM cannot be asked whether an operand is a constant, which may have a short form.
    hints = [cgutils.true_bit if _is_constant(operand) else cgutils.false_bit for operand in (x, y)]
    if exponent == types.uint64:
        # From 2^63 on, only the parity matters.
        y = _below_sign_bit(builder, y, kept=1)
    return _call(context, builder, name, result, [x, y], hints)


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
    return builder.select(is_undefined, x.type(-(2**63)), _call(context, builder, "ipow64", result, [x, n]))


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


def _is_constant(value: Any) -> bool:
    return (
        _is_constant(value.operands[0]) if isinstance(value, ir.CastInstr) else isinstance(value, ir.Constant)
    )


def _call(
    context: Any, builder: Any, name: str, result: Any, args: list[Any], hints: Sequence[Any] = ()
) -> Any:
    usual = "fast" if context.fastmath else "faithful"
    symbol = _library.symbol(
        name + "f" * (result == types.float32), usual if _setting == DEFAULT else _setting
    )
    if hints:
        symbol, args = f"{symbol}_hinted", [*args, *hints]
    prototype = ir.FunctionType(args[0].type, [value.type for value in args])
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
    key = original(*args)
    return key if _setting == OFF else (*key, ("truepow", _setting, _library.digest()))
