"""What `rbacgen import` does."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Diagnostic
from rbacgen.outputs.importer import import_policy, write_package
from rbacgen.sources.loading import load_all
from rbacgen.sources.source import Options


class ImportResult(NamedTuple):
    files: dict[str, str]
    """The text of each module that was written, by file name."""
    objects: int
    notes: tuple[str, ...]
    doubts: tuple[Diagnostic, ...]
    """What was not read of the sources, and so is not in the policy."""


def import_sources(
    spec: str, folder: str | Path, renderings: Sequence[tuple[str, str]] = (), options: Options | None = None
) -> ImportResult:
    """Write the policy that gives `spec` into `folder`. Each rendering is a gate's name and a source."""
    options = options or Options()
    base, *others = load_all([spec, *(each for _, each in renderings)], options, together=True)
    gates = [gate for gate, _ in renderings]
    imported = import_policy(base, list(zip(gates, others, strict=True)))
    write_package(Path(folder), imported.files)
    if any(each.problems for each in (base, *others)):
        advice = "For a kustomize base, import what `kustomize build` makes of an overlay."
        options.note(f"warning: the skipped objects are missing from the policy. {advice}")
    return ImportResult(*imported, tuple(dict.fromkeys(d for each in (base, *others) for d in each.doubts)))
