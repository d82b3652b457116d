"""What `enable()` does to the machine code of whole kernels."""

import pytest
from benchmarks.kernels import CAPABILITIES, compare
from benchmarks.workloads import WORKLOADS

LIMITS = {
    "Attention": 1.0,
    "Softmax": 1.0,
    "Cross-entropy": 1.0,
    "MX quantise": 0.95,
    "MX dequantise": 1.15,
    "RoPE, 500000^x": 0.56,
    "x^y": 0.58,
    "x^y for each row": 0.7,
    "x^5.0": 0.22,
    "x^5": 2.8,
    "2^x": 2.1,
    "rsqrt": 2.1,
    "Adam": 0.95,
}
"""As multiples of stock Triton's count, for the oldest and the newest Triton."""


@pytest.mark.parametrize("capability", CAPABILITIES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_a_kernel_keeps_to_its_limit(name, capability):
    stock, ours = compare(WORKLOADS[name], capability)
    assert ours <= LIMITS[name] * stock
