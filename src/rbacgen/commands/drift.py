"""Compare clusters with what is declared, as `rbacgen drift` does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rbacgen.analyses.diff.difference import Difference
from rbacgen.analyses.diff.flags import flagged
from rbacgen.analyses.drift import find_drift, remedies
from rbacgen.analyses.drift.loading import Loader, Sides
from rbacgen.analyses.drift.ownership import Ownership, checked_pattern, parse_labels
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.result import Result
from rbacgen.sources.source import Options
from rbacgen.support.text import one_or_more

NOT_EXAMINED = (
    "Not looked at without --owned-by: leftovers, and other bindings of the policy's users, groups and roles."
)


@dataclass(frozen=True, slots=True)
class ClusterDrift:
    """One cluster, or one dump. If it could not be read, it has `errors` and nothing else."""

    name: str
    difference: Difference = field(default_factory=Difference)
    remedies: Sequence[str] = ()
    errors: Sequence[Diagnostic] = ()
    declared: str = ""
    compared: int = 0
    """How many objects are declared and not ignored."""
    is_dump: bool = False

    @property
    def doubts(self) -> list[Diagnostic]:
        return self.difference.doubts

    @property
    def warnings(self) -> list[Diagnostic]:
        """The doubts, and what bears on the policy's access and is no drift."""
        return [each for each in self.difference.diagnostics if each.severity != "note" and not each.accepted]

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else self.difference.exit_code

    @property
    def status(self) -> str:
        if self.errors or self.difference:
            return "unreadable" if self.errors else "drifted"
        return "undecided" if self.doubts else "clean"

    def as_json(self, *, grouped: bool = False) -> dict[str, Any]:
        report = self.difference.as_json(grouped=grouped)
        report["doubts"] += [each.as_json() for each in self.errors]
        return report | {
            "remedies": list(self.remedies),
            "warnings": [each.message for each in self.warnings],
        }


@dataclass(frozen=True)
class DriftReport(Result):
    clusters: Sequence[ClusterDrift]
    not_examined: str | None = None
    """What only `--owned-by` looks at, in one line."""

    @property
    def exit_code(self) -> int:
        """2 if a cluster could not be read, else 1 if one has drifted or cannot be judged."""
        return max(each.exit_code for each in self.clusters)

    def _report(self, *, grouped: bool = False) -> dict[str, Any]:
        """The lists hold all the clusters' entries. With several, each entry names its own in `live`."""
        report: dict[str, Any] = {}
        summaries = []
        for cluster in self.clusters:
            own, live = cluster.as_json(grouped=grouped), {"live": cluster.name}
            holders = own.pop("holders", {})
            for name, entries in own.items():
                report.setdefault(name, []).extend(
                    each | live if isinstance(each, dict) and len(self.clusters) > 1 else each
                    for each in entries
                )
            summaries.append(
                live
                | {"status": cluster.status, "remedies": own["remedies"], "doubts": own["doubts"]}
                | ({"holders": holders} if holders else {})
            )
        return report | {"clusters": summaries, "notExamined": self.not_examined}


def check_drift(
    spec: Iterable[str] | str | None = None,
    live: Iterable[str] | str = "cluster",
    options: Options | None = None,
    *,
    owned_by: Iterable[str] | str = (),
    ignore: Iterable[str] | str = (),
) -> DriftReport:
    """`owned_by` replaces the configuration's, and `ignore` adds to it.

    Of several clusters, one that cannot be read is reported as such and stops no other.
    """
    options = options or Options()
    owners, ignored = _with_configured(_listed(owned_by), _listed(ignore), options)
    ownership = Ownership.parse(owners, ignored)
    names = list(dict.fromkeys(_listed(live))) or ["cluster"]
    loader = Loader(spec, options)
    clusters = []
    for name in names:
        try:
            sides = loader.sides(name)
        except RbacgenError as error:
            if len(names) == 1 or loader.failed:
                raise
            clusters.append(
                ClusterDrift(name, errors=[e._replace(code="unreadable") for e in error.problems])
            )
        else:
            clusters.append(_judged(sides, owners, ignored, ownership, options))
    said = [each for cluster in clusters for each in (*cluster.difference.diagnostics, *cluster.errors)]
    return DriftReport(clusters, None if ownership else NOT_EXAMINED, diagnostics=said)


def _judged(
    sides: Sides, owners: list[str], ignored: list[str], ownership: Ownership, options: Options
) -> ClusterDrift:
    declared, live = sides.declared, sides.live
    drift = find_drift(
        declared.rbac,
        live.rbac,
        sides.base,
        whole=live.holds_builtin,
        removed=sides.removed,
        owned_by=owners,
        ignore=ignored,
        stock=sides.builtin,
        switched_off=sides.switched_off,
    )
    said = options.judged(*sides.diagnostics, *sides.warnings(ownership), *drift.diagnostics)
    difference = replace(drift.difference, diagnostics=said)
    return ClusterDrift(
        live.name,
        flagged(difference, live.release or declared.release),
        remedies(drift, sides.render, sides.kubectl),
        declared=declared.name,
        compared=sum(not ownership.ignores(item.key) for item in declared.rbac),
        is_dump=not live.live,
    )


def _listed(given: Iterable[str] | str) -> list[str]:
    return list(map(str, one_or_more(given)))


def _with_configured(owners: list[str], ignored: list[str], options: Options) -> tuple[list[str], list[str]]:
    config = options.config
    table = config.table.get("drift", {})
    # Version 1 of the configuration has both spellings.
    configured = {text: key for key in ("owned-by", "owned_by") for text in _listed(table.get(key, ()))}
    for text, key in configured.items():
        parse_labels(text, config.place("drift", key))
    patterns = [
        checked_pattern(each, config.place("drift", "ignore")) for each in _listed(table.get("ignore", ()))
    ]
    return owners or list(configured), [*patterns, *ignored]
