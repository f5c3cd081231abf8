"""Start a project: a policy, its fixtures, a test file and a Makefile."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from rbacgen.config import load_config
from rbacgen.disk import write_files
from rbacgen.golden.suite import Suite
from rbacgen.read.python import entry_file
from rbacgen.templates import environment

_TEMPLATES = {"tests/test_policy.py": "test_policy.py", "Makefile": "Makefile", ".gitignore": "gitignore"}


class Scaffolding(NamedTuple):
    created: list[Path]
    kept: list[Path]
    """What was there already, and is unchanged."""


def start_project(folder: Path) -> Scaffolding:
    """Nothing is overwritten. A policy that is already there gets the fixtures that it lacks."""
    config = load_config(folder)
    entry = entry_file(config.policy)
    if entry is None:
        entry = config.policy if config.policy.suffix == ".py" else config.policy / "__init__.py"
    templates = {entry: "policy.py", **{config.root / name: each for name, each in _TEMPLATES.items()}}
    kept = [path for path in templates if os.path.lexists(path)]
    created = [path for path in templates if path not in kept]
    for path in created:
        write_files(
            path.parent, {path.name: environment().get_template(f"init/{templates[path]}.jinja").render()}
        )
    suite = Suite(config)
    missing = [each for each in map(suite.compare, suite.fixtures) if each.status == "missing"]
    suite.update(missing)
    return Scaffolding(created + [each.path for each in missing], kept)
