"""The files behind a Flux `sourceRef`: this repository, or an artifact that is generated from it."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rbacgen.errors import Location, Place, RbacgenError
from rbacgen.model.facts import Upstream
from rbacgen.model.objects import Key
from rbacgen.model.origin import Origin
from rbacgen.sources.gitops.jobs import Job, Manifest, UnreadError, mappings, merged, text, texts, values_in
from rbacgen.sources.gitops.repository import address, glob, text_of
from rbacgen.sources.read.derived import mapping_at

_BOOTSTRAP = Key("GitRepository", "flux-system", "flux-system")
_USUALLY_IGNORED = (
    ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\n"
    ".goreleaser.yml\n.sops.yaml\n.flux.yaml"
)
_ELSEWHERE = "Check that repository on its own, or add a checkout of it as a source, and accept this doubt."


def reference_of(reference: Mapping[str, Any], namespace: str) -> Key:
    return Key(text(reference, "kind"), text(reference, "namespace") or namespace, text(reference, "name"))


def generator_of(job: Job, key: Key) -> tuple[Manifest, Mapping[str, Any]] | None:
    """The ArtifactGenerator that makes an ExternalArtifact, with its entry for it."""
    for generator in job.world.objects.values() if key.kind == "ExternalArtifact" else ():
        if (generator.kind, generator.key.namespace) == ("ArtifactGenerator", key.namespace):
            for artifact in mappings(generator.spec, "artifacts"):
                if text(artifact, "name") == key.name:
                    return generator, artifact
    return None


def root_of(job: Job, key: Key, path: str, place: Place) -> Path:
    """The top folder of a source, in which the job will look for `path`."""
    if made := generator_of(job, key):
        job.inputs.append(made[0])
        return _generated(job, *made)
    found, top = job.find(key.kind, key.name, key.namespace), job.repository.top
    if key.kind == "GitRepository" and not found:
        if key.name == _BOOTSTRAP.name:
            return top
        if path.strip("./") and job.repository.inside(top, path.lstrip("/"), place).exists():
            message = f"{key} is not among what is deployed, and was taken to be this repository"
            job.doubt(message, "Deploy it from this repository.", place, str(key))
            return top
    if not found:
        raise UnreadError(f"{key} is not among what is deployed", "Deploy it from this repository.", place)
    url, bootstrap = text(found.spec, "url"), job.world.objects.get(_BOOTSTRAP)
    is_ours = job.repository.has_address(url) or (
        bootstrap and address(text(bootstrap.spec, "url")) == address(url)
    )
    if key.kind != "GitRepository" or not (is_ours or key == _BOOTSTRAP):
        raise UnreadError(f"it deploys from {address(url) or key}, not this repository", _ELSEWHERE, place)
    followed = {_revision(bootstrap) or "master"} if bootstrap else job.repository.branches
    if (_revision(found) or "master") not in followed:
        raise UnreadError(
            f"it deploys {_revision(found)}, another revision of this repository", _ELSEWHERE, place
        )
    if include := found.spec.get("include"):
        job.doubt(f"{key} includes other repositories", _ELSEWHERE, found.place("spec", "include"), include)
    return top


def upstream_of(objects: Mapping[Key, Manifest]) -> Iterator[Upstream]:
    """It is pinned, since a change to it puts other files in the place of all that were read."""
    if found := objects.get(_BOOTSTRAP):
        url, origin = text(found.spec, "url"), Origin(*found.place("spec"))
        yield Upstream(_BOOTSTRAP, address(url), _revision(found) or "master", origin)


def accounts_of(jobs: Iterable[Job]) -> Iterator[Upstream]:
    """Each deployer that has an account. The others apply as the controller."""
    for job in jobs:
        if job.account:
            account = str(Key("ServiceAccount", *job.account))
            yield Upstream(job.deployer.key, origin=Origin(*job.deployer.place("spec")), applies_as=account)


def _revision(source: Manifest) -> str:
    """The fields are in the order of their precedence."""
    named = (text(source.spec, "ref", field) for field in ("commit", "name", "semver", "tag", "branch"))
    return next(filter(None, named), "").removeprefix("refs/heads/")


def is_ignored(job: Job, file: Path) -> bool:
    """Whether Flux leaves a file out of a repository's artifact."""
    if not file.is_relative_to(top := job.repository.top):
        return False
    own = [
        text(each.spec, "ignore")
        for each in job.inputs
        if each.kind == "GitRepository" and "ignore" in each.spec
    ]
    folders = [each for each in reversed(file.parents) if each.is_relative_to(top)]
    lists = [
        (each, text_of(each / ".sourceignore")) for each in folders if (each / ".sourceignore").is_file()
    ]
    ignored = False
    for folder, lines in [*lists, *((top, each) for each in own)] or [(top, _USUALLY_IGNORED)]:
        for line in (each for each in map(str.strip, lines.split("\n")) if each and each[0] != "#"):
            pattern = line.removeprefix("!").rstrip("/")
            pattern = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
            if glob(pattern + ("/**" if line.endswith("/") else "{,/**}")).fullmatch(
                file.relative_to(folder).as_posix()
            ):
                ignored = line[0] != "!"
    return ignored


def _generated(job: Job, generator: Manifest, artifact: Mapping[str, Any]) -> Path:
    root, sources = (
        job.world.folder(),
        {text(each, "alias"): each for each in mappings(generator.spec, "sources")},
    )
    for copy in mappings(artifact, "copy"):
        place = Location(generator.file, getattr(copy, "line", 0))
        alias, _, pattern = text(copy, "from").removeprefix("@").partition("/")
        key = reference_of(mapping_at(sources, alias), generator.key.namespace)
        if key.kind == "ExternalArtifact" or text(copy, "strategy") == "Extract":
            raise UnreadError(
                "an artifact that is extracted or generated twice is not read", _ELSEWHERE, place
            )
        to = text(copy, "to").removeprefix("@artifact/")
        for name, file in _copied(job, root_of(job, key, "", place), pattern, to, root, place):
            link = root / posixpath.normpath(name)
            if not link.parent.resolve().is_relative_to(root):
                raise RbacgenError(f"{to} leads out of the artifact", "Remove the .. from it.", place)
            inside = file.relative_to(job.repository.top).as_posix()
            if any(glob(f"**/{each}{{,/**}}").fullmatch(inside) for each in texts(copy, "exclude")):
                continue
            link.parent.mkdir(parents=True, exist_ok=True)
            before = text_of(link) if link.is_file() and text(copy, "strategy") == "Merge" else None
            link.unlink(missing_ok=True)
            if before is None:
                link.symlink_to(file)
            else:
                both = merged(values_in(before, place), values_in(text_of(file), place))
                link.write_text(json.dumps(both, ensure_ascii=False), encoding="utf-8")
    return root


def _copied(
    job: Job, top: Path, pattern: str, to: str, root: Path, place: Place
) -> Iterator[tuple[str, Path]]:
    """As `cp -r` does. Of a pattern that ends in `/**`, the folders before that are left behind."""
    steps = pattern.split("/")
    fixed = "/".join(steps[: next((n for n, each in enumerate(steps) if set(each) & set("*?[")), len(steps))])
    start = job.repository.existing(top, fixed, place)
    if start.is_file():
        yield posixpath.join(to, start.name) if to.endswith("/") or (root / to).is_dir() else to, start
        return
    for name, file in job.repository.files(start, place):
        whole = posixpath.normpath(posixpath.join(fixed, name))
        if fixed == pattern:
            yield posixpath.join(to, posixpath.basename(posixpath.normpath(fixed)), name), file
        elif glob(f"{pattern}{{,/**}}").fullmatch(whole):
            yield posixpath.join(to, name if pattern == f"{fixed}/**" else whole), file
