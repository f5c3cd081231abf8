"""The result of `needs` as text, and in the forms that GitHub shows."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from importlib.metadata import version

from rbacgen.analyses.needs.comparison import Compared
from rbacgen.analyses.needs.requests import Need
from rbacgen.analyses.needs.wording import Gap, gaps, scope_words
from rbacgen.commands.needs import Needs
from rbacgen.errors import digest_of, where
from rbacgen.outputs.results.tables import table
from rbacgen.support.text import counted, listed, printable

_RULE = (
    "missing-permission",
    "error",
    "The code makes a request that its role does not allow",
    "Add the rule that the message gives, or say under only_when that this code does not run.",
)
_MOST_IN_A_COMMENT = 40


def as_text(result: Needs) -> str:
    sections = [section for each in result.programs for section in _sections(each)]
    doubts = "\n".join(f"Not checked: {each.brief}" for each in result.doubts)
    remedies = "\n".join(dict.fromkeys(printable(each.advice) for each in result.doubts))
    return "\n\n".join(filter(None, [*sections, doubts, remedies, _summary(result)]))


def _sections(compared: Compared) -> Iterator[str]:
    if not compared.form and compared.needs:
        yield _listing(compared)
    yield from map(str, gaps(compared))
    verbs: dict[str, list[str]] = {}
    for permission, role, origin in compared.unused:
        verbs.setdefault(f"{where(origin)}: {role}: {permission.target}", []).append(permission.verb)
    if verbs:
        but = f", but {counted(len(compared.unresolved), 'unresolved call')} may need them"
        yield "\n  ".join(
            [
                f"No call explains these grants{but if compared.unresolved else ''}:",
                *(printable(f"{place}: {', '.join(each)}") for place, each in verbs.items()),
            ]
        )


def _listing(compared: Compared) -> str:
    alike: dict[tuple[str, str, str], list[Need]] = {}
    for each in compared.needs:
        notes = ", ".join(filter(None, (each.feature, "guessed" if each.is_guess else "")))
        scope = scope_words(each) if each.scope != "watched" else ""
        alike.setdefault((each.permission.target, scope, notes), []).append(each)
    rows = []
    for (target, scope, notes), needs in sorted(alike.items()):
        places = list(dict.fromkeys(each.place for each in needs))
        first = where(places[0]) + (f" and {len(places) - 1} more" if places[1:] else "")
        rows.append(
            (target, ", ".join(sorted({each.permission.verb for each in needs})), scope, first, notes)
        )
    narrow = (f"{row[0]}: {'; '.join(filter(None, row[1:]))}" for row in rows)
    return table(("RESOURCE", "VERBS", "WHERE", "CALLS", "NOTES"), rows, narrow)


def _summary(result: Needs) -> str:
    lines = []
    for each in result.programs:
        lacking = len({missing.need.permission for missing in each.missing})
        counts = [f"{counted(each.calls, 'call')} to the API"]
        counts += [f"{counted(lacking, 'permission')} missing"] if each.form else []
        counts.append(f"{len({unresolved.place for unresolved in each.unresolved})} unresolved")
        lines.append(printable(f"{each.program.name}: {listed(counts)}."))
    return "\n".join(lines)


def _gaps(result: Needs) -> list[Gap]:
    return [gap for each in result.programs for gap in gaps(each)]


def _message(gap: Gap) -> str:
    return "\n".join(map(printable, (gap.summary, *gap.details, gap.mend)))


def as_sarif(result: Needs) -> str:
    from rbacgen.outputs.results import sarif

    found = [sarif.result(_RULE, each.place, _message(each), digest_of(each.key)) for each in _gaps(result)]
    return json.dumps(sarif.log([_RULE], found, result.doubts, version("rbacgen")), indent=2)


def as_github(result: Needs) -> str:
    from rbacgen.outputs.results.lint import annotation

    lines = [annotation("error", each.place, _RULE[0], _message(each)) for each in _gaps(result)]
    lines += (annotation(each.severity, each.place, each.code, str(each)) for each in result.doubts)
    return "\n".join([*lines, *(f"Checked {line}" for line in _summary(result).split("\n")), ""])


def as_markdown(result: Needs) -> str:
    found = [*map(str, _gaps(result)), *(f"Not checked: {each.brief}" for each in result.doubts)]
    more = [f"and {len(found) - _MOST_IN_A_COMMENT:,} more"] if found[_MOST_IN_A_COMMENT:] else []
    text = "\n\n".join([*found[:_MOST_IN_A_COMMENT], *more, _summary(result)])
    # No run of backticks in the user's words can end the block.
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    return f"### What the code needs\n\n{fence}text\n{text}\n{fence}\n"


FORMATS: dict[str, Callable[[Needs], str]] = {
    "text": as_text,
    "sarif": as_sarif,
    "github": as_github,
    "markdown": as_markdown,
}
