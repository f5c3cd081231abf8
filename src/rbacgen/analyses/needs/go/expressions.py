"""Works out what the expressions of one function may hold."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rbacgen.analyses.needs.go.flow import Call, Run, Unread
from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.go.packages import Declared
from rbacgen.analyses.needs.go.syntax import NEW, Form, line_of
from rbacgen.analyses.needs.go.types import some
from rbacgen.analyses.needs.go.values import NOTHING, UNKNOWN, Value, texts, union

if TYPE_CHECKING:
    from rbacgen.analyses.needs.go.program import Program

_MOST_TEXTS = 8


class Expressions(ABC):
    def __init__(self, program: Program, run: Run, names: dict[str, Value]) -> None:
        self.program, self.run, self.file = program, run, run.file
        self.types, self.things, self.objects = program.types, program.things, program.objects
        self.names = names
        """Variables, with their types under `declared NAME`, and local types under `type NAME`."""
        self.captured: set[str] = set()
        """The variables that a closure has captured, which sees what they are given later."""

    @abstractmethod
    def assign(self, target: Form, value: Value, line: int, *, is_inside: bool = False) -> None:
        """`is_inside` says that what it points to has changed, so that a caller sees it too."""

    def value(self, form: Form) -> Value:
        handler = _EXPRESSIONS.get(form[0])
        return handler(self, form) if handler else UNKNOWN

    def results(self, form: Form) -> Sequence[Value]:
        return self._call(form) if form[0] == "call" else (self.value(form),)

    def type_of(self, form: Form) -> Value:
        return self.types.of(form, self.file, self.names)

    def items(self, value: Value) -> Value:
        kept = frozenset(e for e in value if e.sort != "key" and not self.types.is_collection(e))
        return kept or (UNKNOWN if value else NOTHING)

    def _imported(self, form: Form) -> str | None:
        """The path of the package that `form` selects from."""
        if form[0] == "select" and form[1][0] == "name" and form[1][1] not in self.names:
            return self.file.imports.get(form[1][1])
        return None

    def member(self, form: Form) -> Declared | None:
        """The function, variable or constant of one of the code's packages that `form` names."""
        if form[0] == "name":
            if form[1] in self.names:
                return None
            for package in (self.file.package, *map(self.types.module.package, self.file.unnamed)):
                if package and form[1] in package.members:
                    return package.members[form[1]]
        elif (path := self._imported(form)) and (package := self.types.module.package(path)):
            return package.members.get(form[2])
        return None

    def _name(self, form: Form) -> Value:
        if (found := self.names.get(form[1])) is not None:
            return found
        if member := self.member(form):
            return self.program.value_of(member, self.run)
        return NOTHING if form[1] == "nil" else UNKNOWN

    def _select(self, form: Form) -> Value:
        if path := self._imported(form):
            if member := self.member(form):
                return self.program.value_of(member, self.run)
            return self.program.libraries.symbol(path, form[2], self.run, form[3])
        if self._is_type(form[1]):
            return self.program.method_value(self.type_of(form[1]), form[2], takes_receiver=True)
        owners = self.value(form[1])
        if owners is UNKNOWN:
            return UNKNOWN
        found = union([self.program.select(each, form[2], owners, self.run) for each in owners])
        self.program.mention(found, self.run, form[3])
        return found

    def _address(self, form: Form) -> Value:
        value = self.value(form[1])
        if texts(value):
            # Whoever has the address may write there, as a flag's parser does.
            self.assign(form[1], value | UNKNOWN, form[2])
        return value

    def _effects(self, form: Form) -> Value:
        for each in form[1]:
            self.value(each)
        return UNKNOWN

    def _sum(self, form: Form) -> Value:
        left, right = self.value(form[1]), self.value(form[2])
        starts, ends = texts(left), texts(right)
        if starts and ends and len(starts) * len(ends) <= _MOST_TEXTS and len(starts[0]) < 200:
            return union(self.things.text(start + end) for start in starts for end in ends)
        return UNKNOWN

    def _url(self, form: Form) -> Value:
        self.run.found.append(Unread(form[1], "a URL of the API is put together by hand"))
        return UNKNOWN

    def _index(self, form: Form) -> Value:
        for each in form[2]:
            self.value(each)
        return self.items(self.value(form[1]))

    def _assert(self, form: Form) -> Value:
        value, declared = self.value(form[1]) or UNKNOWN, self.type_of(form[2])
        narrowed = self.types.narrowed(value, declared) if form[0] == "assert" else NOTHING
        is_ruled_out = form[0] == "assert" and not self.types.is_exact(declared)
        return narrowed if narrowed or is_ruled_out else self.types.conform(value, declared)

    def _function(self, form: Form) -> Value:
        code, names, line = form[1], self.names, line_of(form[1].node)
        captured = {key: names[key] for word in code.words for key in (word, f"type {word}") if key in names}
        for name in captured:
            if written := self.program.flow.read((code, "written", name), self.run):
                self.assign(("name", name), names[name] | written, line, is_inside=True)
                captured[name] = names[name]
            captured[name] |= self.program.flow.read((self.run, "later", name), self.run)
        self.captured.update(captured)
        code.name = self.run.code.name
        made = frozenset([self.program.closure(code, self.file, captured)])
        self.program.mention(made, self.run, line)
        return made

    def _literal(self, form: Form, implied: Form | Value | None = None) -> Value:
        _, written, entries, line = form
        written = written or implied
        if isinstance(written, tuple) and (many := self.types.collection(written, self.file)):
            return self._collection(entries, written, *many)
        declared = self.type_of(written) if isinstance(written, tuple) else written or UNKNOWN
        thing = min(declared)
        is_own = self.types.is_own(thing)
        order = dict(enumerate(self.types.fields(thing.bare) if is_own else idioms().fields_of(thing.name)))
        fields = {
            key[1] if key and key[0] == "name" else order.get(at, str(at)): self.value(each)
            for at, (key, each) in enumerate(entries)
        }
        if not is_own and (client := self.program.libraries.built(thing, fields, Call(self.run, line, ()))):
            return client
        if thing.sort != "object":
            return UNKNOWN
        return frozenset([self.objects.make(thing, fields, self.run, line)])

    def _collection(
        self, entries: list[Form], written: Form, item: Form | Value, key: Form | Value | None
    ) -> Value:
        def entry(form: Form, implied: Form | Value | None) -> Value:
            return self._literal(form, implied) if form[0] == "literal" else self.value(form)

        values = [entry(each, item) for _, each in entries]
        keys = [entry(each, key) if each and key else NOTHING for each, _ in entries]
        by_key = {min(k).name: value for k, value in zip(keys, values, strict=True) if texts(k)}
        if "apiVersion" in by_key and "kind" in by_key:
            fields = {"APIVersion": by_key["apiVersion"], "Kind": by_key["kind"]}
            return frozenset([self.things.having(self.things.of("object", "", "schema"), fields)])
        return self._holding(union(values) | self.types.as_keys(union(keys)), self.type_of(written))

    def _holding(self, items: Value, declared: Value) -> Value:
        """An empty collection of API objects gives one of them when it is indexed."""
        is_of_kind = self.types.shape(min(declared)) == "kind"
        return declared if is_of_kind and not items else self.types.conform(items, declared)

    def _call(self, form: Form) -> Sequence[Value]:
        _, function, given, line = form
        types: list[Value] = []
        if function[0] == "index" and self._is_generic(function[1]):
            if self._is_type(function[1]):
                return (self.types.conform(union(map(self.value, given)), self.type_of(function)),)
            function, types = function[1], [some(self.type_of(each)) for each in function[2]]
        if function[0] == "name" and function[1] in ("new", "make", NEW) and function[1] not in self.names:
            return (self._new(function[1], given, line),)
        is_method = function[0] == "select" and not (self._imported(function) or self._is_type(function[1]))
        owners = self.value(function[1]) if is_method else NOTHING
        arguments = [self.value(each) for each in given]
        written: dict[int, Value] = {}
        call = Call(self.run, line, arguments, types, written)
        if is_method:
            results = self.program.call_method(owners, function[2], call)
        else:
            results = self._call_function(function, call)
        for at, value in written.items():
            if value != (arguments[at] if at >= 0 else owners) and (at >= 0 or is_method):
                self.assign(given[at] if at >= 0 else _root(function[1]), value, line, is_inside=True)
        return results

    def _call_function(self, function: Form, call: Call) -> Sequence[Value]:
        if (member := self.member(function)) and not member.code.is_value:
            return self.program.invoke(member.code, member.file, {}, call)
        if self._is_type(function):
            declared, value = self.type_of(function), union(call.arguments or ())
            if some(declared) is not declared:
                self.program.libraries.escape(value, call)
            return (UNKNOWN if function[0] == "many" else self.types.conform(value, declared),)
        if not member and (path := self._imported(function)):
            return (self.program.libraries.function(path, function[2], call),)
        if not member and function[0] == "name" and function[1] not in self.names:
            return (self.program.libraries.function("builtin", function[1], call),)
        return self.program.call_value(self.value(function), call)

    def _new(self, name: str, given: Sequence[Form], line: int) -> Value:
        if not given or (name == NEW and not (self._is_type(given[0]) or self._imported(given[0]))):
            return union(map(self.value, given))
        declared = self.type_of(given[0])
        return self._holding(NOTHING, declared) if name == "make" else some(declared)

    def _is_generic(self, form: Form) -> bool:
        member = self.member(form)
        return not member.code.is_value if member else bool(self._imported(form)) or self._is_type(form)

    def _is_type(self, form: Form) -> bool:
        if form[0] == "name":
            name = form[1]
            is_own = name in self.file.package.types or f"type {name}" in self.names
            return (is_own or name in ("string", "any")) and name not in self.names
        if path := self._imported(form):
            package = self.types.module.package(path)
            return package is not None and form[2] in package.types
        return form[0] in ("many", "interface", "signature")


def _root(form: Form) -> Form:
    """What a chain of calls such as `u.GetObjectKind().SetGroupVersionKind(k)` changes."""
    while form[0] == "call" and form[1][0] == "select" and form[1][2] == "GetObjectKind":
        form = form[1][1]
    return form


_EXPRESSIONS: dict[str, Callable[[Any, Form], Value]] = {
    "name": Expressions._name,
    "text": lambda self, form: self.things.text(form[1]),
    "select": Expressions._select,
    "call": lambda self, form: (self._call(form) or (UNKNOWN,))[0],
    "literal": Expressions._literal,
    "function": Expressions._function,
    "address": Expressions._address,
    "effects": Expressions._effects,
    "sum": Expressions._sum,
    "url": Expressions._url,
    "index": Expressions._index,
    "assert": Expressions._assert,
    "convert": Expressions._assert,
}
