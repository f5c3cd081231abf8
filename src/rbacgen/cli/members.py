"""The flag `--members`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE

if TYPE_CHECKING:
    from rbacgen.access.members import Members


def _loaded(context: click.Context, _: click.Parameter, path: str | None) -> Members | None:
    if path is None or context.resilient_parsing:
        return None
    from rbacgen.sources.read.members import load_members

    return load_members(path)


members_option = click.option(
    "--members",
    metavar="FILE",
    type=SOURCE,
    callback=_loaded,
    help="A CSV of user,group: who is in each group.",
)
