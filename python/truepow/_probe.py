"""Checks that the hooks in Triton take effect. It needs no GPU, and Triton's cache keeps its kernel."""

from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice

from truepow._library import DEFAULT, OFF


def _powers(values):  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types.
    x = tl.load(values)
    tl.store(values, tl.exp2(x) + libdevice.ldexp(x, x.to(tl.int32)))


def works() -> bool:
    source = ASTSource(triton.JITFunction(_powers), {"values": "*fp32"})

    def ptx(setting: str) -> Any:
        return triton.compile(source, GPUTarget("cuda", 80, 32), {"truepow": setting}).asm["ptx"]

    # The stock kernel warms the cache, which must not give it back.
    stock, fixed = ptx(OFF), ptx(DEFAULT)
    reaches_both = "ldexp_edge" in fixed and any(
        "ex2" in line and "truepow" in line for line in fixed.split("\n")
    )
    keys_launches = "compute_cache_key" in triton.JITFunction.run.__code__.co_names
    return "ldexp_edge" not in stock and reaches_both and keys_launches
