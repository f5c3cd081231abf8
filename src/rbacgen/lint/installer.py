"""Will it install? The API server lets nobody grant what they do not hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rbacgen.access.authorizer import MASTERS, Authorizer, Identity
from rbacgen.lint.finding import Remark
from rbacgen.lint.index import RuleIndex
from rbacgen.lint.scene import SCENE_CHECKS, Scene
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import Permission, permissions
from rbacgen.model.objects import RBAC_GROUP, Account, Binding, Key, Object, Role, Rule

if TYPE_CHECKING:
    from rbacgen.sources import View

INSTALLER_CHECKS = ("installer-escalation", "installer-cannot-create")
_FULL_AUTHORITY = (Rule(("*",), ("*",), ("*",)), Rule(("*",), urls=("*",)))


@dataclass(frozen=True)
class Installer:
    """Who applies the sources. Their rights come from `cluster`, or else from the sources themselves."""

    user: str
    groups: tuple[str, ...] = ()
    cluster: View | None = None


class _Rights:
    def __init__(self, scene: Scene, installer: Installer) -> None:
        self.user = installer.user
        self._before = installer.cluster.rbac if installer.cluster else None
        self._after = (
            Authorizer(scene.view.own.on_top_of(self._before)) if self._before else scene.view.authorizer
        )
        identity = Identity.authenticated(installer.user, installer.groups)
        by_scope: dict[str, list[Rule]] = {}
        for grant in (installer.cluster or scene.view).authorizer.grants(*identity.keys):
            by_scope.setdefault(grant.namespace, []).append(grant.rule)
        self._indexes = {scope: RuleIndex(dict.fromkeys(rules)) for scope, rules in by_scope.items()}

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
        return self._before.get(item.key) if self._before else None


def _to_install(scene: Scene) -> Iterator[tuple[Role | Binding, _Rights]]:
    installer = scene.installer
    if installer and MASTERS not in installer.groups:
        rights = _Rights(scene, installer)
        for item in scene.view.own:
            # Applying what is there already writes nothing.
            if not isinstance(item, Account) and item != rights.existing(item) and not _is_stock(scene, item):
                yield item, rights


def _is_stock(scene: Scene, item: Role | Binding) -> bool:
    if not scene.stock.has(item.key):
        return False
    if isinstance(item, Role):
        return not any(each.added and each.role is item for each in scene.written(item.key))
    return all(scene.stock.has_subject(item, subject.key(item.namespace)) for subject in item.subjects)


@SCENE_CHECKS.check(
    "installer-escalation", "error", "The server's escalation check would refuse the installer"
)
def installer_escalation(scene: Scene) -> Iterator[Remark]:
    for item, rights in _to_install(scene):
        refusal = _role_refusal(item, rights) if isinstance(item, Role) else _binding_refusal(item, rights)
        if refusal:
            reason, facts = refusal
            message = f"the server will refuse it from {rights.user}, {reason}"
            yield Remark.on(item, message, facts)


_Refusal = tuple[str, tuple[str, ...]] | None


def _role_refusal(role: Role, rights: _Rights) -> _Refusal:
    before = rights.existing(role)
    # The request that creates a role carries no name.
    if rights.may("escalate", role.kind, role.name if before else "", role.namespace):
        return None
    aggregates = role.selectors or (isinstance(before, Role) and before.selectors)
    lacking = rights.lacking(role.rules + (_FULL_AUTHORITY if aggregates else ()), role.namespace)
    why = " (an aggregated role takes all rights)" if aggregates else ""
    return _for_lack(lacking, role.namespace, f"{why}; grant that, or escalate on {role.kind.lower()}s")


def _binding_refusal(binding: Binding, rights: _Rights) -> _Refusal:
    if rights.may("bind", binding.role_kind, binding.role_name, binding.namespace):
        return None
    rules = rights.rules_of(binding.role)
    if rules is None:
        return f"because {binding.role} does not exist and the installer has no bind on it", ("no role",)
    lacking = rights.lacking(rules, binding.namespace)
    return _for_lack(lacking, binding.namespace, f"; grant that, or bind on {binding.role}")


def _for_lack(lacking: Sequence[Permission], namespace: str, advice: str) -> _Refusal:
    if not lacking:
        return None
    words = "; ".join(map(in_words, gather(lacking)))
    scope = f"in {namespace}" if namespace else "cluster-wide"
    return f"who lacks {words} {scope}{advice}", tuple(map(str, lacking))


@SCENE_CHECKS.check("installer-cannot-create", "note", "The installer may not write such objects at all")
def installer_cannot_create(scene: Scene) -> Iterator[Remark]:
    said = set()
    for item, rights in _to_install(scene):
        verb, name = ("patch", item.name) if rights.existing(item) else ("create", "")
        if (verb, item.kind, item.namespace) not in said and not rights.may(
            verb, item.kind, name, item.namespace
        ):
            said.add((verb, item.kind, item.namespace))
            lack = (
                f"{verb} {item.kind.lower()}s {f'in {item.namespace}' if item.namespace else 'cluster-wide'}"
            )
            message = f"{rights.user} may not {lack}, which is needed before any check for escalation"
            yield Remark.on(item, message, (lack,))
