"""An audit event, and the request that the authorizer was asked about."""

from __future__ import annotations

from http import HTTPStatus
from typing import Annotated
from urllib.parse import parse_qs, unquote

import msgspec

from rbacgen.model.matching import Request

_VERBS_WITH_A_BODY = frozenset({"create", "update", "patch"})
_VERBS_ON_A_COLLECTION = frozenset({"create", "deletecollection"})


class UserInfo(msgspec.Struct, frozen=True, gc=False):
    username: str = ""
    groups: tuple[str, ...] | None = None


class Impersonated(UserInfo, frozen=True, gc=False):
    uid: str | None = None
    extra: dict[str, list[str]] | None = None

    @property
    def plain(self) -> UserInfo:
        """What RBAC knows a user by. The extras may differ in every request."""
        return UserInfo(self.username, self.groups)


class ObjectRef(msgspec.Struct, rename="camel", gc=False):
    resource: str = ""
    api_group: str | None = None
    subresource: str | None = None
    name: str | None = None
    namespace: str | None = None


class Status(msgspec.Struct, frozen=True, gc=False):
    code: int = 0
    message: str | None = None


class Annotations(msgspec.Struct, frozen=True, gc=False):
    decision: str | None = msgspec.field(name="authorization.k8s.io/decision", default=None)
    reason: str | None = msgspec.field(name="authorization.k8s.io/reason", default=None)


class Authentication(msgspec.Struct, rename="camel", gc=False):
    impersonation_constraint: str | None = None


class Event(msgspec.Struct, rename="camel", gc=False):
    """The fields of `audit.k8s.io/v1` that bear on RBAC. The decoder skips the rest without building it."""

    verb: str
    user: UserInfo
    audit_id: str = msgspec.field(name="auditID", default="")
    stage: str = ""
    uri: str = msgspec.field(name="requestURI", default="")
    impersonated_user: Impersonated | None = None
    authentication_metadata: Authentication | None = None
    object_ref: ObjectRef | None = None
    response_status: Status | None = None
    annotations: Annotations | None = None
    request_object: msgspec.Raw = msgspec.Raw(b"null")
    time: str | None = msgspec.field(name="requestReceivedTimestamp", default=None)
    last_time: str | None = msgspec.field(name="lastSeen", default=None)
    count: Annotated[int, msgspec.Meta(ge=1)] = 1
    """How many requests it stands for, in a log that was reduced."""

    def __post_init__(self) -> None:
        if not (self.uri or self.object_ref):
            raise ValueError("the event names neither an object nor a URI")
        if not self.user.username and self.response_status and _got_past_login(self.response_status.code):
            raise ValueError("the event names no user")


def _got_past_login(code: int) -> bool:
    return HTTPStatus.OK <= code < HTTPStatus.BAD_REQUEST or code == HTTPStatus.FORBIDDEN


# Not strict, since a collector may have turned the status code into text.
decode_event = msgspec.json.Decoder(Event, strict=False).decode


def request_of(event: Event) -> Request:
    """The attributes as authorization saw them, before the server filled in more from the body."""
    verb, ref = event.verb, event.object_ref
    if ref is None or not ref.resource:
        return request_at(verb, event.uri)
    name, namespace = ref.name or "", ref.namespace or ""
    if verb in _VERBS_ON_A_COLLECTION and not ref.subresource:
        name = ""
    if namespace and verb in _VERBS_WITH_A_BODY:
        path = event.uri.partition("?")[0]
        if "/namespaces/" not in path and f"/{ref.resource}" in path:
            namespace = ""
    return Request(verb, ref.api_group or "", ref.resource, ref.subresource or "", name, namespace)


def request_at(verb: str, uri: str) -> Request:
    """Read a URI as the server does. It is a URL, unless something stripped the event of its `objectRef`."""
    path, _, query = uri.partition("?")
    path = unquote(path)
    match path.strip("/").split("/"):
        case ["api", _, *parts] if parts:
            group = ""
        case ["apis", group, _, *parts] if parts:
            pass
        case _:
            return Request(verb, url=path)
    if parts[0] in ("watch", "proxy") and len(parts) > 1:
        parts = parts[1:]
    namespace = parts[1] if parts[0] == "namespaces" and len(parts) > 1 else ""
    if namespace and len(parts) > 2 and parts[2] not in ("status", "finalize"):
        parts = parts[2:]
    resource, name, subresource = (*parts, "", "")[:3]
    if not name and verb in ("list", "watch"):
        terms = (term.partition("=") for term in parse_qs(query).get("fieldSelector", [""])[0].split(","))
        name = next((value.removeprefix("=") for field, _, value in terms if field == "metadata.name"), "")
    return Request(verb, group, resource, "" if verb == "proxy" else subresource, name, namespace)


def allowed_by_another_authorizer(event: Event) -> bool:
    """Whether the Node authorizer or a webhook let the request in."""
    notes = event.annotations or Annotations()
    if notes.reason is None:
        # The Node authorizer gives an empty reason, which some collectors drop.
        return (event.impersonated_user or event.user).username.startswith("system:node:")
    return notes.decision == "allow" and not notes.reason.startswith("RBAC:")
