"""Gives Triton's kernels, and those of torch.compile, truepow's powers in place of libdevice's.

The setting travels as an option of the kernel, so it is part of every cache key.
"""

import contextlib
import copy
import functools
import importlib.util
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from truepow import Accuracy, UnsupportedError, _hooks, _inductor, _library, _needing
from truepow._setting import Setting

with _needing("triton"):
    import triton

    from truepow import _rewrite

__all__ = ["disable", "enable", "enabled", "is_enabled", "skip"]

_Kernel = TypeVar("_Kernel")
_Original = Callable[..., Any]
_ADVICE = f"Triton {triton.__version__} is not supported; truepow is tested with 3.6.0 and 3.9.0"
_LOG = logging.getLogger("truepow")

_setting: Setting | None = None


def enable(
    accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None, inductor: bool = True
) -> None:
    """Applies truepow to every kernel that is launched or compiled from now on.

    With no `accuracy`, it changes only what Triton gets wrong or does slowly. `ops` lists the operations to
    take; the rest of libdevice keeps subnormals in any case. torch.compile is covered too if PyTorch is
    installed, unless `inductor` is false, which saves importing it.
    Raises `UnsupportedError` if Triton or PyTorch cannot be hooked.
    """
    setting = Setting.checked(accuracy, ops)
    if triton.knobs.runtime.interpret:
        return _warn_once("under TRITON_INTERPRET=1 NumPy computes the powers, so truepow stays off")
    _install()
    _check_effect()
    _switch(setting, setting if inductor and importlib.util.find_spec("torch") else None)


def disable() -> None:
    """Gives every kernel libdevice's functions again."""
    _switch(None, None)


def is_enabled() -> bool:
    return _setting is not None


@contextlib.contextmanager
def enabled(
    accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None, inductor: bool = True
) -> Iterator[None]:
    """`enable`, for what is launched or compiled inside a `with` block, on any thread."""
    with contextlib.ExitStack() as stack:
        stack.callback(_switch, _setting, _inductor.setting)
        enable(accuracy, ops=ops, inductor=inductor)
        yield


def skip(kernel: _Kernel) -> _Kernel:
    """Leaves one kernel out, with the functions that it calls. It goes anywhere above `@triton.jit`."""
    function: Any = kernel
    while not isinstance(function, triton.JITFunction):
        if not hasattr(function, "fn"):
            raise TypeError(f"skip takes a Triton kernel, so it goes above @triton.jit; got {kernel!r}")
        function = function.fn
    function.__truepow__ = None
    return kernel


def _switch(setting: Setting | None, for_inductor: Setting | None) -> None:
    global _setting
    _inductor.follow(for_inductor)
    _setting = setting


def _adopt(module: dict[str, Any], accuracy: Accuracy | None, ops: tuple[str, ...] | None) -> None:
    """Ties the kernels of a module that Inductor wrote to a setting, in whichever process loads it."""
    _install()
    module["__truepow__"] = Setting(accuracy, ops)


@functools.cache
def _warn_once(message: str) -> None:
    warnings.warn(message, stacklevel=3)


@functools.cache
def _install() -> None:
    """The hooks do nothing to a kernel that has no setting, and calls nothing in `truepow.language`."""
    hooks: dict[str, _hooks.Hook] = {
        "triton.compiler.compiler:ASTSource.parse_options": _add_own_setting,
        "triton.compiler.compiler:make_backend": _warn_of_other_devices,
        "triton.backends.nvidia.compiler:CUDABackend.parse_options": _record_setting,
        "triton.backends.nvidia.compiler:CUDABackend.make_llir": _link,
        "triton.runtime.jit:compute_cache_key": _key_launches,
    }
    _hooks.install(hooks, _ADVICE)


@functools.cache
def _check_effect() -> None:
    """A Triton may have every hooked name and yet go another way, so a kernel is put through it."""
    try:
        works = importlib.import_module("truepow._probe").works()
    except Exception as error:
        raise UnsupportedError(f"truepow's test kernel does not compile ({error}); {_ADVICE}") from error
    if not works:
        raise UnsupportedError(f"truepow's hooks have no effect; {_ADVICE}")


def _add_own_setting(original: _Original, source: Any) -> dict[str, Any]:
    """A kernel may have a setting of its own: from `skip`, or from the module that Inductor wrote."""
    options = dict(original(source))
    if hasattr(source.fn, "__truepow__"):
        options["truepow"] = source.fn.__truepow__
    elif "__truepow__" in (module := source.fn.__globals__) or _inductor.wrote(module):
        options["truepow"] = module.get("__truepow__")
    return options


def _warn_of_other_devices(original: _Original, target: Any) -> Any:
    if _setting and target.backend != "cuda":
        _warn_once(f"truepow supports NVIDIA GPUs alone, so kernels for {target.backend} stay as they are")
    return original(target)


def _record_setting(original: _Original, backend: Any, given: dict[str, Any]) -> Any:
    options = original(backend, given)
    if setting := given.get("truepow", _setting):
        # The options are frozen, but their hash covers whatever they hold.
        options.__dict__.update(truepow=setting, truepow_digest=_library.digest())
    return options


def _key_launches(original: _Original, *args: Any) -> str:
    """A launch looks in memory before it makes its options."""
    key: str = original(*args)
    return key + repr(_setting) if _setting else key


def _link(original: _Original, backend: Any, module: Any, metadata: Any, options: Any, *rest: Any) -> Any:
    options, libraries = copy.copy(options), []
    if hasattr(options, "truepow"):
        _rewrite.apply(module, Setting(*options.truepow))
        if options.enable_reflect_ftz:
            options.__dict__["enable_reflect_ftz"] = False
            libraries.append(("flushing", str(_library.FLUSHING)))
    with tempfile.TemporaryDirectory() as folder:
        if called := _rewrite.our_symbols(module):
            _LOG.info("%s calls %s", module.get_entry_func_name(), ", ".join(sorted(called)))
            path = Path(folder, "truepow.ll")
            path.write_text(_library.extract(called))
            libraries.append(("truepow", str(path)))
        # The first library that defines a name wins.
        options.__dict__["extern_libs"] = (*libraries, *options.extern_libs)
        return original(backend, module, metadata, options, *rest)
