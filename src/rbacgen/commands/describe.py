"""`describe`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rbacgen.access.holdings import Holding, by_permission, find_holder, held_by
from rbacgen.access.members import Members
from rbacgen.catalogue import Catalogue
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import Key
from rbacgen.result import Result
from rbacgen.sources.views import View
from rbacgen.support.text import one_or_more

MAX_LISTED_PERMISSIONS = 250_000


@dataclass(frozen=True)
class Description(Result):
    holder: Key
    groups: Sequence[Key]
    """The groups whose permissions count as the holder's."""
    members: Sequence[Key]
    """The users in it, if it is a group and they are known."""
    held: Sequence[Holding]
    catalogue: Catalogue

    def _report(self) -> dict[str, Any]:
        """Where the list would be too long, a permission names one of `namespaceSets`, not a namespace."""
        sizes = [each.permissions.count() for each in self.held]
        if sum(sizes) > MAX_LISTED_PERMISSIONS:
            raise RbacgenError(
                f"{self.holder} holds {sum(sizes):,} permissions; the limit is {MAX_LISTED_PERMISSIONS:,}",
                "Use the text format, or describe one of its roles.",
            )
        whole = sum(size * len(each.namespaces) for size, each in zip(sizes, self.held, strict=True))
        single: list[Holding] = []
        shared: dict[tuple[str, ...], list[Holding]] = defaultdict(list)
        for each in self.held:
            is_shared = whole > MAX_LISTED_PERMISSIONS and len(each.namespaces) > 1
            (shared[each.namespaces] if is_shared else single).append(each)
        permissions = self._listed(single)
        for at, held in enumerate(shared.values()):
            first = (each._replace(namespaces=each.namespaces[:1]) for each in held)
            permissions += (each | {"namespace": None, "namespaceSet": at} for each in self._listed(first))
        return {
            "holder": str(self.holder),
            "groups": list(map(str, self.groups)),
            "members": list(map(str, self.members)),
            "permissions": permissions,
            "namespaceSets": list(shared),
        }

    def _listed(self, held: Iterable[Holding]) -> list[dict[str, Any]]:
        found = by_permission(held, self.holder)
        return [{**scoped.as_json(), "via": list(map(str, roles))} for scoped, roles in found.items()]


def describe(
    view: View,
    who_or_role: str,
    *,
    namespace: str = "",
    groups: Iterable[str] = (),
    members: Members | None = None,
) -> Description:
    """All that a subject or a role may do. `groups` and `members` add groups that the subject is in."""
    table, groups = view.authorizer.table, one_or_more(groups)
    said, members = (members or Members()).misspelt(table), view.members(members)
    holder = find_holder(view.authorizer, who_or_role, namespace, members.users, may_be_unbound=bool(groups))
    if holder.is_role and groups:
        raise RbacgenError(f"{holder} is a role, and is in no group", "Leave --as-group out.")
    subjects = () if holder.is_role else members.keys_of(holder, groups)
    asked = [holder, *members.groups_of(holder), *(Key("Group", "", name) for name in groups)]
    if subjects and not any(map(table.bindings_of, asked)):
        said.append(Diagnostic(f"no binding names {holder}", code="unbound-subject", severity="note"))
    said += view.unknown_roles(lambda each: each.subject in subjects)
    return Description(
        holder,
        [each for each in subjects if each != holder],
        members.users_in(holder),
        held_by(table, holder, subjects),
        view.catalogue,
        diagnostics=view.options.judged(*view.diagnostics, *said),
    )
