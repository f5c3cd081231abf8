"""Follows calls from where a program starts, through functions, methods, interfaces and callbacks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from rbacgen.analyses.needs.go.flow import Call, Flow, Run
from rbacgen.analyses.needs.go.generics import bound_types
from rbacgen.analyses.needs.go.libraries import Libraries
from rbacgen.analyses.needs.go.objects import Objects, keeps_text
from rbacgen.analyses.needs.go.packages import Declared, File, Module, type_name
from rbacgen.analyses.needs.go.statements import Frame
from rbacgen.analyses.needs.go.syntax import Code, line_of
from rbacgen.analyses.needs.go.types import Types, some
from rbacgen.analyses.needs.go.values import NOTHING, UNKNOWN, Thing, Things, Value, union
from rbacgen.errors import RbacgenError, short_path
from rbacgen.sources.read.go_files import go_paths
from rbacgen.support.disk import explained

_RECEIVER = "the receiver"
_UNBOUND = "unbound"


class Program:
    """The code that a `main` package reaches in its module, or else all the code below a folder.

    `declared` says what calls into other libraries send.
    """

    def __init__(self, folder: Path, declared: Mapping[str, Sequence[str]]) -> None:
        name = short_path(str(folder))
        if not folder.is_dir():
            raise RbacgenError(f"{name} is not a folder", "Name a folder of Go code.")
        self.module = module = Module(folder)
        self.things = Things()
        self.types = Types(module, self.things)
        self.flow = Flow(lambda run: Frame(self, run).execute())
        self.objects = Objects(self.types, self.flow, self.call_value)
        self.libraries = Libraries(self, declared)
        self._mentioned: dict[Code, dict[Run, None]] = {}
        self._loose: set[Code] = set()
        """Functions that were passed around, and that no call was seen to reach."""
        top = module.package_in(folder)
        self.main = top.members.get("main") if top and top.name == "main" else None
        with explained("read", folder, "Check its permissions."):
            folders = [folder] if self.main else dict.fromkeys(each.parent for each in go_paths(folder))
        self._asked = [each for each in map(module.package_in, folders) if each and each.files]
        if not self._asked:
            raise RbacgenError(f"there is no Go code in {name}", "Name a folder that has some.")
        self.packages = self.types.packages = module.imported_by(self._asked)

    def follow(self) -> None:
        for package in reversed(self.packages if self.main else self._asked):
            self._start(package.starts)
        if self.main:
            self._start([self.main])
            self._settle()
            return
        # A helper is best seen through its callers, which say what it is given.
        functions = [each for package in self._asked for each in package.functions()]
        self._start(each for each in functions if each.code.name == "main")
        self._start(each for each in functions if not self._is_helper(each))
        self._settle()
        for each in sorted(functions, key=lambda each: not each.code.is_exported):
            self._start([each])
        self._settle()

    def _is_helper(self, function: Declared) -> bool:
        code = function.code
        declared = union(self.types.of(form, function.file, {}) for _, form in code.parameters)
        is_open = any(each in UNKNOWN or each.name in ("Object", "ObjectList", "schema") for each in declared)
        return is_open or bool(code.type_parameters) or not code.is_exported

    def _start(self, functions: Iterable[Declared]) -> None:
        for code, file, _ in functions:
            if not self.flow.counts[code]:
                receiver = {_RECEIVER: self.types.of(code.receiver[1], file, {})} if code.receiver else {}
                self.flow.call(code, file, self._given(code, file, receiver, None), None, 0)

    def _settle(self) -> None:
        while True:
            self.flow.settle()
            if self.objects.fill_unset():
                continue
            loose = [each for each in self._mentioned if not (self.flow.counts[each] or each in self._loose)]
            if not loose:
                return
            self._loose.update(loose)
            for run in (run for code in loose for run in self._mentioned[code]):
                self.flow.again(run)

    def mention(self, value: Value, run: Run, line: int) -> None:
        """A function that is taken as a value runs, even if the call is out of sight."""
        for each in value:
            if each.sort == "function" and each.about:
                self._mentioned.setdefault(each.about[0], {})[run] = None
                if each.about[0] in self._loose:
                    self.call_value(frozenset([each]), Call(run, line, None))

    def value_of(self, member: Declared, run: Run) -> Value:
        code, file, position = member
        if not code.is_value:
            function = frozenset([self.things.of("function", about=(code, file))])
            self.mention(function, run, line_of(run.code.node))
            return function
        results = self.flow.call(code, file, {}, run, line_of(run.code.node)).results
        value = results[position] if results else NOTHING
        if code.node.type == "const_spec":
            return value or UNKNOWN
        later = self.flow.read((code, str(position), "set"), run)
        # An unstructured object is often given its kind in `init`.
        value = later | (value - {e for e in value for other in later if _gives_kind(e, other)})
        if not value and not code.node.child_by_field_name("value"):
            self.objects.unset[code, str(position)] = some(self.types.of(code.results[0][1], file, {}))
        # A flag may be parsed into a variable, so its first text is not the only one.
        return value if keeps_text(code.name) or all(e.sort != "text" for e in value) else value | UNKNOWN

    def set_variable(self, member: Declared, value: Value) -> None:
        if member.code.is_value:
            declared = self.types.of(member.code.results[0][1], member.file, {})
            self.flow.write((member.code, str(member.position), "set"), self.types.conform(value, declared))

    def closure(self, code: Code, file: File, captured: Mapping[str, Value]) -> Thing:
        bare = self.things.of("function", about=(code, file))
        for name, value in captured.items():
            self.flow.write((code, "captured", name), value)
        self.flow.write((code, "captures"), union(map(self.things.text, captured)))
        return self.things.having(bare, captured)

    def select(self, owner: Thing, name: str, whole: Value, run: Run, depth: int = 0) -> Value:
        """A field, or a method with its receiver."""
        if not self.types.is_own(owner):
            if owner.sort == "object" and self.libraries.describes(owner, name):
                return self.method_value(frozenset([owner]), name)
            return NOTHING if owner.sort in ("key", "function") else self.objects.foreign_field(owner, name)
        shape = self.types.shape(owner)
        if method := self.types.method(owner, name):
            receiver = whole if shape == "wrapper" else frozenset([owner])
            return frozenset([self.closure(method.code, method.file, {_RECEIVER: receiver})])
        if name in self.types.fields(owner.bare):
            return self.objects.field(owner, name, run)
        if shape == "kind" and name in ("Name", "Namespace", "Kind", "APIVersion"):
            return self.objects.foreign_field(owner, name)
        inner = self._behind(owner, name, run) if depth < 8 else NOTHING
        found = union([self.select(each, name, inner, run, depth + 1) for each in inner if each is not owner])
        return found or (NOTHING if inner or shape == "wrapper" else UNKNOWN)

    def _behind(self, owner: Thing, name: str, run: Run) -> Value:
        """What has the member that an object does not have itself."""
        if self.types.shape(owner) == "interface" and name in self.types.method_names(owner.bare):
            return self.types.implementers(owner.bare) or UNKNOWN
        through = self.types.promoting(owner.bare, name)
        return self.objects.field(owner, through, run) if through else NOTHING

    def method_value(self, owners: Value, name: str, *, takes_receiver: bool = False) -> Value:
        """`client.Delete`, or with `takes_receiver`, `(*Type).Delete`."""
        function = self.things.of("function", _UNBOUND if takes_receiver else "", name)
        return frozenset([self.things.having(function, {_RECEIVER: owners})])

    def call_method(self, owners: Value, name: str, call: Call, depth: int = 0) -> Sequence[Value]:
        results: list[Sequence[Value]] = []
        # Beside a slice's own method stand its items, which are not being called.
        wrappers = [e for e in owners if self.types.shape(e) == "wrapper" and self.types.method(e, name)]
        others = [e for e in owners if wrappers and not any(map(self.types.is_collection, wrappers))]
        for owner in {*wrappers, *filter(self.types.is_own, others)} or owners or UNKNOWN:
            after, is_own = frozenset([owner]), self.types.is_own(owner)
            if is_own and (method := self.types.method(owner, name)):
                receiver = {_RECEIVER: owners if owner in wrappers else after}
                results.append(self.invoke(method.code, method.file, receiver, call))
            elif is_own and name in self.types.fields(owner.bare):
                results.append(self.call_value(self.objects.field(owner, name, call.run), call))
            elif is_own and depth < 8 and (inner := self._behind(owner, name, call.run) - after):
                results.append(self.call_method(inner, name, call, depth + 1))
            elif not is_own or self.types.shape(owner) == "kind" or name.startswith("DeepCopy"):
                value, after = self.libraries.method(owner, name, call)
                results.append((value,))
            if owners and not (wrappers or depth):
                call.leaves(-1, after)
        return _joined(results if owners else [])

    def call_value(self, functions: Value, call: Call) -> Sequence[Value]:
        results: list[Sequence[Value]] = []
        for each in functions:
            if each.sort == "function" and each.about:
                code, file = each.about
                names = () if each.fields else self.flow.read((code, "captures"), call.run)
                captured = {e.name: self.flow.read((code, "captured", e.name), call.run) for e in names}
                results.append(self.invoke(code, file, each.fields or captured, call))
            elif each.sort == "function":
                owners, given = each.fields.get(_RECEIVER, NOTHING), call.arguments
                if each.package == _UNBOUND and given:
                    owners, given = self.types.conform(given[0], owners), given[1:]
                results.append(self.call_method(owners, each.name, Call(call.run, call.line, given)))
            elif each.sort == "symbol":
                results.append((self.libraries.function(each.package, each.name, call),))
            elif each.sort != "key" and not self.types.is_own(each):
                results.append((self.libraries.function(each.package, "", call),))
        return _joined(results)

    def invoke(self, code: Code, file: File, captured: Mapping[str, Value], call: Call) -> Sequence[Value]:
        given = self._given(code, file, captured, call)
        results, count = self.flow.call(code, file, given, call.run, call.line).results, len(code.results)
        fixed = min(len(call.arguments or ()), len(code.parameters) - code.is_variadic)
        for at, value in enumerate(results[count:-1][:fixed]):
            if value:
                call.leaves(at, value)
        if results and any(map(self.types.is_collection, results[-1])):
            call.leaves(-1, results[-1])
        return results[:count] or (NOTHING,) * count

    def _given(
        self, code: Code, file: File, known: Mapping[str, Value], call: Call | None
    ) -> dict[str, Value]:
        given, count, arguments = dict(known), len(code.parameters), call.arguments if call else None
        if arguments is not None and code.is_variadic:
            arguments = [*arguments[: count - 1], union(arguments[count - 1 :])]
        # One call can give all the arguments of another, and only its first result is known here.
        values = [*(arguments or ()), *[UNKNOWN] * count][:count]
        if code.receiver:
            name, form = code.receiver
            given[name] = receiver = given.pop(_RECEIVER, UNKNOWN)
            for at, each in enumerate(form[2] if form[0] == "index" and call else ()):
                own = filter(self.types.is_own, receiver)
                bound = (self.objects.field(e, f"type {at}", call.run) for e in own if call)
                given[f"type {type_name(each)}"] = union(bound) or UNKNOWN
        if code.type_parameters:
            given |= bound_types(self.types, code, file, values, call.types if call else ())
        for (name, form), value in zip(code.parameters, values, strict=True):
            declared = self.types.of(form, file, given)
            if call and some(declared) is not declared and value is not UNKNOWN:
                self.libraries.escape(value, call)
            is_generic = f"type {type_name(form)}" in given
            wanted = UNKNOWN if is_generic and value != UNKNOWN else declared
            kept = self.types.conform(value, wanted, keeps_text(name) or code.names_kinds)
            given[name] = kept or (declared if self.types.is_exact(declared) else NOTHING)
        return given


def _gives_kind(before: Thing, after: Thing) -> bool:
    return before.bare is after.bare and "Kind" in after.fields and "Kind" not in before.fields


def _joined(results: Sequence[Sequence[Value]]) -> Sequence[Value]:
    if len(results) == 1 and results[0]:
        return results[0]
    return [union(each) for each in zip_longest(*results, fillvalue=UNKNOWN)] or [NOTHING] * 4
