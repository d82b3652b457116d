"""Prints the figures of docs/jax.md, iree.md or cupy.md.

Each figure is stock's and then truepow's. The two take turns, and a time is the least of its rounds.
"""

import argparse
import functools
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in (".", "tests")]

import truepow  # noqa: E402
from benchmarks.figures import Job, least_times, pair, table  # noqa: E402
from sass_checks import CUDA, opcodes  # noqa: E402

SHAPES = [(32, 32), (256, 1024)]


def cpu_time() -> float:
    """With that of child processes. Other threads are counted only at ticks, so it is for long jobs."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def compile_ms(jobs: Iterable[Job]) -> str:
    return pair(least_times(jobs, 5, cpu_time), 1e3)


def run_us(jobs: Iterable[Job]) -> str:
    return pair(least_times(jobs, 200), 1e6)


def operands(shape: tuple[int, int]) -> list[Any]:
    random = np.random.default_rng(0)
    return [random.uniform(0.1, 8, shape).astype("float32") for _ in range(2)]


def sides(integration: Any, job: Callable[[], Any]) -> list[Callable[[], Any]]:
    """The job without truepow, and with it."""
    return [job, integration.enabled()(job)]


def body_length(cubin: bytes) -> int:
    """Up to the last EXIT, after which come the helpers for rare operands."""
    code = opcodes(cubin)
    return len(code) - code[::-1].index("EXIT")


def first_use(setup: str, statement: str) -> float:
    """The CPU time of a statement in a fresh process."""
    script = f"import time; {setup}; t = time.process_time(); {statement}; print(time.process_time() - t)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment))


def jax_tables(folder: Path) -> None:
    import jax
    import xla_device
    from jax_programs import PROGRAMS

    def compile_for_gpu(program: Any) -> None:
        jax.clear_caches()
        xla_device.lower(program, "float32", "float32", shape=SHAPES[1]).compile()

    def sass(program: Any, shape: tuple[int, int]) -> int:
        (folder / "kernel.ptx").write_text(xla_device.ptx(program, "float32", "float32", shape=shape))
        subprocess.run([CUDA / "bin/ptxas", "-arch=sm_90a", "kernel.ptx"], cwd=folder, check=True)
        return body_length((folder / "elf.o").read_bytes())

    def compile_for_cpu(program: Any, arguments: list[Any]) -> Job:
        executable = jax.jit(program).lower(*arguments).compile()
        return lambda: executable(*arguments).block_until_ready()

    def row(name: str, program: Any) -> list[str]:
        both = functools.partial(sides, truepow.jax)
        cells = [name, *(pair(side() for side in both(functools.partial(sass, program, s))) for s in SHAPES)]
        cells.append(compile_ms(both(functools.partial(compile_for_gpu, program))))
        for shape in SHAPES:
            job = functools.partial(compile_for_cpu, program, jax.device_put(operands(shape)))
            cells.append(run_us(side() for side in both(job)))
        return cells

    head = ["SASS, small", "SASS, large", "GPU compile, ms", "CPU run, small, µs", "CPU run, large, µs"]
    table(["float32", *head], (row(name, PROGRAMS[name]) for name in ("pow", "exp2", "log2", "ldexp")))
    enable = min(first_use("import jax", "import truepow; truepow.jax.enable()") for _ in range(3))
    setup = "import truepow._libdevice as l, pathlib, os; os.environ['XDG_CACHE_HOME'] = {!r}"
    merge = f"l.toolkit(pathlib.Path({str(CUDA)!r}), l.Setting())"
    cold, warm = (
        min(first_use(setup.format(str(folder / f"cache{index}")), merge) for index in range(3)) for _ in "cw"
    )
    print(f"\nenable() {enable * 1e3:.0f} ms; merging {cold * 1e3:.0f} ms; finding it {warm * 1e3:.0f} ms")


def iree_tables(folder: Path) -> None:
    from iree import runtime
    from iree_stock import compile_stock
    from jax_programs import PROGRAMS

    def row(name: str, program: Any) -> list[str]:
        cells, compilers = [name], (compile_stock, truepow.iree.compile)
        for shape in SHAPES:
            config, given = runtime.Config("local-sync"), operands(shape)
            arguments = [runtime.asdevicearray(config.device, x) for x in given]
            modules = [
                runtime.load_vm_module(runtime.VmModule.copy_buffer(config.vm_instance, code), config)
                for code in (compile(program, *given) for compile in compilers)
            ]
            cells.append(run_us(functools.partial(module.main, *arguments) for module in modules))
        jobs = (functools.partial(compile, program, *given) for compile in compilers)
        return [*cells, compile_ms(jobs)]

    table(
        ["float32", "Run, small, µs", "Run, large, µs", "Compile, ms"],
        itertools.starmap(row, PROGRAMS.items()),
    )


def cupy_tables(folder: Path) -> None:
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
    import cupy_device  # isort: skip
    import cupy

    def compile(ufunc: Any, types: list[str]) -> Any:
        ufunc._kernel_memo.clear()
        ufunc(*(cupy.empty(1024, ty) for ty in types))
        return cupy_device.launched[-1]

    def row(name: str, ty: str) -> list[str]:
        types = {"power": [ty, ty], "ldexp": [ty, "int32"]}.get(name, [ty])
        jobs = sides(truepow.cupy, functools.partial(compile, getattr(cupy, name), types))
        cubins = [job() for job in jobs]
        lengths = pair(map(body_length, cubins)), pair(len(opcodes(cubin)) for cubin in cubins)
        return [f"{ty} `{name}`", *lengths, compile_ms(jobs)]

    cases = itertools.product(("float32", "float64"), ("power", "exp2", "ldexp", "log2"))
    table(["", "SASS, body", "SASS, all", "Compile, ms"], (row(name, ty) for ty, name in cases))
    enable = min(first_use("import cupy", "import truepow; truepow.cupy.enable()") for _ in range(3))
    print(f"\nenable() {enable * 1e3:.0f} ms")


if __name__ == "__main__":
    routes = {"jax": jax_tables, "iree": iree_tables, "cupy": cupy_tables}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("route", choices=routes)
    # On one core, a time does not depend on how many others are free.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        routes[parser.parse_args().route](Path(scratch))
