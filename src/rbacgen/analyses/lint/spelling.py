"""Tell a slip of the finger from another word."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from rbacgen.support.text import nearest

_LONGEST_NAME = 253
# difflib compares with every word in turn, which only a short list allows.
_MOST_TO_COMPARE = 300
_MOST_GUESSES = 200
"""Past this many wrong words, only slips get a suggestion. Each word is still reported."""


class Speller:
    """Known words. Finding a slip takes the same time however many there are."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words)
        self._guesses: dict[str, str | None] = {}

    def slip(self, typed: str) -> str | None:
        """The word that differs only in case and surrounding space, or by one letter as well."""
        folded = typed.strip().lower()
        # One slip cannot touch both ends of a long word.
        if len(folded) >= 10 and folded[:4] not in self._ends and folded[-4:] not in self._ends:
            return None
        found = [
            word
            for variant in _variants(folded)
            for word in self._by_variant.get(variant, ())
            if word != typed and _one_letter_apart(folded, word.lower())
        ]
        return min(found, key=lambda word: (word.lower() != folded, word)) if found else None

    def likely(self, typed: str) -> str | None:
        """The best guess for a word that is already known to be wrong."""
        few = len(self.words) <= _MOST_TO_COMPARE and len(self._guesses) < _MOST_GUESSES
        if few and typed not in self._guesses:
            self._guesses[typed] = self.slip(typed) or nearest(typed, self.words - {typed}, 0.8)
        return self._guesses.get(typed) or self.slip(typed)

    @cached_property
    def _ends(self) -> set[str]:
        return {end.lower() for word in self.words for end in (word[:4], word[-4:])}

    @cached_property
    def _by_variant(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for word in self.words:
            for variant in set(_variants(word.lower())):
                index.setdefault(variant, []).append(word)
        return index


def _variants(word: str) -> Iterator[str]:
    """Two words that are one letter apart share one of these."""
    yield word
    if len(word) <= _LONGEST_NAME:
        for position in range(len(word)):
            yield word[:position] + word[position + 1 :]


def _one_letter_apart(first: str, second: str) -> bool:
    """At most one letter is added, dropped, changed or swapped with the next."""
    same = next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), None)
    if same is None:
        return abs(len(first) - len(second)) <= 1
    first, second = first[same:], second[same:]
    # `worker1` and `worker2` are two things, and neither is a slip.
    if first[0].isdigit() and second[0].isdigit():
        return False
    swapped = first[:2] == second[1::-1] and first[2:] == second[2:]
    return swapped or first[1:] in (second, second[1:]) or first == second[1:]


def is_joined(entry: str) -> bool:
    return len(entry.replace(",", " ").split()) > 1


def or_else(guess: str | None, otherwise: str = "") -> str:
    """The end of a message: the likely word, or else other advice."""
    if guess is None:
        return f"; {otherwise}" if otherwise else ""
    return f"; did you mean {guess}?" if guess else '; did you mean "", the core group?'
