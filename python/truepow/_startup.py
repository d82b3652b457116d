"""Turns truepow on in each compiler as it is imported. `truepow.pth` runs this if TRUEPOW is set."""

import importlib
import logging
import os
from collections.abc import Callable
from types import ModuleType

import wrapt

from truepow import _inductor
from truepow._setting import Setting


def _setting() -> Setting:
    """Read only once a compiler is imported, where an error stops the program and not Python's start."""
    tier = os.environ["TRUEPOW"]
    try:
        return Setting.checked(None if tier == "1" else tier, None)
    except ValueError as error:
        raise ValueError(f"TRUEPOW is 0, 1 or an accuracy: {error}") from None


def _enable(integration: ModuleType) -> None:
    integration.enable(_setting().accuracy)


def _enable_triton(integration: ModuleType) -> None:
    # PyTorch may be the one that is importing Triton, so Inductor has its own turn.
    integration.enable(_setting().accuracy, inductor=False)


def _follow(compiler: str, integration: str, enable: Callable[[ModuleType], None] = _enable) -> None:
    """An integration imports its compiler, so either of the two may be imported first."""
    wrapt.register_post_import_hook(lambda _: importlib.import_module(integration), compiler)
    wrapt.register_post_import_hook(enable, integration)


_follow("triton", "truepow.triton", _enable_triton)
_follow("numba.cuda", "truepow.numba")
_follow("jax", "truepow.jax")
_follow("cupy", "truepow.cupy")
wrapt.register_post_import_hook(
    lambda _: _inductor.follow(_setting(), has_compiled=False), "torch._inductor.compile_fx"
)

if os.environ.get("TRUEPOW_LOG") == "1":
    logging.getLogger("truepow").setLevel(logging.INFO)
    logging.getLogger("truepow").addHandler(logging.StreamHandler())
