"""Runs the files here with LLVM's lit. `make lit-test` puts the binaries on PATH."""

import os
import platform
from pathlib import Path

import lit.formats

settings = globals()["config"]
root = Path(__file__).resolve().parent.parent
llvm = Path(os.environ.get("MLIR_SYS_220_PREFIX", "/usr/lib/llvm-22"))

settings.name = "truepow"
settings.test_format = lit.formats.ShTest(execute_external=False)
settings.suffixes = [".mlir", ".test", ".ll", ".c"]
settings.available_features.add(platform.machine())
settings.test_exec_root = str(root / "target/lit")
settings.environment["PATH"] = os.pathsep.join([str(llvm / "bin"), os.environ["PATH"]])

TO_LOOPS = (
    "--convert-elementwise-to-linalg --one-shot-bufferize=bufferize-function-boundaries "
    "--convert-linalg-to-loops --convert-vector-to-scf --expand-strided-metadata --lower-affine"
)
TO_LLVM = "--convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
TOOLKIT = next(root.glob("target/venv/lib/*/site-packages/nvidia/cu13"))
PRINTING = llvm / "lib/libmlir_c_runner_utils.so"
settings.substitutions += [
    ("%root", str(root)),
    ("%nvdisasm", str(TOOLKIT / "bin/nvdisasm")),
    ("%libdevice", str(TOOLKIT / "nvvm/libdevice/libdevice.10.bc")),
    ("%plugin", str(root / "target/release/libtruepow_plugin.so")),
    ("%llvm", str(llvm)),
    ("%lower", f"mlir-opt {TO_LOOPS} {TO_LLVM}"),
    ("%execute", f"mlir-runner -O3 -entry-point-result=void -shared-libs={PRINTING}"),
]
