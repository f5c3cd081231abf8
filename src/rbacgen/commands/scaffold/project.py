"""The files of a new project: a configuration, fixtures, a test and, for Python, a policy and a Makefile."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rbacgen.analyses.fixtures.suite import Suite
from rbacgen.analyses.lint.linted import Linted
from rbacgen.analyses.proofs.agreement import Agreement
from rbacgen.commands.scaffold.candidates import candidates, crd_folders
from rbacgen.commands.scaffold.discovery import Discovery
from rbacgen.commands.scaffold.programs import add_programs
from rbacgen.commands.scaffold.values import blank_values
from rbacgen.config import Config, load_config
from rbacgen.errors import Diagnostic, Location, RbacgenError, short_path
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
    linted: Linted | None = None
    """What lint says of the project, if anything was created. It does not bear on the exit code."""

    @property
    def _is_undecided(self) -> bool:
        """The fixtures pin what was not read."""
        return False


def start_project(
    folder: Path, sources: Sequence[str] = (), *, python: bool = False, values: Sequence[str] = ()
) -> Scaffolding:
    """Nothing is overwritten. A project that is already there gets the fixtures that it lacks."""
    config = load_config(folder)
    found = _discovery(config, sources, values, python)
    files = _files(config, found, python)
    kept = [path for path in files if os.path.lexists(path)]
    created = [path for path in files if path not in kept]
    new_folders = {path.parent for path in created if not path.parent.exists()}
    try:
        for path in created:
            write_files(path.parent, {path.name: files[path]})
        questions = list(_questions(config.root, found))
        suites = [] if questions else list(map(Suite, load_config(folder).installs))
    except RbacgenError:
        # A configuration that does not work would stop the next attempt.
        remove_files(created)
        for each in sorted(new_folders, reverse=True):
            with suppress(OSError):
                each.rmdir()
        raise
    if questions:
        raise RbacgenError.of([*questions, *_left_out(found)])
    notes = list(_remarks(found))
    for suite in suites:
        missing = (each for each in map(suite.compare, suite.fixtures) if each.status == "missing")
        created += (each.path for each in suite.mend(missing))
        notes += (*suite.diagnostics, *_disagreements(suite))
    if (new := config.root / "rbacgen.toml") in created:
        notes += add_programs(new, suites)
    tested = tuple(spec for suite in suites for spec in suite.project.config.sources)
    return Scaffolding(created, kept, tested, diagnostics=tuple(dict.fromkeys(notes)))


def _discovery(config: Config, named: Sequence[str], values: Sequence[str], python: bool) -> Discovery:
    found = Discovery(config.root, values)
    if named and config.file:
        remedy = f"Set it there: source = {_toml(named)}"
        raise RbacgenError("there is a configuration already", remedy, Location(str(config.file)))
    if named:
        found.take(named)
    elif not (python or config.file or entry_file(config.policy)):
        found.search()
    elif not (python or entry_file(config.policy) or config.installs[0].sources):
        found.others = [spec for kind in candidates(config.root) for spec in kind]
    elif not python and (tested := [spec for each in config.installs for spec in each.sources]):
        found.search_beside(tested)
    if values and not any(spec.startswith("helm:") for each in found.installs for spec in each.sources):
        remedy = "Leave it out. In a configuration that is there, set `values` under [helm]."
        raise RbacgenError("--values is for a chart that init puts under test", remedy)
    return found


def _files(config: Config, found: Discovery, python: bool) -> dict[Path, str]:
    root, entry = config.root, entry_file(config.policy)
    templates = {root / "tests/test_policy.py": "test_policy.py"}
    if python or not (found.installs or config.installs[0].sources):
        new = config.policy if config.policy.suffix == ".py" else config.policy / "__init__.py"
        templates = {entry or new: "policy.py", **templates, root / "Makefile": "Makefile"}
        templates[root / ".gitignore"] = "gitignore"
    # A release in the configuration would take the place of a policy's own default.
    policy = load_policy(config.policy).policy if entry else None
    if not config.file and (found.installs or not (policy and policy.releases)):
        templates = {root / "rbacgen.toml": "rbacgen.toml", **templates}
    fields = {
        "installs": found.installs,
        "crds": crd_folders(root),
        "release": latest_release(),
        "fixtures_are_taken": bool(found.installs) and os.path.lexists(config.fixtures),
        "toml": _toml,
    }
    files = {
        path: environment().get_template(f"init/{name}.jinja").render(fields)
        for path, name in templates.items()
    }
    return files | {
        root / each.values[-1]: blank_values(each.needed) for each in found.installs if each.needed
    }


def _questions(root: Path, found: Discovery) -> Iterator[Diagnostic]:
    for each in (each for each in found.installs if each.needed):
        file = short_path(str(root / each.values[-1]))
        remedy = f"Fill in {file}, which rbacgen.toml now names, and run `rbacgen init` again."
        message = f"it needs a value for {listed(list(each.needed), len(each.needed))}"
        yield Diagnostic(message, remedy, None, " ".join(each.sources), "missing-value")


def _disagreements(suite: Suite) -> Iterator[Diagnostic]:
    verdicts = (suite.prove(each) for each in suite.expectations if isinstance(each, Agreement))
    for verdict in (each for each in verdicts if not each.holds):
        message = f"`rbacgen check` fails until {verdict.expectation}"
        remedy = "\n".join(line.strip() for line in verdict.failure.split("\n"))
        yield Diagnostic(message, remedy, verdict.expectation.origin, code="disagreement", severity="warning")


def _left_out(found: Discovery) -> Iterator[Diagnostic]:
    for each in found.failures:
        message, remedy = f"left out: {each.message}", f"{each.remedy}\nThen give it an [install.NAME]."
        yield each._replace(
            message=message, remedy=remedy.lstrip(), code="unusable-source", severity="warning"
        )


def _remarks(found: Discovery) -> Iterator[Diagnostic]:
    yield from _left_out(found)
    if found.others:
        message = f"found too, and not named in the configuration: {listed(found.others, 4)}"
        remedy = "To test one, give it an [install.NAME]. `rbacgen diff` compares two."
        yield Diagnostic(message, remedy, code="other-sources", severity="note")


def _toml(words: Sequence[str]) -> str:
    """JSON's strings and lists are TOML's too."""
    return json.dumps(words[0] if len(words) == 1 else list(words), ensure_ascii=False)
