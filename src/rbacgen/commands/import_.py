"""What `rbacgen import` does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rbacgen.errors import Diagnostic
from rbacgen.outputs.importer import import_policy, write_package
from rbacgen.result import Result
from rbacgen.sources.loading import load_all
from rbacgen.sources.source import Options


@dataclass(frozen=True)
class ImportResult(Result):
    files: dict[str, str]
    """The text of each module that was written, by file name."""
    objects: int
    notes: tuple[str, ...]


def import_sources(
    spec: str, folder: str | Path, renderings: Sequence[tuple[str, str]] = (), options: Options | None = None
) -> ImportResult:
    """Write the policy that gives `spec` into `folder`. Each rendering is a gate's name and a source."""
    options = options or Options()
    base, *others = load_all([spec, *(each for _, each in renderings)], options, together=True)
    gates = [gate for gate, _ in renderings]
    imported = import_policy(base, list(zip(gates, others, strict=True)))
    write_package(Path(folder), imported.files)
    said = [each for source in (base, *others) for each in source.diagnostics]
    if any(each.problems for each in (base, *others)):
        advice = "For a kustomize base, import what `kustomize build` makes of an overlay."
        message = "the skipped objects are missing from the policy"
        said.append(Diagnostic(message, advice, code="not-imported", severity="warning"))
    return ImportResult(*imported, diagnostics=options.judged(*said))
