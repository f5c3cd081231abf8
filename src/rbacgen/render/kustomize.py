"""A folder that `kustomize build` and `kubectl apply -k` accept."""

from __future__ import annotations

from pathlib import Path

from rbacgen.disk import WholeFile
from rbacgen.errors import RbacgenError
from rbacgen.model.objects import Rbac
from rbacgen.render.folder import write_manifests
from rbacgen.render.generated import refuse_foreign, sealed
from rbacgen.render.layout import objects_by_file
from rbacgen.render.yaml_text import to_yaml

KUSTOMIZATION = "kustomization.yaml"
_OTHER_NAMES = ("kustomization.yml", "Kustomization")
_REMEDY = "Render into a folder of its own, and list that under `resources` in your kustomization."


def write_kustomize(folder: Path, rbac: Rbac) -> None:
    """Write the manifests and a kustomization that lists them."""
    for name in _OTHER_NAMES:
        if (folder / name).exists():
            message = "kustomize allows a folder only one kustomization"
            raise RbacgenError(message, _REMEDY, WholeFile(str(folder / name)))
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": list(objects_by_file(rbac)),
    }
    extra = {KUSTOMIZATION: sealed(to_yaml(kustomization))}
    refuse_foreign(folder, extra, _REMEDY)
    write_manifests(folder, rbac, extra)
