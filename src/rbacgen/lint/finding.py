"""Checks, what they remark on, and the findings that come of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, Literal, NamedTuple, TypeVar

from rbacgen.errors import where
from rbacgen.model.conditions import ALWAYS, And, Condition, Or, all_of
from rbacgen.model.objects import Object
from rbacgen.model.origin import Origin
from rbacgen.text import printable

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
"""The gravest first."""


class Finding(NamedTuple):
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
    related: tuple[str, ...] = ()
    chain: tuple[str, ...] = ()
    word: str = ""

    @classmethod
    def on(
        cls,
        item: Object,
        message: str,
        facts: tuple[str, ...],
        severity: Severity | None = None,
        word: str = "",
    ) -> Remark:
        """About a whole object."""
        return cls(
            item.key, item.origin, message, facts, severity, item.origin.condition, word=word or item.name
        )


class Check(NamedTuple):
    name: str
    severity: Severity
    summary: str

    def finding(self, remark: Remark, flags: str = "") -> Finding:
        """`flags` bring the remark about, if the chosen setting does not."""
        when = "" if remark.condition is ALWAYS else f"when {_simplified(remark.condition)}"
        return Finding(
            self.name,
            remark.severity or self.severity,
            printable(remark.message),
            str(remark.object),
            remark.origin,
            ", ".join(filter(None, (when, flags and f"with {flags}"))),
            tuple(map(printable, remark.chain)),
            remark.facts,
            remark.related,
            remark.word,
        )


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
    return sorted(findings, key=lambda f: (f.file, f.line, f.object, SEVERITIES.index(f.severity), f.check))


def _simplified(condition: Condition) -> Condition:
    """`(A | B) & A` as `A`: a controller's role exists while any of its rules does."""
    terms = _conjuncts(condition)
    return all_of(
        term
        for term in terms
        if not (isinstance(term, Or) and any(_implied(option, terms) for option in term.terms))
    )


def _implied(condition: Condition, terms: dict[Condition, None]) -> bool:
    return _conjuncts(condition).keys() <= terms.keys()


def _conjuncts(condition: Condition) -> dict[Condition, None]:
    return dict.fromkeys(condition.terms if isinstance(condition, And) else (condition,))
