"""`rbacgen needs`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen needs cmd/manager
        rbacgen needs cmd/manager -f helm:chart --as ServiceAccount/default/manager --unused
        rbacgen needs --format sarif > needs.sarif
    """)
)
@click.argument("folder", metavar="[DIR]", type=click.Path(readable=False), required=False)
@click.option(
    "-f", "--source", "specs", metavar="SOURCE", type=SOURCE, multiple=True, help="The RBAC to compare with."
)
@click.option("--as", "subject", metavar="SUBJECT", help="Who runs the code. [default: all roles together]")
@click.option("--unused", is_flag=True, help="Also list the grants that no call explains.")
@click.option(
    "--without",
    metavar="PART",
    multiple=True,
    help="A folder, file, function, resource or feature that is switched off.",
)
@click.option(
    "--through", metavar="PART", multiple=True, help="Count only what this part of the code reaches."
)
@source_options
@format_option("text", "json", "sarif", "github", "markdown")
def command(
    folder: str | None,
    specs: tuple[str, ...],
    subject: str | None,
    unused: bool,
    without: tuple[str, ...],
    through: tuple[str, ...],
    options: Options,
    output_format: str,
) -> None:
    """List the requests that Go code makes, and those that its roles lack.

    With no DIR, it proves each [[program]] for every setting. Exit 1 means that something is missing
    or unresolved.
    """
    from rbacgen.commands.needs import needs
    from rbacgen.outputs.results.needs import FORMATS

    result = needs(folder, specs, options, subject=subject, unused=unused, without=without, through=through)
    finish(
        result, output_format, lambda: FORMATS[output_format](result), lists_doubts=output_format == "text"
    )
