"""Right and fast powers on NVIDIA GPUs.

`truepow.triton.enable()` serves Triton and torch.compile, `truepow.numba.enable()` serves numba-cuda,
and `truepow.include_dir()` serves CUDA C++.
"""

import importlib
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from truepow import numba as numba
    from truepow import triton as triton

__all__ = ["Accuracy", "UnsupportedError", "include_dir"]

Accuracy = Literal["fast", "faithful", "correct"]
"""At most 4 ulp; below 1 ulp; or rounded to nearest, which float64 lacks."""


class UnsupportedError(RuntimeError):
    """truepow cannot keep its promise for this compiler, device or type."""


def include_dir() -> str:
    """The folder that holds `truepow.cuh`, for a compiler's `-I`."""
    return str(Path(__file__).parent / "include")


def __getattr__(name: str) -> ModuleType:
    # Each integration imports its compiler, which need not be installed.
    if name in ("numba", "triton"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
