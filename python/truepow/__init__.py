"""Right and fast powers on NVIDIA GPUs.

`truepow.triton.enable()` serves Triton and torch.compile, and `truepow.numba`, `truepow.jax` and
`truepow.cupy` have the same call. `truepow.iree.compile()` serves IREE, and `truepow.include_dir()` CUDA C++.
"""

import contextlib
import importlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from truepow import cupy as cupy
    from truepow import iree as iree
    from truepow import jax as jax
    from truepow import language as language
    from truepow import numba as numba
    from truepow import triton as triton

__all__ = ["Accuracy", "UnsupportedError", "include_dir"]
__version__ = "0.1.0"

Accuracy = Literal["fast", "faithful", "correct"]
"""At most 4 ulp; below 1 ulp; or rounded to nearest, which for float64 is below 1 ulp."""


class UnsupportedError(RuntimeError):
    """truepow cannot keep its promise for this compiler, device or type."""


def include_dir() -> str:
    """The folder that holds `truepow.cuh`, for a compiler's `-I`."""
    return str(Path(__file__).parent / "include")


@contextlib.contextmanager
def _needing(extra: str) -> Iterator[None]:
    """For the imports of an integration's compiler."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error}; install what truepow.{extra} needs with `pip install 'truepow[{extra}]'`"
        raise ModuleNotFoundError(message, name=error.name) from error


def __getattr__(name: str) -> ModuleType:
    # Each integration imports its compiler, which need not be installed.
    if name in ("cupy", "iree", "jax", "language", "numba", "triton"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
