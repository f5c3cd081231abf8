"""Follows deployers to any depth, side by side, and hands all that they deploy to the reader of manifests."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from rbacgen.errors import Diagnostic, RbacgenError, digest_of
from rbacgen.model.facts import Fact
from rbacgen.model.objects import Key, Object
from rbacgen.model.origin import Deployer
from rbacgen.model.parts import with_origins
from rbacgen.sources.gitops import application_sets, argocd, flux
from rbacgen.sources.gitops.flux_sources import accounts_of, upstream_of
from rbacgen.sources.gitops.jobs import (
    MAX_DEPLOYERS,
    Job,
    Manifest,
    UnreadError,
    World,
    mappings,
    text,
)
from rbacgen.sources.gitops.unknowns import doubt_unknown, known_part, mark_encrypted
from rbacgen.sources.read.convert import key_of
from rbacgen.sources.read.deployers import content_of
from rbacgen.sources.read.manifests import Reader, Reading
from rbacgen.support.signals import side_by_side
from rbacgen.support.text import listed

MAX_DEPTH = 32
Follow = Callable[[Job], None]
_Part = TypeVar("_Part", bound=Object | Fact)
_FOLLOWERS: dict[tuple[str, str], Follow] = {
    flux.KUSTOMIZATION: flux.follow_kustomization,
    flux.HELM_RELEASE: flux.follow_release,
    argocd.APPLICATION: argocd.follow_application,
    application_sets.APPLICATION_SET: application_sets.follow_set,
}


class Walk:
    def __init__(self, world: World) -> None:
        self.world = world
        self.jobs: list[Job] = []
        self._seen: set[str] = set()
        self._followed: set[Manifest] = set()

    def follow(self, start: Job) -> None:
        """All that the manifests of a finished job deploy. Those that lack an object wait for it."""
        pending = list(self._children(start))
        while pending:
            waits = {job: flux.awaited(job) for job in pending}
            ranks = {job: (wait > 0, job.deployer.kind == "HelmRelease", wait) for job, wait in waits.items()}
            first = min(ranks.values())
            wave, pending = (
                [job for job in pending if (ranks[job] == first) is now] for now in (True, False)
            )
            self.run(wave, _followed)
            pending += (child for job in wave for child in self._children(job))
        self.settle(_followed)

    def settle(self, follow: Follow) -> None:
        """A chart may ask for an API that a later one brought, and is then rendered again."""
        again = [job for job in self.jobs if job.asked_apis & self.world.api_versions]
        self.jobs = [job for job in self.jobs if job not in again]
        self.run([Job(self.world, job.deployer, job.parent) for job in again], follow)

    def run(self, jobs: Sequence[Job], follow: Follow) -> None:
        found = side_by_side(lambda job: _tried(job, follow), jobs, os.cpu_count() or 1)
        if problems := [each for some in found for each in some]:
            raise RbacgenError.of(dict.fromkeys(problems))
        self.jobs += jobs
        self._index([each for job in jobs for each in job.manifests])

    def _children(self, job: Job) -> Iterator[Job]:
        chain = [job]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        for manifest in (each for each in job.manifests if (each.group, each.kind) in _FOLLOWERS):
            self._followed.add(manifest)
            # A deployer may well manage itself, and an Application the set that it comes from.
            keys = [each.deployer.key for each in chain]
            if manifest.key in keys and manifest.key not in keys[: 1 + (manifest.kind == "ApplicationSet")]:
                cycle = " -> ".join(map(str, [*keys[keys.index(manifest.key) :: -1], manifest.key]))
                raise RbacgenError(
                    f"these deploy each other: {cycle}",
                    "Break the cycle.",
                    job.deployer.place("spec", "path"),
                )
            if len(chain) > MAX_DEPTH or len(self._seen) > MAX_DEPLOYERS:
                message = f"deployers go past the limit of {MAX_DEPTH} levels, or of {MAX_DEPLOYERS:,} in all"
                raise RbacgenError(
                    message, "Look for one that deploys itself under a new name.", manifest.place()
                )
            if (mark := digest_of([manifest.key, manifest.spec])) not in self._seen:
                self._seen.add(mark)
                yield Job(self.world, manifest, job)

    def _index(self, manifests: Sequence[Manifest]) -> None:
        for each in manifests:
            self.world.objects[each.key] = each
            if each.kind == "CustomResourceDefinition":
                group, kind = text(each.spec, "group"), text(each.spec, "names", "kind")
                versions = [f"{group}/{text(version, 'name')}" for version in mappings(each.spec, "versions")]
                self.world.api_versions |= {*versions, *(f"{version}/{kind}" for version in versions)}

    def _doubt_rivals(self) -> None:
        """Of an input with two definitions, the cluster has whichever was applied last."""
        versions: dict[Key, dict[str, Manifest]] = {e.key: {} for job in self.jobs for e in job.inputs}
        for each in (each for job in self.jobs for each in job.manifests if each.key in versions):
            versions[each.key].setdefault(digest_of(content_of(each.data)), each)
        for job in self.jobs:
            for key in dict.fromkeys(each.key for each in job.inputs if len(versions[each.key]) > 1):
                files = listed(sorted({each.file for each in versions[key].values()}))
                message = f"it reads {key}, which is defined differently more than once, in {files}"
                job.doubt(message, "Keep one definition.", job.deployer.place(), sorted(versions[key]))

    def read(self, reader: Reader) -> Reading:
        """The reader's own doubts about what was followed give way to those of the jobs."""
        namespace = self.world.options.default_namespace
        deployers: dict[Key, Deployer] = {}
        self._doubt_rivals()
        for job in self.jobs:
            for each in job.manifests:
                if data := each.data if each in self._followed else known_part(job, each):
                    reader.add(data, each.file)
                    if job.name:
                        deployers[key_of(each.kind, data, namespace)] = job.origin
        answered = {str(each.key) for each in self._followed}
        answered |= {str(each.key) for job in self.jobs if job.manifests for each in job.inputs}
        reading = reader.reading()
        notes = [
            e
            for e in reading.notes
            if not (e.code in ("unread-deployer", "unread-rbac") and e.object in answered)
        ]

        def marked(part: _Part) -> _Part:
            deployer = deployers.get(
                part.key._replace(namespace=part.key.namespace or namespace)
            ) or deployers.get(part.key)
            return next(with_origins([part], lambda origin: origin._replace(deployer=deployer)))

        return reading._replace(
            objects=list(map(marked, reading.objects)),
            facts=[*map(marked, reading.facts), *upstream_of(self.world.objects), *accounts_of(self.jobs)],
            notes=[*notes, *dict.fromkeys(each for job in self.jobs for each in job.doubts())],
        )


def _followed(job: Job) -> None:
    _FOLLOWERS[job.deployer.group, job.deployer.kind](job)


def _tried(job: Job, follow: Follow) -> Sequence[Diagnostic]:
    """Returns its errors. A fault that an unknown value may have caused is only a doubt."""
    try:
        follow(job)
    except UnreadError as unread:
        job.give_up(unread)
    except RbacgenError as error:
        if not any(each.unknown for each in (job.deployer, *job.inputs)):
            key, place = job.name, job.deployer.place()
            return [
                each._replace(object=each.object or key, place=each.place or place) for each in error.problems
            ]
        job.give_up(UnreadError(error.problems[0].message, error.problems[0].remedy, job.deployer.place()))
    for each in job.manifests:
        mark_encrypted(each)
    for each in (job.deployer, *job.inputs):
        doubt_unknown(job, each)
    return ()
