"""JAX programs through the pass and IREE: run on the CPU, and compiled for CUDA."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import truepow
from ptx_checks import instructions, run_python

jax = pytest.importorskip("jax")
runtime = pytest.importorskip("iree.runtime")

import jax.numpy as jnp  # noqa: E402
import ml_dtypes  # noqa: E402
import numpy as np  # noqa: E402
from float_cases import TYPES, assert_same, ldexp_cases, numbers, powers_of_two, ulps, widen  # noqa: E402
from iree_stock import compile_stock  # noqa: E402
from jax_programs import PROGRAMS, mxfp8_round_trip  # noqa: E402


@pytest.fixture(autouse=True)
def with_float64():
    with jax.enable_x64(True):
        yield


def run(function, *arguments, **options):
    """IREE's Python runtime has no bfloat16, so floats go in and out as their bits."""

    def on_bits(*bits):
        result = function(*(x.view(like.dtype) for x, like in zip(bits, arguments, strict=True)))
        return result.view(f"int{8 * result.dtype.itemsize}")

    bits = [x.view(f"int{8 * x.itemsize}") for x in arguments]
    module = runtime.load_vm_flatbuffer(truepow.iree.compile(on_bits, *bits, **options), driver="local-sync")
    return module.main(*bits).to_host().copy().view(jax.eval_shape(function, *arguments).dtype)


def test_the_example_prints_what_the_docs_say(tmp_path, example):
    assert run_python(tmp_path, example("iree.md", "python")).stdout == example("iree.md", "text")


def test_the_shell_pipeline_in_the_docs_gives_the_same_module(tmp_path, example, monkeypatch):
    n, power = powers_of_two(np.float32)
    (tmp_path / "model.mlir").write_text(truepow.iree.export(jnp.exp2, n))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
    subprocess.run(["bash", "-eo", "pipefail", "-c", example("iree.md", "sh")], cwd=tmp_path, check=True)
    module = runtime.load_vm_flatbuffer((tmp_path / "model.vmfb").read_bytes(), driver="local-sync")
    assert_same(module.main(n).to_host(), power)


@pytest.mark.parametrize("ty", TYPES)
def test_powers_of_two_are_exact_both_ways(ty):
    n, power = powers_of_two(ty)
    assert_same(run(jnp.exp2, n), power)
    assert_same(run(lambda n: 2.0**n, n), power)
    assert_same(run(jnp.log2, power), n)


@pytest.mark.parametrize("ty", TYPES)
def test_ldexp_rounds_once(ty):
    x, n, expected = ldexp_cases(ty)
    assert_same(run(jnp.ldexp, x, n), expected)


@pytest.mark.parametrize(
    ("ty", "accuracy", "bound"), [*((ty, None, 1) for ty in TYPES), (np.float32, "correct", 0.500001)]
)
def test_other_operands_are_within_their_tier(ty, accuracy, bound):
    x = numbers(ty)
    y = np.random.default_rng(0).uniform(-1.2, 1.2, len(x)).astype(ty)
    with np.errstate(all="ignore"):
        assert ulps(run(jnp.log2, x, accuracy=accuracy), np.log2(widen(x))) < bound
        assert ulps(run(jnp.exp2, x, accuracy=accuracy), np.exp2(widen(x))) < bound
        assert ulps(run(jnp.power, x, y, accuracy=accuracy), widen(x) ** widen(y)) < bound


def test_an_mxfp8_round_trip_keeps_the_least_scale():
    elements = np.arange(127, dtype=np.uint8).view(ml_dtypes.float8_e4m3fn).astype(np.float32)
    # Each block holds 448, so that its scale is the one that it is built with.
    block = np.append(elements[1::4][:31], 448) * np.resize([1, -1], 32)
    blocks = np.ldexp(block, np.array([[-127], [-126], [-20], [0], [119]])).astype(np.float32)
    assert_same(run(mxfp8_round_trip, blocks), blocks)
    stock = runtime.load_vm_flatbuffer(compile_stock(mxfp8_round_trip, blocks), driver="local-sync")
    assert (stock.main(blocks).to_host()[0] != blocks[0]).any()


def test_gradients_and_batches():
    n, power = powers_of_two(np.float32)
    gradient = run(jax.vmap(jax.grad(lambda n: jnp.log2(jnp.exp2(n) + 1))), n[100:200])
    np.testing.assert_allclose(gradient, power[100:200] / (power[100:200] + 1), rtol=1e-6)


def test_ops_picks_what_is_taken():
    n, power = powers_of_two(np.float32)
    assert_same(run(jnp.exp2, n, ops=["exp2"]), power)
    assert (run(jnp.log2, power, ops=["exp2"]) != n).any()


def test_jax_itself_is_left_as_it_was():
    n, power = powers_of_two(np.float32)
    truepow.iree.export(jnp.log2, power)
    assert (jnp.log2(power) != n).any()


def dumps(compile, folder, name, target):
    x = jax.ShapeDtypeStruct((256, 1024), "float32")
    compile(PROGRAMS[name], x, x, target=target, flags=[f"--iree-hal-dump-executable-files-to={folder}"])
    return folder


# With or without truepow, IREE cannot narrow to 8 bits for CUDA.
@pytest.mark.parametrize(
    ("name", "target"),
    [*((name, "cpu") for name in PROGRAMS), *((name, "sm_80") for name in PROGRAMS if name != "mxfp8")],
)
def test_the_dispatches_are_those_of_stock_iree(tmp_path, name, target):
    def dispatches(compile):
        folder = dumps(compile, tmp_path / compile.__name__, name, target)
        sources = "".join(path.read_text() for path in sorted(folder.glob("configured_*.mlir")))
        return re.findall(r"hal\.executable\.export public @main_dispatch_\d+_([a-z]+)", sources)

    ours = dispatches(truepow.iree.compile)
    assert ours and ours == dispatches(compile_stock)
    assert ("softmax" in ours) == (name == "softmax")


@pytest.mark.parametrize("name", ["exp2", "log2", "pow", "ldexp"])
def test_cpu_code_is_vectorised(tmp_path, name):
    (assembly,) = dumps(truepow.iree.compile, tmp_path, name, "cpu").glob("*.s")
    kernel = re.search(r"^main_dispatch_0\w+:.*?\.cfi_endproc", assembly.read_text(), re.M | re.S)[0]
    assert re.search(r"^\s+v\w+\s.*[yz]mm", kernel, re.M)
    assert not re.search(r"^\s+(call\w*|v(add|mul|fn?m\w+)ss)\s", kernel, re.M)


def test_cuda_code_has_no_libdevice_power(tmp_path):
    (ptx,) = dumps(truepow.iree.compile, tmp_path, "exp2", "sm_80").glob("*.ptx")
    assert instructions(ptx.read_text(), "fma.*") and not instructions(ptx.read_text(), r"(ex2|call).*")


def test_bad_input_is_named(monkeypatch):
    x = np.ones(4, np.float32)
    with pytest.raises(ValueError, match="unknown target 'cuda'"):
        truepow.iree.compile(jnp.exp2, x, target="cuda")
    with pytest.raises(truepow.iree.CompileError, match=r"iree-compile failed:\n.*missing GPU target"):
        truepow.iree.compile(jnp.exp2, x, target="sm_1")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(truepow.UnsupportedError, match="truepow-opt on PATH"):
        truepow.iree.compile(jnp.exp2, x)


def test_it_works_while_the_environment_turns_truepow_on_in_jax(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEPOW", "1")
    script = "import truepow._startup, truepow.iree, jax; print(truepow.iree.export(jax.numpy.log2, 1.0))"
    assert "math.log2" in run_python(tmp_path, script).stdout
