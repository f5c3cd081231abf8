"""Take permissions out of a rule, with every condition still attached."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rbacgen.model.conditions import ALWAYS, NEVER, Condition
from rbacgen.model.matching import covers, permissions
from rbacgen.model.objects import RULE_FIELDS, Guard, Rule
from rbacgen.model.origin import NOWHERE
from rbacgen.model.parts import entries, presence


def subtract(rule: Rule, unwanted: Rule) -> tuple[list[Rule], Condition]:
    """What stays of a rule, and when that is less than the rule. `unwanted` has no guards.

    In a setting where it loses nothing, the rule stays just as it was written.
    """
    lost = [permission for permission in permissions(rule) if covers(unwanted, permission)]
    if not lost:
        return [rule], NEVER
    # Covering goes list by list, so what is lost is every combination of these entries.
    taken = {field: set(values) for field, values in zip(RULE_FIELDS, zip(*lost, strict=True), strict=True)}
    cut = {field: values for field, values in taken.items() if not values.issuperset(getattr(rule, field))}
    active = unwanted.origin.condition
    part = replace(rule, origin=NOWHERE)
    for field, values in cut.items():
        part = _keeping(part, field, values, ALWAYS, NEVER)
    hit = active & presence(part)
    if len(cut) == 1 and "groups" not in cut:
        # A guard is enough. Splitting for each of many conditional changes would double the rules each time.
        ((field, values),) = cut.items()
        kept = [_keeping(rule, field, values, ~active, ALWAYS)]
    else:
        kept = [_under(rule, ~hit), *(_under(rest, hit) for rest in _remainder(rule, cut))]
    return [each for each in kept if each.origin.condition is not NEVER], hit & rule.origin.condition


def _remainder(rule: Rule, cut: Mapping[str, set[object]]) -> Iterator[Rule]:
    """Other verbs on everything, then the cut verbs on other groups, and so on."""
    for field, values in cut.items():
        yield _keeping(rule, field, values, NEVER, ALWAYS)
        rule = _keeping(rule, field, values, ALWAYS, NEVER)


def _keeping(rule: Rule, field: str, values: set[object], these: Condition, others: Condition) -> Rule:
    """The rule with `values` of one list under one further condition, and the rest of it under another."""
    narrowed = [(entry, own & (these if entry in values else others)) for entry, own in entries(rule, field)]
    kept = [(entry, condition) for entry, condition in narrowed if condition is not NEVER]
    guards = [guard for guard in rule.guards if guard.field != field]
    guards += [Guard(field, entry, condition) for entry, condition in kept if condition is not ALWAYS]
    lists = {each: getattr(rule, each) for each in RULE_FIELDS} | {field: tuple(entry for entry, _ in kept)}
    return Rule(**lists, origin=rule.origin, guards=tuple(guards))


def _under(rule: Rule, condition: Condition) -> Rule:
    return replace(rule, origin=rule.origin.narrowed(condition))
