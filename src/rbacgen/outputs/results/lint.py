"""Findings as text, Markdown, JSON and GitHub's workflow commands."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import PurePath
from typing import Any

from rbacgen.access.privileges import WILDCARD
from rbacgen.analyses.lint.engine import Outcome, Suppressed
from rbacgen.analyses.lint.finding import SEVERITIES, Finding
from rbacgen.analyses.lint.waivers import PlacedWaiver
from rbacgen.errors import Place, short_path, where
from rbacgen.model.conditions import ALWAYS
from rbacgen.support.text import counted, printable

Excerpts = Callable[[Finding], Sequence[tuple[int, str]]]
"""The numbered lines of source to show under a finding."""

_COLOURS = {"error": "\x1b[1;31m", "warning": "\x1b[1;33m", "note": "\x1b[36m"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_BINDINGS = 10
"""Text shows a built-in role's notes at this many of its bindings, and counts the rest."""


def as_text(
    outcome: Outcome, excerpts: Excerpts, colour: bool = False, show_waived: bool | None = None
) -> str:
    def coloured(line: str, severity: str) -> str:
        return (
            line.replace(f"{severity}: ", f"{_COLOURS[severity]}{severity}\x1b[0m: ", 1) if colour else line
        )

    lines = []
    shown, left_out = _fewer_notes(outcome.findings)
    for first, *others in _standing_together(shown):
        lines.append(coloured(str(first), first.severity))
        lines += (f"  {number:>5} | {printable(text)}" for number, text in excerpts(first))
        lines += (f"  {number}. {step}" for number, step in enumerate(first.chain, 1))
        for earlier, each in zip((first, *others), others, strict=False):
            lines.append(coloured(_beneath(earlier, each, first), each.severity))
            lines += (f"    {number}. {step}" for number, step in enumerate(each.chain, 1))
    for role, count in left_out.items():
        more = f"{counted(count, 'more note')} of this kind on bindings of {printable(role)}"
        lines.append(coloured(f"note: {more}; --format json lists them", "note"))
    for finding, waivers in _listed(outcome, show_waived):
        lines.append(str(finding).replace(f"{finding.severity}: ", "waived: ", 1))
        lines += (f"  {waiver_in_words(each)}" for each in waivers)
    lines += (f"doubt: {doubt}" for doubt in outcome.doubts)
    return "\n".join([*lines, summary(outcome), ""])


def as_markdown(outcome: Outcome, show_waived: bool | None = None) -> str:
    """For a comment or a job's summary. The users' text stands in a fenced block, where it stays text."""
    *lines, verdict = as_text(outcome, lambda _: (), show_waived=show_waived).removesuffix("\n").split("\n")
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    block = ["", f"{fence}text", *lines, fence] if lines else []
    return "\n".join(["### RBAC lint", "", verdict, *block, ""])


def _fewer_notes(findings: Sequence[Finding]) -> tuple[list[Finding], Counter[str]]:
    shown: list[Finding] = []
    bindings: dict[str, set[str]] = {}
    left_out: Counter[str] = Counter()
    for finding in findings:
        if finding.severity == "note" and finding.holding and (role := finding.holding.role):
            seen = bindings.setdefault(role, set())
            if len(seen) == _MOST_BINDINGS and finding.object not in seen:
                left_out[role] += 1
                continue
            seen.add(finding.object)
        shown.append(finding)
    return shown, left_out


def _standing_together(findings: Sequence[Finding]) -> Iterator[list[Finding]]:
    """The findings of one wildcard rule are one group: holder by holder, the gravest first."""
    for _, same_line in groupby(findings, key=lambda each: (each.origin[:2], each.object)):
        here = list(same_line)
        if not any(each.holding and each.holding.by_wildcard for each in here):
            yield from ([each] for each in here)
            continue
        here.sort(key=lambda each: (SEVERITIES.index(each.severity), each.check != WILDCARD))
        by_holders: dict[object, list[Finding]] = {}
        for position, each in enumerate(here):
            by_holders.setdefault(each.holding.holders if each.holding else position, []).append(each)
        yield [each for group in by_holders.values() for each in group]


def _beneath(earlier: Finding, finding: Finding, first: Finding) -> str:
    """Who holds it is left out where the line above is about the same holders."""
    holding = finding.holding
    same = holding and earlier.holding and holding.holders == earlier.holding.holders
    text = holding.privilege if holding and same else finding.message
    gates = "" if finding.gates == first.gates else f" ({finding.gates or 'in every setting'})"
    return f"  {finding.severity}: {text}{gates} [{finding.check}]"


def _listed(outcome: Outcome, show_waived: bool | None) -> list[Suppressed]:
    """Unless told otherwise, only what the manifests waived for themselves."""
    if show_waived is None:
        return [each for each in outcome.suppressed if all(w.by == "annotation" for w in each.waivers)]
    return list(outcome.suppressed) if show_waived else []


def waiver_in_words(placed: PlacedWaiver) -> str:
    waiver, by, name = placed
    who = {
        "annotation": "an annotation on",
        "policy": "the policy, on",
        "configuration": "the configuration, for",
    }
    place = f" ({where(waiver)})" if waiver.file else ""
    return printable(f"by {who[by]} {name}{place}: {waiver.reason}")


def summary(outcome: Outcome) -> str:
    counts = Counter(finding.severity for finding in outcome.findings)
    found = ", ".join(counted(counts[severity], severity) for severity in SEVERITIES if counts[severity])
    hidden = ((outcome.waived, "waived"), (outcome.baselined, "in the baseline"))
    accepted = [f"{counted(len(outcome.accepted), 'doubt')} accepted"] if outcome.accepted else []
    aside = ", ".join([*(f"{count:,} {where}" for count, where in hidden if count), *accepted])
    aside = f" ({aside})" if aside else ""
    if outcome.doubts:
        doubts = counted(len(outcome.doubts), "doubt")
        return f"Incomplete: {doubts}, and {found or 'nothing'} in what was read{aside}."
    return f"{found or 'No findings'}{aside}."


def as_json(outcome: Outcome, show_waived: bool | None = None) -> dict[str, Any]:
    suppressed = () if show_waived is False else outcome.suppressed
    return {
        "findings": list(map(_finding_json, outcome.findings)),
        "waived": outcome.waived,
        "baselined": outcome.baselined,
        "waivedFindings": [
            {**_finding_json(finding), "waivers": list(map(_waiver_json, waivers))}
            for finding, waivers in suppressed
        ],
    }


def _finding_json(finding: Finding) -> dict[str, Any]:
    setting = finding.setting
    return {
        "check": finding.check,
        "severity": finding.severity,
        "message": finding.full_message,
        "object": finding.object or None,
        "file": short_path(finding.file) or None,
        "line": finding.line or None,
        "gates": finding.gates or None,
        "chain": list(finding.chain),
        "facts": list(finding.facts),
        "when": None if finding.condition is ALWAYS else str(finding.condition),
        "featureGates": dict(setting.gates) if setting else {},
        "release": str(setting.release) if setting and setting.release else None,
    }


def _waiver_json(placed: PlacedWaiver) -> dict[str, Any]:
    waiver, by, name = placed
    place = {"file": short_path(waiver.file) or None, "line": waiver.line or None}
    return {"by": by, "object": name, "because": waiver.reason, **place}


def as_github(outcome: Outcome, show_waived: bool | None = None) -> str:
    lines = [
        _annotation(each.severity, each.origin, each.check, with_object(each)) for each in outcome.findings
    ]
    for finding, waivers in _listed(outcome, show_waived):
        text = f"{with_object(finding)}; waived {'; '.join(map(waiver_in_words, waivers))}"
        lines.append(_annotation("note", finding.origin, f"{finding.check} (waived)", text))
    lines += (_annotation(each.severity, each.place, each.code, str(each)) for each in outcome.doubts)
    return "\n".join([*lines, summary(outcome), ""])


def _annotation(severity: str, place: Place | None, title: str, text: str) -> str:
    file = repository_path(place)
    properties = {"file": file, "line": file and place and place.line, "title": f"rbacgen: {title}"}
    listed = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{_GITHUB_LEVELS[severity]} {listed}::{_escaped(text)}"


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def repository_path(place: Place | None) -> str:
    return PurePath(short_path(place.file)).as_posix() if place and place.file else ""


def with_object(finding: Finding) -> str:
    return f"{printable(finding.object)}: {finding.full_message}" if finding.object else finding.full_message
