"""Findings as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from rbacgen.analyses.lint.linted import Linted, Suppressed
from rbacgen.analyses.lint.topics import CHECKS
from rbacgen.analyses.lint.waivers import PlacedWaiver
from rbacgen.errors import Diagnostic, Place
from rbacgen.outputs.results.lint import repository_path, with_object
from rbacgen.support.text import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a message, braces would be read as placeholders and brackets as links.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})
_Rule = tuple[str, str, str, str]
"""A name, a level, a summary and what to do."""
_DOUBT = (
    "doubt",
    "warning",
    "Part of the input was not read or not decided",
    "Let it be read, or accept it.",
)


def as_sarif(linted: Linted, version: str, show_waived: bool | None = None) -> dict[str, Any]:
    """GitHub ignores suppressions and would open an alert for each, so they are there only on request."""
    suppressed = linted.suppressed if show_waived else ()
    results = list(_results([*(Suppressed(finding, ()) for finding in linted.findings), *suppressed]))
    return log([check[:4] for check in CHECKS.values()], results, linted.doubts, version)


def result(rule: _Rule, place: Place, text: str, fingerprint: str) -> dict[str, Any]:
    return {
        "ruleId": rule[0],
        "level": rule[1],
        "message": {"text": text.translate(_ESCAPES)},
        "locations": [_location(place, "")],
        "partialFingerprints": {"rbacgenFacts/v1": fingerprint},
    }


def log(
    checks: Sequence[_Rule], results: list[dict[str, Any]], doubts: Sequence[Diagnostic], version: str
) -> dict[str, Any]:
    rules = [_rule(*each) for each in checks]
    notifications = [{"descriptor": {"id": each.code}, **_doubt(each)} for each in doubts]
    # Code scanning shows only results, so a run with a doubt would otherwise look clean.
    if doubts:
        results += ({"ruleId": _DOUBT[0], "ruleIndex": len(rules), **_doubt(each)} for each in doubts)
        rules.append(_rule(*_DOUBT))
    run = {
        "tool": {"driver": {"name": "rbacgen", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(name: str, severity: str, summary: str, text: str) -> dict[str, Any]:
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary}."},
        "help": {"text": text},
        "defaultConfiguration": {"level": severity},
    }


def _results(found: Sequence[Suppressed]) -> Iterator[dict[str, Any]]:
    positions = {name: position for position, name in enumerate(CHECKS)}
    repeats: Counter[str] = Counter()
    for finding, waivers in found:
        digest = sha256(ascii((finding.check, finding.object, sorted(finding.facts))).encode()).hexdigest()[
            :16
        ]
        repeats[digest] += 1
        yield {
            "ruleId": finding.check,
            "ruleIndex": positions[finding.check],
            "level": finding.severity,
            "message": {"text": with_object(finding).translate(_ESCAPES)},
            "locations": [_location(finding.origin, finding.object)],
            # GitHub's uploader works out `primaryLocationLineHash` by itself, and warns of any other value.
            "partialFingerprints": {"rbacgenFacts/v1": f"{digest}:{repeats[digest]}"},
            **({"suppressions": list(map(_suppression, waivers))} if waivers else {}),
        }


def _suppression(placed: PlacedWaiver) -> dict[str, Any]:
    return {
        "kind": "external" if placed.by == "configuration" else "inSource",
        "justification": printable(placed.waiver.reason),
        "location": _location(placed.waiver, placed.object),
        "properties": {"by": placed.by},
    }


def _doubt(doubt: Diagnostic) -> dict[str, Any]:
    text = str(doubt._replace(place=None)).translate(_ESCAPES)
    return {
        "level": doubt.severity,
        "message": {"text": text},
        "locations": [_location(doubt.place, doubt.object)],
    }


def _location(place: Place | None, name: str) -> dict[str, Any]:
    # GitHub refuses a result without a file and a line, so a cluster or stdin stands as a file's name.
    path = PurePath(repository_path(place) or "-")
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="replace")
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": (place and place.line) or 1}}
    logical = {"logicalLocations": [{"fullyQualifiedName": name, "kind": "resource"}]} if name else {}
    return {"physicalLocation": physical, **logical}
