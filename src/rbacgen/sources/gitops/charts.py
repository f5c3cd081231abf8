"""Finds the files of a deployed chart, in the repository or among the archives that were pulled."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Place, RbacgenError, digest_of, short_path
from rbacgen.sources.gitops.jobs import Job, UnreadError, mappings, text
from rbacgen.sources.gitops.repository import is_prose, shown
from rbacgen.sources.helm.chart import chart_files, metadata
from rbacgen.sources.source import Archive, Options
from rbacgen.support.disk import read_bytes

_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+_][\w.+-]+)?")
_NAME = re.compile(r"\w[\w./-]*")


class Chart(NamedTuple):
    path: Path
    files: Mapping[str, bytes]
    is_changed: bool = False
    """Whether `files` differ from what is at the path."""

    @property
    def name(self) -> str:
        return shown(self.path)

    @property
    def digest(self) -> str:
        return digest_of(
            {name: data.replace(b"\r\n", b"\n") for name, data in self.files.items() if not is_prose(name)}
        )


def pulled_chart(job: Job, repository: str, name: str, version: str, place: Place) -> Chart:
    """`version` may be the digest of an OCI artifact."""
    repository = re.sub("//[^/]*@", "//", repository).rstrip("/")
    is_oci, is_digest = repository.startswith("oci://"), bool(re.fullmatch(r"sha256:[0-9a-f]+", version))
    if not (_NAME.fullmatch(name) and re.match(r"\w+://", repository)):
        raise UnreadError(f"the chart {name} is in no repository that is known", "Give its URL.", place)
    version, last = version.removeprefix("=").strip(), name.rpartition("/")[2]
    if not (is_digest or _VERSION.fullmatch(version)):
        message = f"the version of {last} is {f'the range {version}' if version else 'not given'}"
        raise UnreadError(f"{message}, so it may be any", "Pin one version.", place)
    source = [f"{repository}/{name}"] if is_oci else [name, "--repo", repository]
    # Helm names the archive after the chart's own spelling of its version.
    bare = version.removeprefix("v")
    names = [f"{last}-{each}.tgz" for each in (version, bare, f"v{bare}", version.replace("_", "+"))]
    if is_digest:
        source, names = [f"{source[0]}@{version}"], [f"{last}@{version.replace(':', '-')}.tgz"]
    options = job.world.options
    paths = (Path(folder, each) for folder in options.chart_folders for each in names)
    found = next(filter(os.path.isfile, paths), None)
    pinning = [] if is_digest else ["--version", version]
    pull = shlex.join(["helm", "pull", *source, *pinning, "--destination", _destination(options)])
    job.archives.append(Archive(names[0], f"{repository}/{name}", pull, not found, job.origin))
    if not found:
        advice = (
            ""
            if options.chart_folders
            else "\nThen pass --charts .charts. --pull-script prints all such commands."
        )
        raise UnreadError(f"its chart {names[0]} has not been pulled", pull + advice, place)
    return Chart(found, _files(job, found.resolve(), place))


def _destination(options: Options) -> str:
    """From the folder that the user works in, also while a revision is read."""
    folder = (options.chart_folders or (".charts",))[-1]
    if options.checkout:
        here = options.checkout[1] / Path.cwd().relative_to(options.checkout[0])
        return folder.removeprefix(f"{here}{os.sep}")
    return short_path(folder)


def local_chart(job: Job, path: Path, place: Place, above: tuple[Path, ...] = ()) -> Chart:
    """With the dependencies that a deployer would fetch for it."""
    chart = Chart(path, _files(job, path, place))
    if "Chart.yaml" not in chart.files or path in above:
        problem = "depends on itself" if path in above else "is no chart: it has no Chart.yaml"
        raise RbacgenError(f"{chart.name} {problem}", "Correct the path.", place)
    described, lock = (
        [each for name in names for each in mappings(metadata(chart.files.get(name, b"")), "dependencies")]
        for names in (("Chart.yaml", "requirements.yaml"), ("Chart.lock", "requirements.lock"))
    )
    there = {
        metadata(data).get("name")
        for name, data in chart.files.items()
        if re.fullmatch("charts/[^/]+/Chart.yaml", name)
    }
    more, missing = dict[str, bytes](), []
    for index, each in enumerate(described):
        name, repository, version = (text(each, field) for field in ("name", "repository", "version"))
        if (
            name in there
            or not repository
            or any(re.match(rf"charts/{re.escape(name)}-v?\d", e) for e in chart.files)
        ):
            continue
        if not _VERSION.fullmatch(version):
            version = next((text(e, "version") for e in lock if text(e, "name") == name), version)
        try:
            if repository.startswith("file://"):
                folder = job.repository.existing(path, repository.removeprefix("file://"), place)
                inner = local_chart(job, folder, place, (*above, path))
            else:
                inner = pulled_chart(job, repository, name, version, place)
            more |= {f"charts/dependency-{index}/{file}": data for file, data in inner.files.items()}
        except UnreadError as unread:
            missing.append(unread)
    if missing:
        message = "; ".join(dict.fromkeys(each.message for each in missing))
        remedy = "\n".join(dict.fromkeys(line for each in missing for line in each.remedy.split("\n")))
        raise UnreadError(message, remedy, place, [chart.digest, [each.pinned for each in missing]])
    return Chart(path, {**chart.files, **more}, bool(more))


def _files(job: Job, path: Path, place: Place) -> Mapping[str, bytes]:
    if path not in (charts := job.world.charts):
        if path.is_dir():
            charts[path] = {name: read_bytes(file) for name, file in job.repository.files(path, place)}
        else:
            charts[path] = chart_files(shown(path), job.world.scratch)
    return charts[path]
