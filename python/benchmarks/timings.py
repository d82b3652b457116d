"""Times the whole kernels on a GPU, stock beside `enable()`. The GPU kit runs it."""

import functools

import torch
import truepow
from benchmarks.workloads import WORKLOADS, Workload
from triton.testing import do_bench

PROGRAMS = 4096
ELEMENTS = PROGRAMS * 8192
"""No program reads more than its share."""
SCALARS = {"i32": 1024, "fp32": 0.9}
FLOATS = {"*fp32": torch.float32, "*bf16": torch.bfloat16, "*fp8e4nv": torch.float8_e4m3fn}
INTEGERS = {"*i32": torch.int32, "*u8": torch.uint8}


def argument(ty: str) -> object:
    """The integers serve as labels, and as the codes of scales near 1."""
    if ty in INTEGERS:
        return torch.randint(120, 135, (ELEMENTS,), dtype=INTEGERS[ty], device="cuda")
    return (
        torch.empty(ELEMENTS, device="cuda").uniform_(0.25, 4).to(FLOATS[ty]) if ty in FLOATS else SCALARS[ty]
    )


def microseconds(workload: Workload) -> tuple[float, float]:
    """The least of three medians each, taken in turns."""
    launch = functools.partial(workload.kernel[(PROGRAMS,)], *map(argument, workload.types.split()))
    stock, ours = [], []
    for _ in range(3):
        stock.append(do_bench(launch, rep=30, return_mode="median"))
        with truepow.triton.enabled(inductor=False):
            ours.append(do_bench(launch, rep=30, return_mode="median"))
    return 1e3 * min(stock), 1e3 * min(ours)


def main() -> None:
    print("| Kernel | Stock, µs | `enable()`, µs | Ratio |\n|---|--:|--:|--:|")
    for name, workload in WORKLOADS.items():
        if "fp8" not in workload.types or torch.cuda.get_device_capability() >= (8, 9):
            stock, ours = microseconds(workload)
            print(f"| {name} | {stock:.1f} | {ours:.1f} | {ours / stock:.2f} |")


if __name__ == "__main__":
    main()
