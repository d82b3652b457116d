"""Gives JAX's exp2, log2 and ldexp another spelling, and its power on a CPU."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import mlir

from truepow import UnsupportedError, _jax_exact
from truepow._setting import Setting

ADVICE = f"JAX {jax.__version__} is not supported; truepow is tested with 0.10.2"
_Function = Callable[..., Array]

try:
    from jax import make_user_context
    from jax._src.core import trace_state_clean
    from jax._src.lax.lax import _convert_element_type, _exp2_lower, _pow_lower
except ImportError as error:
    raise UnsupportedError(f"truepow cannot hook JAX ({error}); {ADVICE}") from error


class Route(NamedTuple):
    """What is taken, and how it is spelled for the compiler that comes next."""

    setting: Setting
    exp2: _Function = _jax_exact.exp2
    exp2_for_cuda: _Function = _jax_exact.exp2
    log2: _Function = _jax_exact.log2
    has_flushing_power: bool = True


route = make_user_context(None)
"""It is part of the key of each of JAX's caches in memory."""


def switch(new: Route | None) -> None:
    """For every thread."""
    if not trace_state_clean():
        raise UnsupportedError("it is too late to switch truepow while JAX traces a function; do it outside")
    route.set_global(new)


@functools.cache
def install() -> None:
    """The hooks do nothing while there is no route."""
    for platform in ("cpu", "cuda"):
        mlir.register_lowering(lax.exp2_p, functools.partial(_lower_exp2, platform), platform)
    mlir.register_lowering(lax.pow_p, _lower_power, "cpu")
    _redirect(jnp.log2, "log2", _log2)
    _redirect(jnp.ldexp, "ldexp", _ldexp)


def _takes(op: str) -> bool:
    return route.value is not None and bool(route.value.setting.takes(op))


def _lower_exp2(platform: str, context: Any, x: Any, accuracy: Any) -> Any:
    """An `accuracy` is an approximation that the program asks for by name."""
    if not _takes("exp2") or accuracy is not None or context.avals_in[0].dtype not in _jax_exact.FLOATS:
        return _exp2_lower(context, x, accuracy)
    spelling = route.value.exp2_for_cuda if platform == "cuda" else route.value.exp2
    return mlir.lower_fun(spelling, multiple_results=False)(context, x)


def _lower_power(context: Any, x: Any, y: Any) -> Any:
    """float16 is computed in float32, where its subnormals are normal."""
    (result,) = context.avals_out
    if not (_takes("pow") and route.value.has_flushing_power and result.dtype in _jax_exact.FLOATS[1:]):
        return _pow_lower(context, x, y)

    def power(x: Array, y: Array) -> Array:
        return _jax_exact.power(_stock_power_p.bind, *jnp.broadcast_arrays(x, y.astype(x.dtype)))

    return mlir.lower_fun(power, multiple_results=False)(context, x, y)


_stock_power_p = Primitive("truepow_stock_power")
_stock_power_p.def_abstract_eval(lambda x, y: x)
mlir.register_lowering(_stock_power_p, _pow_lower)


def _redirect(jitted: Any, op: str, replacement: _Function) -> None:
    """It has no primitive, so its body is replaced. That reaches the names that were imported earlier too."""
    function = jitted.__wrapped__
    stock = types.FunctionType(function.__code__, function.__globals__)
    function.__code__ = _trampoline.__code__
    function.__kwdefaults__ = {"body": functools.partial(_trace, op, stock, replacement)}


def _trampoline(*operands: Any, body: _Function) -> Array:
    return body(*operands)


def _trace(op: str, stock: _Function, replacement: _Function, *operands: Any) -> Array:
    """JAX's own function still checks the operands, and gives the type of the result."""
    if not _takes(op) or (result := jax.eval_shape(stock, *operands)).dtype not in _jax_exact.FLOATS:
        return stock(*operands)
    x, *rest = jnp.broadcast_arrays(*operands)
    return _convert_element_type(replacement(x.astype(result.dtype), *rest), weak_type=result.weak_type)


def _log2(x: Array) -> Array:
    log2 = jax.custom_jvp(route.value.log2)
    log2.defjvps(lambda tangent, _, x: tangent / x * math.log2(math.e))
    return log2(x)


def _ldexp(x: Array, n: Array) -> Array:
    ldexp = jax.custom_jvp(_jax_exact.ldexp)
    ldexp.defjvps(_scale_tangent, None)
    return ldexp(x, n.astype(jnp.int8) if n.dtype == bool else n)


def _scale_tangent(tangent: Array, _: Array, x: Array, n: Array) -> Array:
    """Reverse mode needs products. There are two, as 2^n alone may overflow."""
    one, half = jnp.ones_like(x), n // 2
    return tangent * _ldexp(one, half) * _ldexp(one, n - half)
