"""torch.compile. `make python-test-torch` installs PyTorch and runs this."""

import re
from types import SimpleNamespace

import pytest
import triton
import truepow
from ptx_checks import float_arithmetic, run_python
from triton.backends.compiler import GPUTarget

torch = pytest.importorskip("torch", reason="needs PyTorch; `make python-test-torch` installs it")
HOPPER = GPUTarget("cuda", 90, 32)


@pytest.fixture(autouse=True)
def disabled_afterwards():
    yield
    truepow.triton.disable()


def power(s):
    return 2.0**s


def test_inductors_caches_follow_the_setting():
    from torch._dynamo.utils import counters

    compiled = torch.compile(power)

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
    """Carries a kernel's source out of Inductor, which would wrap an ordinary exception."""


@pytest.fixture
def generated_source(monkeypatch):
    """The Triton that Inductor writes for `power`. Its Triton back end for CPUs writes it with no GPU."""
    from torch._inductor.async_compile import AsyncCompile

    def capture(self, name, source, device_str=None):
        raise Captured(name, source)

    monkeypatch.setattr(AsyncCompile, "triton", capture)
    monkeypatch.setattr(triton.runtime.driver, "_active", SimpleNamespace(get_current_target=lambda: HOPPER))
    monkeypatch.setattr("torch._inductor.scheduler.has_triton", lambda: True)

    def generate(function=power, **options):
        with pytest.raises(Captured) as caught:
            torch.compile(function, options={"cpu_backend": "triton", **options})(torch.ones(4))
        name, source = caught.value.args
        return name, re.sub(r".*set_driver_to_cpu.*", "", source)

    return generate


def compile_for_hopper(name, source, **options):
    """What a worker does with a kernel, but for asking the driver about the device."""
    from torch._inductor.codecache import _load_triton_kernel_from_source

    kernel = _load_triton_kernel_from_source(name, source)
    ast = triton.compiler.ASTSource(kernel.fn, kernel.triton_meta["signature"], {"XBLOCK": 4})
    return triton.compile(ast, HOPPER, options).asm["ptx"]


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


@pytest.mark.skipif(torch.__version__ < "2.16", reason="older wrappers hold their kernels as text")
def test_a_wrapper_module_keeps_the_setting_when_run_alone(generated_source, monkeypatch, tmp_path):
    def capture(wrapper):
        raise Captured("wrapper", wrapper)

    monkeypatch.setattr("torch._inductor.graph.GraphLowering.save_output_code", capture)
    truepow.triton.enable("correct")
    kernels = generated_source()[1].partition("async_compile.wait")[0]
    script = f"""{kernels}
kernel = triton_poi_fused_pow_0
source = triton.compiler.ASTSource(kernel.fn, kernel.triton_meta["signature"], {{"XBLOCK": 4}})
print(triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32)).asm["ptx"])
"""
    assert "correct_exp2" in run_python(tmp_path, script).stdout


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
