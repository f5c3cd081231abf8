"""When a subject, or some roles, allow what a program needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import NOTHING, Grants
from rbacgen.analyses.needs.kinds import Target
from rbacgen.analyses.needs.requests import Need
from rbacgen.errors import Location
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.gates import Gate
from rbacgen.model.matching import Permission
from rbacgen.model.objects import RBAC_GROUP, Key, Rule
from rbacgen.model.origin import Origin
from rbacgen.model.permission_set import PermissionSet

_ESCALATE = Rule(("escalate",), (RBAC_GROUP,), ("roles", "clusterroles"))
_BIND = Rule(("bind",), (RBAC_GROUP,), ("roles", "clusterroles"))
_SWITCH = re.compile(
    r"((rbac|roles?|bindings?|account)\.?(create|enabled?|install)|(create|install)\w*(rbac|roles?)|\brbac)$",
    re.I,
)
_EVERYBODY = Key("Group", "", "system:authenticated")


class Holder:
    """With no `subject`, all the source's own roles together, each as if it were bound."""

    def __init__(self, grants: Grants, subject: Key | None, reconciled: Sequence[Target] = ()) -> None:
        self.grants, self.subject, self._reconciled = grants, subject, reconciled
        self._is_bound = subject is not None and not subject.is_role
        self._held: dict[str, PermissionSet] = {}
        """By namespace. The empty one has what holds everywhere."""
        if subject and self._is_bound:
            keys = Identity.of(subject).keys
            self._held = {each: grants.held(keys, each) for each in ("", *grants.namespaces(keys))}
        else:
            self._held = {"": grants.held([_EVERYBODY])}
            for key in self.roles:
                held = self._held.get(key.namespace, NOTHING) | grants.of_role(key, key.namespace)
                self._held[key.namespace] = held
        self._when_allows = cache(self._worked_out)
        self._anywhere = PermissionSet.union(self._held.values())

    @cached_property
    def roles(self) -> list[Key]:
        if self.subject and self._is_bound:
            bound = (each for some in self.grants.bindings_of(self.subject).values() for each in some)
            return sorted({each.role for each in bound})
        rbac = self.grants.rbac
        own = {each.key for each in rbac.roles if not each.origin.is_builtin}
        own |= {each.role for each in rbac.bindings if not each.origin.is_builtin}
        return [self.subject] if self.subject else sorted(own)

    @cached_property
    def runs(self) -> Condition:
        """When a workload has the account, and the source has not left its RBAC to the user."""
        workloads = [e.origin.condition for e in self.grants.rbac.workloads if e.account == self.subject]
        return (any_of(workloads) if workloads else ALWAYS) & all_of(self.switches)

    @cached_property
    def switches(self) -> list[Gate]:
        """Options such as `rbac.create`, with which a user takes over the making of its roles."""
        rbac, space = self.grants.rbac, self.grants.space
        bound = self.grants.bindings_of(self.subject).values() if self.subject else ()
        made = [rbac.exists(key) for key in self.roles if self._is_own(key)]
        made += (each.condition for some in bound for each in some)
        named = (gate for gate in space.gates if _SWITCH.search(gate.name) and gate.default(None))
        return [gate for gate in named if any(space.implies(each, gate) for each in made)]

    def _is_own(self, role: Key) -> bool:
        return any(not each.origin.is_builtin for each in self.grants.rbac.versions(role))

    def when_allows(self, need: Need, *, by_any_name: bool = False) -> Condition:
        """`by_any_name` lets a rule count that is only for some names."""
        return self._when_allows(need._replace(place=Location("")), by_any_name)

    def _worked_out(self, need: Need, by_any_name: bool) -> Condition:
        def within(held: PermissionSet) -> Condition:
            rule = need.permission.as_rule()
            # Which metric is asked for may be up to the user.
            if by_any_name or (need.permission.resource == "*" and not need.feature):
                return any_of(each.condition for each in held.meeting(rule))
            return held.when_covers(rule)

        everywhere = within(self._held[""])
        if need.feature == "built-roles":
            return within(self._anywhere) | self.may_escalate
        if need.feature == "bound-roles":
            granted = self.grants.of_role(Key("ClusterRole", "", need.permission.name or ""))
            return within(self._anywhere) | all_of(~each.condition for each in granted - self._anywhere)
        if everywhere is ALWAYS or need.scope == "cluster":
            return everywhere
        if need.scope == "namespace" and self._is_bound:
            return everywhere | within(self._held.get(need.namespace, NOTHING))
        if need.scope == "watched":
            return everywhere | (within(self._anywhere) & ~self._watches_everywhere)
        return within(self._anywhere)

    @cached_property
    def may_escalate(self) -> Condition:
        return any_of(each.condition for each in self._anywhere.meeting(_ESCALATE))

    @cached_property
    def may_bind(self) -> Condition:
        """Any role."""
        return self._anywhere.when_covers(_BIND)

    def binds_unknown(self, need: Need) -> Condition:
        """When a need to bind a ClusterRole rests on rules that no source has."""
        if need.feature != "bound-roles" or self.grants.rbac.versions(
            Key("ClusterRole", "", need.permission.name or "")
        ):
            return NEVER
        return ~self._anywhere.when_covers(need.permission.as_rule())

    @cached_property
    def _watches_everywhere(self) -> Condition:
        """Then its objects may be in any namespace, and a Role in one of them is not enough."""
        rules = [Permission("watch", each.group, each.resource).as_rule() for each in self._reconciled]
        watching = {at: any_of(map(held.when_covers, rules)) for at, held in self._held.items()}
        # Unbound, a ClusterRole for the users of a kind would look like one for its controller.
        by_role = any_of(each for at, each in watching.items() if at and not self._is_bound)
        return watching[""] & ~by_role

    def unused(self, needs: Collection[Need]) -> Iterator[tuple[Permission, Key, Origin]]:
        """The grants of its own roles that share nothing with any request."""
        needed = PermissionSet({each.permission.as_rule() for each in needs})
        for role in filter(self._is_own, self.roles):
            for permission, source in self.grants.of_role(role).distinct().permissions():
                if not source.rule.origin.is_builtin and not any(needed.meeting(permission.as_rule())):
                    yield permission, role, source.rule.origin
