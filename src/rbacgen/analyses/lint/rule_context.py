"""One rule's groups, resources and verbs crossed with one another, to see which entries are of any use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rbacgen.analyses.lint.finding import Family, Severity
from rbacgen.analyses.lint.vocabulary import VERSION, Vocabulary
from rbacgen.catalogue import Resource
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.objects import Rule

Field = Literal["groups", "resources", "verbs", "names", "urls"]


class Flaw(NamedTuple):
    """An entry of a rule that matches nothing."""

    field: Field
    entry: str
    message: str
    severity: Severity | None = None
    instead: tuple[Rule, ...] = ()
    """What the entry was meant to grant. If its role grants all that anyway, the flaw is only a note."""
    advice: str = ""
    """The end of the message, which such a note leaves out."""


class RuleContext:
    """A misspelt group counts as the one that was meant, so that one slip makes one finding."""

    def __init__(self, rule: Rule, namespaced: bool, words: Vocabulary) -> None:
        self.rule = rule
        self.namespaced = namespaced
        """Whether the rule is only ever granted within a namespace."""
        self.words = words
        self.meant = {
            group: meant
            for group in rule.groups
            if group != "*" and not words.knows(group) and (meant := self._meant(group)) is not None
        }
        self.groups = list(dict.fromkeys(self.meant.get(group, group) for group in rule.groups))
        self.known_groups = [group for group in self.groups if group == "*" or words.knows(group)]
        self.matches: dict[str, Sequence[Resource]] = {
            name: [found for group in self.known_groups for found in words.matches(group, name)]
            for name in rule.resources
        }
        self.unmatched = [
            name for name, found in self.matches.items() if not found and not self._excused(name)
        ]
        """The resources that no known group of the rule has."""
        self.is_closed = all(words.is_complete(group) for group in self.groups)
        """Whether the catalogue lists all that the rule could match."""

    def is_certain(self, name: str) -> bool:
        """Whether `matches` holds all that this resource of the rule can stand for."""
        if self.is_closed:
            return True
        only_crds = all(self.words.knows(g) and not self.words.catalogue.is_open(g) for g in self.groups)
        return only_crds and "*" not in name and bool(self.matches[name])

    def takes(self, resource: Resource, verb: str) -> bool:
        """Whether anything asks for the verb on the resource. An add-on may make up verbs for its own."""
        made_up = verb not in USUAL_VERBS and resource.group not in self.words.builtin_groups
        return verb == "*" or made_up or self.words.catalogue.accepts(resource, verb)

    def _meant(self, group: str) -> str | None:
        bare = VERSION.sub("", group)
        # `example.v1` can be the name of a group, and `example.com/v1` cannot.
        if bare != group and ("/" in group or self.words.knows(bare)):
            meant = None if self.words.knows(bare) else self.words.meant_group(bare, self.rule.resources)
            return bare if meant is None else meant
        return None if "*" in group else self.words.meant_group(group, self.rule.resources)

    def _excused(self, name: str) -> bool:
        words = self.words
        return any(
            words.is_still_served(group, name)
            or any(words.catalogue.takes_any_resource(group, verb) for verb in self.rule.verbs)
            for group in self.known_groups
        )


RULE_CHECKS: Family[RuleContext, Flaw] = Family()
"""Only the first finding for each entry is reported.

Rules that differ only in plain names, or in the words of an unknown API, are judged once: see `RuleChecker`.
"""
