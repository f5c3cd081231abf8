"""`isolated()` on many tenants, each with `edit` for its developers and for an account."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from rbacgen.support.disk import write_files
from scripts.bench.measure import RBACGEN, Program, Row, at_most, measure, require

_POLICY = """\
from rbacgen import ClusterRoleRef, Policy, RoleBinding, ServiceAccount, UserGroup, isolated

edit, names = ClusterRoleRef("edit"), [f"team-{{number}}" for number in range({count})]
teams = {{name: [UserGroup(f"{{name}}-devs"), ServiceAccount("ci", namespace=name)] for name in names}}
members = [account for _, account in teams.values()]
members += [RoleBinding("edit", edit, *subjects, namespace=name) for name, subjects in teams.items()]
if {leaks}:
    members.append(RoleBinding("leak", edit, teams["team-117"][1], namespace="team-42"))
policy = Policy(*members, expect=[isolated(teams)])
"""


def rows(folder: Path, runs: int) -> Iterator[Row]:
    for leaks, work in ((False, "check, {} isolated tenants"), (True, "check, one leak among {} tenants")):
        checks = [_check(folder, count, leaks) for count in (200, 2_000)]
        few, many = measure(runs, *checks)
        for check in checks:
            (verdict,) = json.loads(check.output.read_bytes())["expectations"]
            found = [[each["binding"] for each in (*c["steps"], c["holds"])] for c in verdict["chains"]]
            leak = ["RoleBinding/team-117/edit", "RoleBinding/team-42/leak"]
            require(found == ([leak] if leaks else []), f"the chains are {found}")
        yield Row(work.format("200"), few, "", None, "3 s", few.seconds <= 3)
        yield at_most(12, work.format("2,000"), many, "200 tenants", few)


def _check(parent: Path, count: int, leaks: bool) -> Program:
    folder = parent / f"tenants-{count}-{leaks}"
    write_files(folder, {"policy/__init__.py": _POLICY.format(count=count, leaks=leaks)})
    check = Program([RBACGEN, "check", "--format", "json"], folder / "check.json", (int(leaks),))
    measure(1, check._replace(command=[*check.command, "--update"]))
    return check
