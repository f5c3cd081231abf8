"""Who installs the sources, and the requests in which their objects arrive."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.grants import Grants
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of, constant
from rbacgen.model.matching import Request
from rbacgen.model.objects import MASTERS, RBAC_GROUP, Binding, Key, Object, Role, Subject
from rbacgen.model.parts import conditions_of
from rbacgen.model.permission_set import PermissionSet, written

if TYPE_CHECKING:
    from rbacgen.analyses.lint.context import LintContext
    from rbacgen.sources.views import View


class InstallerMode(NamedTuple):
    sender: str
    reads_first: bool
    server_side: bool
    """Whether even a new or an unchanged object is a PATCH with its name. If not, a new one is a POST."""


MODES = {
    "helm4": InstallerMode("Helm 4", reads_first=True, server_side=True),
    "server-side": InstallerMode("a server-side apply", reads_first=False, server_side=True),
    "helm3": InstallerMode("Helm 3", reads_first=True, server_side=False),
    "apply": InstallerMode("kubectl apply", reads_first=True, server_side=False),
    "create": InstallerMode("a plain create", reads_first=False, server_side=False),
}
DEFAULT_MODE = "helm4"


@dataclass(frozen=True)
class Installer:
    """Who applies the sources. Their rights come from `cluster`, or else from the sources themselves."""

    user: str
    groups: tuple[str, ...] = ()
    cluster: View | None = None
    mode: str = DEFAULT_MODE
    """How the objects arrive: `helm4`, `server-side`, `helm3`, `apply` or `create`."""

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise RbacgenError(
                f"there is no installer mode {self.mode!r}", f"Choose from {', '.join(MODES)}."
            )


def request_for(verb: str, key: Key, *, named: bool = True, namespace: str | None = None) -> Request:
    group = "" if key.kind == "ServiceAccount" else RBAC_GROUP
    scope = key.namespace if namespace is None else namespace
    return Request(verb, group, f"{key.kind.lower()}s", "", key.name if named else "", scope)


class Install:
    """The sources, as one user would apply them."""

    is_deployer = False

    def __init__(self, context: LintContext, installer: Installer) -> None:
        self.context = context
        self.user = installer.user
        self.identity = Identity.authenticated(installer.user, installer.groups)
        self.cluster = installer.cluster
        self.mode = MODES[installer.mode]
        self._before = self.cluster.authorizer.table if self.cluster else context.grants
        self._held: dict[str, PermissionSet] = {}

    @cached_property
    def sent(self) -> list[tuple[Object, Condition]]:
        """Each object that the sources add, with when it differs from what is there."""
        if MASTERS in self.identity.groups:
            return []
        return [(item, self._when_changed(item)) for item in self.context.own if not _is_builtin(item)]

    def may(self, request: Request) -> Condition:
        return self._before.when_allowed(self.identity.keys, request)

    def held_for_granting(self, namespace: str) -> PermissionSet:
        """The server's check counts a RoleBinding's URLs too, though no request can use them."""
        if namespace not in self._held:
            bound = self._before.bindings_in(self.identity.keys, dict.fromkeys(("", namespace)))
            held = PermissionSet.union(
                self._before.of_role(each.role).narrowed(each.condition) for each in bound
            )
            self._held[namespace] = held.compacted()
        return self._held[namespace]

    def existing(self, item: Object) -> Object | None:
        return self.cluster.rbac.get(item.key) if self.cluster else None

    def is_named(self, item: Object) -> bool:
        """Whether the request that writes it carries its name, which a POST does not."""
        return self.mode.server_side or self.existing(item) is not None

    def requests(self, item: Object, changed: Condition) -> Iterator[tuple[Request, Condition]]:
        """What the authorizer is asked before any check for escalation, and when. The write comes first."""
        if self.existing(item) is None:
            yield request_for("create", item.key, named=self.mode.server_side), ALWAYS
        if self.is_named(item):
            yield request_for("patch", item.key), ALWAYS if self.mode.server_side else changed
        if self.mode.reads_first:
            yield request_for("get", item.key), ALWAYS

    @cached_property
    def after(self) -> Grants:
        """The cluster, once it holds the sources."""
        if not self.cluster:
            return self.context.grants
        return Grants(self.context.view.own_conditional.on_top_of(self.cluster.rbac))

    def _when_changed(self, item: Object) -> Condition:
        before = self.existing(item)
        if before is None or all(each is ALWAYS for each in list(conditions_of(item))[1:]):
            return constant(item != before)
        if (
            isinstance(item, Role)
            and isinstance(before, Role)
            and replace(item, rules=before.rules) == before
        ):
            ours, theirs = PermissionSet(written(item)), PermissionSet(before.rules)
            return any_of(each.condition for each in (ours - theirs) | (theirs - ours))
        if (
            isinstance(item, Binding)
            and isinstance(before, Binding)
            and replace(item, subjects=before.subjects) == before
        ):
            listed: dict[Subject, Condition] = dict.fromkeys(before.subjects, NEVER)
            for each in item.subjects:
                listed[each] = listed.get(each, NEVER) | each.origin.condition
            return any_of(~when if subject in before.subjects else when for subject, when in listed.items())
        return ALWAYS


def _is_builtin(item: Object) -> bool:
    """Whether the sources add nothing to it."""
    if isinstance(item, Role) and item.from_server and item.selectors:
        return item.origin.is_builtin
    parts = item.rules if isinstance(item, Role) else item.subjects if isinstance(item, Binding) else ()
    return all(each.origin.is_builtin for each in (item, *parts))
