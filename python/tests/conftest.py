import ctypes
import importlib.metadata
import re
from pathlib import Path

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU")


def pytest_report_header():
    return f"triton {importlib.metadata.version('triton')}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            has_gpu = ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
        except OSError:
            has_gpu = False
        if not has_gpu:
            pytest.skip("needs an NVIDIA GPU and its driver")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name)))
        patch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
        yield


@pytest.fixture
def example():
    """The first block of code in this language on a page of the docs."""

    def find(page, language):
        text = (Path(__file__).parents[2] / "docs" / page).read_text()
        return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]

    return find
