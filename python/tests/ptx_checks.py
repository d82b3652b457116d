"""What the tests look for in PTX."""

import re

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
