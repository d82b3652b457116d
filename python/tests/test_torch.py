"""torch.compile. `make python-test` runs this with the oldest PyTorch that truepow supports."""

import re
from types import SimpleNamespace

import pytest
import triton
import triton.language as tl
import truepow
import truepow.language as scales
from benchmarks import sass
from ptx_checks import float_arithmetic, run_python
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice
from truepow.language import e8m0_decode
from truepow.language import e8m0_encode as encode

torch = pytest.importorskip(
    "torch", reason="needs PyTorch; `make python-test` runs these in an environment that has it"
)
HOPPER = GPUTarget("cuda", 90, 32)
SETS_DRIVER = "triton_helpers.set_driver_to_gpu()"


@pytest.fixture(autouse=True)
def disabled_afterwards():
    yield
    truepow.triton.disable()


def power(s):
    return 2.0**s


def test_inductors_caches_follow_the_setting():
    from torch._dynamo.utils import counters

    # Inductor would otherwise compile a probe for each of the CPU's instruction sets.
    compiled = torch.compile(power, options={"cpp.vec_isa_ok": False})

    def cache_events():
        counters.clear()
        compiled(torch.ones(3))
        events = {**counters["inductor"], **counters["aot_autograd"]}
        return {name for name in events if re.fullmatch(r"(fxgraph|autograd)_cache_(hit|miss)", name)}

    misses, hits = ({f"fxgraph_cache_{event}", f"autograd_cache_{event}"} for event in ("miss", "hit"))
    assert cache_events() == misses
    truepow.triton.enable()
    assert cache_events() == misses
    truepow.triton.disable()
    assert cache_events() == hits
    truepow.triton.enable()
    assert cache_events() == hits


class Captured(BaseException):
    """Stops Inductor before it launches anything. It would wrap an ordinary exception."""


@pytest.fixture
def generated_source(monkeypatch):
    """The name and source of the last kernel that Inductor writes for a function, for an imaginary H100."""
    kernels = []

    def stop(*_):
        raise Captured

    device = SimpleNamespace(name="H100", major=9, minor=0, multi_processor_count=132, warp_size=32)
    for place, stand_in in {
        "torch._inductor.async_compile.AsyncCompile.triton": lambda _, *kernel, **__: kernels.append(kernel),
        "torch._inductor.async_compile.AsyncCompile.wait": stop,
        "torch._inductor.runtime.triton_helpers.set_driver_to_gpu": lambda: None,
        "torch._inductor.scheduler.has_triton": lambda: True,
        "torch._dynamo.device_interface.CudaInterface.get_device_properties": lambda _: device,
        "torch.cuda.get_device_properties": lambda _=None: device,
        "torch.cuda.current_device": lambda: 0,
        "torch.utils._triton.has_triton": lambda **_: True,
    }.items():
        monkeypatch.setattr(place, stand_in)
    monkeypatch.setattr(triton.runtime.driver, "_active", SimpleNamespace(get_current_target=lambda: HOPPER))

    def generate(function=power, shape=(4,), dynamic=False, **options):
        # Folding constants would run them on the device.
        options |= {"joint_graph_constant_folding": False, "compile_threads": 1}
        with pytest.raises(Captured), torch._subclasses.FakeTensorMode():
            torch.compile(function, dynamic=dynamic, options=options)(torch.empty(shape, device="cuda"))
        name, source = kernels[-1]
        return name, source.replace(SETS_DRIVER, "")

    return generate


def compile_for_hopper(name, source, form="ptx", **options):
    """What a worker does with a kernel, but for asking the driver about the device."""
    from torch._inductor.codecache import _load_triton_kernel_from_source

    kernel = _load_triton_kernel_from_source(name, source)
    meta, config = kernel.triton_meta, kernel.configs[0]
    constants = meta["constants"] | config.kwargs
    ast = triton.compiler.ASTSource(kernel.fn, meta["signature"], constants, meta["configs"][0])
    options |= {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return triton.compile(ast, HOPPER, options).asm[form]


def test_workers_that_are_already_running_follow_the_setting(generated_source):
    from torch._inductor.compile_worker.subproc_pool import SubprocPool

    pool = SubprocPool(1)
    try:

        def ptx():
            return pool.submit(compile_for_hopper, *generated_source()).result(timeout=300)

        assert "// truepow" not in ptx()
        truepow.triton.enable()
        assert "// truepow" in ptx()
        truepow.triton.enable("correct")
        assert "correct_exp2" in ptx()
        truepow.triton.disable()
        assert "// truepow" not in ptx()
        truepow.triton.enable(inductor=False)
        assert "// truepow" not in compile_for_hopper(*generated_source())
    finally:
        pool.shutdown()


def test_a_dynamic_size_may_be_raised_to_a_power_at_the_correct_tier(generated_source):
    """The model is float32, but Inductor computes the power in float64."""
    truepow.triton.enable("correct")
    name, source = generated_source(lambda x: x * x.shape[-1] ** -0.5, shape=(8, 16), dynamic=True)
    assert "correct_pow_f64" in compile_for_hopper(name, source)


@triton.jit
def by_name(x):
    return e8m0_decode(encode(x))


@triton.jit
def by_module(x):
    return scales.e8m0_decode(scales.e8m0_encode(x))


@triton.jit
def by_package(x):
    return truepow.language.e8m0_decode(truepow.language.e8m0_encode(x))


@triton.jit
def authors_kernel(values):
    x = tl.load(values)
    tl.store(values, by_name(x) + by_module(x + 1) + by_package(x + 2) + libdevice.exp2(x))


def launch_authors_kernel(x):
    authors_kernel[(1,)](x)
    return x


def test_a_copied_kernel_keeps_its_calls_and_follows_the_setting(generated_source):
    def compiled(form):
        return compile_for_hopper(*generated_source(launch_authors_kernel), form)

    assert compiled("ttir").count('"truepow_e8m0_decodef"') == 3
    assert not re.search(r"\.extern|correct_exp2", compiled("ptx"))
    truepow.triton.enable("correct")
    assert "correct_exp2" in compiled("ptx")


@pytest.mark.skipif(torch.__version__ < "2.16", reason="older wrappers hold their kernels as text")
@pytest.mark.parametrize(
    ("function", "kernel"), [(power, "triton_poi_fused_pow_0"), (launch_authors_kernel, "authors_kernel_0")]
)
def test_a_wrapper_module_keeps_the_setting_when_run_alone(
    generated_source, monkeypatch, tmp_path, function, kernel
):
    wrappers = []
    monkeypatch.setattr("torch._inductor.graph.GraphLowering.save_output_code", wrappers.append)
    truepow.triton.enable("correct")
    generated_source(function)
    script = f"""{wrappers[-1].partition("async_compile.wait")[0].replace(SETS_DRIVER, "")}
source = triton.compiler.ASTSource({kernel}.fn, {kernel}.triton_meta["signature"], {kernel}.configs[0].kwargs)
print(triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32)).asm["ptx"])
"""
    done = run_python(tmp_path, script)
    assert "correct_exp2" in done.stdout, done.stderr


def attend(x):
    from torch.nn.attention.flex_attention import flex_attention

    x = x.half()
    return flex_attention(x, x, x)


def test_flex_attention_follows_the_setting_and_its_loop_does_not_grow(generated_source):
    def compiled(form):
        return compile_for_hopper(*generated_source(attend, shape=(1, 4, 1024, 64)), form)

    stock = sass.count(compiled("cubin")).loop
    assert "// truepow" not in compiled("ptx")
    truepow.triton.enable()
    assert "faithful_log2" in compiled("ptx")
    # The logarithm after the loop changes how ptxas assigns registers, which may cost a move or two.
    assert 0 < sass.count(compiled("cubin")).loop <= 1.005 * stock
    truepow.triton.enable("faithful")
    assert "faithful_exp2" in compiled("ptx")


@pytest.mark.parametrize("y", [-1, 7, -2.0])
def test_a_named_tier_reaches_whole_exponents(generated_source, y):
    truepow.triton.enable()
    assert "libdevice.pow" not in generated_source(lambda x: x**y)[1]
    truepow.triton.enable("correct")
    assert "correct_pow_f32_f32_to_" in compile_for_hopper(*generated_source(lambda x: x**y))


@pytest.mark.skipif(torch.__version__ < "2.16", reason="strict numerics are newer")
def test_strict_numerics_only_keep_subnormals(generated_source):
    def arithmetic():
        source = generated_source(lambda x: 2.0**x + x**x, numerics="strict")
        return float_arithmetic(compile_for_hopper(*source, enable_reflect_ftz=False))

    stock = arithmetic()
    truepow.triton.enable()
    assert arithmetic() == stock


@pytest.mark.gpu
@pytest.mark.parametrize("workers", [1, 2])
def test_compiled_powers_of_two_equal_eager(workers):
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.utils import fresh_cache

    s = torch.tensor([-126.0, -127.0, -149.0, -150.0], device="cuda")
    with fresh_cache(), torch._inductor.config.patch(compile_threads=workers):
        AsyncCompile.wait_pool_ready()
        compiled = torch.compile(lambda s: 2.0**s)
        compiled(s)  # Warms every cache with the stock kernel.
        truepow.triton.enable()
        assert compiled(s).tolist() == [2.0**-126, 2.0**-127, 2.0**-149, 0.0]
        assert torch.equal(compiled(s), 2.0**s)


@pytest.mark.gpu
def test_the_example_prints_what_the_docs_say(example, capsys):
    exec(example("triton.md", "python"), {"__name__": "example"})
    assert capsys.readouterr().out == example("triton.md", "text")
