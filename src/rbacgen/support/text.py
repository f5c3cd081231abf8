"""Small helpers for words, and for the wording of messages."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Escape what could repaint a terminal or forge a line, and leave the rest alone."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def one_or_more(given: Iterable[str] | str | os.PathLike[str]) -> tuple[str, ...]:
    """A lone string is one word, and not its letters. A path is its text."""
    words = (given,) if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(each) if isinstance(each, os.PathLike) else each for each in words)


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 file`, `2 files`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[object], most: int = 3) -> str:
    """`a`, `a and b`, `a, b, c and 2 more`."""
    shown = [str(word) for word in words[:most]]
    if len(words) > most:
        shown.append(f"{len(words) - most:,} more")
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def scope_in_words(namespace: str | None) -> str:
    """Users' lint baselines hold these words."""
    return f"in {namespace}" if namespace else "cluster-wide"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    found = difflib.get_close_matches(word.casefold()[:200], by_folded, n=1, cutoff=cutoff)
    return by_folded[found[0]] if found else None


def did_you_mean(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A remedy that names the nearest choice, or `otherwise` if none is near."""
    choice = nearest(word, choices)
    return otherwise if choice is None else f"Did you mean {choice}?"
