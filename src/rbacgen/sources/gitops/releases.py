"""One release of a chart is one setting, which `helm template` renders."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, count
from typing import Any, NamedTuple

from rbacgen.catalogue import bundled
from rbacgen.errors import Location, Place, RbacgenError, digest_of
from rbacgen.model.objects import KINDS
from rbacgen.sources.gitops.chart_questions import Questions, apis_named, questions_of_rbac
from rbacgen.sources.gitops.charts import Chart
from rbacgen.sources.gitops.jobs import Job, Manifest, UnreadError
from rbacgen.sources.helm import program
from rbacgen.sources.helm.chart import metadata
from rbacgen.sources.helm.output import without_schemas
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.kinds import unwrapped
from rbacgen.sources.read.kustomize import take_lines
from rbacgen.support.disk import decode
from rbacgen.support.text import listed

_SOURCE = re.compile(r"(?m)^---\n# Source: [^/\n]*/(.*)\n")
MAX_APIS = 4
"""Helm renders each combination of the undeclared APIs that a chart's RBAC asks for."""
_OF_CLUSTER = "depends-on-cluster"
_VERSION = re.compile(rb"(?<![$\w.])[$\w.]*\.KubeVersion\.(GitVersion|Version|String|Minor)\b")
_VENDORS = "-eks-1-gke.1-aliyun.1-tke.1+k3s1-rke2r1-k0s-IKS-vmware.1"


class Release(NamedTuple):
    chart: Chart
    name: str
    namespace: str
    values: Sequence[Mapping[str, Any] | bytes] = ()
    """In order, each as data or as a file's content."""
    flags: Sequence[str] = ()
    by_file: Sequence[tuple[str, bytes | list[bytes]]] = ()
    """Values for `--set-file`, which no command line shows."""


def rendered(job: Job, release: Release, place: Place) -> list[Manifest]:
    """With a doubt if its RBAC depends on what only the cluster knows."""
    files = {**release.chart.files, **{f"values-{n}": _content(e) for n, e in enumerate(release.values)}}
    own = bundled(job.world.release).resources
    groups = {each.group for each in own if each.served}
    kinds = {(each.group, each.kind) for each in own if each.served}
    served, unknown = set(job.world.api_versions), set()
    for api in apis_named(files) - served:
        group, version, kind = _parts(api)
        if group not in groups:
            unknown.add(api)
        elif (group, kind) in kinds and re.fullmatch(r"v\d+", version):
            # Helm knows Kubernetes' own groups, but none of their kinds.
            served.add(api)
    job.asked_apis |= unknown
    manifests = _templated(job, release, served, place)
    asked = questions_of_rbac(files)
    for (file, line), word in asked.open.items():
        where = Location(f"{release.chart.name}/{file}", line) if file in release.chart.files else place
        pinned = [asked.words, release[1:]]
        job.doubt(f"its RBAC may depend on `{word}`", "", where, pinned, _OF_CLUSTER)
    if apis := sorted(asked.apis & unknown):
        _doubt_apis(job, release, served, apis, manifests, place)
    for words, other in _otherwise(job, release, asked):
        if change := _change(job, other, served, manifests, place):
            job.doubt(f"its RBAC depends on {words}", "", place, change, _OF_CLUSTER)
    return manifests


def _otherwise(job: Job, release: Release, asked: Questions) -> Iterator[tuple[str, Release]]:
    """The release in each circumstance that its RBAC asks about, and that a plain rendering is not in."""
    # Argo CD renders every revision as an install.
    if asked.circumstances - {"KubeVersion"} and job.deployer.group != "argoproj.io":
        yield "whether it is an upgrade", release._replace(flags=[*release.flags, "--is-upgrade"])
    if "KubeVersion" in asked.circumstances:
        # Some releases of Helm drop the suffix from --kube-version.
        suffix, chart = "-".join([_VENDORS, *sorted(asked.sought)]).encode(), release.chart
        files = {
            name: _VERSION.sub(
                lambda e: b'(print %s "%s")' % (e[0], b"+" if e[1] == b"Minor" else suffix), data
            )
            for name, data in chart.files.items()
            if "templates/" in name
        }
        other = Chart(chart.path, {**chart.files, **files}, is_changed=True)
        yield "a vendor's suffix in the cluster's version", release._replace(chart=other)


def _change(job: Job, other: Release, apis: set[str], usual: list[Manifest], place: Place) -> list[str]:
    """The digests of the RBAC that is only in `usual`, or only in the other rendering."""
    try:
        found = _rbac_in(_templated(job, other, apis, place), other.chart)
    except UnreadError:
        found = {other.chart.digest}
    return sorted(_rbac_in(usual, other.chart) ^ found)


def _parts(api: str) -> tuple[str, str, str]:
    """The group, the version and the kind. The first and the last may be empty."""
    group, version, kind, *_ = (("/" if re.match(r"v\d+(/|$)", api) else "") + f"{api}//").split("/")
    return group, version, kind


def _doubt_apis(
    job: Job, release: Release, served: set[str], apis: list[str], manifests: list[Manifest], place: Place
) -> None:
    """It pins what the APIs would change, so that a new version of the chart alone fails nothing."""
    changes = dict[tuple[str, ...], list[str]]()
    is_few = len(apis) <= MAX_APIS
    sizes = range(1, len(apis) + 1) if is_few else ()
    for some in (each for size in sizes for each in combinations(apis, size)):
        change = _change(job, release, served.union(some), manifests, place)
        if change and change not in changes.values():
            changes[some] = change
    if changes or not is_few:
        named = listed(sorted({api for some in changes or [apis] for api in some}))
        remedy = "Name what it serves in [helm] api_versions, and accept this doubt for the rest."
        pinned = [*changes.items()] if is_few else (release.chart.digest, release[1:])
        job.doubt(
            f"its RBAC depends on whether the cluster serves {named}", remedy, place, pinned, _OF_CLUSTER
        )


def _rbac_in(manifests: list[Manifest], chart: Chart) -> set[str]:
    """Each object's digest, without its annotations and the labels that hold a version of the chart."""
    described = (metadata(data) for name, data in chart.files.items() if name.endswith("Chart.yaml"))
    versions = {str(each[key]) for each in described for key in ("version", "appVersion") if each.get(key)}

    def steady(manifest: Manifest) -> object:
        labels = mapping_at(manifest.data, "metadata", "labels").items()
        kept = {key: value for key, value in labels if not str(value).endswith(tuple(versions))}
        return {**manifest.data, "metadata": [manifest.key, kept]}

    return {digest_of(steady(each)) for each in manifests if each.kind in KINDS}


def _content(values: Mapping[str, Any] | bytes) -> bytes:
    return values if isinstance(values, bytes) else json.dumps(values, ensure_ascii=False).encode()


def _templated(job: Job, release: Release, apis: set[str], place: Place) -> list[Manifest]:
    chart, folder, numbers = _steady(release.chart), job.world.folder(), count()

    def saved(content: bytes | list[bytes]) -> str:
        if isinstance(content, list):
            return "{" + ",".join(map(saved, content)) + "}"
        (file := folder / f"values-{next(numbers)}.yaml").write_bytes(content)
        return file.as_posix()

    path = folder / "chart" if chart.is_changed else chart.path.absolute()
    for name, data in chart.files.items() if chart.is_changed else ():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    flags = [
        f"--namespace={release.namespace or job.world.options.default_namespace}",
        f"--kube-version={job.world.kube_version}",
        *(f"--api-versions={each}" for each in sorted(apis)),
        *(f"--values={saved(_content(each))}" for each in release.values),
        # After a comma, Helm would take the name for another pair, and read any file.
        *(f"--set-file={re.sub('[,=]', '', name)}={saved(each)}" for name, each in release.by_file),
    ]
    arguments = [*flags, *release.flags, "--", release.name, str(path)]
    if any("\0" in each for each in arguments):
        raise RbacgenError("a name or a parameter holds a NUL character", "Remove it.", place)
    done = program.run("template", *arguments)
    if not done.succeeded and "schema" in done.said.lower() + "schema" * done.wanted_network:
        # A schema may need the network, or refuse what stands for an unknown value. It changes no output.
        done = program.run("template", "--skip-schema-validation", *arguments)
    if not done.succeeded:
        said = " ".join(done.said.partition("Use --debug")[0].replace(str(folder), "").split())
        if job.knows_secrets:
            # A template may print a value in any form, so no part of the message is safe.
            where = re.search(r"templates/[\w./-]+:\d+", said)
            said = f"{f'it fails at {where[0]}, and ' if where else ''}its message may hold a Secret's value"
        remedy = "Correct the chart or the values. Name the APIs that it needs in [helm] api_versions."
        raise UnreadError(f"Helm cannot render {chart.name}: {said}", remedy, place, chart.digest)
    return list(_Output(chart).manifests(done.output))


def _steady(chart: Chart) -> Chart:
    """A name that is made by chance or from the time would differ in every run."""
    changed: dict[str, bytes] = {}
    for name, data in chart.files.items():
        if "templates/" in name and re.search(rb"rand[AN]|uuidv4|now", data):
            steady = re.sub(rb"\brand(?:AlphaNum|Alpha|Numeric|Ascii) +(\d+)", rb'repeat \1 "0"', data)
            steady = re.sub(
                rb"((?:\{\{-?|\(|:=) *)uuidv4\b", rb'\1"00000000-0000-4000-8000-000000000000"', steady
            )
            steady = re.sub(rb"((?:\{\{-?|\(|:=) *)now\b", rb'\1(toDate "2006" "2000")', steady)
            changed |= {name: steady} if steady != data else {}
    return Chart(chart.path, {**chart.files, **changed}, is_changed=True) if changed else chart


class _Output:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart

    def manifests(self, output: str) -> Iterator[Manifest]:
        """Each stands at the line of its template that gives its kind."""
        parts = _SOURCE.split(output)
        counts: dict[tuple[str, object], int] = {}
        for name, part in zip(map(self._file, parts[1::2]), parts[2::2], strict=True):
            file, template = f"{self._chart.name}/{name}", decode(self._chart.files.get(name, b""))
            part = without_schemas(part) if re.search("(?m)^kind: CustomResourceDefinition", part) else part
            try:
                found = [
                    each for document in documents(part, file) for each in unwrapped(document.data, file)
                ]
            except RbacgenError as error:
                raise error.at(Location(file)) from None
            for data in found:
                kind = str(data.get("kind"))
                starts = [e.start() for e in re.finditer(rf"(?m)^kind: *[\"']?{re.escape(kind)}\b", template)]
                index = counts[name, kind] = counts.get((name, kind), -1) + 1
                take_lines(
                    data, None, template.count("\n", 0, starts[index % len(starts)]) + 1 if starts else 1
                )
                yield Manifest(data, file)

    def _file(self, name: str) -> str:
        """Helm calls a subchart by its name, whatever its folder is."""
        folder, _, rest = name.removeprefix("charts/").partition("/")
        return (
            name
            if name in self._chart.files or folder not in self._folders
            else f"{self._folders[folder]}/{rest}"
        )

    @cached_property
    def _folders(self) -> dict[object, str]:
        return {
            metadata(data).get("name"): name.removesuffix("/Chart.yaml")
            for name, data in self._chart.files.items()
            if re.fullmatch("charts/(?!dependency-)[^/]+/Chart.yaml", name)
        }
