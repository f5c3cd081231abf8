"""Join the lines of a message that YAML or a terminal broke."""

from __future__ import annotations

import re

from rbacgen.analyses.audit.logs.forbidden import Unreadable, refusals_in

_MOST_LINES = 40
_MOST_WRAPS = 5
_YAML_SCALAR = re.compile(r"(- )?\w+: +(?P<style>[^\s|])")
_LINE = re.compile(r"\n( *)(\S.*)")
_OPEN_END = re.compile(r"(?: is| is forbidden:|orbidden: [Uu]ser|\bUser \S+(?: cannot.*)?)\s*$")


def unfolded(text: str, start: int, end: int, indent: int) -> tuple[str, int] | None:
    """The line from `start` to `end` joined with those that go on with its refusal, and where they end."""
    first = text[start:end]
    if scalar := _YAML_SCALAR.match(first):
        joined, last = first, end
        for _ in range(_MOST_LINES):
            line = _LINE.match(text, last)
            if not line or len(line[1]) <= indent + len(scalar[1] or ""):
                break
            # Within double quotes, a backslash joins two lines with no space.
            glued = scalar["style"] == '"' and joined.endswith("\\")
            joined = joined[:-1] + line[2].replace("\\ ", " ", 1) if glued else f"{joined} {line[2]}"
            last = line.end()
        if last > end and _is_whole(joined):
            return joined, last
    if not _OPEN_END.search(first, max(0, len(first) - 1_000)) or _is_whole(first):
        return None
    joined, last = first, end
    for _ in range(_MOST_WRAPS):
        line = _LINE.match(text, last)
        # A line that has a refusal of its own does not complete one that was cut short.
        if not line or (_is_whole(line[2]) and "User " in joined):
            break
        joined, last = f"{joined.rstrip()} {line[2]}", line.end()
        if _is_whole(joined):
            return joined, last
    return None


def _is_whole(text: str) -> bool:
    refusals = refusals_in(text)
    return bool(refusals) and not isinstance(refusals[0], Unreadable)
