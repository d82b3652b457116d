"""Fetches CORE-MATH's hardest inputs of powf, finds the nearest to a midpoint, and checks `correct` on them.

An argument names another URL, such as a `file://` one. `make hard-cases` runs this.
"""

import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import gmpy2
import numpy as np
from numpy.typing import NDArray

LIST = "https://gitlab.inria.fr/core-math/core-math/-/raw/master/src/binary32/pow/powf.wc"
HEX_FLOAT = re.compile(r"[+-]?0x[0-9a-f.]+p[+-]?\d+", re.I)
POWER = "func.func @f(%x: f32, %y: f32) -> f32 { %r = math.powf %x, %y : f32  return %r : f32 }"


def fetch(url: str) -> list[tuple[float, float]]:
    with urllib.request.urlopen(url) as response:
        rows = (HEX_FLOAT.findall(line.partition("#")[0]) for line in response.read().decode().splitlines())
    return [(float.fromhex(row[0]), float.fromhex(row[1])) for row in rows if len(row) == 2]


def closeness(x: float, y: float) -> float:
    """log2 of the relative distance of x^y from a midpoint. A tie, or a power out of range, counts as far."""
    with gmpy2.context(precision=200):
        power = abs(gmpy2.mpfr(x) ** y)
        if not gmpy2.mpfr(2) ** -151 < power < gmpy2.mpfr(2) ** 128:
            return 0
        steps = gmpy2.mul_2exp(power / 2**128, 128 + 24 - max(gmpy2.get_exp(power), -125))
        return float(gmpy2.log2(abs(gmpy2.frac(steps) - 0.5) / steps or 1))


def results(rows: list[tuple[float, float]], device: str) -> NDArray[np.float32]:
    with tempfile.TemporaryDirectory() as folder:
        x, y, out = (Path(folder, f"{name}.npy") for name in ("x", "y", "out"))
        for file, column in zip((x, y), np.transpose(rows), strict=True):
            np.save(file, column)
        command = ["truepow", "run", "-", "--entry=f", "--accuracy=correct", f"--device={device}"]
        subprocess.run([*command, x, y, "-o", out], input=POWER, text=True, check=True)
        return np.asarray(np.load(out))


def main(url: str) -> int:
    rows = fetch(url)
    distance, x, y = min((closeness(x, y), x, y) for x, y in rows)
    print(f"Of {len(rows)} inputs, the nearest to a midpoint is {x.hex()} ^ {y.hex()}, at 2^{distance:.1f}.")
    with gmpy2.ieee(32):
        nearest = np.array([float(gmpy2.mpfr(x) ** gmpy2.mpfr(y)) for x, y in rows], np.float32)
    is_right = all(np.array_equal(results(rows, on), nearest, equal_nan=True) for on in ("cpu", "model"))
    print("Every result is rounded correctly." if is_right else "error: a result is not the nearest")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else LIST))
