"""One release of a chart is one setting, and costs one `helm template`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from rbacgen.errors import Location, Place, RbacgenError
from rbacgen.sources.gitops.charts import Chart
from rbacgen.sources.gitops.jobs import Job, Manifest, UnreadError
from rbacgen.sources.helm import program
from rbacgen.sources.helm.chart import metadata
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.kinds import unwrapped
from rbacgen.sources.read.kustomize import take_lines
from rbacgen.support.disk import decode

_SOURCE = re.compile(r"(?m)^---\n# Source: [^/\n]*/(.*)\n")
_SCHEMA = re.compile(r"(?m)^( +)openAPIV3Schema:\n(?:\1 .*\n|[ \t]*\n)*")
_MAKES_RBAC = re.compile(rb"kind: *[\"']?(Cluster)?Role|rbac\.authorization|\bverbs:")
_ASKS_FOR_API = re.compile(r'APIVersions\.Has\s+"([^"]+)"')
_LOOKUP = re.compile(r'\blookup\s+["$(.]')


class Release(NamedTuple):
    chart: Chart
    name: str
    namespace: str
    values: Sequence[Mapping[str, Any] | bytes] = ()
    """In order, each as data or as a file's content."""
    flags: Sequence[str] = ()


def rendered(job: Job, release: Release, place: Place) -> list[Manifest]:
    chart, folder = _steady(release.chart), job.world.folder()
    path = folder / "chart" if chart.is_changed else chart.path.absolute()
    for name, data in chart.files.items() if chart.is_changed else ():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    flags = [
        f"--namespace={release.namespace or job.world.options.default_namespace}",
        f"--kube-version={job.world.kube_version}",
    ]
    flags += (f"--api-versions={each}" for each in sorted(job.world.api_versions))
    for index, values in enumerate(release.values):
        content = values if isinstance(values, bytes) else json.dumps(values, ensure_ascii=False).encode()
        (file := folder / f"values-{index}.yaml").write_bytes(content)
        flags.append(f"--values={file}")
    arguments = [*flags, *release.flags, "--", release.name, str(path)]
    if any("\0" in each for each in arguments):
        raise RbacgenError("a name or a parameter holds a NUL character", "Remove it.", place)
    done = program.run("template", *arguments)
    if not done.succeeded and "schema" in done.said.lower() + "schema" * done.wanted_network:
        # A schema may need the network, or refuse what stands for an unknown value. It changes no output.
        done = program.run("template", "--skip-schema-validation", *arguments)
    if not done.succeeded:
        said = " ".join(done.said.partition("Use --debug")[0].replace(str(folder), "").split())
        remedy = "Correct the chart or the values. Name the APIs that it needs in [helm] api_versions."
        raise UnreadError(f"Helm cannot render {chart.name}: {said}", remedy, place, chart.digest)
    _note_what_it_asks(job, release)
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


def _note_what_it_asks(job: Job, release: Release) -> None:
    """Only a cluster can answer `lookup`. Which APIs it serves may be learnt later."""
    for name, data in release.chart.files.items():
        is_helper = name.rpartition("/")[2].startswith("_")
        if "templates/" in name and ((makes_rbac := _MAKES_RBAC.search(data)) or is_helper):
            content = decode(data)
            job.asked_apis |= set(_ASKS_FOR_API.findall(content)) - job.world.api_versions
            if makes_rbac and (found := _LOOKUP.search(content)):
                place = Location(f"{release.chart.name}/{name}", content.count("\n", 0, found.start()) + 1)
                remedy = "Compare with the cluster: rbacgen drift."
                job.doubt("its RBAC may depend on `lookup`", remedy, place, content.split())


class _Output:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart

    def manifests(self, output: str) -> Iterator[Manifest]:
        """Each stands at the line of its template that gives its kind."""
        parts = _SOURCE.split(output)
        counts: dict[tuple[str, object], int] = {}
        for name, part in zip(map(self._file, parts[1::2]), parts[2::2], strict=True):
            file, template = f"{self._chart.name}/{name}", decode(self._chart.files.get(name, b""))
            # A schema is nearly all of a definition, and says nothing about access.
            part = _SCHEMA.sub("", part) if re.search("(?m)^kind: CustomResourceDefinition", part) else part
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
