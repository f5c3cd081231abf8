"""Rules filed by the words in their lists. A set of rules is a bit mask, so a look-up is a few `&`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, reduce
from operator import and_, or_
from typing import Any, TypeVar

from rbacgen.model.matching import Permission, Request, allows
from rbacgen.model.objects import RULE_FIELDS, Rule

T = TypeVar("T")
_WORTH_FILING = 8
_Lists = tuple[tuple[Any, ...], ...]


def positions(mask: int) -> Iterator[int]:
    """The bits that are set, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class RuleIndex:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._all = (1 << len(rules)) - 1

    def allowing(self, request: Request) -> Iterator[int]:
        """The positions of the rules that allow the request."""
        rules = self.rules
        if len(rules) <= _WORTH_FILING:
            return (at for at, rule in enumerate(rules) if allows(rule, request))
        mask = self._covering("verbs", request.verb)
        if request.url is not None:
            mask &= self._covering("urls", request.url)
        else:
            resource = (
                f"{request.resource}/{request.subresource}" if request.subresource else request.resource
            )
            listing = self._filed["resources"]
            mask &= self._covering("groups", request.group)
            mask &= self._covering("resources", resource) | listing.get(f"*/{request.subresource}", 0)
        return (at for at in positions(mask) if allows(rules[at], request))

    def near(self, rule: Rule) -> Iterator[int]:
        """The positions of all rules that share a permission with this one, and perhaps of others."""
        if rule.urls or len(self.rules) <= _WORTH_FILING:
            return iter(range(len(self.rules)))
        exact = (f for f in ("groups", "resources", "verbs") if not any("*" in w for w in getattr(rule, f)))
        masks = (reduce(or_, (self._covering(f, word) for word in getattr(rule, f)), 0) for f in exact)
        return positions(reduce(and_, masks, self._all))

    def by_verb(self, target: Permission, literal: bool = False) -> dict[str, int]:
        """For each verb that the rules spell, the mask of those that cover the target, whatever its verb."""
        look_up = self._listing if literal else self._covering
        if target.url is not None:
            mask = look_up("urls", target.url)
        else:
            mask = look_up("groups", target.group) & look_up("resources", target.resource)
            mask &= look_up("names", target.name)
        return {verb: each & mask for verb, each in self._filed["verbs"].items() if each & mask}

    def split(
        self, rule: Rule, outcome: Callable[[int], T | None], among: int | None = None, literal: bool = False
    ) -> Iterator[tuple[Rule, T]]:
        """The rule in disjoint pieces, each with the outcome for the mask of the rules that cover it.

        A piece whose outcome is None is dropped. Entries stay together unless the outcomes set them
        apart. If `literal`, a rule covers only what it spells out, so that `*` is a word like any other.
        """
        among = self._all if among is None else among
        if rule.resources:
            lists = {"groups": rule.groups, "resources": rule.resources, "names": rule.names or (None,)}
            for parts, found in self._split(lists | {"verbs": rule.verbs}, outcome, among, literal):
                groups, resources, names, verbs = parts
                yield Rule(verbs, groups, resources, names if rule.names else (), (), rule.origin), found
        if rule.urls:
            both = {"urls": rule.urls, "verbs": rule.verbs}
            for (urls, verbs), found in self._split(both, outcome, among, literal):
                yield Rule(verbs, urls=urls, origin=rule.origin), found

    def covering_sets(self, rule: Rule, among: int) -> set[int] | None:
        """For each permission of the rule, the mask of the rules that cover it. None if one has none."""
        fields = ("urls",) if rule.urls else ("groups", "resources", "names")
        found = {among}
        for field in (*fields, "verbs"):
            masks = {self._covering(field, word) for word in getattr(rule, field) or (None,)}
            found = {mask & narrower for mask in found for narrower in masks}
            if 0 in found:
                return None
        return found

    def _split(
        self, lists: dict[str, Any], outcome: Callable[[int], T | None], among: int, literal: bool
    ) -> Sequence[tuple[_Lists, T]]:
        look_up = self._listing if literal else self._covering
        masks = [{word: look_up(field, word) for word in words} for field, words in lists.items()]

        @cache
        def pieces(depth: int, mask: int) -> Sequence[tuple[_Lists, T]]:
            if not mask or depth == len(masks):
                found = outcome(mask)
                return [] if found is None else [(tuple(map(tuple, masks[depth:])), found)]
            alike: dict[int, list[Any]] = defaultdict(list)
            for word, covering in masks[depth].items():
                alike[mask & covering].append(word)
            heads: dict[tuple[_Lists, T], list[Any]] = defaultdict(list)
            for narrower, words in alike.items():
                for tail in pieces(depth + 1, narrower):
                    heads[tail] += words
            return [((tuple(words), *rest), found) for (rest, found), words in heads.items()]

        return pieces(0, among)

    def _listing(self, field: str, word: str | None) -> int:
        return self._filed[field].get(word, 0)

    def _covering(self, field: str, word: Any) -> int:
        filed = self._filed[field]
        if field == "urls":
            starts = self._url_starts.items()
            return reduce(or_, (masks.get(word[:length], 0) for length, masks in starts), filed.get(word, 0))
        mask = filed.get(word, 0) | filed.get(None if field == "names" else "*", 0)
        if field == "resources" and (subresource := word.partition("/")[2]):
            mask |= filed.get(f"*/{subresource}", 0)
        return mask

    @cached_property
    def _url_starts(self) -> dict[int, dict[str, int]]:
        """The URLs that end in `*`, by the length and the text of what stands before it."""
        starts: dict[int, dict[str, int]] = defaultdict(dict)
        for entry, mask in self._filed["urls"].items():
            if (start := entry.rstrip("*")) != entry:
                starts[len(start)][start] = starts[len(start)].get(start, 0) | mask
        return starts

    @cached_property
    def _filed(self) -> dict[str, dict[Any, int]]:
        """A rule that is for any name is filed under the name None."""
        filed: dict[str, dict[Any, int]] = {f: {} for f in RULE_FIELDS}
        for at, rule in enumerate(self.rules):
            bit = 1 << at
            lists = (rule.verbs, rule.groups, rule.resources, rule.names or (None,), rule.urls)
            for masks, words in zip(filed.values(), lists, strict=True):
                for word in words:
                    masks[word] = masks.get(word, 0) | bit
        return filed
