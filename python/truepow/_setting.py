"""Which operations a host's kernels take from truepow, and at which tier."""

from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

from truepow import Accuracy

_USUAL_OPS = ("exp2", "exp10", "pow", "powi", "ipowi", "ldexp", "log2", "frexp")
_RIGHT_ENOUGH = ("exp", "log", "log10", "sqrt", "rsqrt", "cbrt")
"""Hosts keep these unless a tier or `ops` names them."""
_OPS = _USUAL_OPS + _RIGHT_ENOUGH


class Setting(NamedTuple):
    """The arguments of `enable`. Where a setting may be None, that is the stock compiler."""

    accuracy: Accuracy | None = None
    ops: tuple[str, ...] | None = None

    @staticmethod
    def checked(accuracy: Any, ops: Iterable[str] | None) -> "Setting":
        tiers = get_args(Accuracy)
        if accuracy is not None and accuracy not in tiers:
            raise ValueError(f"unknown accuracy {accuracy!r}; the valid ones are {', '.join(tiers)}")
        if ops is None:
            return Setting(accuracy)
        names = set(ops.split(",") if isinstance(ops, str) else ops)
        if unknown := sorted(names - {"all", *_OPS}):
            raise ValueError(f"unknown op {unknown[0]!r}; the valid ones are all, {', '.join(_OPS)}")
        names |= {"powi"} if "pow" in names else set()
        return Setting(accuracy, tuple(op for op in _OPS if names & {op, "all"}))

    def takes(self, op: str) -> bool:
        usual = _OPS if self.accuracy else _USUAL_OPS
        return op in (usual if self.ops is None else self.ops)

    def tier(self, op: str, is_double: bool, is_approximate: bool = False) -> Accuracy | None:
        """None leaves the host's own code. An approximation is one that the kernel asks for by name."""
        if not self.takes(op):
            return None
        if self.accuracy:
            return self.accuracy
        # libdevice's f64 exp2 keeps subnormals and is exact at integers, and eager code has its bits.
        if is_approximate or (op == "exp2" and is_double and self.ops is None):
            return None
        return "fast" if op in ("exp2", "exp") else "faithful"
