"""The comparisons on a large cluster's dump."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from rbacgen.support.disk import write_files
from scripts.bench.cluster_dump import EVERYWHERE, write_dump
from scripts.bench.measure import RBACGEN, Program, Row, at_most, measure
from scripts.binaries import binary

_LARGE, _SMALL = 3_000, 300
_MOST_MEBIBYTES = 1024
_POLICY = """\
from rbacgen import *

group = UserGroup("{group}")
namespaces = [f"team-{{n}}" for n in range({count})]
policy = Policy(*(
    RoleBinding(
        "platform", ClusterRoleRef("admin"), group, namespace=namespace,
        labels={{"app.kubernetes.io/managed-by": "tenants", "team": namespace}},
    )
    for namespace in namespaces
))
"""
_ONLY = '[[expect]]\nonly = ["Group/{group}"]\nmay = ["get secrets"]\n'
_CAN = '[[expect]]\nsubject = "Group/{group}"\ncan = ["get secrets"]\nwithin = {namespaces}\n'


def beside_kubectl(folder: Path, runs: int) -> Iterator[Row]:
    programs = _programs(folder, _LARGE)
    targets = {
        "can-i, JSON": 0.4,
        "who-can --anywhere": 0.4,
        "describe a group bound everywhere": 0.4,
        "lint": 0.75,
        "diff --by subject": 1.5,
    }
    for suffix, wanted in (("json", targets), ("yaml", {"can-i, YAML": 0.6})):
        home = programs["lint"].output.parent
        command = ["label", "--local", "-f", f"dump.{suffix}", "a=b", "-o", "name", "--kubeconfig=kubeconfig"]
        peer = Program([binary("kubectl"), *command], home / "kubectl.txt", prints=("/platform\n", _LARGE))
        theirs, *ours = measure(runs, peer, *(programs[work] for work in wanted))
        for (work, ratio), cost in zip(wanted.items(), ours, strict=True):
            yield at_most(ratio, f"{work}, 3,000 namespaces", cost, "kubectl", theirs)


def growth(folder: Path, runs: int) -> Iterator[Row]:
    small, large = _programs(folder, _SMALL), _programs(folder, _LARGE)
    for work in small:
        if not work.startswith(("can-i", "lint")):
            tenth, whole = measure(min(runs, 3), small[work], large[work])
            met = whole.seconds <= 12 * tenth.seconds and whole.mebibytes < _MOST_MEBIBYTES
            yield Row(f"{work}, 3,000 namespaces", whole, "300", tenth, "12 times the time, 1 GiB", met)


def _programs(parent: Path, count: int) -> dict[str, Program]:
    folder = parent / f"cluster-{count}"
    if not folder.exists():
        namespaces = json.dumps([f"team-{number}" for number in range(count)])
        files = {
            "kubeconfig": "",
            "policy/__init__.py": _POLICY.format(group=EVERYWHERE, count=count),
            "only/rbacgen.toml": _ONLY.format(group=EVERYWHERE),
            "can/rbacgen.toml": _CAN.format(group=EVERYWHERE, namespaces=namespaces),
        }
        write_files(folder, files)
        write_dump(folder / "dump.json", count)
        write_dump(folder / "dump.yaml", count)
        write_dump(folder / "changed.json", count, "reports")

    def program(words: str, output: str, exit_code: int, prints: str) -> Program:
        return Program([RBACGEN, *words.split()], folder / output, (exit_code,), prints=(prints, 1))

    can_i = f"can-i get secrets -n team-7 --as ann --as-group {EVERYWHERE} -f"
    everywhere = f"in {count:,} namespaces"
    return {
        "can-i, JSON": program(f"{can_i} dump.json", "can-i.txt", 0, "RoleBinding/team-7/platform"),
        "can-i, YAML": program(f"{can_i} dump.yaml", "can-i.txt", 0, "RoleBinding/team-7/platform"),
        "who-can --anywhere": program("who-can get secrets -A -f dump.json", "who-can.txt", 0, everywhere),
        "describe a group bound everywhere": program(
            f"describe Group/{EVERYWHERE} -f dump.json", "describe.txt", 0, f" and {count - 10:,} more."
        ),
        "lint": program("lint dump.json", "lint.txt", 1, " warnings, "),
        "diff --by subject": program(
            "diff dump.json changed.json --by subject", "diff.txt", 1, " 0 revoked;"
        ),
        "drift": program("drift policy --live dump.json", "drift.txt", 0, f"matches the {count:,} objects"),
        "check, only": program("check -f ../dump.json", "only/check.txt", 1, "1 expectation, 1 failing"),
        "check, can within each": program(
            "check -f ../dump.json", "can/check.txt", 0, "1 expectation, 0 failing"
        ),
    }
