"""Compiles a JAX function with IREE, with truepow's pass between IREE's input conversion and the rest."""

import functools
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from truepow import Accuracy, UnsupportedError, _needing
from truepow._setting import Setting

with _needing("iree"):
    import jax
    from iree.compiler.tools.binaries import find_tool
    from jax.extend.core import Primitive
    from jax.extend.mlir import ir
    from jax.interpreters import batching, mlir

    from truepow import _jax_hooks

__all__ = ["CompileError", "compile", "export"]


class CompileError(RuntimeError):
    """One of the three tools failed. The message holds what it printed."""


def compile(
    function: Callable[..., Any],
    *examples: Any,
    target: str = "cpu",
    accuracy: Accuracy | None = None,
    ops: Iterable[str] | None = None,
    flags: Iterable[str] = (),
) -> bytes:
    """An IREE module, whose `main` is the function for arguments of the examples' shapes and types.

    `target` is "cpu" for this machine, or an NVIDIA architecture such as "sm_80". `flags` go to iree-compile.
    """
    setting, target_flags = Setting.checked(accuracy, ops), _target_flags(target)
    if not (truepow_opt := shutil.which("truepow-opt")):
        raise UnsupportedError(
            "truepow.iree needs truepow-opt on PATH; docs/installing.md says how to get it"
        )
    stablehlo = export(function, *examples, ops=setting.ops).encode()
    linalg = _run(stablehlo, find_tool("iree-opt"), "--iree-stablehlo-input-transformation-pipeline")
    rewritten = _run(linalg, truepow_opt, f"--truepow={_pass_options(setting)}")
    # IREE would turn f64 into f32, and then refuse its bit casts.
    keep_f64 = "--iree-input-demote-f64-to-f32=false"
    return _run(rewritten, find_tool("iree-compile"), keep_f64, *target_flags, *flags)


def export(function: Callable[..., Any], *examples: Any, ops: Iterable[str] | None = None) -> str:
    """The function in StableHLO, but with `math.exp2` and `math.log2`, which the pass then finds."""
    _jax_hooks.install()
    exp2, log2 = (functools.partial(_math_p.bind, op=op) for op in ("exp2", "log2"))
    route = _jax_hooks.Route(Setting.checked(None, ops), exp2=exp2, log2=log2, has_flushing_power=False)
    with _jax_hooks.route(route):
        traced = jax.jit(function, keep_unused=True).trace(*examples)
        return str(traced.lower(lowering_platforms=("cpu",)).as_text())


def _target_flags(target: str) -> list[str]:
    if target == "cpu":
        return [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            "--iree-llvmcpu-target-cpu=host",
        ]
    if re.fullmatch(r"sm_\d+", target):
        return ["--iree-hal-target-device=cuda", f"--iree-cuda-target={target}"]
    raise ValueError(f"unknown target {target!r}; it is cpu, or an NVIDIA architecture such as sm_80")


def _pass_options(setting: Setting) -> str:
    """Scales are no op of a setting, and are always kept exact."""
    options = [f"accuracy={setting.accuracy}"] if setting.accuracy else []
    if setting.ops is not None:
        options.append(f"ops={','.join(('e8m0', *setting.ops))}")
    return " ".join(options)


def _run(module: bytes, *command: str) -> bytes:
    done = subprocess.run(
        [*command, "--mlir-print-op-on-diagnostic=false", "-"], input=module, capture_output=True
    )
    if done.returncode:
        raise CompileError(f"{Path(command[0]).name} failed:\n{done.stderr.decode()}")
    return done.stdout


def _lower_math(context: Any, x: Any, op: str) -> Any:
    return ir.Operation.create(f"math.{op}", [x.type], [x]).results


_math_p = Primitive("truepow_math")
_math_p.def_abstract_eval(lambda x, op: x)
batching.defvectorized(_math_p)
mlir.register_lowering(_math_p, _lower_math)
