"""The folders that Argo CD may hand to a plugin, though no Application names one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rbacgen.errors import Place, RbacgenError
from rbacgen.sources.gitops.jobs import Job, text
from rbacgen.sources.gitops.repository import glob, is_prose, text_of
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.documents import documents

REMEDY = "Commit the manifests, or add them as a source and accept this doubt."
_KIND = "ConfigManagementPlugin"


def doubt(job: Job, message: str, folder: Path, place: Place, pinned: object = None) -> None:
    job.doubt(message, REMEDY, place, [job.repository.digest(folder, place), pinned])


def foreign_files(job: Job, folder: Path, place: Place) -> list[str]:
    """Those at the top of a folder that say something, and not to Argo CD or to a reader."""
    return [
        name
        for name, file in job.repository.files(folder, place)
        if "/" not in name
        and not name.startswith(".")
        and not (is_prose(name) or name.endswith(".jsonnet"))
        and any(line.strip(" -") and not line.lstrip().startswith("#") for line in text_of(file).splitlines())
    ]


def doubt_discovered(jobs: Sequence[Job]) -> None:
    """A plugin whose `discover` matches a folder comes before Helm and kustomize."""
    for plugin in list(_plugins(jobs)):
        rule = mapping_at(plugin, "spec", "discover")
        pattern = text(rule, "fileName") or text(rule, "find", "glob")
        if not (pattern or mapping_at(rule, "find").get("command")):
            continue
        message = f"the plugin {text(plugin, 'metadata', 'name')} may make its manifests"
        for job in jobs:
            for folder, place in job.discovered:
                # A command is not run, so it may match any folder.
                if not pattern or any(map(glob(pattern).fullmatch, _paths(job, folder, place))):
                    doubt(job, message, folder, place, plugin)


def _paths(job: Job, folder: Path, place: Place) -> set[str]:
    files = (Path(name) for name, _ in job.repository.files(folder, place))
    return {each.as_posix() for file in files for each in (file, *file.parents[:-1])}


def _plugins(jobs: Sequence[Job]) -> Iterator[Mapping[str, Any]]:
    """One is a file of its own, or a value of a ConfigMap."""
    for manifest in (each for job in jobs for each in job.manifests):
        found: list[object] = [manifest.data]
        for value in mapping_at(manifest.data, "data").values() if manifest.kind == "ConfigMap" else ():
            with suppress(RbacgenError):
                found += (
                    (each.data for each in documents(value, manifest.file)) if _KIND in str(value) else ()
                )
        yield from (mapping_at(each) for each in found if text(each, "kind") == _KIND)
