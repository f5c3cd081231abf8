"""`review`: who holds what, for an auditor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from rbacgen.access.escalation import ADMIN, Chain, Cut
from rbacgen.access.grants import EVERYTHING, BoundSubject
from rbacgen.access.members import Members
from rbacgen.access.privileges import is_implicit, privilege_names, scope_of
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key
from rbacgen.model.permission_set import PermissionSet
from rbacgen.result import Result
from rbacgen.sources.loading import default_specs
from rbacgen.sources.reach import ways_to
from rbacgen.sources.source import Options
from rbacgen.sources.views import View, view


class ReviewRow(NamedTuple):
    """One binding of one subject, or of one member of a group."""

    source: str
    subject: Key
    via: Key | None
    """The group through which a member holds it."""
    namespace: str
    """Empty for the whole cluster."""
    role: Key | None
    binding: Key | None
    """None, like the role, for a member of `system:masters`, who needs no binding."""
    privileges: tuple[str, ...]
    """The names of the lint checks that the role's permissions would trip there."""
    chain: Chain | None = None
    """How this binding lets its subject become cluster admin, where it does not make it one outright."""
    builtin: bool = False
    """Whether Kubernetes itself binds the subject so, to a role that the source leaves as it is."""

    def as_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "subject": str(self.subject),
            "via": self.via and str(self.via),
            "namespace": self.namespace or None,
            "role": self.role and str(self.role),
            "binding": self.binding and str(self.binding),
            "privileges": list(self.privileges),
            "chain": self.chain and self.chain.as_json(),
            "builtin": self.builtin,
        }


class SourceReview(NamedTuple):
    source: str
    rows: Sequence[ReviewRow]
    diagnostics: Sequence[Diagnostic]
    was_read: bool = True
    cuts: Sequence[Cut] = ()
    """What to take away first, so that fewer subjects can become cluster admin."""

    @property
    def doubts(self) -> list[Diagnostic]:
        return Result(diagnostics=self.diagnostics).doubts


@dataclass(frozen=True)
class Review(Result):
    date: datetime
    sources: Sequence[SourceReview]

    @property
    def rows(self) -> list[ReviewRow]:
        return [row for each in self.sources for row in each.rows]

    @property
    def exit_code(self) -> int:
        """2 if a whole source could not be read."""
        return super().exit_code if all(each.was_read for each in self.sources) else 2

    @property
    def dated(self) -> str:
        return f"{self.date:%Y-%m-%dT%H:%M:%SZ}"

    def _report(self) -> dict[str, Any]:
        doubts = [doubt.as_json() | {"source": each.source} for each in self.sources for doubt in each.doubts]
        return {
            "date": self.dated,
            "sources": [each.source for each in self.sources],
            "rows": [row.as_json() for row in self.rows],
            "cuts": [cut.as_json() | {"source": each.source} for each in self.sources for cut in each.cuts],
            "doubts": doubts,
        }


def review(
    specs: Iterable[str] | str = (), options: Options | None = None, members: Members | None = None
) -> Review:
    """Review each source on its own. One that cannot be read becomes a doubt, and stops no other."""
    options, members = options or Options(), members or Members()
    listed = default_specs(specs, options)
    reviews = []
    for spec in dict.fromkeys(listed):
        try:
            reviews.append(_of_source(spec, view([spec], options), members))
        except RbacgenError as error:
            if len(listed) == 1:
                raise
            doubts = [each._replace(code="unread-source") for each in error.problems]
            reviews.append(SourceReview(spec, (), doubts, was_read=False))
    return Review(datetime.now(UTC), reviews, diagnostics=[s for each in reviews for s in each.diagnostics])


def _of_source(name: str, seen: View, members: Members) -> SourceReview:
    table = seen.authorizer.table
    misspelt, members = members.misspelt(table), seen.members(members)
    ways = ways_to(seen, ADMIN, members)

    @cache
    def privileges(granted: PermissionSet, scope: str) -> tuple[str, ...]:
        return privilege_names(granted, "" if scope == "cluster" else scope, seen.release)

    @cache
    def is_changed(role: Key) -> bool:
        return bool(table.added_to(role, list(table.of_role(role))))

    def rows(bound: BoundSubject) -> Iterator[ReviewRow]:
        key = bound.binding.key
        held = privileges(table.of_role(bound.role, bound.namespace), scope_of(bound.namespace))
        people = members.users_in(bound.subject)
        # No members file lists everybody whom the server itself puts into a group.
        is_listed = people and not is_implicit(bound.subject)
        is_builtin = seen.is_kubernetes_own(bound) and not is_changed(bound.role)
        for subject in people if is_listed else (bound.subject, *people):
            via = None if subject == bound.subject else bound.subject
            chains = (ways.chains.get(bound.subject), ways.chains.get(subject))
            chain = next((each for each in chains if each and _uses(each, bound.binding)), None)
            yield ReviewRow(
                name, subject, via, bound.namespace, bound.role, key, held, chain, is_builtin and not via
            )

    # The built-in policy beneath is the same in every review, except where the source adds to its roles.
    relevant = [
        each for each in table.bound if seen.is_whole or not each.origin.is_builtin or is_changed(each.role)
    ]
    found = [row for bound in relevant for row in rows(bound)]
    if not any(each.subject == MASTERS_GROUP and not each.namespace for each in relevant):
        everything = privileges(EVERYTHING, "cluster")
        found += (
            ReviewRow(name, user, MASTERS_GROUP, "", None, None, everything)
            for user in members.users_in(MASTERS_GROUP)
        )
    found.sort(key=lambda row: (row.subject, row.namespace, str(row.binding), str(row.via)))
    said = seen.options.judged(*seen.diagnostics, *seen.unknown_roles(), *misspelt, *ways.accepted)
    return SourceReview(name, found, said, cuts=ways.cuts)


def _uses(chain: Chain, binding: Binding) -> bool:
    return any(use.binding is binding for hop in chain.hops for use in hop.uses)
