"""The order in which kubectl prints the keys of a mapping."""

from __future__ import annotations

from functools import cmp_to_key, lru_cache


@lru_cache(maxsize=1024)
def sorted_keys(keys: tuple[str, ...]) -> list[str]:
    return sorted(sorted(keys), key=cmp_to_key(_compare_keys))


def _compare_keys(left: str, right: str) -> int:
    """kubectl's order: at the first difference a letter comes last, and digits compare as numbers."""
    at = next((i for i, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), None)
    if at is None:
        return len(left) - len(right)
    if left[at].isalpha() or right[at].isalpha():
        return -1 if (left[at].isalpha(), left[at]) < (right[at].isalpha(), right[at]) else 1
    # A zero that continues a number is no leading zero.
    continues = "0" in (left[at], right[at]) and _digits(left[:at][::-1]).strip("0") != ""

    def rank(key: str) -> tuple[int, int, str]:
        digits = _digits(key[at:])
        return int(("1" if continues else "0") + digits), len(digits), key[at]

    return -1 if rank(left) < rank(right) else 1


def _digits(text: str) -> str:
    return text[: len(text) - len(text.lstrip("0123456789"))]
