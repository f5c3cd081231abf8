"""The lines of source that a finding points at."""

from __future__ import annotations

import re
from pathlib import Path

from rbacgen.analyses.lint.finding import Finding
from rbacgen.support.disk import decode, read_bytes

_LINES_SEARCHED = 60
# A longer line is a whole minified document, which may hold anything.
_LONGEST_LINE = 240
_LARGEST_FILE = 4 << 20
"""A larger one is a dump, which nobody edits."""
_WORD = re.compile(r"[^\s\"',\[\]()]+")


class Excerpts:
    """Reads each file once. A source that is no file on disk, such as stdin, has nothing to show."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def __call__(self, finding: Finding) -> list[tuple[int, str]]:
        """The line where the rule or object begins and, if it is another, the line of the word at fault."""
        start = finding.line
        lines = self._lines(finding.file)[start - 1 : start + _LINES_SEARCHED] if start else []
        if not lines or len(lines[0]) > _LONGEST_LINE:
            return []
        following = (n for n, line in enumerate(lines) if _has(line[:_LONGEST_LINE], finding.word))
        offsets = {0, next(following, 0) if finding.word else 0}
        return [
            (start + offset, lines[offset][:_LONGEST_LINE].expandtabs(4).rstrip())
            for offset in sorted(offsets)
        ]

    def _lines(self, file: str) -> list[str]:
        if file not in self._files:
            path = Path(file)
            is_written = path.is_file() and path.stat().st_size <= _LARGEST_FILE
            text = decode(read_bytes(path)) if is_written else ""
            self._files[file] = text.replace("\r\n", "\n").replace("\r", "\n").split("\n") if text else []
        return self._files[file]


def _has(line: str, word: str) -> bool:
    return word in line and word in _WORD.findall(line)
