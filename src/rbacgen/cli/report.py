"""`rbacgen report`."""

from __future__ import annotations

import os
from pathlib import Path

import click

from rbacgen.access.members import Members
from rbacgen.cli.members import members_option
from rbacgen.cli.options import SOURCE, example, source_options
from rbacgen.errors import RbacgenError, forbids_success
from rbacgen.outputs.report import html_report
from rbacgen.outputs.results.streams import emit, note
from rbacgen.sources.source import Options
from rbacgen.sources.views import view
from rbacgen.support.disk import explained, read_bytes, write_files
from rbacgen.support.text import counted, printable

_EXAMPLES = """
    rbacgen report -o rbac.html
    rbacgen report tenants/ helm:charts/backup -o rbac.html
"""
_SOURCE_SUFFIXES = (".yaml", ".yml", ".json", ".py", ".toml")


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
    if file.suffix.lower() in _SOURCE_SUFFIXES:
        raise RbacgenError(
            f"the report is HTML, and {file} is named like a source",
            f"Write -o {file.with_suffix('.html')}. The source goes before -o.",
        )
    with explained("write", file, "Check its name and the folder's permissions."):
        if file.exists() and not file.is_file():
            raise RbacgenError(f"{file} is not a regular file", "Name a file, or write -o - for stdout.")
        if file.exists() and not _may_replace(file):
            raise RbacgenError(
                f"{file} is no HTML page, and would be lost", "Delete it, or name another file."
            )
    seen = view(sources, options)
    page = html_report(seen, members=members)
    if str(file) == "-":
        emit(page)
    else:
        target = Path(os.path.realpath(file))
        write_files(target.parent, {target.name: page})
        sizes = (counted(len(seen.own.roles), "role"), counted(len(seen.own.bindings), "binding"))
        note(printable(f"Wrote {file}: {' and '.join(sizes)}."))
    if forbids_success(seen.doubts):
        raise SystemExit(1)


def _may_replace(file: Path) -> bool:
    """An empty file is one that was made for the purpose, as by mktemp."""
    if file.suffix.lower() in (".html", ".htm") or not file.stat().st_size:
        return True
    return read_bytes(file).lower().startswith(b"<!doctype html")
