"""The `[[program]]` tables of a new configuration."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from rbacgen.analyses.fixtures.suite import Suite
from rbacgen.errors import Diagnostic, Location
from rbacgen.support.disk import read_bytes, write_files


def add_programs(file: Path, suites: Sequence[Suite]) -> Iterator[Diagnostic]:
    """The accounts come from the sources' workloads, so this follows the writing of the rest."""
    from rbacgen.analyses.needs.comparison import compare
    from rbacgen.analyses.needs.proposals import proposed_programs

    text = read_bytes(file).decode()
    for suite in suites:
        install = suite.project.config.install
        for each in proposed_programs(file.parent, suite.view):
            text += "\n# `check` fails if this code makes a request that the account may not.\n"
            place = Location(str(file), text.count("\n") + 1)
            text += f"[[{f'install.{json.dumps(install)}.' if install else ''}program]]\n"
            text += f"main = {json.dumps(each.name, ensure_ascii=False)}\n"
            text += f"runs_as = {json.dumps(str(each.runs_as))}\n"
            compared = compare(each, suite.view, suite.view.options, all_settings=True)
            if compared.missing or compared.unresolved:
                message = f"`rbacgen check` fails until it is shown that {each}"
                remedy = (
                    "`rbacgen needs` lists what is missing. Name code that is optional under `only_when`."
                    if compared.missing
                    else "Nothing is seen to be missing. `rbacgen needs` lists the calls to check and accept."
                )
                yield Diagnostic(message, remedy, place, code="unmet-needs", severity="warning")
    write_files(file.parent, {file.name: text})
