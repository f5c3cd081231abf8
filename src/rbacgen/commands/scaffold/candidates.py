"""The places in a repository that look as if they held RBAC. Nothing is run or loaded."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.sources.read.files import SKIPPED_FOLDERS, files_at
from rbacgen.sources.read.go_files import go_paths
from rbacgen.sources.read.kustomizations import KUSTOMIZATION_NAMES
from rbacgen.sources.read.manifests import read_files
from rbacgen.support.disk import read_bytes

_NOT_SHIPPED = {
    *("docs", "examples", "fixtures", "hack", "rbac-fixtures", "samples"),
    *("test", "testdata", "tests", "third_party", "vendor"),
}
_RBAC = re.compile(rb"kind\W{1,4}(Cluster)?Role|rbac\.authorization\.k8s\.io")
_RBAC_OBJECT = re.compile(rb"""(?m)^[ -]*"?apiVersion"?: *["']?rbac\.authorization\.k8s\.io/""")
_MARKER = re.compile(rb"//\s*\+kubebuilder:rbac:")
_LIBRARY = re.compile(rb"""(?m)^type: *["']?library""")
_DEPENDENCIES = re.compile(rb"(?m)^dependencies:")


class Candidates(NamedTuple):
    """Sources as a configuration writes them, each kind with its likeliest first."""

    charts: list[str]
    kustomizations: list[str]
    manifests: list[str]
    """Files that no chart and no kustomization stands above."""
    markers: list[str]


def candidates(root: Path) -> Candidates:
    charts, kustomizations, files = list[Path](), list[Path](), list[Path]()
    for folder, names in _folders(root):
        if "Chart.yaml" in names:
            charts += [folder.relative_to(root)] if _may_install_rbac(folder) else []
            continue
        kustomizations += [folder.relative_to(root)] if set(names) & set(KUSTOMIZATION_NAMES) else []
        manifests = (folder / name for name in sorted(names) if name.endswith((".yaml", ".yml", ".json")))
        files += (file.relative_to(root) for file in manifests if _holds(file, _RBAC_OBJECT))
    # config/default is what kubebuilder deploys, and a base is only a part of what an overlay does.
    kustomizations.sort(key=lambda path: (path.name != "default", "base" in path.name, len(path.parts)))
    built = set(kustomizations)
    return Candidates(
        [f"helm:{path.as_posix()}" for path in charts],
        [f"kustomize:{path.as_posix()}" for path in kustomizations if files],
        [file.as_posix() for file in files if built.isdisjoint(file.parents)],
        [f"go:{folder}" for folder in _marker_folders(root)],
    )


def _marker_folders(root: Path) -> list[str]:
    """The whole repository, unless a module inside it is another program with markers of its own."""
    try:
        files = [file.relative_to(root) for file in go_paths(root) if _holds(file, _MARKER)]
    except OSError:
        return []
    own = [file for file in files if not any((root / up / "go.mod").is_file() for up in file.parents[:-1])]
    if own and own != files:
        return [Path(os.path.commonpath([file.parent for file in own])).as_posix()]
    return ["."] if files else []


def is_plain(folder: Path) -> bool:
    """Whether all that lies below the folder is shipped as plain manifests."""
    others = {"Chart.yaml", *KUSTOMIZATION_NAMES, *_NOT_SHIPPED}
    return all(others.isdisjoint([*folders, *names]) for _, folders, names in os.walk(folder))


def crd_folders(root: Path) -> list[str]:
    """The first of the usual places that holds some. A chart's own come with the chart."""
    for name in ("config/crd/bases", "config/crd", "config/components/crd/bases", "crds", "deploy/crds"):
        with suppress(RbacgenError):
            if (root / name).is_dir() and read_files(files_at(root / name)).resources:
                return [name]
    return []


def _may_install_rbac(chart: Path) -> bool:
    """A library installs nothing itself, and a chart may have all its RBAC from one."""
    if _holds(chart / "Chart.yaml", _LIBRARY):
        return False
    if any(chart.glob("charts/*")) or _holds(chart / "Chart.yaml", _DEPENDENCIES):
        return True
    return any(_holds(file, _RBAC) for file in chart.rglob("*") if file.suffix in (".yaml", ".yml", ".tpl"))


def _folders(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Nothing below a chart is listed, as its subcharts are a part of it."""
    for parent, folders, names in os.walk(root):
        kept = (name for name in folders if name[0] != "." and name not in SKIPPED_FOLDERS | _NOT_SHIPPED)
        folders[:] = [] if "Chart.yaml" in names else sorted(kept)
        yield Path(parent), names


def _holds(file: Path, pattern: re.Pattern[bytes]) -> bool:
    with suppress(RbacgenError):
        return file.is_file() and bool(pattern.search(read_bytes(file)))
    return False
