"""Will it install? The API server lets nobody grant what they do not hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.lint.finding import Family, Remark
from rbacgen.lint.index import RuleIndex
from rbacgen.lint.scene import Scene
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import Permission, permissions
from rbacgen.model.objects import MASTERS, RBAC_GROUP, Account, Binding, Key, Object, Role, Rule
from rbacgen.text import scope_in_words

if TYPE_CHECKING:
    from rbacgen.sources import View

_FULL_AUTHORITY = (Rule(("*",), ("*",), ("*",)), Rule(("*",), urls=("*",)))


@dataclass(frozen=True)
class Installer:
    """Who applies the sources. Their rights come from `cluster`, or else from the sources themselves."""

    user: str
    groups: tuple[str, ...] = ()
    cluster: View | None = None


class Install:
    """The sources of a scene, as one user would apply them."""

    def __init__(self, scene: Scene, installer: Installer) -> None:
        self.scene = scene
        self.user = installer.user
        self.identity = Identity.authenticated(installer.user, installer.groups)
        self.cluster = installer.cluster
        by_scope: dict[str, list[Rule]] = {}
        for grant in (self.cluster or scene.view).authorizer.grants(*self.identity.keys):
            by_scope.setdefault(grant.namespace, []).append(grant.rule)
        self._indexes = {scope: RuleIndex(dict.fromkeys(rules)) for scope, rules in by_scope.items()}

    @cached_property
    def checked(self) -> list[Role | Binding]:
        """The objects that the server would check. Applying what is there already writes nothing."""
        if MASTERS in self.identity.groups:
            return []
        return [
            item
            for item in self.scene.view.own
            if not isinstance(item, Account) and item != self.existing(item) and not self._is_stock(item)
        ]

    def holds(self, permission: Permission, namespace: str) -> bool:
        return any(self._indexes[s].covers(permission) for s in ("", namespace) if s in self._indexes)

    def may(self, verb: str, kind: str, name: str, namespace: str) -> bool:
        return self.holds(Permission(verb, RBAC_GROUP, f"{kind.lower()}s", name), namespace)

    def lacking(self, rules: Sequence[Rule], namespace: str) -> list[Permission]:
        wanted = dict.fromkeys(permission for rule in rules for permission in permissions(rule))
        return [permission for permission in wanted if not self.holds(permission, namespace)]

    def rules_of(self, role: Key) -> Sequence[Rule] | None:
        return self._after.rules_of(role) if role in self._after.rbac else None

    def existing(self, item: Object) -> Object | None:
        return self.cluster.rbac.get(item.key) if self.cluster else None

    @cached_property
    def _after(self) -> Authorizer:
        view = self.scene.view
        return Authorizer(view.own.on_top_of(self.cluster.rbac)) if self.cluster else view.authorizer

    def _is_stock(self, item: Role | Binding) -> bool:
        stock = self.scene.stock
        if not stock.has(item.key):
            return False
        if isinstance(item, Role):
            return not any(each.added and each.role is item for each in self.scene.written(item.key))
        return all(stock.has_subject(item, subject.key(item.namespace)) for subject in item.subjects)


INSTALLER_CHECKS: Family[Install, Remark] = Family()


@INSTALLER_CHECKS.check(
    "installer-escalation", "error", "The server's escalation check would refuse the installer"
)
def installer_escalation(install: Install) -> Iterator[Remark]:
    for item in install.checked:
        refusal = _role_refusal(item, install) if isinstance(item, Role) else _binding_refusal(item, install)
        if refusal:
            reason, facts = refusal
            yield Remark.on(item, f"the server will refuse it from {install.user}, {reason}", facts)


_Refusal = tuple[str, tuple[str, ...]] | None


def _role_refusal(role: Role, install: Install) -> _Refusal:
    before = install.existing(role)
    # The request that creates a role carries no name.
    if install.may("escalate", role.kind, role.name if before else "", role.namespace):
        return None
    aggregates = role.selectors or (isinstance(before, Role) and before.selectors)
    lacking = install.lacking(role.rules + (_FULL_AUTHORITY if aggregates else ()), role.namespace)
    why = " (an aggregated role takes all rights)" if aggregates else ""
    return _for_lack(lacking, role.namespace, f"{why}; grant that, or escalate on {role.kind.lower()}s")


def _binding_refusal(binding: Binding, install: Install) -> _Refusal:
    if install.may("bind", binding.role_kind, binding.role_name, binding.namespace):
        return None
    rules = install.rules_of(binding.role)
    if rules is None:
        return f"because {binding.role} does not exist and the installer has no bind on it", ("no role",)
    lacking = install.lacking(rules, binding.namespace)
    return _for_lack(lacking, binding.namespace, f"; grant that, or bind on {binding.role}")


def _for_lack(lacking: Sequence[Permission], namespace: str, advice: str) -> _Refusal:
    if not lacking:
        return None
    words = "; ".join(map(in_words, gather(lacking)))
    return f"who lacks {words} {scope_in_words(namespace)}{advice}", tuple(map(str, lacking))


@INSTALLER_CHECKS.check("installer-cannot-create", "note", "The installer may not write such objects at all")
def installer_cannot_create(install: Install) -> Iterator[Remark]:
    said = set()
    for item in install.checked:
        verb, name = ("patch", item.name) if install.existing(item) else ("create", "")
        lack = f"{verb} {item.kind.lower()}s {scope_in_words(item.namespace)}"
        if lack not in said and not install.may(verb, item.kind, name, item.namespace):
            said.add(lack)
            message = f"{install.user} may not {lack}, which is needed before any check for escalation"
            yield Remark.on(item, message, (lack,))


@INSTALLER_CHECKS.check(
    "installer-own-rights", "note", "The installer's rights come from the very sources that it installs"
)
def installer_own_rights(install: Install) -> Iterator[Remark]:
    if install.cluster or not install.checked:
        return
    scene = install.scene
    giving: dict[Key, Object] = {}
    for role, holders in scene.holders.items():
        for holder in (each for each in holders if each.subject in install.identity.keys):
            # A built-in binding gives nothing new, unless the sources add to its role.
            extended = (each.role for each in scene.written(role) if each.added)
            giving |= {item.key: item for item in ([holder.binding] if holder.added else extended)}
    clusters = [source.rbac for source in scene.view.sources if source.holds_bootstrap and not source.policy]
    for key, item in giving.items():
        if not any(cluster.get(key) == item for cluster in clusters):
            message = (
                f"it gives {install.user} rights that are counted as held already, so somebody else must "
                "install it first; to count only what a cluster holds, give --installer-rbac"
            )
            yield Remark.on(item, message, (install.user,))
