"""JAX programs for the tests and the benchmark."""

import jax
import jax.numpy as jnp


def mxfp8_round_trip(x):
    """Quantises blocks of 32 by the OCP rule, and back."""
    blocks = x.reshape(-1, 32)
    largest = jnp.max(jnp.abs(blocks), axis=1, keepdims=True)
    scale = jnp.exp2(jnp.clip(jnp.floor(jnp.log2(largest)) - 8, -127, 127))
    elements = jnp.clip(blocks / scale, -448, 448).astype(jnp.float8_e4m3fn)
    return (elements.astype(x.dtype) * scale).reshape(x.shape)


def adam(mean, variance):
    step = variance[0, 0] + 1
    return mean / (1 - 0.9**step) / (jnp.sqrt(variance / (1 - 0.999**step)) + 1e-8)


PROGRAMS = {
    "exp2": lambda x, _: jnp.exp2(x),
    "log2": lambda x, _: jnp.log2(x),
    "ldexp": lambda x, y: jnp.ldexp(x, y.astype("int32")),
    "pow": jnp.power,
    "adam": adam,
    "softmax": lambda x, _: jax.nn.softmax(x**2.2),
    "mxfp8": lambda x, _: mxfp8_round_trip(x),
}
"""Each takes two matrices."""
