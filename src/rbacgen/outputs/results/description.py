"""The table of `describe`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from rbacgen.access.holdings import is_usable
from rbacgen.access.scoped import Scoped
from rbacgen.errors import RbacgenError
from rbacgen.model.grouping import USUAL_VERBS, in_reading_order
from rbacgen.model.matching import Permission, size
from rbacgen.model.objects import Rule
from rbacgen.outputs.results.tables import table
from rbacgen.outputs.results.words import FEW_NAMESPACES, caveat, places
from rbacgen.support.text import listed, printable

if TYPE_CHECKING:
    from rbacgen.commands.describe import Description

MAX_CELLS = 1_000_000
_MARKS = {True: "x", False: "(x)", None: "."}


class _Row(NamedTuple):
    target: str
    place: str
    verbs: dict[str, bool]
    """Each with whether a request can use it."""
    via: dict[str, None]

    def spelt(self, verbs: Iterable[str]) -> str:
        return ", ".join((verb or '""') if self.verbs[verb] else f"({verb})" for verb in verbs)


def description_text(description: Description) -> str:
    holder, doubts = printable(str(description.holder)), description.doubts
    members = [printable(f"Members: {listed(description.members, 50)}")] if description.members else []
    rows = _rows(description)
    if not rows:
        verdict = "has no permissions in what was read" if doubts else "has no permissions"
        return "\n\n".join([f"{holder} {verdict}.", *members, *caveat(doubts)])
    headings = ("RESOURCE", "SCOPE", *USUAL_VERBS, "OTHER", "VIA")
    parts = ["\n".join([holder, *members]), table(headings, map(_cells, rows), _narrow(rows))]
    if not all(usable for row in rows for usable in row.verbs.values()):
        parts.append("In parentheses: of no effect, as such a request has no name, or no namespace.")
    for role, namespaces, _ in description.held:
        if len(namespaces) > FEW_NAMESPACES:
            parts.append(printable(f"{role} is bound in {listed(namespaces, FEW_NAMESPACES)}."))
    return "\n\n".join([*parts, *caveat(doubts)])


def _rows(description: Description) -> list[_Row]:
    """A role that is bound in many namespaces gets its rows once."""
    by_scope: dict[tuple[str, ...], list[tuple[str, Rule]]] = defaultdict(list)
    cells = 0
    for role, namespaces, permissions in description.held:
        for scope in [namespaces] if len(namespaces) > FEW_NAMESPACES else zip(namespaces):
            by_scope[scope] += ((role.name, rule) for rule in permissions.rules)
            cells += sum(map(size, permissions.rules))
    if cells > MAX_CELLS:
        raise RbacgenError(
            f"{description.holder} has rules for {cells:,} permissions; the limit is {MAX_CELLS:,}",
            "Describe one of its roles, or ask can-i.",
        )
    is_unbound = description.holder.kind == "ClusterRole"
    rows: list[_Row] = []
    for scope, rules in sorted(by_scope.items()):
        found: dict[Permission, _Row] = {}
        for via, rule in rules:
            for target in _targets(rule):
                if target not in found:
                    found[target] = _Row(
                        target.target, "where bound" if is_unbound else places(scope), {}, {}
                    )
                found[target].via[via] = None
                for verb in rule.verbs:
                    if verb not in found[target].verbs:
                        scoped = Scoped.within(target._replace(verb=verb), scope[0])
                        found[target].verbs[verb] = is_usable(scoped, description.catalogue)
        rows += (found[target] for target in sorted(found, key=lambda each: Scoped.within(each, "").order))
    return rows


def _targets(rule: Rule) -> Iterator[Permission]:
    yield from (Permission("", *each) for each in product(rule.groups, rule.resources, rule.names or [None]))
    yield from (Permission("", url=url) for url in rule.urls)


def _cells(row: _Row) -> tuple[str, ...]:
    marks = (_MARKS[row.verbs.get(verb, row.verbs.get("*"))] for verb in USUAL_VERBS)
    others = row.spelt(sorted(verb for verb in row.verbs if verb not in USUAL_VERBS))
    return row.target, row.place, *marks, others, ", ".join(row.via)


def _narrow(rows: list[_Row]) -> Iterator[str]:
    for row in rows:
        yield f"{row.target}, {row.place}"
        yield f"  {row.spelt(in_reading_order(row.verbs))} (via {', '.join(row.via)})"
