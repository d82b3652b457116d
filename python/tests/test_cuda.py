"""The exports, through nvcc, NVRTC, Clang and libNVVM. tests/export_values checks their values."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import truepow
from ptx_checks import (
    SHORT_EXPONENTS,
    float_arithmetic,
    fusable,
    has_short_form,
    instructions,
    is_general_pow,
)

nvrtc, nvvm = (pytest.importorskip(f"cuda.bindings.{name}") for name in ("nvrtc", "nvvm"))
CUDA = Path(os.environ.get("CUDA_HOME") or Path(pytest.importorskip("nvidia").__path__[0], "cu13"))
TRUEPOW = Path(__file__).parents[2] / "target/release/truepow"
INCLUDE = f"-I{truepow.include_dir()}"
TIERS = ["truepow", "truepow::fast", "truepow::faithful", "truepow::correct"]
NARROW_HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"


def kernel(expression, ty="float", name="kernel"):
    return f"""#include "truepow.cuh"
    extern "C" __global__ void {name}({ty}* result, {ty} x, {ty} y, int n, long big, unsigned char code) {{
      *result = {expression};
    }}
    """


def every_function(tier):
    """Kernels that call each overload."""
    narrow = ["exp2(x)", "exp(x)", "exp10(x)", "pow(x, y)", "powi(x, n)", "ldexp(x, n)"]
    narrow += ["pow(x, n)", "pow(x, big)", "pow(x, code)", "powi(x, 7u)", "ldexp(x, big)"]
    narrow += [f"{name}(x)" for name in ("log2", "log", "log10", "ilogb", "sqrt", "rsqrt", "cbrt")]
    narrow += ["frexp(x, reinterpret_cast<int*>(result) + 2)"]
    wide = [*narrow, "floor_log2(x)", "ceil_log2(x)"]
    wide += ["powi(x, big)", "powi(x, 3)", "pow(x, 2)", "pow(2, y)", "pow(x * y, x + y)"]
    wide += [f"pow({operands})".replace("@", "truepow::constant") for operands in ("x, @(5)", "@(7), y")]
    pairs = ["exp2(x)", "log2(x)", "pow(x, y)", "pow(x, y.x)", "pow(x, n)", "powi(x, 3)", "ldexp(x, n)"]
    scales = [
        "e8m0_decode(code)",
        "e8m0_reciprocal(code)",
        "e8m0_divide(x, code)",
        "e8m0_multiply(x, code)",
    ]
    scales += [f"e8m0_encode{mode}(x)" for mode in ("", "_nearest", "_upward", "_upward_saturating")]
    groups = {"__half": narrow, "__nv_bfloat16": narrow, "float": wide + scales, "double": wide}
    groups |= {"__half2": pairs, "__nv_bfloat162": pairs}
    groups |= {"int": ["ipow(x, y)"], "long": ["ipow(x, y)"], "long long": ["ipow(x, y)"]}
    calls = [(ty, call) for ty, group in groups.items() for call in group]
    return "".join(kernel(f"{tier}::{call}", ty, f"kernel{index}") for index, (ty, call) in enumerate(calls))


def with_nvrtc(source, *options):
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    options = [option.encode() for option in (INCLUDE, "-arch=compute_90", *options)]
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    if failed or log.strip(b"\0"):
        raise RuntimeError(log.decode())
    ptx = bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, ptx)
    return ptx.decode()


def with_nvcc(folder, sources, *options):
    for index, source in enumerate(sources):
        (folder / f"unit{index}.cu").write_text(source)
    command = [
        CUDA / "bin/nvcc",
        INCLUDE,
        f"-L{CUDA}/lib",
        "-Werror=all-warnings",
        "-Xcompiler=-Wall,-Werror",
    ]
    subprocess.run(
        [*command, *options, *sorted(folder.glob("unit*.cu")), "-o", folder / "output"], check=True
    )
    return folder / "output"


@pytest.mark.parametrize(
    ("tier", "options"),
    [
        (TIERS[0], ["-arch=sm_75", "-std=c++11"]),
        (TIERS[1], ["-arch=sm_90", "--use_fast_math"]),
        (TIERS[2], ["-arch=sm_89", "-G"]),
        (TIERS[3], ["-arch=sm_120", "-std=c++20"]),
    ],
)
def test_nvcc_assembles_every_function_without_a_warning(tmp_path, tier, options):
    cubin = with_nvcc(tmp_path, [NARROW_HEADERS + every_function(tier)], "-cubin", *options)
    assert cubin.read_bytes().startswith(b"\x7fELF")


def test_nvrtc_compiles_every_function_with_nothing_left_to_link():
    assert ".extern" not in with_nvrtc(NARROW_HEADERS + every_function("truepow"), f"-I{CUDA}/include")


def test_what_is_not_called_leaves_no_trace():
    ptx = with_nvrtc(kernel("x"))
    assert "truepow" not in ptx and ".func" not in ptx


@pytest.mark.parametrize("options", [[], ["--use_fast_math"]])
@pytest.mark.parametrize(
    "call", ["exp2(x * y)", "pow(x * y, y)", "pow(x * y, truepow::constant(0.5f))", "correct::exp(x * y)"]
)
def test_nothing_is_fused_or_approximated(call, options):
    ptx = with_nvrtc(kernel(f"truepow::{call}"), *options)
    assert [opcode[:3] for opcode in fusable(ptx)] == ["mul"], "only the caller's product may lack a rounding"
    assert not instructions(ptx, r"(div|sqrt|ex2|lg2)\.(approx|full).*")


@pytest.mark.parametrize(("ty", "suffix"), [("float", "f"), ("double", "")])
def test_constants_get_short_forms(ty, suffix):
    def ptx(call, *options):
        return with_nvrtc(kernel(f"truepow::{call}".replace("@", "truepow::constant"), ty), *options)

    for square in (f"pow(x, @(2.0{suffix}))", "pow(x, @(2))", "powi(-x, @(2))"):
        assert len(float_arithmetic(ptx(square))) == 1
    for y in [*(f"{y}{suffix}" for y in SHORT_EXPONENTS), 5, -7, 32]:
        short = ptx(f"pow(x, @({y}))")
        assert has_short_form(short) and not is_general_pow(short)
    assert float_arithmetic(ptx(f"pow(@(2.0{suffix}), y)")) == float_arithmetic(ptx("exp2(y)"))
    for options in ([], ["--use_fast_math"]):
        # One fma more keeps the caller's product from being fused, should the logarithm be -1.
        any_base = ptx("pow(@(500000), y)", *options)
        assert len(float_arithmetic(any_base)) == len(float_arithmetic(ptx("exp10(y)", *options))) + 1


def test_other_operands_are_never_tested():
    plain, computed = (with_nvrtc(kernel(f"truepow::pow({operands})")) for operands in ("x, y", "x + 1, -y"))
    assert is_general_pow(computed) and not has_short_form(computed)
    assert len(instructions(computed, ".*")) <= len(instructions(plain, ".*")) + 5


def test_one_function_serves_the_host_and_the_device(tmp_path):
    source = """#include <cstdio>
    #include <cuda_bf16.h>
    #include "truepow.cuh"
    __host__ __device__ float scale(float s) { return truepow::exp2(s); }
    __global__ void scales(float* s) { *s = scale(*s); }
    int main() {
      __nv_bfloat162 pair = truepow::pow(__floats2bfloat162_rn(3, -2), 3);
      printf("%a %g %g", scale(-127), __low2float(pair), __high2float(pair));
    }"""
    assert subprocess.check_output([with_nvcc(tmp_path, [source])], text=True) == "0x1p-127 27 -8"


def test_clang_compiles_every_function_for_hip():
    types = """struct {0} {{ short bits; constexpr {0}(int = 0) : bits() {{}} }};
    struct {0}2 {{ {0} x, y; }};
    """
    # Kernels would need HIP's runtime, so these are device functions.
    source = every_function("truepow").replace("__global__", "__attribute__((device, used))")
    source = types.format("__half") + types.format("__hip_bfloat16") + source.replace("__nv_", "__hip_")
    target = ["--offload-arch=gfx942", "--offload-device-only", "-nogpuinc", "-nogpulib"]
    command = ["clang++-22", "-xhip", "-", *target, "-O2", "-Werror", "-S", "-o-", INCLUDE]
    code = subprocess.check_output(command, input=source, text=True)
    assert "v_fma_f64" in code and not re.search(r"\b(__ocml|fmaf?@|sqrtf?@)", code)


def test_a_row_is_one_read_only_load():
    ptx = with_nvrtc(kernel("truepow::pow(x, y)"))
    ordinary = ptx[ptx.index(".entry") :].split("\n}")[0]
    assert [load.split(".")[3] for load in instructions(ordinary, r"ld\.global\.nc.*")] == ["v2", "v2"]


@pytest.mark.parametrize("call", ["exp2(x)", "pow(x, y)", "pow(x, 2.0)", "powi(x, n)"])
def test_f64_at_the_correct_tier_depends_on_no_approximation(call):
    ptx = with_nvrtc(kernel(f"truepow::correct::{call}", "double"))
    assert float_arithmetic(ptx) and ".approx" not in ptx and not instructions(ptx, r"ld\.global.*")


@pytest.mark.parametrize("options", [[], ["-rdc=true"]])
def test_several_translation_units_link(tmp_path, example, options):
    program = with_nvcc(tmp_path, [example("cuda.md", "cuda"), kernel("truepow::pow(x, y)")], *options)
    assert program.read_bytes().startswith(b"\x7fELF")


@pytest.mark.gpu
@pytest.mark.parametrize("options", [[], ["--use_fast_math"]])
def test_the_example_prints_what_the_docs_say(tmp_path, example, options):
    program = with_nvcc(tmp_path, [example("cuda.md", "cuda")], "-arch=native", *options)
    assert subprocess.check_output([program], text=True) == example("cuda.md", "text")


@pytest.mark.parametrize("arch", ["compute_75", "compute_100"])
def test_libnvvm_takes_its_form_of_the_library(arch):
    library = subprocess.check_output([TRUEPOW, "export", "--format", "nvvm"])
    user = b"""target triple = "nvptx64-nvidia-cuda"
    %b
    declare float @__nv_powf(float, float)
    define float @user(float %%x, float %%y) {
      %%r = call float @__nv_powf(float %%x, float %%y)
      ret float %%r
    }
    !nvvmir.version = !{!0}
    !0 = !{i32 2, i32 0}""" % re.search(b"target datalayout.*", library)[0]
    program = nvvm.create_program()
    nvvm.add_module_to_program(program, user, len(user), "user")
    nvvm.add_module_to_program(program, library, len(library), "truepow")
    nvvm.compile_program(program, 1, [f"-arch={arch}"])
    ptx = bytearray(nvvm.get_compiled_result_size(program))
    nvvm.get_compiled_result(program, ptx)
    assert is_general_pow(ptx.decode()) and b".extern" not in ptx and ptx.count(b".visible") == 1
