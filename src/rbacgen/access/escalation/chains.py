"""A chain of steps as evidence, in words and as JSON."""

from __future__ import annotations

from itertools import groupby
from typing import Any, NamedTuple

from rbacgen.access.escalation import steps
from rbacgen.access.escalation.goals import EVERY_NAMESPACE
from rbacgen.access.escalation.steps import Step
from rbacgen.errors import short_path
from rbacgen.model.conditions import ALWAYS, Condition
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Binding, Key, Role, Rule
from rbacgen.model.origin import NOWHERE
from rbacgen.model.space import Witness
from rbacgen.support.text import printable

SUBJECT_KINDS = ("ServiceAccount", "User", "Group")


def is_subject(key: Key) -> bool:
    """Whether it is one user, group or account, and not several or some rights."""
    return key.kind in SUBJECT_KINDS and bool(key.name and (key.namespace or key.kind != "ServiceAccount"))


class Held(NamedTuple):
    """A permission that a chain rests on, and how its holder comes by it."""

    subject: Key
    rule: Rule
    """Cut down to what counts, with the origin of the whole."""
    namespace: str = ""
    """Empty for cluster-wide, and `*` for every namespace."""
    binding: Binding | None = None
    """None for what a step has gained, and for `system:masters`."""
    role: Role | None = None
    """Where the rule is written."""
    condition: Condition = ALWAYS

    def __str__(self) -> str:
        return self.in_words(in_words(self.rule), f" ({self.rule.origin})" if self.rule.origin.file else "")

    def in_words(self, what: str, place: str = "") -> str:
        who = f"{printable(str(self.subject))} has" if is_subject(self.subject) else "That gives"
        text = f"{who} {what} {_scope(self.namespace, 'cluster-wide')}{place}"
        if self.binding:
            text += f", through {printable(str(self.binding.key))}"
            text += f" ({self.binding.origin})" if self.binding.origin.file else ""
        return text

    def as_json(self) -> dict[str, Any]:
        bound, written = self.binding.origin if self.binding else NOWHERE, self.rule.origin
        return {
            "subject": str(self.subject) if is_subject(self.subject) else None,
            "permission": in_words(self.rule),
            "namespace": self.namespace or None,
            "binding": str(self.binding.key) if self.binding else None,
            "role": str(self.role.key) if self.role else None,
            "file": short_path(bound.file) or None,
            "line": bound.line or None,
            "ruleFile": short_path(written.file) or None,
            "ruleLine": written.line or None,
        }


class Hop(NamedTuple):
    """A step as somebody takes it."""

    step: Step
    actor: Key
    target: Key
    """Whom it then acts as. Other kinds than those of subjects stand for rights that it gains."""
    namespace: str
    uses: tuple[Held, ...]
    """One for each need of the step."""

    @property
    def target_in_words(self) -> str:
        kind, namespace, name = self.target
        scope = _scope(namespace, "in every namespace")
        if is_subject(self.target):
            return f"act as {self.target}"
        if kind == steps.SECRETS:
            return f'read the secret "{name}" {scope}' if name else f"read the secrets {scope}"
        if kind == steps.CONFIG_MAPS:
            return f"read the ConfigMaps {scope}"
        if kind in (steps.BOUND_ROLE, steps.BOUND_CLUSTER_ROLE, steps.CLUSTER_WIDE_ROLE):
            role = f"{'Role' if kind == steps.BOUND_ROLE else 'ClusterRole'}/{name}" if name else "anything"
            return f"hold {role} {'cluster-wide' if kind == steps.CLUSTER_WIDE_ROLE else scope}"
        if kind == steps.LENT:
            return f"hold {in_words(steps.LENT_RULES[name])} {scope}"
        if kind == steps.CONSTRAINED:
            return f"act as {name}"
        if self.target == steps.BOOTSTRAPPERS:
            return "act as any bootstrap group"
        if self.target == steps.NODE:
            return "act as a node and the accounts of its pods"
        return f"act as any {kind.lower()}" if kind in ("User", "Group") else f"act as the accounts {scope}"

    def __str__(self) -> str:
        assuming = f", assuming {self.step.assumes}" if self.step.assumes else ""
        outcome = f"so it can {self.step.summary} and {self.target_in_words} [{self.step.name}{assuming}]"
        alike = [list(each) for _, each in groupby(self.uses, lambda held: (held.subject, held.binding))]
        held = (
            uses[0].in_words(" and ".join(dict.fromkeys(in_words(e.rule) for e in uses))) for uses in alike
        )
        return "; ".join([*held, printable(outcome)])

    def as_json(self) -> dict[str, Any]:
        uses = [each.as_json() for each in self.uses]
        return {
            "step": self.step.name,
            "subject": uses[0]["subject"],
            "becomes": str(self.target) if is_subject(self.target) else None,
            "namespace": self.namespace or None,
            "assumes": self.step.assumes or None,
            "text": str(self),
            **{field: uses[0][field] for field in ("permission", "binding", "file", "line")},
            "uses": uses,
        }


class Chain(NamedTuple):
    """A shortest way from a subject to a permission, or to another subject, in one setting."""

    subject: Key
    hops: tuple[Hop, ...]
    """Empty if the subject holds it directly."""
    end: Held | None
    witness: Witness
    condition: Condition = ALWAYS
    """When this very chain is there."""

    @property
    def rests_on(self) -> list[Held]:
        """Every permission along it, in order."""
        return [*(held for hop in self.hops for held in hop.uses), *([self.end] if self.end else [])]

    def lines(self) -> list[str]:
        """One for each step, and one for what is held at the end. They are safe to print."""
        return [*map(str, self.hops), *([str(self.end)] if self.end else [])]

    def as_json(self) -> dict[str, Any]:
        return {
            "subject": str(self.subject),
            "steps": [hop.as_json() for hop in self.hops],
            "holds": self.end.as_json() if self.end else None,
        }


def _scope(namespace: str, everywhere: str) -> str:
    if namespace == EVERY_NAMESPACE:
        return "in every namespace"
    return f"in {printable(namespace)}" if namespace else everywhere
