"""A made-up audit log, with events of the shape and size that an API server writes at the level Metadata."""

from __future__ import annotations

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

_START = datetime(2025, 1, 1, tzinfo=UTC)
_NAMESPACES = [f"team-{number}" for number in range(200)]
_OPEN_WATCHES = 300


class _Call(NamedTuple):
    """A controller's request, and how often it comes. The built-in policy allows all but the last two."""

    weight: int
    account: str
    verb: str
    group: str
    resource: str
    subresource: str = ""
    allowed: bool = True


_CALLS = (
    _Call(140, "deployment-controller", "update", "apps", "deployments", "status"),
    _Call(40, "deployment-controller", "create", "apps", "replicasets"),
    _Call(90, "replicaset-controller", "create", "", "pods"),
    _Call(70, "replicaset-controller", "delete", "", "pods"),
    _Call(60, "replicaset-controller", "create", "", "events"),
    _Call(20, "replicaset-controller", "watch", "", "pods"),
    _Call(110, "endpointslice-controller", "update", "discovery.k8s.io", "endpointslices"),
    _Call(80, "horizontal-pod-autoscaler", "get", "apps", "deployments", "scale"),
    _Call(80, "horizontal-pod-autoscaler", "list", "metrics.k8s.io", "pods"),
    _Call(60, "job-controller", "patch", "", "pods"),
    _Call(50, "job-controller", "update", "batch", "jobs", "status"),
    _Call(20, "job-controller", "watch", "batch", "jobs"),
    _Call(90, "generic-garbage-collector", "get", "", "configmaps"),
    _Call(60, "namespace-controller", "deletecollection", "", "secrets"),
    _Call(2, "job-controller", "get", "", "secrets", allowed=False),
    _Call(1, "deployment-controller", "list", "", "configmaps", allowed=False),
)


def write_log(path: Path, events: int) -> None:
    """Write that many events as JSON Lines, the same bytes each time."""
    with path.open("w", encoding="utf-8", newline="\n") as log:
        for event in islice(_events(random.Random(0)), events):
            log.write(json.dumps(event, separators=(",", ":")) + "\n")


def _events(chance: random.Random) -> Iterator[dict[str, Any]]:
    now = _START
    watches: list[dict[str, Any]] = []
    weights = [call.weight for call in _CALLS]
    while True:
        now += timedelta(microseconds=chance.randrange(20_000))
        (call,) = chance.choices(_CALLS, weights)
        name = f"web-{chance.getrandbits(48):012x}"
        received = _received(call, name, now, chance)
        yield received
        answered = received | _answer(call, name, received)
        if call.verb != "watch":
            yield answered
            continue
        yield answered | {"stage": "ResponseStarted"}
        watches.append(answered)
        if len(watches) > _OPEN_WATCHES:
            yield watches.pop(chance.randrange(len(watches)))


def _received(call: _Call, name: str, now: datetime, chance: random.Random) -> dict[str, Any]:
    user = f"system:serviceaccount:kube-system:{call.account}"
    namespace = chance.choice(_NAMESPACES)
    if call.verb in ("create", "list", "watch", "deletecollection"):
        name = ""
    prefix = f"/apis/{call.group}/v1" if call.group else "/api/v1"
    path = "/".join(filter(None, (prefix, "namespaces", namespace, call.resource, name, call.subresource)))
    query = {"list": "?labelSelector=app%3Dweb", "watch": f"?watch=true&resourceVersion={now.microsecond}"}
    reference = {
        "resource": call.resource,
        "namespace": namespace,
        "name": name,
        "apiGroup": call.group,
        "apiVersion": "v1",
        "subresource": call.subresource,
    }
    time = now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": _uuid(chance),
        "stage": "RequestReceived",
        "requestURI": path + query.get(call.verb, ""),
        "verb": call.verb,
        "user": {
            "username": user,
            "uid": _uuid(chance),
            "groups": [
                "system:serviceaccounts",
                "system:serviceaccounts:kube-system",
                "system:authenticated",
            ],
            "extra": {"authentication.kubernetes.io/credential-id": [f"JTI={_uuid(chance)}"]},
        },
        "sourceIPs": [f"192.0.2.{chance.randrange(1, 4)}"],
        "userAgent": f"kube-controller-manager/v1.34.3 (linux/amd64) kubernetes/0000000/{user}",
        "objectRef": {key: value for key, value in reference.items() if value},
        "requestReceivedTimestamp": time,
        "stageTimestamp": time,
    }


def _answer(call: _Call, name: str, received: dict[str, Any]) -> dict[str, Any]:
    reference = received["objectRef"]
    status: dict[str, Any] = {"metadata": {}, "code": 201 if call.verb == "create" else 200}
    role = f"system:controller:{call.account}"
    reason = (
        f'RBAC: allowed by ClusterRoleBinding "{role}" of ClusterRole "{role}" '
        f'to ServiceAccount "{call.account}/kube-system"'
    )
    if not call.allowed:
        message = (
            f'{call.resource} is forbidden: User "{received["user"]["username"]}" cannot {call.verb} '
            f'resource "{call.resource}" in API group "{call.group}" '
            f'in the namespace "{reference["namespace"]}"'
        )
        status |= {"status": "Failure", "message": message, "reason": "Forbidden", "code": 403}
    return {
        "stage": "ResponseComplete",
        "objectRef": reference | {"name": name} if call.verb == "create" else reference,
        "responseStatus": status,
        "annotations": {
            "authorization.k8s.io/decision": "allow" if call.allowed else "forbid",
            "authorization.k8s.io/reason": reason if call.allowed else "",
        },
    }


def _uuid(chance: random.Random) -> str:
    return str(uuid.UUID(int=chance.getrandbits(128), version=4))
