"""`report`: one HTML page on who can do what."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rbacgen.access.escalation import Chain, Held
from rbacgen.access.members import Members
from rbacgen.analyses.lint import LintSettings
from rbacgen.analyses.lint.engine import examine
from rbacgen.analyses.needs.programs import configured_programs
from rbacgen.commands.questions import who_can
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.space import Witness
from rbacgen.outputs.report.contents import Answers, contents
from rbacgen.outputs.report.page import page
from rbacgen.result import Result
from rbacgen.sources.loading import default_specs
from rbacgen.sources.source import Options
from rbacgen.sources.views import View, view
from rbacgen.support.disk import explained, read_bytes, write_files
from rbacgen.support.text import counted

if TYPE_CHECKING:
    from rbacgen.analyses.needs.comparison import Compared

_SOURCE_SUFFIXES = (".yaml", ".yml", ".json", ".py", ".toml")


@dataclass(frozen=True)
class Report(Result):
    page: str


def report(
    specs: Iterable[str] | str = (),
    file: Path | None = None,
    options: Options | None = None,
    members: Members | None = None,
) -> Report:
    """The page, which is also written to `file` if one is given."""
    if file:
        _refuse_to_lose(file)
    seen = view(specs, options)
    result = _report(seen, None, members)
    if not file:
        return result
    target = Path(os.path.realpath(file))
    write_files(target.parent, {target.name: result.page})
    sizes = (counted(len(seen.own.roles), "role"), counted(len(seen.own.bindings), "binding"))
    return result.noting(Diagnostic(f"wrote {file}: {' and '.join(sizes)}", code="written", severity="note"))


def html_report(view: View, settings: LintSettings | None = None, members: Members | None = None) -> str:
    """The report on a view. The linter's `settings` default to the project's."""
    return _report(view, settings, members).page


def _report(view: View, settings: LintSettings | None, members: Members | None) -> Report:
    linted = examine([view], settings or LintSettings.of(view.options.config))
    admins = who_can(view, "*", "*", indirectly=True, members=members)
    direct = {
        subject: Chain(by.subject, (), Held(by.subject, by.rule, "", by.binding, by.role), Witness(None, {}))
        for subject, by, _ in admins.holders
    }
    programs = _programs(view)
    unresolved = (call.as_doubt() for each in programs for call in each.unresolved)
    said = view.options.judged(*linted.diagnostics, *admins.diagnostics, *unresolved)
    answers = Answers(linted, [*direct.items(), *admins.chains], admins.cuts, programs, said)
    return Report(page(contents(view, answers, members)), diagnostics=said)


def _programs(view: View) -> list[Compared]:
    """The project's, if the report is on the project's source. Another need not have their accounts."""
    programs = configured_programs(view.options.config)
    if not programs or {each.name for each in view.sources} != set(default_specs((), view.options)):
        return []
    from rbacgen.analyses.needs.comparison import compare

    return [compare(each, view, view.options, all_settings=True) for each in programs]


def _refuse_to_lose(file: Path) -> None:
    if file.suffix.lower() in _SOURCE_SUFFIXES:
        raise RbacgenError(
            f"the report is HTML, and {file} is named like a source",
            f"Write -o {file.with_suffix('.html')}. The source goes before -o.",
        )
    with explained("write", file, "Check its name and the folder's permissions."):
        if file.exists() and not file.is_file():
            raise RbacgenError(f"{file} is not a regular file", "Name a file, or write -o - for stdout.")
        if file.exists() and not _may_replace(file):
            raise RbacgenError(
                f"{file} is no HTML page, and would be lost", "Delete it, or name another file."
            )


def _may_replace(file: Path) -> bool:
    """An empty file is one that was made for the purpose, as by mktemp."""
    if file.suffix.lower() in (".html", ".htm") or not file.stat().st_size:
        return True
    return read_bytes(file).lower().startswith(b"<!doctype html")
