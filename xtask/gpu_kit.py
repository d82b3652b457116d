#!/usr/bin/env python3
"""Checks and times truepow on this machine's GPU, and saves into the folder given, or `results`."""

import contextlib
import ctypes
import importlib.util
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

KIT = Path(__file__).resolve().parent
SECONDS = 460
HOSTS = {
    "triton": "triton",
    "torch": "torch",
    "cuda": "cuda",
    "numba": "numba_cuda",
    "jax": "jax",
    "cupy": "cupy",
}
"""The package that each one's tests need."""
COMPUTE_CAPABILITY = (75, 76)
"""The driver's numbers for its two parts."""


def capability() -> int:
    try:
        driver, part = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError as error:
        sys.exit(f"error: NVIDIA's driver was not found ({error})")
    if status := driver.cuInit(0):
        sys.exit(f"error: the driver finds no GPU (CUDA error {status})")
    total = 0
    for attribute in COMPUTE_CAPABILITY:
        driver.cuDeviceGetAttribute(ctypes.byref(part), attribute, 0)
        total = 10 * total + part.value
    return total


def choose(archs: Iterable[str], capability: int) -> str:
    """The newest that the GPU runs. One whose name ends in `a` runs on its own GPUs alone."""
    numbers = {arch: int(arch.strip("sm_a")) for arch in archs}
    usable = [arch for arch, n in numbers.items() if n == capability or (n < capability and arch[-1] != "a")]
    return max(usable, key=numbers.__getitem__) if usable else sys.exit("error: the GPU is older than sm_75")


def environment() -> dict[str, str]:
    """The tests take nvcc from CUDA_HOME, or else from NVIDIA's wheels."""
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    toolkit = {"CUDA_HOME": str(Path(nvcc).resolve().parents[1])} if nvcc else {}
    return toolkit | dict(os.environ) | {"PYTHONPATH": str(KIT / "python"), "PYTHONUNBUFFERED": "1"}


def run(command: list[Any], log: Path, seconds: float) -> str:
    """How it ended. All that it started ends with it."""
    with log.open("w") as output:
        options: dict[str, Any] = {"stdout": output, "stderr": output, "start_new_session": True}
        process = subprocess.Popen(command, cwd=KIT / "python", env=environment(), **options)
    with contextlib.suppress(subprocess.TimeoutExpired):
        return "failed" if process.wait(seconds) else "passed"
    os.killpg(process.pid, signal.SIGKILL)
    return "ran out of time"


def findings(gpu: dict[str, Any], counts: list[dict[str, Any]]) -> Iterator[str]:
    yield f"## {gpu['device']}, {gpu['arch']}\n"
    for instruction, agrees in gpu["agrees_with_model"].items():
        yield f"- `{instruction}` {'agrees with' if agrees else 'DIFFERS from'} the model."
    breaches = [f"{row['case']} ({row['subject']})" for row in gpu["accuracy"] if row["breaches"]]
    yield f"- Of {len(gpu['accuracy'])} sweeps, these are out of bounds: {', '.join(breaches) or 'none'}.\n"
    yield "libdevice's cost over that of `faithful`, compute-bound and on ordinary operands:\n"
    yield "| Case | Predicted | Timed | Timed over predicted |\n|---|--:|--:|--:|"
    chains = (row for row in gpu["timings"] if (row["inputs"], row["workload"]) == ("ordinary", "chain"))
    timings, misses = {row["case"]: row["picoseconds"] for row in chains}, []
    for row in counts:
        slots = {name: count["slots"] for name, count in row["subjects"].items() if not count["looping"]}
        costs = (slots, timings.get(row["case"], {}))
        if all(cost.get(name, 0) > 0 for cost in costs for name in ("libdevice", "faithful")):
            predicted, timed = (cost["libdevice"] / cost["faithful"] for cost in costs)
            misses.append(abs(math.log(timed / predicted)))
            yield f"| {row['case']} | {predicted:.2f} | {timed:.2f} | {timed / predicted:.2f} |"
    if misses:
        mean, worst = math.exp(sum(misses) / len(misses)), math.exp(max(misses))
        yield f"\nThe predictions are off by a factor of {mean:.2f} on average, and {worst:.2f} at worst."


def main(folder: Path) -> int:
    deadline, arch = (
        time.monotonic() + SECONDS,
        choose((path.stem for path in KIT.glob("sm_*.json")), capability()),
    )
    counts, gpu = json.loads((KIT / f"{arch}.json").read_text())["counts"], folder / "gpu.json"
    pytest = [sys.executable, "-m", "pytest", "-m", "gpu", "-p", "no:cacheprovider", "-v"]
    # Each has its command, the packages that it needs, and its share of the time that is left.
    steps: dict[str, tuple[list[Any], list[str], float]] = {
        "sequences": ([KIT / "truepow-gpu", KIT / arch, "-o", gpu], [], 0.45),
        "kernels": ([sys.executable, "-m", "benchmarks.timings"], ["torch", "triton"], 0.3),
    }
    for host, package in HOSTS.items():
        steps[f"tests-{host}"] = ([*pytest, f"tests/test_{host}.py"], [package], 0.6)
    folder.mkdir(parents=True, exist_ok=True)
    gpu.unlink(missing_ok=True)
    outcomes = {}
    for name, (command, packages, share) in steps.items():
        if missing := [package for package in packages if not importlib.util.find_spec(package)]:
            outcomes[name] = f"skipped, for want of {', '.join(missing)}"
        else:
            outcomes[name] = run(command, folder / f"{name}.log", share * (deadline - time.monotonic()))
        lines = [f"- {step}: {outcome}" for step, outcome in outcomes.items()]
        lines += ["", *findings(json.loads(gpu.read_text())["gpu"], counts)] if gpu.exists() else []
        (folder / "report.md").write_text("\n".join(lines) + "\n")
    print((folder / "report.md").read_text())
    return int("failed" in outcomes.values())


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else "results").resolve()))
