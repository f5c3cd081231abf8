"""`rbacgen gates`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command(epilog=example("rbacgen gates builtin@1.33"))
@click.argument("spec", metavar="[SOURCE]", type=SOURCE, required=False)
@source_options
@format_option("text", "json")
def command(spec: str | None, options: Options, output_format: str) -> None:
    """List each gate's stage, default and effect."""
    from rbacgen.commands.gates import list_gates
    from rbacgen.outputs.results.gates import gates_in_words

    listing = list_gates(spec, options)
    finish(listing, output_format, lambda: gates_in_words(listing))
