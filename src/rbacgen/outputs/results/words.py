"""Phrases that several commands print."""

from __future__ import annotations

from collections.abc import Sequence

from rbacgen.errors import Diagnostic
from rbacgen.support.text import counted, scope_in_words

FEW_NAMESPACES = 10
"""Up to this many get a line each."""


def places(namespaces: Sequence[str]) -> str:
    """`cluster-wide`, `in web`, `in 3,000 namespaces`."""
    return scope_in_words(namespaces[0]) if len(namespaces) == 1 else f"in {len(namespaces):,} namespaces"


def caveat(doubts: Sequence[Diagnostic]) -> list[str]:
    """The closing line of an answer that rests on a partial reading, whose doubts went to stderr."""
    if not doubts:
        return []
    codes = ", ".join(sorted({doubt.code for doubt in doubts}))
    return [f"This may not be the whole answer: see the {counted(len(doubts), 'doubt')} ({codes})."]
