import ctypes
import logging
import math
import re
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
import truepow
from numba import cuda
from numba.cuda.cudadrv import nvvm
from numba.cuda.dispatcher import CUDACache
from numba.cuda.types import CPointer, complex64, float32, float64, int8, int32, int64, uint64
from ptx_checks import SHORT_EXPONENTS, float_arithmetic, fusable, has_short_form, is_general_pow


@pytest.fixture(autouse=True)
def enabled():
    truepow.numba.enable()
    yield
    truepow.numba.disable()


def ptx(function, *types, cc=(9, 0), **options):
    return cuda.compile_ptx(function, types, device=True, cc=cc, **options)[0]


def in_place(x, y):
    x **= y
    return x


POWERS = [lambda x, y: math.pow(x, y), lambda x, y: x**y, lambda x, y: pow(x, y), in_place]


@pytest.mark.parametrize("function", POWERS)
@pytest.mark.parametrize(
    ("x", "y", "sequence"),
    [(float32, float32, "pow_f32_f32"), (float64, float64, "pow_f64_f64"), (float32, int32, "powi_f32_i32")],
)
def test_every_spelling_of_a_power_is_replaced(function, x, y, sequence):
    fixed = ptx(function, x, y)
    assert f"faithful_{sequence}" in fixed and ".extern" not in fixed and not fusable(fixed)


@pytest.mark.parametrize(
    ("function", "types", "sequence"),
    [
        (POWERS[0], (int64, int64), "pow_f64_f64"),
        (POWERS[1], (int32, float32), "pow_f64_f64"),
        (POWERS[1], (float32, int8), "powi_f32_i32"),
        (POWERS[1], (float32, int64), "powi_f32_i64"),
        (POWERS[1], (float64, uint64), "powi_f64_i64"),
        (lambda x: math.exp2(x), (float32,), "exp2_f32"),
        (lambda x: math.exp2(x), (float64,), "exp2_f64"),
        (lambda x: math.exp2(x), (int32,), "exp2_f64"),
        (lambda x: math.log2(x), (int64,), "log2_f64"),
        (lambda x: math.log10(x), (float32,), "log10_f32"),
        (lambda x, n: math.ldexp(x, n), (float32, int32), "ldexp_f32"),
    ],
)
def test_operands_keep_numbas_types(function, types, sequence):
    truepow.numba.enable("faithful")
    assert f"faithful_{sequence}" in ptx(function, *types)


def test_integer_powers_are_exact(monkeypatch):
    """They need no PTX instruction, so the module that libNVVM gets runs on the host."""
    modules = []
    add_module = nvvm.CompilationUnit.add_module
    monkeypatch.setattr(
        nvvm.CompilationUnit, "add_module", lambda unit, text: (modules.append(text), add_module(unit, text))
    )
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for ty, c_type, rows in [
        (int64, ctypes.c_int64, [(3, 39, 3**39), (-3, 3, -27), (-1, -3, -1), (2, -1, 0), (0, -1, -(2**63))]),
        (
            uint64,
            ctypes.c_uint64,
            [(x, n, pow(x, n, 2**64)) for x in (0, 2, 3) for n in (40, 2**63, 2**64 - 1)],
        ),
    ]:
        ptx(lambda x, n: x**n, ty, ty, abi="c", abi_info={"abi_name": "power"})
        module = llvm.parse_assembly(re.sub(r"^target .*", "", modules[-1].decode(), flags=re.MULTILINE))
        with llvm.create_mcjit_compiler(
            module, llvm.Target.from_default_triple().create_target_machine()
        ) as engine:
            power = ctypes.CFUNCTYPE(c_type, c_type, c_type)(engine.get_function_address("power"))
            assert [power(x, n) for x, n, _ in rows] == [expected for _, _, expected in rows]


def test_only_constants_get_short_forms():
    for square in (lambda x: x**2, lambda x: x**2.0, lambda x: math.pow(x, 2)):
        assert len(float_arithmetic(ptx(square, float64))) == 1
    for y in [*SHORT_EXPONENTS, 5, -32, 17.0]:
        short = ptx(eval(f"lambda x: x ** {y}"), float64)
        assert has_short_form(short) and not is_general_pow(short)
    any_base = ptx(lambda y: np.float32(500000) ** y, float32)
    assert "exp2_table" in any_base and not is_general_pow(any_base) and ".f64" not in any_base
    truepow.numba.enable("faithful")
    assert float_arithmetic(ptx(lambda x: 2**x, float64)) == float_arithmetic(
        ptx(lambda x: math.exp2(x), float64)
    )
    assert not has_short_form(ptx(POWERS[1], float64, float64))


@pytest.mark.parametrize("ty", [float32, float64])
def test_the_defaults_take_scales_and_leave_the_rest(ty, caplog):
    def function(x):
        fraction, n = math.frexp(x)
        return math.ldexp(fraction, n) + math.log2(x) + math.exp2(x) + math.exp(x) + math.sqrt(x)

    with caplog.at_level(logging.INFO, "truepow"):
        ptx(function, ty)
    names = ["faithful_frexp_fraction", "faithful_frexp_exponent", "faithful_ldexp", "faithful_log2"]
    expected = [f"{name}f" for name in [*names, "fast_exp2"]] if ty == float32 else names
    assert [message.split(" truepow_")[1] for message in caplog.messages] == expected


def test_a_block_restores_the_setting():
    with truepow.numba.enabled(ops=["exp2"]):
        assert not is_general_pow(ptx(POWERS[0], float32, float32))
    assert truepow.numba.is_enabled() and is_general_pow(ptx(POWERS[0], float32, float32))


def test_only_a_named_tier_changes_fastmath():
    assert "truepow" not in ptx(POWERS[0], float32, float32, fastmath=True)
    truepow.numba.enable("correct")
    assert "correct_pow_f32" in ptx(POWERS[0], float32, float32, fastmath=True)


def test_f64_at_the_correct_tier_depends_on_no_approximation():
    truepow.numba.enable("correct")
    double = ptx(POWERS[0], float64, float64)
    assert "correct_pow_f64" in double and ".approx" not in double
    assert not float_arithmetic(ptx(POWERS[1], int64, int64))


def test_disable_restores_numbas_own():
    truepow.numba.disable()
    assert not is_general_pow(ptx(POWERS[0], float64, float64))


def test_complex_powers_still_compile():
    assert float_arithmetic(ptx(POWERS[1], complex64, complex64))


@pytest.mark.parametrize(
    "options", [{"cc": (7, 5)}, {"cc": (12, 0)}, {"lineinfo": True}, {"debug": True, "opt": False}]
)
def test_a_kernel_and_its_device_function_both_use_it(monkeypatch, options):
    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)

    @cuda.jit(device=True, **{name: options[name] for name in options.keys() - {"cc"}})
    def helper(x):
        return x**x

    def kernel(values, integers):
        values[cuda.grid(1)] = helper(values[1]) ** values[2]
        integers[0] = integers[1] ** integers[2]

    types = (CPointer(float32), CPointer(int64))
    fixed = "".join(
        cuda.compile_all(kernel, types, device=False, abi="numba", output="ptx", **{"cc": (9, 0), **options})[
            0
        ]
    )
    assert is_general_pow(fixed) and not re.search(r"\.extern.*truepow", fixed)


def test_link_time_optimisation_takes_it():
    code, _ = cuda.compile(POWERS[0], (float32, float32), device=True, cc=(9, 0), output="ltoir")
    truepow.numba.disable()
    assert code != cuda.compile(POWERS[0], (float32, float32), device=True, cc=(9, 0), output="ltoir")[0]


def test_the_cache_on_disk_follows_the_setting():
    def key():
        return CUDACache(in_place)._index_key((float32, float32), SimpleNamespace(magic_tuple=tuple))

    default = key()
    truepow.numba.enable("fast")
    fast = key()
    truepow.numba.disable()
    assert len({default, fast, key()}) == 3


@pytest.mark.gpu
def test_representable_powers_are_exact():
    @cuda.jit
    def kernel(results, x, y):
        i = cuda.grid(1)
        results[i, 0] = int(math.pow(x[i], y[i]))
        results[i, 1] = int(float(x[i]) ** y[i])
        results[i, 2] = x[i] ** y[i]
        results[i, 3] = int(math.exp2(y[i]))

    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(-20, 21), np.arange(12)))
    results = cuda.device_array((x.size, 4), np.int64)
    kernel[x.size, 1](results, cuda.to_device(x), cuda.to_device(y))
    np.testing.assert_array_equal(results.copy_to_host().T, [x**y, x**y, x**y, 2**y])


@pytest.mark.gpu
def test_the_example_prints_what_the_docs_say(example, capsys):
    exec(example("numba.md", "python"), {"__name__": "example"})
    assert capsys.readouterr().out == example("numba.md", "text")
