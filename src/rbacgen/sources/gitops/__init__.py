"""What Flux, Argo CD and Terraform deploy. These only find what to build: Helm and kustomize build it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.objects import KINDS
from rbacgen.sources.builtin import builtin_release
from rbacgen.sources.gitops import argocd, flux, plugins, terraform
from rbacgen.sources.gitops.jobs import Job, Manifest, UnreadError, World
from rbacgen.sources.gitops.repository import Repository
from rbacgen.sources.gitops.walk import Walk
from rbacgen.sources.manifests import source_of
from rbacgen.sources.read.manifests import File, Reader
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.programs import temporary_folder
from rbacgen.support.text import listed


def gitops_source(spec: Spec, options: Options) -> Source:
    path = Path(spec.location)
    if not path.exists():
        raise RbacgenError("there is no such file or folder", "Check the path.", Location(spec.location))
    with _walk(spec, options) as walk:
        start, said = Job(walk.world, Manifest({}, str(path))), list[Diagnostic]()
        if spec.kind == "flux":
            walk.run([start], lambda job: flux.build_folder(job, path.resolve()))
            walk.follow(_as_flux_builds_it(walk, start, path.resolve()))
        else:
            walk.run([start], lambda job: argocd.start(job, path.resolve()))
            walk.follow(start)
            plugins.doubt_discovered(walk.jobs)
            said += _keep_to_cluster(spec, walk, start)
        return _source(spec, walk, Reader(options.default_namespace), said)


def terraform_source(spec: Spec, options: Options, plans: Sequence[File], reader: Reader) -> Source:
    """`reader` has the other files of the source."""
    with _walk(spec, options) as walk:
        walk.run(
            [job for plan in plans for job in terraform.jobs_of(walk.world, plan)], terraform.follow_resource
        )
        walk.settle(terraform.follow_resource)
        return _source(spec, walk, reader)


@contextmanager
def _walk(spec: Spec, options: Options) -> Iterator[Walk]:
    release = spec.release or options.chosen_release or builtin_release(None)
    apis = frozenset(options.config.table.get("helm", {}).get("api_versions", ()))
    with temporary_folder() as folder:
        repository = Repository(Path(spec.location), folder.resolve(), options)
        yield Walk(World(options, repository, folder.resolve(), release, api_versions=apis))


def _source(spec: Spec, walk: Walk, reader: Reader, said: Sequence[Diagnostic] = ()) -> Source:
    reading = walk.read(reader)
    # Two clusters may well have different objects of one name.
    problems = [
        e._replace(remedy=said[0].remedy) if said and e.code == "defined-twice" else e
        for e in reading.problems
    ]
    source = source_of(spec, reading._replace(problems=problems), walk.world.options).noting(*said)
    return replace(source, archives=tuple(each for job in walk.jobs for each in job.archives))


def _as_flux_builds_it(walk: Walk, start: Job, folder: Path) -> Job:
    """If one of the folder's Kustomizations deploys that very folder, all else follows from that one."""
    for each in start.manifests:
        with suppress(UnreadError, RbacgenError):
            if (each.group, each.kind) == flux.KUSTOMIZATION and flux.folder_of(
                Job(walk.world, each)
            ) == folder:
                walk.jobs[:] = [Job(walk.world, start.deployer, manifests=[each])]
    return walk.jobs[0]


def _keep_to_cluster(spec: Spec, walk: Walk, start: Job) -> Iterator[Diagnostic]:
    """What is applied by hand is in Argo CD's own cluster. A file that an Application deploys is not that."""
    deployed = {each.file for job in walk.jobs if job is not start for each in job.manifests}
    start.manifests = [
        each for each in start.manifests if each.group == argocd.GROUP or each.file not in deployed
    ]
    clusters = sorted({job.cluster for job in walk.jobs} - {""})
    if spec.gates or (spec.profile and spec.profile not in clusters):
        raise RbacgenError(
            f"{spec.text} names no cluster that is deployed to", f"Choose from {listed(clusters)}."
        )
    if spec.profile:
        # What an ApplicationSet could not generate may be for any cluster.
        walk.jobs = [
            job
            for job in walk.jobs
            if (job.cluster or "in-cluster") == spec.profile or job.deployer.kind == "ApplicationSet"
        ]
    elif (
        len({job.cluster for job in walk.jobs if any(each.kind in KINDS for each in job.manifests)} - {""})
        > 1
    ):
        message, remedy = (
            f"the clusters {listed(clusters)} are taken as one",
            f"To check one, write {spec.text}@NAME.",
        )
        yield Diagnostic(message, remedy, code="several-clusters", severity="warning")
