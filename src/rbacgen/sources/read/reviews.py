"""SubjectAccessReviews, one a line, taken literally as the server takes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from rbacgen.access.authorizer import Identity
from rbacgen.errors import Location, RbacgenError
from rbacgen.model.matching import Request

_FORM = (
    'Write one a line: {"spec": {"user": "ann", "resourceAttributes": {"verb": "get", "resource": "pods"}}}'
)


# A misspelt field would silently ask another question, so unknown ones are refused.
class _Resource(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    verb: str | None = None
    group: str | None = None
    resource: str | None = None
    subresource: str | None = None
    name: str | None = None
    namespace: str | None = None
    version: str | None = None
    field_selector: Any = None
    label_selector: Any = None


class _Url(msgspec.Struct, forbid_unknown_fields=True):
    verb: str | None = None
    path: str | None = None


class _Spec(msgspec.Struct, forbid_unknown_fields=True, rename="camel"):
    user: str | None = None
    groups: tuple[str, ...] | None = None
    resource_attributes: _Resource | None = None
    non_resource_attributes: _Url | None = None
    uid: str | None = None
    extra: Any = None


class _Metadata(msgspec.Struct):
    namespace: str | None = None


class _Review(msgspec.Struct):
    spec: _Spec
    metadata: _Metadata | None = None


def read_reviews(text: str, file: str) -> Iterator[tuple[Identity, Request]]:
    decode = msgspec.json.Decoder(_Review).decode
    for number, line in enumerate(text.split("\n"), 1):
        if not line or line.isspace():
            continue
        try:
            yield _question(decode(line))
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise RbacgenError(
                f"this is no SubjectAccessReview: {error}", _FORM, Location(file, number)
            ) from None


def _question(review: _Review) -> tuple[Identity, Request]:
    spec = review.spec
    if not (spec.user or spec.groups):
        raise ValueError("it has neither a user nor groups")
    identity = Identity(spec.user or "", spec.groups or ())
    asked, url = spec.resource_attributes, spec.non_resource_attributes
    if asked is not None and url is None:
        parts = (asked.verb, asked.group, asked.resource, asked.subresource, asked.name, asked.namespace)
        verb, group, resource, subresource, name, namespace = [part or "" for part in parts]
        if review.metadata and (review.metadata.namespace or namespace) != namespace:
            raise ValueError("metadata.namespace differs from that of resourceAttributes")
        return identity, Request(verb, group, resource, subresource, name, namespace)
    if url is not None and asked is None:
        return identity, Request(url.verb or "", url=url.path or "")
    raise ValueError("it needs exactly one of resourceAttributes and nonResourceAttributes")
