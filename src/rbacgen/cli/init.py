"""`rbacgen init`."""

from __future__ import annotations

from pathlib import Path

import click

from rbacgen.cli.options import SOURCE, example
from rbacgen.errors import forbids_success, short_path
from rbacgen.outputs.results.streams import emit, note
from rbacgen.support.text import printable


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
    """Put a chart, a kustomization or Go markers under test, or start a Python policy.

    It overwrites nothing. A project that is already there gets whatever it lacks.
    """
    from rbacgen.commands.init import init
    from rbacgen.sources.source import Options

    result = init(folder, Options(note=note, values=values), sources=sources, python=python)
    emit("\n".join(f"created {printable(short_path(str(path)))}" for path in result.created))
    for path in result.kept:
        note(f"note: {printable(short_path(str(path)))} exists, and is unchanged")
    if result.sources:
        tested = printable(", ".join(result.sources))
        note(f"Commit these. `rbacgen check` or `pytest` now fails when the RBAC of {tested} changes.")
        if any(each.startswith("helm:") for each in result.sources):
            note("Only a chart's booleans are varied. `rbacgen gates` lists the values that stay fixed.")
    else:
        note("Edit the policy. `rbacgen render` prints it, and `pytest` or `rbacgen check` tests it.")
    if forbids_success(result.doubts):
        raise SystemExit(1)
