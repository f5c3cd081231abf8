"""The charts, kustomizations and Go markers that a repository keeps its RBAC in."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import Key
from rbacgen.sources.loading import load
from rbacgen.sources.read.files import SKIPPED_FOLDERS, files_at
from rbacgen.sources.read.go_files import go_paths
from rbacgen.sources.read.kustomizations import KUSTOMIZATION_NAMES
from rbacgen.sources.read.manifests import read_files
from rbacgen.sources.source import Options
from rbacgen.sources.specs import anchored
from rbacgen.support.disk import read_bytes

_NOT_SHIPPED = {"vendor", "third_party", "testdata", "test", "tests", "hack", "docs", "examples", "samples"}
_RBAC = re.compile(rb"kind\W{1,4}(Cluster)?Role|rbac\.authorization\.k8s\.io")
_MARKER = re.compile(rb"//\s*\+kubebuilder:rbac:")
_MOST_TRIED = 20


class Discovery(NamedTuple):
    """Sources and paths are as the configuration writes them."""

    sources: Sequence[str] = ()
    others: Sequence[str] = ()
    """Found too. Most often they are the same RBAC in another form."""
    crds: Sequence[str] = ()
    failures: Sequence[Diagnostic] = ()


def discover(root: Path, values: Sequence[str] = ()) -> Discovery:
    """Charts come first, as only they have gates. It is an error if some were found and none loads."""
    kinds, options = (
        candidates(root),
        Options(project=root, values=tuple(str(root / each) for each in values)),
    )
    failures: list[Diagnostic] = []
    for specs in kinds:
        chosen: list[str] = []
        seen: set[Key] = set()
        for spec in specs[:_MOST_TRIED]:
            try:
                keys = {item.key for item in load(anchored(spec, root), options).declared}
            except RbacgenError as error:
                first = error.problems[0]
                failures += [first._replace(object=spec)] if first.code != "empty-source" else []
                continue
            if seen.isdisjoint(keys):
                chosen.append(spec)
                seen |= keys
            # Kustomizations build on each other, so a second one would mostly repeat the first.
            if spec.startswith("kustomize:"):
                break
        if chosen:
            # The likeliest of each kind first.
            others = [spec for row in zip_longest(*kinds) for spec in row if spec and spec not in chosen]
            return Discovery(chosen, others, crd_folders(root), failures)
    if failures:
        remedy = "Mend that, name a source with -f, or start a Python policy with --python."
        raise RbacgenError.of(
            [*failures, Diagnostic("none of the sources that were found can be read", remedy)]
        )
    return Discovery()


def candidates(root: Path) -> list[list[str]]:
    """Charts, kustomizations and markers, each with the likeliest first. Nothing is run."""
    charts, kustomizations, has_manifests = [], [], False
    for folder, names in _folders(root):
        if "Chart.yaml" in names:
            inside = (file for file in folder.rglob("*") if file.suffix in (".yaml", ".yml", ".tpl", ".tgz"))
            if any(file.suffix == ".tgz" or _holds(file, _RBAC) for file in inside):
                charts.append(folder.relative_to(root))
        else:
            kustomizations += [folder.relative_to(root)] if set(names) & set(KUSTOMIZATION_NAMES) else []
            manifests = (folder / name for name in names if name.endswith((".yaml", ".yml")))
            has_manifests = has_manifests or any(_holds(file, _RBAC) for file in manifests)
    # config/default is what kubebuilder deploys, and a base is only a part of what an overlay does.
    kustomizations.sort(key=lambda path: (path.name != "default", "base" in path.name, len(path.parts)))
    has_markers = False
    with suppress(OSError):
        has_markers = any(_holds(file, _MARKER) for file in go_paths(root))
    return [
        [f"helm:{path.as_posix()}" for path in charts],
        [f"kustomize:{path.as_posix()}" for path in kustomizations if has_manifests],
        ["go:."] if has_markers else [],
    ]


def crd_folders(root: Path) -> list[str]:
    """The first of the usual places that holds some. A chart's own come with the chart."""
    for name in ("config/crd/bases", "config/crd", "config/components/crd/bases", "crds", "deploy/crds"):
        with suppress(RbacgenError):
            if (root / name).is_dir() and read_files(files_at(root / name)).resources:
                return [name]
    return []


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
