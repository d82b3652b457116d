"""exp2, log2 and ldexp in JAX's own ops, as StableHLO has none of them; and a power that does not flush.

A subnormal is only ever handled as an integer, so a back end that flushes changes nothing.
"""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

FLOATS = tuple(map(jnp.dtype, ("float16", "bfloat16", "float32", "float64")))


class _Format:
    """A float's bits, in the signed integer of its width."""

    def __init__(self, x: Array) -> None:
        info = jnp.finfo(x.dtype)
        self.float, self.integer = x.dtype, jnp.dtype(f"int{info.bits}")
        self.wide = x.dtype if info.bits > 32 else jnp.dtype("float32")
        self.fraction_bits, self.bias = int(info.nmant), int(info.maxexp) - 1
        self.unit = 1 << self.fraction_bits
        self.sign = -(1 << (info.bits - 1))
        self.infinity = (2 * self.bias + 1) * self.unit
        self.depth = self.bias + self.fraction_bits - 1
        """The least subnormal is 2^-depth."""

    def bits(self, x: Array) -> Array:
        """Of x, converted to this format."""
        return lax.bitcast_convert_type(x.astype(self.float), self.integer)

    def bits_of_constant(self, x: float) -> int:
        return int(np.array(x, self.float).view(self.integer))

    def number(self, bits: Array) -> Array:
        return lax.bitcast_convert_type(bits, self.float)

    def normalise(self, magnitude: Array) -> Array:
        """A subnormal gets a hidden bit, and an exponent field of 0 or less."""
        converted = self.bits(magnitude)
        return jnp.where(magnitude < self.unit, converted - self.depth * self.unit, magnitude)

    def denormalise(self, bits: Array) -> Array:
        """The inverse. The sum rounds to a whole number of least subnormals, which its low bits hold."""
        # Other numbers are kept out of it, where they could make a NaN that checkify would report.
        rounded = self.number(jnp.minimum(bits, self.unit) + self.depth * self.unit) + self.unit
        return jnp.where(bits < self.unit, self.bits(rounded) - self.bits_of_constant(self.unit), bits)


def ldexp(x: Array, n: Array) -> Array:
    """x 2^n, rounded once. n is of any integer type."""
    f, limits = _Format(x), jnp.iinfo(n.dtype)
    beyond_any_result = f.depth + f.bias + 2
    n = jnp.clip(n, max(-beyond_any_result, limits.min), min(beyond_any_result, limits.max))
    bits = f.bits(x)
    magnitude = bits & ~f.sign
    normal = f.normalise(magnitude)
    field = jnp.clip((normal >> f.fraction_bits) + n.astype(f.integer), -f.fraction_bits - 1, 2 * f.bias + 1)
    scaled = jnp.minimum(f.denormalise(field * f.unit | normal & (f.unit - 1)), f.infinity)
    is_ordinary = (magnitude > 0) & (magnitude < f.infinity)
    return f.number(jnp.where(is_ordinary, scaled | bits & f.sign, bits))


def exp2(x: Array) -> Array:
    """2^n e^((x - n) ln 2), for the nearest whole n. As e^0 is 1, it is exact at integers."""
    f = _Format(x)
    x = jnp.clip(x.astype(f.wide), -f.depth - 2, f.bias + 1)
    n = lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN)
    # A NaN may have a sign, and its n converts to 0.
    magnitude = f.bits(lax.exp((x - n) * math.log(2))) & ~f.sign
    return f.number(f.denormalise(magnitude + n.astype(f.integer) * f.unit))


def log2(x: Array) -> Array:
    """n + log(m) / ln 2, for an m within a factor sqrt(2) of 1. It is whole only at a power of two."""
    f = _Format(x)
    bits = f.bits(x)
    normal = f.normalise(bits)
    n = (normal - f.bits_of_constant(math.sqrt(0.5))) >> f.fraction_bits
    # Any other operand gets its result from log. A negative subnormal must not reach it, as it may flush.
    special = jnp.where(bits < 0, jnp.where(bits == f.sign, 0, f.bits_of_constant(-1)), bits)
    m = f.number(jnp.where((bits > 0) & (bits < f.infinity), normal - n * f.unit, special))
    rest, whole = lax.log(m.astype(f.wide)) * math.log2(math.e), n.astype(f.wide)
    result = f.bits(whole + rest)
    # A sum that was rounded to n takes one step towards the true value.
    is_falsely_whole = (result == f.bits(whole)) & (rest != 0)
    step = jnp.where((rest < 0) == (n < 0), result + 1, result - 1)
    return f.number(jnp.where(is_falsely_whole, step, result))


def power(stock: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    """`stock` flushes. An array with a subnormal base or result takes a branch, which does those again."""
    f, plain = _Format(x), stock(x, y)
    base, result = (f.bits(value) & ~f.sign for value in (x, plain))
    is_lost = (jnp.minimum(base, result) < f.unit) & (base > 0) & (base < f.infinity) & jnp.isfinite(y)
    return lax.cond(
        is_lost.any(), lambda: jnp.where(is_lost, _split_power(stock, x, y), plain), lambda: plain
    )


def _split_power(stock: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    """The product of two normal powers. They are exact if it is, and y is whole or half of that."""
    f = _Format(x)
    lift, magnitude, y = (f.bias + 1) // 4, f.bits(x) & ~f.sign, y.astype(f.wide)
    # A base far from 1 gives up a power of two. Any other has a large exponent, which is cut in two.
    exponent = (magnitude >> f.fraction_bits) - f.bias
    shift = jnp.where(abs(exponent) > 3 * lift // 2, jnp.sign(exponent) * lift, 0)
    base, half = ldexp(f.number(magnitude), -shift).astype(f.wide), jnp.trunc(y / 2)
    a = stock(base, jnp.where(shift == 0, half, y))
    b = stock(jnp.where(shift == 0, base, ldexp(jnp.ones_like(y), shift)), jnp.where(shift == 0, y - half, y))
    sign = stock(jnp.where(f.bits(x) < 0, -1, jnp.ones_like(y)), y)
    raised = jnp.where(a < 1, lift, jnp.zeros_like(shift))
    return ldexp((ldexp(a, raised) * b * sign).astype(f.float), -raised)
