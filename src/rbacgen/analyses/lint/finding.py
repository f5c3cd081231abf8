"""Checks, what they remark on, and the findings that come of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from rbacgen.errors import Severity, where
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.origin import Origin
from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rbacgen.model.space import Witness

__all__ = ["SEVERITIES", "Check", "Family", "Finding", "Holding", "Remark", "Severity", "in_order"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
"""The gravest first."""


class Holding(NamedTuple):
    """A privilege's finding in two parts, so that text can say who holds several of them only once."""

    holders: str
    """Who, where and through what."""
    privilege: str
    role: str = ""
    """The built-in role, if the finding is at a binding."""
    by_wildcard: bool = False


class _Fields(NamedTuple):
    check: str
    severity: Severity
    message: str
    """What is wrong, with the likely fix. Safe to print."""
    object: str
    """`Kind/name` or `Kind/namespace/name`; empty for a fault outside any object."""
    origin: Origin
    gates: str = ""
    """Under which gates it arises, in words; empty if it does not depend on any."""
    chain: tuple[str, ...] = ()
    """The steps of an escalation path."""
    facts: tuple[str, ...] = ()
    """What it is about, with no wording or line numbers, so that a baseline can recognise it."""
    related: tuple[str, ...] = ()
    """Other objects whose waivers answer it."""
    word: str = ""
    """The word at fault, which may stand some lines below the origin."""


class Finding(_Fields):
    """A tuple of ten fields, which programs unpack. What else it knows is in attributes."""

    condition: Condition = ALWAYS
    """In which settings it arises."""
    setting: Witness | None = None
    """A smallest one of them, unless it arises in all."""
    holding: Holding | None = None

    def _replace(self, **fields: Any) -> Finding:
        changed = super()._replace(**fields)
        vars(changed).update(vars(self))
        return changed

    @property
    def file(self) -> str:
        return self.origin.file

    @property
    def line(self) -> int:
        return self.origin.line

    @property
    def headline(self) -> str:
        return f"{self.message} ({self.gates})" if self.gates else self.message

    @property
    def full_message(self) -> str:
        """The message, the gates and the chain on one line."""
        return f"{self.headline}: {'; '.join(self.chain)}" if self.chain else self.headline

    def at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)

    def __str__(self) -> str:
        parts = (where(self.origin), self.severity, printable(self.object), self.headline)
        return f"{': '.join(filter(None, parts))} [{self.check}]"


class Remark(NamedTuple):
    """What a check has to say. `severity` is given only where it is not the check's own."""

    object: object
    origin: Origin
    message: str
    facts: tuple[str, ...] = ()
    severity: Severity | None = None
    condition: Condition = ALWAYS
    """Exactly when it is true. It is dropped if no valid setting meets this."""
    related: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()
    word: str = ""
    holding: Holding | None = None


class Check(NamedTuple):
    name: str
    severity: Severity
    summary: str


Given = TypeVar("Given")
Said = TypeVar("Said")


class Family(Generic[Given, Said]):
    """Checks that are given the same thing to look at, in the order in which they were defined."""

    def __init__(self) -> None:
        self.checks: dict[Check, Callable[[Given], Iterable[Said]]] = {}

    def check(
        self, name: str, severity: Severity, summary: str
    ) -> Callable[[Callable[[Given], Iterable[Said]]], Callable[[Given], Iterable[Said]]]:
        def add(function: Callable[[Given], Iterable[Said]]) -> Callable[[Given], Iterable[Said]]:
            self.checks[Check(name, severity, summary)] = function
            return function

        return add

    def run(self, given: Given) -> Iterator[tuple[Check, Said]]:
        for check, function in self.checks.items():
            for said in function(given):
                yield check, said


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    rank = {severity: position for position, severity in enumerate(SEVERITIES)}
    return sorted(findings, key=lambda f: (f.origin.file, f.origin.line, f.object, rank[f.severity], f.check))
