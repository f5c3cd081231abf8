"""An access review as text, and as CSV for a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rbacgen.outputs.results.answers import cuts_text
from rbacgen.outputs.results.tables import table, wrapped
from rbacgen.outputs.results.words import FEW_NAMESPACES, places
from rbacgen.support.text import counted, printable

if TYPE_CHECKING:
    from rbacgen.commands.review import Review, ReviewRow, SourceReview

_COLUMNS = (
    "source",
    "subject",
    "via",
    "namespace",
    "role",
    "binding",
    "privileges",
    "chain",
    "date",
    "doubt",
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Quotes don't stop a spreadsheet from reading a cell as a formula, a number, a date or a boolean.
_NOT_TEXT = re.compile(
    rf"\s*(?:[=+\-@'＝＋－＠].*|[\d.,:/%$()e\s-]*\d[\d.,:/%$()e\s-]*(?:[ap]m?)?|true|false"  # noqa: RUF001
    rf"|[\d\s./-]*(?:{_MONTHS})[a-z]*[\s./-]*\d[\d\s./-]*|\d[\d\s./-]*(?:{_MONTHS})[a-z]*)",
    re.IGNORECASE | re.DOTALL,
)
_PAGE = 120
"""The width of a review that goes to a file. It is for people; programs have CSV and JSON."""
_LONGEST_NUMBER = 64


def review_csv(review: Review) -> str:
    """A doubt gets a row of its own, with no subject."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for reviewed in review.sources:
        source, rows, doubts = reviewed.source, reviewed.rows, reviewed.doubts
        for row in rows:
            keys = (row.subject, row.via, row.namespace, row.role, row.binding)
            chain = "; ".join(row.chain.lines()) if row.chain else ""
            cells = (source, *(str(key or "") for key in keys), " ".join(row.privileges), chain)
            writer.writerow([*map(_as_text, cells), review.dated, ""])
        for doubt in doubts:
            words = doubt.brief
            writer.writerow([_as_text(source), *[""] * 7, review.dated, _as_text(words)])
    # Excel takes a file for UTF-8 only if it begins with a byte order mark.
    return text.getvalue() if text.getvalue().isascii() else f"\ufeff{text.getvalue()}"


def _as_text(cell: str) -> str:
    cell = printable(cell)
    return f"'{cell}" if _NOT_TEXT.fullmatch(cell[:_LONGEST_NUMBER]) else cell


def review_text(review: Review) -> str:
    return "\n\n".join(part for each in review.sources for part in _of_source(each, review.dated))


def _of_source(reviewed: SourceReview, date: str) -> Iterator[str]:
    yield printable(f"Access review of {reviewed.source}, {date}")
    if reviewed.cuts:
        yield wrapped(cuts_text(reviewed.cuts, "To close the most ways to cluster admin:").split("\n"), _PAGE)
    own = [row for row in reviewed.rows if not row.builtin]
    yield from _table(own)
    chains = {row.subject: row.chain for row in own if row.chain}
    for subject, chain in chains.items():
        lines = (f"{subject} can become cluster admin:", *(f"  {line}" for line in chain.lines()))
        yield wrapped(lines, _PAGE)
    if builtin := [row for row in reviewed.rows if row.builtin]:
        yield from ("What Kubernetes itself binds:", *_table(builtin))
    yield from (wrapped([f"Not reviewed: {doubt.brief}"], _PAGE) for doubt in reviewed.doubts)
    if reviewed.was_read:
        subjects = {row.subject for row in own}
        privileged = {row.subject for row in own if row.privileges}
        others = len({row.subject for row in builtin} - subjects)
        summary = (
            f"{counted(len(subjects), 'subject')}{' in what was read' if reviewed.doubts else ''}: "
            f"{len(privileged):,} with privileges, {len(chains):,} with a chain to cluster admin."
            + (f" Kubernetes has {others:,} more of its own." if others else "")
        )
        yield wrapped([summary], _PAGE)


def _table(reviewed: Sequence[ReviewRow]) -> Iterator[str]:
    if rows := list(_rows(reviewed)):
        yield table(("SUBJECT", "VIA", "WHERE", "ROLE", "BINDING", "PRIVILEGES"), rows, _narrow(rows), _PAGE)


def _rows(rows: Sequence[ReviewRow]) -> Iterator[tuple[str, ...]]:
    """One subject's bindings to one role in many namespaces make one row."""
    alike: dict[tuple[object, ...], list[ReviewRow]] = defaultdict(list)
    for row in rows:
        alike[row.subject, row.via, row.role, row.privileges, not row.namespace].append(row)
    for group in alike.values():
        subject, via, role = (str(key or "") for key in (group[0].subject, group[0].via, group[0].role))
        privileges, namespaces = ", ".join(group[0].privileges), sorted({row.namespace for row in group})
        if len(namespaces) > FEW_NAMESPACES:
            yield subject, via, places(namespaces), role, counted(len(group), "RoleBinding"), privileges
        else:
            yield from (
                (subject, via, places([e.namespace]), role, str(e.binding or ""), privileges) for e in group
            )


def _narrow(rows: Iterable[tuple[str, ...]]) -> Iterator[str]:
    for subject, via, place, role, binding, privileges in rows:
        yield f"{subject}{via and f', in {via}'}, {place}"
        yield from filter(str.strip, (f"  {role}{binding and f', by {binding}'}", f"  {privileges}"))
