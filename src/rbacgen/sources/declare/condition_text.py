"""Reads a condition as `str` writes one: gates joined by `~`, `&`, `|` and brackets."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from rbacgen.errors import Place, RbacgenError
from rbacgen.model.conditions import Condition, Since, all_of, any_of
from rbacgen.model.release import Release
from rbacgen.support.text import did_you_mean, listed

MAX_DEPTH = 50
_TOKEN = re.compile(r"""(since|until)\(\s*["']?([\w.]+)["']?\s*\)|[A-Za-z][\w.-]*|&+|\|+|\S""")
_FORM = 'Join gates with ~ (not), & (and), | (or) and brackets, as in "~vault.enabled & rbac.create".'


def parse_condition(text: str, gates: Mapping[str, Condition], place: Place | None = None) -> Condition:
    """`~` binds tightest, then `&`, then `|`. `since(1.35)` and `until(1.35)` bound the release."""
    parser = _Parser(text, gates, place)
    condition = parser.alternatives(0)
    if parser.tokens:
        raise parser.unexpected("& or |")
    return condition


class _Parser:
    def __init__(self, text: str, gates: Mapping[str, Condition], place: Place | None) -> None:
        self.tokens = list(_TOKEN.finditer(text))[::-1]
        self._gates, self._place = gates, place

    def unexpected(self, wanted: str) -> RbacgenError:
        if not self.tokens:
            return RbacgenError(f"the condition ends where {wanted} belongs", _FORM, self._place)
        found = f"{self.tokens[-1][0][:60]} at character {self.tokens[-1].start() + 1}"
        return RbacgenError(f"the condition has {found}, where {wanted} belongs", _FORM, self._place)

    def alternatives(self, depth: int) -> Condition:
        return any_of(self._joined("|", lambda: all_of(self._joined("&", lambda: self._term(depth)))))

    def _joined(self, symbol: str, term: Callable[[], Condition]) -> list[Condition]:
        terms = [term()]
        while self._take(symbol):
            terms.append(term())
        return terms

    def _take(self, symbol: str) -> bool:
        return bool(self.tokens and self.tokens[-1][0] == symbol and self.tokens.pop())

    def _term(self, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            message = f"the condition is nested more than {MAX_DEPTH} levels deep"
            raise RbacgenError(message, "Flatten it.", self._place)
        if self._take("~"):
            return ~self._term(depth + 1)
        if self._take("("):
            inner = self.alternatives(depth + 1)
            if not self._take(")"):
                raise self.unexpected("a closing bracket")
            return inner
        word = self.tokens[-1][0] if self.tokens else ""
        if not word[:1].isalpha() or (word in ("not", "and", "or") and word not in self._gates):
            raise self.unexpected("a gate")
        token, gates = self.tokens.pop(), self._gates
        if token[1]:
            bound = Since(Release.parse(token[2], self._place))
            return bound if token[1] == "since" else ~bound
        if word not in gates:
            known = f"The gates are {listed(list(gates), 8)}." if gates else "The source has no gates."
            raise RbacgenError(f"unknown gate {word[:200]}", did_you_mean(word, gates, known), self._place)
        return gates[word]
