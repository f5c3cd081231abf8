"""What a policy's author expects of it, in every release and under every gate combination."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal, Self

from rbacgen.groups import Group
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Key, Rule, Subject
from rbacgen.model.origin import Origin
from rbacgen.sources.declare.arguments import checked_condition, checked_reason, mistake
from rbacgen.sources.declare.rules import Allow, Entry, Own, RuleArgument, checked_namespace, checked_rules
from rbacgen.support.text import counted, listed


@dataclass(frozen=True, slots=True)
class SubjectPattern(Subject):
    """All the subjects of a kind whose namespace and name match, where `*` stands for any text."""

    def matches(self, key: Key) -> bool:
        pairs = ((key.namespace, self.namespace), (key.name, self.name))
        return key.kind == self.kind and all(fnmatchcase(word, _only_stars(glob)) for word, glob in pairs)


def _only_stars(pattern: str) -> str:
    return pattern.replace("[", "[[]").replace("?", "[?]")


@dataclass(frozen=True, slots=True)
class Expectation(ABC):
    origin: Origin
    literal: bool = field(default=False, kw_only=True)
    """Whether its words are meant as they are spelt."""
    ignored: tuple[Allow, ...] = field(default=(), kw_only=True)

    @property
    def follows_chains(self) -> bool:
        return False

    def ignoring(self, *rules: RuleArgument) -> Self:
        """Pass over these permissions where they are held. A step that they allow still counts."""
        if not rules:
            raise mistake(".ignoring() has no rules", 'Add some, such as allow("list").on(CORE, "pods").')
        return replace(self, ignored=(*self.ignored, *checked_rules(rules)))

    def when(self, condition: Condition) -> Self:
        """Expect it only while the condition holds. A second call narrows it further."""
        return replace(self, origin=self.origin.narrowed(checked_condition(condition)))

    def because(self, reason: str) -> Self:
        return replace(self, origin=self.origin._replace(reason=checked_reason(reason)))

    def as_written(self) -> Self:
        """Mean it, though a verb, group, resource or subject in it looks misspelt."""
        return replace(self, literal=True)

    @abstractmethod
    def _claim(self) -> str: ...

    def __str__(self) -> str:
        condition = self.origin.condition
        ignoring = f", ignoring {'; '.join(in_words(e.rule) for e in self.ignored)}" if self.ignored else ""
        return self._claim() + ignoring + ("" if condition is ALWAYS else f" when {condition}")


@dataclass(frozen=True, slots=True)
class AccessExpectation(Expectation):
    """`can`: all of it is allowed. `cannot`: no part is. `only`: no other subject has any part."""

    mode: Literal["can", "cannot", "only"]
    subjects: tuple[Subject, ...]
    access: Allow
    role: Key | None = None
    """The role in question, where it is about a role's own rules and not about subjects."""
    more: tuple[Rule, ...] = ()
    """Further rules, beside that of `access`."""
    spared: tuple[str | Own, ...] = ()
    """The namespaces of `.outside`."""
    indirect: bool = False

    def on(self, group: str | Group, *resources: Entry) -> Self:
        return self._refined(lambda access: access.on(group, *resources))

    def on_urls(self, *urls: Entry) -> Self:
        return self._refined(lambda access: access.on_urls(*urls))

    def named(self, *names: Entry) -> Self:
        return self._refined(lambda access: access.named(*names))

    def within(self, *namespaces: str | Own) -> Self:
        return self._refined(lambda access: access.within(*namespaces))

    def outside(self, *namespaces: str | Own) -> Self:
        """Expect it of every other namespace, and of what is held cluster-wide."""
        if not namespaces:
            raise mistake(".outside() has no namespace", "Name one. For every namespace, leave .outside out.")
        checked = (each if isinstance(each, Own) else checked_namespace(each) for each in namespaces)
        return replace(self, spared=(*self.spared, *checked))

    def indirectly(self) -> Self:
        """Count also what is reached through steps, such as running a pod as an account."""
        return replace(self, indirect=True)

    def _refined(self, change: Callable[[Allow], Allow]) -> Self:
        return replace(self, access=change(self.access))

    @property
    def follows_chains(self) -> bool:
        return self.indirect

    @property
    def rules(self) -> tuple[Rule, ...]:
        return (self.access.rule, *self.more)

    @property
    def namespaces(self) -> tuple[str, ...]:
        """The namespaces in question; `OWN` is that of the first subject."""
        return self._named(self.access.namespaces)

    @property
    def spared_namespaces(self) -> tuple[str, ...]:
        return self._named(self.spared)

    def _named(self, namespaces: tuple[str | Own, ...]) -> tuple[str, ...]:
        own = self.subjects[0].namespace if self.subjects else ""
        return tuple(own if isinstance(each, Own) else each for each in namespaces)

    def _claim(self) -> str:
        if self.mode == "only":
            who = f"{_only(self.subjects)} may"
        else:
            who = f"{self.role.name if self.role else _name(self.subjects[0])} {self.mode}"
        scope = f" in {_several(self.namespaces)}" if self.namespaces else ""
        scope += f" outside {_several(self.spared_namespaces)}" if self.spared else ""
        what = "; ".join(map(in_words, self.rules))
        return f"{who} {what}{scope}{' (directly or not)' if self.indirect else ''}"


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


@dataclass(frozen=True, slots=True)
class AdminExpectation(Expectation):
    """No other subject that the source binds can reach all that `cluster-admin` holds."""

    subjects: tuple[Subject, ...]

    @property
    def follows_chains(self) -> bool:
        return True

    def _claim(self) -> str:
        return f"{_only(self.subjects)} may become admin"


@dataclass(frozen=True, slots=True)
class IsolationExpectation(Expectation):
    """No tenant's subjects reach anything in another's namespace."""

    tenants: tuple[tuple[str, tuple[Subject, ...]], ...]
    """Each namespace, with the subjects that belong there."""

    @property
    def follows_chains(self) -> bool:
        return True

    @property
    def subjects(self) -> tuple[Subject, ...]:
        return tuple(subject for _, subjects in self.tenants for subject in subjects)

    def _claim(self) -> str:
        names = [namespace for namespace, _ in self.tenants]
        who = listed(names) if len(names) <= 3 else counted(len(names), "tenant")
        return f"{who} {'is' if len(names) == 1 else 'are'} isolated"


@dataclass(frozen=True, slots=True)
class LabelIsolationExpectation(Expectation):
    """Nobody who is bound in the namespaces that share a label's value reaches anything in another."""

    label: str
    subjects: tuple[Subject, ...] = ()
    """Those who may."""

    @property
    def follows_chains(self) -> bool:
        return True

    def _claim(self) -> str:
        but = f", but for {listed(list(map(_name, self.subjects)))}" if self.subjects else ""
        return f"the tenants of the label {self.label} are isolated{but}"


def _several(namespaces: tuple[str, ...]) -> str:
    return ", ".join(namespaces) if len(namespaces) <= 10 else counted(len(namespaces), "namespace")


def _name(subject: Subject) -> str:
    is_partial = isinstance(subject, SubjectPattern) and subject.namespace
    return f"{subject.namespace}/{subject.name}" if is_partial else subject.name


def _only(subjects: tuple[Subject, ...]) -> str:
    if len(subjects) > 3:
        return f"only {len(subjects)} listed subjects"
    return f"only {', '.join(map(_name, subjects))}" if subjects else "nobody"
