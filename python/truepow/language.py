"""Exact functions for Triton kernels that make and apply scales. They need no `enable()`.

A code is the `uint8` of an E8M0 scale: 2^(code - 127), or NaN for 255. Other operands are float32.
"""

from truepow import _inductor, _needing

with _needing("triton"):
    import triton
    import triton.language as tl

from truepow.triton import _install

_install()
_inductor.import_language_in_copies()


@tl.core.extern
def _call(name, result, *operands, _semantic=None):
    name, result = tl.core._unwrap_if_constexpr(name), tl.core._unwrap_if_constexpr(result)
    types = tuple(_semantic.to_tensor(operand).dtype for operand in operands)
    symbol = f"truepow_{name}{'' if result == tl.float64 else 'f'}"
    return tl.core.extern_elementwise(
        "", "", list(operands), {types: (symbol, result)}, True, _semantic=_semantic
    )


@triton.jit
def _single(x):
    x = tl.core.to_tensor(x)
    tl.static_assert(x.dtype.is_floating() and x.dtype != tl.float64, "expected a float of at most 32 bits")
    return x.to(tl.float32)


@triton.jit
def _wide(x):
    if x.dtype == tl.float64:
        return x
    else:
        return _single(x)


@triton.jit
def _code(code):
    code = tl.core.to_tensor(code)
    tl.static_assert(code.dtype.is_int(), "expected an E8M0 code, which is an integer")
    return code.to(tl.uint8)


@triton.jit
def floor_log2(x):
    """floor(log2 x), exactly. float64 stays float64."""
    x = _wide(x)
    return _call("faithful_floor_log2", x.dtype, x)


@triton.jit
def ceil_log2(x):
    """ceil(log2 x), exactly. float64 stays float64."""
    x = _wide(x)
    return _call("faithful_ceil_log2", x.dtype, x)


@triton.jit
def e8m0_decode(code):
    """The scale."""
    return _call("e8m0_decode", tl.float32, _code(code))


@triton.jit
def e8m0_reciprocal(code):
    """One over the scale."""
    return _call("e8m0_reciprocal", tl.float32, _code(code))


@triton.jit
def e8m0_multiply(x, code):
    """x times the scale, rounded once."""
    return _call("e8m0_multiply", tl.float32, _single(x), _code(code))


@triton.jit
def e8m0_divide(x, code):
    """x over the scale, rounded once."""
    return _call("e8m0_divide", tl.float32, _single(x), _code(code))


@triton.jit
def e8m0_encode(x):
    """The code of x, rounded toward zero."""
    return _call("e8m0_encode", tl.uint8, _single(x))


@triton.jit
def e8m0_encode_nearest(x):
    """The code of x, rounded to nearest."""
    return _call("e8m0_encode_nearest", tl.uint8, _single(x))


@triton.jit
def e8m0_encode_upward(x):
    """The code of x, rounded up. Above 2^127 it is that of NaN."""
    return _call("e8m0_encode_upward", tl.uint8, _single(x))


@triton.jit
def e8m0_encode_upward_saturating(x):
    """The code of x, rounded up, and at most that of 2^127."""
    return _call("e8m0_encode_upward_saturating", tl.uint8, _single(x))
