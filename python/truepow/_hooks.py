"""Wraps the functions of another compiler, none of which offers a public hook that reaches its caches."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from truepow import UnsupportedError

Hook = Callable[..., Any]
"""Takes the original function, and then its arguments."""


def install(hooks: dict[str, Hook], advice: str) -> None:
    """Wraps each `module:attribute.path`; or none of them, if one is missing."""
    found = [(*_find(place, advice), hook) for place, hook in hooks.items()]
    for owner, name, hook in found:
        setattr(owner, name, _wrap(getattr(owner, name), hook))


def _find(place: str, advice: str) -> tuple[object, str]:
    module, _, path = place.partition(":")
    *owners, name = path.split(".")
    try:
        owner = functools.reduce(getattr, owners, importlib.import_module(module))
        getattr(owner, name)
    except (ImportError, AttributeError) as error:
        raise UnsupportedError(f"truepow cannot hook {place} ({error}); {advice}") from error
    return owner, name


def _wrap(original: Callable[..., Any], hook: Hook) -> object:
    function = getattr(original, "__func__", original)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return hook(function, *args, **kwargs)

    # Only a class method is already bound when it is read from its class.
    return wrapper if function is original else classmethod(wrapper)
