"""Waivers that answer nothing. They are judged last, once every other finding has been answered."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rbacgen.analyses.lint.context import LintContext
from rbacgen.analyses.lint.finding import Family, Finding
from rbacgen.config.acceptances import matches
from rbacgen.model.origin import Origin, Waiver
from rbacgen.support.text import did_you_mean


class Run(NamedTuple):
    contexts: Sequence[LintContext]
    """One for each install or cluster. A waiver has to answer a finding in only one of them."""
    checks: Collection[str]
    skipped: Collection[str]
    """The checks that did not run."""


WAIVER_CHECKS: Family[Run, Finding] = Family()
_NAME = "stale-waiver"


@WAIVER_CHECKS.check(_NAME, "warning", "A waiver answers no finding")
def stale_waiver(run: Run) -> Iterator[Finding]:
    """A waiver answers no finding in any setting, names no check, or gives no reason. Left in place, it
    would hide the next real finding: drop it. A configured waiver for objects that were not linted is a note.
    """
    every = [context.waivers for context in run.contexts]
    used, unjudged = {one for each in every for one in each.used}, {_NAME, *run.skipped}
    for waiver, name in {one: name for each in every for one, name in each.in_sources.items()}.items():
        if waiver.file and waiver not in used and waiver.check not in unjudged:
            yield _stale(run, waiver, name, "drop it")
    unused = [each for each in every[0].configured if each not in used and each.waiver.check not in unjudged]
    keys = {str(item.key) for context in run.contexts for item in context.own} if unused else set()
    options = run.contexts[0].view.options
    is_part = options.install and len(run.contexts) < len(options.config.table["install"])
    for waiver, _, name in unused:
        present = name in keys or ("*" in name and any(matches(name, key) for key in keys))
        if waiver.check not in run.checks or (present and not is_part):
            yield _stale(run, waiver, name, "drop it")
        else:
            # The configuration also serves runs on other files.
            yield _stale(run, waiver, name, "it may be for other sources")._replace(severity="note")


def _stale(run: Run, waiver: Waiver, name: str, advice: str) -> Finding:
    if waiver.check not in run.checks:
        message = f"there is no check {waiver.check} to waive. {nearest_check(waiver.check, run.checks)}"
    elif not waiver.reason:
        message = f"the waiver of {waiver.check} gives no reason, so it does not count; say why"
    else:
        message = f"the waiver of {waiver.check} answers no finding; {advice}"
    return Finding(name, Origin(waiver.file, waiver.line), message, (waiver.check,), cause=message)


def nearest_check(name: str, checks: Collection[str]) -> str:
    return did_you_mean(name, checks, "`rbacgen lint --list-checks` names them.")
