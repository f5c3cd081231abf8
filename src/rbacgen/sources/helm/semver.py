"""Ranges of versions, as `semverCompare` and a chart's `kubeVersion` have them."""

from __future__ import annotations

import re
from functools import lru_cache

_VERSION = r"v?([\dxX*]+)(?:\.([\dxX*]+))?(?:\.([\dxX*]+))?(?:-([\w.-]+))?(?:\+[\w.-]+)?"
_BOUND = re.compile(rf"\s*(!=|[<>]=?|=[<>]?|~>?|\^|)\s*{_VERSION}\s*,?")
_Order = tuple[tuple[int, ...], bool, list[tuple[bool, int, str]]]


@lru_cache(maxsize=4096)
def satisfies(ranges: str, version: str) -> bool:
    """Raises ValueError if either is malformed."""
    found = re.fullmatch(_VERSION, version)
    if not found:
        raise ValueError(f"{version} is no version")
    own = _order([int(each or 0) for each in found.groups()[:3]], found[4])
    alternatives = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1, <=\2", ranges).split("||")
    if any(_BOUND.sub("", each) or not each.strip() for each in alternatives):
        raise ValueError(f"{ranges} is no range")
    return any(_meets_all(list(_BOUND.finditer(each)), own) for each in alternatives)


def _meets_all(bounds: list[re.Match[str]], own: _Order) -> bool:
    return (own[1] or any(each[5] for each in bounds)) and all(_meets(each, own) for each in bounds)


def _order(numbers: list[int], prerelease: str | None) -> _Order:
    parts = prerelease.split(".") if prerelease else []
    ranked = [(False, int(each), "") if each.isdigit() else (True, 0, each) for each in parts]
    return (*numbers, 0, 0, 0)[:3], not prerelease, ranked


def _meets(bound: re.Match[str], own: _Order) -> bool:
    operator, given = {"=>": ">=", "=<": "<=", "~>": "~", "": "="}.get(bound[1], bound[1]), []
    for part in bound.groups()[1:4]:
        if not (part and part.isdigit()):
            break
        given.append(int(part))
    least, size = _order(given, bound[5]), len(given)
    if operator == "^":
        size = next((at + 1 for at, number in enumerate(given) if number), size)
    elif operator == "~":
        size = min(size, 2) if any(given) or size < 3 else 0
    is_whole = size == 3 and operator != "^"
    is_within = own == least if is_whole else own >= least and list(own[0][:size]) == given[:size]
    is_above = own > least and not is_within
    outcomes = {"!=": not is_within, ">": is_above, "<=": not is_above, ">=": own >= least, "<": own < least}
    return outcomes.get(operator, is_within)
