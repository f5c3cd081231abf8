"""The code that declares a part, in the words of the declaring API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rbacgen.model.objects import Account, Binding, Key, Object, Role, Rule, Selector, Subject
from rbacgen.outputs.importer.parts import ControllerPart, Part, account_key
from rbacgen.outputs.importer.shared import Shared, fed_roles, without
from rbacgen.outputs.render.python.rules import Conditional, RuleWriter, gathered_order
from rbacgen.outputs.render.python.syntax import (
    Bracketed,
    Call,
    Chain,
    Code,
    Name,
    Value,
    dictionary,
    listed,
    string,
    strings,
)
from rbacgen.sources.declare.roles import feeding

_FEEDERS = {tuple(feeding(role).items()): role for role in ("view", "edit", "admin")}

Keywords = dict[str, Code | None]


@dataclass(frozen=True)
class DeclarationWriter:
    shared: Shared
    writer: RuleWriter
    variables: Mapping[Key, str]
    """The accounts and roles that the module has declared so far."""

    def rules(self, part: Part) -> list[tuple[Rule, Conditional]]:
        if isinstance(part, ControllerPart):
            own = part.key.namespace
            found = [
                (rule, [Name("OWN") if each == own else self.shared.namespace(each) for each in namespaces])
                for rule, namespaces in part.rules
            ]
        else:
            found = [(rule, []) for rule in part.item.rules] if isinstance(part.item, Role) else []
        ordered = map(found.__getitem__, gathered_order([rule.origin.condition for rule, _ in found]))
        return [(rule, self.writer.rule(rule, namespaces)) for rule, namespaces in ordered]

    def declaration(self, part: Part, rules: Sequence[Conditional]) -> Conditional:
        arguments = self.writer.arguments(rules)
        if isinstance(part, ControllerPart):
            return Conditional(Chain(self._controller(part, arguments)), part.condition)
        item = part.item
        if isinstance(item, Role):
            calls = [self._role(item, arguments), *(self._bound_to(binding) for binding in part.bindings)]
        elif isinstance(item, Binding):
            calls = [self._call(item, [Value("role", self._role_of(item)), *self._subjects(item)])]
        else:
            calls = [self._call(item, [], _account_fields(item) | {"secrets": strings(item.secrets)})]
        return Conditional(Chain(*calls), item.origin.condition)

    def _call(self, item: Object, arguments: Sequence[Code], more: Keywords | None = None) -> Call:
        keywords: Keywords = {
            "namespace": self.shared.namespace(item.namespace) if item.namespace else None,
            "labels": self.shared.metadata("labels", fed_roles(item)[1]),
            "annotations": self.shared.metadata("annotations", item.annotations),
        }
        is_small = not isinstance(item, Role) or len(arguments) < 2
        return Call(item.kind, _name(item.name), *arguments, compact=is_small, **keywords, **more or {})

    def _controller(self, part: ControllerPart, rules: Sequence[Code]) -> Call:
        function, keywords = self.shared.controller(part)
        role = part.roles[0]
        keywords["labels"] = self.shared.metadata("labels", role.labels)
        keywords["annotations"] = self.shared.metadata("annotations", role.annotations)
        if part.account:
            own = without(part.account.annotations, role.annotations)
            keywords["account_annotations"] = self.shared.metadata("annotations", own)
            keywords |= _account_fields(part.account)
        return Call(function, _name(part.key.name), *rules, compact=False, **keywords)

    def _role(self, role: Role, rules: Sequence[Code]) -> Call:
        aggregation: Keywords = {
            "aggregates": listed(map(_selector, role.selectors)) if role.selectors else None,
            "aggregate_to": strings(fed_roles(role)[0]),
            "until_fed": Code("True") if role.selectors and role.rules else None,
        }
        return self._call(role, rules, aggregation)

    def _bound_to(self, binding: Binding) -> Call:
        name = None if binding.name == binding.role_name else Value("binding_name", string(binding.name))
        method = ".bound_to" if binding.subjects else ".bound_to_nobody"
        return Call(method, *self._subjects(binding), compact=True, name=name)

    def _role_of(self, binding: Binding) -> Code:
        if binding.role in self.variables:
            return Name(self.variables[binding.role])
        return Call(f"{binding.role_kind}Ref", Value("role", string(binding.role_name)))

    def _subjects(self, binding: Binding) -> list[Code]:
        return self.writer.arguments(
            Conditional(Value("subject", self._subject(each, binding)), each.origin.condition)
            for each in binding.subjects
        )

    def _subject(self, subject: Subject, binding: Binding) -> Code:
        key = account_key(subject, binding)
        if key is None:
            function, noun = ("User", "user") if subject.kind == "User" else ("UserGroup", "user_group")
            return Call(function, Value(noun, string(subject.name)))
        if subject.namespace and key in self.variables:
            return Name(self.variables[key])
        namespace = self.shared.namespace(subject.namespace) if subject.namespace else None
        return Call("AccountRef", Value("account", string(subject.name)), namespace=namespace)


def _name(name: str) -> Code:
    return Value("name", string(name))


def _selector(selector: Selector) -> Code:
    if not selector.requirements:
        fed = _FEEDERS.get(selector.labels)
        return Call("feeding", string(fed)) if fed else dictionary(selector.labels)
    expressions = [
        Bracketed("(", [string(key), string(operator), *filter(None, [strings(values)])], ")")
        for key, operator, values in selector.requirements
    ]
    return Call("select", dictionary(selector.labels), *expressions)


def _account_fields(account: Account) -> Keywords:
    return {
        "automount_token": None if account.automount_token is None else Code(str(account.automount_token)),
        "image_pull_secrets": strings(account.image_pull_secrets),
    }
