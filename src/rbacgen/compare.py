"""Compare two sources, as `rbacgen diff` does."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from rbacgen.access.diff import Difference, by_role, by_subject, changed_role_refs
from rbacgen.errors import RbacgenError
from rbacgen.model.objects import Key, Rbac
from rbacgen.sources import Options, View, load_all
from rbacgen.text import printable


def compare(
    old: str, new: str, by: Literal["role", "subject"] = "role", options: Options | None = None
) -> Difference:
    """What going from the source `old` to the source `new` grants, revokes and changes."""
    if by not in ("role", "subject"):
        raise RbacgenError(f"there is no comparison by {by!r}", 'Write by="role" or by="subject".')
    options = options or Options()
    before, after = load_all([old, new], options, layered=by == "subject")
    if by == "role":
        return _flagged(by_role(before.rbac, after.rbac))
    # Manifests have no release of their own, and the layers beneath the two sides must not differ for that.
    release = before.release or after.release
    was, now = (
        View([replace(side, release=side.release or release)], options).rbac for side in (before, after)
    )
    for subject, namespace, role in sorted(_unresolved(was) ^ _unresolved(now)):
        place = f" in {namespace}" if namespace else ""
        options.note(
            printable(f"warning: only one side binds {subject}{place} to {role}, whose rules it lacks")
        )
    for key, message in changed_role_refs(before.rbac, after.rbac):
        options.note(printable(f"warning: {key}: {message}"))
    return _flagged(by_subject(was, now))


def _unresolved(rbac: Rbac) -> set[tuple[Key, str, Key]]:
    """Bindings to roles that are made elsewhere grant nothing here, but may in a cluster."""
    return {
        (subject.key(binding.namespace), binding.namespace, binding.role)
        for binding in rbac.bindings
        if binding.role not in rbac
        for subject in binding.subjects
    }


def _flagged(difference: Difference) -> Difference:
    if not difference.permissions:
        return difference
    from rbacgen.lint import privilege_flags

    permissions = [
        each._replace(flags=privilege_flags(each.scoped)) if each.change == "granted" else each
        for each in difference.permissions
    ]
    return replace(difference, permissions=permissions)
