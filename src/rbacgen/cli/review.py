"""`rbacgen review`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.members import members_option
from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.access.members import Members
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen review cluster:prod cluster:staging --members members.csv --format csv > review.csv
    """)
)
@click.argument("specs", metavar="[SOURCE]...", type=SOURCE, nargs=-1)
@members_option
@source_options
@format_option("text", "csv", "json")
def command(specs: tuple[str, ...], members: Members | None, options: Options, output_format: str) -> None:
    """List who holds what, for an access review.

    Each source is reviewed on its own. Exit 1 means that part of a source was not read, and 2 a whole one.
    """
    from rbacgen.commands.review import review
    from rbacgen.outputs.results.review import review_csv, review_text

    result = review(specs, options, members)
    finish(
        result,
        output_format,
        lambda: (review_csv if output_format == "csv" else review_text)(result),
        lists_doubts=True,
    )
