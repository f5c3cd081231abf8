"""The warning that `render` and `check` give of rules that match nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rbacgen.analyses.lint import dead_rules
from rbacgen.errors import Diagnostic
from rbacgen.sources.views import View

if TYPE_CHECKING:
    from rbacgen.analyses.lint import LintSettings

_MOST = 20


def dead_rule_warnings(view: View, settings: LintSettings | None = None) -> list[Diagnostic]:
    """The first few. They fail nothing here: that is for `lint`."""
    found = dead_rules(view, settings, most=_MOST + 1)
    said = [
        Diagnostic(f"{each.message} [{each.check}]", "", each.origin, each.object, each.check, "warning")
        for each in found[:_MOST]
    ]
    more = Diagnostic(
        "more rules match nothing: `rbacgen lint` lists them all", code="dead-rules", severity="note"
    )
    return [*said, more] if len(found) > _MOST else said
