"""`rbacgen report`."""

from __future__ import annotations

from pathlib import Path

import click

from rbacgen.access.members import Members
from rbacgen.cli.members import members_option
from rbacgen.cli.options import SOURCE, example, source_options
from rbacgen.cli.runner import finish
from rbacgen.commands.report import report
from rbacgen.sources.source import Options

_EXAMPLES = """
    rbacgen report -o rbac.html
    rbacgen report tenants/ helm:charts/backup -o rbac.html
"""


@click.command("report", epilog=example(_EXAMPLES))
@click.argument("sources", metavar="[SOURCE]...", type=SOURCE, nargs=-1)
@click.option(
    "-o",
    "--output",
    "file",
    required=True,
    metavar="FILE.html",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    help="The file to write, or - for stdout.",
)
@members_option
@source_options
def command(sources: tuple[str, ...], file: Path, members: Members | None, options: Options) -> None:
    """Write one HTML page on who can do what, which works offline."""
    is_printed = str(file) == "-"
    result = report(sources, None if is_printed else file, options, members)
    finish(result, "text", lambda: result.page if is_printed else "")
