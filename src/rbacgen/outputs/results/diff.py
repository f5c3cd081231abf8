"""A difference as text and as Markdown, with what matters first."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rbacgen.analyses.diff.changes import Changes
from rbacgen.analyses.diff.difference import Difference
from rbacgen.outputs.results.diff_sections import sections
from rbacgen.support.text import counted, listed, printable

# GitHub refuses a comment of more than 65,536 characters, and one comment may hold two diffs.
MAX_MARKDOWN_CHARACTERS = 30_000
_LONGEST_MARKDOWN_LINE = 2_000
_COLOURS = {"+": "32", "-": "31", "~": "33", "?": "1;33", "!": "1;31", "": "1"}


def headline(difference: Difference) -> str:
    parts = list(_of_permissions(difference))
    if granting := [each for each in difference.objects if each.effect == "granted"]:
        flagged = sum(bool(each.flags) for each in granting)
        parts.append(
            counted(len(granting), "other grant") + (f" ({flagged:,} privileged)" if flagged else "")
        )
    if difference.chains:
        parts.append(counted(len(difference.chains), "new chain"))
    if difference.unmatched:
        count = len({(each.object, each.place) for each in difference.unmatched})
        parts.append(f"{counted(count, 'rule stops', 'rules stop')} matching")
    if difference.objects:
        objects = len({each.object for each in difference.objects})
        parts.append(f"{counted(objects, 'object')} added, removed or changed")
    if difference.breaking:
        parts.append(counted(len(difference.breaking), "breaking change"))
    if difference.doubts:
        parts.append(f"{counted(len(difference.doubts), 'thing')} could not be compared")
    if difference.accepted:
        parts.append(f"{counted(len(difference.accepted), 'doubt')} accepted")
    return "; ".join(parts) + "."


def _of_permissions(difference: Difference) -> Iterator[str]:
    direct, indirect = difference.permissions, difference.indirect
    if direct:
        yield f"{_count_granted(direct, 'granted')}, {len(direct.only('revoked')):,} revoked"
    if indirect.only("granted"):
        yield _count_granted(indirect, "granted indirectly")
    if revoked := indirect.only("revoked"):
        yield f"{counted(len(revoked), 'permission')} revoked indirectly"
    if direct or indirect:
        return
    if any(each.effect for each in difference.objects):
        yield "No role changes its permissions"
    elif difference.rewires:
        yield "No role here changes its permissions, though who holds them may change"
    elif difference.doubts:
        yield "No change of permissions is known"
    elif difference.unmatched or difference.chains:
        yield "No rule is added or removed"
    else:
        fixed = f", with no other value tried for {listed(difference.fixed)}" if difference.fixed else ""
        yield "The permissions are identical" + (" in every setting" if direct.space else "") + fixed


def _count_granted(changes: Changes, how: str) -> str:
    flagged = len(changes.privileged())
    granted = counted(len(changes.only("granted")), "permission")
    return f"{granted} {how}" + (f" ({flagged:,} privileged)" if flagged else "")


def as_text(difference: Difference, colour: bool = False, *, fold_metadata: bool = True) -> str:
    def painted(sign: str, text: str) -> str:
        return f"\x1b[{_COLOURS[sign]}m{printable(text)}\x1b[0m" if colour else printable(text)

    text = []
    for section in sections(difference, fold_metadata=fold_metadata):
        text.append(",\n".join(painted("", holder) for holder in section.holders))
        text += [painted(sign, f"  {sign} {words}") for sign, words in section.lines]
        text.append("")
    return "\n".join([*text, headline(difference), ""])


def as_markdown(difference: Difference) -> str:
    """All of the users' text stands in one fenced block, where Markdown and HTML mean nothing."""
    lines = []
    for section in sections(difference):
        lines += [f"@@ {printable(holder)} @@" for holder in section.holders]
        lines += [printable(" ".join(each)) for each in section.lines]
    shown, room = [], MAX_MARKDOWN_CHARACTERS
    for line in map(_cut, lines):
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    fence = "`" * max([3, *(len(run) + 1 for line in shown for run in re.findall("`+", line))])
    text = ["### RBAC changes", "", headline(difference)]
    if shown:
        text += ["", f"{fence}diff", *shown, fence]
    if left_out := len(lines) - len(shown):
        text += [
            "",
            f"**{counted(left_out, 'more line')} did not fit.** Run `rbacgen diff` to see everything.",
        ]
    return "\n".join([*text, ""])


def _cut(line: str) -> str:
    """The middle goes, as a line's scope and flags stand at its end."""
    half = _LONGEST_MARKDOWN_LINE // 2
    return line if len(line) <= _LONGEST_MARKDOWN_LINE else f"{line[:half]} ... {line[-half:]}"
