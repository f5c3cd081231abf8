"""Where a rule or an object came from, and why it is there."""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Literal, NamedTuple

from rbacgen.errors import Diagnostic, where
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rbacgen.model.objects import Guard, Rule

Layer = Literal["own", "builtin"]
"""Whose a part is: the source's, or Kubernetes' own. Loading decides it, once."""


class Waiver(NamedTuple):
    """A lint check that the author has answered."""

    check: str
    reason: str
    file: str = ""
    line: int = 0


class Exclusion(NamedTuple):
    """What a `.without(...)` took out, and where it stands."""

    rule: Rule
    file: str = ""
    line: int = 0


class Deployer(NamedTuple):
    """The HelmRelease, Kustomization, Application or the like that installs a thing."""

    name: str
    file: str = ""
    line: int = 0
    account: tuple[str, str] | None = None
    """The namespace and name of the account that it applies objects as, if it has its own."""

    def __str__(self) -> str:
        return f"{printable(self.name)} at {where(self)}"


class Origin(NamedTuple):
    """A place in a source, with the condition that switches the thing on and the reason for it."""

    file: str = ""
    line: int = 0
    condition: Condition = ALWAYS
    reason: str = ""
    waivers: tuple[Waiver, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    """Of a rule: what was taken out of the rules that it is left over from."""
    bundled: bool = False
    """Of a rule: whether its entries come from the bundled data, so that the author cannot mend them."""
    notes: tuple[Diagnostic, ...] = ()
    """Of a rule: what its author should know about how it was derived."""
    layer: Layer = "own"
    switched_by: Condition = ALWAYS
    """In one setting, where `condition` is constant: the condition that it was declared under."""
    entries_switched_by: tuple[Guard, ...] = ()
    """The same, for single entries of a rule."""
    deployer: Deployer | None = None

    @property
    def declared(self) -> Condition:
        """The condition to show, in one setting as in all of them."""
        return self.condition & self.switched_by

    @property
    def is_builtin(self) -> bool:
        return self.layer == "builtin"

    def narrowed(self, condition: Condition) -> Origin:
        return self if condition is ALWAYS else self._replace(condition=self.condition & condition)

    def __str__(self) -> str:
        return where(self)


NOWHERE = Origin()

_DECLARING_PACKAGES = (
    "rbacgen.sources.declare.",
    "rbacgen.sources.derive.",
    "rbacgen.analyses.needs.",
    "rbacgen.model.",
)
# How far into a code object `f_lineno` is still quick, in bytes.
_SHORT = 2048


class _Reader(threading.local):
    """Follows long code as it runs. `f_lineno` starts from the top each time, which is quadratic."""

    def __init__(self) -> None:
        self._code: CodeType | None = None

    def line(self, frame: FrameType) -> int:
        if frame.f_code is not self._code:
            self._code, self._spans = frame.f_code, frame.f_code.co_lines()
            self._span = next(self._spans)
        while self._span[1] <= frame.f_lasti:
            self._span = next(self._spans)
        start, _, line = self._span
        return line if line and start <= frame.f_lasti else frame.f_lineno


_reader = _Reader()


def calling_frame() -> FrameType:
    """The user's code that is declaring something now."""
    # The frame that asks is always one of ours.
    frame: FrameType = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_DECLARING_PACKAGES):
        frame = frame.f_back
    return frame


def caller() -> Origin:
    """The line of `calling_frame`."""
    frame = calling_frame()
    return Origin(frame.f_code.co_filename, frame.f_lineno if frame.f_lasti < _SHORT else _reader.line(frame))
