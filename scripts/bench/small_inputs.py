"""Small inputs that stand for very many permissions, or invite quadratic work."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from rbacgen.model.objects import Binding, Object, Role, Rule, Selector, Subject
from rbacgen.outputs.render.yaml_text import yaml_documents
from rbacgen.support.disk import write_files
from scripts.bench.measure import RBACGEN, Program, Row, measure

_SECONDS, _MEBIBYTES = 5, 1024


def rows(parent: Path, runs: int) -> Iterator[Row]:
    words = tuple(f"w{number}" for number in range(62))
    everything = [Role("ClusterRole", f"all-{number}", selectors=(Selector(),)) for number in range(400)]
    repeating = Role("ClusterRole", "r", annotations=(("note", "name: " * 30_000),))
    cases: dict[str, tuple[str, str, int, str]] = {
        "diff, one rule of 62 verbs, groups and resources for 40 users": (
            _yaml(Role("ClusterRole", "r", rules=(Rule(words, words, words),)), _binding("r", range(40))),
            f"diff {os.devnull} input.yaml",
            1,
            "238,328 permissions granted",
        ),
        "diff, admin for 3,000 users": (
            _yaml(_binding("admin", range(3_000))),
            f"diff {os.devnull} input.yaml",
            1,
            "granted indirectly",
        ),
        "can-i, 400 roles that select every role": (
            _yaml(*everything, _binding("all-0", [0])),
            "can-i get pods --as user-0 -f input.yaml",
            0,
            "yes\n",
        ),
        "lint, 180 KB of `name: ` beside a template action": (
            "# {{ .Values.x }}\n" + _yaml(repeating),
            "lint input.yaml",
            0,
            "No findings.",
        ),
    }
    for number, (work, (text, command, exit_code, prints)) in enumerate(cases.items()):
        folder = parent / f"small-{number}"
        write_files(folder, {"input.yaml": text})
        program = Program(
            [RBACGEN, *command.split()], folder / "output.txt", (exit_code,), prints=(prints, 1)
        )
        (cost,) = measure(runs, program)
        met = cost.seconds <= _SECONDS and cost.mebibytes < _MEBIBYTES
        yield Row(work, cost, "", None, f"{_SECONDS} s, 1 GiB", met)


def _yaml(*objects: Object) -> str:
    return yaml_documents(objects)


def _binding(role: str, users: Iterable[int]) -> Binding:
    subjects = tuple(Subject("User", f"user-{number}") for number in users)
    return Binding("ClusterRoleBinding", "b", role_name=role, subjects=subjects)
