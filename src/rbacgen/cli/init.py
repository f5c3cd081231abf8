"""`rbacgen init`."""

from __future__ import annotations

from pathlib import Path

import click

from rbacgen.cli.options import SOURCE, example
from rbacgen.cli.runner import finish
from rbacgen.errors import short_path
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

    result = init(folder, Options(values=values), sources=sources, python=python)
    closing = [f"note: {short_path(str(path))} exists, and is unchanged" for path in result.kept]
    if result.sources:
        tested = ", ".join(result.sources)
        closing.append(
            f"Commit these. `rbacgen check` or `pytest` now fails when the RBAC of {tested} changes."
        )
        if any(each.startswith("helm:") for each in result.sources):
            closing.append(
                "Only a chart's booleans are varied. `rbacgen gates` lists the values that stay fixed."
            )
    else:
        closing.append(
            "Edit the policy. `rbacgen render` prints it, and `pytest` or `rbacgen check` tests it."
        )
    created = "\n".join(f"created {printable(short_path(str(path)))}" for path in result.created)
    finish(result, "text", lambda: created, closing=map(printable, closing))
