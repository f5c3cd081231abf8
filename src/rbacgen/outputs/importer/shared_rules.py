"""Rules that several roles have, as constants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from rbacgen.model.conditions import Condition
from rbacgen.model.objects import Rule
from rbacgen.outputs.importer.names import Scope, common_words, words
from rbacgen.outputs.render.python.rules import EVENTS_RULE, MANY, Conditional, RuleWriter
from rbacgen.outputs.render.python.syntax import Code, Name, listed
from rbacgen.sources.declare.rules import READ

Holder = TypeVar("Holder", bound=Hashable)
_Token = tuple[str, Condition]


class RuleList(NamedTuple):
    title: list[str]
    rules: Sequence[tuple[Rule, Conditional] | None]
    """None for a rule that varies in a loop."""


class SharedRules(Generic[Holder]):
    """Whole lists first, and then runs of rules that stand together wherever one of them does."""

    def __init__(self, lists: Mapping[Holder, RuleList], writer: RuleWriter, scope: Scope) -> None:
        self.definitions: dict[str, Code] = {}
        self._lists, self._writer, self._scope = lists, writer, scope
        self._uses: dict[Holder, dict[int, tuple[int, Code]]] = defaultdict(dict)
        """For the position at which a constant stands: how many rules it holds, and the reference."""
        alike: dict[tuple[_Token | None, ...], list[Holder]] = defaultdict(list)
        for holder, each in lists.items():
            alike[tuple(rule and (rule[1].code.flat, rule[1].condition) for rule in each.rules)].append(
                holder
            )
        whole = {t: holders for t, holders in alike.items() if len(t) > 1 and holders[1:] and all(t)}
        tokens = {h: t for t, holders in alike.items() for h in (holders[:1] if t in whole else holders)}
        for size, places in _runs(tokens):
            self._define(size, places, [holder for holder, _ in places])
        for each_tokens, holders in whole.items():
            self._define(len(each_tokens), [(holder, 0) for holder in holders], holders)

    def of(self, holder: Holder, rules: Sequence[Conditional], start: int = 0) -> list[Conditional]:
        """The rules, which begin at `start`, with a reference in the place of those that a constant holds."""
        found, at, uses = [], 0, self._uses.get(holder, {})
        while at < len(rules):
            size, reference = uses.get(start + at, (1, None))
            found.append(Conditional(reference) if reference else rules[at])
            at += size
        return found

    def _define(self, size: int, places: Sequence[tuple[Holder, int]], holders: Sequence[Holder]) -> None:
        holder, start = places[0]
        rules, codes = zip(*filter(None, self._lists[holder].rules[start : start + size]), strict=True)
        arguments = self._writer.arguments(self.of(holder, codes, start))
        if size == 1 and (rules[0] == EVENTS_RULE or (len(places) < MANY and _is_short(arguments[0]))):
            return
        if len(arguments) == 1 and isinstance(arguments[0], Name):
            reference = arguments[0]
        else:
            titles = [self._lists[each].title for each in holders]
            name = self._scope.claim(
                *_titles(rules, common_words(titles), titles[0]), noun="rules", upper=True
            )
            self.definitions[name] = listed(arguments) if size > 1 else arguments[0]
            reference = Name(name, "*" if size > 1 else "")
        for each, at in places:
            self._uses[each][at] = size, reference


def _runs(tokens: Mapping[Holder, Sequence[_Token | None]]) -> Iterator[tuple[int, list[tuple[Holder, int]]]]:
    """The length of each, and the places where it begins."""
    places: dict[_Token, list[tuple[Holder, int]]] = defaultdict(list)
    for holder, sequence in tokens.items():
        for at, token in enumerate(sequence):
            if token:
                places[token].append((holder, at))
    shared = [each for each in places.values() if each[0][0] != each[-1][0]]
    known = set(map(tuple, shared))

    def continues(starts: Sequence[tuple[Holder, int]], by: int) -> bool:
        return tuple((holder, at + by) for holder, at in starts) in known

    for starts in shared:
        if not continues(starts, -1):
            size = 1
            while continues(starts, size):
                size += 1
            yield size, starts


def _is_short(code: Code) -> bool:
    return len(code.lines("    ", ",")) == 1


def _titles(rules: Sequence[Rule], common: list[str], first_role: list[str]) -> Iterator[list[str]]:
    def targets(rule: Rule) -> list[str]:
        return words((rule.resources or rule.urls)[0])

    first = rules[0]
    verbs = set(first.verbs)
    action = ["read"] if len(verbs) > 1 and verbs <= set(READ) else words(first.verbs[0])
    action = ["manage"] if len(verbs) > 2 and not verbs <= set(READ) else action
    if len(rules) == 1:
        yield [*action, *targets(first)]
        yield [*(word for verb in first.verbs for word in words(verb)), *targets(first)]
        yield [*action, *(word for each in first.resources for word in words(each))]
        yield [*action, *words(first.groups[0] if first.groups else "")[:1], *targets(first)]
    else:
        if common:
            yield [*common, "rules"]
        yield [*targets(first), "and", *targets(rules[-1]), "rules"]
    yield [*first_role, *action, *targets(first)]
