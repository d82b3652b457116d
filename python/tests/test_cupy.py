"""The kernels that CuPy compiles with NVRTC and launches, on a mock of the device."""

import logging
import shutil
from pathlib import Path

import pytest
import truepow
from ptx_checks import run_python

pytest.importorskip("cupy_backends")

import cupy_device  # isort: skip
import cupy
import ml_dtypes
from cupy.cuda import compiler
from sass_checks import opcodes

TYPES = ["float16", ml_dtypes.bfloat16, "float32", "float64"]
CALLS = {
    "pow": lambda x: cupy.power(x, x),
    "exp2": cupy.exp2,
    "ldexp": lambda x: cupy.ldexp(x, cupy.empty(8, "int64")),
    "log2": cupy.log2,
}


@pytest.fixture(autouse=True)
def compiled(tmp_path, monkeypatch):
    """The sources that reach NVRTC, with truepow on and every cache empty."""
    sources, compile = [], compiler._compile_using_nvrtc_no_warning

    def record(source, *args):
        sources.append(source)
        return compile(source, *args)

    monkeypatch.setattr(compiler, "_compile_using_nvrtc_no_warning", record)
    monkeypatch.setattr(
        compiler, "_kernel_cache_backend", type(compiler._kernel_cache_backend)(str(tmp_path))
    )
    with truepow.cupy.enabled():
        yield sources


def launch(call, ty="float32"):
    """The machine code that the call launches last."""
    call(cupy.empty(8, ty))
    return cupy_device.launched[-1]


def is_changed(call, ty="float32"):
    ours = opcodes(launch(call, ty))
    with truepow.cupy.enabled(ops=[]):
        return ours != opcodes(launch(call, ty))


@pytest.mark.parametrize("ty", TYPES)
@pytest.mark.parametrize("op", CALLS)
def test_ufuncs_launch_truepows_code(op, ty, compiled):
    assert is_changed(CALLS[op], ty)
    assert f"truepow::{op}(" in compiled[0] and "truepow" not in compiled[1]


def two_ops(x):
    return cupy.exp2(x) + x**x


def two_ops_on_a_view(x):
    """Indexing takes CuPy's other way of fusing."""
    return two_ops(x[::-1])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x**2.2,
        lambda x: 2.0**x,
        lambda x: x.__ipow__(x),
        lambda x: cupy.float_power(x, x),
        lambda x: cupy.power(x, x, x, _where=cupy.empty(8, bool)),
        lambda x: cupy.fuse(two_ops)(x),
        lambda x: cupy.fuse(two_ops_on_a_view)(x),
    ],
)
def test_operators_and_fused_functions_are_covered(call):
    assert is_changed(call)


def test_each_op_of_a_fused_kernel_goes_by_its_own_type(caplog):
    def mixed(n):
        return cupy.exp2(n**n) + cupy.exp2(n.astype("complex64"))

    caplog.set_level(logging.INFO, "truepow")
    launch(cupy.fuse(mixed), "int32")
    assert caplog.messages == ["cupy.exp2 on double calls truepow::exp2"]


def users_kernel(x):
    return cupy.ElementwiseKernel("T in0, T in1", "T out0", "out0 = powf(in0, in1)", "mine")(x, x)


@pytest.mark.parametrize(
    ("call", "ty"),
    [
        (CALLS["pow"], "int32"),
        (CALLS["pow"], "complex64"),
        (cupy.exp2, "complex64"),
        (users_kernel, "float32"),
    ],
)
def test_other_types_and_other_kernels_are_untouched(call, ty, compiled):
    launch(call, ty)
    assert "truepow" not in compiled[0]


@pytest.mark.parametrize("name", ["exp", "log", "log10", "sqrt", "cbrt"])
def test_what_cupy_gets_right_is_taken_only_if_it_is_named(name):
    assert is_changed(getattr(cupy, name)) and not is_changed(getattr(cupy, name), "float64")
    truepow.cupy.enable(ops=[name])
    assert is_changed(getattr(cupy, name), "float64") and not is_changed(cupy.exp2)


@pytest.mark.parametrize("y", [2, 0.5, -1.0])
def test_the_shortcuts_of_the_operator_keep_subnormals(y):
    assert is_changed(lambda x: x**y) and is_changed(lambda x: x**y, ml_dtypes.bfloat16)
    assert not is_changed(lambda x: x**y, "float64")


def test_each_setting_has_its_own_entries_in_the_caches(compiled):
    def kernels():
        for accuracy in (None, "fast", "correct"):
            truepow.cupy.enable(accuracy)
            yield launch(cupy.exp2)
        truepow.cupy.disable()
        assert not truepow.cupy.is_enabled()
        yield launch(cupy.exp2)

    first, from_disk = list(kernels()), list(kernels())
    assert first == from_disk and len(set(first)) == len(compiled) == 4


def test_another_header_is_another_entry(compiled, monkeypatch):
    launch(cupy.exp2)
    truepow.cupy.disable()
    monkeypatch.setattr(truepow.cupy, "_header_digest", lambda: "another")
    truepow.cupy.enable()
    launch(cupy.exp2)
    assert len(compiled) == 2


@pytest.mark.parametrize("first", ["cupy", "truepow.cupy"])
def test_the_environment_turns_it_on(tmp_path, monkeypatch, first):
    monkeypatch.setenv("TRUEPOW", "1")
    shutil.copy(Path(__file__).parents[1] / "truepow.pth", tmp_path)
    script = f"""
        import site
        site.addsitedir({str(tmp_path)!r})
        import {first}, truepow
        print(truepow.cupy.is_enabled())
    """
    assert run_python(tmp_path, script).stdout == "True\n"


@pytest.mark.gpu
def test_the_example_prints_what_the_docs_say(tmp_path, example):
    assert run_python(tmp_path, example("cupy.md", "python")).stdout == example("cupy.md", "text")
