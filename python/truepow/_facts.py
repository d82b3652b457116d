"""What is known of the values in a Triton module: constants, whole numbers, and their uses."""

import re
from typing import Any

_CONSTANT = re.compile(r"= arith\.constant (?:dense<)?(-?\d[\d.e+-]*(?=[ >]))?")
_MOVES = re.compile(r"tt\.(splat|broadcast|expand_dims|reshape|trans)|ttg\.convert_layout|arith\.extf")
_MAKES_WHOLE = re.compile(
    r"arith\.[su]itofp|math\.(floor|ceil)|__nv_(floor|ceil|trunc|round|rint|nearbyint)f?|truepow_\w+_(floor|ceil)_log2f?"
)
# A whole number that is rounded stays whole.
_KEEPS_WHOLE = re.compile(
    r"arith\.(add|sub|mul|neg|trunc|(max|min)(num|imum))f|math\.absf|tt\.clampf|arith\.select"
)


def name_of(op: Any) -> str:
    """That of the op, or of the library's function that it calls."""
    name: str = op.get_name()
    return op.get_str_attr("symbol") if name == "tt.extern_elementwise" else name


def operands_of(op: Any) -> list[Any]:
    return [op.get_operand(index) for index in range(op.get_num_operands())]


def ops_of(module: Any) -> list[Any]:
    """Each op comes after those whose results it uses."""
    ops: list[Any] = []
    module.walk(ops.append)
    return ops


def _narrows_to_16_bits(op: Any) -> bool:
    return op.get_name() == "arith.truncf" and "f16" in str(op.get_result(0).get_type())


class Facts:
    """An infinity or a NaN counts as whole."""

    def __init__(self, module: Any) -> None:
        self._constants: dict[int, float] = {}
        self._wholes: set[int] = set()
        self._with_every_bit_used: set[int] = set()
        # Triton 3.6 gives no access to a constant's value, but prints constants in the order of its walk.
        literals = iter(_CONSTANT.findall(module.str_nodebug()))
        for op in ops_of(module):
            if not _narrows_to_16_bits(op):
                self._with_every_bit_used.update(operand.id() for operand in operands_of(op))
            if op.get_num_results() == 1:
                self._learn(op, next(literals) if op.get_name() == "arith.constant" else "")

    def constant(self, value: Any) -> float | None:
        return self._constants.get(value.id())

    def is_whole(self, value: Any) -> bool:
        return value.id() in self._wholes

    def is_only_narrowed(self, value: Any) -> bool:
        return value.id() not in self._with_every_bit_used

    def _learn(self, op: Any, literal: str) -> None:
        name, operands, result = name_of(op), operands_of(op), op.get_result(0).id()
        is_move = _MOVES.fullmatch(name)
        constant = float(literal) if literal else self.constant(operands[0]) if is_move else None
        if constant is not None:
            self._constants[result] = constant
            is_whole = constant.is_integer()
        elif is_move or _KEEPS_WHOLE.fullmatch(name):
            is_whole = all(map(self.is_whole, operands[name == "arith.select" :]))
        else:
            is_whole = bool(_MAKES_WHOLE.fullmatch(name))
        if is_whole:
            self._wholes.add(result)
