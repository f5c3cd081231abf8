"""Rules in words, and as the facts that a baseline records."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import permissions, size
from rbacgen.model.objects import Rule

MOST_FACTS = 5000
"""A rule of more permissions than this is one fact, so that the answer stays as small as the input."""


def facts_of(rules: Iterable[Rule]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for rule in rules:
        found |= dict.fromkeys([_whole(rule)] if size(rule) > MOST_FACTS else map(str, permissions(rule)))
    return tuple(found)


def _whole(rule: Rule) -> str:
    lists = (rule.verbs, rule.groups, rule.resources, rule.names, rule.urls)
    return " ".join(f"[{','.join(sorted(entries))}]" for entries in lists)


def gathered(rules: tuple[Rule, ...]) -> list[Rule]:
    """The same permissions, in a form that does not depend on how they were split."""
    if sum(map(size, rules)) > MOST_FACTS:
        return list(rules)
    return gather(permission for rule in rules for permission in permissions(rule))


@lru_cache(maxsize=1024)
def described(rules: tuple[Rule, ...]) -> tuple[str, tuple[str, ...]]:
    """In a few words, and as facts."""
    phrases = []
    for rule in gathered(rules):
        words = in_words(rule if len(rule.resources) <= 4 else replace(rule, resources=rule.resources[:3]))
        phrases.append(words if len(rule.resources) <= 4 else f"{words} and {len(rule.resources) - 3} more")
    return re.sub(r"\*\.\*(?!/)", "every resource", "; ".join(phrases)), facts_of(rules)
