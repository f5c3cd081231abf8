"""The fields and types of RBAC manifests, for msgspec to check quickly.

`schemas/manifest.json` says the same, and explains what these refuse. To the server a null is the zero
value of its type.
"""

from __future__ import annotations

from typing import Any

import msgspec

Text = str | None
Texts = tuple[Text, ...] | None
TextMap = dict[str, Text] | None


class _Fields(msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


class Metadata(_Fields):
    name: Text = None
    generate_name: Text = None
    namespace: Text = None
    labels: TextMap = None
    annotations: TextMap = None
    uid: Text = None
    resource_version: Text = None
    self_link: Text = None
    generation: int | None = None
    creation_timestamp: Text = None
    deletion_timestamp: Text = None
    deletion_grace_period_seconds: int | None = None
    finalizers: Texts = None
    owner_references: list[Any] | None = None
    managed_fields: list[Any] | None = None


class PolicyRule(_Fields):
    verbs: Texts = None
    api_groups: Texts = None
    resources: Texts = None
    resource_names: Texts = None
    urls: Texts = msgspec.field(default=None, name="nonResourceURLs")


class Expression(_Fields):
    key: Text = None
    operator: Text = None
    values: Texts = None


class LabelSelector(_Fields):
    match_labels: TextMap = None
    match_expressions: list[Expression | None] | None = None


class AggregationRule(_Fields):
    cluster_role_selectors: list[LabelSelector | None] | None = None


class LocalReference(_Fields):
    name: Text = None


class RoleReference(LocalReference):
    api_group: Text = None
    kind: Text = None


class SubjectReference(RoleReference):
    namespace: Text = None


class ObjectReference(LocalReference):
    api_version: Text = None
    kind: Text = None
    namespace: Text = None
    uid: Text = None
    resource_version: Text = None
    field_path: Text = None


class Manifest(_Fields, tag_field="kind"):
    api_version: Text = None
    metadata: Metadata | None = None


class Role(Manifest):
    rules: list[PolicyRule | None] | None = None


class ClusterRole(Role):
    aggregation_rule: AggregationRule | None = None


class RoleBinding(Manifest):
    role_ref: RoleReference | None = None
    subjects: list[SubjectReference | None] | None = None


class ClusterRoleBinding(RoleBinding):
    pass


class ServiceAccount(Manifest):
    automount_service_account_token: bool | None = None
    image_pull_secrets: list[LocalReference | None] | None = None
    secrets: list[ObjectReference | None] | None = None


AnyManifest = Role | ClusterRole | RoleBinding | ClusterRoleBinding | ServiceAccount
BY_KIND: dict[str, type[AnyManifest]] = {
    each.__name__: each for each in (Role, ClusterRole, RoleBinding, ClusterRoleBinding, ServiceAccount)
}
