"""Drift in what is no RBAC object: a namespace's Pod Security level, and the members of groups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rbacgen.analyses.diff.objects import ObjectChange
from rbacgen.analyses.drift.ownership import Ownership
from rbacgen.analyses.drift.roles import Repair, remark
from rbacgen.errors import Diagnostic
from rbacgen.model.facts import POD_SECURITY, Fact, Membership
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.support.text import listed


def compared_facts(declared: Rbac) -> list[Fact]:
    return [*(each for each in declared.namespaces if each.pod_security), *declared.memberships]


class FactDrift:
    """Only what is declared is compared. A live side with none of a kind may just not show it."""

    def __init__(self, declared: Rbac, live: Rbac, ownership: Ownership) -> None:
        self.objects: list[ObjectChange] = []
        self.repairs: list[Repair] = []
        levels = {each.key: each.pod_security for each in declared.namespaces if each.pod_security}
        members, live_members = _members(declared), _members(live)
        live_levels = {each.key: each.pod_security for each in live.namespaces}
        shown = {key.kind for key in (*live_levels, *live_members)}
        wanted = [
            key
            for key in sorted({each.key for each in compared_facts(declared)})
            if not ownership.ignores(key)
        ]
        self._unshown = [key for key in wanted if key.kind not in shown]
        for key in (key for key in wanted if key.kind in shown):
            if key in members:
                self._compare_members(key, members[key], live_members.get(key, set()))
            elif (found := live_levels.get(key)) != levels[key]:
                detail = f"its Pod Security level is declared {levels[key]}, and is {found or 'not set'}"
                self.objects.append(ObjectChange(key, "changed" if key in live_levels else "removed", detail))
                self.repairs.append(Repair(key, {"metadata": {"labels": {POD_SECURITY: levels[key]}}}))

    @property
    def remarks(self) -> Iterator[Diagnostic]:
        for kind in sorted({key.kind for key in self._unshown}):
            keys = listed([key for key in self._unshown if key.kind == kind])
            yield remark(
                "uncompared-kind", f"the live side shows no {kind}, so nothing is known of {keys}", kind
            )

    def _compare_members(self, key: Key, wanted: set[Membership], found: set[Membership]) -> None:
        for side, entries in (("live", found - wanted), ("declared", wanted - found)):
            for each in entries:
                login = f" ({each.login})" if each.login else ""
                detail = f"only {side}: {each.user}{login} in {listed(each.groups) or 'no group'}"
                self.objects.append(ObjectChange(key, "changed", detail))
        if wanted != found:
            self.repairs.append(
                _members_repair(key, sorted(each.user for each in wanted), is_missing=not found)
            )


def _members_repair(key: Key, users: list[str], is_missing: bool) -> Repair:
    """The text of `aws-auth` is not kept, so no patch can restore it."""
    if key.kind != "Group":
        return Repair(key, {})
    head = {"apiVersion": "user.openshift.io/v1", "kind": key.kind, "metadata": {"name": key.name}}
    return Repair(key, (head if is_missing else {}) | {"users": users}, is_missing)


def _members(rbac: Rbac) -> dict[Key, set[Membership]]:
    found = defaultdict(set)
    for each in rbac.memberships:
        found[each.key].add(each)
    return found
