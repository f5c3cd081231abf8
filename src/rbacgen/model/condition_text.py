"""Reads a condition as `str` writes one: gates and tests on values, joined by `~`, `&`, `|` and brackets."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping

from rbacgen.errors import Place, RbacgenError
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, Since, all_of, any_of
from rbacgen.model.release import Release
from rbacgen.model.value_tests import PATH, STRING, Test, parse_path
from rbacgen.support.text import did_you_mean, listed

MAX_DEPTH = 50
_LITERAL = rf"(?:{STRING}|'[^']*'|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|true\b|false\b)"
_TEST = rf"""
    (?P<bound>since|until)\(\s*(?P<quote>["']?)(?P<release>[\w.]+)["']?\s*\)
  | (?P<asked>api|unknown)\(\s*(?P<argument>{STRING}|'[^']*')\s*\) | (?P<upgrade>upgrade)\(\s*\)
  | (?P<item>{_LITERAL})\s+(?P<lacking>not\s+)?in\s+(?P<whole>{PATH})
  | (?:(?P<function>len|kind|other)\(\s*(?P<inner>{PATH})\s*\)|(?P<path>{PATH}[\w.-]*))
    (?:\s*(?P<operator>[=!<>]=|[<>])\s*(?P<operand>{_LITERAL}))?"""
_TOKEN = re.compile(rf"{_TEST} | \$\w+ | &+ | \|+ | \S", re.VERBOSE)
_FORM = 'Join gates with ~ (not), & (and), | (or) and brackets, as in "~vault.enabled & rbac.create".'


def parse_condition(
    text: str,
    gates: Mapping[str, Condition],
    place: Place | None = None,
    other: Callable[[str], Condition | None] = lambda _: None,
) -> Condition:
    """`~` binds tightest, then `&`, then `|`. `since(1.35)` and `until(1.35)` bound the release.

    `other` is asked for each name that `gates` lacks, spelt as `str` would. A name may also be as `$1`.
    """
    parser = _Parser(text, gates, place, other)
    condition = parser.alternatives(0)
    if parser.tokens:
        raise parser.unexpected("& or |")
    return condition


def named_test(name: str) -> Test | None:
    """The test that has exactly this name."""
    found = _TOKEN.fullmatch(name)
    try:
        test = _test(found)[0] if found and found.lastgroup else None
    except (ValueError, RbacgenError):
        return None
    return test if str(test) == name else None


def _literal(text: str) -> object:
    value = text[1:-1] if text[0] == "'" else json.loads(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _test(token: re.Match[str], place: Place | None = None) -> tuple[Test, bool]:
    """With whether it is the test itself that is meant, and not its opposite."""
    if token["bound"]:
        minor = Release.parse(token["release"], place).minor
        return Test(operand=minor, function="since"), token["bound"] == "since"
    if token["asked"] or token["upgrade"]:
        argument = token["argument"] and _literal(token["argument"])
        return Test(operand=argument, function=token["asked"] or "upgrade"), True
    if token["item"]:
        return Test(parse_path(token["whole"]), "in", _literal(token["item"])), not token["lacking"]
    test = Test(parse_path(token["inner"] or token["path"]), function=token["function"] or "")
    if not (operator := token["operator"]):
        return test, True
    operand = _literal(token["operand"])
    if operator in ("==", "!="):
        return test._replace(operator="==", operand=operand), operator == "=="
    takes = int if operator in (">=", "<") else int | float
    if isinstance(operand, bool) or not isinstance(operand, takes):
        raise ValueError(f"{operator} takes a whole number")
    bound = operand - (operator in (">=", "<"))
    return test._replace(operator=">", operand=bound), operator[0] == ">"


class _Parser:
    def __init__(
        self,
        text: str,
        gates: Mapping[str, Condition],
        place: Place | None,
        other: Callable[[str], Condition | None],
    ) -> None:
        self.tokens = list(_TOKEN.finditer(text))[::-1]
        self._gates, self._place, self._other = gates, place, other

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
        is_atom = self.tokens and (self.tokens[-1].lastgroup or word.startswith("$"))
        if not is_atom or (word in ("not", "and", "or") and word not in self._gates):
            raise self.unexpected("a gate")
        return self._atom(self.tokens.pop())

    def _atom(self, token: re.Match[str]) -> Condition:
        name, is_meant, gates = token[0], True, self._gates
        if token.lastgroup not in (None, "path"):
            try:
                test, is_meant = _test(token, self._place)
            except ValueError as error:
                raise RbacgenError(f"{name[:200]} is no test: {error}", _FORM, self._place) from None
            name = str(test)
        found = gates.get(name, {"always": ALWAYS, "never": NEVER}.get(name))
        # A policy's bound is printed with quotes, and a chart's test of the release without.
        if not token["quote"] and found is None:
            found = self._other(name)
        if token["bound"] and (token["quote"] or found is None):
            found = Since(Release.parse(token["release"], self._place))
        if found is None:
            known = f"The gates are {listed(list(gates), 8)}." if gates else "The source has no gates."
            raise RbacgenError(f"unknown gate {name[:200]}", did_you_mean(name, gates, known), self._place)
        return found if is_meant else ~found
