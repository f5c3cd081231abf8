"""A folder that `kustomize build` and `kubectl apply -k` accept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Rule
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.folder import plan_manifests
from rbacgen.outputs.render.generated import Plan, is_untouched, plan_files, sealed
from rbacgen.outputs.render.layout import Layout
from rbacgen.outputs.render.yaml_text import to_yaml
from rbacgen.outputs.transform.relocate import Placement, Relocation
from rbacgen.support.text import listed

KUSTOMIZATION = "kustomization.yaml"
_OTHER_NAMES = ("kustomization.yml", "Kustomization")
# kustomize reads its own JSON back as YAML, where U+0085 is a line break and the others are forbidden.
_MANGLED = re.compile("[\x7f-\x9f\ufffe\uffff]")
_REMEDY = "Render into a folder of its own, and list that under `resources` in your kustomization."


def write_kustomize(folder: Path, rbac: Rbac, *, layout: Layout = "kind") -> list[Path]:
    """Write the manifests and a kustomization that lists them. Returns the stale manifests it removed."""
    return plan_kustomize(folder, rbac, layout).write()


def plan_kustomize(folder: Path, rbac: Rbac, layout: Layout) -> Plan:
    for name in _OTHER_NAMES:
        if (folder / name).exists():
            message = "kustomize allows a folder only one kustomization"
            raise RbacgenError(message, _REMEDY, Location(str(folder / name)))
    _refuse_mangled_text(rbac)
    manifests = plan_manifests(folder, rbac, layout)
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": list(manifests.files),
    }
    own = plan_files(folder, {KUSTOMIZATION: sealed(to_yaml(kustomization))}, _REMEDY)
    files, refusals = {**manifests.files, **own.files}, [*own.refusals, *manifests.refusals]
    return manifests._replace(files=files, refusals=refusals)


def prefix_warnings(rbac: Rbac) -> Iterator[Diagnostic]:
    """Kustomize can be told to rename in `resourceNames`, but then renames a Lease of the same name too."""
    for item, part, names in Relocation(rbac, Placement(prefix="prefix-")).named_in_text():
        where = "resourceNames" if isinstance(part, Rule) else "a User's name"
        message = f"kustomize's namePrefix and nameSuffix would not rename {listed(names)} in {where}"
        remedy = "Use --name-prefix in their place, or patch it in the overlay."
        yield Diagnostic(message, remedy, part.origin, str(item.key), "name-not-followed", "warning")


def has_our_kustomization(folder: Path) -> bool:
    return is_untouched(folder / KUSTOMIZATION)


def _refuse_mangled_text(rbac: Rbac) -> None:
    problems = [
        Diagnostic(
            f"kustomize cannot carry the character U+{ord(found[0]):04X}",
            "Remove it, or choose another format.",
            item.origin,
            str(item.key),
        )
        for item in rbac.to_apply
        if (found := _MANGLED.search(json.dumps(to_manifest(item), ensure_ascii=False)))
    ]
    if problems:
        raise RbacgenError.of(problems)
