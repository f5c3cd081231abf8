"""The comparisons on N controllers. Each checks what the programs produced, and then what they cost."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path

import yaml

from rbacgen.support.disk import write_files
from scripts.bench import peers
from scripts.bench.audit_log import write_log
from scripts.bench.measure import RBACGEN, Cost, Program, Row, at_most, measure, require
from scripts.bench.workloads import GATED_POLICY, GATED_WITNESS, write_reviews, write_workload
from scripts.binaries import binary
from scripts.control_plane import ControlPlane

_LOAD = "import sys, yaml\nfor path in sys.argv[1:]: list(yaml.load_all(open(path, 'rb'), yaml.CSafeLoader))"
_ASKED_OF_THE_SERVER = 5_000
_REVIEWED_CONTROLLERS = 50


class Bench:
    def __init__(self, folder: Path, runs: int) -> None:
        self._folder, self._runs = folder, runs

    def render(self) -> Iterator[Row]:
        for work, ratio, count, distinct in (
            ("render, N = 5,000, every rule distinct", 0.8, 5_000, True),
            ("render, N = 5,000, rules that recur", 0.6, 5_000, False),
            ("render, N = 50", 2, 50, False),
        ):
            ours, helm = self._beside_helm(count, self._runs * (5 if count == 50 else 1), distinct)
            row = at_most(ratio, work, ours, "helm template", helm)
            yield row._replace(met=row.met and ours.mebibytes < helm.mebibytes)

    def cdk8s(self) -> Iterator[Row]:
        render = self._render(5_000)
        command: list[str | Path] = [peers.installed(peers.CDK8S) / "python", "app.py"]
        path = {"PATH": f"{binary('node').parent}{os.pathsep}{os.environ['PATH']}"}
        peer = Program(command, render.output.with_name("cdk8s.yaml"), environment=path)
        (ours,), (theirs,) = measure(self._runs, render), measure(1, peer)
        require(_grants(render.output) == _grants(peer.output), "cdk8s and rbacgen wrote different objects")
        yield at_most(1 / 30, "render, N = 5,000", ours, "cdk8s-plus", theirs)

    def lint(self) -> Iterator[Row]:
        lint = self._lint(5_000)
        ours, theirs = measure(self._runs, lint, _load(lint, "rbac.yaml"))
        yield at_most(2, "lint, N = 5,000", ours, "yaml.load_all", theirs)

    def checkov(self) -> Iterator[Row]:
        lint = self._lint(1_000)
        flags = ["--file=rbac.yaml", "--framework=kubernetes", "--skip-download", "--output=json", "--quiet"]
        command: list[str | Path] = [peers.installed(peers.CHECKOV) / "checkov", *flags]
        offline = {"CKV_SKIP_PACKAGE_UPDATE_CHECK": "true"}
        peer = Program(command, lint.output.with_name("checkov.json"), (0, 1), offline)
        (ours,), (theirs,) = measure(self._runs, lint), measure(1, peer)
        require(
            json.loads(peer.output.read_bytes())["summary"]["resource_count"] == 3_000,
            "checkov skipped objects",
        )
        yield at_most(1 / 10, "lint, N = 1,000", ours, "checkov", theirs)

    def diff(self) -> Iterator[Row]:
        diff = self._diff(5_000)
        ours, theirs = measure(self._runs, diff, _load(diff, "rbac.yaml", "changed.yaml"))
        yield at_most(1.2, "diff, N = 5,000", ours, "yaml.load_all of both", theirs)

    def can_i(self) -> Iterator[Row]:
        batch = self._batch(100_000)
        (ours,) = measure(self._runs, batch)
        with ControlPlane() as server, batch.output.with_name("100000.jsonl").open() as lines:
            server.kubectl("create", "namespace", "operators")
            server.kubectl("create", "-f", batch.output.with_name("rbac.yaml"))
            reviews = [json.loads(line) for line in islice(lines, _ASKED_OF_THE_SERVER)]
            start = time.perf_counter()
            replies = [
                server.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", r)
                for r in reviews
            ]
            seconds = (time.perf_counter() - start) * 100_000 / len(reviews)
        answers = ["yes" if reply["status"]["allowed"] else "no" for _, reply in replies]
        require(batch.output.read_text().split()[: len(answers)] == answers, "the server gave other answers")
        yield at_most(
            1 / 30, "can-i --batch, 100,000", ours, "kube-apiserver, scaled from 5,000", Cost(seconds, 0)
        )

    def audit(self) -> Iterator[Row]:
        small, large = (self._folder / f"audit-{events}.log" for events in (100_000, 1_000_000))
        write_log(small, 100_000)
        write_log(large, 1_000_000)
        tenth, whole = (
            Program(
                [RBACGEN, "audit", log, "-f", "builtin"],
                log.with_suffix(".txt"),
                (1,),
                prints=("\n2 missing permissions.", 1),
            )
            for log in (small, large)
        )
        jq = Program(
            [binary("jq"), "-c", "[.user.username,.verb,.objectRef]", large],
            self._folder / "jq.txt",
            prints=("\n", 1_000_000),
        )
        smaller, ours, theirs = measure(min(self._runs, 3), tenth, whole, jq)
        met = ours.seconds <= 0.5 * theirs.seconds and ours.mebibytes < 150
        yield Row("audit, 1,000,000 events", ours, "jq", theirs, "0.5 of the time, under 150 MiB", met)
        flat = ours.mebibytes <= 1.2 * smaller.mebibytes
        yield Row("audit, 1,000,000 events", ours, "a tenth of them", smaller, "1.2 of the memory", flat)

    def proof(self) -> Iterator[Row]:
        write_files(self._folder / "gates", {"policy/__init__.py": GATED_POLICY})
        check = Program([RBACGEN, "check", "--format", "json"], self._folder / "gates/check.json", (1,))
        measure(1, check._replace(command=[*check.command, "--update"]))
        (ours,) = measure(self._runs, check)
        (verdict,) = json.loads(check.output.read_bytes())["expectations"]
        require(sorted(verdict["featureGates"].split(",")) == GATED_WITNESS, "the proof names other gates")
        yield Row("check, 200 gates, refuted by 12", ours, "", None, "2 s", ours.seconds <= 2)

    def scale(self) -> Iterator[Row]:
        programs: dict[str, tuple[Callable[[int], Program], int]] = {
            "render, N = 50,000": (self._render, 5_000),
            "lint, N = 50,000": (self._lint, 5_000),
            "diff, N = 50,000": (self._diff, 5_000),
            "can-i --batch, 1,000,000": (self._batch, 100_000),
        }
        for work, (program, size) in programs.items():
            small, large = measure(min(self._runs, 3), program(size), program(10 * size))
            met = large.seconds <= 12 * small.seconds and large.mebibytes <= 12 * small.mebibytes
            yield Row(work, large, "a tenth of the size", small, "12 times the time and memory", met)

    def _render(self, count: int, distinct: bool = False) -> Program:
        folder = self._folder / f"{count}{'-distinct' * distinct}"
        render = Program([RBACGEN, "render"], folder / "rbac.yaml", prints=("\nkind: ", 3 * count))
        if not folder.exists():
            write_workload(folder, count, distinct)
            measure(1, render)
        return render

    def _beside_helm(self, count: int, runs: int, distinct: bool) -> list[Cost]:
        render = self._render(count, distinct)
        command: list[str | Path] = [binary("helm"), "template", "chart", "--kubeconfig", "kubeconfig"]
        helm = Program(command, render.output.with_name("helm.yaml"))
        costs = measure(runs, render, helm)
        require(_objects(render.output) == _objects(helm.output), "Helm and rbacgen wrote different objects")
        return costs

    def _lint(self, count: int) -> Program:
        # Each controller may patch deployments and update configmaps everywhere: two warnings.
        output = self._render(count).output.with_name("lint.txt")
        return Program([RBACGEN, "lint", "rbac.yaml"], output, (1,), prints=(f"\n{2 * count:,} warnings.", 1))

    def _diff(self, count: int) -> Program:
        old = self._render(count).output
        old.with_name("changed.yaml").write_text(old.read_text().replace("- widgets7\n", "- gadgets7\n"))
        return Program(
            [RBACGEN, "diff", "rbac.yaml", "changed.yaml"],
            old.with_name("diff.txt"),
            (1,),
            prints=("\n4 permissions granted, 4 revoked.", 1),
        )

    def _batch(self, questions: int) -> Program:
        objects = self._render(_REVIEWED_CONTROLLERS).output
        reviews = objects.with_name(f"{questions}.jsonl")
        write_reviews(reviews, questions, _REVIEWED_CONTROLLERS)
        return Program(
            [RBACGEN, "can-i", "--batch", reviews, "-f", objects],
            reviews.with_suffix(".txt"),
            prints=("\n", questions),
        )


def _load(beside: Program, *files: str) -> Program:
    return Program([sys.executable, "-c", _LOAD, *files], beside.output.with_name("load.txt"))


def _objects(path: Path) -> list[str]:
    documents = yaml.load_all(path.read_bytes(), yaml.CSafeLoader)
    return sorted(json.dumps(document, sort_keys=True) for document in documents if document)


def _grants(path: Path) -> set[tuple[str, ...]]:
    """cdk8s splits rules by resource, and adds defaults, so its objects are compared fact by fact."""
    facts: set[tuple[str, ...]] = set()
    for item in map(json.loads, _objects(path)):
        key = (item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"])
        facts.add(key)
        for rule in item.get("rules", ()):
            facts.update(key + each for each in product(rule["apiGroups"], rule["resources"], rule["verbs"]))
        facts.update(
            (*key, item["roleRef"]["name"], s["namespace"], s["name"]) for s in item.get("subjects", ())
        )
    return facts
