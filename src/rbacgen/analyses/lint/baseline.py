"""The findings that a repository had when it adopted the linter."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rbacgen.analyses.lint.finding import SEVERITIES, Finding, Severity
from rbacgen.errors import RbacgenError
from rbacgen.model.origin import Origin
from rbacgen.support.disk import decode, read_bytes, write_files

VERSION = 1
REVISION = 3
"""Of the checks. A file without one was written by the first."""


class Entry(NamedTuple):
    object: str
    check: str
    severity: Severity
    facts: frozenset[str]
    install: str | None = ""
    """None stands for any."""
    unseen: str = ""
    """A pattern for the facts that the same RBAC has now, and that its writer could not see."""
    also: str = ""
    """Another check that it holds findings of."""
    anywhere: bool = False
    """Whether it holds findings at any object."""


@dataclass(frozen=True)
class Baseline:
    """A finding is known by its object and its facts, so it survives moved lines and renamed files.

    It comes back when it gains a fact, such as one more subject or verb, or grows graver.
    """

    entries: Sequence[Entry] = ()

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> Baseline:
        facts: dict[tuple[str, str, Severity, str], set[str]] = {}
        for each in findings:
            facts.setdefault((each.object, each.check, each.severity, each.install), set()).update(each.facts)
        return cls([Entry(*key[:3], frozenset(facts[key]), key[3]) for key in sorted(facts)])

    @classmethod
    def read(cls, path: Path) -> Baseline:
        from rbacgen.schemas import validator

        remedy = "Restore it from version control, or delete it and run `rbacgen lint --update-baseline`."
        try:
            data = json.loads(decode(read_bytes(path)))
        except (ValueError, RecursionError) as error:
            place = Origin(str(path), getattr(error, "lineno", 0))
            raise RbacgenError(
                f"the baseline is not JSON: {getattr(error, 'msg', error)}", remedy, place
            ) from None
        version = data.get("version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > VERSION:
            message = f"the baseline has version {version}, and this rbacgen reads version {VERSION}"
            raise RbacgenError(message, "Upgrade rbacgen.", Origin(str(path)))
        if fault := next(iter(validator("baseline").iter_errors(data)), None):
            message = f"this is no baseline: {fault.json_path}: {fault.message[:200]}"
            raise RbacgenError(message, remedy, Origin(str(path)))
        entries = [
            Entry(
                each["object"],
                each["check"],
                each["severity"],
                frozenset(each["facts"]),
                each.get("install", ""),
            )
            for each in data["findings"]
        ]
        for migrated in (_from_first, _from_second)[data.get("revision", 1) - 1 :]:
            entries = list(map(migrated, entries))
        return cls(entries)

    def write(self, path: Path) -> None:
        findings = [
            {
                "object": each.object,
                "check": each.check,
                "severity": each.severity,
                "facts": sorted(each.facts),
            }
            | ({"install": each.install} if each.install else {})
            for each in self.entries
        ]
        text = json.dumps({"version": VERSION, "revision": REVISION, "findings": findings}, indent=2)
        write_files(path.parent, {path.name: text + "\n"})

    def holds(self, finding: Finding) -> bool:
        return bool(self._recorded(finding)) and not self.growth(finding)

    def growth(self, finding: Finding) -> list[str]:
        """The facts that a finding has gained since it was recorded; none if it never was."""
        recorded = self._recorded(finding)
        return [
            fact
            for fact in (finding.facts if recorded else ())
            if not any(
                fact in each.facts or (each.unseen and re.match(each.unseen, fact)) for each in recorded
            )
        ]

    def gone(self, findings: Iterable[Finding]) -> int:
        """How many entries none of the findings matches any more."""
        current = {(each.object, each.check) for each in findings} if self.entries else set()
        return sum(current.isdisjoint([(e.object, e.check), (e.object, e.also)]) for e in self.entries)

    def _recorded(self, finding: Finding) -> list[Entry]:
        rank = SEVERITIES.index(finding.severity)
        return [
            each
            for name in (finding.object, None)
            for each in self._by_key.get((name, finding.check), ())
            if SEVERITIES.index(each.severity) <= rank and each.install in (None, finding.install)
        ]

    @cached_property
    def _by_key(self) -> dict[tuple[str | None, str], list[Entry]]:
        found: dict[tuple[str | None, str], list[Entry]] = {}
        for each in self.entries:
            for check in filter(None, (each.check, each.also)):
                found.setdefault((None if each.anywhere else each.object, check), []).append(each)
        return found


def _from_first(entry: Entry) -> Entry:
    """Revision 1 saw fewer facts and was milder in two checks."""
    unseen = {
        "read-secrets": r"delete(collection)? ",
        "impersonate": r"impersonate:",
        "system-workloads": r"(patch|update) ",
        "widened-view": r"delete(collection)? secrets|impersonate:|(patch|update) (?!\S*(admission|/))"
        r"|create (apiservices\.|persistentvolumes$|\S+/nodeclient)",
        "invalid-object": r"[a-z-]+$",
        "bind-powerful-role": r"(api-services|aws-auth|change-pods|namespace-labels|node-certificates"
        r"|persistent-volumes|system-workloads) of ",
        "escalation-path": r"to (?!cluster-admin |bind |escalate |impersonate )",
        "installer-cannot-create": r"(get|patch) ",
    }
    # It had no data for the releases after 1.34, so it took their resources for slips.
    is_slip = entry.check in ("unknown-resource", "unknown-subresource", "wrong-group")
    return entry._replace(
        severity="error"
        if entry.check in ("system-workloads", "installer-cannot-create")
        else entry.severity,
        unseen=unseen.get(entry.check, ""),
        also="not-served" if is_slip else "",
    )


def _from_second(entry: Entry) -> Entry:
    """Revision 2 read all of a project's sources as one, and knew fewer steps for a chain to begin with."""
    return entry._replace(install=None, anywhere=entry.check == "escalation-path")
