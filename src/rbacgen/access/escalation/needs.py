"""Which steps a set of permissions allows, and which of their needs it meets only in part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from rbacgen.access.escalation import steps
from rbacgen.access.escalation.steps import HERE, NAMED, Step
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.matching import meet
from rbacgen.model.objects import Key, Rule
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.rule_index import RuleIndex

T = TypeVar("T")
Limit = tuple[str, str]
"""The namespace and the name to which a need is met. Empty for any."""
_NO_LIMIT = ("", "")
_A_NEW_POD_GIVES = ("ServiceAccount", steps.RUNNING_PODS, steps.SECRETS, steps.CONFIG_MAPS)


class Allowed(NamedTuple):
    """A step whose needs one set meets alone."""

    step: Step
    limit: Limit
    condition: Condition
    rules: Sequence[Sequence[SourcedRule]]
    """For each need, the rules that meet it."""


class Partial(NamedTuple):
    """One need of a step, whose others may be met elsewhere."""

    step: Step
    need: int
    limit: Limit
    rules: Sequence[SourcedRule]


def target_of(step: Step, namespace: str, name: str) -> Key:
    kind, where, which = step.target
    return Key(kind, namespace if where == HERE else where, name if which == NAMED else which)


def combinations(needs: Sequence[Mapping[Limit, T]]) -> Iterator[tuple[Limit, list[dict[Limit, T]]]]:
    """Each limit under which all the needs are met, with what meets each."""
    names_in: dict[str, set[str]] = defaultdict(set)
    for namespace, name in (limit for need in needs for limit in need):
        names_in[namespace].add(name)
    for namespace in sorted(names_in):
        for name in sorted(names_in[namespace] | names_in.get("", set())):
            wider = dict.fromkeys([(namespace, name), (namespace, ""), ("", name), _NO_LIMIT])
            found = [{limit: need[limit] for limit in wider if limit in need} for need in needs]
            if all(found):
                yield (namespace, name), found


class StepMatcher:
    """Each rule is looked at once, and each set once, however many bindings share them."""

    def __init__(
        self, known: Iterable[Step], dated: Callable[[Condition], Condition], controlled: Collection[str] = ()
    ) -> None:
        """A `controlled` step may be stopped, so it replaces no other, and its needs count apart too."""
        self._controlled = controlled
        self._needs = [
            (step, at, rule, when)
            for step in known
            for at, need in enumerate(step.needs)
            for rule in need.rules
            if (when := dated(step.origin.condition & rule.origin.condition)) is not NEVER
        ]
        self._meeting = _meeting(tuple(rule for _, _, rule, _ in self._needs))
        self._of_set: dict[tuple[PermissionSet, bool], tuple[list[Allowed], list[Partial]]] = {}

    def of(self, held: PermissionSet, cluster_wide: bool) -> tuple[list[Allowed], list[Partial]]:
        if (held, cluster_wide) not in self._of_set:
            self._of_set[held, cluster_wide] = self._sorted(self._met(held, cluster_wide))
        return self._of_set[held, cluster_wide]

    def _met(
        self, held: PermissionSet, cluster_wide: bool
    ) -> dict[Step, list[dict[Limit, list[SourcedRule]]]]:
        found = sorted(
            ((at, shared, entry) for entry in held for at, shared in self._meeting(entry.rule)),
            key=lambda each: each[0],
        )
        met: dict[Step, list[dict[Limit, list[SourcedRule]]]] = {}
        for at, shared, entry in found:
            step, number, _, when = self._needs[at]
            need = step.needs[number]
            if need.scope == "cluster" and not cluster_wide:
                continue
            is_named_create = bool(shared.names) and steps.only_creates(shared)
            if is_named_create and "" in shared.names:
                shared, is_named_create = replace(shared, names=()), False
            if is_named_create != need.applied:
                continue
            evidence = entry._replace(rule=replace(shared, origin=entry.rule.origin)).narrowed(when)
            by_limit = met.setdefault(step, [{} for _ in step.needs])[number]
            for name in shared.names or ("",):
                is_scope = need.scope == "here" and _is_on_namespaces(shared)
                if name or not shared.names or not (need.named or is_scope) or _is_on_post(shared):
                    limit = (name, "") if is_scope else ("", name if need.named else "")
                    by_limit.setdefault(limit, []).append(evidence)
        return met

    def _sorted(
        self,
        met: Mapping[Step, Sequence[Mapping[Limit, list[SourcedRule]]]],
    ) -> tuple[list[Allowed], list[Partial]]:
        allowed: list[Allowed] = []
        partial: list[Partial] = []
        certain: set[Key] = set()
        for step, needs in met.items():
            is_whole, is_controlled = False, step.name in self._controlled
            for limit, found in combinations(needs):
                rules = [[rule for each in need.values() for rule in each] for need in found]
                condition = all_of(any_of(rule.condition for rule in need) for need in rules)
                target = target_of(step, HERE, limit[1])
                in_a_pod = target.kind in _A_NEW_POD_GIVES and target.namespace == HERE
                if not (target in certain or (in_a_pod and Key(steps.NEW_POD, HERE, "") in certain)):
                    allowed.append(Allowed(step, limit, condition, rules))
                is_limited = limit[0] or step.namespaces or step.given or step.known_by or is_controlled
                if condition is ALWAYS and not is_limited:
                    certain.add(target)
                if is_whole := condition is ALWAYS and limit == _NO_LIMIT:
                    break
            if is_controlled or (len(needs) > 1 and not is_whole):
                partial += (
                    Partial(step, at, *each) for at, need in enumerate(needs) for each in need.items()
                )
        return allowed, partial


@lru_cache(maxsize=16)
def _meeting(needs: tuple[Rule, ...]) -> Callable[[Rule], list[tuple[int, Rule]]]:
    """What a rule shares with each of the needs. Graphs with the same steps share the answers."""
    index = RuleIndex(needs)
    return cache(lambda rule: [(at, each) for at in index.near(rule) if (each := meet(rule, needs[at]))])


def _is_on_post(rule: Rule) -> bool:
    """Whether the server may ask for it under the empty name."""
    return "create" in rule.verbs or "escalate" in rule.verbs


def _is_on_namespaces(rule: Rule) -> bool:
    return bool(rule.resources) and all(each in steps.NAMESPACE_PARTS for each in rule.resources)
