"""What changes between two sets of objects, in permissions first."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rbacgen.access.grants import Grants
from rbacgen.analyses.diff.changes import Changes, when_as_json
from rbacgen.analyses.diff.comparison import Comparison
from rbacgen.analyses.diff.facts import FactComparison
from rbacgen.analyses.diff.objects import Breaking, ObjectChange, ObjectComparison
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.conditions import Condition
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.space import SettingSpace
from rbacgen.result import Result
from rbacgen.support.text import one_or_more

if TYPE_CHECKING:
    from rbacgen.access.escalation import Chain, Held

FailOn = Literal["any", "granted", "revoked", "privileged"]
MOST_LISTED_PERMISSIONS = 200_000
USER_ROLES = frozenset(Key("ClusterRole", "", name) for name in ("admin", "edit", "view"))
"""A cluster binds these to its people, in bindings that the sources seldom hold."""


class NewChain(NamedTuple):
    """A way to hold more, through steps, that the old side did not have."""

    chain: Chain
    to_admin: bool
    """Whether it leads to all that `cluster-admin` holds."""
    condition: Condition
    """The settings in which it is new."""
    causes: Sequence[Held]
    """The permissions that open it, whether or not they are new."""
    alike: tuple[Key, ...] = ()
    """The other subjects that are bound alike, and so have it too."""

    def as_json(self, space: SettingSpace | None = None) -> dict[str, Any]:
        facts = {"alike": list(map(str, self.alike)), "toAdmin": self.to_admin}
        return self.chain.as_json() | facts | when_as_json(self.condition, space)


@dataclass(frozen=True)
class Difference(Result):
    """False when `permissions`, `objects` and `breaking` hold none but a new version. See also `fails`."""

    permissions: Changes = field(default_factory=Changes)
    objects: Sequence[ObjectChange] = ()
    breaking: Sequence[Breaking] = ()
    indirect: Changes = field(default_factory=Changes)
    """What follows in a cluster, through bindings or built-in roles, and is not in `permissions`."""
    holders: Mapping[Key, int] = field(default_factory=dict, compare=False)
    """How many subjects hold each changed role, also through aggregation."""
    releases: tuple[Release, Release] | None = None
    """The old and the new one, if they differ."""
    unmatched: Sequence[Diagnostic] = ()
    """Rules that work in the old release, and not in the new one."""
    chains: Sequence[NewChain] = ()
    fail_on: Sequence[FailOn] = ()

    def __bool__(self) -> bool:
        return bool(self.permissions or self.breaking) or any(e.kind != "version" for e in self.objects)

    @property
    def space(self) -> SettingSpace | None:
        """The settings that were compared, unless that was one on each side."""
        return self.permissions.space

    @property
    def fixed(self) -> list[str]:
        """The values of a chart that the configuration holds still in every setting."""
        return sorted({each for chart in (self.space.charts if self.space else ()) for each in chart.fixed})

    @property
    def rewires(self) -> bool:
        """Whether a binding or a ClusterRole changes, whose labels a role elsewhere may select."""
        kinds = {each.object.kind for each in self.objects if each.kind != "version"}
        return bool(self.breaking or kinds & {"ClusterRole", "ClusterRoleBinding", "RoleBinding"})

    @property
    def exit_code(self) -> int:
        return int(self.fails(self.fail_on))

    def fails(self, on: Iterable[FailOn] = ()) -> bool:
        """Whether `rbacgen diff` exits 1, with these values of `--fail-on`."""
        changes = self.permissions.joined(self.indirect)
        effects = {each.effect for each in self.objects}
        found = {
            "any": bool(self or changes or self.unmatched or self.chains),
            "granted": bool(changes.only("granted") or self.chains or "granted" in effects),
            "revoked": bool(changes.only("revoked") or self.unmatched or "revoked" in effects),
            "privileged": bool(changes.privileged() or self.chains or any(e.flags for e in self.objects)),
        }
        kinds = one_or_more(on)
        if unknown := [kind for kind in kinds if kind not in found]:
            raise RbacgenError(f"cannot fail on {unknown[0]!r}", f"Choose from {', '.join(found)}.")
        if not kinds:
            # In an upgrade the objects stay as they are, and all that changes is indirect.
            return (found["any"] if self.releases else bool(self)) or bool(self.doubts)
        return bool(self.doubts) or any(found[kind] for kind in kinds)

    def _report(self, *, grouped: bool = False) -> dict[str, Any]:
        """`grouped` gives rules with their holders, in place of single permissions."""
        direct, indirect = self.permissions, self.indirect
        if grouped:
            report: dict[str, Any] = {"groups": direct.groups_as_json()}
            report["indirectGroups"] = indirect.groups_as_json()
        elif (count := len(direct) + len(indirect)) > MOST_LISTED_PERMISSIONS:
            raise RbacgenError(
                f"{count:,} permissions change, and JSON lists at most {MOST_LISTED_PERMISSIONS:,} singly",
                "Add --grouped to get them as rules, each with its holders.",
            )
        else:
            report = {"permissions": direct.as_json()} | (
                {"indirect": indirect.as_json()} if indirect else {}
            )
        report["objects"] = [each.as_json(self.space) for each in self.objects]
        report["breaking"] = [{**each._asdict(), "object": str(each.object)} for each in self.breaking]
        if self.chains:
            report["chains"] = [each.as_json(direct.space) for each in self.chains]
        if self.holders:
            report["holders"] = {str(role): count for role, count in sorted(self.holders.items())}
        if self.releases:
            report["releases"] = {"old": str(self.releases[0]), "new": str(self.releases[1])}
            report["unmatched"] = [each.as_json() for each in self.unmatched]
        if direct.space:
            report["exhaustive"] = direct.space.exhaustive
            report |= {"supplied": list(direct.space.supplied), "fixed": self.fixed}
        return report


def by_role(old: Rbac, new: Rbac, space: SettingSpace | None = None, among: Rbac | None = None) -> Difference:
    """What each role gains and loses, and every other change to an object or a fact.

    Conditions need a `space`. If `new` is a part of a source, `among` is all of it.
    """
    roles, objects = Comparison(Grants(old), Grants(new), space), ObjectComparison(old, new, space, among)
    around = roles if among is None else Comparison(Grants(among), Grants(among), space)
    changes = [*objects.changes(), *FactComparison(around, (old.facts, new.facts)).changes()]
    return Difference(roles.of_roles(), changes, objects.breaking())


def by_subject(old: Rbac, new: Rbac, space: SettingSpace | None = None) -> Difference:
    """What each subject gains and loses, whatever the roles and bindings are called."""
    return Difference(Comparison(Grants(old), Grants(new), space).of_subjects())
