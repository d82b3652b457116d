"""`make python-test` runs this with Triton 3.6.0, and again with the newest release."""

import logging
import re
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
    run_python,
)
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice
from truepow import _inductor, language
from truepow._setting import Setting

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
    elif call == "x^n":
        x = libdevice.pow(x, tl.full((32,), constant, tl.int32))
    elif call == "asked for":
        x = tl.exp2(x) + tl.exp(y) + libdevice.fast_expf(y) + libdevice.fast_exp10f(x)
        x = libdevice.fast_logf(x) + libdevice.fast_log2f(y) + libdevice.fast_log10f(x + y)
        x = libdevice.fast_sinf(x) + libdevice.fast_cosf(y) + libdevice.fast_tanf(x + y)
        x = libdevice.fast_dividef(libdevice.fast_powf(x, y), y)
    elif call == "others":
        x = tl.sqrt(x) + libdevice.rsqrt(y) + libdevice.tanh(x) + libdevice.expm1(y) + tl.ceil(x)
        x = libdevice.exp(x) + tl.log(y)
    elif call == "scale":
        x = y / tl.exp2(tl.clamp(tl.ceil(tl.log2(x)) - 8, -127.0, 126.0))
    elif call == "integer scale":
        x = y * libdevice.exp2(tl.where(y > 0, x.to(tl.int32).to(x.dtype) - 127, 0))
    elif call == "no scale":
        x = tl.exp2(tl.floor(x) + 0.5) + tl.exp2(tl.floor(x) * y)
    elif call == "language":
        x = constant(x)
    elif call == "on codes":
        x = constant(y.to(tl.uint8))
    elif call == "on both":
        x = constant(x, y.to(tl.uint8))
    elif call == "pow and others":
        x = libdevice.pow(libdevice.erf(x), y)
    tl.store(at, x)


def ptx(call, ty="fp32", constant=0, target=HOPPER, kernel=apply, **options):
    signature = {"values": f"*{ty}", "call": "constexpr", "constant": "constexpr"}
    source = ASTSource(kernel, signature, {"call": call, "constant": constant})
    return triton.compile(source, target, {"num_warps": 1, **options}).asm["ptx"]


def approximations(text):
    return len(instructions(text, r"ex2\.approx.*"))


@pytest.mark.parametrize("ty", TYPES)
@pytest.mark.parametrize("call", ["tl.exp2", "exp2", "exp", "exp10", "pow", "powi", "ldexp"])
def test_each_function_is_replaced(call, ty):
    truepow.triton.enable("faithful")
    fixed = ptx(call, ty)
    assert f"faithful_{call.removeprefix('tl.')}_f{ty[2:]}" in fixed
    assert approximations(fixed) == 0 and ".extern" not in fixed
    assert len(fusable(fixed)) == (call == "exp2"), "only the kernel's own product may lack a rounding"


def test_only_a_named_tier_changes_tl_exp2():
    truepow.triton.enable()
    assert "// truepow" not in ptx("tl.exp2") and approximations(both := ptx("both")) == 2
    assert len(re.findall("ex2.*// truepow", both)) == 1
    truepow.triton.enable("correct")
    assert approximations(ptx("both")) == 0 and "correct_exp2" in ptx("tl.exp2")


@pytest.mark.parametrize("call", ["tl.exp2", "pow"])
def test_f64_at_the_correct_tier_depends_on_no_approximation(call):
    truepow.triton.enable("correct")
    double = ptx(call, "fp64")
    assert "// truepow" in double and ".approx" not in double and "_table" not in double


def arithmetic(text):
    """Each float instruction with its constants."""
    lines = re.findall(r"^\s*([a-z][\w.]*\.f(?:32|64))\s(.*);", text, re.MULTILINE)
    return sorted((opcode, re.findall(r"0[fd]\w+", operands)) for opcode, operands in lines)


def test_approximations_that_are_asked_for_stay():
    stock = ptx("asked for")
    truepow.triton.enable()
    assert arithmetic(ptx("asked for")) == arithmetic(stock)


def test_the_rest_of_libdevice_is_itself_but_keeps_subnormals():
    stock, unflushed = ptx("others"), ptx("others", enable_reflect_ftz=False)
    truepow.triton.enable()
    assert arithmetic(stock) != arithmetic(unflushed) == arithmetic(ptx("others"))
    assert is_general_pow(mixed := ptx("pow and others")) and ".extern" not in mixed


@pytest.mark.parametrize("ty", TYPES)
@pytest.mark.parametrize("call", ["scale", "integer scale"])
def test_a_scale_is_built_from_bits(call, ty):
    truepow.triton.enable()
    fixed = ptx(call, ty)
    assert not instructions(fixed, r"(ex2|lg2|fma)\..*") and not instructions(fixed, r".*\.ftz\..*")


def test_a_fraction_is_no_scale():
    truepow.triton.enable()
    assert instructions(ptx("no scale"), "ex2.*") == ["ex2.approx.ftz.f32"] * 2


def test_ops_lists_what_is_taken():
    truepow.triton.enable(ops=["exp2"])
    assert not is_general_pow(ptx("pow")) and "// truepow" in ptx("exp2")
    truepow.triton.enable(ops=["pow"])
    assert is_general_pow(ptx("pow")) and is_general_pow(ptx("powi")) and "// truepow" not in ptx("exp2")
    with pytest.raises(ValueError, match="unknown op 'power'"):
        truepow.triton.enable(ops=["power"])


def test_a_block_restores_the_setting():
    with truepow.triton.enabled("correct"):
        with pytest.raises(KeyError), truepow.triton.enabled():
            raise KeyError
        assert truepow.triton.is_enabled() and "correct_pow" in ptx("pow")
    assert not truepow.triton.is_enabled()


def test_changed_kernels_are_logged(caplog):
    truepow.triton.enable()
    with caplog.at_level(logging.INFO, "truepow"):
        ptx("x^c", constant=6.0), ptx("tl.exp2", constant=6.0)
    assert caplog.messages == ["apply calls truepow_faithful_powf_to_6"]


@pytest.mark.parametrize(
    ("call", "names"),
    [
        ("language", "floor_log2 ceil_log2 e8m0_encode e8m0_encode_nearest"),
        ("language", "e8m0_encode_upward e8m0_encode_upward_saturating"),
        ("on codes", "e8m0_decode e8m0_reciprocal"),
        ("on both", "e8m0_multiply e8m0_divide"),
    ],
)
def test_the_functions_for_authors_need_no_setting(call, names, caplog):
    for name in names.split():
        with caplog.at_level(logging.INFO, "truepow"):
            assert ".extern" not in ptx(call, "bf16", getattr(language, name))
        assert caplog.messages[-1].endswith(f"_{name}f")


@pytest.mark.parametrize("ty", TYPES)
def test_only_constants_get_short_forms(ty):
    truepow.triton.enable()
    assert len(float_arithmetic(ptx("x^c", ty, 2.0))) == 1
    for y in SHORT_EXPONENTS:
        short = ptx("x^c", ty, y)
        assert has_short_form(short) and not is_general_pow(short)
    for call, n in [("x^n", 5), ("x^n", -32), ("x^c", 17.0)]:
        assert has_short_form(short := ptx(call, ty, n)) and not is_general_pow(short)
    assert is_general_pow(ptx("x^c", ty, 5.000001))
    # Beside exp10, it has the kernel's own product, and an fma that keeps that from being fused.
    assert len(float_arithmetic(ptx("c^x", ty, 500000.0))) == len(float_arithmetic(ptx("exp10", ty))) + 2
    assert is_general_pow(ptx("c^x", ty, -3.0))
    assert is_general_pow(variable := ptx("pow", ty)) and not has_short_form(variable)
    truepow.triton.enable("faithful")
    assert float_arithmetic(ptx("c^x", ty, 2.0)) == float_arithmetic(ptx("exp2", ty))


@triton.jit
def widened_power(values, out):
    x = tl.load(values).to(tl.float32)
    tl.store(out, libdevice.pow(x, x))


@pytest.mark.parametrize(
    ("stored", "accuracy", "tier"),
    [
        ("bf16", None, "fast"),
        ("fp16", None, "fast"),
        ("fp32", None, "faithful"),
        ("bf16", "faithful", "faithful"),
    ],
)
def test_a_power_that_is_only_narrowed_is_fast_unless_a_tier_is_named(stored, accuracy, tier):
    truepow.triton.enable(accuracy)
    source = ASTSource(widened_power, {"values": "*bf16", "out": f"*{stored}"})
    assert f"{tier}_pow_f32_f32" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]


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
    assert "correct_exp2" in run_python(tmp_path, _inductor.preamble(Setting("correct")) + script).stdout
    enabled = "import truepow; truepow.triton.enable(inductor=False)\n"
    generated = "__name__ = 'torch._inductor.runtime.compile_tasks.key'\n"
    stock = run_python(tmp_path, enabled + generated + script).stdout
    assert approximations(stock) == 1 and "// truepow" not in stock


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("del CUDABackend.make_llir", "cannot hook"),
        (
            "CUDABackend.add_stages = bypassing(CUDABackend.add_stages, CUDABackend.make_llir)",
            "have no effect",
        ),
        ("CUDAOptions.hash = lambda self: 'constant'", "have no effect"),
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


def test_another_vendors_gpu_gets_one_warning():
    truepow.triton.enable()
    with pytest.warns(UserWarning, match="NVIDIA GPUs alone") as warnings:
        for _ in range(2):
            backend = triton.compiler.compiler.make_backend(GPUTarget("hip", "gfx942", 64))
    assert len(warnings) == 1 and backend.binary_ext == "hsaco"


def test_the_interpreter_gets_a_warning(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with pytest.warns(UserWarning, match="TRITON_INTERPRET"):
        truepow.triton.enable()
    assert not truepow.triton.is_enabled()


def test_an_unknown_tier_is_an_error():
    with pytest.raises(ValueError, match="fast, faithful, correct"):
        truepow.triton.enable("exact")


@pytest.mark.gpu
@pytest.mark.parametrize("accuracy", [None, "fast", "faithful", "correct"])
@pytest.mark.parametrize("call", ["tl.exp2", "exp2", "pow", "powi", "ldexp"])
def test_subnormal_powers_of_two_survive(call, accuracy):
    torch = pytest.importorskip("torch", reason="Triton launches on PyTorch's tensors")
    truepow.triton.enable(accuracy)
    if call == "tl.exp2" and accuracy is None:
        pytest.skip("a loaded exponent is not known to be whole")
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
