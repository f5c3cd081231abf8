"""From objects with conditions attached to the objects of one setting."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from rbacgen.model.conditions import ALWAYS, Condition, all_of, any_of
from rbacgen.model.objects import Binding, Object, Rbac, Role, Rule
from rbacgen.model.settings import Setting

_GUARDED_FIELDS = ("verbs", "resources", "names", "urls")


def resolve(objects: Iterable[Object], setting: Setting) -> Rbac:
    """Keep what the setting switches on. Origins keep the conditions that did it."""
    return Rbac(_resolved(item, setting) for item in objects if setting.holds(item.origin.condition))


def _resolved(item: Object, setting: Setting) -> Object:
    if isinstance(item, Role):
        if any(rule.guards or rule.origin.condition is not ALWAYS for rule in item.rules):
            rules = (_resolved_rule(rule, setting) for rule in item.rules)
            return replace(item, rules=tuple(rule for rule in rules if rule))
    elif isinstance(item, Binding) and any(each.origin.condition is not ALWAYS for each in item.subjects):
        return replace(item, subjects=tuple(s for s in item.subjects if setting.holds(s.origin.condition)))
    return item


def _resolved_rule(rule: Rule, setting: Setting) -> Rule | None:
    if not setting.holds(presence(rule)):
        return None
    if not rule.guards:
        return rule
    verbs, resources, names, urls = (
        tuple(value for value, condition in entries(rule, field) if setting.holds(condition))
        for field in _GUARDED_FIELDS
    )
    guards = tuple(guard for guard in rule.guards if setting.holds(guard.condition))
    return Rule(verbs, rule.groups, resources, names, urls, rule.origin, guards)


def entries(rule: Rule, field: str) -> list[tuple[str, Condition]]:
    """One of a rule's lists, each entry with its own condition."""
    guarded = {guard.value: guard.condition for guard in rule.guards if guard.field == field}
    return [(value, guarded.get(value, ALWAYS)) for value in getattr(rule, field)]


def presence(rule: Rule) -> Condition:
    """When the rule is written at all: emptying a list would make it invalid, or open it to every name."""
    if not rule.guards:
        return rule.origin.condition
    lists = (entries(rule, field) for field in _GUARDED_FIELDS)
    return rule.origin.condition & all_of(any_of(c for _, c in each) for each in lists if each)


def cases(rule: Rule) -> Iterator[Rule]:
    """The rule in pieces that have no guards: each piece's whole condition is in its origin."""
    if not rule.guards:
        yield rule
        return
    for verbs, resources, names, urls in product(*(_by_condition(rule, field) for field in _GUARDED_FIELDS)):
        origin = rule.origin.narrowed(all_of((verbs[1], resources[1], names[1], urls[1])))
        yield Rule(verbs[0], rule.groups, resources[0], names[0], urls[0], origin)


def _by_condition(rule: Rule, field: str) -> list[tuple[tuple[str, ...], Condition]]:
    grouped: dict[Condition, list[str]] = {}
    for value, condition in entries(rule, field):
        grouped.setdefault(condition, []).append(value)
    return [(tuple(values), condition) for condition, values in grouped.items()] or [((), ALWAYS)]


def conditions_of(item: Object) -> Iterator[Condition]:
    """Every condition on an object and on its parts."""
    yield item.origin.condition
    if isinstance(item, Role):
        for rule in item.rules:
            yield rule.origin.condition
            for guard in rule.guards:
                yield guard.condition
    elif isinstance(item, Binding):
        for subject in item.subjects:
            yield subject.origin.condition
