"""The doubts of two sides. One that is the same on both hides no change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rbacgen.access.grants import Grants
from rbacgen.analyses.diff.comparison import Comparison, holders
from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import ALWAYS, NEVER, Condition
from rbacgen.model.objects import Key, Role
from rbacgen.model.origin import Origin
from rbacgen.model.space import SettingSpace
from rbacgen.sources.source import Source

OF_WHAT_WAS_READ = ("aggregation-cycle", "unknown-release", "unknown-role")
"""These doubts are about the meaning of objects that were read whole, so they need no digest."""


def unread_parts(source: Source) -> list[Diagnostic]:
    """Its doubts, and the objects that are left out because they are invalid in some settings."""
    doubts = (each for each in source.doubts if each.code not in OF_WHAT_WAS_READ)
    return [
        *doubts,
        *(each._replace(code="skipped-object", severity="error") for each in source.optional_problems),
    ]


def identity(doubt: Diagnostic) -> tuple[str, str, str]:
    """Without its place, which differs from side to side."""
    return doubt.code, doubt.object, doubt.digest or doubt.message


def condition_of(doubt: Diagnostic) -> Condition:
    return doubt.place.condition if isinstance(doubt.place, Origin) else ALWAYS


def not_among(
    doubts: Iterable[Diagnostic], others: Iterable[Diagnostic], space: SettingSpace
) -> Iterator[tuple[Diagnostic, Condition]]:
    """Each doubt that the others lack, in any setting, and in which."""
    theirs: dict[object, Condition] = defaultdict(lambda: NEVER)
    for each in others:
        theirs[identity(each)] |= condition_of(each)
    for each in doubts:
        if space.possible(alone := condition_of(each) & ~theirs[identity(each)]):
            yield each, space.simplified(alone)


def bound_to_unknown_roles(tables: Comparison, known: Iterable[Key] = ()) -> Iterator[Diagnostic]:
    """Bindings to roles that are made elsewhere grant nothing here, but may in a cluster."""
    excused = set(known)

    def bound(table: Grants) -> dict[tuple[Key, str, Key], Condition]:
        found: dict[tuple[Key, str, Key], Condition] = {}
        for role, subjects in table.by_role.items():
            for each in () if role in table.rbac or role in excused else subjects:
                key = (each.subject, each.namespace, role)
                found[key] = found.get(key, NEVER) | each.condition
        return found

    was, now = bound(tables.old), bound(tables.new)
    for side, mine, theirs in (("old", was, now), ("new", now, was)):
        for key in sorted(mine):
            if key not in theirs or (tables.space and not tables.space.implies(mine[key], theirs[key])):
                subject, namespace, role = key
                place = f" in {namespace}" if namespace else ""
                message = f"the {side} side binds it to {role}{place}, but lacks that role"
                yield Diagnostic(message, object=str(subject), code="unknown-role")


def fed_from_elsewhere(tables: Comparison) -> Iterator[Diagnostic]:
    """A new selector that finds no role here may find one in a cluster."""
    was, table = tables.old.rbac, tables.new
    for role in (each for each in table.rbac.roles if each.selectors and each.key in was):
        known = [e for old in was.versions(role.key) if isinstance(old, Role) for e in old.selectors or ()]
        added = (each for each in role.selectors or () if each not in known)
        is_idle = not all(table.aggregation.selection.matching((each,)) for each in added)
        if is_idle and any(held for _, held in holders(table, [role.key])):
            message = "the new side adds a selector that finds no role here, but may in a cluster"
            yield Diagnostic(message, object=str(role.key), code="unknown-role")
