"""What Flux's Kustomizations and HelmReleases deploy."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from rbacgen.errors import Location, Place, RbacgenError
from rbacgen.model.objects import Key
from rbacgen.sources.gitops.charts import Chart, local_chart, pulled_chart
from rbacgen.sources.gitops.flux_sources import generator_of, is_ignored, reference_of, root_of
from rbacgen.sources.gitops.jobs import (
    ENCRYPTED,
    STAND_IN,
    Job,
    UnreadError,
    manifests_of,
    mappings,
    merged,
    text,
    texts,
    values_in,
)
from rbacgen.sources.gitops.overlays import edits_of, kustomized, post_rendered
from rbacgen.sources.gitops.releases import Release, rendered
from rbacgen.sources.gitops.substitution import Variables
from rbacgen.sources.read.derived import mapping_at
from rbacgen.sources.read.kustomize import kustomization_in
from rbacgen.support.disk import decode

KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")
_LONGEST_NAME = 53


def awaited(job: Job) -> int:
    """How many of the objects that it refers to have not been seen yet."""
    spec = job.deployer.spec
    references = [
        *(mapping_at(spec, *path) for path in (["sourceRef"], ["chartRef"], ["chart", "spec", "sourceRef"])),
        *mappings(spec, "valuesFrom"),
        *mappings(spec, "postBuild", "substituteFrom"),
    ]
    keys = (reference_of(each, job.deployer.key.namespace) for each in references if each)
    return sum(
        not (key in job.world.objects or key.name == "flux-system" or generator_of(job, key)) for key in keys
    )


def folder_of(job: Job) -> Path:
    """What a Kustomization builds."""
    deployer, path = job.deployer, text(job.deployer.spec, "path")
    source = reference_of(mapping_at(deployer.spec, "sourceRef"), deployer.key.namespace)
    root = root_of(job, source, path, deployer.place("spec", "sourceRef"))
    return job.repository.existing(root, path.lstrip("/"), deployer.place("spec", "path"))


def follow_kustomization(job: Job) -> None:
    _begin(job)
    build_folder(job, folder_of(job))
    if job.parent and not job.parent.parent and any(each.key == job.deployer.key for each in job.manifests):
        # The cluster's own folder is first applied by whoever bootstraps it.
        job.account = None


def build_folder(job: Job, folder: Path) -> None:
    spec, place = job.deployer.spec, job.deployer.place("spec", "path")
    if not folder.is_dir():
        raise RbacgenError(f"{folder.name} is a file", "Flux builds a folder.", place)
    if not any(folder.iterdir()):
        raise UnreadError("its folder is empty, as a submodule's is", "Check the submodule out.", place)
    edits = edits_of(spec, folder)
    edits |= {"namespace": spec["targetNamespace"]} if spec.get("targetNamespace") else {}
    for field in ("patchesStrategicMerge", "patchesJson6902"):
        if older := mappings(spec, field):
            patches = [
                e | {"patch": json.dumps(e["patch"])} if "patch" in e else {"patch": json.dumps(e)}
                for e in map(dict, older)
            ]
            edits["patches"] = [*edits.get("patches", ()), *patches]
    listed = [] if (top := kustomization_in(folder)) else list(_scanned(job, folder, place, ()))
    if top or edits or any(each.is_dir() for each in listed):
        edits["resources"] = [f"./{each.relative_to(folder).as_posix()}" for each in listed]
        job.manifests = kustomized(job, folder, edits, place)
    else:
        job.manifests = list(manifests_of(listed))
    job.manifests = list(map(Variables(job).put_into, job.manifests))
    for manifest in job.manifests:
        manifest.add_metadata(mapping_at(spec, "commonMetadata"))


def _scanned(job: Job, folder: Path, place: Place, above: tuple[Path, ...]) -> Iterator[Path]:
    """What Flux lists in the kustomization.yaml that it writes for a folder without one."""
    for path in sorted(each for each in folder.iterdir() if each.name != ".git"):
        real = job.repository.inside(folder, path.name, place)
        if top := kustomization_in(path):
            yield from [] if is_ignored(job, top) else [path]
        elif real.is_dir() and real not in above:
            yield from _scanned(job, path, place, (*above, real))
        elif path.suffix in (".yaml", ".yml") and os.path.isfile(path) and not is_ignored(job, path):  # noqa: PTH113
            yield path


def _begin(job: Job) -> None:
    deployer = job.deployer
    if deployer.spec.get("kubeConfig"):
        remedy = "Check that cluster's folder on its own, and accept this doubt."
        raise UnreadError(
            "it deploys to the cluster of a kubeconfig", remedy, deployer.place("spec", "kubeConfig")
        )
    controller = "kustomize-controller" if deployer.kind == "Kustomization" else "helm-controller"
    running = job.world.objects.get(Key("Deployment", "flux-system", controller))
    default = re.search(r"--default-service-account=([\w.-]+)", repr(running.spec) if running else "")
    account = text(deployer.spec, "serviceAccountName") or (default and default[1])
    # The rights of Flux's own accounts are only known where Flux itself is among what is deployed.
    if account and (running or account not in ("kustomize-controller", "helm-controller")):
        job.account = (deployer.key.namespace, account)


def follow_release(job: Job) -> None:
    _begin(job)
    deployer, spec = job.deployer, job.deployer.spec
    target = text(spec, "targetNamespace")
    name = text(spec, "releaseName") or "-".join(filter(None, (target, deployer.key.name)))
    if len(name) > _LONGEST_NAME:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    flags = [] if mapping_at(spec, "test").get("enable") else ["--skip-tests"]
    if text(spec, "install", "crds") != "Skip" and not mapping_at(spec, "install").get("skipCRDs"):
        flags.append("--include-crds")
    namespace, values = target or deployer.key.namespace, _values(job)
    manifests = rendered(job, Release(_chart(job), name, namespace, [values], flags), deployer.place())
    for renderer in mappings(spec, "postRenderers"):
        place, settings = deployer.place("spec", "postRenderers"), mapping_at(renderer, "kustomize")
        if settings.keys() - {"patches", "images"}:
            job.doubt("an older kind of patch is not applied", "Write it under `patches`.", place, settings)
        if manifests and settings.get("patches"):
            manifests = post_rendered(job, manifests, settings["patches"], place)
    for manifest in manifests:
        manifest.place_in(namespace).add_metadata(mapping_at(spec, "commonMetadata"))
    job.manifests = manifests


def _chart(job: Job) -> Chart:
    deployer = job.deployer
    template, namespace = mapping_at(deployer.spec, "chart", "spec"), deployer.key.namespace
    place = deployer.place("spec", "chart", "spec", "version")
    if reference := mapping_at(deployer.spec, "chartRef"):
        key, place = reference_of(reference, namespace), deployer.place("spec", "chartRef")
        found = job.find(key.kind, key.name, key.namespace)
        if found and key.kind == "OCIRepository":
            repository, _, name = text(found.spec, "url").rstrip("/").rpartition("/")
            version = next(
                filter(None, (text(found.spec, "ref", e) for e in ("digest", "semver", "tag"))), ""
            )
            return pulled_chart(job, repository, name, version.rpartition("@")[2], found.place("spec", "ref"))
        if not (found and key.kind == "HelmChart"):
            return local_chart(job, root_of(job, key, "", place), place)
        template, namespace, place = found.spec, key.namespace, found.place("spec", "version")
    key, name = reference_of(mapping_at(template, "sourceRef"), namespace), text(template, "chart")
    if key.kind == "HelmRepository":
        found = job.find(key.kind, key.name, key.namespace)
        root, url = None, text(found.spec, "url") if found else ""
        chart = pulled_chart(job, url, name, text(template, "version"), place)
    else:
        root = root_of(job, key, name, place)
        chart = local_chart(job, job.repository.existing(root, name.lstrip("/"), place), place)
    return _with_values_files(job, chart, template, root, place)


def _with_values_files(
    job: Job, chart: Chart, template: Mapping[str, Any], root: Path | None, place: Place
) -> Chart:
    """They replace the chart's values.yaml. Their paths start in the archive, or at the repository's top."""
    contents = []
    for name in (names := [*texts(template, "valuesFile"), *texts(template, "valuesFiles")]):
        file = root and job.repository.inside(root, name.lstrip("/"), place)
        data = (
            file.read_bytes()
            if file and file.is_file()
            else None
            if root
            else chart.files.get(name.removeprefix("./"))
        )
        if data is None and not template.get("ignoreMissingValuesFiles"):
            raise RbacgenError(f"there is no file of values {name}", "Correct the path.", place)
        contents.append(values_in(decode(data or b""), place))
    if not names:
        return chart
    defaults = json.dumps(reduce(merged, contents), ensure_ascii=False).encode()
    return Chart(chart.path, {**chart.files, "values.yaml": defaults}, is_changed=True)


def _values(job: Job) -> dict[str, Any]:
    # As in Flux, setting a path may change the inline values that were merged in before it.
    values: dict[str, Any] = {}
    inline = json.loads(json.dumps(mapping_at(job.deployer.spec, "values")))
    for reference in mappings(job.deployer.spec, "valuesFrom"):
        kind, name, path = (text(reference, field) for field in ("kind", "name", "targetPath"))
        place, found = Location(job.deployer.file, getattr(reference, "line", 0)), job.find(kind, name)
        content = found.value(text(reference, "valuesKey") or "values.yaml") if found else None
        if found and content is None and reference.get("optional"):
            continue
        if content is None or ENCRYPTED in content:
            state = "encrypted" if content else "not in the repository"
            remedy = "Give the values that bear on access in plain text, and accept this doubt for the rest."
            job.doubt(f"its values in {kind}/{name} are {state}", remedy, place, [reference, content])
            content = STAND_IN if path else ""
        if path:
            _set(values := merged(values, inline), path, content, bool(reference.get("literal")), place)
        else:
            values = merged(values, values_in(content, place))
    return merged(values, inline)


def _set(values: Any, path: str, content: str, is_literal: bool, place: Place) -> None:
    """As `helm --set` does."""
    steps = [
        int(n) if n else name.replace("\\", "")
        for n, name in re.findall(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)", path)
    ]
    if is_literal or re.fullmatch(r"""(?s)'.*'|".*\"""", content):
        value: object = content if is_literal else content.strip("'\"")
    elif listed := re.fullmatch(r"(?s)\{(.*)\}", content):
        value = [_typed(each) for each in listed[1].split(",")]
    else:
        value = _typed(content.replace("\\,", ","))
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if isinstance(step, int) != isinstance(values, list):
            raise RbacgenError(f"{path} is not a path in the values", "Correct it.", place)
        if isinstance(step, int):
            values += [None] * (step + 1 - len(values))
        wanted = list if isinstance(following, int) else dict
        held = values[step] if isinstance(step, int) else values.get(step)
        values[step] = value if following is None else held if isinstance(held, wanted) else wanted()
        values = values[step]


def _typed(word: str) -> object:
    return (
        json.loads(word.lower()) if re.fullmatch(r"(?i)true|false|null|0|-?[1-9][0-9]{0,17}", word) else word
    )
