"""The same N controllers, written for rbacgen, for Helm and for cdk8s, and questions about them."""

from __future__ import annotations

import json
import random
from pathlib import Path

from rbacgen.support.disk import write_files

# Seven rules that every controller has. The eighth is its own.
_SHARED = [
    ("", ["pods"], ["get", "list", "watch"]),
    ("", ["configmaps", "services"], ["create", "get", "list", "update", "watch"]),
    ("apps", ["deployments", "replicasets"], ["get", "list", "patch", "watch"]),
    ("batch", ["jobs"], ["get", "list", "watch"]),
    ("coordination.k8s.io", ["leases"], ["create", "get", "update"]),
    ("", ["events"], ["create", "patch"]),
    ("events.k8s.io", ["events"], ["create", "patch"]),
]
_OWN_VERBS = ["get", "list", "update", "watch"]

_POLICY = """\
from rbacgen import Controller, Policy, allow

policy = Policy(*(
    Controller(
        f"controller-{{n}}",
{shared}
        allow(*{own_verbs}).on("example.com", f"widgets{{n}}"),
        namespace="operators",
    )
    for n in range({count})
))
"""

_CHART_TEMPLATE = """\
{{{{- range .Values.controllers }}}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{{{ .name }}}}
  namespace: operators
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{{{ .name }}}}
rules:
{shared}
- apiGroups: [example.com]
  resources: [{{{{ .resource }}}}]
  verbs: {own_verbs}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{{{ .name }}}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{{{ .name }}}}
subjects:
- kind: ServiceAccount
  name: {{{{ .name }}}}
  namespace: operators
{{{{- end }}}}
"""

_CDK8S = """\
import cdk8s
import cdk8s_plus_32 as plus

app = cdk8s.App()
chart = cdk8s.Chart(app, "rbac")
for n in range({count}):
    name = f"controller-{{n}}"
    account = plus.ServiceAccount(chart, f"a{{n}}", metadata={{"name": name, "namespace": "operators"}})
    role = plus.ClusterRole(chart, f"r{{n}}", metadata={{"name": name}})
    for group, resources, verbs in [*{shared}, ("example.com", [f"widgets{{n}}"], {own_verbs})]:
        role.allow(verbs, *(plus.ApiResource.custom(api_group=group, resource_type=r) for r in resources))
    plus.ClusterRoleBinding(chart, f"b{{n}}", metadata={{"name": name}}, role=role).add_subjects(account)
print(app.synth_yaml())
"""

GATED_POLICY = """\
from functools import reduce
from operator import and_

from rbacgen import Controller, Gate, Policy, allow

gates = [Gate(f"Gate{n}", default=False) for n in range(200)]
twelve = reduce(and_, (gate if n % 3 else ~gate for n, gate in enumerate(gates[::17])))
controller = Controller(
    "operator",
    *(allow("get").on("example.com", f"widgets{n}").when(gate) for n, gate in enumerate(gates)),
    allow("get").on("", "secrets").when(~twelve),
)
policy = Policy(controller, expect=[controller.can("get").on("", "secrets")])
"""
GATED_WITNESS = sorted(f"Gate{17 * n}=true" for n in range(12) if n % 3)


def write_workload(folder: Path, count: int, distinct: bool = False) -> None:
    """`policy/`, `chart/` and `app.py`. If `distinct`, each shared rule also names a resource of its own."""
    # It sorts last, so Helm's lists are in the order of ours.
    in_python, in_chart = (', f"things{n}"', ", things{{ .number }}") if distinct else ("", "")
    # A built-in group has no such resources, and each would draw a warning.
    shared = [(f"{g or 'core'}.example.com" if distinct else g, names, verbs) for g, names, verbs in _SHARED]
    calls = (
        f"        allow({_listed(verbs)}).on({group!r}, {_listed(resources)}{in_python}),"
        for group, resources, verbs in shared
    )
    rules = (
        f"- apiGroups: {[group]}\n  resources: [{_listed(names)}{in_chart}]\n  verbs: {verbs}"
        for group, names, verbs in shared
    )
    values = (f"- name: controller-{n}\n  resource: widgets{n}\n  number: {n}\n" for n in range(count))
    files = {
        "policy/__init__.py": _POLICY.format(shared="\n".join(calls), own_verbs=_OWN_VERBS, count=count),
        "chart/Chart.yaml": "apiVersion: v2\nname: rbac\nversion: 0.1.0\n",
        "chart/values.yaml": "".join(["controllers:\n", *values]),
        "chart/templates/rbac.yaml": _CHART_TEMPLATE.format(shared="\n".join(rules), own_verbs=_OWN_VERBS),
        "app.py": _CDK8S.format(shared=_SHARED, own_verbs=_OWN_VERBS, count=count),
        "kubeconfig": "",
    }
    write_files(folder, files)


def _listed(words: list[str]) -> str:
    return ", ".join(map(repr, words))


def write_reviews(path: Path, questions: int, controllers: int) -> None:
    rng = random.Random(0)
    groups = ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:operators"]
    with path.open("w") as file:
        for _ in range(questions):
            group, resources, _verbs = rng.choice(
                [*_SHARED, ("example.com", [f"widgets{rng.randrange(controllers)}"], [])]
            )
            asked = {
                "verb": rng.choice(["get", "list", "create", "update", "delete"]),
                "group": group,
                "resource": rng.choice(resources),
                "namespace": f"team-{rng.randrange(100)}",
                "name": f"object-{rng.randrange(10**6)}",
            }
            user = f"system:serviceaccount:operators:controller-{rng.randrange(controllers)}"
            file.write(
                json.dumps({"spec": {"user": user, "groups": groups, "resourceAttributes": asked}}) + "\n"
            )
