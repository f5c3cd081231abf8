"""The text of one `+kubebuilder:rbac` marker, by the grammar of controller-gen."""

from __future__ import annotations

import re
from typing import NamedTuple

from rbacgen.errors import Place, RbacgenError
from rbacgen.support.text import did_you_mean

PREFIX = "+kubebuilder:rbac"

_LISTS = ("groups", "resources", "resourceNames", "verbs", "urls")
_TEXTS = ("namespace", "roleName")
_EXAMPLE = f"Write it as {PREFIX}:groups=apps,resources=deployments,verbs=get;list."
_QUOTED = r'"(?:[^"\\]|\\.)*+"|`[^`]*+`'
_STRING = re.compile(_QUOTED)
# Go's scanner reads the marker, so a delimiter inside a string is none.
_TOKEN = re.compile(rf'{_QUOTED}|[^"`]')
_NAME = re.compile(r"\s*([^\W\d]\w*)\s*=")
_ESCAPE = re.compile(r'\\(?:([abfnrtv\\"])|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|([0-3][0-7]{2})|)')
_LETTERS = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))


class Marker(NamedTuple):
    groups: tuple[str, ...]
    resources: tuple[str, ...]
    names: tuple[str, ...]
    verbs: tuple[str, ...]
    urls: tuple[str, ...]
    namespace: str
    role_name: str


def is_marker(comment: str) -> bool:
    """Whether the text after `//` is meant as one, and is no sentence about markers."""
    found = re.match(rf"\s*{re.escape(PREFIX)}(?![\w-])(:\S)?", comment)
    return bool(found and (found[1] or "=" in comment))


def parse_marker(comment: str, place: Place) -> Marker:
    return _Parser(comment.strip().removeprefix(PREFIX), place).marker()


class _Parser:
    def __init__(self, text: str, place: Place) -> None:
        self._text, self._at, self._place = text, 0, place

    def marker(self) -> Marker:
        lists: dict[str, tuple[str, ...]] = {}
        texts: dict[str, str] = {}
        self._expect(":")
        while True:
            found = _NAME.match(self._text, self._at)
            if not found:
                raise self._unexpected("NAME=VALUE", "Put ; between the entries of a list. ")
            name, self._at = found[1], found.end()
            if name in _LISTS:
                lists[name] = self._list()
            elif name in _TEXTS:
                texts[name] = self._string()
            else:
                known = (*_LISTS, *_TEXTS)
                remedy = did_you_mean(name, known, f"The arguments are {', '.join(known)}.")
                raise self._fault(f"it has the unknown argument {name}", remedy)
            if not self._peek():
                break
            self._expect(",")
        if "verbs" not in lists:
            raise self._fault("it has no verbs", "Add them, as in verbs=get;list.")
        groups, resources, names, verbs, urls = (lists.get(name, ()) for name in _LISTS)
        return Marker(
            groups, resources, names, verbs, urls, texts.get("namespace", ""), texts.get("roleName", "")
        )

    def _list(self) -> tuple[str, ...]:
        """`{a,b}` or `a;b`."""
        entries = []
        if in_braces := self._peek() == "{":
            self._at += 1
        ends = ("", "}") if in_braces else ("", "}", ",")
        while self._peek() not in ends:
            entries.append(self._string())
            if self._peek() not in ends:
                self._expect("," if in_braces else ";")
        if in_braces:
            self._expect("}")
        return tuple(entries)

    def _string(self) -> str:
        self._peek()
        if quoted := _STRING.match(self._text, self._at):
            self._at = quoted.end()
            return _ESCAPE.sub(self._unescaped, quoted[0][1:-1]) if quoted[0][0] == '"' else quoted[0][1:-1]
        start = self._at
        while self._at < len(self._text) and (self._at == start or self._text[self._at] not in ",;}"):
            token = _TOKEN.match(self._text, self._at)
            if token is None:
                raise self._fault("a quote is never closed", "Close it.")
            if token[0][0] == '"':
                _ESCAPE.sub(self._unescaped, token[0])
            self._at = token.end()
        text = self._text[start : self._at]
        if text.endswith((" ", "\t")):
            message = f"a space follows {text.rstrip()}, and controller-gen then drops the end of that word"
            raise self._fault(message, "Remove the space.")
        return text

    def _unescaped(self, found: re.Match[str]) -> str:
        letter, byte, character, octal = found.groups()
        if letter:
            return _LETTERS[letter]
        number = int(octal, 8) if octal else int(byte or character or "d800", 16)
        if 0xD800 <= number <= 0xDFFF:
            raise self._fault("a string has an invalid escape", "Double the backslash.")
        return chr(number)

    def _peek(self) -> str:
        while self._text[self._at : self._at + 1] in (" ", "\t"):
            self._at += 1
        return self._text[self._at : self._at + 1]

    def _expect(self, character: str) -> None:
        if self._peek() != character:
            raise self._unexpected(repr(character))
        self._at += 1

    def _unexpected(self, wanted: str, advice: str = "") -> RbacgenError:
        rest = self._text[self._at : self._at + 30].strip()
        return self._fault(f"{wanted} was expected at {repr(rest) if rest else 'its end'}", advice + _EXAMPLE)

    def _fault(self, message: str, remedy: str) -> RbacgenError:
        return RbacgenError(f"the marker is malformed: {message}", remedy, self._place)
