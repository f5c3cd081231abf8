"""Rendered manifests in a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.generated import Plan, plan_files, text_of
from rbacgen.outputs.render.layout import Layout, is_manifest_file, manifest_files, may_be_manifest_file
from rbacgen.support.disk import explained


def plan_manifests(folder: Path, rbac: Rbac, layout: Layout = "kind") -> Plan:
    """What another layout left is removed too, or its objects would be applied twice."""
    files = manifest_files(rbac, layout)
    with explained("list", folder, "Check its permissions."):
        others = [path for path in sorted(folder.glob("*.yaml")) if path.name not in files and path.is_file()]
    ours = [p for p in others if may_be_manifest_file(p.name) and is_manifest_file(p.name, text_of(p))]
    return plan_files(folder, files, is_ours=is_manifest_file)._replace(left_over=ours)


def write_manifests(
    folder: Path, rbac: Rbac, extra: Mapping[str, str] | None = None, *, layout: Layout = "kind"
) -> list[Path]:
    """Write the manifests and any `extra` files, then remove and return those that an earlier run left."""
    plan = plan_manifests(folder, rbac, layout)
    return plan._replace(files={**plan.files, **(extra or {})}).write()
