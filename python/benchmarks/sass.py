"""Counts the machine instructions of a compiled Triton kernel. docs/results/kernels.md gives the rule."""

import re
import subprocess
import tempfile
from typing import NamedTuple

import triton

_INSTRUCTION = re.compile(r"/\*[0-9a-f]+\*/ +(?P<guard>@\S+ )?(?P<opcode>[A-Z]\w*)(?P<operands>.*);")
_INSTRUCTION_BYTES = 16


class Counts(NamedTuple):
    """Instructions on the longest path that returns from no call."""

    kernel: int
    """From entry to exit, with each loop's body once."""
    loop: int
    """One turn of the longest loop, or 0."""


def count(cubin: bytes) -> Counts:
    code = list(_INSTRUCTION.finditer(_disassemble(cubin)))
    successors = [_successors(index, instruction) for index, instruction in enumerate(code)]
    from_entry = _longest_paths(successors, 0)
    turns = [
        _longest_paths(successors, start).get(end, 0)
        for end in from_entry
        for start in successors[end]
        if start < end
    ]
    exits = [length for index, length in from_entry.items() if code[index]["opcode"] == "EXIT"]
    return Counts(max(exits), max(turns, default=0))


def _disassemble(cubin: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        return subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-sass", file.name], text=True)


def _successors(index: int, instruction: re.Match[str]) -> list[int]:
    """A call is a jump, and a return a dead end: ptxas also uses a call to leave a long loop."""
    guard, opcode, operands = instruction.groups()
    is_jump = opcode in ("BRA", "CALL")
    is_conditional = guard or (is_jump and "," in operands)
    following = [index + 1] if is_conditional or not (is_jump or opcode in ("EXIT", "RET")) else []
    return following + ([int(operands.split()[-1], 16) // _INSTRUCTION_BYTES] if is_jump else [])


def _longest_paths(successors: list[list[int]], start: int) -> dict[int, int]:
    """To each instruction that `start` reaches with no jump backward, counting both ends."""
    lengths = {start: 1}
    for index in range(start, len(successors)):
        for successor in successors[index]:
            if index in lengths and successor > index:
                lengths[successor] = max(lengths.get(successor, 0), lengths[index] + 1)
    return lengths
