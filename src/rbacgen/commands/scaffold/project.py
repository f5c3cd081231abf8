"""The files of a new project: a configuration, fixtures, a test and, for Python, a policy and a Makefile."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rbacgen.analyses.fixtures.suite import Suite
from rbacgen.commands.scaffold.discovery import Discovery, candidates, crd_folders, discover
from rbacgen.config import Config, load_config
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.release import latest_release
from rbacgen.outputs.templates import environment
from rbacgen.result import Result
from rbacgen.sources.read.python import entry_file, load_policy
from rbacgen.support.disk import remove_files, write_files
from rbacgen.support.text import listed


@dataclass(frozen=True)
class Scaffolding(Result):
    """The result of `init`."""

    created: list[Path]
    kept: list[Path]
    """What was there already, and is unchanged."""
    sources: Sequence[str] = ()
    """Empty for a Python policy."""

    @property
    def _is_undecided(self) -> bool:
        """The fixtures pin what was not read."""
        return False


def start_project(
    folder: Path, sources: Sequence[str] = (), *, python: bool = False, values: Sequence[str] = ()
) -> Scaffolding:
    """Nothing is overwritten. A project that is already there gets the fixtures that it lacks."""
    config = load_config(folder)
    entry, root = entry_file(config.policy), config.root
    found = _sources(config, sources, values, is_settled=python or bool(entry))
    if values and not any(each.startswith("helm:") for each in found.sources):
        remedy = "Leave it out. In a configuration that is there, set `values` under [helm]."
        raise RbacgenError("--values is for a chart that init puts under test", remedy)
    templates = {root / "tests/test_policy.py": "test_policy.py"}
    if python or not (found.sources or config.sources):
        new = config.policy if config.policy.suffix == ".py" else config.policy / "__init__.py"
        templates = {entry or new: "policy.py", **templates, root / "Makefile": "Makefile"}
        templates[root / ".gitignore"] = "gitignore"
    # A release in the configuration would take the place of a policy's own default.
    policy = load_policy(config.policy).policy if entry else None
    if not config.file and (found.sources or not (policy and policy.releases)):
        templates = {root / "rbacgen.toml": "rbacgen.toml", **templates}
    kept = [path for path in templates if os.path.lexists(path)]
    created = [path for path in templates if path not in kept]
    is_taken = bool(found.sources) and os.path.lexists(config.fixtures)
    fields = {"found": found, "release": latest_release(), "fixtures_are_taken": is_taken, "toml": _toml}
    fields["values_files"] = list(values)
    new_folders = {path.parent for path in created if not path.parent.exists()}
    try:
        for path in created:
            text = environment().get_template(f"init/{templates[path]}.jinja").render(fields)
            write_files(path.parent, {path.name: text})
        suite = Suite(load_config(folder))
        missing = suite.mend(each for each in map(suite.compare, suite.fixtures) if each.status == "missing")
    except RbacgenError:
        # A configuration that does not work would stop the next attempt.
        remove_files(created)
        for each in sorted(new_folders, reverse=True):
            with suppress(OSError):
                each.rmdir()
        raise
    notes = [
        *_remarks(config, found, is_new_policy=not (entry or python or found.sources)),
        *suite.diagnostics,
    ]
    files = created + [each.path for each in missing]
    return Scaffolding(files, kept, found.sources or config.sources, diagnostics=notes)


def _sources(config: Config, named: Sequence[str], values: Sequence[str], *, is_settled: bool) -> Discovery:
    if named and config.file:
        remedy = f"Set it there: source = {_toml(list(named))}"
        raise RbacgenError("there is a configuration already", remedy, Location(str(config.file)))
    if named:
        return Discovery(named, crds=crd_folders(config.root))
    return Discovery() if is_settled or config.file else discover(config.root, values)


def _remarks(config: Config, found: Discovery, *, is_new_policy: bool) -> list[Diagnostic]:
    notes = [each._replace(code="unusable-source", severity="warning") for each in found.failures]
    others = found.others
    if is_new_policy and config.file and not config.sources:
        others = [spec for kind in candidates(config.root) for spec in kind]
    if others:
        message = f"found too, and not named in the configuration: {listed(others, 4)}"
        remedy = "To test one, name it as `source`. `rbacgen diff` compares two."
        notes.append(Diagnostic(message, remedy, code="other-sources", severity="note"))
    return notes


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(value[0] if isinstance(value, list) and len(value) == 1 else value, ensure_ascii=False)
