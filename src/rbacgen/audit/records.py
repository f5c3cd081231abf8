"""Split the text of a log into audit events and "forbidden" messages, in bounded memory.

A line that is one whole event takes the fast path. Anything else is taken a step at a time: the opening
or the end of a list, one JSON value of any layout, or one line of text. Lists are entered and never
decoded whole, so only a single record has to fit in memory.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from rbacgen.audit.events import Event, decode_event
from rbacgen.audit.forbidden import ESCALATION_HEAD, ESCALATION_RULE, Refusal, refusals_in
from rbacgen.errors import RbacgenError
from rbacgen.model.origin import Origin

MAX_RECORD = 16 << 20
"""The most characters in one line or one event."""

_LOOKAHEAD = 1 << 16
_LINES_NAMED = 5

_GAP = re.compile(r"[\s,\0\ufeff]+")
_LIST_FIELD = r'\s*"(?:kind|apiVersion|metadata)"\s*:\s*(?:"[^"]*"|\{[^{}]*\}|null)\s*'
_LIST_START = re.compile(rf'\[(?=\s*(?:\{{\s*"|\]))|\{{(?:{_LIST_FIELD},){{0,3}}\s*"items"\s*:\s*\[')
_LIST_END = re.compile(rf"\](?:(?:\s*,{_LIST_FIELD}){{0,3}}\s*\}})?")
_OBJECT_START = re.compile(r'\{\s*"')
_EVENT_START = re.compile(
    r'\{ ?"(?:(?:kind": ?"Event(?:List)?", ?")?apiVersion": ?"audit\.k8s\.io/'
    r'|level": ?"(?:Metadata|Request)|auditID"|annotations": ?\{"authorization\.k8s\.io/)'
)
_EVENT_IN_YAML = ("auditID: ", "- auditID: ")
_UNREADABLE = (ValueError, RecursionError, msgspec.DecodeError)
_decode_value = json.JSONDecoder().raw_decode


@dataclass(frozen=True, slots=True)
class Message:
    """The refusals that one entry of a plain log mentions."""

    refusals: tuple[Refusal, ...]
    text: str


Record = tuple[Event | Message, str, int]
"""With its file and line."""


@dataclass(slots=True)
class Lines:
    """How many lines of some sort there were, and the first few."""

    count: int = 0
    first: list[int] = field(default_factory=list)
    last: int = 0

    def add(self, line: int) -> None:
        if line != self.last:
            self.count += 1
            self.last = line
            if len(self.first) < _LINES_NAMED:
                self.first.append(line)


class Reader:
    """Iterate over it once; `events`, `messages` and `damaged` then say what the log held."""

    def __init__(self, pieces: Iterable[str], name: str) -> None:
        self.name = name
        self.events = 0
        self.messages = 0
        self._broken = Lines()
        self._skipped = Lines()
        self._pieces = iter(pieces)
        self._ended = False
        self._cut_off = False
        self._text = ""
        self._at = 0
        self._line = 1
        self._indent = 0
        self._open_lists = 0
        self._broken_indent: int | None = None

    @property
    def damaged(self) -> Lines:
        """Text of no interest is normal in a plain log, but among audit events it is a sign of damage."""
        return self._skipped if self.events else self._broken

    @property
    def is_blank(self) -> bool:
        return not (self.events or self.messages or self._skipped.count)

    def __iter__(self) -> Iterator[Record]:
        while self._look_ahead():
            if not self._open_lists:
                yield from self._whole_lines()
            if self._look_ahead():
                line = self._line
                for record in self._step():
                    self.events += isinstance(record, Event)
                    self.messages += isinstance(record, Message)
                    yield record, self.name, line
        if (self._open_lists or self._cut_off) and self._broken_indent is None:
            self._note_damage()

    def _whole_lines(self) -> Iterator[Record]:
        text, at, line, name = self._text, self._at, self._line, self.name
        while (end := text.find("\n", at)) >= 0:
            try:
                event = decode_event(text[at:end])
            except _UNREADABLE:
                break
            yield event, name, line
            at = end + 1
            line += 1
        if line > self._line:
            self.events += line - self._line
            self._at, self._line, self._indent, self._broken_indent = at, line, 0, None

    def _step(self) -> list[Event | Message]:
        """Read one thing, or else fetch more text so that the next step can."""
        text, at = self._text, self._at
        if gap := _GAP.match(text, at):
            _, newline, indent = gap[0].rpartition("\n")
            self._indent = len(indent) if newline else self._indent
            self._move_to(gap.end())
        elif self._inside_broken_value():
            return self._text_line(ignored=True)
        elif start := _LIST_START.match(text, at):
            self._open_lists += 1
            self._move_to(start.end())
        elif self._open_lists and (end := _LIST_END.match(text, at)):
            self._open_lists -= 1
            self._move_to(end.end())
        else:
            self._broken_indent = None
            return self._value() if _OBJECT_START.match(text, at) else self._text_line()
        return []

    def _inside_broken_value(self) -> bool:
        if self._broken_indent is None or _EVENT_START.match(self._text, self._at):
            return False
        return self._indent + (self._text[self._at] == "}") > self._broken_indent

    def _value(self) -> list[Event | Message]:
        try:
            value, end = _decode_value(self._text, self._at)
        except _UNREADABLE as error:
            if not (_ran_out(error) and self._fetch_more()):
                return self._text_line(broken=True)
            return []
        source = self._text[self._at : end]
        found: list[Event | Message] = []
        try:
            found.extend(_events_in(value) if "verb" in source or "auditID" in source else ())
        except _UNREADABLE:
            # A program's own log may have fields called `verb` and `user` too.
            if not (found or '"auditID"' in source) and refusals_in(source):
                found = self._messages(source)
            else:
                self._note_damage()
        else:
            found = found or self._messages(source)
        self._move_to(end)
        return found

    def _text_line(self, *, broken: bool = False, ignored: bool = False) -> list[Event | Message]:
        """Read to the end of the line, or to an event that follows a prefix or damage on the same line."""
        text, at = self._text, self._at
        end = _line_end(text, at)
        event = _EVENT_START.search(text, at + 1, end)
        looked_to = end
        if event is None and text[at:end].rstrip().endswith(ESCALATION_HEAD):
            while ESCALATION_RULE.search(text, end, looked_to := _line_end(text, end + 1)):
                end = looked_to
        if event is None and looked_to == len(text) and self._fetch_more():
            return []
        end = event.start() if event else end
        source = text[at:end]
        if broken:
            self._note_damage()
            self._broken_indent = self._indent
        is_message = not (ignored or event or '"auditID"' in source)
        if not (is_message or ignored) and (event is None or source.startswith("{")):
            self._note_damage()
        found = self._messages(source) if is_message else []
        self._move_to(end)
        return found

    def _messages(self, source: str) -> list[Event | Message]:
        if not self.events and source.startswith(_EVENT_IN_YAML):
            raise RbacgenError(
                "these audit events are in YAML",
                "Convert them to JSON, as with: yq -o json",
                Origin(self.name, self._line),
            )
        if refusals := refusals_in(source):
            return [Message(refusals, source)]
        self._skipped.add(self._line)
        return []

    def _note_damage(self) -> None:
        self._broken.add(self._line)
        self._skipped.add(self._line)

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _look_ahead(self) -> bool:
        """Whether any text is left. A JSON error costs time by its offset, so what is read is dropped."""
        if self._at > _LOOKAHEAD:
            self._text, self._at = self._text[self._at :], 0
        if len(self._text) - self._at < _LOOKAHEAD:
            self._fetch(2 * _LOOKAHEAD)
        return self._at < len(self._text)

    def _fetch_more(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_RECORD:
            raise RbacgenError(
                f"this line or event is longer than the limit of {MAX_RECORD >> 20} MiB",
                "If it is an audit event, drop its response first: jq -c 'del(.responseObject)'.",
                Origin(self.name, self._line),
            )
        return self._fetch(min(max(held, _LOOKAHEAD), MAX_RECORD + 1 - held))

    def _fetch(self, wanted: int) -> bool:
        fetched: list[str] = []
        while wanted > 0 and not self._ended:
            try:
                fetched.append(next(self._pieces))
                wanted -= len(fetched[-1])
            except (StopIteration, EOFError) as end:
                self._ended, self._cut_off = True, isinstance(end, EOFError)
        if fetched:
            self._text, self._at = "".join([self._text[self._at :], *fetched]), 0
        return bool(fetched)


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _ran_out(error: Exception) -> bool:
    """Whether more text might complete the value. A cut escape such as `\\u00e9` is reported at its start."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos >= len(error.doc) - len(r"\ud83d\ude00")


def _events_in(value: object) -> Iterator[Event]:
    """An event, or those that a log collector has wrapped in an object or a string of its own."""
    if isinstance(value, dict):
        if ("verb" in value and isinstance(value.get("user"), dict)) or {"auditID", "stage"} <= value.keys():
            yield decode_event(msgspec.json.encode(value))
            return
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _events_in(item)
    elif isinstance(value, str) and value.startswith("{") and '"auditID"' in value:
        yield from _events_in(json.loads(value))
