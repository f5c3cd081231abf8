"""A window on the text of a log, which moves on and forgets what is behind it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rbacgen.errors import Location, RbacgenError

MAX_RECORD = 16 << 20
"""The most characters in one line or one event."""
_LOOKAHEAD = 1 << 16


class Stream:
    def __init__(self, pieces: Iterable[str], name: str) -> None:
        self.name = name
        self.text = ""
        self.at = 0
        self.line = 1
        self.cut_off = False
        self._pieces = iter(pieces)
        self._ended = False

    def move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.at, position)
        self.at = position

    def line_end(self, start: int) -> int:
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end

    def lines(self) -> Iterator[str]:
        """All the rest, with the line breaks."""
        while self.look_ahead():
            end = self.line_end(self.at)
            if end < len(self.text) or not self.fetch_more():
                line = self.text[self.at : end + 1]
                self.move_to(self.at + len(line))
                yield line

    def look_ahead(self) -> bool:
        """Whether any text is left. A JSON error costs time by its offset, so what is read is dropped."""
        if self.at > _LOOKAHEAD:
            self.text, self.at = self.text[self.at :], 0
        if len(self.text) - self.at < _LOOKAHEAD:
            self._fetch(2 * _LOOKAHEAD)
        return self.at < len(self.text)

    def fetch_more(self) -> bool:
        """For a record that runs past the window. Whether there was more."""
        held = len(self.text) - self.at
        if held > MAX_RECORD:
            raise RbacgenError(
                f"this line or event is longer than the limit of {MAX_RECORD >> 20} MiB",
                "If it is an audit event, drop its response first: jq -c 'del(.responseObject)'.",
                Location(self.name, self.line),
            )
        return self._fetch(min(max(held, _LOOKAHEAD), MAX_RECORD + 1 - held))

    def _fetch(self, wanted: int) -> bool:
        fetched: list[str] = []
        while wanted > 0 and not self._ended:
            try:
                fetched.append(next(self._pieces))
                wanted -= len(fetched[-1])
            except (StopIteration, EOFError) as end:
                self._ended, self.cut_off = True, isinstance(end, EOFError)
        if fetched:
            self.text, self.at = "".join([self.text[self.at :], *fetched]), 0
        return bool(fetched)
