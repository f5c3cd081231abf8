"""The result of `check` as text."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.analyses.fixtures.suite import refutation
from rbacgen.commands.check import Checked
from rbacgen.support.text import counted


def as_text(result: Checked) -> str:
    summary = [*(each.update for each in result.updated), "; ".join(_counts(result)) + "."]
    if any(each.updatable for each in result.stale):
        summary.append("If the changes are intended, run: rbacgen check --update")
    failures = [*(each.complaint for each in result.stale), *map(refutation, result.refuted)]
    doubts = (f"Not checked: {each.brief}" for each in result.doubts)
    return "\n\n".join([*failures, *doubts, "\n".join(summary)])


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
    if sampled := sum(each.holds and not each.exhaustive for each in result.verdicts):
        expectations += f", {sampled} holding in a sample of the settings"
    yield expectations
    if result.accepted:
        yield f"{counted(len(result.accepted), 'doubt')} accepted"
    if result.doubts:
        yield f"{counted(len(result.doubts), 'thing')} could not be checked"
