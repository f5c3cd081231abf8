"""Why a request was denied: the grants that come closest, and the gates that would allow it."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.access.authorizer import Authorizer, Grant, Identity
from rbacgen.access.grants import Grants
from rbacgen.access.questions import as_sent
from rbacgen.catalogue import bundled
from rbacgen.model.grouping import in_words
from rbacgen.model.matching import Request, allows
from rbacgen.model.objects import user_key, user_name
from rbacgen.model.rbac import Rbac
from rbacgen.model.settings import Setting
from rbacgen.model.space import Witness
from rbacgen.support.text import printable


def gate_that_allows(rbac: Rbac, setting: Setting, identity: Identity, request: Request) -> Witness | None:
    """The fewest gates to set for the request to be allowed, in the setting's release if any will do."""
    allowed = Grants(rbac).when_allowed(identity.keys, request)
    return rbac.space.in_release(setting.release).smallest(allowed) or rbac.space.smallest(allowed)


def near_misses(authorizer: Authorizer, identity: Identity, request: Request) -> list[str]:
    """What would have allowed a denied request but for one thing, the likeliest cause first."""
    ranked = [miss for grant in authorizer.grants(*identity.keys) for miss in _differing_once(grant, request)]
    for subject in identity.keys:
        for binding in authorizer.bindings_of(subject):
            if binding.role not in authorizer.rbac and binding.namespace in ("", request.namespace):
                ranked.append((3, f"{binding.key} refers to {binding.role}, which is in none of the sources"))
    user = user_key(identity.user)
    if identity.user and not authorizer.bindings_of(user):
        namesakes = [key for key in authorizer.subjects if user.name in (key.name, str(key)) and key != user]
        hints = (
            f"--as {user_name(key)}" if key.namespace else f"the {key.kind} {key.name}"
            for key in namesakes[:3]
        )
        meant = f"; did you mean {' or '.join(hints)}?" if namesakes else ""
        ranked.append((0 if namesakes else 9, f"no binding names {user}{meant}"))
    return list(dict.fromkeys(printable(text) for _, text in sorted(ranked, key=lambda miss: miss[0])))


def _differing_once(grant: Grant, request: Request) -> Iterator[tuple[int, str]]:
    rule = grant.rule

    def miss(rank: int, difference: str) -> tuple[int, str]:
        return rank, f"{difference}: {grant.role.key} allows {in_words(rule)} ({rule.origin})"

    if grant.namespace and (grant.namespace != request.namespace or request.url is not None):
        if allows(rule, request):
            yield miss(1, _out_of_scope(request, grant.namespace))
        return
    if group := next((g for g in rule.groups if allows(rule, request._replace(group=g))), None):
        yield miss(1, f"in another API group, {group}")
    elif group is not None:
        yield miss(1, "in another API group, the core group")
    if any(allows(rule, request._replace(name=name)) for name in rule.names):
        yield miss(2, "only for certain names")
    for resource in rule.resources:
        parent, _, subresource = resource.partition("/")
        if parent == request.resource and allows(rule, request._replace(subresource=subresource)):
            if subresource == "*":
                yield miss(2, f"{resource} is no wildcard, though */{request.subresource or 'NAME'} would be")
            else:
                yield miss(
                    5 if subresource else 4, "a resource and each of its subresources are granted apart"
                )
            break
    if any(allows(rule, request._replace(verb=verb)) for verb in rule.verbs):
        yield miss(3, "with other verbs")


def _out_of_scope(request: Request, namespace: str) -> str:
    if request.url is not None:
        return "a RoleBinding never grants a URL"
    if not as_sent(request._replace(namespace=namespace), bundled()).namespace:
        return "a RoleBinding never grants a cluster-scoped resource"
    return f"only in the namespace {namespace}"
