"""The result of `render --check` as text."""

from __future__ import annotations

from rbacgen.commands.render import Rendered
from rbacgen.support.text import counted


def checked_as_text(result: Rendered, command: str) -> str:
    files = {*result.files, *(each.path for each in result.stale)}
    summary = f"{counted(len(files), 'file')}, {len(result.stale)} out of date"
    if result.doubts:
        summary += f"; {counted(len(result.doubts), 'thing')} could not be checked"
    advice = f"\nTo write them, run {command}." if any(each.updatable for each in result.stale) else ""
    parts = [*(each.complaint for each in result.stale), *(f"Not checked: {each}" for each in result.doubts)]
    return "\n\n".join([*parts, f"{summary}.{advice}"])
