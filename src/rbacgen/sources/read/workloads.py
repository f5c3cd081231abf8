"""Pods, the objects that make pods, and Secrets that hold a token."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rbacgen.catalogue.operators import operator_of
from rbacgen.model.facts import HOOK, Workload
from rbacgen.model.objects import Key
from rbacgen.sources.read.convert import key_of, origin_of
from rbacgen.sources.read.derived import entries, mapping_at

_TOKEN, _TOKENS_ACCOUNT = "kubernetes.io/service-account-token", "kubernetes.io/service-account.name"
_BASELINE_CAPABILITIES = frozenset(
    {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"}
    | {"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
)
_IN_TEMPLATE = ("spec", "template", "spec")
_POD_SPECS = {
    "Pod": ("spec",),
    "CronJob": ("spec", "jobTemplate", *_IN_TEMPLATE),
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"), _IN_TEMPLATE
    ),
}


def workloads_of(manifest: Mapping[str, Any], file: str, default_namespace: str) -> list[Workload]:
    """A kind of its own makes pods if it has a pod template where Kubernetes' kinds have theirs."""
    kind = manifest.get("kind")
    if not isinstance(kind, str):
        return []

    def of(name: object, **more: Any) -> Workload:
        key = key_of(kind, manifest, default_namespace)
        annotations = mapping_at(manifest, "metadata", "annotations").items()
        hook = tuple((each, str(value)) for each, value in annotations if str(each).startswith(HOOK))
        account = Key("ServiceAccount", key.namespace, str(name))
        return Workload(key, account, origin_of(manifest, file), hook=hook, **more)

    if kind == "Secret" and manifest.get("type") == _TOKEN:
        name = mapping_at(manifest, "metadata", "annotations").get(_TOKENS_ACCOUNT)
        return [of(name, form="token")] if name else []
    is_known = kind in _POD_SPECS and "." not in str(manifest.get("apiVersion")).partition("/")[0]
    for path in (_POD_SPECS[kind],) if is_known else (_IN_TEMPLATE, _POD_SPECS["CronJob"]):
        pod = mapping_at(manifest, *path)
        if is_known or "containers" in pod:
            found = of(_account(pod) or "default", secrets=_secrets(pod), host=tuple(sorted(set(_host(pod)))))
            return [_with_operator(replace(found, automount=_automount(pod)), pod)]
    names = dict.fromkeys(_accounts_within(manifest.get("spec")))
    return [of(name, form="possible") for name in names]


def _with_operator(workload: Workload, pod: Mapping[str, Any]) -> Workload:
    containers = [mapping_at(each) for each in entries(pod.get("containers"))]
    images = [str(each.get("image")) for each in containers]
    if not (operator := operator_of((workload.account.name, workload.key.name), images)):
        return workload
    words = [
        str(word) for each in containers for part in ("command", "args") for word in entries(each.get(part))
    ]
    # As in Go's flags, the last one counts.
    values = dict(
        word[2:].partition("=")[::2] if "=" in word else (word[2:], "true")
        for word in words
        if word[:2] == "--"
    )
    flags = (each for each in operator.flags if values.get(each, "").lower() not in ("", "0", "f", "false"))
    return replace(workload, operator=operator.name, flags=tuple(sorted(flags)))


def _account(pod: Mapping[str, Any]) -> object:
    # The server still takes the field's older name.
    return pod.get("serviceAccountName") or pod.get("serviceAccount")


def _automount(pod: Mapping[str, Any]) -> bool | None:
    """A projected token counts too, unless it is meant for another audience than the API server."""
    projected = (mapping_at(each, "projected").get("sources") for each in entries(pod.get("volumes")))
    tokens = (mapping_at(each, "serviceAccountToken") for sources in projected for each in entries(sources))
    if any(each and not each.get("audience") for each in tokens):
        return True
    return None if (stated := pod.get("automountServiceAccountToken")) is None else stated is not False


def _accounts_within(spec: object) -> Iterator[str]:
    """An operator's kinds name their pods' accounts in places of their own."""
    pending, seen = [spec], set()
    while pending:
        each = pending.pop()
        if isinstance(each, dict | list) and id(each) not in seen:
            seen.add(id(each))
            pending += each.values() if isinstance(each, dict) else each
            if isinstance(each, dict) and (_account(each) or "containers" in each):
                yield from [name] if isinstance(name := _account(each) or "default", str) else []


def _secrets(pod: Mapping[str, Any]) -> tuple[str, ...] | None:
    """None if they cannot be told: a CSI driver may mount any."""
    names = [name for name in _secret_names(pod) if name]
    has_driver = any(mapping_at(volume, "csi") for volume in entries(pod.get("volumes")))
    if has_driver or not all(isinstance(name, str) and "${" not in name for name in names):
        return None
    return tuple(dict.fromkeys(names))


def _secret_names(pod: Mapping[str, Any]) -> Iterator[Any]:
    for volume in entries(pod.get("volumes")):
        yield mapping_at(volume, "secret").get("secretName")
        for source in entries(mapping_at(volume, "projected").get("sources")):
            yield mapping_at(source, "secret").get("name")
    for container in _containers(pod):
        for variable in entries(container.get("env")):
            yield mapping_at(variable, "valueFrom", "secretKeyRef").get("name")
        for source in entries(container.get("envFrom")):
            yield mapping_at(source, "secretRef").get("name")


def _containers(pod: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for field in ("containers", "initContainers", "ephemeralContainers"):
        yield from map(mapping_at, entries(pod.get(field)))


def _host(pod: Mapping[str, Any]) -> Iterator[str]:
    """What the pod has of its node, all of which the baseline level of Pod Security forbids."""
    yield from (field for field in ("hostIPC", "hostNetwork", "hostPID") if pod.get(field))
    for volume in entries(pod.get("volumes")):
        if mounted := mapping_at(volume, "hostPath"):
            yield f"hostPath {mounted.get('path')}"
    for context in (mapping_at(each, "securityContext") for each in (pod, *_containers(pod))):
        yield from ["privileged"] if context.get("privileged") else []
        yield from ["hostProcess"] if mapping_at(context, "windowsOptions").get("hostProcess") else []
        added = entries(mapping_at(context, "capabilities").get("add"))
        names = {str(each).upper().removeprefix("CAP_") for each in added}
        yield from (f"capability {name}" for name in names - _BASELINE_CAPABILITIES)
