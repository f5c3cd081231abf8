"""What every command returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from rbacgen.errors import Diagnostic


@dataclass(frozen=True, kw_only=True)
class Result:
    """An answer, with all that there is to say about how far it can be trusted."""

    diagnostics: Sequence[Diagnostic] = field(default=(), compare=False)
    """Doubts, accepted doubts, warnings and notes."""

    @property
    def doubts(self) -> list[Diagnostic]:
        """What was not read or not decided, and was not accepted."""
        return [each for each in self.diagnostics if each.is_doubt and not each.accepted]

    @property
    def accepted(self) -> list[Diagnostic]:
        """The doubts that an `[[accept]]` or `--skip-invalid` answers."""
        return [each for each in self.diagnostics if each.accepted]

    @property
    def exit_code(self) -> int:
        """1 for a no, a finding or a difference, and for a doubt that could change the answer."""
        return int(self._is_negative or self._is_undecided)

    @property
    def passed(self) -> bool:
        """Whether the command exits 0."""
        return not self.exit_code

    @property
    def failed(self) -> bool:
        return not self.passed

    def noting(self, *more: Diagnostic) -> Self:
        return replace(self, diagnostics=(*self.diagnostics, *more))

    def as_json(self, **options: Any) -> dict[str, Any]:
        """The report of `--format json`."""
        doubts = {name: [each.as_json() for each in getattr(self, name)] for name in ("doubts", "accepted")}
        return doubts | self._report(**options)

    @property
    def _is_negative(self) -> bool:
        return False

    @property
    def _is_undecided(self) -> bool:
        return bool(self.doubts)

    def _report(self, *options: Any, **named: Any) -> dict[str, Any]:
        return {}
