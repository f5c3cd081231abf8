"""The functions that choose, test or build, and so must see into their arguments. `sprig` has the others."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import translate
from functools import partial, reduce
from re import fullmatch
from typing import Any

from rbacgen.model.value_tests import Test
from rbacgen.sources.helm.boxes import Boxes
from rbacgen.sources.helm.cases import applied
from rbacgen.sources.helm.logic import TRUE, When, every, some
from rbacgen.sources.helm.sprig import TYPES, VERB
from rbacgen.sources.helm.terms import (
    Box,
    Call,
    Choice,
    Files,
    Items,
    Opaque,
    Ref,
    Spread,
    Term,
    Text,
    choice,
    either,
    entries_of,
    flag,
    items,
    table,
)

_SAME_AS = {
    "push": "append",
    "tuple": "list",
    "toRawJson": "toJson",
    "toPrettyJson": "toJson",
    "toYamlPretty": "toYaml",
    "fromJson": "fromYaml",
    "fromJsonArray": "fromYamlArray",
}
_OPPOSITES = {"not": "truthy", "empty": "truthy", "ne": "eq", "lt": "ge", "le": "gt"}
_KINDS = {text: name for name, text in TYPES.items()}


def usual_name(name: str) -> str:
    """`mustFirst` differs from `first` only in how it fails."""
    name = name[4].lower() + name[5:] if name.startswith("must") and len(name) > 4 else name
    return _SAME_AS.get(name, name)


def call(on: Boxes, name: str, arguments: list[Any]) -> Any:
    """Raises TypeError or ValueError for the wrong number of arguments."""
    if name in _KEEPING:
        return _KEEPING[name](on, *arguments)
    plain = list(map(on.plain, arguments))
    if name in _TESTS:
        return flag(_TESTS[name](on, *plain))
    if name in _OPPOSITES:
        return flag(~_TESTS[_OPPOSITES[name]](on, *plain))
    return on.boxed(_BUILDING[name](on, *plain) if name in _BUILDING else applied(name, plain))


def method(on: Boxes, owner: Any, name: str, arguments: list[Any]) -> Any:
    """Of `.Files`, `.Capabilities` or `.Values`."""
    match on.frozen(owner), name, list(map(on.plain, arguments)):
        case Choice(options), _, _:
            return choice((when, method(on, each, name, arguments)) for when, each in options)
        case Call("cluster", ("APIVersions",)) as apis, "Has", [api]:
            return flag(_has(on, api, apis))
        case Files() as files, "Get" | "GetBytes" | "Lines", [path]:
            text = _file(on, files, path)
            return (
                applied("splitList", ["\n", applied("trimSuffix", ["\n", text])]) if name == "Lines" else text
            )
        case Files(files), "Glob", [pattern]:
            cases = on.cases(pattern, "open")
            return choice((case.when, _globbed(files, case.value)) for case in cases)
    return Opaque(f"the method {name} is not worked out", (name, on.frozen(owner), *map(on.plain, arguments)))


def _file(on: Boxes, files: Files, path: Any) -> Any:
    found = [(on.equal(path, name), name) for name in files.files]
    texts = [(when, files.files[name].decode(errors="replace")) for when, name in found if when.satisfiable()]
    rest, options = TRUE, []
    for when, text in texts:
        options.append((when & rest, text))
        rest &= ~when
    return choice([*options, (rest, "")])


def _globbed(files: dict[str, bytes], pattern: Any) -> Any:
    if not isinstance(pattern, str) or "{" in pattern:
        return Opaque("the pattern of its files is not worked out", pattern)
    # One star stays in its folder.
    parts = (translate(each.replace("*", "\0"))[4:-3].replace("\0", "[^/]*") for each in pattern.split("**"))
    whole = ".*".join(parts)
    return Files({name: data for name, data in files.items() if fullmatch(whole, name)})


def _has(on: Boxes, item: Any, whole: Any) -> When:
    if not (isinstance(whole, Call) and whole.name == "cluster"):
        return on.contains(whole, item)
    return some(
        case.when
        & (
            on.values.atom(Test(operand=case.value, function="api"))
            if isinstance(case.value, str)
            else on.unknown(Call("has", (case.value, whole)))
        )
        for case in on.cases(item, "open")
    )


def _is(on: Boxes, kind: Any, value: Any) -> When:
    return (
        on.is_kind(value, _KINDS.get(kind, kind))
        if isinstance(kind, str)
        else on.unknown(Call("kindIs", (kind, value)))
    )


def _at_least(on: Boxes, one: Any, other: Any) -> When:
    is_fraction = any(isinstance(each, float) and not each.is_integer() for each in (one, other))
    return on.greater(one, other) | on.equal(one, other) if is_fraction else ~on.greater(other, one)


_TESTS: dict[str, Callable[..., When]] = {
    "all": lambda on, *values: every(map(on.truthy, values)),
    "any": lambda on, *values: some(map(on.truthy, values)),
    "eq": lambda on, one, *others: some(on.equal(one, each) for each in others),
    "truthy": Boxes.truthy,
    "deepEqual": Boxes.equal,
    "gt": Boxes.greater,
    "ge": _at_least,
    "has": _has,
    "hasKey": Boxes.has_key,
    "kindIs": _is,
    "typeIs": _is,
}


def _printf(on: Boxes, form: Any, *arguments: Any) -> Any:
    parts = VERB.split(form) if isinstance(form, str) else []
    if (
        len(parts) != 2 * len(arguments) + 1
        or "%%" in parts
        or not any(isinstance(e, Term) for e in arguments)
    ):
        return applied("printf", [form, *arguments])
    for at, each in enumerate(arguments):
        verb = parts[2 * at + 1]
        parts[2 * at + 1] = _each(each, lambda one, verb=verb: _formatted(on, verb, one))  # type: ignore[misc]
    return Text(tuple((each, None) for each in parts if each != ""))


def _formatted(on: Boxes, verb: str, value: Any) -> Any:
    is_text = on.is_text(value) or (isinstance(value, Ref) and isinstance(value.default, str))
    if verb in ("%s", "%v") and is_text:
        return value
    return applied("toString", [value]) if verb == "%v" else applied("printf", [verb, value])


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    return (
        choice((when, change(each)) for when, each in value.options)
        if isinstance(value, Choice)
        else change(value)
    )


def _print(on: Boxes, *parts: Any) -> Any:
    """Go puts a space between two that are no strings."""
    if sum(not on.is_text(each) for each in parts) > 1 or not any(isinstance(each, Term) for each in parts):
        return applied("print", parts)
    return Text(tuple((_each(each, partial(_formatted, on, "%v")), None) for each in parts))


def _pick(on: Boxes, whole: Any, *keys: Any) -> Any:
    if not all(isinstance(key, str) for key in keys):
        return Opaque("it picks keys that are not known", (whole, *keys))
    return table({key: (on.has_key(whole, key, is_asked=False), on.get(whole, key)) for key in keys})


def _dig(on: Boxes, *arguments: Any) -> Any:
    *keys, default, whole = arguments
    there = TRUE
    for key in keys:
        there &= on.has_key(whole, key, is_asked=False)
        whole = on.get(whole, key)
    return either(there, whole, default)


def _is_counted(whole: Any) -> bool:
    return isinstance(whole, Items) and all(w.valid() and not isinstance(e, Spread) for w, e in whole.entries)


_BUILDING: dict[str, Callable[..., Any]] = {
    "printf": _printf,
    "print": _print,
    "toString": lambda on, value: _each(value, partial(_formatted, on, "%v")),
    "len": lambda _, whole: len(whole.entries) if _is_counted(whole) else applied("len", [whole]),
    "deepCopy": lambda _, value: value,
    "pick": _pick,
    "dig": _dig,
    "pluck": lambda on, key, *maps: items((on.has_key(each, key, False), on.get(each, key)) for each in maps),
}


def _dict(on: Boxes, *pairs: Any) -> Box:
    box = Box({}, on.reached)
    for key, value in zip(pairs[::2], (*pairs[1::2], ""), strict=False):
        on.write(box, on.plain(key), value)
    return box


def _set(on: Boxes, whole: Any, key: Any, value: Any) -> Any:
    on.write(whole, on.plain(key), value)
    return whole


def _unset(on: Boxes, whole: Any, key: Any) -> Any:
    on.unset(whole, on.plain(key))
    return whole


def _merge(name: str, on: Boxes, whole: Any, *others: Any) -> Any:
    whole = _each(whole, lambda each: each if isinstance(each, Box) else Box(each, on.reached))
    for other in others:
        on.merge(whole, name, on.frozen(other))
    return whole


def _first_true(on: Boxes, otherwise: Any, *values: Any) -> Any:
    for value in reversed(values):
        is_true = on.truthy(on.frozen(value))
        otherwise = value if on.reached.imp(is_true).valid() else either(is_true, value, otherwise)
    return otherwise


def _entries(on: Boxes, whole: Any) -> tuple[tuple[When, Any], ...]:
    return entries_of(whole if isinstance(whole, Items) else on.frozen(whole) or [])


def _indent(on: Boxes, count: Any, text: Any, first: str = "") -> Any:
    count = on.plain(count)
    if not isinstance(count, int):
        return Text(((first, None), (applied("indent", [count, on.plain(text)]), None)))
    return Text(((first, None), (Call("indent", (count, on.frozen(text))), None)))


def _get(on: Boxes, whole: Any, key: Any) -> Any:
    key = on.plain(key)
    return either(on.has_key(on.frozen(whole), key, is_asked=False), on.member(whole, key), "")


_KEEPING: dict[str, Callable[..., Any]] = {
    "default": lambda on, default, *values: _first_true(on, default, *values[:1]),
    "coalesce": lambda on, *values: _first_true(on, None, *values),
    "ternary": lambda on, then, otherwise, test: either(on.truthy(on.frozen(test)), then, otherwise),
    "list": lambda on, *parts: items((TRUE, on.plain(e) if isinstance(e, Text) else e) for e in parts),
    "append": lambda on, whole, item: items([*_entries(on, whole), *entries_of(call(on, "list", [item]))]),
    "prepend": lambda on, whole, item: items([*entries_of(call(on, "list", [item])), *_entries(on, whole)]),
    "concat": lambda on, *lists: items(entry for each in lists for entry in _entries(on, each)),
    "first": lambda on, whole: on.member(whole, 0) if whole else None,
    "index": lambda on, whole, *keys: reduce(on.member, map(on.plain, keys), whole),
    "get": _get,
    "dict": _dict,
    "set": _set,
    "unset": _unset,
    "merge": partial(_merge, "merge"),
    "mergeOverwrite": partial(_merge, "mergeOverwrite"),
    "indent": _indent,
    "nindent": lambda on, count, text: _indent(on, count, text, "\n"),
    "trim": lambda on, text: applied("trim", [on.frozen(text)]),
}
