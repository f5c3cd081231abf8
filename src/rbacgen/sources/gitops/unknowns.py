"""Values that are not known, and whether they bear on access."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from rbacgen.model.objects import KINDS
from rbacgen.sources.gitops.jobs import ENCRYPTED, STAND_IN, Job, Manifest
from rbacgen.sources.read.deployers import is_deployer
from rbacgen.sources.read.derived import derived, entries, mapping_at
from rbacgen.sources.read.workloads import workloads_of
from rbacgen.support.text import listed

Trail = tuple[str | int, ...]
# The fields of a workload, and of all that it holds, that say whose token it has and what of its node.
_OF_WORKLOADS = frozenset(
    {
        "serviceAccountName",
        "serviceAccount",
        "securityContext",
        "hostPath",
        "hostPID",
        "hostIPC",
        "hostNetwork",
    }
    | {"secretName", "secretKeyRef", "secretRef", "kubernetes.io/service-account.name"}
    | {"automountServiceAccountToken"}
)


def scalars(value: object, trail: Trail = ()) -> Iterator[tuple[Trail, object]]:
    if isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars(each, (*trail, step))
    else:
        yield trail, value


def bears_on_access(manifest: Manifest, trail: Trail) -> bool:
    """Whether that field of it could change an answer."""
    kind = manifest.kind
    if trail[0] in ("kind", "apiVersion") or kind in KINDS:
        return True
    is_note = trail[:2] == ("metadata", "annotations")
    if kind == "Namespace" or is_deployer(kind, manifest.group):
        return not is_note
    if kind == "Group" or (kind, manifest.key.name) == ("ConfigMap", "aws-auth"):
        return not is_note
    is_of_pods = trail == ("metadata", "namespace") or not _OF_WORKLOADS.isdisjoint(trail)
    return is_of_pods and bool(workloads_of(manifest.data, "", ""))


def is_input(manifest: Manifest) -> bool:
    """Whether it only matters to a deployer that takes something from it."""
    is_data = manifest.kind in ("ConfigMap", "Secret") and manifest.key.name != "aws-auth"
    return is_data or manifest.group == "source.toolkit.fluxcd.io"


def mark_encrypted(manifest: Manifest) -> None:
    """SOPS may encrypt any field of any object."""
    for trail, value in scalars(manifest.data) if mapping_at(manifest.data, "sops") else ():
        if trail[0] != "sops" and ENCRYPTED in str(value) and bears_on_access(manifest, trail):
            manifest.unknown[f"the encrypted {'.'.join(map(str, trail[:2]))}"] = [*scalars(manifest.data)]


def known_part(job: Job, manifest: Manifest) -> Mapping[str, Any] | None:
    """RBAC loses the rules and subjects that are not known, and is left out if more than that is not."""
    data = manifest.data
    if manifest.kind not in KINDS or not _is_hidden([manifest.key, {**data, "metadata": None}]):
        if not is_input(manifest):
            doubt_unknown(job, manifest)
        return data
    # What is left out is pinned as a whole.
    unknown = manifest.unknown or {"a hidden value": None}
    doubt_unknown(job, Manifest(data, manifest.file, {name: [each, data] for name, each in unknown.items()}))
    lists = {
        name: [e for e in entries(data[name]) if not _is_hidden(e)]
        for name in ("rules", "subjects")
        if name in data
    }
    rest = {name: each for name, each in (dict(data) | lists).items() if name != "sops"}
    return None if _is_hidden([manifest.key, rest | {"metadata": None}]) else derived(data, rest)


def _is_hidden(value: object) -> bool:
    written = repr(value)
    return STAND_IN in written or ENCRYPTED in written


def doubt_unknown(job: Job, manifest: Manifest) -> None:
    """For the job that deploys the manifest, or that takes something from it."""
    if manifest.unknown:
        remedy = "Give it in plain text in the files, or accept this doubt if it does not bear on access."
        message = f"{manifest.key} depends on {listed(sorted(manifest.unknown))}, which is not known"
        job.doubt(message, remedy, manifest.place(), manifest.unknown)
