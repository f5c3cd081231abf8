"""Objects that put people into groups. They are no RBAC, but a change to one changes who has access."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from rbacgen.errors import Diagnostic
from rbacgen.model.objects import Key
from rbacgen.sources.read.convert import key_of, origin_of
from rbacgen.sources.read.derived import entries, mapping_at

_AWS_AUTH = Key("ConfigMap", "kube-system", "aws-auth")


def membership(manifest: Mapping[str, Any], file: str) -> Diagnostic | None:
    """The doubt that a diff has if the other side lacks the same digest."""
    kind, group = manifest.get("kind"), str(manifest.get("apiVersion")).partition("/")[0]
    if kind == "Group" and group in ("user.openshift.io", "v1"):
        key = key_of(kind, manifest, "")._replace(namespace="")
        members: object = sorted(set(map(str, entries(manifest.get("users")))))
    # With no namespace of its own, it may well be applied to kube-system.
    elif kind == "ConfigMap" and key_of(kind, manifest, "kube-system") == _AWS_AUTH:
        key, members = _AWS_AUTH, mapping_at(manifest, "data")
    else:
        return None
    message = "it says who is in a group, and that differs between the sides"
    remedy = "Review it by hand. To see what a group may do, run: rbacgen describe Group/NAME"
    digest = json.dumps(members, sort_keys=True)
    return Diagnostic(
        message, remedy, origin_of(manifest, file), str(key), "group-members", "warning", digest
    )
