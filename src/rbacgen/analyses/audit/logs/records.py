"""Split the text of a log into audit events and "forbidden" messages, in bounded memory.

A line that is one whole event takes the fast path. Anything else is taken a step at a time: the opening
or the end of a list, one JSON value of any layout, or one line of text. Lists are entered and never
decoded whole, so only a single record has to fit in memory.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from rbacgen.analyses.audit.logs.csv_rows import Header, csv_rows, header_in
from rbacgen.analyses.audit.logs.entries import EKS, EKS_STREAM, UNREADABLE, Entries, Log, resembles_an_event
from rbacgen.analyses.audit.logs.events import Event, decode_event
from rbacgen.analyses.audit.logs.folding import unfolded
from rbacgen.analyses.audit.logs.forbidden import ESCALATION_HEAD, ESCALATION_RULE, Refusal, refusals_in
from rbacgen.analyses.audit.logs.rows import columns, unknown_columns
from rbacgen.analyses.audit.logs.stream import MAX_RECORD, Stream
from rbacgen.errors import Location, RbacgenError

_LINES_NAMED = 5
_COLUMNS_NAMED = 100
_OF_A_REQUEST = frozenset({"user", "verb", "resource", "uri", "count"})

_GAP = re.compile(r"[\s,\0\ufeff]+")
# The envelopes of an EventList, and of what the clouds' tools print.
_LIST_FIELD = (
    r'\s*"(?:kind|apiVersion|metadata|queryLanguage|statistics|status|searchedLogStreams|\w+Token)"\s*:\s*'
    r'(?:"[^"]*"|\{[^{}]*\}|\[[^][]*\]|null)\s*'
)
_LIST_START = re.compile(
    r'\[(?=\s*(?:\{\s*"(?!field")|\[\s*\{\s*"|"\{\\"|\]))'
    rf'|\{{(?:{_LIST_FIELD},){{0,4}}\s*"(?:items|entries|events|records|results)"\s*:\s*\[(?=\s*[][{{])'
)
_LIST_END = re.compile(rf"\](?:(?:\s*,{_LIST_FIELD}){{0,4}}\s*\}})?")
_MORE_TO_COME = re.compile(r'"(?:[nN]extToken|nextPageToken)"\s*:\s*"[^"]|"status"\s*:\s*"(?!Complete")')
_RECORDS_MATCHED = re.compile(r'"recordsMatched"\s*:\s*(\d{1,18})')
_VALUE_START = re.compile(r'\{\s*"|\[\s*\{\s*"field"|"\{\\"')
# `aws logs filter-log-events --output text` ends each line with it.
_TIME_BEHIND = re.compile(r"\t\d{13}\b")
_EVENT_START = re.compile(
    r'\{ ?"(?:(?:kind": ?"Event(?:List)?", ?")?apiVersion": ?"audit\.k8s\.io/'
    r'|level": ?"(?:Metadata|Request)|auditID"|annotations": ?\{"authorization\.k8s\.io/)'
)
_PIECE_OF_AN_EVENT = re.compile(r'(?<!["\\])"auditID"')
_EVENT_IN_YAML = re.compile(r"(?:- )?(?:auditID: |AuditId: |protoPayload:$)")
_FRAGMENT = re.compile(r'":|[\x01-\x08\ufffd]')
_decode_value = json.JSONDecoder().raw_decode


@dataclass(frozen=True, slots=True)
class Message:
    """The refusals that one entry of a plain log mentions."""

    refusals: tuple[Refusal, ...]
    text: str
    count: int = 1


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
    """Iterate over it once; its fields then say what the log held."""

    def __init__(self, pieces: Iterable[str], name: str) -> None:
        self.name = name
        self.events = 0
        self.messages = 0
        self.entries = Entries()
        self.not_understood = Lines()
        """Whole entries that look like requests."""
        self.is_table = False
        self.printed_by_az = 0
        """How many characters of rows."""
        self.unknown_columns: list[str] = []
        self._has_fragments = False
        self._has_more = False
        self._records_matched = 0
        self._records_returned = 0
        self._last_fields: Collection[str] = ()
        self._broken = Lines()
        self._skipped = Lines()
        self._stream = Stream(pieces, name)
        self._indent = 0
        self._open_lists = 0
        self._broken_indent: int | None = None

    @property
    def damaged(self) -> Lines:
        """Text of no interest is normal in a plain log, but among audit events it is a sign of damage."""
        return self._skipped if self.events else self._broken

    @property
    def may_have_lost_requests(self) -> bool:
        """Whether any of the damaged lines is more than plain text."""
        return bool(self._broken.count or self._has_fragments)

    @property
    def is_partial(self) -> bool:
        """Whether the export says that there is more. A query that stops at its limit counts as complete."""
        return self._has_more or 0 < self._records_returned < self._records_matched

    @property
    def is_blank(self) -> bool:
        held = (self.events, self.messages, self._skipped.count, self.not_understood.count)
        return not any(held) and not self.entries.foreign

    def __iter__(self) -> Iterator[Record]:
        stream = self._stream
        if stream.look_ahead() and (header := header_in(stream.text)):
            yield from self._table(header)
        while stream.look_ahead():
            if not self._open_lists:
                yield from self._whole_lines()
            if stream.look_ahead():
                line = stream.line
                yield from self._counted(self._step(), line)
        if (self._open_lists or stream.cut_off) and self._broken_indent is None:
            self._note_damage()

    def _counted(self, found: list[Event | Message], line: int) -> Iterator[Record]:
        for record in found:
            self.events += isinstance(record, Event)
            self.messages += isinstance(record, Message)
            yield record, self.name, line

    def _table(self, header: Header) -> Iterator[Record]:
        self.is_table = True
        of_requests = header.is_of_requests
        self.unknown_columns = unknown_columns(header.names) if of_requests else []
        for line, row in csv_rows(self._stream.lines(), header, MAX_RECORD):
            if row is None:
                self.not_understood.add(line)
                continue
            text = " ".join(row.values())
            found = self._entry(row, " ".join([text, *row]), line, text, required=of_requests)
            yield from self._counted(found, line)

    def _whole_lines(self) -> Iterator[Record]:
        stream = self._stream
        text, at, line, name = stream.text, stream.at, stream.line, self.name
        while (end := text.find("\n", at)) >= 0:
            try:
                event = decode_event(text[at:end])
            except UNREADABLE:
                break
            yield event, name, line
            at = end + 1
            line += 1
        if line > stream.line:
            self.events += line - stream.line
            stream.at, stream.line, self._indent, self._broken_indent = at, line, 0, None

    def _step(self) -> list[Event | Message]:
        """Read one thing, or else fetch more text so that the next step can."""
        text, at = self._stream.text, self._stream.at
        if gap := _GAP.match(text, at):
            _, newline, indent = gap[0].rpartition("\n")
            self._indent = len(indent) if newline else self._indent
            self._stream.move_to(gap.end())
        elif self._inside_broken_value():
            return self._text_line(ignored=True)
        elif start := _LIST_START.match(text, at):
            self._pass_bracket(start, 1)
        elif self._open_lists and (end := _LIST_END.match(text, at)):
            self._pass_bracket(end, -1)
        else:
            self._broken_indent = None
            return self._value() if _VALUE_START.match(text, at) else self._text_line()
        return []

    def _pass_bracket(self, envelope: re.Match[str], change: int) -> None:
        self._open_lists += change
        self._has_more |= bool(_MORE_TO_COME.search(envelope[0]))
        self._records_matched += sum(map(int, _RECORDS_MATCHED.findall(envelope[0])))
        self._stream.move_to(envelope.end())

    def _inside_broken_value(self) -> bool:
        text, at = self._stream.text, self._stream.at
        if self._broken_indent is None or _EVENT_START.match(text, at):
            return False
        return self._indent + (text[at] == "}") > self._broken_indent

    def _value(self) -> list[Event | Message]:
        stream = self._stream
        try:
            value, end = _decode_value(stream.text, stream.at)
        except UNREADABLE as error:
            if not (_ran_out(error) and stream.fetch_more()):
                return self._text_line(broken=True)
            return []
        source = stream.text[stream.at : end]
        self.printed_by_az += len(source) if isinstance(value, dict) and "TableName" in value else 0
        self.is_table |= isinstance(value, list) or bool(self.printed_by_az)
        # The API of Log Analytics puts an error beside the rows that it had when it stopped.
        self._has_more |= isinstance(value, dict) and "tables" in value and "error" in value
        # Logs Insights gives this field to a record of the log, and not to a row that `stats` made.
        self._records_returned += isinstance(value, list) and '"@ptr"' in source
        found = self._entry(value, source, stream.line, source, required=self._is_a_row(value))
        if found and isinstance(value, dict) and value.keys() != self._last_fields:
            self._note_columns(value)
        behind = _TIME_BEHIND.match(stream.text, end)
        stream.move_to(behind.end() if behind else end)
        return found

    def _is_a_row(self, value: object) -> bool:
        """Whether it has only a table's columns. Spark leaves out a null, so any may be absent."""
        if not isinstance(value, dict) or len(columns(value) & _OF_A_REQUEST) < 2:
            return False
        return all(each in self.unknown_columns for each in unknown_columns(value))

    def _note_columns(self, fields: dict[str, object]) -> None:
        self._last_fields = fields.keys()
        is_a_row = "verb" in columns(fields) and not any(isinstance(v, dict) for v in fields.values())
        if is_a_row and "msg" not in fields and len(self.unknown_columns) < _COLUMNS_NAMED:
            self.unknown_columns = list(dict.fromkeys((*self.unknown_columns, *unknown_columns(fields))))

    def _entry(
        self, value: object, source: str, line: int, text: str, required: bool = False
    ) -> list[Event | Message]:
        """The requests in a JSON value or a row, or else the refusals in its `text`.

        `required` says that it stands in a table of requests.
        """
        found: list[Event | Message] = []
        foreign = self.entries.foreign
        try:
            found.extend(self.entries.events_in(value, source))
        except UNREADABLE:
            self.not_understood.add(line)
        is_foreign = self.entries.foreign > foreign
        if required and not (found or is_foreign):
            self.not_understood.add(line)
        return found or self._messages(text, line, expected=is_foreign)

    def _text_line(self, *, broken: bool = False, ignored: bool = False) -> list[Event | Message]:
        """Read to the end of the line, or to an event that follows a prefix or damage on the same line."""
        stream = self._stream
        text, at = stream.text, stream.at
        end = stream.line_end(at)
        event = _EVENT_START.search(text, at + 1, end)
        looked_to = end
        if event is None and text[at:end].rstrip().endswith(ESCALATION_HEAD):
            while ESCALATION_RULE.search(text, end, looked_to := stream.line_end(end + 1)):
                end = looked_to
        if event is None and looked_to == len(text) and stream.fetch_more():
            return []
        end = event.start() if event else end
        source = text[at:end]
        if event and EKS_STREAM in source:
            self.entries.note(Log(EKS))
        if broken:
            self._note_damage()
            self._broken_indent = self._indent
            # It was not cut off, so whatever wrote it may have written others so.
            if source.count("{") == source.count("}") and resembles_an_event(source):
                self.not_understood.add(stream.line)
        is_message = not (ignored or event or _PIECE_OF_AN_EVENT.search(source))
        if not (is_message or ignored) and (event is None or source.startswith("{")):
            self._note_damage()
        found: list[Event | Message] = []
        if is_message:
            self._refuse_yaml(source)
            source, end = unfolded(text, at, end, self._indent) or (source, end)
            found = self._messages(source, stream.line, expected=broken)
            self._has_fragments |= not found and bool(_FRAGMENT.search(source))
        stream.move_to(end)
        return found

    def _refuse_yaml(self, source: str) -> None:
        if _EVENT_IN_YAML.match(source):
            raise RbacgenError(
                "these audit events are in YAML",
                "Export them as JSON (gcloud logging read --format=json), or convert them: yq -o json",
                Location(self.name, self._stream.line),
            )

    def _messages(self, text: str, line: int, *, expected: bool) -> list[Event | Message]:
        """`expected` says that it is accounted for already, as damage or as another log's entry."""
        refusals = refusals_in(text)
        if not expected and resembles_an_event(text):
            self.not_understood.add(line)
        elif not (expected or refusals or self.not_understood.last == line):
            self._skipped.add(line)
        return [Message(refusals, text)] if refusals else []

    def _note_damage(self) -> None:
        self._broken.add(self._stream.line)
        self._skipped.add(self._stream.line)


def _ran_out(error: Exception) -> bool:
    """Whether more text might complete the value. A cut escape such as `\\u00e9` is reported at its start."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos >= len(error.doc) - len(r"\ud83d\ude00")
