"""What `enable()` does to the machine code of whole kernels."""

import pytest
from benchmarks.kernels import CAPABILITIES, compare
from benchmarks.workloads import WORKLOADS

LIMITS = {
    "Attention": 1.0,
    "Softmax": 1.0,
    "Cross-entropy": 1.0,
    "MX quantise": 1.0,
    "MX dequantise": 1.2,
    "RoPE, 500000^x": 1.0,
    "x^y": 1.0,
    "x^y for each row": 1.0,
    "x^5.0": 1.0,
    "x^5": 3.0,
    "2^x": 2.1,
    "rsqrt": 2.1,
    "Adam": 1.0,
}
"""As multiples of stock Triton's count."""


@pytest.mark.parametrize("capability", CAPABILITIES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_a_kernel_keeps_to_its_limit(name, capability):
    stock, ours = compare(WORKLOADS[name], capability)
    assert ours <= LIMITS[name] * stock
