"""Objects and gates without what came after some release.

A bundled policy grows with each version of rbacgen. What was built on it must not notice.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import TypeVar

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, Since, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Binding, Object, Role, Rule, Subject
from rbacgen.model.origin import Waiver
from rbacgen.model.release import DEFAULT_RELEASE, Release
from rbacgen.model.resolve import conditions_of, presence

Part = TypeVar("Part", bound=Object | Rule | Subject)
Rewrite = Callable[[Condition], Condition]


def objects_up_to(objects: Iterable[Object], last: Release) -> tuple[Object, ...]:
    @cache
    def value(atom: Condition) -> Condition:
        if isinstance(atom, Gate):
            return NEVER if (atom.history[0].release or last) > last else atom.up_to(last)
        return NEVER if isinstance(atom, Since) and atom.release > last else atom

    return tuple(rewritten(objects, lambda condition: substitute(condition, value)))


def with_bundled_settled(objects: list[Object], last: Release | None) -> list[Object]:
    """What a policy imports from `rbacgen.bootstrap` ends where it does, and keeps its waivers."""
    bundled = getattr(sys.modules.get("rbacgen.bootstrap"), "policy", None)
    if bundled is None:
        return objects
    declared = {(item.key, *item.origin[:2]): item.origin.waivers for item in bundled.objects}
    settled: list[Object] = []
    for item in objects:
        if (waivers := declared.get((item.key, *item.origin[:2]))) is None:
            settled.append(item)
            continue
        # With no place, since the user has nowhere to drop them.
        added = [Waiver(each.check, each.reason) for each in waivers]
        origin = item.origin._replace(waivers=(*item.origin.waivers, *added))
        settled += objects_up_to(
            [replace(item, origin=origin)], max(last or DEFAULT_RELEASE, DEFAULT_RELEASE)
        )
    return settled


def rewritten(objects: Iterable[Object], change: Rewrite) -> Iterator[Object]:
    """The objects with each condition changed, and without the parts that are then never there."""
    for item in objects:
        if all(condition is ALWAYS for condition in conditions_of(item)):
            yield item
        elif isinstance(item, Role):
            yield from _kept([replace(item, rules=tuple(rewritten_rules(item.rules, change)))], change)
        elif isinstance(item, Binding):
            yield from _kept([replace(item, subjects=tuple(_kept(item.subjects, change)))], change)
        else:
            yield from _kept([item], change)


def rewritten_rules(rules: Iterable[Rule], change: Rewrite) -> Iterator[Rule]:
    for rule in _kept(rules, change):
        guards = [guard._replace(condition=change(guard.condition)) for guard in rule.guards]
        if presence(replace(rule, guards=tuple(guards))) is NEVER:
            continue
        for field, value, condition in guards:
            if condition is NEVER:
                rest = tuple(each for each in getattr(rule, field) if each != value)
                rule = replace(rule, **{field: rest})  # type: ignore[arg-type]
        yield replace(rule, guards=tuple(each for each in guards if each.condition not in (ALWAYS, NEVER)))


def _kept(parts: Iterable[Part], change: Rewrite) -> Iterator[Part]:
    for part in parts:
        if (condition := change(part.origin.condition)) is not NEVER:
            yield replace(part, origin=part.origin._replace(condition=condition))
