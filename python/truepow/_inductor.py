"""Carries the setting to Inductor, which compiles in other processes and has caches of its own."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from truepow import _hooks, _library
from truepow._library import OFF

_setting = OFF


def follow(setting: str) -> None:
    """Gives this setting to whatever torch.compile runs from now on."""
    global _setting
    if setting != _setting:
        _install()
        _setting = setting
        # Functions that are already compiled, and the sources of templates, are kept in memory.
        importlib.import_module("torch.compiler").reset()
        importlib.import_module("torch._inductor.utils").clear_caches()


def preamble(setting: str) -> str:
    """The lines that tie a kernel's source to a setting, in whichever process compiles it."""
    hooks = "import truepow.triton\ntruepow.triton._install()\n"
    return f'{hooks}__truepow__ = "{setting}"  # {_library.digest()}\n'


def setting_of(module: dict[str, Any]) -> str | None:
    """That of a module's kernels, if Inductor wrote it. With no preamble, its cache takes them for stock."""
    is_generated = module.get("__name__", "").startswith("torch._inductor.runtime.compile_tasks.")
    setting: str | None = module.get("__truepow__", OFF if is_generated else None)
    return setting


@functools.cache
def _install() -> None:
    hooks: dict[str, _hooks.Hook] = {
        "torch._inductor.codegen.triton:TritonKernel.gen_common_triton_imports": _extend_source,
        "torch._inductor.codecache:FxGraphHashDetails.__init__": _key_graphs,
    }
    _hooks.install(hooks, "truepow is tested with PyTorch 2.11; inductor=False leaves torch.compile out")


def _extend_source(original: Callable[..., str], *args: Any) -> str:
    return original(*args) + ("" if _setting == OFF else preamble(_setting))


def _key_graphs(original: Callable[..., None], details: Any, *args: Any, **kwargs: Any) -> None:
    """The keys of Inductor's and AOTAutograd's caches are these details, pickled."""
    original(details, *args, **kwargs)
    if _setting != OFF:
        details.truepow = (_setting, _library.digest())
