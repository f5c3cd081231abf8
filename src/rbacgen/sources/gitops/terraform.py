"""The Kubernetes objects and Helm releases in a plan or a state, as `terraform show -json` prints it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rbacgen.errors import Location, RbacgenError, digest_of
from rbacgen.model.objects import KINDS, RBAC_GROUP
from rbacgen.sources.gitops.charts import Chart, local_chart, pulled_chart
from rbacgen.sources.gitops.jobs import STAND_IN, Job, Manifest, UnreadError, World, mappings, text, texts
from rbacgen.sources.gitops.releases import Release, rendered
from rbacgen.sources.gitops.unknowns import bears_on_access, scalars
from rbacgen.sources.read.derived import derived, entries, mapping_at
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.kinds import unwrapped
from rbacgen.sources.read.kustomize import take_lines
from rbacgen.sources.read.manifests import File, Reader
from rbacgen.support.disk import decode

_VERSIONS = {
    f"{RBAC_GROUP}/v1": ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"),
    "v1": ("ServiceAccount", "Namespace", "ConfigMap", "Secret", "Pod", "ReplicationController"),
    "apps/v1": ("Deployment", "DaemonSet", "StatefulSet"),
    "batch/v1": ("Job", "CronJob"),
}
_TYPES = {kind.lower(): (version, kind) for version, kinds in _VERSIONS.items() for kind in kinds}
_TYPES |= {"defaultserviceaccount": _TYPES["serviceaccount"], "configmapdata": _TYPES["configmap"]}
# The provider writes every block as a list. These are the ones that are lists in Kubernetes too.
_LISTS = {
    name: f"{name}s"
    for name in ("rule", "subject", "container", "init_container", "volume", "image_pull_secret")
}
_LISTS |= {
    name: name for name in ("cluster_role_selectors", "match_expressions", "env", "env_from", "sources")
}
_SPELLINGS = {"non_resource_urls": "nonResourceURLs", "host_pid": "hostPID", "host_ipc": "hostIPC"}
_FROM_SERVER = ("id", "uid", "generation", "resource_version", "default_secret_name", "api_group", "timeouts")
# These are no secrets, and as texts they would all be true.
_CONSTANT = re.compile("(?i)true|false|null|0")
_BARE_COMMA = b"\0,"
_OTHER_DEPLOYERS = re.compile(
    "flux_bootstrap|argocd_application|aws_eks_(access|addon)|kustomization_resource|helmfile_release|kubernetes_env"
    "|rancher2_(app|.*role)"
)


def jobs_of(world: World, file: File) -> Iterator[Job]:
    """One for each resource. Its deployer's `spec` holds the values, and its `secrets` the sensitive ones."""
    content = decode(file.data)
    try:
        plan = json.loads(content)
    except (ValueError, RecursionError) as error:
        place = Location(file.name, getattr(error, "lineno", 0))
        raise RbacgenError(
            "this plan or state is not whole JSON", "Write it again with show -json.", place
        ) from None
    lines: dict[str, int] = {}
    for number, line in enumerate(content.split("\n"), 1):
        for address in re.findall(r'"address": *("(?:[^"\\]|\\.)*")', line):
            lines.setdefault(address, number)
    changes = {
        text(e, "address"): mapping_at(e, "change")
        for e in mappings(plan, "resource_changes")
        if not e.get("deposed")
    }
    configuration = digest_of(mapping_at(plan, "configuration"))
    resources = list(
        _resources(
            mapping_at(plan, "planned_values", "root_module") or mapping_at(plan, "values", "root_module")
        )
    )
    if mapping_at(plan).get("errored") or mapping_at(plan).get("complete") is False:
        resources.append({"type": "incomplete", "address": "plan"})
    for resource in resources:
        address, values = text(resource, "address"), mapping_at(resource, "values")
        change = changes.get(address, {})
        shown = _masked(
            values,
            [change.get("after_unknown"), change.get("after_sensitive"), resource.get("sensitive_values")],
        )
        fields = {
            "kind": "Terraform",
            "metadata": {"name": address},
            "type": text(resource, "type"),
            "spec": shown,
        }
        data = derived(
            None,
            fields
            | {"secrets": _masked(values, [change.get("after_unknown")]), "configuration": configuration},
        )
        data.line = lines.get(json.dumps(address, ensure_ascii=False), 0)
        yield Job(world, Manifest(data, file.name))


def _resources(module: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield from (
        each
        for each in mappings(module, "resources")
        if each.get("mode") != "data" and not each.get("deposed_key")
    )
    for child in mappings(module, "child_modules"):
        yield from _resources(child)


def _masked(value: object, marks: list[Any]) -> Any:
    """Each of the `marks` has the value's shape, and `true` where a stand-in is to go."""
    if any(each is True for each in marks):
        return STAND_IN
    if isinstance(value, dict):
        keys = dict.fromkeys([*value, *(key for each in marks for key in mapping_at(each))])
        return {key: _masked(value.get(key), [mapping_at(each).get(key) for each in marks]) for key in keys}
    if isinstance(value, list):
        return [
            _masked(each, [m[n] for m in marks if isinstance(m, list) and n < len(m)])
            for n, each in enumerate(value)
        ]
    return value


def follow_resource(job: Job) -> None:
    kind, values, place = text(job.deployer.data, "type"), job.deployer.spec, job.deployer.place()
    typed = (
        _TYPES.get(re.sub(r"^kubernetes_|_v\d\w*?(?=_|$)|_", "", kind))
        if kind.startswith("kubernetes_")
        else None
    )
    if kind == "helm_release":
        return _follow_release(job)
    if kind == "incomplete":
        raise UnreadError("the plan is not complete", "Make it without -target, and mend its errors.", place)
    if typed:
        found: object = _manifest(values, *typed)
    elif kind == "kubernetes_manifest":
        found = values.get("manifest")
    elif kind == "kubectl_manifest":
        found = _of_kubectl(job)
    elif _OTHER_DEPLOYERS.match(kind) or (
        kind in ("kubernetes_labels", "kubernetes_annotations")
        and values.get("kind") in (*KINDS, "Namespace", STAND_IN)
    ):
        pinned = {key: value for key, value in values.items() if key not in _FROM_SERVER}
        return job.doubt(
            f"what a {kind} grants is not read", "Read the cluster that it is applied to.", place, pinned
        )
    else:
        return None
    if not isinstance(found, dict | list):
        return _doubt_hidden(job, "its manifest")
    for data in unwrapped(_with_lines(found, place.line), place.file):
        job.manifests.append(manifest := Manifest(data, place.file))
        for trail, value in scalars(data):
            if STAND_IN in str(value) and bears_on_access(manifest, trail):
                pinned = dict(mapping_at(job.deployer.data, "secrets")) | {
                    "configuration": job.deployer.data["configuration"]
                }
                manifest.unknown[f"a sensitive or computed {'.'.join(map(str, trail))}"] = digest_of(pinned)
    return None


def _doubt_hidden(job: Job, what: str, pinned: object = None) -> None:
    remedy = "Read the state after it is applied, and keep what bears on access apart from sensitive values."
    pinned = [job.deployer.data["configuration"], pinned or job.deployer.data["secrets"]]
    job.doubt(f"{what} is sensitive, or known only after apply", remedy, job.deployer.place(), pinned)


def _with_lines(value: Any, line: int) -> Any:
    def lined(each: Any) -> Any:
        if isinstance(each, dict):
            return derived(None, {key: lined(inner) for key, inner in each.items()})
        return [lined(inner) for inner in each] if isinstance(each, list) else each

    take_lines(value := lined(value), None, line)
    return value


def _manifest(values: Mapping[str, Any], version: str, kind: str) -> dict[str, Any]:
    manifest = {"apiVersion": version, "kind": kind, **_block(values)}
    metadata = manifest.get("metadata")
    if isinstance(metadata, dict) and metadata.get("generateName") and metadata.get("name") == STAND_IN:
        del metadata["name"]
    if kind == "ServiceAccount":
        manifest["secrets"] = _block({"rule": values.get("secret")}).get("rules")
        manifest.pop("secret", None)
    if manifest.get("aggregationRule") and manifest.get("rules") == STAND_IN:
        del manifest["rules"]
    for subject in mappings(manifest, "subjects"):
        # The provider gives every subject a namespace, which means nothing for a user or a group.
        if subject.get("kind") in ("User", "Group") and isinstance(subject, dict):
            subject.pop("namespace", None)
    return manifest


def _block(values: Mapping[str, Any]) -> dict[str, Any]:
    """With Kubernetes' names for the provider's."""
    fields: dict[str, Any] = {}
    for key, value in values.items():
        if key not in _FROM_SERVER and value not in (None, "", [], {}):
            if isinstance(value, list) and (key in _LISTS or isinstance(value[0], dict)):
                blocks = [each if each == STAND_IN else _block(mapping_at(each)) for each in value]
                value = blocks if key in _LISTS else blocks[0]
            name = _SPELLINGS.get(key) or re.sub("_(.)", lambda match: match[1].upper(), _LISTS.get(key, key))
            fields[name] = value
    return fields


def _of_kubectl(job: Job) -> object:
    """That provider marks every body as sensitive, and gives a copy without the sensitive fields."""
    values = job.deployer.spec
    body = next(
        (
            each
            for each in (text(values, "yaml_body"), text(values, "yaml_body_parsed"))
            if each not in ("", STAND_IN)
        ),
        None,
    )
    if body is None:
        return None
    found = [
        mapping_at(each.data)
        for each in documents(body.replace("(sensitive value)", STAND_IN), job.deployer.file)
    ]
    if namespace := text(values, "override_namespace"):
        return [
            {**each, "metadata": {**mapping_at(each, "metadata"), "namespace": namespace}} for each in found
        ]
    return found


def _follow_release(job: Job) -> None:
    """If sensitive values make no difference to access, they are no doubt. They never reach what is read."""
    values, secrets, place = job.deployer.spec, mapping_at(job.deployer.data, "secrets"), job.deployer.place()
    if any(text(values, each) == STAND_IN for each in ("name", "namespace", "chart", "repository")):
        return _doubt_hidden(job, "its name, namespace or chart")
    chart = _chart(job)
    shown, whole = _release(chart, values, values), _release(chart, secrets, values)
    job.manifests = _installed(job, shown)
    if values.get("postrender"):
        job.doubt(
            "its post-renderer is not run",
            "Patch the chart, or accept this doubt.",
            place,
            values["postrender"],
        )
    if STAND_IN in repr(
        [secrets.get(each) for each in ("values", "set", "set_list", "set_sensitive")]
    ) or values.get("set_wo"):
        _doubt_hidden(job, "one of its values", whole[1:])
    elif shown != whole and not _has_same_access(job, whole):
        _doubt_hidden(job, "a value that bears on access", whole[1:])
    return None


def _has_same_access(job: Job, whole: Release) -> bool:
    # After a bare comma Helm reads another pair, which cannot be passed by file.
    if any(isinstance(each, bytes) and _BARE_COMMA in each for _, each in whole.by_file):
        return False
    trial = Job(job.world, job.deployer)
    try:
        manifests = _installed(trial, whole)
    except (UnreadError, RbacgenError):
        return False
    said = {each.message for each in job.doubts()}
    return _access(manifests) == _access(job.manifests) and all(e.message in said for e in trial.doubts())


def _installed(job: Job, release: Release) -> list[Manifest]:
    return [each.place_in(release.namespace) for each in rendered(job, release, job.deployer.place())]


def _access(manifests: list[Manifest]) -> object:
    reader = Reader("default")
    for each in manifests:
        reader.add(each.data, each.file)
    found = reader.reading()
    return found.objects, found.facts, [each.digest for each in (*found.problems, *found.notes)]


def _release(chart: Chart, values: Mapping[str, Any], shown: Mapping[str, Any]) -> Release:
    """A value that is not `shown` goes by file, as any user of the machine can read a command line."""
    flags = ["--skip-tests", *([] if values.get("skip_crds") else ["--include-crds"])]
    flags += ["--no-hooks"] if values.get("disable_webhooks") else []
    by_file, public = [], list(_pairs(shown))
    for suffix, name, value in _pairs(values):
        if (suffix, name, value) in public or (not suffix and _CONSTANT.fullmatch(value)):
            flags.append(f"--set{suffix}={name}={value}")
        else:
            by_file.append((name, value.encode() if suffix == "-literal" else _as_set_reads(value)))
    files = [str(each).encode() for each in entries(values.get("values")) if each and each != STAND_IN]
    namespace = text(values, "namespace") or "default"
    return Release(chart, text(values, "name"), namespace, files, flags, by_file)


def _pairs(values: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """What follows `--set` in each flag's name, with the name and the value that it sets."""
    for each in (*mappings(values, "set"), *mappings(values, "set_sensitive")):
        suffix = {"string": "-string", "literal": "-literal"}.get(text(each, "type"), "")
        yield suffix, text(each, "name"), text(each, "value")
    for each in mappings(values, "set_list"):
        yield "", text(each, "name"), "{" + ",".join(texts(each, "value")) + "}"


def _as_set_reads(value: str) -> bytes | list[bytes]:
    """A text or a list of texts, without escapes."""
    is_list = value.startswith("{") and value.endswith("}")
    items = re.findall(r"(?s)((?:\\.|[^,])*),", f"{value[1:-1] if is_list else value},")
    plain = [re.sub(r"(?s)\\(.)", r"\1", each).encode() for each in items]
    return plain if is_list else _BARE_COMMA.join(plain)


def _chart(job: Job) -> Chart:
    values, place = job.deployer.spec, job.deployer.place()
    repository, name, version = (text(values, each) for each in ("repository", "chart", "version"))
    if name.startswith("oci://"):
        repository, _, name = name.rpartition("/")
    if "://" in repository or "://" in name:
        return pulled_chart(job, repository, name, version.replace(STAND_IN, ""), place)
    for folder in () if place.file.startswith("git:") else (Path(place.file).parent, Path()):
        path = (folder / repository / name.replace("\0", "")).resolve()
        if os.path.isfile(path) or os.path.isfile(path / "Chart.yaml"):  # noqa: PTH113  (Path's can raise)
            # A plan may be saved anywhere, so only git can say where its repository ends.
            is_in_git = (job.repository.top / ".git").exists()
            return local_chart(
                job, job.repository.inside(path, str(path), place) if is_in_git else path, place
            )
    remedy = "Save the plan in the folder that it was made in, or give the repository's URL."
    raise UnreadError(f"its chart {name} is not beside the plan", remedy, place)
