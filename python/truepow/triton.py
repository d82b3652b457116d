"""Gives Triton's kernels, and those of torch.compile, truepow's powers in place of libdevice's.

The setting travels as an option of the kernel, so it is part of every cache key.
"""

import copy
import functools
import importlib.util
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import triton
from triton._C.libtriton import ir

from truepow import Accuracy, UnsupportedError, _hooks, _inductor, _library
from truepow._library import DEFAULT, OFF

__all__ = ["disable", "enable", "skip"]

_Kernel = TypeVar("_Kernel")
_Original = Callable[..., Any]
_ADVICE = f"Triton {triton.__version__} is not supported; truepow is tested with 3.6.0 and 3.9.0"
_RIGHT_ENOUGH = re.compile(r"__nv_(log|log10|sqrt|rsqrt|cbrt)f?")
"""These stay libdevice's unless a tier is named."""

_setting = OFF


def enable(accuracy: Accuracy | None = None, *, inductor: bool = True) -> None:
    """Applies truepow to every kernel that is launched or compiled from now on.

    With no `accuracy`, `tl.exp2` and `libdevice.exp` are fast and the rest faithful. torch.compile is
    covered too if PyTorch is installed, unless `inductor` is false, which saves importing it.
    Raises `UnsupportedError` if Triton or PyTorch cannot be hooked.
    """
    setting = _library.setting(accuracy)
    _install()
    _check_effect()
    _inductor.follow(setting if inductor and importlib.util.find_spec("torch") else OFF)
    global _setting
    _setting = setting


def disable() -> None:
    """Gives every kernel libdevice's powers again."""
    global _setting
    _setting = OFF
    _inductor.follow(OFF)


def skip(kernel: _Kernel) -> _Kernel:
    """Leaves one kernel out, with the functions that it calls. It goes anywhere above `@triton.jit`."""
    function: Any = kernel
    while not isinstance(function, triton.JITFunction):
        if not hasattr(function, "fn"):
            raise TypeError(f"skip takes a Triton kernel, so it goes above @triton.jit; got {kernel!r}")
        function = function.fn
    function.__truepow__ = OFF
    return kernel


@functools.cache
def _install() -> None:
    """Inductor's workers call this too. The hooks do nothing to a kernel whose setting is OFF."""
    hooks: dict[str, _hooks.Hook] = {
        "triton.compiler.compiler:ASTSource.parse_options": _add_own_setting,
        "triton.compiler.compiler:make_backend": _refuse_other_devices,
        "triton.backends.nvidia.compiler:CUDABackend.parse_options": _record_setting,
        "triton.backends.nvidia.compiler:CUDABackend.make_llir": _link,
        "triton.runtime.jit:compute_cache_key": _key_launches,
    }
    _hooks.install(hooks, _ADVICE)


@functools.cache
def _check_effect() -> None:
    """A Triton may have every hooked name and yet go another way, so a kernel is put through it."""
    if triton.knobs.runtime.interpret:
        raise UnsupportedError("under TRITON_INTERPRET=1 NumPy computes the powers, and truepow cannot")
    try:
        works = importlib.import_module("truepow._probe").works()
    except Exception as error:
        raise UnsupportedError(f"truepow's test kernel does not compile ({error}); {_ADVICE}") from error
    if not works:
        raise UnsupportedError(f"truepow's hooks have no effect; {_ADVICE}")


def _add_own_setting(original: _Original, source: Any) -> dict[str, Any]:
    """A kernel may have a setting of its own: from `skip`, or from the module that Inductor wrote."""
    own = getattr(source.fn, "__truepow__", None) or _inductor.setting_of(source.fn.__globals__)
    return {**original(source), "truepow": own} if own else dict(original(source))


def _refuse_other_devices(original: _Original, target: Any) -> Any:
    if _setting != OFF and target.backend != "cuda":
        raise UnsupportedError(f"truepow supports NVIDIA GPUs alone, and the target is {target.backend}")
    return original(target)


def _record_setting(original: _Original, backend: Any, given: dict[str, Any]) -> Any:
    options = original(backend, given)
    if (setting := given.get("truepow", _setting)) != OFF:
        # The options are frozen, but their hash covers whatever they hold.
        options.__dict__.update(truepow=setting, truepow_digest=_library.digest())
    return options


def _key_launches(original: _Original, *args: Any) -> str:
    """A launch looks in memory before it makes its options."""
    key: str = original(*args)
    return key if _setting == OFF else key + _setting


def _link(original: _Original, backend: Any, module: Any, metadata: Any, options: Any, *rest: Any) -> Any:
    setting = getattr(options, "truepow", OFF)
    if setting == OFF or not (library := _redirect(module, setting)):
        return original(backend, module, metadata, options, *rest)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "truepow.ll")
        path.write_text(library)
        options = copy.copy(options)
        # The first library that defines a name wins.
        options.__dict__["extern_libs"] = (("truepow", str(path)), *options.extern_libs)
        return original(backend, module, metadata, options, *rest)


def _redirect(module: Any, setting: str) -> str:
    """Points calls to libdevice at truepow, and gives the IR that the module then needs, if any."""
    called: set[str] = set()
    wrappers: set[str] = set()
    builder = ir.builder(module.context)

    def visit(op: Any) -> None:
        if op.get_name() == "tt.extern_elementwise":
            name = op.get_str_attr("symbol")
            is_left = setting == DEFAULT and _RIGHT_ENOUGH.fullmatch(name)
            if name.startswith("__nv_") and _library.defines(name) and not is_left:
                called.add(symbol := _library.symbol(name.removeprefix("__nv_"), setting))
                op.get_result(0).set_attr("symbol", builder.get_string_attr(symbol))
        elif op.get_name() == "math.exp2":
            # Triton lowers tl.exp2 to libdevice's name, which now nothing else calls.
            is_double = re.search(r"f64\b", str(op.get_result(0).get_type()))
            name, ty = ("exp2", "double") if is_double else ("exp2f", "float")
            called.add(symbol := _library.symbol(name, "fast" if setting == DEFAULT else setting))
            body = f"%r = call {ty} @{symbol}({ty} %x)\n  ret {ty} %r"
            wrappers.add(f"define {ty} @__nv_{name}({ty} %x) alwaysinline {{\n  {body}\n}}\n")

    module.walk(visit)
    return _library.extract(called) + "".join(sorted(wrappers)) if called else ""
