"""A manifest of the right shape as an object of the model, with the server's defaults applied."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from rbacgen.errors import Place, RbacgenError
from rbacgen.model.facts import Namespace
from rbacgen.model.objects import (
    CLUSTER_KINDS,
    RBAC_GROUP,
    Account,
    Binding,
    Key,
    Object,
    Pairs,
    Requirement,
    Role,
    Rule,
    Selector,
    Subject,
)
from rbacgen.model.origin import Origin
from rbacgen.sources.read import typed
from rbacgen.sources.read.derived import mapping_at

# kubectl's copy of the whole manifest would make every edit show twice.
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_GENERATED_SUFFIX = "xxxxx"
_SUBJECT_GROUPS = {"ServiceAccount": "", "User": RBAC_GROUP, "Group": RBAC_GROUP}
_NO_METADATA, _NO_ROLE, _NO_SUBJECT = typed.Metadata(), typed.RoleReference(), typed.SubjectReference()


def origin_of(data: object, file: str) -> Origin:
    return Origin(file, getattr(data, "line", 0))


def key_of(kind: str, manifest: Mapping[str, Any], default_namespace: str) -> Key:
    """Works on a manifest of any shape, so that an error can name it."""
    metadata = manifest.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    name, prefix, namespace = (
        "" if value is None or isinstance(value, dict | list) else str(value)
        for value in map(metadata.get, ("name", "generateName", "namespace"))
    )
    name = name or (prefix and prefix + _GENERATED_SUFFIX)
    return Key(kind, "" if kind in CLUSTER_KINDS else namespace or default_namespace, name)


def namespace_of(manifest: Mapping[str, Any], file: str) -> Namespace:
    labels = mapping_at(manifest, "metadata", "labels")
    texts = {str(key): "" if value is None else str(value) for key, value in labels.items()}
    return Namespace(key_of("Namespace", manifest, "").name, _pairs(texts), origin_of(manifest, file))


def is_from_server(manifest: typed.AnyManifest) -> bool:
    return bool(manifest.metadata and (manifest.metadata.resource_version or manifest.metadata.uid))


def to_object(
    manifest: typed.AnyManifest, origin: Origin, lines: Sequence[int], default_namespace: str
) -> Object:
    """`lines` are those of its rules or subjects."""
    kind, metadata, file = type(manifest).__name__, manifest.metadata or _NO_METADATA, origin.file
    name = metadata.name or (metadata.generate_name and metadata.generate_name + _GENERATED_SUFFIX) or ""
    namespace = "" if kind in CLUSTER_KINDS else metadata.namespace or default_namespace
    labels = _pairs(metadata.labels) if metadata.labels else ()
    annotations = _pairs(metadata.annotations, LAST_APPLIED) if metadata.annotations else ()
    common = (kind, name, namespace, labels, annotations, origin, False)
    if isinstance(manifest, typed.RoleBinding):
        role, subjects = manifest.role_ref or _NO_ROLE, []
        for index, subject in enumerate(manifest.subjects or ()):
            each, place = subject or _NO_SUBJECT, Origin(file, lines[index])
            subjects.append(Subject(each.kind or "", each.name or "", each.namespace or "", place))
        return Binding(*common, role.kind or "", role.name or "", tuple(subjects))
    if isinstance(manifest, typed.ServiceAccount):
        pull_secrets, secrets = _names(manifest.image_pull_secrets), _names(manifest.secrets)
        return Account(*common, manifest.automount_service_account_token, pull_secrets, secrets)
    rules = [
        _rule(rule or typed.PolicyRule(), Origin(file, lines[n]))
        for n, rule in enumerate(manifest.rules or ())
    ]
    selectors = None
    if isinstance(manifest, typed.ClusterRole) and manifest.aggregation_rule:
        listed = manifest.aggregation_rule.cluster_role_selectors or ()
        selectors = tuple(_selector(each or typed.LabelSelector()) for each in listed)
    return Role(*common, tuple(rules), selectors, is_from_server(manifest))


def group_faults(binding: typed.RoleBinding) -> list[tuple[str, str, list[str | int]]]:
    """A binding's `apiGroup` fields each have one valid value, so the model doesn't keep them.

    Returns a message, a remedy and the path of the field for each that has another.
    """
    wrong: list[tuple[str, str, str, list[str | int]]] = []
    if binding.role_ref and (group := binding.role_ref.api_group) and group != RBAC_GROUP:
        wrong.append(("roleRef", group, RBAC_GROUP, ["roleRef"]))
    for index, each in enumerate(binding.subjects or ()):
        if (
            each
            and (group := each.api_group)
            and group != (wanted := _SUBJECT_GROUPS.get(each.kind or "", group))
        ):
            wrong.append((f"a {each.kind}", group, wanted, ["subjects", index]))
    if not wrong:
        return []
    return [
        (f"{what} cannot have the apiGroup {group!r}", f'Write apiGroup: "{wanted}".', [*path, "apiGroup"])
        for what, group, wanted, path in wrong
    ]


def _rule(rule: typed.PolicyRule, origin: Origin) -> Rule:
    groups, resources, names = _texts(rule.api_groups), _texts(rule.resources), _texts(rule.resource_names)
    return Rule(_texts(rule.verbs), groups, resources, names, _texts(rule.urls), origin)


def selector_of(data: Mapping[str, Any], place: Place) -> Selector:
    """A label selector in a kind that has no shape of its own here."""
    try:
        return _selector(msgspec.convert(data, typed.LabelSelector))
    except msgspec.ValidationError as error:
        raise RbacgenError(f"this is no label selector: {error}", "Correct it.", place) from None


def _selector(selector: typed.LabelSelector) -> Selector:
    expressions = (each or typed.Expression() for each in selector.match_expressions or ())
    requirements = (
        Requirement(each.key or "", each.operator or "", _texts(each.values)) for each in expressions
    )
    return Selector(_pairs(selector.match_labels or {}), tuple(requirements))


def _names(references: Sequence[typed.LocalReference | None] | None) -> tuple[str, ...]:
    return tuple([(each and each.name) or "" for each in references]) if references else ()


def _texts(values: tuple[Any, ...] | None) -> tuple[str, ...]:
    if not values:
        return ()
    return tuple([each or "" for each in values]) if None in values else values


def _pairs(mapping: Mapping[str, Any], without: str | None = None) -> Pairs:
    if without in mapping or None in mapping.values():
        mapping = {key: value or "" for key, value in mapping.items() if key != without}
    return tuple(sorted(mapping.items()))
