"""The header, through nvcc and NVRTC. tests/export_values checks its values."""

import subprocess
from pathlib import Path

import nvidia
import pytest
import truepow
from cuda.bindings import nvrtc
from ptx_checks import (
    SHORT_EXPONENTS,
    float_arithmetic,
    fusable,
    has_short_form,
    instructions,
    is_general_pow,
)

CUDA = next(path for folder in nvidia.__path__ if (path := Path(folder, "cu13")).exists())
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
    scales = [
        "e8m0_decode(code)",
        "e8m0_reciprocal(code)",
        "e8m0_divide(x, code)",
        "e8m0_multiply(x, code)",
    ]
    scales += [f"e8m0_encode{mode}(x)" for mode in ("", "_nearest", "_upward", "_upward_saturating")]
    groups = {"__half": narrow, "__nv_bfloat16": narrow, "float": wide + scales, "double": wide}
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
@pytest.mark.parametrize("call", ["exp2(x * y)", "pow(x * y, y)", "pow(x * y, 0.5f)", "correct::exp(x * y)"])
def test_nothing_is_fused_or_approximated(call, options):
    ptx = with_nvrtc(kernel(f"truepow::{call}"), *options)
    assert [opcode[:3] for opcode in fusable(ptx)] == ["mul"], "only the caller's product may lack a rounding"
    assert not instructions(ptx, r"(div|sqrt|ex2|lg2)\.(approx|full).*")


@pytest.mark.parametrize(("ty", "suffix"), [("float", "f"), ("double", "")])
def test_literals_get_short_forms(ty, suffix):
    def ptx(call):
        return with_nvrtc(kernel(f"truepow::{call}", ty))

    for square in (f"pow(x, 2.0{suffix})", "pow(x, 2)", "powi(x, 2)", f"pow(-x, 2.0{suffix})"):
        assert len(float_arithmetic(ptx(square))) == 1
    for y in SHORT_EXPONENTS:
        short = ptx(f"pow(x, {y}{suffix})")
        assert has_short_form(short) and not is_general_pow(short)
    assert float_arithmetic(ptx(f"pow(2.0{suffix}, y)")) == float_arithmetic(ptx("exp2(y)"))


def test_variables_pay_for_no_short_form():
    ptx = with_nvrtc(
        "constexpr float kGamma = 2.2f;\n" + kernel("truepow::pow(x, y) + truepow::pow(y, kGamma)")
    )
    assert is_general_pow(ptx) and not has_short_form(ptx)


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
