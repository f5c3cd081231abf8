"""Rules and conditions, in the words of the declaring API."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rbacgen import groups
from rbacgen.model.conditions import ALWAYS, And, Condition, Not
from rbacgen.model.grouping import in_reading_order
from rbacgen.model.objects import Rule
from rbacgen.model.parts import entries
from rbacgen.outputs.render.python.syntax import Call, Chain, Code, Name, Operation, Value, string
from rbacgen.sources.declare.helpers import record_events
from rbacgen.sources.declare.rules import READ, READ_WRITE, WRITE

GROUP_CONSTANTS = {
    value.names[0]: name for name, value in vars(groups).items() if isinstance(value, groups.Group)
}
EVENTS_RULE = record_events().rule
MANY = 3
"""So many under one condition are brought together, even if others stood between them."""
# Python compiles `a | b | ...` recursively, so a long run of groups is one call instead.
_MOST_JOINED = 30


class Conditional(NamedTuple):
    """Code that does not state its condition yet."""

    code: Code
    condition: Condition = ALWAYS


class RuleWriter:
    def __init__(self, gates: Mapping[str, str], groups: Mapping[str, str]) -> None:
        """Each gives the constant for a name."""
        self._gates = gates
        self._groups = groups

    def rule(self, rule: Rule, namespaces: Sequence[Code] = ()) -> Conditional:
        if rule == EVENTS_RULE and not rule.guards:
            calls = [Call("record_events")]
        else:
            calls = [Call("allow", *self._entries(rule, "verbs", _verbs), compact=True)]
            if rule.urls:
                calls.append(Call(".on_urls", *self._entries(rule, "urls", _urls), compact=True))
            else:
                resources = self._entries(rule, "resources", _resources)
                calls.append(Call(".on", _groups(rule.groups, self._groups), *resources, compact=True))
            if rule.names:
                calls.append(Call(".named", *self._entries(rule, "names", _names), compact=True))
        if namespaces:
            calls.append(Call(".within", *namespaces, compact=True))
        return Conditional(Chain(*calls), rule.origin.condition)

    def arguments(self, items: Iterable[Conditional]) -> list[Code]:
        """Neighbours under one condition share a `when`."""
        codes: list[Code] = []
        for condition, run in groupby(items, lambda each: each.condition):
            together = [each.code for each in run]
            if len(together) == 1 and isinstance(together[0], Chain):
                codes.append(self.chained(Conditional(together[0], condition)))
            else:
                codes += self._guarded(condition, together)
        return codes

    def chained(self, item: Conditional) -> Code:
        """With `.when(...)` after it."""
        if item.condition is ALWAYS:
            return item.code
        return item.code.with_parts(
            [*item.code.parts, Call(".when", self.condition(item.condition), compact=True)]
        )

    def condition(self, condition: Condition) -> Code:
        if isinstance(condition, Not):
            if not condition.operand.operands:
                return Name(self._gates[str(condition.operand)], "~")
            operator = "|" if isinstance(condition.operand, And) else "&"
            return Operation(operator, (self.condition(~each) for each in condition.operand.operands))
        if condition.operands:
            operator = "&" if isinstance(condition, And) else "|"
            return Operation(operator, map(self.condition, condition.operands))
        return Name(self._gates[str(condition)])

    def _entries(self, rule: Rule, field: str, spell: Callable[[tuple[str, ...]], list[Code]]) -> list[Code]:
        if not rule.guards:
            return spell(getattr(rule, field))
        by_condition: dict[Condition, list[str]] = defaultdict(list, {ALWAYS: []})
        for value, condition in entries(rule, field):
            by_condition[condition].append(value)
        return [
            code
            for each, values in by_condition.items()
            for code in self._guarded(each, spell(tuple(values)))
        ]

    def _guarded(self, condition: Condition, values: list[Code]) -> list[Code]:
        return values if condition is ALWAYS else [Call("when", self.condition(condition), *values)]


def gathered_order(conditions: Sequence[Condition]) -> list[int]:
    """Their positions, where `MANY` or more under one condition follow the first of them."""
    counts = Counter(each for each in conditions if each is not ALWAYS)
    first: dict[Condition, int] = {}
    places = [
        first.setdefault(each, at) if counts[each] >= MANY else at for at, each in enumerate(conditions)
    ]
    return sorted(range(len(places)), key=places.__getitem__)


def _word(value: str) -> Code:
    """A verb, group or resource, in which a comma would be taken for a slip."""
    return Call("Verbatim", string(value)) if "," in value else string(value)


def _resources(values: Iterable[str]) -> list[Code]:
    return [Value("resource", _word(value)) for value in values]


def _names(values: Iterable[str]) -> list[Code]:
    return [Value("resource_name", string(value)) for value in values]


def _urls(values: Iterable[str]) -> list[Code]:
    return [Value("url", string(value)) for value in values]


@lru_cache(maxsize=1024)
def _verbs(verbs: tuple[str, ...]) -> list[Code]:
    named: dict[str, tuple[str, ...]] = {"READ": READ, "WRITE": WRITE}
    sets = {name: each for name, each in named.items() if set(verbs).issuperset(each)}
    if "WRITE" not in sets and set(verbs).issuperset(READ_WRITE):
        sets = {"READ_WRITE": READ_WRITE}
    rest = in_reading_order(set(verbs).difference(*sets.values()))
    return [
        *(_word(verb) for verb in rest if verb in READ),
        *(Name(name, "*") for name in sets),
        *(_word(verb) for verb in rest if verb not in READ),
    ]


def _groups(names: Sequence[str], constants: Mapping[str, str]) -> Code:
    known: list[Code] = [Name(constants[name]) for name in names if name in constants]
    others = [name for name in names if name not in constants]
    if len(names) == 1:
        return Value("group", known[0] if known else _word(others[0]))
    if known and len(names) <= _MOST_JOINED and all(name.isascii() and "," not in name for name in others):
        return Operation("|", [*known, *map(string, others)])
    return Call("Group", *map(_word, names), compact=True)
