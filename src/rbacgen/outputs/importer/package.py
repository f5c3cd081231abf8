"""The files of a policy package, from objects with their conditions attached."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from rbacgen import public
from rbacgen.model.conditions import ALWAYS, atoms
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Key, Object
from rbacgen.model.parts import conditions_of
from rbacgen.model.release import Release
from rbacgen.outputs.importer.declarations import DeclarationWriter
from rbacgen.outputs.importer.modules import Module, plan_modules
from rbacgen.outputs.importer.names import UNFIT_FOR_FILES, Scope, common_start, common_words, words
from rbacgen.outputs.importer.parts import ControllerPart, Part, find_parts
from rbacgen.outputs.importer.shared import Shared, on_every_object
from rbacgen.outputs.importer.shared_rules import RuleList, SharedRules
from rbacgen.outputs.importer.statements import Statement, find_statements
from rbacgen.outputs.render.python.loops import Loop, as_loop
from rbacgen.outputs.render.python.rules import GROUP_CONSTANTS, MANY, Conditional, RuleWriter, gathered_order
from rbacgen.outputs.render.python.syntax import (
    Bracketed,
    Call,
    Code,
    Comprehension,
    Name,
    dictionary,
    import_lines,
    import_order,
    listed,
    string,
)
from rbacgen.outputs.templates import environment

_LIBRARY = {
    "partial": "functools",
    **dict.fromkeys(public.__all__, "rbacgen"),
    **dict.fromkeys(GROUP_CONSTANTS.values(), "rbacgen.groups"),
}
_NOUNS = {"ServiceAccount": "account", "ClusterRole": "role", "Role": "role"}
_TOPICS = {
    "controllers": "Accounts, each with its roles and bindings.",
    "roles": "Roles and bindings that belong to none of the policy's accounts.",
}


class _Assignment(NamedTuple):
    name: str
    code: Code
    operator: str = "="


def package_files(
    objects: Sequence[Object], gates: Sequence[Gate], bootstrap: bool, release: Release | None
) -> dict[str, str]:
    """The text of each module, by file name. A gate must follow those that it requires."""
    labels, annotations, objects = on_every_object(objects)
    package = _Package(find_parts(objects), gates)
    mentioned = {str(each) for each in atoms(when for item in objects for when in conditions_of(item))}
    idle = [Name(package.gate_constants[gate.name]) for gate in gates if gate.name not in mentioned]
    return package.files(
        releases=Bracketed("(", [string(str(release))] * 2, ")") if release else None,
        gates=listed(idle) if idle else None,
        labels=dictionary(labels) if labels else None,
        annotations=dictionary(annotations) if annotations else None,
        bootstrap=Code("True") if bootstrap else None,
    )


class _Package:
    def __init__(self, parts: list[Part], gates: Sequence[Gate]) -> None:
        self._start = common_start([words(part.key.name) for part in parts])
        scope = Scope()
        self._shared = Shared(parts, scope, self._start)
        self.gate_constants = {g.name: scope.claim(words(g.name), noun="gate", upper=True) for g in gates}
        self._gates = [_Assignment(self.gate_constants[gate.name], self._gate(gate)) for gate in gates]
        self._writer = RuleWriter(self.gate_constants, self._shared.groups)
        # This one knows no variables, and serves to compare and to measure.
        self._draft = DeclarationWriter(self._shared, self._writer, {})
        self._statements = find_statements(parts, self._draft)
        lists = {h: self._rule_list(h) for each in self._statements for h in each.rule_holders}
        self._rules = SharedRules(lists, self._writer, scope)
        self._constants = self._shared.definitions | self._rules.definitions
        self._template = environment().get_template("python/module.py.jinja")

    def files(self, **settings: Code | None) -> dict[str, str]:
        modules = plan_modules(self._statements, self._size, self._words)
        homes = _LIBRARY | dict.fromkeys(self.gate_constants.values(), ".gates")
        constants = [_Assignment(*each) for each in self._constants.items()]
        contents = {"gates": ("The optional features.", self._gates)}
        members: list[Code] = []
        if len(modules) == 1:
            declared, members = self._assignments(modules[0].statements)
            top = constants + declared
        else:
            top = []
            homes |= dict.fromkeys(self._constants, ".common")
            contents["common"] = "What the other modules share.", constants
            scope = self._scope(*UNFIT_FOR_FILES)
            # The modules that are named for their topic come last, and choose their names first.
            ordered = sorted(modules, key=lambda module: module.owner is not None)
            names = {id(each): scope.claim(*each.titles, noun="rbac") for each in ordered}
            for module in modules:
                declared, own = self._assignments(module.statements)
                contents[names[id(module)]] = _summary(module), [*declared, _Assignment("ALL", listed(own))]
                homes[names[id(module)]] = "."
                members.append(Name(names[id(module)], "*", ".ALL"))
        top.append(_Assignment("policy", Call("Policy", *members, compact=False, **settings)))
        contents["__init__"] = "The RBAC policy.", top
        return {
            f"{name}.py": self._text(summary, assignments, homes)
            for name, (summary, assignments) in sorted(contents.items())
            if assignments
        }

    def _gate(self, gate: Gate) -> Code:
        texts = {name: getattr(gate, name) for name in ("value", "template", "description")}
        required = [Name(self.gate_constants[each.name]) for each in gate.requires]
        return Call(
            "Gate",
            string(gate.name),
            compact=True,
            default=Code(str(gate.default(None))),
            **{name: string(text) for name, text in texts.items() if text},
            requires=listed(required) if required else None,
        )

    def _scope(self, *taken: str) -> Scope:
        return Scope([*taken, *self._constants, *self.gate_constants.values()])

    def _words(self, key: Key) -> list[str]:
        name = words(key.name)
        return (name[len(self._start) :] if name[: len(self._start)] == self._start else name) or name

    def _rule_list(self, parts: tuple[Part, ...]) -> RuleList:
        columns = zip(*map(self._draft.rules, parts), strict=True)
        rules = [each[0] if len({rule.code.flat for _, rule in each}) == 1 else None for each in columns]
        return RuleList(common_words([self._words(part.key) for part in parts]), rules)

    def _declarations(self, statement: Statement, writer: DeclarationWriter) -> list[Conditional]:
        return [
            writer.declaration(part, self._rules.of(holder, [rule for _, rule in writer.rules(part)]))
            for holder in statement.rule_holders
            for part in holder
        ]

    def _size(self, statement: Statement) -> int:
        codes = list(map(self._writer.chained, self._declarations(statement, self._draft)))
        if loop := statement.is_loop and as_loop(codes):
            codes = [Comprehension(loop.element, loop.variables, listed(loop.rows))]
        return sum(len(code.lines("")) for code in codes) + 2

    def _assignments(self, statements: Sequence[Statement]) -> tuple[list[_Assignment], list[Code]]:
        """A module's variables, and those of them that the policy lists."""
        scope = self._scope()
        variables: dict[Key, str] = {}
        writer = DeclarationWriter(self._shared, self._writer, variables)
        conditions = Counter(each.parts[0].condition for each in statements if len(each.parts) == 1)
        assignments: list[_Assignment] = []
        members: list[Conditional] = []
        for statement in (each for each in statements if not each.is_loop):
            part = statement.parts[0]
            name = scope.claim(*self._titles(part), noun=_noun(part))
            first, *others = self._declarations(statement, writer)
            if others:
                assignments.append(_Assignment(name, listed(map(self._writer.chained, (first, *others)))))
                members.append(Conditional(Name(name, "*")))
                continue
            is_listed = conditions[first.condition] >= MANY
            assignments.append(_Assignment(name, first.code if is_listed else self._writer.chained(first)))
            members.append(Conditional(Name(name), first.condition if is_listed else ALWAYS))
            variables[part.key] = name
        loops = list(self._loops([each for each in statements if each.is_loop], writer, scope))
        members += (Conditional(Name(name, "*")) for name, _, how in loops if how == "=" and name.islower())
        ordered = map(members.__getitem__, gathered_order([each.condition for each in members]))
        return assignments + loops, self._writer.arguments(ordered)

    def _titles(self, part: Part) -> Iterator[list[str]]:
        title, noun, (kind, namespace, _) = self._words(part.key), _noun(part), part.key
        if noun == "binding" and not "".join(title).endswith(noun):
            title.append(noun)
        yield title
        yield title if noun in title else [*title, noun]
        stem = title[:-1] if title[-1:] == [noun] else title
        yield [*stem, "in", *words(namespace)] if namespace else [*stem, *words(kind)]
        yield [*stem, noun, "in", *words(namespace)] if namespace else [*words(part.key.name), *words(kind)]

    def _loops(
        self, statements: Sequence[Statement], writer: DeclarationWriter, scope: Scope
    ) -> Iterator[_Assignment]:
        """Loops of one title add to one list. Rows that two loops have are a table of their own."""
        found: list[tuple[tuple[str, ...], Loop | Code]] = []
        for statement in statements:
            codes = list(map(self._writer.chained, self._declarations(statement, writer)))
            noun = _noun(statement.parts[0])
            title = common_words([self._words(part.key) for part in statement.parts])
            title = [*(each for each in title if not each.endswith(noun)), f"{noun}s"]
            found.append((tuple(title), as_loop(codes) or listed(codes)))
        loops = {at: each for at, (_, each) in enumerate(found) if isinstance(each, Loop)}
        rows = {at: listed(each.rows) for at, each in loops.items()}
        for one, other in combinations(list(loops), 2):
            if one in loops and other in loops and loops[one].variables == loops[other].variables:
                both = {row.flat for row in loops[one].rows} & {row.flat for row in loops[other].rows}
                if len(both) >= MANY:
                    shared = [row for row in loops[one].rows if row.flat in both]
                    table = scope.claim(
                        *_table_titles(loops[one].variables, shared), noun="table", upper=True
                    )
                    yield _Assignment(table, listed(shared))
                    for at in (one, other):
                        rest = [row for row in loops.pop(at).rows if row.flat not in both]
                        rows[at] = listed([Name(table, "*"), *rest]) if rest else Name(table)
        names: dict[tuple[str, ...], str] = {}
        for at, (title_words, each) in sorted(enumerate(found), key=lambda pair: pair[1][0]):
            code = Comprehension(each.element, each.variables, rows[at]) if isinstance(each, Loop) else each
            if title_words in names:
                yield _Assignment(names[title_words], code, "+=")
            else:
                names[title_words] = scope.claim(title_words, ["all", *title_words], noun="list")
                yield _Assignment(names[title_words], code)

    def _text(self, summary: str, assignments: Sequence[_Assignment], homes: Mapping[str, str]) -> str:
        imports: dict[str, set[str]] = defaultdict(set)
        used = {name for each in assignments for name in each.code.names()}
        for name in (used & homes.keys()).difference(each.name for each in assignments):
            imports[homes[name]].add(name)
        sections: dict[int, list[str]] = defaultdict(list)
        for module in sorted(imports, key=import_order):
            section = 2 if module.startswith(".") else int(module.startswith("rbacgen"))
            sections[section] += import_lines(module, imports[module])
        paragraphs: list[list[str]] = []
        follows_constant = False
        for name, code, operator in assignments:
            lines = code.lines(f"{name} {operator} ")
            is_constant = name.isupper() and len(lines) == 1
            if is_constant and follows_constant:
                paragraphs[-1] += lines
            else:
                paragraphs.append(lines)
            follows_constant = is_constant
        return self._template.render(
            summary=summary,
            imports=[lines for _, lines in sorted(sections.items())],
            statements=paragraphs,
        )


def _noun(part: Part) -> str:
    return "controller" if isinstance(part, ControllerPart) else _NOUNS.get(part.key.kind, "binding")


def _table_titles(variables: Sequence[str], rows: Sequence[Code]) -> list[list[str]]:
    noun = "kinds" if {"group", "resource"} & set(variables) else f"{variables[0].removesuffix('s')}s"
    return [words(noun), [*words(rows[0].flat)[:1], "to", *words(rows[-1].flat)[:1], *words(noun)]]


def _summary(module: Module) -> str:
    """A docstring. It holds a name only if that needs no escapes."""
    owner = module.owner
    if owner is None:
        return _TOPICS[module.titles[0][0]]
    plain = owner.name.isascii() and string(owner.name).flat == f'"{owner.name}"' and len(owner.name) <= 50
    name = f" `{owner.name}`" if plain else ""
    if owner.kind == "ServiceAccount":
        return f"What the account{name} may do."
    return f"The {owner.kind}{name}."
