"""What `enable()` does to the machine code of whole kernels."""

import re

import pytest
import triton
import triton.language as tl
import truepow
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra import libdevice


@triton.jit
def online_softmax(x, out):
    at = tl.arange(0, 1024)
    top, total = tl.full((1024,), -1e30, tl.float32), tl.zeros((1024,), tl.float32)
    for step in range(tl.num_programs(0)):
        scores = tl.load(x + step * 1024 + at)
        new_top = tl.maximum(top, scores)
        top, total = new_top, total * tl.exp2(top - new_top) + tl.exp2(scores - new_top)
    tl.store(out + at, total)


@triton.jit
def cross_entropy(x, out):
    logits = tl.load(x + tl.arange(0, 4096))
    top = tl.max(logits, 0)
    tl.store(out, top + tl.log(tl.sum(libdevice.exp(logits - top), 0)))


@triton.jit
def power_of_each_row(x, out):
    rows = tl.arange(0, 32)[:, None]
    at = rows * 32 + tl.arange(0, 32)[None, :]
    exponent = tl.broadcast_to(tl.load(out + rows), (32, 32))
    tl.store(out + at, tl.load(x + at) * libdevice.pow(exponent, exponent))


@triton.jit
def quantise(x, out):
    at = tl.arange(0, 128)[:, None] * 32 + tl.arange(0, 32)[None, :]
    values = tl.load(x + at)
    exponent = tl.maximum(tl.floor(tl.log2(tl.max(tl.abs(values), 1))) - 8, -127.0)
    tl.store(out + at, values * tl.exp2(-exponent)[:, None])


def count(kernel, capability):
    """The instructions up to the last exit. The functions for rare operands come after it."""
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(2)}
    source = ASTSource(kernel, {"x": "*fp32", "out": "*fp32"}, attrs=aligned)
    code = triton.compile(source, GPUTarget("cuda", capability, 32)).asm["sass"]
    return len(re.findall(";", code[: code.rindex("EXIT")]))


@pytest.mark.parametrize("capability", [90, 100])
@pytest.mark.parametrize(
    ("kernel", "limit"),
    [(online_softmax, 1.0), (cross_entropy, 1.02), (power_of_each_row, 1.0), (quantise, 1.0)],
)
def test_a_kernel_does_not_grow(kernel, limit, capability):
    stock = count(kernel, capability)
    with truepow.triton.enabled(inductor=False):
        assert count(kernel, capability) <= limit * stock
