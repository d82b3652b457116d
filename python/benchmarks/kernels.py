"""Prints the table of docs/results/kernels.md. `make python-benchmark` runs it, and needs no GPU."""

import triton
import truepow
from benchmarks import sass
from benchmarks.workloads import WORKLOADS, Workload
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

CAPABILITIES = (90, 100)


def compare(workload: Workload, capability: int) -> tuple[int, int]:
    """The instructions of stock Triton's kernel, and those under `enable()`."""
    stock = _count(workload, capability)
    with truepow.triton.enabled(inductor=False):
        return stock, _count(workload, capability)


def _count(workload: Workload, capability: int) -> int:
    """A kernel that has a loop spends its time there."""
    kernel, types = workload.kernel, workload.types.split()
    aligned = {(index,): [["tt.divisibility", 16]] for index, name in enumerate(types) if name != "fp32"}
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)), attrs=aligned)
    counts = sass.count(triton.compile(source, GPUTarget("cuda", capability, 32)).asm["cubin"])
    return counts.loop or counts.kernel


def main() -> None:
    print("| Kernel |", *(f"sm_{capability} stock | `enable()` | Ratio |" for capability in CAPABILITIES))
    print("|---|" + "--:|" * 3 * len(CAPABILITIES))
    for name, workload in WORKLOADS.items():
        pairs = (compare(workload, capability) for capability in CAPABILITIES)
        print(f"| {name} |", *(f"{stock} | {ours} | {ours / stock:.2f} |" for stock, ours in pairs))


if __name__ == "__main__":
    main()
