"""Read and change the conditions and origins of objects, facts, rules, entries and subjects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeVar

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of, constant
from rbacgen.model.facts import Fact
from rbacgen.model.objects import Binding, Object, Role, Rule, Subject
from rbacgen.model.origin import Origin
from rbacgen.model.settings import Setting

Part = TypeVar("Part", bound=Object | Fact | Rule | Subject)
RULE_LISTS = {"resources": "resources", "resourceNames": "names", "nonResourceURLs": "urls", "verbs": "verbs"}
"""The fields of a `Rule` whose entries may have conditions, by their names in a manifest."""
GUARDED_FIELDS = ("verbs", "resources", "names", "urls")


def rules_or_subjects(item: Object | Fact) -> Sequence[Any]:
    return item.rules if isinstance(item, Role) else item.subjects if isinstance(item, Binding) else ()


def narrowed(part: Part, condition: Condition) -> Part:
    """The part, there only where the condition holds too."""
    return part if condition is ALWAYS else replace(part, origin=part.origin.narrowed(condition))


def with_origins(parts: Iterable[Part], change: Callable[[Origin], Origin]) -> Iterator[Part]:
    """Each part with its origin changed, and those of its rules or subjects."""
    for part in parts:
        part = _with_inner(part, lambda inner: with_origins(inner, change))
        yield replace(part, origin=change(part.origin))


def rewritten(parts: Iterable[Part], change: Callable[[Condition], Condition]) -> Iterator[Part]:
    """Each part with its conditions changed, and without what is then never there."""
    for part in parts:
        if all(condition is ALWAYS for condition in conditions_of(part)):
            yield part
        elif (
            when := ALWAYS if part.origin.condition is ALWAYS else change(part.origin.condition)
        ) is not NEVER:
            part = replace(part, origin=part.origin._replace(condition=when))
            if isinstance(part, Rule):
                yield from _with_guards(part, change)  # type: ignore[misc]
            else:
                yield _with_inner(part, lambda inner: rewritten(inner, change))


def resolved(parts: Iterable[Part], setting: Setting) -> Iterator[Part]:
    """What the setting switches on, with constant conditions. Origins tell which conditions did it."""
    for part in parts:
        if all(condition is ALWAYS for condition in conditions_of(part)):
            yield part
        elif setting.holds((origin := part.origin).condition):
            origin = origin._replace(condition=ALWAYS, switched_by=origin.condition)
            if isinstance(part, Rule):
                guards = tuple(guard for guard in part.guards if setting.holds(guard.condition))
                rule = replace(part, origin=origin._replace(entries_switched_by=guards))
                yield from _with_guards(rule, lambda when: constant(setting.holds(when)))  # type: ignore[misc]
            else:
                yield replace(_with_inner(part, lambda inner: resolved(inner, setting)), origin=origin)


def as_declared(rule: Rule) -> Rule:
    """A rule of one setting, under the conditions that switched it and its entries on."""
    origin = rule.origin
    return replace(rule, origin=origin._replace(condition=origin.declared), guards=origin.entries_switched_by)


def _with_inner(part: Part, change: Callable[[Iterable[Any]], Iterable[Any]]) -> Part:
    if isinstance(part, Role):
        return replace(part, rules=tuple(change(part.rules)))
    return replace(part, subjects=tuple(change(part.subjects))) if isinstance(part, Binding) else part


def _with_guards(rule: Rule, change: Callable[[Condition], Condition]) -> Iterator[Rule]:
    """Nothing, if one of its lists is left empty."""
    if not rule.guards:
        yield rule
        return
    guards = [guard._replace(condition=change(guard.condition)) for guard in rule.guards]
    gone = {(field, value) for field, value, condition in guards if condition is NEVER}
    lists = [(field, getattr(rule, field)) for field in GUARDED_FIELDS]
    left = [tuple(each for each in values if (field, each) not in gone) for field, values in lists]
    if all(now or not was for now, (_, was) in zip(left, lists, strict=True)):
        verbs, resources, names, urls = left
        kept = tuple(each for each in guards if each.condition not in (ALWAYS, NEVER))
        yield Rule(verbs, rule.groups, resources, names, urls, rule.origin, kept)


def entries(rule: Rule, field: str) -> list[tuple[str, Condition]]:
    """One of a rule's lists, each entry with its own condition."""
    guarded = {guard.value: guard.condition for guard in rule.guards if guard.field == field}
    return [(value, guarded.get(value, ALWAYS)) for value in getattr(rule, field)]


def presence(rule: Rule) -> Condition:
    """When the rule is written at all: emptying a list would make it invalid, or open it to every name."""
    if not rule.guards:
        return rule.origin.condition
    lists = (entries(rule, field) for field in GUARDED_FIELDS)
    return rule.origin.condition & all_of(any_of(c for _, c in each) for each in lists if each)


def has_rules(role: Role) -> Condition:
    return any_of(map(presence, role.rules))


def cases(rule: Rule) -> Iterator[Rule]:
    """The rule in pieces that have no guards: each piece's whole condition is in its origin."""
    if not rule.guards:
        yield rule
        return
    for verbs, resources, names, urls in product(*(_by_condition(rule, field) for field in GUARDED_FIELDS)):
        origin = rule.origin.narrowed(all_of((verbs[1], resources[1], names[1], urls[1])))
        yield Rule(verbs[0], rule.groups, resources[0], names[0], urls[0], origin)


def _by_condition(rule: Rule, field: str) -> list[tuple[tuple[str, ...], Condition]]:
    grouped: dict[Condition, list[str]] = {}
    for value, condition in entries(rule, field):
        grouped.setdefault(condition, []).append(value)
    return [(tuple(values), condition) for condition, values in grouped.items()] or [((), ALWAYS)]


def conditions_of(part: Object | Fact | Rule | Subject) -> Iterator[Condition]:
    """Every condition on a part and on its own parts."""
    yield part.origin.condition
    if isinstance(part, Rule):
        yield from (guard.condition for guard in part.guards)
    elif isinstance(part, Role):
        for rule in part.rules:
            yield rule.origin.condition
            for guard in rule.guards:
                yield guard.condition
    elif isinstance(part, Binding):
        for subject in part.subjects:
            yield subject.origin.condition
