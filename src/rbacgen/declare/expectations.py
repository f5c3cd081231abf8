"""What a policy's author expects of it, in every release and under every gate combination."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

from rbacgen.declare.arguments import checked_condition, checked_reason
from rbacgen.declare.rules import Allow, Entry, Own
from rbacgen.groups import Group
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Key, Subject
from rbacgen.model.origin import Origin


@dataclass(frozen=True, slots=True)
class Expectation(ABC):
    origin: Origin

    def when(self, condition: Condition) -> Self:
        """Expect it only while the condition holds. A second call narrows it further."""
        return replace(self, origin=self.origin.narrowed(checked_condition(condition)))

    def because(self, reason: str) -> Self:
        return replace(self, origin=self.origin._replace(reason=checked_reason(reason)))

    @abstractmethod
    def _claim(self) -> str: ...

    def __str__(self) -> str:
        condition = self.origin.condition
        return self._claim() if condition is ALWAYS else f"{self._claim()} when {condition}"


@dataclass(frozen=True, slots=True)
class AccessExpectation(Expectation):
    """`can`: all of it is allowed. `cannot`: no part is. `only`: no other subject has any part."""

    mode: Literal["can", "cannot", "only"]
    subjects: tuple[Subject, ...]
    access: Allow
    role: Key | None = None
    """The role in question, where it is about a role's own rules and not about subjects."""

    def on(self, group: str | Group, *resources: Entry) -> Self:
        return self._refined(lambda access: access.on(group, *resources))

    def on_urls(self, *urls: Entry) -> Self:
        return self._refined(lambda access: access.on_urls(*urls))

    def named(self, *names: Entry) -> Self:
        return self._refined(lambda access: access.named(*names))

    def within(self, *namespaces: str | Own) -> Self:
        return self._refined(lambda access: access.within(*namespaces))

    def _refined(self, change: Callable[[Allow], Allow]) -> Self:
        return replace(self, access=change(self.access))

    @property
    def namespaces(self) -> tuple[str, ...]:
        """The namespaces in question; `OWN` is that of the first subject."""
        own = self.subjects[0].namespace if self.subjects else ""
        return tuple(own if isinstance(each, Own) else each for each in self.access.namespaces)

    def _claim(self) -> str:
        if self.mode == "only":
            who = f"{_only(self.subjects)} may"
        else:
            who = f"{(self.role or self.subjects[0]).name} {self.mode}"
        scope = f" in {', '.join(self.namespaces)}" if self.namespaces else ""
        return f"{who} {in_words(self.access.rule)}{scope}"


@dataclass(frozen=True, slots=True)
class CoverExpectation(Expectation):
    """One role grants all that another does."""

    wider: Key
    narrower: Key

    def _claim(self) -> str:
        return f"{self.wider.name} covers {self.narrower.name}"


@dataclass(frozen=True, slots=True)
class WildcardExpectation(Expectation):
    """No other subject holds a rule with `*` for its verbs, groups or resources."""

    subjects: tuple[Subject, ...]

    def _claim(self) -> str:
        return f"{_only(self.subjects)} may hold wildcards"


def _only(subjects: tuple[Subject, ...]) -> str:
    if len(subjects) > 3:
        return f"only {len(subjects)} listed subjects"
    return f"only {', '.join(subject.name for subject in subjects)}" if subjects else "nobody"
