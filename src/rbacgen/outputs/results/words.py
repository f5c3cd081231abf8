"""Phrases that several commands print."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rbacgen.errors import Diagnostic
from rbacgen.support.text import counted, scope_in_words

FEW_NAMESPACES = 10
"""Up to this many get a line each."""
_FEW_DOUBTS = 5


def places(namespaces: Sequence[str]) -> str:
    """`cluster-wide`, `in web`, `in 3,000 namespaces`."""
    return scope_in_words(namespaces[0]) if len(namespaces) == 1 else f"in {len(namespaces):,} namespaces"


def by_code(diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    """Each with its label, but of many doubts with one code only the first few, and then a count."""
    counts = Counter[str]()
    for each in diagnostics:
        counts[each.code] += each.is_doubt
        if not each.is_doubt or counts[each.code] <= _FEW_DOUBTS:
            yield each.labelled
    for code, count in counts.items():
        if count > _FEW_DOUBTS:
            yield f"doubt: and {count - _FEW_DOUBTS:,} more, which --format json lists [{code}]"


def caveat(doubts: Sequence[Diagnostic]) -> list[str]:
    """The closing line of an answer that rests on a partial reading, whose doubts went to stderr."""
    if not doubts:
        return []
    codes = ", ".join(sorted({doubt.code for doubt in doubts}))
    return [f"This may not be the whole answer: see the {counted(len(doubts), 'doubt')} ({codes})."]
