"""Compensating controls: steps that something outside RBAC stops some subjects from taking."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rbacgen.access.escalation.steps import Step
from rbacgen.errors import Diagnostic
from rbacgen.model.objects import Key


class Control(NamedTuple):
    step: str
    stops: Callable[[Key], bool] | None
    """Whether it stops a subject. None if it stops everybody."""
    record: Diagnostic
    """How results list it."""


class Controls:
    """Remembers which of them have stopped somebody."""

    def __init__(self, controls: Iterable[Control] = ()) -> None:
        self.all = tuple(controls)
        self.steps = frozenset(each.step for each in self.all)
        self.used: dict[Diagnostic, None] = {}

    def stopping(self, step: Step, subjects: Sequence[Key]) -> Control | None:
        """The one that stops somebody who is all these subjects."""
        ours = (each for each in self.all if each.step == step.name)
        return next((each for each in ours if each.stops is None or any(map(each.stops, subjects))), None)
