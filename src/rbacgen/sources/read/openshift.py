"""OpenShift's Templates, and the roles and bindings of its own API group."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rbacgen.errors import Diagnostic
from rbacgen.model.objects import KINDS, RBAC_GROUP
from rbacgen.sources.read.convert import origin_of
from rbacgen.sources.read.derived import derived, entries, mapping_at
from rbacgen.sources.read.documents import LimitError

AUTHORIZATION = "authorization.openshift.io/v1"
MAX_PARAMETER_CHARACTERS = 32 * 1024 * 1024

_PARAMETER = re.compile(r"\$\{(\w+)\}|\$\{\{(\w+)\}\}", re.ASCII)
_SUBJECT_KINDS = {"SystemUser": "User", "SystemGroup": "Group"}


def processed(template: Mapping[str, Any], file: str, default_namespace: str) -> Iterator[object]:
    """Its objects as `oc process` gives them by default, and what there is to say about them.

    A parameter with no value stays as it is written.
    """
    fill = _Filler(template, file).filled
    labels = fill(mapping_at(template, "labels"))
    for original in entries(template.get("objects")):
        item = fill(original)
        if isinstance(item, dict) and item.get("kind") in KINDS and isinstance(item.get("metadata"), dict):
            metadata, written = item["metadata"], mapping_at(original, "metadata").get("namespace")
            if labels and isinstance(metadata.get("labels") or {}, dict):
                metadata["labels"] = {**(metadata.get("labels") or {}), **labels}
            if written and "${" not in str(written) and not item["kind"].startswith("Cluster"):
                if default_namespace == "default":
                    message = (
                        f"it is read in {written}, but `oc process` drops a namespace that is no parameter"
                    )
                    remedy = "Give the project that it goes to as --default-namespace."
                    yield Diagnostic(message, remedy, origin_of(item, file), "", "template-namespace", "note")
                else:
                    del metadata["namespace"]
            if item.get("apiVersion") == "v1" and item["kind"] != "ServiceAccount":
                item["apiVersion"] = AUTHORIZATION
        yield item


class _Filler:
    def __init__(self, template: Mapping[str, Any], file: str) -> None:
        parameters = map(mapping_at, entries(template.get("parameters")))
        self._values = {
            str(each.get("name")): each["value"] for each in parameters if each.get("value") is not None
        }
        self._place = origin_of(template, file)
        self._characters = 0

    def filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return derived(
                value, {_PARAMETER.sub(self._text, key): self.filled(each) for key, each in value.items()}
            )
        if isinstance(value, list):
            return [self.filled(each) for each in value]
        if not isinstance(value, str):
            return value
        text = _PARAMETER.sub(self._text, value)
        if (whole := _PARAMETER.fullmatch(value)) and whole[2]:
            # With double braces the value is JSON, if it can be read as such.
            with suppress(ValueError, RecursionError):
                return json.loads(text) if text.count("[") + text.count("{") < 200 else text
        return text

    def _text(self, found: re.Match[str]) -> str:
        value = self._values.get(found[1] or found[2], found[0])
        text = value if isinstance(value, str) else json.dumps(value)
        self._characters += len(text)
        if self._characters > MAX_PARAMETER_CHARACTERS:
            message = f"parameters expand past the limit of {MAX_PARAMETER_CHARACTERS >> 20} MiB"
            raise LimitError(message, "Split the Template.", self._place)
        return text


def as_kubernetes(manifest: Mapping[str, Any]) -> Mapping[str, Any]:
    """A role or a binding of OpenShift's group, as its server stores it."""
    converted = derived(manifest, {**manifest, "apiVersion": f"{RBAC_GROUP}/v1"})
    if not manifest["kind"].endswith("Binding"):
        # The server drops a rule that has restrictions, which RBAC cannot express.
        rules = entries(manifest.get("rules"))
        converted["rules"] = [
            _rule(each) for each in rules if not mapping_at(each).get("attributeRestrictions")
        ]
        return converted
    role = mapping_at(manifest, "roleRef")
    kind = "Role" if role.get("namespace") else "ClusterRole"
    converted["roleRef"] = derived(role, {"kind": kind, "name": role.get("name")})
    users, groups = converted.pop("userNames", None), converted.pop("groupNames", None)
    if users is None and groups is None:
        converted["subjects"] = list(map(_subject, entries(manifest.get("subjects"))))
    else:
        # These older fields win over `subjects`.
        named = (("User", users), ("Group", groups))
        converted["subjects"] = [
            {"kind": kind, "name": name} for kind, names in named for name in entries(names)
        ]
    return converted


def _rule(rule: object) -> object:
    if not isinstance(rule, dict):
        return rule
    converted = derived(rule, {key: value for key, value in rule.items() if key != "attributeRestrictions"})
    if rule.get("resources") and not rule.get("apiGroups"):
        allows_all = rule.get("verbs") == rule["resources"] == ["*"] and not rule.get("resourceNames")
        converted["apiGroups"] = ["*" if allows_all else ""]
    return converted


def _subject(subject: object) -> object:
    if not isinstance(subject, dict):
        return subject
    kind = _SUBJECT_KINDS.get(str(subject.get("kind")), subject.get("kind"))
    return derived(
        subject, {"kind": kind, "name": subject.get("name"), "namespace": subject.get("namespace")}
    )
