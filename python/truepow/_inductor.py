"""Carries the setting to Inductor, which compiles in other processes and has caches of its own."""

import functools
import importlib
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import wrapt

from truepow import _hooks, _library
from truepow._setting import Setting

_ADVICE = "truepow is tested with PyTorch 2.11 and 2.16"
_LANGUAGE = "truepow.language"

setting: Setting | None = None


def follow(new: Setting | None, has_compiled: bool = True) -> None:
    """Gives this setting to whatever torch.compile runs from now on."""
    global setting
    if new != setting:
        _install()
        setting = new
        if has_compiled:
            # Functions that are already compiled, and the sources of templates, are kept in memory.
            importlib.import_module("torch.compiler").reset()
            importlib.import_module("torch._inductor.utils").clear_caches()


def preamble(setting: Setting) -> str:
    """Ties a kernel's source to a setting. It assigns nothing, because Inductor renames such globals."""
    arguments = f"globals(), {setting.accuracy!r}, {setting.ops!r}"
    return f"from truepow.triton import _adopt\n_adopt({arguments})  # {_library.digest()}\n"


def wrote(module: dict[str, Any]) -> bool:
    """With no preamble, Inductor's caches take such a module's kernels for stock."""
    return bool(module.get("__name__", "").startswith("torch._inductor.runtime.compile_tasks."))


def import_language_in_copies() -> None:
    """Inductor copies a user's kernel as text, with no imports but Triton's. It may be imported later."""
    module = "torch._inductor.codegen.wrapper"
    hooks = {f"{module}:user_defined_triton_kernel_transitive_closure_source_code": _extend_copy}
    wrapt.register_post_import_hook(lambda _: _hooks.install(hooks, _ADVICE), module)


@functools.cache
def _install() -> None:
    hooks: dict[str, _hooks.Hook] = {
        "torch._inductor.codegen.triton:TritonKernel.gen_common_triton_imports": _extend_source,
        "torch._inductor.codecache:FxGraphHashDetails.__init__": _key_graphs,
    }
    _hooks.install(hooks, f"{_ADVICE}; inductor=False leaves torch.compile out")
    lowerings = importlib.import_module("torch._inductor.lowering").lowerings
    power = importlib.import_module("torch").ops.aten.pow.Tensor_Scalar
    lowerings[power] = functools.wraps(lowerings[power])(functools.partial(_keep_power, lowerings[power]))


def _current() -> Setting | None:
    """Strict numerics promise eager's bits, so they take nothing, and only keep subnormals."""
    is_strict = getattr(importlib.import_module("torch._inductor.config"), "strict_pointwise", False)
    return Setting(ops=()) if setting and is_strict else setting


def _extend_source(original: Callable[..., str], *args: Any) -> str:
    return original(*args) + (preamble(current) if (current := _current()) else "")


def _extend_copy(original: Callable[..., str], kernel: Any, *args: Any, **kwargs: Any) -> str:
    """The imports come last, to replace Inductor's copies of our functions, which lack what they call."""
    return original(kernel, *args, **kwargs) + "".join(_language_imports(kernel, set()))


def _language_imports(function: Any, visited: set[Any]) -> Iterator[str]:
    """For each name by which a `@triton.jit` function, or one that it calls, reaches `truepow.language`."""
    visited.add(function.fn)
    for name in function.fn.__code__.co_names:
        value = function.fn.__globals__.get(name)
        if isinstance(value, ModuleType) and value.__name__ in ("truepow", _LANGUAGE):
            yield f"import {value.__name__} as {name}\n"
        elif isinstance(value, importlib.import_module("triton").JITFunction):
            if value.fn.__module__ == _LANGUAGE:
                yield f"from {_LANGUAGE} import {value.fn.__name__} as {name}\n"
            elif value.fn not in visited:
                yield from _language_imports(value, visited)


def _key_graphs(original: Callable[..., None], details: Any, *args: Any, **kwargs: Any) -> None:
    """The keys of Inductor's and AOTAutograd's caches are these details, pickled."""
    original(details, *args, **kwargs)
    if setting:
        details.truepow = (repr(setting), _library.digest())


def _keep_power(original: Callable[..., Any], x: Any, y: Any) -> Any:
    """Inductor makes products and a quotient of a small whole exponent, whose errors no tier allows."""
    current, lowering = _current(), importlib.import_module("torch._inductor.lowering")
    is_promised = current and current.accuracy and current.takes("pow")
    # These are one rounded operation at most. As in eager mode, 0.5 is a square root.
    is_inexact = isinstance(y, int | float) and y not in (0, 0.5, 1, 2)
    if (
        is_promised
        and is_inexact
        and x.get_dtype().is_floating_point
        and lowering.ir.is_triton(x.get_device())
    ):
        return lowering.pow_native(x, float(y))
    return original(x, y)
