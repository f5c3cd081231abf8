"""The result of `check` as text."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.analyses.fixtures.suite import refutation
from rbacgen.analyses.lint.topics import CHECKS
from rbacgen.commands.check import Checked
from rbacgen.errors import Diagnostic
from rbacgen.support.text import counted, listed, printable

_MOST_DOUBTS = 5


def notes(result: Checked) -> set[Diagnostic]:
    """What has no bearing on the verdict: notes, and the warnings that `lint` gives too."""
    said = (each for each in result.diagnostics if not each.is_doubt)
    return {each for each in said if each.severity == "note" or each.code in CHECKS}


def as_text(result: Checked, hidden_notes: int = 0) -> str:
    """If it passed, that is one line, after what the verdict rests on."""
    aside = f" ({counted(hidden_notes, 'note')}: see --show-notes)" if hidden_notes else ""
    summary = [*_premises(result), *(each.update for each in result.updated)]
    summary.append(f"{'; '.join(_counts(result))}{aside}.")
    if any(each.updatable for each in result.stale):
        summary.append("If the changes are intended, run: rbacgen check --update")
    failures = [*(each.complaint for each in result.stale), *map(refutation, result.refuted)]
    failures += (f"No fixture can pin this: {each}" for each in result.unpinned)
    return "\n\n".join([*failures, "\n".join(summary)])


def _premises(result: Checked) -> Iterator[str]:
    pinned = (each for each in result.doubts if each not in result.unpinned)
    ordered = sorted(pinned, key=lambda each: each.code != "unknown-role")
    # Installs may share a file, and so word a doubt alike.
    doubts = list(dict.fromkeys(each.brief for each in ordered))
    yield from (f"Not checked: {each}" for each in doubts[:_MOST_DOUBTS])
    if len(doubts) > _MOST_DOUBTS:
        yield f"Not checked: {len(doubts) - _MOST_DOUBTS:,} more, which --format json lists"
    resting: dict[str, list[str]] = {}
    for verdict in (each for each in result.verdicts if each.holds):
        accepted = (f"{each.code} is accepted" for each in verdict.diagnostics if each.accepted)
        if premises := "; ".join(dict.fromkeys((*verdict.assumptions, *accepted))):
            resting.setdefault(premises, []).append(str(verdict.expectation.origin))
    for premises, places in resting.items():
        yield printable(f"Assumed for {listed(list(dict.fromkeys(places)))}: {premises}")


def _counts(result: Checked) -> Iterator[str]:
    stale = {each.path for each in result.stale}
    for noun, files in (("fixture", result.comparisons), ("generated file", result.outputs)):
        if files:
            yield f"{counted(len(files), noun)}, {sum(each.path in stale for each in files)} failing"
    undecided = sum(each.verdict == "undecided" for each in result.verdicts)
    expectations = (
        f"{counted(len(result.verdicts), 'expectation')}, {len(result.refuted) - undecided} failing"
    )
    expectations += f", {undecided} undecided" if undecided else ""
    if idle := sum(not each.applies for each in result.verdicts):
        expectations += f", {idle} not applicable"
    yield expectations
    if result.accepted:
        yield f"{counted(len(result.accepted), 'doubt')} accepted"
    if result.doubts:
        yield f"{counted(len(result.doubts), 'thing')} could not be checked"
