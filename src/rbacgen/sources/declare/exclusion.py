"""`.without(...)`: what is left of some rules, with wildcards spelt out where RBAC cannot say "all but"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from typing import Generic, TypeVar

from rbacgen.errors import Diagnostic, Location
from rbacgen.model.conditions import ALWAYS, NEVER, Condition
from rbacgen.model.grouping import in_words
from rbacgen.model.matching import Permission, covers, meet, permissions
from rbacgen.model.objects import Rule
from rbacgen.model.origin import Exclusion, Origin, caller
from rbacgen.model.parts import cases
from rbacgen.sources.declare.arguments import mistake
from rbacgen.sources.declare.spelling import KnownResources, Table, add, compact, rows_of
from rbacgen.support.text import did_you_mean

Place = TypeVar("Place")

_ADD_CRDS = "For a custom resource, start from everything(...) or rules_of(...), and give it crds=[...]."
_START_WIDER = "Take out the wider permission, and allow what should stay."


class Remainder(Generic[Place]):
    """Rules as single permissions, apart by origin and by the place where they are granted."""

    def __init__(self, rules: Iterable[tuple[Rule, Place]], known: KnownResources) -> None:
        self._known = known
        self._tables: dict[tuple[Origin, Place], Table] = {}
        self._taken: set[Permission] = set()
        for rule, place in rules:
            _enter(self._tables.setdefault((rule.origin._replace(condition=ALWAYS), place), {}), rule)

    def without(self, unwanted: Sequence[Rule]) -> list[tuple[Rule, Place]]:
        pieces = [(piece, ~piece.origin.condition) for rule in unwanted for piece in cases(rule)]
        # A wildcard that is to go whole need not be spelt out for a narrower rule beside it.
        self._take(pieces)
        exclusions = [Exclusion(piece, *caller()[:2]) for piece, _ in pieces]
        if spelt := [each for each in exclusions if self._spell_out(each.rule)]:
            self._take(pieces)
        for rule in unwanted:
            self._refuse_slips(rule)
        if not self._taken:
            raise mistake(
                f".without(...) takes nothing away: the rules do not grant {in_words(unwanted[0])}",
                "Drop it, or check its verbs and its API group.",
            )
        return [
            (rule, place)
            for (origin, place), table in self._tables.items()
            for rule in compact(table, _left_over(origin, exclusions, spelt))
        ]

    def _take(self, pieces: Sequence[tuple[Rule, Condition]]) -> None:
        """Each piece comes with the condition under which what it covers stays."""
        for table, (unwanted, otherwise) in product(self._tables.values(), pieces):
            lost = [(*key, table.pop(key)) for key in list(table) if covers(unwanted, key[0])]
            self._taken.update(permission for permission, _, _ in lost)
            add(table, ((permission, when & otherwise, releases) for permission, when, releases in lost))

    def _spell_out(self, unwanted: Rule) -> bool:
        spelt = False
        for table in self._tables.values():
            spelt |= _spell_out(table, unwanted, self._known)
            if wider := next(_too_wide((permission for permission, _ in table), unwanted), None):
                raise mistake(
                    f"{in_words(unwanted)} cannot be taken out of {wider}: RBAC has no way to say 'all but'",
                    _ADD_CRDS if _has_wildcard_target(wider) and not unwanted.names else _START_WIDER,
                )
        return spelt

    def _refuse_slips(self, unwanted: Rule) -> None:
        """A misspelt word would leave in what was meant to go, however much the other words take."""
        held = [*self._taken, *(permission for table in self._tables.values() for permission, _ in table)]
        idle_groups = set(unwanted.groups) - {"*", *(each.group for each in held)}
        idle_verbs = set(unwanted.verbs) - {"*", *(each.verb for each in held)}
        own = {each.resource for each in held if each.group == "*" or {"*", each.group} & {*unwanted.groups}}
        idle_names = {each for each in unwanted.resources if not each.startswith("*") and each not in own}
        if not (idle_groups or idle_names or idle_verbs):
            return
        known = self._known.resources
        in_groups = [each for each in known if {"*", each.group}.intersection(unwanted.groups)]
        for noun, idle, words in (
            ("API group", idle_groups, {each.group for each in known}),
            ("resource of that API group", idle_names, {each.name for each in in_groups}),
            ("verb", idle_verbs, {verb for each in known for verb in each.verbs}),
        ):
            if word := min(idle - words, default=None):
                homes = sorted({f'"{each.group}"' for each in known if each.name == word})
                if homes and idle is idle_names:
                    remedy = f"Its API group is {' or '.join(homes)}."
                elif parts := sorted(each for each in words if "*" in word and fnmatchcase(each, word)):
                    remedy = f"RBAC has no such wildcard. List them: {', '.join(parts)}."
                else:
                    remedy = did_you_mean(word, sorted(words), f"Check its spelling. {_ADD_CRDS}")
                message = f".without(...) takes nothing away for {word!r}, which is no known {noun}"
                raise mistake(message, remedy)


def with_wildcards_spelt_out(rule: Rule, unwanted: Rule, known: KnownResources) -> list[Rule]:
    """The rule in a form that `unwanted` can be taken out of, while its condition holds. Or else the rule."""
    if not (meet(rule, unwanted) and any(_too_wide(permissions(rule), unwanted))):
        return [rule]
    table: Table = {}
    _enter(table, rule)
    _spell_out(table, unwanted, known)
    spelt = [permission for permission, _ in table]
    if any(_too_wide(spelt, unwanted)) or not any(covers(unwanted, each) for each in spelt):
        return [rule]
    active = unwanted.origin.condition
    excluded = [Exclusion(unwanted, *unwanted.origin[:2])]
    rules = [
        replace(rule, origin=rule.origin.narrowed(~active)),
        *compact(table, _left_over(rule.origin._replace(condition=active), excluded, excluded)),
    ]
    return [each for each in rules if each.origin.condition is not NEVER]


def _left_over(origin: Origin, excluded: Iterable[Exclusion], spelt: Iterable[Exclusion]) -> Origin:
    """A wildcard that is spelt out gets a note, since it no longer takes in what a cluster adds."""
    notes = (
        Diagnostic(
            f"a wildcard is spelt out, so that {in_words(each.rule)} can be taken from it",
            "It now grants only the resources and verbs of the release and of the CRDs that were given.",
            Location(each.file, each.line),
            code="wildcard-spelt-out",
            severity="note",
        )
        for each in spelt
    )
    return origin._replace(excluded=(*origin.excluded, *excluded), notes=(*origin.notes, *notes))


def _enter(table: Table, rule: Rule) -> None:
    for piece in cases(rule):
        add(table, rows_of(piece, piece.origin.condition))


def _too_wide(held: Iterable[Permission], unwanted: Rule) -> Iterator[Permission]:
    """The permissions of which only a part is unwanted."""
    return (each for each in held if not covers(unwanted, each) and meet(each.as_rule(), unwanted))


def _has_wildcard_target(permission: Permission) -> bool:
    return permission.group == "*" or (permission.resource or "").startswith("*")


def _spell_out(table: Table, unwanted: Rule, known: KnownResources) -> bool:
    """Replace each wildcard that is too wide, unless nothing is known of it. Says whether there was one."""
    wide = set(_too_wide((permission for permission, _ in table), unwanted))
    # With one verb of a wildcard spelt out, the others are too: they would read as a mistake beside it.
    targets = {each[1:] for each in wide if _has_wildcard_target(each)}
    changed = False
    for wildcard, when in [key for key in table if key[0] in wide or key[0][1:] in targets]:
        spelt = [] if wildcard.url is not None else list(known.spelt_out(wildcard))
        if any(each != wildcard for each, _ in spelt):
            held = table.pop((wildcard, when))
            add(table, ((each, when, releases & held) for each, releases in spelt))
            changed = True
    return changed
