"""`rbacgen import`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import SOURCE, example, source_options
from rbacgen.cli.runner import finish
from rbacgen.errors import RbacgenError
from rbacgen.support.text import counted, printable

if TYPE_CHECKING:
    from rbacgen.sources.source import Options


@click.command("import", epilog=example("rbacgen import helm:charts/backup -o policy"))
@click.argument("source", type=SOURCE)
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="The package's folder. No file in it is overwritten.",
)
@click.option(
    "--with",
    "renderings",
    multiple=True,
    metavar="GATE=SOURCE",
    help="The same manifests with one option on: what differs goes under GATE. May be repeated.",
)
@source_options
def command(source: str, folder: str, renderings: tuple[str, ...], options: Options) -> None:
    """Write a Python policy that gives the same objects as SOURCE. A chart's options become its gates."""
    if not folder:  # As when a shell variable is unset.
        raise click.UsageError("--output is empty. Name the package's folder, as in -o policy.")
    from rbacgen.commands.import_ import import_sources

    imported = import_sources(source, folder, [_gate_and_source(each) for each in renderings], options)
    notes = [f"note: {text}" for text in imported.notes]
    sizes = f"{counted(imported.objects, 'object')} in {counted(len(imported.files), 'module')}"
    # `init` completes a project around a policy that is already there.
    is_usual = Path(folder) == Path("policy")
    step = "init" if is_usual else f"render {shlex.quote(f'py:{folder}')}"
    notes.append(f"Wrote {sizes} to {folder}. Next: rbacgen {step}")
    finish(imported, "text", str, closing=map(printable, notes))


def _gate_and_source(text: str) -> tuple[str, str]:
    gate, _, spec = text.partition("=")
    if not (gate and spec):
        raise RbacgenError(
            f"--with {text} needs a gate and a source", "Write it as --with Snapshots=snapshots.yaml."
        )
    return gate, spec
