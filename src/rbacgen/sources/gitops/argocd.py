"""What an Argo CD Application deploys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from glob import iglob
from pathlib import Path
from typing import Any

from rbacgen.errors import Location, Place, RbacgenError
from rbacgen.sources.gitops import plugins
from rbacgen.sources.gitops.charts import Chart, local_chart, pulled_chart
from rbacgen.sources.gitops.jobs import (
    Job,
    Manifest,
    UnreadError,
    manifests_of,
    mappings,
    merged,
    text,
    texts,
    values_in,
)
from rbacgen.sources.gitops.overlays import edits_of, kustomized
from rbacgen.sources.gitops.releases import Release, rendered
from rbacgen.sources.gitops.repository import address, glob, shown, text_of
from rbacgen.sources.read.derived import derived, mapping_at
from rbacgen.sources.read.files import manifest_paths
from rbacgen.sources.read.kustomize import kustomization_in
from rbacgen.support.disk import read_bytes
from rbacgen.support.text import listed

GROUP = "argoproj.io"
APPLICATION = (GROUP, "Application")
_HELM_FLAGS = {"skipTests": "--skip-tests", "skipSchemaValidation": "--skip-schema-validation"}


def start(job: Job, path: Path) -> None:
    """What is applied by hand: a chart, a kustomization, or the files that belong to neither."""
    if path.is_file():
        job.manifests = list(manifests_of([path]))
    elif (path / "Chart.yaml").is_file() or kustomization_in(path):
        job.manifests = _generated(job, {}, path, job.deployer.place())
    else:
        for file in manifest_paths(path):
            folders = [each for each in file.parents if each.is_relative_to(path)]
            if file.suffix in (".yaml", ".yml", ".json") and not any(
                (e / "Chart.yaml").is_file() for e in folders
            ):
                is_built = any(map(kustomization_in, folders))
                if re.search(GROUP if is_built else "apiVersion", text_of(file)):
                    job.manifests += (e for e in manifests_of([file]) if e.group == GROUP or not is_built)
    if not any(each.group == GROUP and each.kind.startswith("Application") for each in job.manifests):
        remedy = "Name the file or the folder of the first Applications."
        raise RbacgenError("it holds no Application or ApplicationSet", remedy, job.deployer.place())


def follow_application(job: Job) -> None:
    spec = job.deployer.spec
    server = address(text(spec, "destination", "server")).partition("/")[0]
    job.cluster = text(spec, "destination", "name") or server.replace("kubernetes.default.svc", "in-cluster")
    namespace, sources = (
        text(spec, "destination", "namespace"),
        mappings(spec, "sources") or mappings(spec, "source"),
    )
    if dry := mapping_at(spec, "sourceHydrator", "drySource"):
        sources = [dry]
    if not sources:
        raise RbacgenError(
            "it has no source", "Give spec.source or spec.sources.", job.deployer.place("spec")
        )
    by_key: dict[object, Manifest] = {}
    for source in (each for each in sources if each.get("path") or each.get("chart") or not each.get("ref")):
        try:
            # Of two that give the same object, the later one counts.
            for each in filter(_is_applied, _of_source(job, source)):
                by_key[
                    each.group, each.place_in(namespace).key if text(each.data, "metadata", "name") else each
                ] = each
        except UnreadError as unread:
            job.give_up(unread)
    job.manifests = list(by_key.values())
    managed = mapping_at(spec, "syncPolicy", "managedNamespaceMetadata")
    if managed and "CreateNamespace=true" in texts(spec, "syncPolicy", "syncOptions"):
        made = {"apiVersion": "v1", "kind": "Namespace", "metadata": {**managed, "name": namespace}}
        if not any(each.key == ("Namespace", "", namespace) for each in job.manifests):
            job.manifests.append(Manifest(derived(managed, made), job.deployer.file))


def _is_applied(manifest: Manifest) -> bool:
    own, helms = (
        text(manifest.data, "metadata", "annotations", f"{e}/hook") for e in (f"argocd.{GROUP}", "helm.sh")
    )
    return own != "Skip" and not re.fullmatch("test(-success|-failure)?", own or helms)


def folder_in(job: Job, url: str, revision: str, path: str, place: Place) -> Path:
    """A path in this repository. Any other repository or revision is not read."""
    repository = job.repository
    if not repository.has_address(url):
        remedy = "If it is this one, add its address as a git remote. If not, check it on its own."
        if repository.addresses or not repository.inside(repository.top, path.lstrip("/"), place).exists():
            raise UnreadError(f"it deploys from {address(url)}, not this repository", remedy, place)
        job.doubt(
            f"{address(url)} was taken to be this repository, which has no remote",
            remedy,
            place,
            address(url),
        )
    if revision.removeprefix("refs/heads/") not in repository.branches:
        remedy = "If the files stand for that branch, name it in `branches` in rbacgen.toml."
        raise UnreadError(f"it deploys {revision}, another revision of this repository", remedy, place)
    return repository.existing(repository.top, path.lstrip("/"), place)


def _of_source(job: Job, source: Mapping[str, Any]) -> list[Manifest]:
    place = Location(job.deployer.file, getattr(source, "line", 0))
    url, revision = text(source, "repoURL"), text(source, "targetRevision")
    if name := text(source, "chart"):
        return _released(
            job,
            source,
            pulled_chart(job, url if "://" in url else f"oci://{url}", name, revision, place),
            place,
        )
    if url.startswith("oci://") and "helm" in source:
        url, _, name = url.rpartition("/")
        return _released(job, source, pulled_chart(job, url, name, revision, place), place)
    folder = folder_in(job, url, revision, text(source, "path"), place)
    if not folder.is_dir():
        raise RbacgenError(f"{shown(folder)} is a file", "Name a folder.", place)
    for file in (
        folder / ".argocd-source.yaml",
        folder / f".argocd-source-{job.deployer.key.name.replace('/', '')}.yaml",
    ):
        source = merged(source, values_in(text_of(file), Location(shown(file)))) if file.is_file() else source
    return _generated(job, source, folder, place)


def _generated(job: Job, source: Mapping[str, Any], folder: Path, place: Place) -> list[Manifest]:
    # Argo CD drops the settings of a tool if they say nothing.
    tools = (each for each in ("helm", "kustomize", "directory") if any(mapping_at(source, each).values()))
    named = "plugin" if source.get("plugin") is not None else next(tools, None)
    if named == "plugin" or not any(folder.iterdir()):
        message = (
            "a plugin makes its manifests"
            if named == "plugin"
            else "its folder is empty, as a submodule's is"
        )
        raise UnreadError(message, plugins.REMEDY, place, job.repository.digest(folder, place))
    if not named:
        job.discovered.append((folder, place))
    if named == "helm" or (not named and (folder / "Chart.yaml").is_file()):
        return _released(job, source, local_chart(job, folder, place), place)
    if named == "kustomize" or (not named and kustomization_in(folder)):
        settings = mapping_at(source, "kustomize")
        edits = edits_of(settings, folder) | (
            {"namespace": settings["namespace"]} if settings.get("namespace") else {}
        )
        manifests = kustomized(job, folder, edits, place)
        common = {
            name.lower(): {
                key: _with_environment(job, source, str(value))
                for key, value in mapping_at(settings, f"common{name}").items()
            }
            for name in ("Labels", "Annotations")
        }
        for each in manifests:
            each.add_metadata(common)
        return manifests
    manifests = list(manifests_of(_in_directory(job, mapping_at(source, "directory"), folder, place)))
    if not (named or manifests) and (files := plugins.foreign_files(job, folder, place)):
        plugins.doubt(
            job, f"it has no manifests, so a plugin may make them from {listed(files)}", folder, place
        )
    return manifests


def _in_directory(job: Job, settings: Mapping[str, Any], folder: Path, place: Place) -> Iterator[Path]:
    include, exclude = (text(settings, each) for each in ("include", "exclude"))
    suffixes = "" if settings.get("disableExtensionFilter") else (".yaml", ".yml", ".json", ".jsonnet")
    for name, file in job.repository.files(folder, place):
        if (
            name.endswith(suffixes)
            and (settings.get("recurse") or "/" not in name)
            and glob(include or "*", star_takes_slashes=True).fullmatch(name)
            and not glob(exclude, star_takes_slashes=True).fullmatch(name)
            and "+argocd:skip-file-rendering" not in (content := text_of(file))
        ):
            if name.endswith(".jsonnet"):
                libraries = (
                    job.repository.existing(job.repository.top, e, place)
                    for e in texts(settings, "jsonnet", "libs")
                )
                pinned = [settings, [job.repository.digest(each, place) for each in (folder, *libraries)]]
                job.doubt(
                    "Jsonnet is not read",
                    "Commit the manifests that it gives.",
                    Location(shown(file)),
                    pinned,
                )
            elif "apiVersion" in content:
                yield file


def _released(job: Job, source: Mapping[str, Any], chart: Chart, place: Place) -> list[Manifest]:
    helm, flags = mapping_at(source, "helm"), []
    values: list[Mapping[str, Any] | bytes] = []
    for name in texts(helm, "valueFiles"):
        try:
            found = _files(job, chart, _with_environment(job, source, name), place)
        except UnreadError as unread:
            job.doubt(
                f"{unread.message}: its values are not read", unread.remedy, place, [name, _references(job)]
            )
            continue
        if not (found or helm.get("ignoreMissingValueFiles")):
            raise RbacgenError(f"there is no file of values {name}", "Correct the path.", place)
        values += found
    values.append(mapping_at(helm, "valuesObject") or text(helm, "values").encode())
    for each in mappings(helm, "parameters"):
        value = _with_environment(job, source, text(each, "value"))
        value = value if re.fullmatch(r"(?s)\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)
        flags.append(f"--set{'-string' if each.get('forceString') else ''}={text(each, 'name')}={value}")
    by_file = [
        (text(each, "name"), b"".join(_files(job, chart, text(each, "path"), place)))
        for each in mappings(helm, "fileParameters")
    ]
    flags += (flag for name, flag in _HELM_FLAGS.items() if helm.get(name))
    flags += [] if helm.get("skipCrds") else ["--include-crds"]
    flags += [f"--kube-version={helm['kubeVersion']}"] if helm.get("kubeVersion") else []
    flags += (f"--api-versions={each}" for each in texts(helm, "apiVersions"))
    name = text(helm, "releaseName") or job.deployer.key.name or "release-name"
    namespace = text(helm, "namespace") or text(job.deployer.spec, "destination", "namespace")
    return rendered(job, Release(chart, name, namespace, values, flags, by_file), place)


def _references(job: Job) -> dict[str, Mapping[str, Any]]:
    return {
        f"${text(each, 'ref')}": each for each in mappings(job.deployer.spec, "sources") if each.get("ref")
    }


def _files(job: Job, chart: Chart, name: str, place: Place) -> list[bytes]:
    """A path starts in the chart, after `/` at the repository's top, and after `$REF/` in that source."""
    first, _, rest = name.partition("/")
    if "://" in name:
        raise UnreadError(f"{address(name)} is a URL", "Keep the file in the repository.", place)
    if other := _references(job).get(first):
        folder, name = folder_in(job, text(other, "repoURL"), text(other, "targetRevision"), "", place), rest
    elif chart.path.is_dir():
        folder, name = (chart.path, name) if first else (job.repository.top, rest)
    else:
        return [data for file, data in sorted(chart.files.items()) if glob(name.lstrip("/")).fullmatch(file)]
    matches = iglob(name, root_dir=folder, recursive=True)  # noqa: PTH207  (Path's refuses some patterns)
    paths = sorted(matches) if set(name) & set("*?[") else [name]
    contents = [
        read_bytes(file) for each in paths if (file := job.repository.inside(folder, each, place)).is_file()
    ]
    if any(b"ENC[AES256_GCM" in each for each in contents):
        job.doubt(
            f"{name} is encrypted", "Give the values that bear on access in plain text.", place, contents
        )
    return contents


def _with_environment(job: Job, source: Mapping[str, Any], written: str) -> str:
    """Argo CD's build environment. Any other variable is empty."""
    known = {
        "$": "$",
        "ARGOCD_APP_NAME": job.deployer.key.name,
        "ARGOCD_APP_NAMESPACE": text(job.deployer.spec, "destination", "namespace"),
        "ARGOCD_APP_PROJECT_NAME": text(job.deployer.spec, "project"),
        "ARGOCD_APP_SOURCE_PATH": text(source, "path"),
        "ARGOCD_APP_SOURCE_REPO_URL": text(source, "repoURL"),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": text(source, "targetRevision"),
        "KUBE_VERSION": job.world.kube_version,
        **{f"ARGOCD_APP_REVISION{end}": "unknown" for end in ("", "_SHORT", "_SHORT_8")},
        **{name[1:]: name for name in _references(job)},
    }
    return re.sub(r"\$(?:\{(\w+)\}|(\w+|\$))", lambda match: known.get(match[1] or match[2], ""), written)
