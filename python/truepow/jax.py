"""Gives XLA a libdevice with truepow's powers, and makes JAX's exp2, log2 and ldexp exact."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from truepow import _hooks, _libdevice, _library, _needing
from truepow._setting import Setting
from truepow._switch import Switch

with _needing("jax"):
    import jax

    from truepow import _jax_hooks
    from truepow._jax_hooks import ADVICE, Route, route

__all__ = ["disable", "enable", "enabled", "is_enabled"]

_Original = Callable[..., Any]
_SYSTEM_TOOLKIT = Path("/usr/local/cuda")


def _follow(setting: Setting | None) -> None:
    _jax_hooks.switch(None if setting is None else Route(setting, exp2_for_cuda=_two_to_the))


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


_switch = Switch(_install, _follow)
enable, disable, is_enabled, enabled = _switch.enable, _switch.disable, _switch.is_enabled, _switch.enabled
