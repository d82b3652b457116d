"""Gives XLA a libdevice with truepow's powers, and makes JAX's exp2, log2 and ldexp exact."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from truepow import Accuracy, _hooks, _libdevice, _library, _needing
from truepow._setting import Setting

with _needing("jax"):
    import jax

    from truepow import _jax_hooks
    from truepow._jax_hooks import ADVICE, Route, route

__all__ = ["disable", "enable", "enabled", "is_enabled"]

_Original = Callable[..., Any]
_SYSTEM_TOOLKIT = Path("/usr/local/cuda")


def enable(accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None) -> None:
    """Applies truepow to every function that is called from now on, even one that JAX has compiled before.

    With no `accuracy`, exp, log and the roots stay XLA's. `ops` lists the operations to take.
    Raises `UnsupportedError` if JAX cannot be hooked, or is in the middle of tracing a function.
    """
    setting = Setting.checked(accuracy, ops)
    _install()
    _jax_hooks.switch(Route(setting, exp2_for_cuda=_two_to_the))


def disable() -> None:
    """Gives every function JAX's and libdevice's own code again."""
    _jax_hooks.switch(None)


def is_enabled() -> bool:
    return route.get_global() is not None


@contextlib.contextmanager
def enabled(accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None) -> Iterator[None]:
    """`enable`, for what is called or compiled inside a `with` block, on any thread."""
    before = route.get_global()
    enable(accuracy, ops=ops)
    try:
        yield
    finally:
        _jax_hooks.switch(before)


def _two_to_the(x: jax.Array) -> jax.Array:
    """The merged libdevice sees the constant, and calls exp2."""
    return jax.lax.pow(jax.lax.full_like(x, 2), x)


@functools.cache
def _install() -> None:
    hooks: dict[str, _hooks.Hook] = {
        "jax._src.compiler:compile_or_get_cached": _swap_libdevice,
        "jax._src.cache_key:custom_hook": _key_executables,
    }
    _hooks.install(hooks, ADVICE)
    _jax_hooks.install()


def _key() -> str:
    return hashlib.sha256(f"{route.value.setting} {_library.digest()}".encode()).hexdigest()[:16]


def _key_executables(original: Callable[[], str]) -> str:
    """JAX leaves the toolkit's folder out of the key of its persistent cache."""
    return original() + (f"truepow-{_key()}" if route.value else "")


def _swap_libdevice(
    original: _Original, backend: Any, module: Any, devices: Any, options: Any, *args: Any, **kwargs: Any
) -> Any:
    # JAX picks its lowering rules by this name. The public one is "gpu", for every vendor.
    if route.value and backend._raw_platform == "cuda":
        debug = options.executable_build_options.debug_options
        given = Path(debug.xla_gpu_cuda_data_dir)
        stock = given if given.exists() else _SYSTEM_TOOLKIT
        debug.xla_gpu_cuda_data_dir = str(_libdevice.toolkit(stock, route.value.setting))
        # XLA keys the kernels in this file by their HLO alone.
        if debug.xla_gpu_kernel_cache_file:
            debug.xla_gpu_kernel_cache_file += f".truepow-{_key()}"
    return original(backend, module, devices, options, *args, **kwargs)
