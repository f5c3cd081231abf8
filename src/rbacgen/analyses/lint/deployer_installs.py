"""A Kustomization or a HelmRelease with an account of its own is an installer too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rbacgen.access.grants import scopes_of
from rbacgen.analyses.lint.context import LintContext
from rbacgen.analyses.lint.installer import Install, Installer
from rbacgen.model.conditions import ALWAYS, Condition, any_of
from rbacgen.model.matching import Request
from rbacgen.model.objects import Object
from rbacgen.model.origin import Deployer
from rbacgen.model.permission_set import PermissionSet


class DeployerInstall(Install):
    """Its rights are those that the rest of the sources give it: nobody can grant themselves any."""

    is_deployer = True

    def __init__(self, context: LintContext, deployer: Deployer, objects: Sequence[Object]) -> None:
        user = ":".join(("system:serviceaccount", *(deployer.account or ())))
        mode = "helm4" if deployer.name.startswith("HelmRelease/") else "server-side"
        super().__init__(context, Installer(user, mode=mode))
        self.sent = [(each, ALWAYS) for each in objects]
        self._deployer = deployer

    def may(self, request: Request) -> Condition:
        return any_of(self._held_in(scope).when_allows(request) for scope in scopes_of(request))

    def held_for_granting(self, namespace: str) -> PermissionSet:
        return PermissionSet.union(map(self._held_in, dict.fromkeys(("", namespace))))

    def _held_in(self, scope: str) -> PermissionSet:
        if scope not in self._held:
            grants = self.context.grants
            self._held[scope] = PermissionSet.union(
                grants.of_role(each.role).narrowed(each.condition)
                for each in grants.bindings_in(self.identity.keys, [scope])
                if each.binding.origin.deployer != self._deployer
            )
        return self._held[scope]


def deployer_installs(context: LintContext) -> Iterator[Install]:
    sent: dict[Deployer, list[Object]] = defaultdict(list)
    for item in context.own:
        if (deployer := item.origin.deployer) and deployer.account:
            sent[deployer].append(item)
    return (DeployerInstall(context, deployer, objects) for deployer, objects in sent.items())
