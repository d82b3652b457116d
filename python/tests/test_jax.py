"""Values on JAX's CPU back end, and the PTX that XLA emits for a GPU."""

import logging
import re
import shutil
from pathlib import Path

import pytest
import truepow
from ptx_checks import instructions, is_general_pow, run_python

jax = pytest.importorskip("jax")
pytest.importorskip("jax_cuda13_plugin")

import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402
from float_cases import TYPES, assert_same, ldexp_cases, narrow, numbers, powers_of_two, ulps, widen  # noqa: E402
from jax.numpy import log2 as imported_early  # noqa: E402
from xla_device import lower, ptx  # noqa: E402

F32 = "float32"


@pytest.fixture(scope="module", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def on():
    with truepow.jax.enabled(), jax.enable_x64(True):
        yield


def is_ours(ptx):
    return "// truepow" in ptx


def code(ptx):
    return instructions(ptx, ".*")


def test_the_example_prints_what_the_docs_say(tmp_path, example):
    assert run_python(tmp_path, example("jax.md", "python")).stdout == example("jax.md", "text")


@pytest.mark.parametrize("ty", TYPES)
def test_powers_of_two_are_exact_both_ways(ty):
    n, power = powers_of_two(ty)
    assert_same(jnp.exp2(n), power)
    assert_same(jnp.log2(power), n)
    assert_same(2.0**n, power)
    assert_same(jax.jit(lambda n: 0.5**-n)(n), power)
    assert_same(jnp.power(-power, np.ones_like(n)), -power)
    assert_same(jax.jit(lambda: jax.lax.exp2(n))(), power)
    assert_same(jax.jit(lambda: imported_early(power))(), n)


@pytest.mark.parametrize("ty", TYPES)
def test_ldexp_rounds_once(ty):
    x, n, expected = ldexp_cases(ty)
    assert_same(jnp.ldexp(x, n), expected)


@pytest.mark.parametrize("ty", [bool, np.int8, np.uint8, np.uint32, np.int64, np.uint64])
def test_ldexp_takes_any_integer(ty):
    n = np.array([0, 1, 1 if ty is bool else np.iinfo(ty).max], ty)
    expected = np.array([2.0 ** min(int(k) - 130, 200) for k in n])
    with np.errstate(over="ignore"):
        assert_same(jnp.ldexp(np.float32(2**-130), n), expected.astype(F32))


@pytest.mark.parametrize("ty", TYPES)
def test_other_operands_are_within_the_stated_errors(ty):
    x = np.concatenate([numbers(ty), np.linspace(0.5, 2, 2**15).astype(ty)])
    s = np.concatenate(
        [x, np.linspace(*widen(powers_of_two(ty)[0][[0, -1]]).astype(float), 2**15).astype(ty)]
    )
    with np.errstate(all="ignore"):
        assert ulps(jnp.log2(x), np.log2(widen(x))) < 3
        assert ulps(jnp.exp2(s), np.exp2(widen(s))) < 2


@pytest.mark.parametrize("ty", TYPES)
def test_powers_keep_subnormals_on_the_cpu(ty):
    x, random = numbers(ty), np.random.default_rng(0)
    least = widen(powers_of_two(ty)[0][0])
    with np.errstate(all="ignore"):
        tiny = narrow(least * random.uniform(0.8, 1.05, len(x)) / np.log2(abs(widen(x))), ty)
        for y in (tiny, narrow(np.round(widen(tiny)), ty), random.uniform(-1.2, 1.2, len(x)).astype(ty)):
            assert ulps(jnp.power(x, y), widen(x) ** widen(y)) < 2


def test_powers_broadcast_and_differentiate_as_jaxs_own():
    def results():
        x, y = jnp.array([[0.5], [3.0]]), jnp.array([2.0, -1.5, 0.0])
        gradients = jax.vmap(jax.grad(jnp.power, (0, 1)), (None, 0))(3.0, y)
        return [x**y, jax.lax.pow(2.0, y), jax.lax.pow(y, jnp.arange(3)), jnp.ones(0) ** 2.5, *gradients]

    ours = results()
    truepow.jax.disable()
    for actual, expected in zip(ours, results(), strict=True):
        assert_same(actual, np.asarray(expected))


@pytest.mark.parametrize("ty", TYPES)
def test_floor_and_ceil_of_log2_are_exact(ty):
    x = numbers(ty)
    # Below 2^-128, a bfloat16 logarithm has no value between two integers.
    x = x[np.isfinite(widen(x)) & (widen(x) > (2.0**-128 if ty is jnp.bfloat16.dtype.type else 0))]
    fraction, exponent = np.frexp(widen(x))
    floor, ceil = jax.jit(lambda x: (jnp.floor(jnp.log2(x)), jnp.ceil(jnp.log2(x))))(x)
    np.testing.assert_array_equal(widen(floor), exponent - 1)
    np.testing.assert_array_equal(widen(ceil), exponent - (fraction == 0.5))


@pytest.mark.parametrize("function", [jnp.exp2, jnp.log2, lambda x: jnp.ldexp(x, 3)])
@pytest.mark.parametrize("x", [8.0, 8, True, np.int8(8), np.float32(8), np.ones((2, 3), "float16")])
def test_results_have_jaxs_own_types(function, x):
    ours = jax.typeof(function(x))
    truepow.jax.disable()
    assert ours == jax.typeof(function(x))


def test_other_types_and_bad_operands_are_left_to_jax():
    assert jnp.log2(jnp.exp2(1 + 1j)) == pytest.approx(1 + 1j)
    with pytest.raises(ValueError, match="ldexp not supported"):
        jnp.ldexp(1.0, 0.5)
    with pytest.raises(TypeError, match="log2 requires ndarray or scalar"):
        jnp.log2([1.0])


@pytest.mark.parametrize("function", [jnp.exp2, jnp.log2, lambda x: jnp.ldexp(x * x, jnp.array([-3, 4]))])
def test_derivatives_under_vmap_are_jaxs_own(function):
    def derivatives():
        x = jnp.array([0.3, 1.0, 4.0, 37.5])
        forms = (jax.jacfwd, jax.jacrev, jax.hessian)
        return [np.asarray(jax.vmap(form(function))(x)) for form in forms]

    ours = derivatives()
    truepow.jax.disable()
    np.testing.assert_allclose(ours, derivatives(), rtol=1e-13)


def test_the_gradient_of_ldexp_is_finite_where_the_power_is_not():
    gradient = jax.grad(lambda x: jnp.ldexp(x, 200) * 2.0**-100)(np.float32(2**-120))
    assert gradient == 2.0**100


def test_it_works_in_a_shard_map():
    mesh, rows = jax.make_mesh((1,), ("rows",)), jax.P("rows")
    n, power = powers_of_two(np.float32)
    round_trip = jax.shard_map(
        lambda x: jnp.log2(jnp.ldexp(x, 0) ** 1.0), mesh=mesh, in_specs=rows, out_specs=rows
    )
    assert_same(round_trip(jax.device_put(power, jax.NamedSharding(mesh, rows))), n)


def test_checkify_finds_no_nan_on_the_way():
    from jax.experimental import checkify

    checked = checkify.checkify(lambda x: jnp.ldexp(jnp.exp2(jnp.log2(x)), -20), checkify.float_checks)
    assert checked(jnp.geomspace(1e-30, 1e30, 1000, dtype=F32))[0].get() is None


def test_pallas_still_lowers_to_triton():
    from jax.experimental import pallas
    from jax.experimental.pallas import triton

    def kernel(x, result):
        result[...] = jnp.ldexp(jnp.exp2(jnp.log2(x[...])), 3)

    def call(x):
        return pallas.pallas_call(kernel, x, compiler_params=triton.CompilerParams())(x)

    with jax.enable_x64(False):
        assert "triton" in jax.jit(call).trace(jnp.ones(128)).lower(lowering_platforms=("cuda",)).as_text()


def test_a_function_that_was_compiled_before_follows_the_setting():
    n, power = powers_of_two(np.float32)
    function = jax.jit(lambda n: jnp.exp2(n))
    truepow.jax.disable()
    assert not truepow.jax.is_enabled() and (function(n) != power).any() and not is_ours(ptx(function, F32))
    with truepow.jax.enabled():
        assert truepow.jax.is_enabled() and is_ours(ptx(function, F32))
        assert_same(function(n), power)
    assert not is_ours(ptx(function, F32))


def test_inside_a_trace_is_too_late():
    with pytest.raises(truepow.UnsupportedError, match="too late"):
        jax.jit(lambda: truepow.jax.enable("fast"))()


@pytest.mark.parametrize("ty", TYPES)
def test_powers_on_a_gpu_are_truepows(ty):
    power, exp2 = ptx(jnp.power, ty, ty), ptx(jnp.exp2, ty)
    assert is_general_pow(power) and ".extern" not in power
    assert len(code(exp2)) < len(code(power)) / 4
    # libdevice's own float64 exp2 is exact at integers, and keeps subnormals.
    assert is_ours(exp2) == (ty is not np.float64)


def test_exp2_on_a_gpu_is_approximate_only_at_the_fast_tier():
    assert instructions(ptx(jnp.exp2, F32), "ex2.*")
    truepow.jax.enable("faithful")
    assert not instructions(ptx(jnp.exp2, F32), r".*(approx|ftz).*")


@pytest.mark.parametrize("function", [jnp.exp2, lambda x: x**x])
def test_xlas_flushing_does_not_reach_truepows_code(function):
    def ours(flushes):
        return instructions(
            "\n".join(re.findall(".*// truepow", ptx(function, F32, xla_gpu_ftz=flushes))), ".*"
        )

    assert ours(True) == ours(False) != []


def test_gradients_and_batches_on_a_gpu_are_truepows():
    assert is_general_pow(ptx(jax.vmap(jax.grad(jnp.power, (0, 1))), F32, F32))
    assert is_ours(ptx(jax.vmap(jax.grad(jnp.exp2)), F32))


@pytest.mark.parametrize("y", [0.5, -0.5, 1.5, 4.0, -2.0])
def test_constant_exponents_get_short_forms(y):
    short = ptx(lambda x: x**y, F32)
    assert is_ours(short) and not is_general_pow(short)


@pytest.mark.parametrize("y", [2.0, 3.0, -1.0, 7])
def test_jax_and_xla_keep_the_powers_that_they_expand(y):
    assert not is_ours(ptx(lambda x: x**y, F32))


@pytest.mark.parametrize("function", [jnp.exp, jnp.log, jnp.sqrt, jax.lax.rsqrt, jnp.cbrt, jax.nn.softmax])
def test_what_xla_gets_right_is_taken_only_if_it_is_named(function):
    by_default = ptx(function, F32)
    truepow.jax.enable("faithful")
    assert is_ours(ptx(function, F32))
    truepow.jax.disable()
    assert code(by_default) == code(ptx(function, F32))


def test_the_rest_of_libdevice_is_unchanged():
    def others(x):
        return jax.lax.erfc(x) + jnp.arcsinh(x) + jnp.sin(x) + jnp.log1p(x)

    ours = ptx(others, "float64")
    truepow.jax.disable()
    assert code(ours) == code(ptx(others, "float64"))


def test_ops_picks_what_is_taken():
    n, power = powers_of_two(np.float32)
    truepow.jax.enable(ops=["exp2", "log"])
    assert is_ours(ptx(jnp.log, F32)) and is_ours(ptx(jnp.exp2, F32))
    assert not is_ours(ptx(jnp.power, F32, F32))
    assert_same(jnp.exp2(n), power)
    assert (jnp.log2(power) != n).any()


def test_fusions_are_kept():
    def fusions():
        def scaled(x):
            return jnp.ldexp(x**2.2 / jnp.exp2(jnp.floor(jnp.log2(x))), 3) + 1

        return lower(scaled, F32).compile().as_text().count(" fusion(")

    ours = fusions()
    truepow.jax.disable()
    assert ours == fusions() == 1


@pytest.fixture
def compilations(monkeypatch):
    """The options and the persistent key of what is compiled for the GPU from now on."""
    from jax._src import cache_key, compiler

    seen, resolve = [], compiler._resolve_compilation_strategy

    def record(module, devices, options, backend, *args):
        debug = options.executable_build_options.debug_options
        key = cache_key.get(module, devices, options, backend)
        seen.append((key, debug.xla_gpu_kernel_cache_file, debug.xla_gpu_cuda_data_dir))
        return resolve(module, devices, options, backend, *args)

    monkeypatch.setattr(compiler, "_resolve_compilation_strategy", record)
    return seen


@pytest.mark.parametrize(("xla_caches", "kernel_files"), [("none", 1), ("all", 4)])
def test_each_setting_has_its_own_entries_in_the_persistent_caches(
    tmp_path, compilations, xla_caches, kernel_files
):
    from jax._src import config

    def compile_power():
        jax.clear_caches()
        lower(jnp.power, F32, F32).compile()

    with config.compilation_cache_dir(str(tmp_path)), config.persistent_cache_enable_xla_caches(xla_caches):
        for accuracy in (None, "fast", "correct", None):
            truepow.jax.enable(accuracy)
            compile_power()
        truepow.jax.disable()
        compile_power()
    assert compilations[0] == compilations[3]
    assert [len(set(column)) for column in zip(*compilations, strict=True)] == [4, kernel_files, 4]


def test_libdevice_is_merged_once_and_nvidias_tools_stay_in_reach(compilations, caplog):
    caplog.set_level(logging.INFO, "truepow")
    truepow.jax.enable("fast", ops=["pow", "cbrt"])
    for _ in range(2):
        truepow._libdevice.toolkit.cache_clear()
        ptx(jnp.power, F32, F32)
    toolkit = Path(compilations[0][-1])
    assert caplog.text.count("merging") == 1
    assert (
        sorted(path.name for path in toolkit.iterdir()) == ["bin", "nvvm"]
        and (toolkit / "bin/ptxas").exists()
    )


@pytest.mark.parametrize(
    ("variable", "message"),
    [("CUDA_ROOT", "set CUDA_ROOT to a CUDA toolkit"), ("XDG_CACHE_HOME", "cannot write")],
)
def test_a_bad_folder_is_named(tmp_path, monkeypatch, variable, message):
    (tmp_path / "file").touch()
    monkeypatch.setenv(variable, str(tmp_path / "file"))
    script = "import truepow, xla_device; truepow.jax.enable(); xla_device.ptx(lambda x: x**x, 'float32')"
    last_line = run_python(tmp_path, script).stderr.splitlines()[-1]
    assert message in last_line and str(tmp_path / "file") in last_line


@pytest.mark.parametrize("first", ["jax.numpy", "truepow.jax"])
def test_the_environment_turns_it_on(tmp_path, monkeypatch, first):
    monkeypatch.setenv("TRUEPOW", "1")
    shutil.copy(Path(__file__).parents[1] / "truepow.pth", tmp_path)
    script = f"""
        import site
        site.addsitedir({str(tmp_path)!r})
        import {first}, jax.numpy as jnp
        print(jnp.log2(2.0**-149))
    """
    assert run_python(tmp_path, script).stdout == "-149.0\n"


@pytest.mark.gpu
@pytest.mark.parametrize("ty", TYPES)
def test_a_gpu_gives_exact_results(ty):
    n, power = powers_of_two(ty)
    with jax.default_device(jax.devices("cuda")[0]):
        assert_same(jnp.exp2(n), power)
        assert_same(jnp.log2(power), n)
        assert_same(jnp.power(power, np.ones_like(power)), power)
