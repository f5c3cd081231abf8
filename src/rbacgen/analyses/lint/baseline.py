"""The findings that a repository had when it adopted the linter."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path

from rbacgen.analyses.lint.finding import SEVERITIES, Finding
from rbacgen.errors import RbacgenError
from rbacgen.model.origin import Origin
from rbacgen.support.disk import decode, read_bytes, write_files

VERSION = 1
REVISION = 2
"""Of the checks. A file without one was written by the first, which saw less."""
_UNSEEN_BY_FIRST = {
    "read-secrets": re.compile(r"delete(collection)? "),
    "impersonate": re.compile(r"impersonate:"),
    "system-workloads": re.compile(r"(patch|update) "),
    "widened-view": re.compile(
        r"delete(collection)? secrets|impersonate:|(patch|update) (?!\S*(admission|/))"
        r"|create (apiservices\.|persistentvolumes$|\S+/nodeclient)"
    ),
    "invalid-object": re.compile(r"[a-z-]+$"),
    "bind-powerful-role": re.compile(
        r"(api-services|aws-auth|change-pods|namespace-labels|node-certificates|persistent-volumes"
        r"|system-workloads) of "
    ),
    "escalation-path": re.compile(r"to (?!cluster-admin |bind |escalate |impersonate )"),
    "installer-cannot-create": re.compile(r"(get|patch) "),
}
"""The facts that a finding may have now and lacked then, for the very same RBAC. They are no wording."""
_NAMED_BY_FIRST = {"not-served": ("unknown-resource", "unknown-subresource", "wrong-group")}
"""It had no data for the releases after 1.34, so it took their resources for slips."""
_MILDER_IN_FIRST = ("system-workloads", "installer-cannot-create")
_Entry = tuple[str, str, str]
"""An object, a check and a severity."""


@dataclass(frozen=True)
class Baseline:
    """A finding is known by its object and its facts, so it survives moved lines and renamed files.

    It comes back when it gains a fact, such as one more subject or verb, or grows graver.
    """

    facts: Mapping[_Entry, frozenset[str]] = field(default_factory=dict)
    revision: int = REVISION

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> Baseline:
        return cls._gathered(((f.object, f.check, f.severity), f.facts) for f in findings)

    @classmethod
    def _gathered(cls, entries: Iterable[tuple[_Entry, Iterable[str]]], revision: int = REVISION) -> Baseline:
        facts: dict[_Entry, set[str]] = {}
        for entry, more in entries:
            facts.setdefault(entry, set()).update(more)
        return cls({entry: frozenset(each) for entry, each in facts.items()}, revision)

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
        entries = (((e["object"], e["check"], e["severity"]), e["facts"]) for e in data["findings"])
        return cls._gathered(entries, data.get("revision", 1))

    def write(self, path: Path) -> None:
        findings = [
            {"object": name, "check": check, "severity": severity, "facts": sorted(facts)}
            for (name, check, severity), facts in sorted(self.facts.items())
        ]
        text = json.dumps({"version": VERSION, "revision": REVISION, "findings": findings}, indent=2)
        write_files(path.parent, {path.name: text + "\n"})

    def holds(self, finding: Finding) -> bool:
        name, check, facts = finding.object, finding.check, finding.facts
        as_grave = SEVERITIES[: SEVERITIES.index(finding.severity) + 1]
        if self.revision == 1 and check in _UNSEEN_BY_FIRST:
            facts = tuple(fact for fact in facts if not _UNSEEN_BY_FIRST[check].match(fact))
            as_grave = SEVERITIES if check in _MILDER_IN_FIRST else as_grave
            if check == "escalation-path":
                # Of several chains, it may have chosen one that begins at another rule.
                return self._chains.issuperset(facts)
        checks = (check, *(_NAMED_BY_FIRST.get(check, ()) if self.revision == 1 else ()))
        recorded = [self.facts[key] for key in product([name], checks, as_grave) if key in self.facts]
        return bool(recorded) and all(any(fact in each for each in recorded) for fact in facts)

    @cached_property
    def _chains(self) -> frozenset[str]:
        return frozenset(
            f for (_, check, _), each in self.facts.items() if check == "escalation-path" for f in each
        )

    def growth(self, finding: Finding) -> list[str]:
        """The facts that a finding has gained since it was recorded; none if it never was."""
        recorded = self.facts.get((finding.object, finding.check, finding.severity))
        return [fact for fact in finding.facts if fact not in recorded] if recorded else []

    def gone(self, findings: Iterable[Finding]) -> int:
        """How many entries none of the findings matches any more."""
        former = _NAMED_BY_FIRST if self.revision == 1 else {}
        current = {(f.object, check) for f in findings for check in (f.check, *former.get(f.check, ()))}
        return sum((name, check) not in current for name, check, _ in self.facts)
