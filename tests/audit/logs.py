"""Builders of audit events and messages, and a small operator to replay them against."""

import itertools
import json

USER = "system:serviceaccount:ops:backup"
ALLOWED = 'RBAC: allowed by ClusterRoleBinding "b" of ClusterRole "b" to ServiceAccount "backup/ops"'
OWNER_REFUSAL = (
    'jobs.batch "nightly" is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a '
    "resource you can't set finalizers on: , <nil>"
)

_ids = itertools.count()


def event(verb, target, name="", namespace="shop", *, user=USER, code=200, message=None, **fields):
    """A finished request for `resource[.group][/subresource]` or a URL. A bare 403 came from RBAC."""
    refused = code == 403 and message is None
    groups = ["system:serviceaccounts", "system:authenticated"]
    made = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "auditID": f"id-{next(_ids)}",
        "stage": "ResponseComplete",
        "requestURI": target,
        "verb": verb,
        "user": {"username": user, "groups": groups},
        "responseStatus": {"code": code} | ({"message": message} if message else {}),
        "requestReceivedTimestamp": "2025-03-01T10:00:00.000000Z",
        "annotations": decided("forbid", "") if refused else decided("allow", ALLOWED),
    }
    if not target.startswith("/"):
        resource, _, subresource = target.partition("/")
        resource, _, group = resource.partition(".")
        parts = (f"apis/{group}" if group else "api", "v1", namespace and f"namespaces/{namespace}", resource)
        in_path = name if verb != "create" or subresource else ""
        made["requestURI"] = "/" + "/".join(filter(None, (*parts, in_path, subresource)))
        reference = {"apiGroup": group, "resource": resource, "subresource": subresource}
        made["objectRef"] = {
            k: v for k, v in (reference | {"name": name, "namespace": namespace}).items() if v
        }
    return {key: value for key, value in (made | fields).items() if value is not None}


def decided(decision, reason):
    return {"authorization.k8s.io/decision": decision, "authorization.k8s.io/reason": reason}


def received(finished):
    later = ("annotations", "responseStatus", "impersonatedUser")
    return {key: value for key, value in finished.items() if key not in later} | {"stage": "RequestReceived"}


def lines(*events):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in events)


def denial(verb, resource, group="", namespace="shop", user=USER):
    return (
        f'{resource}{group and "."}{group} is forbidden: User "{user}" cannot {verb} resource "{resource}" '
        f'in API group "{group}" in the namespace "{namespace}"'
    )


def policy(*rules, members=""):
    """A policy whose controller, declared on line 4, has these rules."""
    return (
        "from rbacgen import *\n"
        'SNAPSHOTS = Gate("Snapshots", default=False)\n\n'
        "backup = Controller(\n"
        '    "backup",\n'
        + "".join(f"    {rule.removesuffix(',')},\n" for rule in rules)
        + '    namespace="ops",\n'
        f")\npolicy = Policy(backup, {members})\n"
    )


def lacking(result):
    """Each missing permission as `verb group:resource name @namespace xCOUNT`."""
    return [
        " ".join(
            filter(
                None,
                (
                    each["verb"],
                    each["url"] or f"{each['group']}:{each['resource']}",
                    each["name"],
                    each["namespace"] and f"@{each['namespace']}",
                    f"x{each['count']}",
                ),
            )
        )
        for each in result.json["missing"]
    ]
