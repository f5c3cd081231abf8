"""`isolated_by` on many tenants' manifests. Each has `edit` for its developers and for an account."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from rbacgen.support.disk import write_files
from scripts.bench.measure import RBACGEN, Program, Row, at_most, measure, require

_LEAK = "RoleBinding/team-42/leak"
_CONFIG = '[[expect]]\nisolated_by = "example.com/team"\n'
_TENANT = """\
apiVersion: v1
kind: Namespace
metadata:
  name: {0}
  labels:
    example.com/team: {0}
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ci
  namespace: {0}
---
"""
_BINDING = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {name}
  namespace: {namespace}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
- kind: Group
  name: {namespace}-devs
- kind: ServiceAccount
  name: ci
  namespace: {home}
---
"""


def rows(folder: Path, runs: int) -> Iterator[Row]:
    work = "check, one leak among {} tenants"
    checks = [_check(folder, count) for count in (2_000, 20_000)]
    few, many = measure(runs, *checks)
    for check in checks:
        (verdict,) = json.loads(check.output.read_bytes())["expectations"]
        found = [[each["binding"] for each in (*c["steps"], c["holds"])] for c in verdict["chains"]]
        require(found == [["RoleBinding/team-117/edit", _LEAK]], f"the chains are {found}")
        best = verdict["cuts"][0]
        require((best["binding"], best["closes"]) == (_LEAK, 2), f"the best cut is {best}")
    yield Row(work.format("2,000"), few, "", None, "3 s", few.seconds <= 3)
    yield at_most(12, work.format("20,000"), many, "2,000 tenants", few)


def _check(parent: Path, count: int) -> Program:
    folder, names = parent / f"tenants-{count}", [f"team-{number}" for number in range(count)]
    parts = [_TENANT.format(each) + _BINDING.format(name="edit", namespace=each, home=each) for each in names]
    parts.append(_BINDING.format(name="leak", namespace="team-42", home="team-117"))
    write_files(folder, {"rbacgen.toml": _CONFIG, "tenants.yaml": "".join(parts)})
    return Program([RBACGEN, "check", "-f", "tenants.yaml", "--format", "json"], folder / "check.json", (1,))
