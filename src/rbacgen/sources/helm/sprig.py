"""Go's, Sprig's and Helm's functions on plain data. What is not here is not worked out."""

from __future__ import annotations

import base64
import hashlib
import json
import math
import posixpath
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import yaml

from rbacgen.errors import RbacgenError
from rbacgen.model.value_tests import as_number, kind_of, same
from rbacgen.sources.helm.semver import satisfies
from rbacgen.sources.read.documents import documents
from rbacgen.support.scalars import unquoted_value

NO_VALUE = "<no value>"
MAX_LENGTH = 1 << 16
"""Of a list or a string that a number alone makes."""
FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error, RecursionError)
"""What a function raises if Go's would fail, or if it is not sure what Go's would do."""
VERB = re.compile(r"(%[-+# 0]*\d*(?:\.\d+)?[a-zA-Z%])")
_BACKTRACKS = re.compile(r"\((\?:)?(\[[^]]*\]|\\.|[^()\\])[+*][^()]*\)[+*{]")
"""A repeat of what begins with a repeat."""
TYPES = {"slice": "[]interface {}", "map": "map[string]interface {}", "invalid": "<nil>"}


def text(value: Any) -> str:
    """As `%v` prints it."""
    match value:
        case str():
            return value
        case None | bool():
            return "<nil>" if value is None else str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e21:
            digits = f"{value:.15e}".partition("e")
            return str(int(value)) if abs(value) < 1e6 else f"{digits[0].rstrip('0').rstrip('.')}e{digits[2]}"
        case list():
            return f"[{' '.join(map(text, value))}]"
        case dict():
            return f"map[{' '.join(f'{key}:{text(each)}' for key, each in sorted(value.items()))}]"
    return str(value)


def printed(value: Any) -> str:
    """As an action prints it."""
    return NO_VALUE if value is None else text(value)


def kind(value: Any) -> str:
    return "int" if type(value) is int else kind_of(value)


def with_floats(value: Any, number: Callable[[Any], Any] = float) -> Any:
    """Every number of a values file is a float to a template."""
    if isinstance(value, dict):
        return {str(key): with_floats(each, number) for key, each in value.items()}
    if isinstance(value, list):
        return [with_floats(each, number) for each in value]
    return number(value) if type(value) in (int, float) else value


def with_integers(value: Any) -> Any:
    return with_floats(value, lambda number: int(number) if float(number).is_integer() else number)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def string(self, data: str) -> yaml.ScalarNode:
        is_word = unquoted_value(data) == data
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, "|" if "\n" in data else '"' * (not is_word)
        )


_Dumper.add_multi_representer(str, _Dumper.string)
_Dumper.add_representer(str, _Dumper.string)


def to_yaml(value: Any) -> str:
    dumped = yaml.dump(with_integers(value), Dumper=_Dumper, allow_unicode=True, width=1 << 20)
    return dumped.removesuffix("...\n").removesuffix("\n")


def from_yaml(source: str) -> Any:
    try:
        return with_floats(next((each.data for each in documents(f"{source}\n", "")), None))
    except RbacgenError as error:
        raise ValueError(str(error)) from None


def _shaped(value: Any, shape: type) -> Any:
    if not isinstance(value, shape | None):
        raise TypeError("Helm gives its error as the result")
    return value or shape()


def _to_json(value: Any) -> str:
    dumped = json.dumps(with_integers(value), separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", dumped)


def _printf(form: str, *arguments: Any) -> str:
    pieces, rest = VERB.split(form), list(arguments)
    for at, verb in list(enumerate(pieces))[1::2]:
        value = "%" if verb == "%%" else rest.pop(0)
        if verb in ("%v", "%%") or (verb, type(value)) == ("%t", bool):
            pieces[at] = text(value)
        elif verb in ("%s", "%q") and isinstance(value, str | None):
            quoted = _quote(value) if verb == "%q" else value
            pieces[at] = f"%!{verb[1]}(<nil>)" if value is None else str(quoted)
        elif (verb[-1], type(value)) in (("d", int), ("f", float)):
            pieces[at] = verb % value
        else:
            raise ValueError(verb)
    if rest:
        raise ValueError(form)
    return "".join(pieces)


def _print(*parts: Any) -> str:
    spaced = (at and not (isinstance(e, str) or isinstance(parts[at - 1], str)) for at, e in enumerate(parts))
    return "".join(" " * bool(space) + text(each) for space, each in zip(spaced, parts, strict=True))


def _quote(*parts: Any) -> str:
    return " ".join(json.dumps(text(each), ensure_ascii=False) for each in parts if each is not None)


def _strings(value: Any) -> list[str]:
    return [text(each) for each in (value if isinstance(value, list) else [value]) if each is not None]


def _pattern(pattern: str) -> re.Pattern[str]:
    if "[:" in pattern or _BACKTRACKS.search(pattern):
        raise ValueError("Python reads such a class differently, and may not end on such a repeat")
    return re.compile(re.sub(r"(?<!\\)\$(?=\)|\||$)|\\z", r"\\Z", pattern), re.ASCII)


def _replaced(pattern: str, source: str, by: str) -> str:
    def expanded(found: re.Match[str]) -> str:
        return re.sub(r"\$\{?(\w+)\}?", lambda n: found[int(n[1]) if n[1].isdigit() else n[1]] or "", by)

    return _pattern(pattern).sub(expanded, source)


def _split(pattern: str, source: str, most: int) -> list[str]:
    if (compiled := _pattern(pattern)).groups or compiled.match("") or most in (0, 1):
        raise ValueError("Python splits there differently")
    return compiled.split(source, max(most - 1, 0))


def _merged(overwrites: bool, into: Any, other: Any) -> dict[str, Any]:
    result = dict(into or {})
    for key, value in (other or {}).items():
        if isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = _merged(overwrites, result[key], value)
        elif overwrites or not result.get(key):
            result[key] = value
    return result


def _integer(value: Any) -> int:
    return int(as_number(value))


def _bounded(count: int) -> int:
    if abs(count) > MAX_LENGTH:
        raise ValueError(f"more than {MAX_LENGTH:,}")
    return count


def _index(value: Any, key: Any) -> Any:
    return value[key] if isinstance(value, list) else (value or {}).get(key)


def _version(source: str) -> dict[str, Any]:
    found = re.fullmatch(r"v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-([\w.-]+))?(?:\+.*)?", source)
    numbers = [int(each or 0) for each in found.groups()[:3]]  # type: ignore[union-attr]
    return dict(zip(("Major", "Minor", "Patch"), numbers, strict=True))


STEADY: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("randAlphaNum", "randAlpha", "randAscii"), lambda count: "x" * _bounded(int(count))),
    "randNumeric": lambda count: "1" * _bounded(int(count)),
    "uuidv4": lambda: "00000000-0000-4000-8000-000000000000",
}
"""What stands in for each function whose result differs from run to run."""

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **STEADY,
    "eq": lambda one, *others: any(same(one, each) for each in others),
    "gt": lambda one, other: one > other,
    "len": lambda value: len(value.encode() if isinstance(value, str) else value),
    "index": _index,
    "print": _print,
    "printf": _printf,
    "println": lambda *parts: " ".join(map(text, parts)) + "\n",
    "concatenated": lambda *parts: "".join(map(printed, parts)),
    "parsed": lambda value, *_: value,
    "toString": text,
    "toStrings": _strings,
    "quote": _quote,
    "squote": lambda *parts: " ".join(f"'{text(each)}'" for each in parts if each is not None),
    "cat": lambda *parts: " ".join(_strings(list(parts))),
    "lower": str.lower,
    "upper": str.upper,
    "title": lambda source: re.sub(r"\b[a-z]", lambda found: found[0].upper(), source),
    "trim": str.strip,
    "trimAll": lambda cut, source: source.strip(cut),
    "trimPrefix": lambda cut, source: source.removeprefix(cut),
    "trimSuffix": lambda cut, source: source.removesuffix(cut),
    "trunc": lambda count, source: str.strip(source[:count] if count >= 0 else source[count:], ""),
    "substr": lambda start, end, source: source[max(start, 0) : end if end >= 0 else None],
    "nospace": lambda source: "".join(source.split()),
    "repeat": lambda count, source: source * (_bounded(count * len(source)) and count),
    "replace": lambda old, new, source: source.replace(old, new),
    "contains": lambda part, source: str.__contains__(source, part),
    "hasPrefix": lambda part, source: source.startswith(part),
    "hasSuffix": lambda part, source: source.endswith(part),
    "indent": lambda count, source: " " * _bounded(count) + source.replace("\n", "\n" + " " * count),
    "join": lambda between, parts: between.join(_strings(parts)),
    "splitList": lambda between, source: source.split(between),
    "split": lambda between, source: {f"_{at}": each for at, each in enumerate(source.split(between))},
    "regexMatch": lambda pattern, source: bool(_pattern(pattern).search(source)),
    "regexFind": lambda pattern, source: (_pattern(pattern).search(source) or [""])[0],
    "regexFindAll": lambda pattern, source, most: [e[0] for e in _pattern(pattern).finditer(source)][
        : None if most < 0 else most
    ],
    "regexSplit": _split,
    "regexReplaceAll": _replaced,
    "regexReplaceAllLiteral": lambda pattern, source, by: _pattern(pattern).sub(lambda _: by, source),
    "base": lambda path: posixpath.basename(path.rstrip("/")) or path[:1] or ".",
    "dir": lambda path: posixpath.normpath(posixpath.dirname(path)),
    "clean": posixpath.normpath,
    "ext": lambda path: (re.search(r"\.[^./]*\Z", path) or [""])[0],
    "b64enc": lambda source: base64.b64encode(source.encode()).decode(),
    "b64dec": lambda source: base64.b64decode(source, validate=True).decode(),
    "sha1sum": lambda source: hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest(),
    "sha256sum": lambda source: hashlib.sha256(source.encode()).hexdigest(),
    "toYaml": to_yaml,
    "toJson": _to_json,
    "fromYaml": lambda source: _shaped(from_yaml(source), dict),
    "fromYamlArray": lambda source: _shaped(from_yaml(source), list),
    **dict.fromkeys(("int", "int64", "atoi"), _integer),
    "float64": lambda value: float(as_number(value)),
    "add": lambda *numbers: sum(map(_integer, numbers)),
    "add1": lambda number: _integer(number) + 1,
    "sub": lambda one, other: _integer(one) - _integer(other),
    "mul": lambda *numbers: math.prod(map(_integer, numbers)),
    "div": lambda one, other: int(_integer(one) / _integer(other)),
    "mod": lambda one, other: int(math.fmod(_integer(one), _integer(other))),
    "ceil": lambda number: float(math.ceil(as_number(number))),
    "floor": lambda number: float(math.floor(as_number(number))),
    "max": lambda *numbers: max(map(_integer, numbers)),
    "min": lambda *numbers: min(map(_integer, numbers)),
    "until": lambda count: list(range(0, _bounded(count), 1 if count >= 0 else -1)),
    "untilStep": lambda start, end, step: list(range(_bounded(start), _bounded(end), step)),
    "kindOf": kind,
    "typeOf": lambda value: TYPES.get(kind(value), kind(value)),
    "semver": _version,
    "semverCompare": satisfies,
    "list": lambda *parts: list(parts),
    "dict": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "concat": lambda *lists: [each for one in lists for each in one or ()],
    "has": lambda item, whole: any(same(item, each) for each in whole or ()),
    "hasKey": lambda whole, key: key in (whole or {}),
    "first": lambda whole: whole[0] if whole else None,
    "last": lambda whole: whole[-1] if whole else None,
    "rest": lambda whole: whole[1:],
    "initial": lambda whole: whole[:-1],
    "slice": lambda whole, start=0, end=None: whole[start:end],
    "reverse": lambda whole: whole[::-1],
    "sortAlpha": lambda whole: sorted(_strings(whole)),
    "compact": lambda whole: list(filter(None, whole)),
    "uniq": lambda whole: reduce(lambda kept, each: kept if each in kept else [*kept, each], whole, []),
    "without": lambda whole, *gone: [each for each in whole if not any(same(each, one) for one in gone)],
    "keys": lambda *maps: [key for each in maps for key in sorted(each or {})],
    "values": lambda whole: [whole[key] for key in sorted(whole)],
    "omit": lambda whole, *gone: {key: each for key, each in (whole or {}).items() if key not in gone},
    "merge": lambda into, other: _merged(False, into, other),
    "mergeOverwrite": lambda into, other: _merged(True, into, other),
    "lookup": lambda *_: {},
    "standIn": lambda word, _: word,
}
