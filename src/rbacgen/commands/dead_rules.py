"""The warning that `render` and `check` give of rules that match nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rbacgen.analyses.lint import dead_rules
from rbacgen.sources.views import View

if TYPE_CHECKING:
    from collections.abc import Callable

    from rbacgen.analyses.lint import Finding, LintSettings

_MOST = 20


def told_dead_rules(
    view: View, note: Callable[[str], None], settings: LintSettings | None = None
) -> list[Finding]:
    """The first few, each passed to `note`. They fail nothing here: that is for `lint`."""
    found = [each._replace(severity="warning") for each in dead_rules(view, settings, most=_MOST + 1)]
    for finding in found[:_MOST]:
        note(str(finding))
    if len(found) > _MOST:
        note("and more: `rbacgen lint` lists them all")
    return found[:_MOST]
