"""Findings as text, JSON, SARIF and GitHub's workflow commands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from rbacgen.errors import short_path
from rbacgen.lint.engine import CHECKS, Outcome
from rbacgen.lint.finding import SEVERITIES, Finding
from rbacgen.text import counted, printable

Excerpts = Callable[[Finding], Sequence[tuple[int, str]]]
"""The numbered lines of source to show under a finding."""

_COLOURS = {"error": "\x1b[1;31m", "warning": "\x1b[1;33m", "note": "\x1b[36m"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def as_text(outcome: Outcome, excerpts: Excerpts, colour: bool = False) -> str:
    lines = []
    for finding in outcome.findings:
        severity = finding.severity
        head = str(finding)
        lines.append(
            head.replace(f"{severity}: ", f"{_COLOURS[severity]}{severity}\x1b[0m: ", 1) if colour else head
        )
        lines += (f"  {number:>5} | {printable(text)}" for number, text in excerpts(finding))
        lines += (f"  {number}. {step}" for number, step in enumerate(finding.chain, 1))
    return "\n".join([*lines, summary(outcome), ""])


def summary(outcome: Outcome) -> str:
    counts = Counter(finding.severity for finding in outcome.findings)
    found = ", ".join(counted(counts[severity], severity) for severity in SEVERITIES if counts[severity])
    hidden = ((outcome.waived, "waived"), (outcome.baselined, "in the baseline"))
    aside = ", ".join(f"{count:,} {where}" for count, where in hidden if count)
    return f"{found or 'No findings'}{f' ({aside})' if aside else ''}."


def as_json(outcome: Outcome) -> dict[str, Any]:
    findings = [
        {
            "check": finding.check,
            "severity": finding.severity,
            "message": finding.full_message,
            "object": finding.object or None,
            "file": short_path(finding.file) or None,
            "line": finding.line or None,
            "gates": finding.gates or None,
            "chain": list(finding.chain),
            "facts": list(finding.facts),
        }
        for finding in outcome.findings
    ]
    return {"findings": findings, "waived": outcome.waived, "baselined": outcome.baselined}


def as_github(outcome: Outcome) -> str:
    lines = []
    for finding in outcome.findings:
        file = _repository_path(finding)
        properties = {"file": file, "line": file and finding.line, "title": f"rbacgen: {finding.check}"}
        listed = ",".join(
            f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
            if value
        )
        lines.append(f"::{_GITHUB_LEVELS[finding.severity]} {listed}::{_escaped(_with_object(finding))}")
    return "\n".join([*lines, summary(outcome), ""])


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def as_sarif(outcome: Outcome, version: str) -> dict[str, Any]:
    rules = [
        {
            "id": check.name,
            "name": check.name.title().replace("-", ""),
            "shortDescription": {"text": check.summary},
            "fullDescription": {"text": f"{check.summary}."},
            "help": {
                "text": f"{check.summary}. The section {check.name} of rbacgen's docs/lint.md has the fix."
            },
            "defaultConfiguration": {"level": check.severity},
        }
        for check in CHECKS.values()
    ]
    driver = {"name": "rbacgen", "version": version, "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(_sarif_results(outcome.findings))}
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_results(findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    positions = {name: position for position, name in enumerate(CHECKS)}
    repeats: Counter[str] = Counter()
    for finding in findings:
        path = PurePath(_repository_path(finding) or "-")
        # GitHub refuses a result without a file and a line, so a cluster or stdin stands as a file's name.
        place = {
            "artifactLocation": {
                "uri": path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
            },
            "region": {"startLine": finding.line or 1},
        }
        location: dict[str, Any] = {"physicalLocation": place}
        if finding.object:
            location["logicalLocations"] = [{"fullyQualifiedName": finding.object, "kind": "resource"}]
        digest = sha256(ascii((finding.check, finding.object, finding.facts)).encode()).hexdigest()[:16]
        repeats[digest] += 1
        yield {
            "ruleId": finding.check,
            "ruleIndex": positions[finding.check],
            "level": finding.severity,
            "message": {"text": _with_object(finding).translate(_SARIF_ESCAPES)},
            "locations": [location],
            "partialFingerprints": {"primaryLocationLineHash": f"{digest}:{repeats[digest]}"},
        }


# In a message, braces would be read as placeholders and brackets as links.
_SARIF_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})


def _repository_path(finding: Finding) -> str:
    return PurePath(short_path(finding.file)).as_posix() if finding.file else ""


def _with_object(finding: Finding) -> str:
    return f"{printable(finding.object)}: {finding.full_message}" if finding.object else finding.full_message
