"""The answers of `can-i` and `who-can` in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from rbacgen.errors import Location, where
from rbacgen.model.grouping import in_words
from rbacgen.outputs.results.tables import table
from rbacgen.outputs.results.words import FEW_NAMESPACES, caveat, places
from rbacgen.support.text import counted, printable

if TYPE_CHECKING:
    from rbacgen.access.authorizer import Grant
    from rbacgen.access.escalation import Cut
    from rbacgen.commands.questions import Answer, Holder, Holders

_MOST_MISSES = 4
_MOST_CUTS = 5


def answer_text(answer: Answer) -> str:
    user, groups = answer.identity
    lines = [
        f"Asked: {answer.question}",
        f"As: {user}, in the groups {', '.join(groups)}",
        *answer.question.notes,
    ]
    if answer.chain:
        lines += ["Not directly, but through this chain:", *(f"  {line}" for line in answer.chain.lines())]
    elif answer.allowed:
        lines += _evidence(answer.grant)
    else:
        lines += (f"Near miss: {miss}" for miss in answer.near_misses[:_MOST_MISSES])
    if answer.failed:
        lines += caveat(answer.doubts)
    head = "yes" if answer.allowed else "no, in what was read" if answer.doubts else "no"
    return "\n  ".join([head, *map(printable, lines)])


def _evidence(grant: Grant | None) -> Iterator[str]:
    if grant is None:
        yield "The group system:masters may do anything, with no binding."
        return
    facts = grant.as_json()
    yield f"Binding: {grant.binding.key}, to {grant.subject} ({grant.binding.origin})"
    yield f"Role: {grant.role.key} ({grant.role.origin})"
    yield f"Rule: {in_words(grant.rule)} ({grant.rule.origin})"
    for heading, field in (("When", "condition"), ("Because", "reason")):
        if facts[field]:
            yield f"{heading}: {facts[field]}"


def holders_text(found: Holders) -> str:
    asked = [f"Asked: {found.question or f'any access in {found.namespace}'}"]
    parts = ["\n".join(map(printable, (*asked, *(found.question.notes if found.question else ()))))]
    if rows := list(_rows(found.holders)):
        parts.append(table(("SUBJECT", "WHERE", "BINDING", "ROLE", "RULE AT"), rows, _narrow(rows)))
    else:
        parts.append("No binding that was read allows it." if found.doubts else "No binding allows it.")
    for subject, chain in found.chains:
        lines = (f"{subject}, indirectly:", *(f"  {line}" for line in chain.lines()))
        parts.append("\n".join(map(printable, lines)))
    parts += [cuts_text(found.cuts, "To close the most ways:")] if found.cuts else []
    return "\n\n".join([*parts, *caveat(found.doubts)])


def cuts_text(cuts: Sequence[Cut], heading: str) -> str:
    return "\n  ".join([heading, *map(str, cuts[:_MOST_CUTS])])


def _rows(holders: Sequence[Holder]) -> Iterator[tuple[str, ...]]:
    """One subject's bindings to one role in many namespaces make one row."""
    alike: dict[tuple[object, ...], list[Holder]] = defaultdict(list)
    for each in holders:
        grant = each.grant
        alike[each.subject, grant.subject, id(grant.role), id(grant.rule), not grant.namespace].append(each)
    # Thousands of rows share a rule.
    place = cache(where)
    for group in alike.values():
        grant = group[0].grant
        who = f"{group[0].subject}, in {group[0].via}" if group[0].via else str(group[0].subject)
        names = f", only {', '.join(grant.rule.names)}" if grant.rule.names else ""
        rest = (str(grant.role.key), place(Location(*grant.rule.origin[:2])))
        namespaces = sorted({each.grant.namespace for each in group})
        if len(namespaces) > FEW_NAMESPACES:
            yield who, places(namespaces) + names, counted(len(group), "RoleBinding"), *rest
        else:
            yield from (
                (who, places([e.grant.namespace]) + names, str(e.grant.binding.key), *rest) for e in group
            )


def _narrow(rows: list[tuple[str, ...]]) -> Iterator[str]:
    for subject, place, binding, role, origin in rows:
        yield from (f"{subject}, {place}", f"  {binding}", f"  {role} ({origin})")
