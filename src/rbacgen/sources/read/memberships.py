"""Objects that put people into groups: OpenShift's Groups, and the `aws-auth` ConfigMap of EKS."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from rbacgen.errors import Diagnostic, RbacgenError, digest_of
from rbacgen.model.facts import Membership
from rbacgen.model.objects import Key
from rbacgen.model.origin import Origin
from rbacgen.sources.read.convert import key_of, origin_of
from rbacgen.sources.read.derived import entries, mapping_at
from rbacgen.sources.read.documents import documents

AWS_AUTH = Key("ConfigMap", "kube-system", "aws-auth")
_LOGINS = {"mapRoles": "rolearn", "mapUsers": "userarn", "mapAccounts": ""}


def memberships_of(manifest: Mapping[str, Any], file: str) -> Iterator[Membership | Diagnostic]:
    kind, group = manifest.get("kind"), str(manifest.get("apiVersion")).partition("/")[0]
    if kind == "Group" and group in ("user.openshift.io", "v1"):
        key = key_of(kind, manifest, "")._replace(namespace="")
        for user in dict.fromkeys(map(str, entries(manifest.get("users")))):
            yield Membership(key, user, (key.name,), origin=origin_of(manifest, file))
    # With no namespace of its own, it may well be applied to kube-system.
    elif kind == "ConfigMap" and key_of(kind, manifest, "kube-system") == AWS_AUTH:
        origin = origin_of(manifest, file)
        for field in _LOGINS:
            text = mapping_at(manifest, "data").get(field) or ""
            try:
                yield from list(_mapped(field, text, origin))
            except RbacgenError as error:
                message = f"its {field} was not read, as {error.problems[0].message}"
                yield Diagnostic(message, "", origin, str(AWS_AUTH), "unread-members", digest=digest_of(text))


def _mapped(field: str, text: object, origin: Origin) -> Iterator[Membership]:
    if not isinstance(text, str):
        raise RbacgenError("it is not a text")
    for entry in (each for document in documents(text, origin.file) for each in entries(document.data)):
        if not _LOGINS[field]:
            # Everybody in that AWS account logs in under their own ARN, and joins no group.
            yield Membership(AWS_AUTH, f"arn:aws:iam::{entry}:*", (), f"account {entry}", origin)
            continue
        # The authenticator decodes JSON in Go, to which the case of a key means nothing.
        fields = {str(key).lower(): value for key, value in mapping_at(entry).items()}
        if not (login := fields.get(_LOGINS[field])):
            raise RbacgenError(f"an entry has no {_LOGINS[field]}")
        groups = tuple(sorted(set(map(str, entries(fields.get("groups"))))))
        yield Membership(AWS_AUTH, str(fields.get("username") or login), groups, str(login), origin)
