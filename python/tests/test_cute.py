"""The bitcode library in CuTe DSL. `make python-test-hosts` installs that and runs this."""

import subprocess

import pytest
from ptx_checks import is_general_pow

cute = pytest.importorskip("cutlass.cute", reason="needs CuTe DSL; `make python-test-hosts` installs it")
cutlass = pytest.importorskip("cutlass")


@cute.kernel
def kernel(x: cutlass.Float32, y: cutlass.Float32):
    power = cute.ffi(name="truepow_powf", params_types=[cutlass.Float32] * 2, return_type=cutlass.Float32)
    cute.printf(power(x, y))


@cute.jit
def launch(x: cutlass.Float32, y: cutlass.Float32):
    kernel(x, y).launch(grid=(1, 1, 1), block=(1, 1, 1))


def test_a_kernel_links_the_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["truepow", "export", "--format", "bitcode", "-o", "truepow.bc"], check=True)
    options = cute.LinkLibraries("truepow.bc"), cute.GPUArch("sm_90a"), cute.KeepPTX()
    ptx = cute.compile[options](launch, cutlass.Float32(3), cutlass.Float32(1)).__ptx__
    assert is_general_pow(ptx) and ".extern .func  (.param .b32 func_retval0) truepow" not in ptx
