"""Permissions that Kubernetes checks although discovery does not list them."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.catalogue.resource import IMPERSONATION_MODES, Resource
from rbacgen.model.release import Release

_AUTHENTICATION = "authentication.k8s.io"
_CERTIFICATES = "certificates.k8s.io"
_RBAC = "rbac.authorization.k8s.io"

_READ = "get list watch"
# The kubelet takes the verb from the HTTP method.
_HTTP = "create delete get patch update"

# A metrics adapter makes up its own resource names.
OPEN_GROUPS = frozenset({"custom.metrics.k8s.io", "external.metrics.k8s.io"})

# With this verb, a node asks for a token's audience as if it were a resource of the core group.
_AUDIENCE_VERB = "request-serviceaccounts-token-audience"

_FURTHER_VERBS = {
    ("", "nodes"): {"proxy"},
    ("", "serviceaccounts"): {"impersonate"},
    (_RBAC, "clusterroles"): {"bind", "escalate"},
    (_RBAC, "roles"): {"bind", "escalate"},
    ("extensions", "podsecuritypolicies"): {"use"},
    ("policy", "podsecuritypolicies"): {"use"},
    ("security.openshift.io", "securitycontextconstraints"): {"use"},
}


def _checked(group: str, name: str, verbs: str, *, namespaced: bool = False, kind: str = "") -> Resource:
    return Resource(group, name, frozenset(verbs.split()), namespaced, kind, served=False)


_ALWAYS = (
    _checked("", "users", "impersonate"),
    _checked("", "groups", "impersonate"),
    _checked(_AUTHENTICATION, "uids", "impersonate"),
    # Only ever asked for with a key after it, so it has no verb of its own.
    _checked(_AUTHENTICATION, "userextras", ""),
    _checked(_CERTIFICATES, "signers", "approve attest sign"),
    _checked(_CERTIFICATES, "certificatesigningrequests/nodeclient", "create"),
    _checked(_CERTIFICATES, "certificatesigningrequests/selfnodeclient", "create"),
    *(_checked("", f"nodes/{path}", _HTTP) for path in ("checkpoint", "log", "metrics", "spec", "stats")),
    # OpenShift's admission asks for these two.
    _checked("discovery.k8s.io", "endpointslices/restricted", "create", namespaced=True),
    _checked("", "endpoints/restricted", "create", namespaced=True),
    _checked("metrics.k8s.io", "nodes", _READ, kind="NodeMetrics"),
    _checked("metrics.k8s.io", "pods", _READ, namespaced=True, kind="PodMetrics"),
)

_SINCE_1_32 = tuple(
    _checked("", f"nodes/{path}", _HTTP) for path in ("configz", "healthz", "pods", "statusz")
)

# These came after 1.34. Its catalogue stands in for all later releases, so it must not call them mistakes.
_LATER_THAN = Release(1, 34)
_LATER = (
    _checked(_AUTHENTICATION, "users", "impersonate:user-info"),
    _checked(_AUTHENTICATION, "groups", "impersonate:user-info"),
    _checked(_AUTHENTICATION, "uids", "impersonate:user-info"),
    _checked(_AUTHENTICATION, "serviceaccounts", "impersonate:serviceaccount", namespaced=True),
    _checked(_AUTHENTICATION, "nodes", "impersonate:arbitrary-node impersonate:associated-node"),
    _checked(_AUTHENTICATION, "admissionReviewAPIGroups", "attest"),
    _checked("resource.k8s.io", "resourceclaims/binding", "patch update", namespaced=True),
    _checked(
        "resource.k8s.io",
        "resourceclaims/driver",
        "arbitrary-node:patch arbitrary-node:update associated-node:patch associated-node:update",
        namespaced=True,
    ),
)


def never_served(release: Release) -> tuple[Resource, ...]:
    """What is checked in `release` under a fixed name."""
    return (
        *_ALWAYS,
        *(_SINCE_1_32 if release >= Release(1, 32) else ()),
        *(_LATER if release >= _LATER_THAN else ()),
    )


def as_checked(resource: Resource, release: Release) -> Iterator[Resource]:
    """A resource with the verbs that discovery leaves out, and then its `/finalizers`."""
    if resource.subresource or not resource.served:
        yield resource
        return
    verbs = resource.verbs.union(_FURTHER_VERBS.get((resource.group, resource.name), ()))
    if resource.group in OPEN_GROUPS:
        yield resource._replace(verbs=verbs.union(_READ.split()))
        return
    if "patch" in verbs:
        # A server-side apply that makes the object is also checked as a create.
        verbs |= {"create"}
    if "delete" in verbs and release >= Release(1, 32):
        verbs |= {"unsafe-delete-ignore-read-errors"}
    yield resource._replace(verbs=verbs)
    yield _checked(resource.group, f"{resource.name}/finalizers", "update", namespaced=resource.namespaced)


def freely_named(group: str, name: str, release: Release) -> Resource | None:
    """A resource whose name is the user's to choose: a metric, or the key of an impersonated extra."""
    parent, _, key = name.partition("/")
    if not parent or "*" in name:
        return None
    if group in OPEN_GROUPS:
        return _checked(group, name, _READ, namespaced=True)
    # The key travels in the name of an HTTP header, and the server reads that in lower case.
    if (group, parent) == (_AUTHENTICATION, "userextras") and key and key == key.lower():
        modes = IMPERSONATION_MODES if release >= _LATER_THAN else ()
        return _checked(group, name, " ".join(["impersonate", *(f"impersonate:{mode}" for mode in modes)]))
    return None


def takes_any_resource(group: str, verb: str, release: Release) -> bool:
    return (group, verb) == ("", _AUDIENCE_VERB) and release >= Release(1, 33)
