"""`rbacgen init`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example
from rbacgen.cli.runner import finish
from rbacgen.errors import short_path
from rbacgen.support.text import listed, printable

if TYPE_CHECKING:
    from rbacgen.commands.scaffold import Scaffolding


@click.command(epilog=example("rbacgen init\nrbacgen init -f helm:charts/backup\nrbacgen init my-operator"))
@click.argument("folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "-f",
    "--source",
    "sources",
    metavar="SOURCE",
    type=SOURCE,
    multiple=True,
    help="The RBAC to test, from DIR.",
)
@click.option("--values", metavar="FILE", multiple=True, help="A values file that the chart needs, from DIR.")
@click.option("--python", is_flag=True, help="Start a Python policy, whatever else is there.")
def command(folder: Path, sources: tuple[str, ...], values: tuple[str, ...], python: bool) -> None:
    """Put charts, a kustomization, manifests or Go markers under test, or start a Python policy.

    It overwrites nothing. A project that is already there gets whatever it lacks.
    """
    from rbacgen.commands.init import init
    from rbacgen.sources.source import Options

    result = init(folder, Options(values=values), sources=sources, python=python)
    created = "\n".join(f"created {printable(short_path(str(path)))}" for path in result.created)
    notes = {each for each in result.diagnostics if each.severity == "note" and each.code != "other-sources"}
    told_by_lint = result.linted.doubts if result.linted else ()
    finish(result, "text", lambda: created, closing=_closing(result), hidden={*notes, *told_by_lint})


def _closing(result: Scaffolding) -> Iterator[str]:
    from rbacgen.outputs.results.lint import Shown, as_text

    yield from (printable(f"note: {short_path(str(path))} exists, and is unchanged") for path in result.kept)
    if result.sources:
        tested = printable(listed(result.sources))
        yield f"Commit these. `rbacgen check` or `pytest` now fails when the RBAC of {tested} changes."
    else:
        yield "Edit the policy. `rbacgen render` prints it, and `pytest` or `rbacgen check` tests it."
    if linted := result.linted:
        yield f"\n`rbacgen lint` says:\n{as_text(linted, Shown()).rstrip()}"
        if any(each.at_least(linted.fail_on) for each in linted.findings):
            yield "To hear only of new findings from now on, run: rbacgen lint --update-baseline"
