"""Checks that the hooks in Triton take effect. It needs no GPU, and Triton's cache keeps its kernel."""

import inspect
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice

from truepow._setting import Setting


def _powers(values):  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types.
    x = tl.load(values)
    tl.store(values, tl.exp2(x) + libdevice.exp2(x) + tl.sqrt(x))


def works() -> bool:
    source = ASTSource(triton.JITFunction(_powers), {"values": "*fp32"})

    def ptx(setting: Setting | None) -> Any:
        with triton.knobs.compilation.scope():
            triton.knobs.compilation.store_binary_only = False
            options = {"truepow": setting, "enable_fp_fusion": True}
            return triton.compile(source, GPUTarget("cuda", 80, 32), options).asm["ptx"]

    # The stock kernel warms the cache, which must not give it back.
    stock, fixed = ptx(None), ptx(Setting())
    is_reached = "// truepow" in fixed and "sqrt.approx.ftz" not in fixed
    keys_launches = "compute_cache_key" in inspect.unwrap(triton.JITFunction.run).__code__.co_names
    return "// truepow" not in stock and is_reached and keys_launches
