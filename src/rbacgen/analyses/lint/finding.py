"""Checks, and what they find."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from rbacgen.errors import Severity, where
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.objects import Key
from rbacgen.model.origin import Origin
from rbacgen.support.text import printable

if TYPE_CHECKING:
    from rbacgen.model.space import Witness

__all__ = ["SEVERITIES", "Check", "Family", "Finding", "Severity", "in_order"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
"""The gravest first."""


class Finding(NamedTuple):
    """One thing that a check has found."""

    object: str
    """`Kind/name` or `Kind/namespace/name`; empty for a fault outside any object."""
    origin: Origin
    message: str
    """What is wrong, with the likely fix."""
    facts: tuple[str, ...] = ()
    """What it is about, with no wording or line numbers, so that a baseline can recognise it."""
    severity: Severity = "error"
    """A check gives one only to make the finding milder than its own severity."""
    condition: Condition = ALWAYS
    """In which settings it arises. It is dropped if no valid setting meets this."""
    related: tuple[str, ...] = ()
    """Other objects whose waivers answer it."""
    word: str = ""
    """The word at fault, which may stand some lines below the origin."""
    subjects: tuple[Key, ...] = ()
    """Whom it is about. Empty if it is about the object alone."""
    cause: str = ""
    """What it shares with the findings that the same fix would mend, whatever their checks."""
    check: str = ""
    chain: tuple[str, ...] = ()
    """The steps of an escalation path."""
    gates: str = ""
    """The condition in words; empty if it arises in every setting."""
    setting: Witness | None = None
    """A smallest setting that shows it, unless all do."""
    install: str = ""
    """The `[install.NAME]` that it is in."""

    @property
    def file(self) -> str:
        return self.origin.file

    @property
    def line(self) -> int:
        return self.origin.line

    @property
    def headline(self) -> str:
        asides = filter(None, (self.gates, self.origin.deployer and f"installed by {self.origin.deployer}"))
        return " ".join([self.message, *(f"({each})" for each in asides)])

    @property
    def full_message(self) -> str:
        """The message, the gates and the chain on one line."""
        return f"{self.headline}: {'; '.join(self.chain)}" if self.chain else self.headline

    def at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)

    def __str__(self) -> str:
        parts = (where(self.origin), self.severity, printable(self.object), self.headline)
        return f"{': '.join(filter(None, parts))} [{self.check}]"


class Check(NamedTuple):
    name: str
    severity: Severity
    """The gravest that its findings are, unless the project says otherwise."""
    summary: str
    text: str
    """What `--explain` and the manual say."""
    module: str

    def of(self, finding: Finding) -> Finding:
        """The finding as this check's. Unless it names a cause, the word at fault is that."""
        severity = self.severity if finding.at_least(self.severity) else finding.severity
        cause = f"{self.name} {finding.cause or finding.word}"
        return finding._replace(check=self.name, severity=severity, cause=cause)


Given = TypeVar("Given")
Said = TypeVar("Said")


class Family(Generic[Given, Said]):
    """Checks that are given the same thing to look at, in the order in which they were defined."""

    def __init__(self) -> None:
        self.checks: dict[Check, Callable[[Given], Iterable[Said]]] = {}

    def check(
        self, name: str, severity: Severity, summary: str
    ) -> Callable[[Callable[[Given], Iterable[Said]]], Callable[[Given], Iterable[Said]]]:
        """The function's docstring is the check's text, and so is written for users."""

        def add(function: Callable[[Given], Iterable[Said]]) -> Callable[[Given], Iterable[Said]]:
            text = " ".join((function.__doc__ or "").split())
            self.checks[Check(name, severity, summary, text, function.__module__)] = function
            return function

        return add

    def run(self, given: Given) -> Iterator[tuple[Check, Said]]:
        for check, function in self.checks.items():
            for said in function(given):
                yield check, said


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """By file and line, and there the gravest first."""
    rank = {severity: position for position, severity in enumerate(SEVERITIES)}
    return sorted(findings, key=lambda f: (f.origin.file, f.origin.line, f.object, rank[f.severity], f.check))
