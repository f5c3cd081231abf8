"""`rbacgen check`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command(epilog=example("rbacgen check --update\nrbacgen check -f vendor/manifests -f cluster"))
@click.argument("more", metavar="[SOURCE]...", type=SOURCE, nargs=-1)
@click.option("--update", is_flag=True, help="Rewrite the fixtures and outputs that differ.")
@click.option(
    "-f",
    "--source",
    "sources",
    metavar="SOURCE",
    type=SOURCE,
    multiple=True,
    help="Put the expectations to this instead, and touch no fixture; more may follow it.",
)
@click.option("--show-notes", is_flag=True, help="List the notes, which text otherwise only counts.")
@format_option("text", "json")
@source_options
def command(
    more: tuple[str, ...],
    update: bool,
    sources: tuple[str, ...],
    show_notes: bool,
    output_format: str,
    options: Options,
) -> None:
    """Check the fixtures, outputs and expectations, without pytest."""
    from rbacgen.analyses.fixtures.suite import STILL_FAILS_IN_CI
    from rbacgen.commands.check import check
    from rbacgen.outputs.results.check import as_text, notes

    if more and not sources:
        raise click.UsageError("To put the expectations to other sources, write -f before them.")
    result = check(options, update=update, sources=(*sources, *more))
    closing = [STILL_FAILS_IN_CI] if result.fails_in_ci else []
    counted = set() if show_notes else notes(result)
    # A doubt that fails nothing needs no remedy, so its line in the text is enough.
    hidden = counted.union(result.doubts) if result.passed and not show_notes else counted
    text = partial(as_text, result, len(counted))
    finish(result, output_format, text, lists_doubts=True, closing=closing, hidden=hidden)
