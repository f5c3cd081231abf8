"""What surrounds a refusal: the body of the request, or the rest of a controller's log line."""

from __future__ import annotations

import re
from typing import NamedTuple

import msgspec

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.audit.logs.events import Event
from rbacgen.model.matching import Request


class Owner(NamedTuple):
    kind: str
    group: str | None = None
    """None if the log does not say."""
    name: str = ""


class LogContext(NamedTuple):
    identity: Identity | None = None
    request: Request | None = None
    namespace: str = ""
    owners: tuple[Owner, ...] = ()
    role: tuple[str, str] | None = None
    """The kind and name of the role that a binding refers to."""
    words: frozenset[str] = frozenset()
    """Among them may be the name of the controller."""
    signer: str = ""


class _OwnerReference(msgspec.Struct, rename="camel"):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    block_owner_deletion: bool | None = None


class _Metadata(msgspec.Struct, rename="camel"):
    owner_references: list[_OwnerReference] | None = None


class _RoleRef(msgspec.Struct):
    kind: str
    name: str


class _Spec(msgspec.Struct, rename="camel"):
    signer_name: str = ""


class _Body(msgspec.Struct, rename="camel"):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    role_ref: _RoleRef | None = None
    spec: _Spec | None = None


def in_event(event: Event, identity: Identity, request: Request) -> LogContext:
    try:
        body = msgspec.json.decode(event.request_object, type=_Body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        # Only the levels Request and RequestResponse record a body, and that of a JSON patch is a list.
        body = _Body()
    owners = tuple(
        Owner(reference.kind, _group(reference.api_version), reference.name)
        for reference in body.metadata.owner_references or ()
        if reference.block_owner_deletion
    )
    role = (body.role_ref.kind, body.role_ref.name) if body.role_ref else None
    return LogContext(
        identity, request, request.namespace, owners, role, signer=body.spec.signer_name if body.spec else ""
    )


def _field(names: str) -> re.Pattern[str]:
    """A field as klog, logfmt, JSON or Go's `%#v` writes it."""
    return re.compile(rf'\b(?:{names})"?[:=] ?"?([\w./-]*)')


# controller-runtime logs the kind that it is reconciling, and an event names the object that it is about.
_RECONCILED = (_field("controllerKind|reconciler kind"), _field("controllerGroup|reconciler group"))
_INVOLVED = re.compile(
    r'(?:ObjectReference|"involvedObject": ?|"regarding": ?)\{[^{}]{0,2000}|"Event occurred".*'
)
_KIND, _API_VERSION = _field("[Kk]ind"), _field("APIVersion|apiVersion")
_IN_PROSE = re.compile(r'\bfor ([A-Z]\w+) "?([a-z0-9-]+)/')
_NAMESPACE = _field("[Nn]amespace")
_KEY = re.compile(r'\b(?:key|object)="([a-z0-9-]+)/')


def in_text(text: str) -> LogContext:
    text = text.replace("\\", "")
    prose = _IN_PROSE.search(text)
    owner = None
    if kind := _first(_RECONCILED[0], text):
        owner = Owner(kind, _first(_RECONCILED[1], text))
    elif (involved := _INVOLVED.search(text)) and (kind := _first(_KIND, involved[0])):
        version = _first(_API_VERSION, involved[0])
        owner = Owner(kind, _group(version) if version else None)
    elif prose:
        owner = Owner(prose[1])
    namespace = _first(_NAMESPACE, text) or (prose[2] if prose else _first(_KEY, text)) or ""
    words = frozenset(re.findall(r"[\w-]+", text))
    return LogContext(namespace=namespace, owners=(owner,) if owner else (), words=words)


def _first(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.search(text)
    return match[1] if match else None


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]
