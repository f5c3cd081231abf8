"""A kustomization as a deployer builds it: with the deployer's own settings written into it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rbacgen.errors import Location, Place, RbacgenError
from rbacgen.sources.gitops.jobs import Job, Manifest, UnreadError, mappings, texts
from rbacgen.sources.gitops.repository import shown, text_of
from rbacgen.sources.gitops.unknowns import scalars
from rbacgen.sources.read.derived import entries
from rbacgen.sources.read.kustomizations import KUSTOMIZATION_NAMES, is_remote
from rbacgen.sources.read.kustomize import build, kustomization_in, listed_files, manifests_in, traced

_PATHS = frozenset(
    {"resources", "bases", "components", "generators", "transformers", "validators", "crds", "configurations"}
    | {
        "patchesstrategicmerge",
        "path",
        "paths",
        "files",
        "env",
        "envs",
        "valuesfile",
        "additionalvaluesfiles",
    }
)
_REMOTE_REMEDY = "Keep a copy in the repository, as `kustomize localize` makes."
_NEEDS_PLUGIN = re.compile(
    "--enable-helm|external plugins disabled|unable to find plugin root|plugin .* fails"
)


def edits_of(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings that Flux and Argo CD share. Images and replicas do not bear on access."""
    components = [
        each
        for each in texts(settings, "components")
        if not settings.get("ignoreMissingComponents") or os.path.lexists(folder / each)
    ]
    edits = {name: settings.get(name) for name in ("namePrefix", "nameSuffix", "patches")}
    return {name: value for name, value in (edits | {"components": components}).items() if value}


def kustomized(job: Job, folder: Path, edits: Mapping[str, Any], place: Place) -> list[Manifest]:
    """A list among the `edits` is added to the kustomization's own, and anything else replaces its own."""
    top = kustomization_in(folder)
    own = dict(next(manifests_in(top), {})) if top else {}
    if top and not own and text_of(top).strip():
        build(folder, top)
    at = Location(shown(top)) if top else place
    remotes = [each for each in texts(own, "resources") if _is_remote(each, folder)]
    for remote in remotes:
        line = next((n for n, each in enumerate(text_of(top or folder).split("\n"), 1) if remote in each), 0)
        job.doubt(
            f"{_without_login(remote)} is remote", _REMOTE_REMEDY, Location(at.file, line), [own, edits]
        )
    changed = own | {"resources": [each for each in texts(own, "resources") if each not in remotes]}
    for name, value in edits.items():
        changed[name] = [*entries(changed.get(name)), *value] if isinstance(value, list) else value
    _refuse_ways_out(job, changed, folder, at)
    # kustomize refuses a kustomization that says nothing, and Flux does not.
    changed = (
        changed if any(changed.get(e) for e in ("resources", "namespace")) else changed | {"namespace": ""}
    )
    copy = _beside(job, folder, changed)
    files = [(Path(shown(file)), listed) for file, listed in listed_files(copy) if file != copy]
    for file, listed in files:
        job.repository.inside(Path.cwd(), str(file), at)
        for each in listed:
            if file.name in KUSTOMIZATION_NAMES or each.get("apiVersion") == "builtin":
                _refuse_ways_out(job, each, file.parent, Location(str(file)))
    try:
        output = build(copy.parent, copy, "--load-restrictor=LoadRestrictionsNone")
    except RbacgenError as error:
        problem = error.problems[0]
        if problem.code == "remote-resource" or remotes:
            unread = ("it builds on something remote", _REMOTE_REMEDY)
        elif _NEEDS_PLUGIN.search(problem.remedy):
            unread = ("it needs Helm or a plugin inside kustomize", "Commit what it builds, and deploy that.")
        elif "is empty" in problem.remedy and not any(changed.get(each) for each in _PATHS):
            return []
        else:
            said = problem.remedy.replace(str(copy.parent), shown(folder))
            raise RbacgenError(problem.message, said, at) from None
        folders = sorted(
            {folder, *(file.parent.resolve() for file, _ in files if file.name in KUSTOMIZATION_NAMES)}
        )
        pinned = [[each for _, each in files], [job.repository.digest(each, at) for each in folders]]
        raise UnreadError(*unread, at, pinned) from None
    return [Manifest(*each) for each in traced(output, files, Path(at.file))]


def post_rendered(job: Job, manifests: Sequence[Manifest], patches: object, place: Place) -> list[Manifest]:
    """What a chart rendered, with kustomize's patches applied."""
    folder = job.world.folder()
    top, patches = folder / KUSTOMIZATION_NAMES[0], mappings({"patches": patches}, "patches")
    rendered = "\n---\n".join(json.dumps(each.data, ensure_ascii=False) for each in manifests)
    (folder / "rendered.yaml").write_text(f"---\n{rendered}", encoding="utf-8")
    inline = [{name: each.get(name) for name in ("patch", "target")} for each in patches]
    top.write_text(json.dumps({"resources": ["rendered.yaml"], "patches": inline}), encoding="utf-8")
    try:
        output = build(folder, top)
    except RbacgenError as error:
        problem = error.problems[0]
        raise UnreadError(f"its post-renderer fails: {problem.message}", problem.remedy, place) from None
    files = [(Path(each.file), [each.data]) for each in manifests]
    return [Manifest(*each) for each in traced(output, files, Path(place.file))]


def _is_remote(entry: str, folder: Path) -> bool:
    return is_remote(entry) and not os.path.lexists(folder / entry)


def _without_login(url: str) -> str:
    return re.sub("//[^/]*@", "//", url)


def _paths(kustomization: Mapping[str, Any]) -> Iterator[str]:
    for trail, value in scalars(dict(kustomization)):
        names = [str(step).lower() for step in trail if isinstance(step, str)]
        if names[-1] in _PATHS and not {"commonannotations", "commonlabels", "fieldspecs"} & {*names}:
            yield str(value).rpartition("=")[2]


def _refuse_ways_out(job: Job, kustomization: Mapping[str, Any], folder: Path, place: Place) -> None:
    for path in _paths(kustomization):
        if os.path.lexists(folder / path):
            job.repository.inside(folder.absolute(), path, place)


def _beside(job: Job, folder: Path, kustomization: Mapping[str, Any]) -> Path:
    """Writes it into a scratch folder, from which each path leads where it does from `folder`."""
    root = job.world.folder()
    copy = root / folder.relative_to(folder.anchor)
    copy.mkdir(parents=True)
    named = {part for path in _paths(kustomization) if ".." in path for part in path.split("/")}
    beside = (above / name for above in folder.parents for name in named - {"", ".", ".."})
    for real in (*folder.iterdir(), *filter(os.path.lexists, beside)):
        link = root / real.relative_to(real.anchor)
        if not (real.name in KUSTOMIZATION_NAMES or link.exists()):
            link.symlink_to(real, real.is_dir())
    top = copy / KUSTOMIZATION_NAMES[0]
    top.write_text(json.dumps(kustomization, ensure_ascii=False), encoding="utf-8")
    return top
