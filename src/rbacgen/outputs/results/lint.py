"""Findings as text, Markdown and GitHub's workflow commands."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from rbacgen.analyses.lint.causes import by_cause, in_order_of_work
from rbacgen.analyses.lint.finding import SEVERITIES, Check, Finding
from rbacgen.analyses.lint.linted import Linted, Suppressed
from rbacgen.analyses.lint.topics import INSTALLING, TOPIC_OF
from rbacgen.analyses.lint.waivers import PlacedWaiver
from rbacgen.errors import Place, short_path, where
from rbacgen.outputs.results.words import by_code
from rbacgen.support.text import counted, listed, printable

Excerpts = Callable[[Finding], Sequence[tuple[int, str]]]
"""The numbered lines of source to show under a finding."""

_COLOURS = {"error": "\x1b[1;31m", "warning": "\x1b[1;33m", "note": "\x1b[36m"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_CAUSES = 50
_SCREEN = 55
"""Text of more lines than this goes without excerpts and chains."""


class Shown(NamedTuple):
    """What the user asked to see."""

    notes: bool = False
    all: bool = False
    """Each finding by itself, and not one for each cause."""
    waived: bool | None = None


def as_text(linted: Linted, shown: Shown, excerpts: Excerpts = lambda _: (), colour: bool = False) -> str:
    findings = linted.findings
    if not (shown.notes or shown.all or linted.fail_on == "note"):
        # A note on an install says how far to trust the rest, or how to learn more.
        findings = [f for f in findings if f.severity != "note" or TOPIC_OF[f.check] is INSTALLING]
    causes = (
        [[each] for each in in_order_of_work(findings)] if shown.all else by_cause(findings, _MOST_CAUSES)
    )
    lines = [line for each in causes for line in _lines(each, excerpts, colour)]
    if len(lines) > _SCREEN and not shown.all:
        lines = [line for each in causes for line in _lines(each, None, colour)]
    for finding, waivers in _listed(linted, shown.waived):
        lines.append(str(finding).replace(f"{finding.severity}: ", "waived: ", 1))
        lines += (f"  {waiver_in_words(each)}" for each in waivers)
    lines += (each.labelled for each in linted.doubts) if shown.all else by_code(linted.doubts)
    return "\n".join([*lines, summary(linted), ""])


def hint(linted: Linted, shown: Shown) -> list[str]:
    """How to see what text leaves out."""
    has_notes = not shown.notes and any(each.severity == "note" for each in linted.findings)
    ways = [
        *(["--show-notes lists the notes"] if has_notes else []),
        "--show-all lists each finding in full",
        "--explain CHECK says what to do",
    ]
    return [f"{'; '.join(ways)}."] if linted.findings and not shown.all else []


def _lines(cause: Sequence[Finding], excerpts: Excerpts | None, colour: bool) -> Iterator[str]:
    first, *others = cause
    label = f"{first.severity}: "
    yield str(first).replace(
        label, f"{_COLOURS[first.severity]}{label[:-2]}\x1b[0m: " if colour else label, 1
    )
    if excerpts:
        yield from (f"  {number:>5} | {printable(text)}" for number, text in excerpts(first))
        yield from (f"  {number}. {step}" for number, step in enumerate(first.chain, 1))
    if others:
        checks = [f"[{name}]" for name in dict.fromkeys(each.check for each in others) if name != first.check]
        examples = [each for each in dict.fromkeys(_example(each, first) for each in others) if each]
        parts = [
            f"with {listed(checks, len(checks))}" if checks else "",
            examples and f"for {listed(examples)}",
        ]
        yield f"  and {len(others):,} more like it{''.join(f', {each}' for each in parts if each)}"


def _example(finding: Finding, first: Finding) -> str:
    """What tells it from the finding that is shown."""
    if finding.object == first.object and finding.check == first.check == "out-of-scope":
        return printable(finding.word if finding.word != first.word else "")
    if (finding.object, finding.origin[:2]) == (first.object, first.origin[:2]):
        return printable(listed([each for each in finding.subjects if each not in first.subjects]))
    place = PurePath(where(finding.origin)).name
    return printable(f"{finding.object} ({place})" if finding.object and place else finding.object or place)


def as_markdown(linted: Linted, shown: Shown) -> str:
    """For a comment or a job's summary. The users' text stands in a fenced block, where it stays text."""
    *lines, verdict = as_text(linted, shown).removesuffix("\n").split("\n")
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    block = ["", f"{fence}text", *lines, fence] if lines else []
    return "\n".join(["### RBAC lint", "", verdict, *block, ""])


def explanation(check: Check) -> str:
    paragraphs = (f"{check.name} ({check.severity}): {check.summary}.", check.text, TOPIC_OF[check.name].text)
    return "\n\n".join(textwrap.fill(each, 80, break_on_hyphens=False) for each in paragraphs if each)


def _listed(linted: Linted, show_waived: bool | None) -> list[Suppressed]:
    """Unless told otherwise, only what the manifests waived for themselves."""
    if show_waived is None:
        return [each for each in linted.suppressed if all(w.by == "annotation" for w in each.waivers)]
    return list(linted.suppressed) if show_waived else []


def waiver_in_words(placed: PlacedWaiver) -> str:
    waiver, by, name = placed
    who = {
        "annotation": "an annotation on",
        "policy": "the policy, on",
        "configuration": "the configuration, for",
    }
    place = f" ({where(waiver)})" if waiver.file else ""
    return printable(f"by {who[by]} {name}{place}: {waiver.reason}")


def summary(linted: Linted) -> str:
    counts = Counter(finding.severity for finding in linted.findings)
    found = ", ".join(counted(counts[severity], severity) for severity in SEVERITIES if counts[severity])
    hidden = ((linted.waived, "waived"), (linted.baselined, "in the baseline"))
    accepted = [f"{counted(len(linted.accepted), 'doubt')} accepted"] if linted.accepted else []
    aside = ", ".join([*(f"{count:,} {where}" for count, where in hidden if count), *accepted])
    aside = f" ({aside})" if aside else ""
    if linted.doubts:
        doubts = counted(len(linted.doubts), "doubt")
        return f"Incomplete: {doubts}, and {found or 'nothing'} in what was read{aside}."
    return f"{found or 'No findings'}{aside}."


def as_github(linted: Linted, show_waived: bool | None = None) -> str:
    """GitHub shows only the first few of each level, so the order counts."""
    findings = in_order_of_work(linted.findings)
    lines = [annotation(each.severity, each.origin, each.check, with_object(each)) for each in findings]
    for finding, waivers in _listed(linted, show_waived):
        text = f"{with_object(finding)}; waived {'; '.join(map(waiver_in_words, waivers))}"
        lines.append(annotation("note", finding.origin, f"{finding.check} (waived)", text))
    lines += (annotation(each.severity, each.place, each.code, str(each)) for each in linted.doubts)
    return "\n".join([*lines, summary(linted), ""])


def annotation(severity: str, place: Place | None, title: str, text: str) -> str:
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
