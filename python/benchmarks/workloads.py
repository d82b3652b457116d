"""Whole Triton kernels, written as they would be without truepow."""

from typing import NamedTuple

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def _tile(row, rows: tl.constexpr, columns: tl.constexpr):
    """The offsets of some whole rows of a matrix."""
    return (row + tl.arange(0, rows))[:, None] * columns + tl.arange(0, columns)[None, :]


@triton.jit
def _span(size: tl.constexpr):
    """The offsets of this program's part of a vector."""
    return tl.program_id(0) * size + tl.arange(0, size)


@triton.jit
def attention(queries, keys, values, out, key_count):
    at = _tile(tl.program_id(0) * 64, 64, 128)
    query = tl.load(queries + at)
    peak = tl.full((64,), float("-inf"), tl.float32)
    mass = tl.zeros((64,), tl.float32)
    mixed = tl.zeros((64, 128), tl.float32)
    for row in range(0, key_count, 64):
        block = _tile(row, 64, 128)
        scores = tl.dot(query, tl.load(keys + block).T) * (128**-0.5 * 1.4426950408889634)
        old_peak, peak = peak, tl.maximum(peak, tl.max(scores, 1))
        decay = tl.exp2(old_peak - peak)
        weights = tl.exp2(scores - peak[:, None])
        mass = mass * decay + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(tl.bfloat16), tl.load(values + block), mixed * decay[:, None])
    tl.store(out + at, mixed / mass[:, None])


@triton.jit
def softmax(rows, out):
    row = tl.load(rows + _span(4096)).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + _span(4096), weights / tl.sum(weights))


@triton.jit
def cross_entropy(rows, labels, losses):
    row = tl.load(rows + _span(4096)).to(tl.float32)
    peak = tl.max(row)
    chosen = tl.load(rows + tl.program_id(0) * 4096 + tl.load(labels + tl.program_id(0)))
    tl.store(losses + tl.program_id(0), peak + tl.log(tl.sum(libdevice.exp(row - peak))) - chosen)


@triton.jit
def mx_quantise(values, elements, codes):
    at = _tile(tl.program_id(0) * 64, 64, 32)
    blocks = tl.load(values + at).to(tl.float32)
    exponent = tl.maximum(tl.floor(tl.log2(tl.max(tl.abs(blocks), 1))) - 8, -127.0)
    tl.store(elements + at, blocks * tl.exp2(-exponent)[:, None])
    tl.store(codes + _span(64), exponent.to(tl.int32) + 127)


@triton.jit
def mx_dequantise(elements, codes, out):
    at = _tile(tl.program_id(0) * 64, 64, 32)
    scales = tl.exp2(tl.load(codes + _span(64)).to(tl.float32) - 127)
    tl.store(out + at, tl.load(elements + at).to(tl.float32) * scales[:, None])


@triton.jit
def rope_angles(positions, out):
    """Each element has its own power, as when Inductor fuses the frequencies into their user."""
    index = _span(1024)
    frequencies = libdevice.pow(tl.full((1024,), 500000, tl.float32), (index % 64) * (-1 / 64))
    tl.store(out + index, tl.load(positions + index // 64) * frequencies)


@triton.jit
def power(bases, exponents, out):
    at = _span(1024)
    tl.store(out + at, libdevice.pow(tl.load(bases + at), tl.load(exponents + at)))


@triton.jit
def power_of_each_row(values, bases, exponents, out):
    """The operands are broadcast first, so the compiler must find that a row's powers are one."""
    at = _tile(tl.program_id(0) * 32, 32, 32)
    base = tl.load(bases + _span(32))[:, None].broadcast_to(32, 32)
    exponent = tl.load(exponents + _span(32))[:, None].broadcast_to(32, 32)
    tl.store(out + at, tl.load(values + at) * libdevice.pow(base, exponent))


@triton.jit
def fifth_power(bases, out):
    at = _span(1024)
    tl.store(out + at, libdevice.pow(tl.load(bases + at), 5.0))


@triton.jit
def fifth_power_by_integer(bases, out):
    at = _span(1024)
    tl.store(out + at, libdevice.pow(tl.load(bases + at), 5))


@triton.jit
def power_of_two(exponents, out):
    at = _span(1024)
    tl.store(out + at, libdevice.exp2(tl.load(exponents + at)))


@triton.jit
def reciprocal_root(values, out):
    at = _span(1024)
    tl.store(out + at, tl.rsqrt(tl.load(values + at)))


@triton.jit
def adam(weights, gradients, means, variances, step, rate, beta1, beta2):
    at = _span(1024)
    gradient = tl.load(gradients + at)
    mean = beta1 * tl.load(means + at) + (1 - beta1) * gradient
    variance = beta2 * tl.load(variances + at) + (1 - beta2) * gradient * gradient
    step_size = rate / (1 - libdevice.pow(beta1, step))
    deviation = tl.sqrt(variance / (1 - libdevice.pow(beta2, step)))
    tl.store(weights + at, tl.load(weights + at) - step_size * mean / (deviation + 1e-8))
    tl.store(means + at, mean)
    tl.store(variances + at, variance)


class Workload(NamedTuple):
    kernel: triton.JITFunction
    types: str
    """Those of its parameters."""


WORKLOADS = {
    "Attention": Workload(attention, "*bf16 *bf16 *bf16 *bf16 i32"),
    "Softmax": Workload(softmax, "*bf16 *bf16"),
    "Cross-entropy": Workload(cross_entropy, "*bf16 *i32 *fp32"),
    "MX quantise": Workload(mx_quantise, "*bf16 *fp8e4nv *u8"),
    "MX dequantise": Workload(mx_dequantise, "*fp8e4nv *u8 *bf16"),
    "RoPE, 500000^x": Workload(rope_angles, "*fp32 *fp32"),
    "x^y": Workload(power, "*fp32 *fp32 *fp32"),
    "x^y for each row": Workload(power_of_each_row, "*fp32 *fp32 *fp32 *fp32"),
    "x^5.0": Workload(fifth_power, "*fp32 *fp32"),
    "x^5": Workload(fifth_power_by_integer, "*fp32 *fp32"),
    "2^x": Workload(power_of_two, "*fp32 *fp32"),
    "rsqrt": Workload(reciprocal_root, "*fp32 *fp32"),
    "Adam": Workload(adam, "*fp32 *fp32 *fp32 *fp32 fp32 fp32 fp32 fp32"),
}
