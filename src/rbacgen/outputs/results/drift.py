"""A drift report as text."""

from __future__ import annotations

from dataclasses import replace

from rbacgen.commands.drift import ClusterDrift, DriftReport
from rbacgen.errors import Diagnostic
from rbacgen.outputs.results.diff import as_text
from rbacgen.support.text import counted, printable


def drift_text(report: DriftReport, colour: bool = False) -> str:
    parts = [_cluster(each, colour) for each in report.clusters]
    if len(parts) > 1:
        parts.append(_summary(report))
    text = "\n\n".join(parts)
    if report.not_examined:
        text += ("\n\n" if "\n" in text else "\n") + report.not_examined
    return text


def _cluster(cluster: ClusterDrift, colour: bool) -> str:
    live, declared = printable(cluster.name), printable(cluster.declared)
    if cluster.errors:
        return "\n".join([f"{live} could not be read:", *(f"  {each}" for each in cluster.errors)])
    doubts = [line for each in cluster.warnings for line in _remark(each)]
    objects = f"the {counted(cluster.compared, 'object')} of {declared}"
    if cluster.difference:
        return "\n".join(
            [
                f"{live} has drifted from {declared} (+ is only live, - is only declared):\n",
                as_text(replace(cluster.difference, diagnostics=()), colour, fold_metadata=False),
                *(
                    [f"See also the {counted(len(cluster.warnings), 'remark')}:", *doubts, ""]
                    if doubts
                    else []
                ),
                "To mend it, review and run:",
                *(f"  {each}" for each in cluster.remedies),
            ]
        )
    if doubts:
        return "\n".join(
            [f"{live} matches {objects}, but see the {counted(len(cluster.warnings), 'remark')}:", *doubts]
        )
    return f"No drift: {live} matches {objects}."


def _remark(said: Diagnostic) -> list[str]:
    """One without a place names its object in its message."""
    first, *advice = str(said if said.place else said._replace(object="")).split("\n")
    return [f"  ? {first}", *(f"  {line}" for line in advice)]


def _summary(report: DriftReport) -> str:
    clusters = report.clusters
    counts = {
        "drifted": sum(bool(each.difference) for each in clusters),
        "with remarks only": sum(bool(each.warnings and not each.difference) for each in clusters),
        "could not be read": sum(bool(each.errors) for each in clusters),
    }
    told = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return f"{counted(len(clusters), 'cluster')}: {told or 'all match'}."
