"""What the tests look for in PTX, and how they start a fresh Python."""

import os
import re
import subprocess
import sys
import textwrap

SHORT_EXPONENTS = [3.0, 4.0, -1.0, -2.0, 0.5, -0.5, 1.5]


def instructions(ptx, pattern):
    """The opcodes that match, with their modifiers."""
    opcodes = re.findall(r"^\s*(?:@\S+ )?([a-z][\w.]+)\s.*;", ptx, re.MULTILINE)
    return [opcode for opcode in opcodes if re.fullmatch(pattern, opcode)]


def fusable(ptx):
    """ptxas may fuse a product and a sum that name no rounding."""
    return instructions(ptx, r"(add|sub|mul)(\.ftz)?\.f(32|64)")


def float_arithmetic(ptx):
    return instructions(ptx, r"(add|sub|mul|fma|div|sqrt|rcp|rsqrt|ex2|lg2)\..*f(32|64)")


def is_general_pow(ptx):
    """Only that sequence reads the table of logarithms."""
    return "log2_table" in ptx


def has_short_form(ptx):
    return "power_edge" in ptx or len(float_arithmetic(ptx)) <= 4


def run_python(folder, script):
    (folder / "script.py").write_text(textwrap.dedent(script))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, folder / "script.py"], capture_output=True, text=True, env=environment
    )
