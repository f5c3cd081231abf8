"""`rbacgen diff`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.runner import finish
from rbacgen.outputs.results.streams import use_colour

if TYPE_CHECKING:
    from rbacgen.analyses.diff.difference import FailOn
    from rbacgen.sources.source import Options


@click.command(
    epilog=example("""
        rbacgen diff git:main:helm:chart helm:chart --all-settings --fail-on granted
        rbacgen diff git:main:fixtures/default policy --format markdown
        rbacgen diff rbac/@1.34 rbac/@1.37
        rbacgen diff helm:chart kustomize:config/default --by subject --map default=system
        rbacgen diff --old roles.yaml --old bindings.yaml --new policy
    """)
)
@click.argument("old", type=SOURCE, required=False)
@click.argument("new", type=SOURCE, required=False)
@click.option(
    "--old", "olds", metavar="SOURCE", type=SOURCE, multiple=True, help="A source for the old side."
)
@click.option(
    "--new", "news", metavar="SOURCE", type=SOURCE, multiple=True, help="A source for the new side."
)
@click.option(
    "--by",
    type=click.Choice(["role", "subject"]),
    default="role",
    show_default=True,
    help="By subject, the names and metadata of roles and bindings play no part.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["any", "granted", "revoked", "privileged"]),
    multiple=True,
    help="What gives exit 1; repeat it for several. Indirect changes and doubts count.",
)
@click.option(
    "--all-settings",
    is_flag=True,
    help="Compare every combination of gates and releases, as two charts always are.",
)
@click.option(
    "--map", "renamed", metavar="OLD=NEW", multiple=True, help="Two subjects or namespaces are one, renamed."
)
@click.option(
    "--grouped", is_flag=True, help="In JSON, give rules with their holders, not single permissions."
)
@source_options
@format_option("text", "markdown", "json")
def command(
    old: str | None,
    new: str | None,
    olds: tuple[str, ...],
    news: tuple[str, ...],
    by: Literal["role", "subject"],
    fail_on: tuple[FailOn, ...],
    all_settings: bool,
    renamed: tuple[str, ...],
    grouped: bool,
    options: Options,
    output_format: str,
) -> None:
    """Show what a change grants and revokes.

    Give OLD and NEW. For several sources on a side, repeat --old or --new.
    """
    from rbacgen.commands.diff import compare
    from rbacgen.outputs.results.diff import as_markdown, as_text

    if new is None and olds and not news:
        old, new = None, old
    before, after = (rest if first is None else (first, *rest) for first, rest in ((old, olds), (new, news)))
    if not (before and after):
        raise click.UsageError(f"Missing argument '{'NEW' if before else 'OLD'}'.")
    found = compare(before, after, by, options, all_settings=all_settings, renamed=renamed, fail_on=fail_on)

    def text() -> str:
        return as_markdown(found) if output_format == "markdown" else as_text(found, use_colour())

    finish(found, output_format, text, lists_doubts=True, grouped=grouped)
