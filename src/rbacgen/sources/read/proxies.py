"""The resources that kube-rbac-proxy is configured to ask the authorizer for. No server serves them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rbacgen.catalogue.resource import Resource
from rbacgen.errors import RbacgenError
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.documents import documents

_VERBS = frozenset({"create", "delete", "get", "patch", "update"})
"""It turns each HTTP method into one of these."""


def proxy_resources(manifest: Mapping[str, Any]) -> Iterator[Resource]:
    """Its configuration is a file in a ConfigMap or a Secret."""
    for text in (*mapping_at(manifest, "data").values(), *mapping_at(manifest, "stringData").values()):
        if isinstance(text, str) and "resourceAttributes" in text:
            with suppress(RbacgenError):
                for document in documents(text, ""):
                    asked = mapping_at(document.data, "authorization", "resourceAttributes")
                    group, *name = (
                        str(asked.get(key) or "") for key in ("apiGroup", "resource", "subresource")
                    )
                    if name[0]:
                        in_namespace = bool(asked.get("namespace"))
                        yield Resource(
                            group, "/".join(filter(None, name)), _VERBS, in_namespace, served=False
                        )
