"""The four calls that turn truepow on and off in a host."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from truepow import Accuracy
from truepow._setting import Setting


class Switch:
    """`install` hooks the host. `prepare` gets each new setting before it applies, and may refuse it."""

    def __init__(
        self, install: Callable[[], None], prepare: Callable[[Setting | None], None] = lambda _: None
    ) -> None:
        self.setting: Setting | None = None
        self._install, self._prepare = install, prepare

    def enable(self, accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None) -> None:
        """Applies truepow from now on, on every thread.

        With no `accuracy`, it changes only what the host gets wrong or does slowly. `ops` lists the
        operations to take. Raises `UnsupportedError` if the host cannot be hooked.
        """
        setting = Setting.checked(accuracy, ops)
        self._install()
        self._set(setting)

    def disable(self) -> None:
        """Brings the host's own code back."""
        self._set(None)

    def is_enabled(self) -> bool:
        return self.setting is not None

    @contextlib.contextmanager
    def enabled(
        self, accuracy: Accuracy | None = None, *, ops: Iterable[str] | None = None
    ) -> Iterator[None]:
        """`enable`, for a `with` block."""
        before = self.setting
        self.enable(accuracy, ops=ops)
        try:
            yield
        finally:
            self._set(before)

    def _set(self, setting: Setting | None) -> None:
        if setting != self.setting:
            self._prepare(setting)
            self.setting = setting
