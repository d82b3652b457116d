"""Prints the tables of docs/results/native.md: the plugin, the header on the host, and the commands."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import truepow
from benchmarks.figures import least_times, pair, table

BUILD = Path(__file__).parents[2] / "target/release"
SIZES = (64, 1 << 18)
CALLS = {
    "pow": "pow{}(x[i], y[i])",
    "x^2.2": "pow{}(x[i], {})",
    "exp2": "exp2{}(y[i])",
    "log2": "log2{}(x[i])",
}
PLUGIN = f"-fpass-plugin={BUILD}/libtruepow_plugin.so"
HEADER = f"-include{truepow.include_dir()}/truepow.cuh"
COMPILERS = [
    ("clang++-22", "-march=x86-64-v3", PLUGIN),
    ("clang++-22", "-march=x86-64", PLUGIN),
    ("g++", "-march=x86-64-v3", HEADER),
    ("g++", "-march=x86-64", HEADER),
]


def source(uses_header: bool, copies: int) -> str:
    """A loop for each call, which repeats so that a short one can be timed."""
    loop = """extern "C" void run{}(float* x, float* y, float* __restrict out, int count, int times) {{
      while (times--) {{ for (int i = 0; i < count; i++) out[i] = {}; asm volatile("" ::: "memory"); }}
    }}"""
    calls = [
        ("truepow::" * uses_header + call).format("" if uses_header else "f", "2.2f")
        for call in CALLS.values()
    ]
    return "#include <math.h>\n" + "\n".join(loop.format(*each) for each in enumerate(calls * copies))


def compiler_row(folder: Path, compiler: str, march: str, flag: str) -> list[str]:
    def build(is_ours: bool, copies: int) -> Callable[[], Path]:
        output = folder / f"{compiler}{march}{is_ours}{copies}.so"
        command = [compiler, march, *[flag] * is_ours, "-O3", "-shared", "-fPIC", "-xc++", "-", f"-o{output}"]
        text = source(is_ours and flag == HEADER, copies)
        return lambda: subprocess.run(command, input=text, text=True, check=True) and output

    cells = [pair(least_times([build(False, copies), build(True, copies)], 3), 1e3) for copies in (1, 25)]
    libraries = [ctypes.CDLL(str(build(is_ours, 1)())) for is_ours in (False, True)]
    arrays = np.random.default_rng(0).uniform([[0.1], [-8], [0]], 8, (3, SIZES[-1])).astype(np.float32)
    for index in range(len(CALLS)):
        each = []
        for size in SIZES:
            arguments = (*(array.ctypes for array in arrays), size, SIZES[-1] // size)
            functions = (getattr(library, f"run{index}") for library in libraries)
            jobs = [lambda run=run, arguments=arguments: run(*arguments) for run in functions]
            each.append(pair(least_times(jobs, 15), 1e9 / SIZES[-1]))
        cells.append("; ".join(each))
    return [f"`{compiler} {march}`, {'plugin' if flag == PLUGIN else 'header'}", *cells]


def run_row(folder: Path, size: int) -> list[str]:
    """Whole processes, from one pair of files to another file."""
    x, out, program = folder / "x.npy", folder / "out.npy", folder / "pow.mlir"
    np.save(x, np.random.default_rng(0).uniform(0.1, 8, size).astype(np.float32))
    program.write_text("""func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
      %r = math.powf %x, %y : tensor<?xf32>
      return %r : tensor<?xf32>
    }""")
    run = [BUILD / "truepow", "run", program, "--entry=f", x, x, "-o", out]
    compile_ = [BUILD / "truepow", "compile", program, "-o", folder / "out.ptx"]
    commands = [[*command, *flags] for command in (run, compile_) for flags in (["--ops=none"], [])]
    jobs = [
        lambda command=command: subprocess.run(command, check=True, capture_output=True)
        for command in commands
    ]
    times = least_times(jobs, 5)
    return [f"{size:,}", pair(times[:2], 1e3), pair(times[2:], 1e3)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        titles = ["Route", "Compile 4 loops, ms", "100 loops, ms", *(f"{call}, ns" for call in CALLS)]
        table(titles, [compiler_row(Path(name), *compiler) for compiler in COMPILERS])
        table(
            ["Elements", "`run`, ms", "`compile`, ms"], [run_row(Path(name), size) for size in (64, 1 << 24)]
        )


if __name__ == "__main__":
    main()
