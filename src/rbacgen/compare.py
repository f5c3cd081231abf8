"""Compare two sources, as `rbacgen diff` does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from rbacgen.access.diff import Difference, Doubt, by_role, by_subject, changed_role_refs
from rbacgen.errors import RbacgenError
from rbacgen.model.objects import Key, Rbac
from rbacgen.model.release import Release
from rbacgen.sources import Options, Source, View, load_all
from rbacgen.text import printable


def compare(
    old: str, new: str, by: Literal["role", "subject"] = "role", options: Options | None = None
) -> Difference:
    """What going from the source `old` to the source `new` grants, revokes and changes."""
    if by not in ("role", "subject"):
        raise RbacgenError(f"there is no comparison by {by!r}", 'Write by="role" or by="subject".')
    options = options or Options()
    before, after = load_all([old, new], options, layered=by == "subject")
    # Manifests have no release of their own, and the layers beneath the two sides must not differ for that.
    release = before.release or after.release
    doubts = [*_skipped("old", before), *_skipped("new", after)]
    if by == "role":
        difference = by_role(before.rbac, after.rbac)
    else:
        was, now = (
            View([replace(side, release=side.release or release)], options).rbac for side in (before, after)
        )
        difference = by_subject(was, now)
        doubts += [*_bound_to_unknown_roles("old", was, now), *_bound_to_unknown_roles("new", now, was)]
        for key, message in changed_role_refs(before.rbac, after.rbac):
            options.note(printable(f"warning: {key}: {message}"))
    return flagged(replace(difference, doubts=doubts), after.release or release)


def flagged(difference: Difference, release: Release | None = None) -> Difference:
    """The difference, with the privilege checks that each granted permission would trip in a release."""
    if not difference.permissions:
        return difference
    from rbacgen.lint import privilege_flags

    permissions = [
        each._replace(flags=privilege_flags(each.scoped, release)) if each.change == "granted" else each
        for each in difference.permissions
    ]
    return replace(difference, permissions=permissions)


def _skipped(side: str, source: Source) -> Iterator[Doubt]:
    for name in sorted({problem.object or source.name for problem in source.problems}):
        yield Doubt(name, f"the {side} side has a version that was skipped")


def _bound_to_unknown_roles(side: str, rbac: Rbac, other: Rbac) -> Iterator[Doubt]:
    """Bindings to roles that are made elsewhere grant nothing here, but may in a cluster."""
    for subject, namespace, role in sorted(_unresolved(rbac) - _unresolved(other)):
        place = f" in {namespace}" if namespace else ""
        yield Doubt(str(subject), f"the {side} side binds it to {role}{place}, but lacks that role")


def _unresolved(rbac: Rbac) -> set[tuple[Key, str, Key]]:
    return {
        (subject.key(binding.namespace), binding.namespace, binding.role)
        for binding in rbac.bindings
        if binding.role not in rbac
        for subject in binding.subjects
    }
