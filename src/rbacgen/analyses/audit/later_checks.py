"""The checks that the server makes beside the one that a log shows, each from its release on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.audit.logs.events import Impersonated
from rbacgen.catalogue import is_enabled
from rbacgen.catalogue.checks import (
    ImpersonationMode,
    further_checks,
    impersonation_modes,
    split_impersonate_on,
)
from rbacgen.model.matching import Request
from rbacgen.model.objects import RBAC_GROUP, Rule, user_key
from rbacgen.model.release import DEFAULT_RELEASE, latest_release
from rbacgen.model.settings import parse_feature_gates
from rbacgen.sources.views import View

CERTIFICATES = "certificates.k8s.io"
_AUTHENTICATION = "authentication.k8s.io"
WRITES = ("create", "update", "patch")
_NODE_PREFIX, _NODES = "system:node:", "system:nodes"
_WEBSOCKET = "websocket"


class FollowUp(NamedTuple):
    """What a write may take besides. A log seldom shows whether it did, or for which name."""

    rule: Rule
    cluster_wide: bool = False


def _signers(verb: str) -> list[FollowUp]:
    return [FollowUp(Rule((verb,), (CERTIFICATES,), ("signers",)), cluster_wide=True)]


def _roles(verb: str, *resources: str) -> list[FollowUp]:
    return [FollowUp(Rule((verb,), (RBAC_GROUP,), resources))]


_FOLLOW_UPS = {
    (RBAC_GROUP, "roles"): _roles("escalate", "roles"),
    (RBAC_GROUP, "clusterroles"): _roles("escalate", "clusterroles"),
    (RBAC_GROUP, "rolebindings"): _roles("bind", "clusterroles", "roles"),
    (RBAC_GROUP, "clusterrolebindings"): _roles("bind", "clusterroles"),
    (CERTIFICATES, "certificatesigningrequests/approval"): _signers("approve"),
    (CERTIFICATES, "certificatesigningrequests/status"): _signers("sign"),
    (CERTIFICATES, "podcertificaterequests/status"): _signers("sign"),
    (CERTIFICATES, "clustertrustbundles"): _signers("attest"),
}


class LaterChecks:
    """For the view's release and `--feature-gates`."""

    def __init__(self, view: View) -> None:
        release, gates = view.release or DEFAULT_RELEASE, parse_feature_gates(view.options.feature_gates)
        checks = [each for each in further_checks(release) if is_enabled(each.gate, release, gates)]
        self._checks = [each for each in checks if each.code != _WEBSOCKET]
        self.websocket_needs_create = len(checks) > len(self._checks)
        newest = (each for each in further_checks(latest_release()) if each.code == _WEBSOCKET)
        self._sessions = {(v, each.group, r) for each in newest for v in each.verbs for r in each.resources}
        self._modes = [each for each in impersonation_modes(release) if is_enabled(each.gate, release, gates)]
        # A log that speaks of a mode is of a server that has it, unless the user names another one.
        self._logged_modes = self._modes if view.release else impersonation_modes(latest_release())

    def opens_a_websocket(self, request: Request) -> bool:
        return (request.verb, request.group, f"{request.resource}/{request.subresource}") in self._sessions

    def follow_ups(self, request: Request) -> list[FollowUp]:
        group, resource = request.group, request.permission.resource or ""
        if request.verb not in WRITES:
            return []
        found = list(_FOLLOW_UPS.get((group, resource), ()))
        for check in self._checks:
            if check.group == group and resource in check.resources and request.verb in check.verbs:
                verbs, checked = check.needs(request.verb, resource)
                found.append(FollowUp(Rule(tuple(verbs), (group,), (checked,)), check.cluster_wide))
        return found

    def constrained(self, constraint: str, user: str, request: Request) -> tuple[Request, ...]:
        """The two requests behind an event's `impersonationConstraint`. Empty if the release lacks it."""
        modes = (mode for mode in self._logged_modes if mode.verb == constraint)
        return next((_pair(mode, user, request) for mode in modes), ())

    def constrained_ways(self, user: str, request: Request) -> Iterator[tuple[Request, Request]]:
        """Each pair that would do in place of `impersonate`, whichever node the impersonator runs on."""
        for mode in self._modes:
            if mode.name != "associated-node" and _identity_of(user)[0] in mode.resources:
                yield _pair(mode, user, request)

    def alternatives(self, refused: Request) -> tuple[Request, ...]:
        """What would have done as well. The server names only the first way that it tried."""
        if refused.verb.startswith("associated-node:"):
            return (refused._replace(verb=refused.verb.replace("associated", "arbitrary", 1)),)
        if refused.verb.startswith("impersonate:") and refused.resource != "nodes":
            is_core = refused.resource in ("users", "groups", "serviceaccounts")
            return (refused._replace(verb="impersonate", group="" if is_core else refused.group),)
        if split := split_impersonate_on(refused.verb):
            return (
                Request("impersonate", "", "serviceaccounts" if split[0] == "serviceaccount" else "users"),
            )
        return ()


def plain_impersonation(user: str) -> Request:
    kind, namespace, name = user_key(user)
    return Request("impersonate", "", f"{kind.lower()}s", "", name, namespace)


def with_groups(way: tuple[Request, ...], user: str, groups: Iterable[str]) -> tuple[Request, ...]:
    """Each group that the impersonator asked for takes the same verb as the user."""
    added = {*Identity.authenticated(user).groups, *([_NODES] if way[0].resource == "nodes" else [])}
    of_a_group = way[0]._replace(resource="groups", namespace="")
    return (*way, *(of_a_group._replace(name=each) for each in groups if each not in added))


def of_uid_and_extras(verb: str, user: Impersonated) -> Iterator[Request]:
    """Each of these that the impersonator asked for takes the same verb as the user."""
    if user.uid:
        yield Request(verb, _AUTHENTICATION, "uids", "", user.uid)
    for key, values in (user.extra or {}).items():
        yield from (Request(verb, _AUTHENTICATION, "userextras", key, each) for each in values)


def signer_requests(verb: str, signer: str) -> tuple[Request, Request]:
    """Either will do: the signer's own name, or all of its domain."""
    request = Request(verb, CERTIFICATES, "signers", "", signer)
    return request, request._replace(name=f"{signer.partition('/')[0]}/*")


def _identity_of(user: str) -> tuple[str, str, str]:
    """The resource, name and namespace under which a constrained mode asks for the user."""
    if user.startswith(_NODE_PREFIX):
        return "nodes", user.removeprefix(_NODE_PREFIX), ""
    plain = plain_impersonation(user)
    return plain.resource, plain.name, plain.namespace


def _pair(mode: ImpersonationMode, user: str, request: Request) -> tuple[Request, Request]:
    resource, name, namespace = _identity_of(user)
    name = "*" if mode.name == "associated-node" else name
    identity = Request(mode.verb, mode.group, resource, "", name, namespace)
    return identity, request._replace(verb=mode.on(request.verb))
