"""IREE without truepow."""

import jax
from iree import compiler
from truepow.iree import _target_flags


def compile_stock(function, *examples, target="cpu", flags=()):
    stablehlo = jax.jit(function, keep_unused=True).lower(*examples).as_text()
    return compiler.compile_str(stablehlo, extra_args=[*_target_flags(target), *flags])
