"""Where a repository's Flux or Argo CD starts, for `init`. Nothing is run."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rbacgen.errors import RbacgenError
from rbacgen.sources.gitops.application_sets import APPLICATION_SET
from rbacgen.sources.gitops.argocd import APPLICATION
from rbacgen.sources.gitops.flux import KUSTOMIZATION
from rbacgen.sources.gitops.jobs import Manifest, manifests_of, mappings, text
from rbacgen.sources.gitops.repository import text_of
from rbacgen.sources.read.files import SKIPPED_FOLDERS, manifest_paths

_NOT_DEPLOYED = {"doc", "docs", "example", "examples", "samples", "test", "tests", "hack", "vendor"}
_DEPLOYS = re.compile(r"kustomize\.toolkit\.fluxcd\.io/|argoproj\.io/")


def gitops_sources(root: Path) -> list[str]:
    """One for each cluster's folder, and for each folder of Applications that nothing else deploys."""
    found = list(_deployers(root))
    deployed = {path for _, _, paths in found for path in paths}
    starts: dict[str, set[str]] = {"flux": set(), "argocd": set()}
    for folder, kind, paths in found:
        # Flux's own Kustomization, or an Application that manages itself, names the folder that it is in.
        own = [each for each in paths if _is_within(folder, [each])]
        if own or not _is_within(folder, deployed):
            starts["flux" if kind == "Kustomization" else "argocd"].add(own[0] if own else folder)
    return [
        f"{kind}:{folder}"
        for kind, folders in starts.items()
        for folder in sorted(folders)
        if not _is_within(folder, folders - {folder}) and not (kind == "flux" and _is_shared(folder, folders))
    ]


def _is_shared(folder: str, folders: Iterable[str]) -> bool:
    """Where there are clusters' folders, any other is a base that only a kustomization refers to."""
    return "cluster" not in folder and any("cluster" in each for each in folders)


def _deployers(root: Path) -> Iterator[tuple[str, str, list[str]]]:
    """The folder, the kind and the paths of each."""
    for file in _files(root):
        folder = file.parent.relative_to(root)
        with suppress(RbacgenError):
            content = text_of(file)
            if folder.name == "templates" and re.search("(?m)^kind: Application(Set)?$", content):
                # A chart that has RBAC of its own, and may also make an Application, is no app of apps.
                is_start = not any(
                    "rbac.authorization" in text_of(each) for each in manifest_paths(file.parent)
                )
                yield from [(folder.parent.as_posix(), "Application", list[str]())] * is_start
            elif _DEPLOYS.search(content):
                for each in manifests_of([file]):
                    # A generated artifact has paths of its own.
                    is_generated = text(each.spec, "sourceRef", "kind") == "ExternalArtifact"
                    paths = [e for e in _paths(each) if not is_generated and os.path.lexists(root / e)]
                    if (each.group, each.kind) in (APPLICATION, APPLICATION_SET) or (
                        (paths or is_generated) and (each.group, each.kind) == KUSTOMIZATION
                    ):
                        yield folder.as_posix(), each.kind, paths


def _files(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        skipped = SKIPPED_FOLDERS | {"testdata"} | (_NOT_DEPLOYED if Path(parent) == root else set())
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in skipped)
        paths = (Path(parent, name) for name in sorted(names) if name.endswith((".yaml", ".yml")))
        yield from filter(os.path.isfile, paths)


def _paths(manifest: Manifest) -> list[str]:
    sources = (manifest.spec, *mappings(manifest.spec, "source"), *mappings(manifest.spec, "sources"))
    return [posixpath.normpath(path.lstrip("/")) for each in sources if (path := text(each, "path"))]


def _is_within(folder: str, paths: Iterable[str]) -> bool:
    return any(f"{folder}/".startswith(f"{each}/") or each == folder == "." for each in paths)
