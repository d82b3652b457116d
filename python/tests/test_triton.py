"""`make python-test` runs this with Triton 3.6.0, and again with the newest release."""

import os
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest
import triton
import triton.language as tl
import truepow
from ptx_checks import (
    SHORT_EXPONENTS,
    float_arithmetic,
    fusable,
    has_short_form,
    instructions,
    is_general_pow,
)
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice
from truepow import _inductor

HOPPER = GPUTarget("cuda", 90, 32)
TYPES = ["fp32", "fp64"]


@pytest.fixture(autouse=True)
def disabled_afterwards():
    yield
    truepow.triton.disable()


@triton.jit
def apply(values, call: tl.constexpr, constant: tl.constexpr):
    at = values + tl.arange(0, 32)
    x, y = tl.load(at), tl.load(at + 32)
    if call == "tl.exp2":
        x = tl.exp2(x)
    elif call == "exp2":
        x = libdevice.exp2(x * y)
    elif call == "both":
        x = tl.exp2(x) + libdevice.exp2(y)
    elif call == "exp":
        x = libdevice.exp(x)
    elif call == "exp10":
        x = libdevice.exp10(x)
    elif call == "pow":
        x = libdevice.pow(x, y)
    elif call == "powi":
        x = libdevice.pow(x, y.to(tl.int32))
    elif call == "ldexp":
        x = libdevice.ldexp(x, y.to(tl.int32))
    elif call == "x^c":
        x = libdevice.pow(x, tl.full((32,), constant, x.dtype))
    elif call == "c^x":
        x = libdevice.pow(tl.full((32,), constant, x.dtype), x * y)
    elif call == "others":
        x = libdevice.erf(x) + libdevice.fast_expf(y)
    elif call == "pow and others":
        x = libdevice.pow(libdevice.erf(x), y)
    tl.store(at, x)


def ptx(call, ty="fp32", constant=0, target=HOPPER, kernel=apply):
    signature = {"values": f"*{ty}", "call": "constexpr", "constant": "constexpr"}
    source = ASTSource(kernel, signature, {"call": call, "constant": constant})
    return triton.compile(source, target, {"num_warps": 1}).asm["ptx"]


def approximations(text):
    return len(instructions(text, r"ex2\.approx.*"))


def run_python(folder, script):
    (folder / "script.py").write_text(textwrap.dedent(script))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, folder / "script.py"], capture_output=True, text=True, env=environment
    )


@pytest.mark.parametrize("ty", TYPES)
@pytest.mark.parametrize("call", ["tl.exp2", "exp2", "exp", "exp10", "pow", "powi", "ldexp"])
def test_each_function_is_replaced(call, ty):
    truepow.triton.enable("faithful")
    fixed = ptx(call, ty)
    assert f"faithful_{call.removeprefix('tl.')}_f{ty[2:]}" in fixed
    assert approximations(fixed) == 0 and ".extern" not in fixed
    assert len(fusable(fixed)) == (call == "exp2"), "only the kernel's own product may lack a rounding"


def test_tl_exp2_is_fast_unless_a_tier_is_named():
    truepow.triton.enable()
    fast, faithful, both = ptx("tl.exp2"), ptx("exp2"), ptx("both")
    assert approximations(fast) == 1 and "// truepow" in fast and not instructions(fast, "call.*")
    assert approximations(faithful) == 0 and "faithful_exp2" in faithful
    assert approximations(both) == 1 and "faithful_exp2" in both
    truepow.triton.enable("fast")
    assert approximations(ptx("both")) == 2
    truepow.triton.enable("correct")
    assert approximations(ptx("both")) == 0 and "correct_exp2" in ptx("tl.exp2")


@pytest.mark.parametrize("call", ["tl.exp2", "pow"])
def test_f64_at_the_correct_tier_depends_on_no_approximation(call):
    truepow.triton.enable("correct")
    double = ptx(call, "fp64")
    assert "// truepow" in double and ".approx" not in double and "_table" not in double


def test_the_rest_of_libdevice_stays():
    stock = ptx("others")
    truepow.triton.enable()
    assert ptx("others") == stock
    assert is_general_pow(mixed := ptx("pow and others")) and ".extern" not in mixed


@pytest.mark.parametrize("ty", TYPES)
def test_only_constants_get_short_forms(ty):
    truepow.triton.enable()
    assert len(float_arithmetic(ptx("x^c", ty, 2.0))) == 1
    for y in SHORT_EXPONENTS:
        short = ptx("x^c", ty, y)
        assert has_short_form(short) and not is_general_pow(short)
    assert float_arithmetic(ptx("c^x", ty, 2.0)) == float_arithmetic(ptx("exp2", ty))
    assert is_general_pow(variable := ptx("pow", ty)) and not has_short_form(variable)


@pytest.mark.parametrize("capability", [80, 89, 100, 120])
def test_other_architectures_assemble(capability):
    truepow.triton.enable("correct")
    assert "correct_pow" in ptx("pow", target=GPUTarget("cuda", capability, 32))


def test_a_warm_cache_on_disk_follows_the_setting():
    stock = ptx("pow")
    truepow.triton.enable()
    assert not is_general_pow(stock) and is_general_pow(ptx("pow"))
    truepow.triton.disable()
    assert ptx("pow") == stock


@pytest.fixture
def launch(monkeypatch):
    """Goes through a launch as far as the device, and gives the kernel's PTX."""
    driver = SimpleNamespace(
        get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: HOPPER
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    values = triton.MockTensor(tl.float32)
    return lambda kernel: kernel.run(values, "pow", 0, grid=(1,), warmup=True).asm["ptx"]


def test_a_warm_cache_in_memory_follows_the_setting(launch):
    kernel = triton.jit(apply.fn)
    stock = launch(kernel)
    truepow.triton.enable()
    assert not is_general_pow(stock) and "faithful_pow" in launch(kernel)
    truepow.triton.enable("correct")
    assert "correct_pow" in launch(kernel)
    truepow.triton.disable()
    assert launch(kernel) == stock


def test_skip_leaves_one_kernel_out(launch):
    truepow.triton.enable()
    plain = truepow.triton.skip(triton.jit(apply.fn))
    wrapped = truepow.triton.skip(triton.heuristics({})(triton.jit(apply.fn)))
    assert not is_general_pow(launch(plain)) and not is_general_pow(launch(wrapped))
    assert is_general_pow(launch(triton.jit(apply.fn)))
    with pytest.raises(TypeError, match=r"above @triton\.jit"):
        truepow.triton.skip(apply.fn)


def test_a_kernel_from_inductor_follows_its_preamble_and_not_its_process(tmp_path):
    script = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice

@triton.jit
def kernel(values):
    tl.store(values, libdevice.exp2(tl.load(values)))

source = triton.compiler.ASTSource(kernel, {"values": "*fp32"})
print(triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"])
"""
    assert "correct_exp2" in run_python(tmp_path, _inductor.preamble("correct") + script).stdout
    enabled = "import truepow; truepow.triton.enable(inductor=False)\n"
    generated = "__name__ = 'torch._inductor.runtime.compile_tasks.key'\n"
    assert approximations(run_python(tmp_path, enabled + generated + script).stdout) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("del CUDABackend.make_llir", "cannot hook"),
        (
            "CUDABackend.add_stages = bypassing(CUDABackend.add_stages, CUDABackend.make_llir)",
            "have no effect",
        ),
        ("CUDAOptions.hash = lambda self: 'constant'", "have no effect"),
        ("triton.knobs.runtime.interpret = True", "TRITON_INTERPRET"),
    ],
)
def test_a_triton_that_cannot_be_hooked_raises(tmp_path, monkeypatch, change, cause):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    script = f"""
        import triton, truepow
        from triton.backends.nvidia.compiler import CUDABackend, CUDAOptions

        def bypassing(add_stages, make_llir):
            def changed(self, stages, options, language):
                add_stages(self, stages, options, language)
                stages["llir"] = lambda module, metadata: make_llir(self, module, metadata, options, 80)
            return changed

        {change}
        truepow.triton.enable()
    """
    error = run_python(tmp_path, script).stderr.splitlines()[-1]
    assert error.startswith("truepow.UnsupportedError") and cause in error


def test_another_vendors_gpu_is_an_error():
    truepow.triton.enable()
    with pytest.raises(truepow.UnsupportedError, match="NVIDIA GPUs alone"):
        ptx("pow", target=GPUTarget("hip", "gfx942", 64))


def test_an_unknown_tier_is_an_error():
    with pytest.raises(ValueError, match="fast, faithful, correct"):
        truepow.triton.enable("exact")


@pytest.mark.gpu
@pytest.mark.parametrize("accuracy", [None, "fast", "faithful", "correct"])
@pytest.mark.parametrize("call", ["tl.exp2", "exp2", "pow", "powi", "ldexp"])
def test_subnormal_powers_of_two_survive(call, accuracy):
    torch = pytest.importorskip("torch", reason="Triton launches on PyTorch's tensors")
    truepow.triton.enable(accuracy)
    exponents = [float(n) for n in range(-149, -117)]
    operands = (
        exponents + [1.0] * 32 if "exp2" in call else [1.0 if call == "ldexp" else 2.0] * 32 + exponents
    )
    values = torch.tensor(operands, dtype=torch.float32, device="cuda")
    apply[(1,)](values, call, 0)
    # The fast pow is not promised to be exact.
    tolerance = (
        {"rel": 2**-21, "abs": 2**-147} if accuracy == "fast" and "pow" in call else {"rel": 0, "abs": 0}
    )
    assert values[:32].tolist() == pytest.approx([2.0**n for n in exponents], **tolerance)
