"""Runs the statements of one function. Each branch is taken, and what they assign is joined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rbacgen.analyses.needs.go.expressions import Expressions
from rbacgen.analyses.needs.go.flow import Call, Run
from rbacgen.analyses.needs.go.objects import keeps_text
from rbacgen.analyses.needs.go.syntax import OPAQUE, Form
from rbacgen.analyses.needs.go.values import NOTHING, UNKNOWN, Value, texts, union

if TYPE_CHECKING:
    from rbacgen.analyses.needs.go.program import Program

_Branch = tuple[Sequence[Form], dict[str, Value]]
"""Statements, and the variables that are theirs alone."""


class Frame(Expressions):
    def __init__(self, program: Program, run: Run) -> None:
        given = {k: program.flow.read((run.code, "given", k), run) for k in run.given if run.is_shared}
        super().__init__(program, run, run.given | given)
        self._own: set[str] = set()
        """The variables that the innermost block declares."""
        self._changed: set[str] = set()
        self._results = [NOTHING] * len(run.code.results)
        self._passed = [name for name, _ in (*run.code.parameters, run.code.receiver or ("", ()))]
        self._written: dict[str, Value] = {}
        """What a caller or the function around this one sees in the variables that this one writes into."""
        self._is_repeating = False
        self._jumped: dict[str, Value] = {}
        """What the variables held at a `break` or the like."""
        self._depth = 0

    def execute(self) -> tuple[Value, ...]:
        code = self.run.code
        for name, form in code.parameters:
            self.names[f"declared {name}"] = self.type_of(form)
        declared = [self.type_of(form) for _, form in code.results]
        for (name, _), of in zip(code.results, declared, strict=True):
            self._declare(name, self._zero(of), of)
        self._statements(code.body)
        self._leave()
        for name in self._written.keys() - self._passed:
            before = {each.bare for each in self.run.given[name]}
            new = frozenset(each for each in self._written[name] if each.bare not in before)
            self.program.flow.write((code, "written", name), new)
        results = map(self.types.conform, self._results, declared)
        returned = (value or self._zero(of) for value, of in zip(results, declared, strict=True))
        return (*returned, *(self._written.get(name, NOTHING) for name in self._passed))

    def _leave(self) -> None:
        for name in self._written:
            if f"hidden {name}" not in self.names:
                self._written[name] |= self.names[name]

    def _statements(self, forms: Iterable[Form]) -> None:
        for form in forms:
            if form is not OPAQUE:
                _STATEMENTS.get(form[0], Frame.value)(self, form)

    def _zero(self, declared: Value) -> Value:
        """An interface starts as nil, and an object as itself."""
        is_nil = any(self.types.shape(each) == "interface" or not each.package for each in declared)
        return NOTHING if is_nil or min(declared).name in ("Object", "ObjectList") else declared

    def _declare(self, name: str, value: Value, declared: Value = NOTHING) -> None:
        self.names |= {name: value, f"declared {name}": declared, f"exact {name}": NOTHING}
        self._own.add(name)
        if name in self.run.given:
            self.names[f"hidden {name}"] = NOTHING

    def _change(self, name: str, value: Value) -> None:
        self.names[name] = value
        if name not in self._own:
            self._changed.add(name)

    def _branches(self, branches: Iterable[_Branch]) -> None:
        before, own, changed = self.names, self._own, self._changed
        outcomes = []
        for forms, variables in branches:
            self.names, self._own, self._changed = before | variables, set(variables), set()
            self._statements(forms)
            if not (forms and forms[-1][0] == "return"):
                outcomes.append({name: self.names[name] for name in self._changed - self._own})
        self.names, self._own, self._changed = before, own, changed
        for name in {name for each in outcomes for name in each}:
            self._change(name, union(each.get(name, before[name]) for each in outcomes))

    def _left_by_jumps(self, branches: Iterable[_Branch]) -> None:
        """A jump may lead to the end of any loop or switch around it."""
        self._depth += 1
        self._branches(branches)
        self._depth -= 1
        for name, value in self._jumped.items():
            if name in self.names and not value <= self.names[name]:
                self._change(name, self.names[name] | value)
        self._jumped = self._jumped if self._depth else {}

    def _jump(self, _: Form) -> None:
        for name in self.names.keys() & self.run.code.assigned:
            self._jumped[name] = self._jumped.get(name, NOTHING) | self.names[name]

    def _values(self, forms: Sequence[Form], count: int) -> list[Value]:
        found = list(self.results(forms[0])) if len(forms) == 1 else [self.value(each) for each in forms]
        return (found + [UNKNOWN] * count)[:count]

    def _define(self, form: Form) -> None:
        is_exact = all(each[0] == "literal" for each in form[2])
        for target, value in zip(form[1], self._values(form[2], len(form[1])), strict=True):
            if target[0] == "name":
                self._declare(target[1], value)
                self.names[f"exact {target[1]}"] = value if is_exact else NOTHING

    def _variables(self, form: Form) -> None:
        for names, written, given in form[1]:
            declared = NOTHING if written is OPAQUE else self.type_of(written)
            for name, value in zip(names, self._values(given, len(names)), strict=True):
                if declared:
                    value = self.types.conform(value, declared) if given else self._zero(declared)
                self._declare(name, value, declared)

    def _local_types(self, form: Form) -> None:
        self.names |= {f"type {name}": self.type_of(written) for names, written in form[1] for name in names}

    def _assign(self, form: Form) -> None:
        for target, value in zip(form[1], self._values(form[2], len(form[1])), strict=True):
            self.assign(target, value, form[3])

    def assign(self, target: Form, value: Value, line: int, *, is_inside: bool = False) -> None:
        if target[0] == "address":
            self.assign(target[1], value, line, is_inside=is_inside)
        elif target[0] == "index" and target[1][0::2] != ("select", "Object"):
            # The items of an unstructured object say nothing of its kind.
            keys = self.types.as_keys(union(map(self.value, target[2])))
            self.assign(target[1], self.value(target[1]) | value | keys, line, is_inside=True)
        elif target[0] == "name" and target[1] in self.names:
            self._set(target[1], value, is_inside)
        elif member := self.member(target):
            self.program.set_variable(member, value)
        elif target[0] == "select":
            owners = self.value(target[1])
            stored = frozenset(self.objects.store(e, target[2], value, self.run, line) for e in owners)
            for each in (each for each in owners if self.types.shape(each) != "struct"):
                self.program.libraries.set_field(each, target[2], value, Call(self.run, line, ()))
            if stored != owners:
                self.assign(target[1], stored, line, is_inside=True)

    def _set(self, name: str, value: Value, is_inside: bool) -> None:
        if declared := self.names.get(f"declared {name}"):
            value = self.types.conform(value, declared)
        elif value == UNKNOWN and (held := self.names[name]) and all(e.sort == "object" for e in held):
            # A variable keeps its type, whatever a library returns. That type may be an interface.
            value = frozenset(each.bare if each.package else each for each in held)
            value |= NOTHING if self.names.get(f"exact {name}") else UNKNOWN
        if name in self.captured and not is_inside:
            self.program.flow.write((self.run, "later", name), value)
        is_outer = name in self.run.given and f"hidden {name}" not in self.names
        if is_outer and value != self.names[name] and (is_inside or name not in self._passed):
            self._written.setdefault(name, NOTHING)
        self._change(name, value)

    def _return(self, form: Form) -> None:
        named = self.run.code.results
        if form[1]:
            values = self._values(form[1], len(named))
        else:
            values = [self.names.get(name, NOTHING) if name else NOTHING for name, _ in named]
        self._results = [held | value for held, value in zip(self._results, values, strict=True)]
        self._leave()

    def _range(self, form: Form) -> None:
        whole = self.value(form[2])
        items = self.items(whole)
        keys = frozenset(each.about for each in whole if each.sort == "key")
        if any(each.sort == "function" for each in items) and form[2][0] == "call":
            items |= UNKNOWN
        # A lone variable is a channel's item, or else an index, which nothing takes for an object.
        first = keys or (items if len(form[1]) == 1 and not texts(items) else UNKNOWN)
        for target, value in zip(form[1], (first, items), strict=False):
            if target[0] == "name":
                self._declare(target[1], value)

    def _switch(self, form: Form) -> None:
        value = self.value(form[1])
        subject = texts(value) if form[1][0] == "name" and keeps_text(form[1][1]) else None
        branches: list[_Branch] = []
        for tests, body in form[2]:
            tested = texts(union([self.value(each) for each in tests]))
            if not (subject and tested) or set(subject) & set(tested):
                branches.append((body, {}))
        self._left_by_jumps(branches)

    def _types(self, form: Form) -> None:
        _, alias, subject, cases = form
        rest = self.value(subject) or UNKNOWN
        names = [alias, subject[1]] if subject[0] == "name" and subject[1] in self.names else [alias]
        branches: list[_Branch] = []
        for tests, body in cases:
            wanted = [self.type_of(each) for each in tests]
            value = union(self.types.narrowed(rest, each) for each in wanted) if tests else rest
            rest -= {e for e in rest for each in wanted if self.types.is_exact(each) and e.bare in each}
            if value or not body:
                is_assigned = [name for name in names[1:] if name != alias and name in self.run.code.assigned]
                branches.append((body, {name: value for name in names if name not in is_assigned}))
        self._left_by_jumps(branches)

    def _loop(self, form: Form) -> None:
        """A second round sees the objects that the first left behind."""
        before = dict(self.names)
        self._left_by_jumps([(form[1], {}), ((), {})])
        new = union(value - before[name] for name, value in self.names.items() if value is not before[name])
        if not self._is_repeating and any(each.sort in ("object", "function") for each in new):
            self._is_repeating = True
            self._left_by_jumps([(form[1], {}), ((), {})])
            self._is_repeating = False

    def _either(self, form: Form) -> None:
        self._branches([(each, {}) for each in form[1]])


_STATEMENTS = {
    "branches": Frame._either,
    "loop": Frame._loop,
    "jump": Frame._jump,
    "fallthrough": lambda *_: None,
    "define": Frame._define,
    "variables": Frame._variables,
    "local_types": Frame._local_types,
    "assign": Frame._assign,
    "return": Frame._return,
    "range": Frame._range,
    "switch": Frame._switch,
    "types": Frame._types,
}
