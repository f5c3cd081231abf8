"""Go source as small tuples, with only what bears on where a value goes.

Pointers are dropped, and types have the same forms as expressions. The first item names the form.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import tree_sitter_go
from tree_sitter import Language, Node, Parser

Form = tuple[Any, ...]
Parameter = tuple[str, Form]

OPAQUE: Form = ("effects", ())
NEW = "n_w"
"""Stands for `new` in a file where that takes an expression, which the grammar does not know."""
_NEW_OF_EXPRESSION = re.compile(
    rb"(?<![\w.])new\((?!\*?(?:\[\w*\]|map\[|chan |struct|interface)[^(){}]*(?:(?<=uct|ace)\{\})?\))"
)
_API_URL = re.compile(r"/apis/[\w.-]+/v\d|/api/v1/(namespaces|nodes|pods|secrets|services)\b")
_INERT = ("name", "text")


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_go.language()))


def parse(source: bytes) -> Node:
    root = _parser().parse(source + b"\n").root_node
    if root.has_error and b"new(" in source:
        return _parser().parse(_NEW_OF_EXPRESSION.sub(f"{NEW}(".encode(), source) + b"\n").root_node
    return root


def first_fault(root: Node) -> int:
    """The line of the first thing that does not parse, or 0."""
    node = root
    while not node.is_error and (inner := next((each for each in node.children if each.has_error), None)):
        node = inner
    return line_of(node) if root.has_error else 0


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra] if node else []


def specs(declaration: Node) -> Iterator[Node]:
    """The entries of an `import`, `var`, `const` or `type`, grouped or not."""
    for each in parts(declaration):
        yield from parts(each) if each.type.endswith("_list") else (each,)


def names_of(node: Node) -> list[str]:
    return [text_of(each) for each in node.children_by_field_name("name") if each.is_named]


def parameters(node: Node | None) -> list[Parameter]:
    """Of a list of parameters, results, type parameters or fields. One with no name has an empty one."""
    if node is not None and not node.type.endswith("_list"):
        return [("", lower(node))]
    return [(name, field(each, "type")) for each in parts(node) for name in names_of(each) or [""]]


class Code:
    """A function, a function literal or the value of a package's variable. It is lowered on first use."""

    def __init__(self, node: Node, name: str = "") -> None:
        self.node, self.name = node, name

    @cached_property
    def receiver(self) -> Parameter | None:
        return next(iter(self._list("receiver")), None)

    @cached_property
    def parameters(self) -> list[Parameter]:
        return self._list("parameters")

    @cached_property
    def type_parameters(self) -> list[Parameter]:
        return self._list("type_parameters")

    @cached_property
    def results(self) -> list[Parameter]:
        if self.is_value:
            return [("", field(self.node, "type"))] * len(names_of(self.node))
        return self._list("result")

    @cached_property
    def is_value(self) -> bool:
        return self.node.type.endswith("_spec")

    @property
    def is_exported(self) -> bool:
        return self.name.rpartition(".")[2][:1].isupper()

    @cached_property
    def is_variadic(self) -> bool:
        listed = parts(self.node.child_by_field_name("parameters"))
        return bool(listed) and listed[-1].type.startswith("variadic")

    @cached_property
    def body(self) -> tuple[Form, ...]:
        if self.is_value:
            return (("return", _each(self.node.child_by_field_name("value"))),)
        return _statements(self.node.child_by_field_name("body"))

    @cached_property
    def text(self) -> str:
        return text_of(self.node)

    @cached_property
    def words(self) -> list[str]:
        """All that a function literal could take from around it."""
        return sorted(set(re.findall(r"(?<![\w.])[^\W\d]\w*", self.text)))

    @cached_property
    def assigned(self) -> list[str]:
        return re.findall(r"(?<![\w.])(\w+)(?:, *\w+)? = ", self.text)

    @cached_property
    def names_kinds(self) -> bool:
        """Whether any string that it is given may become a part of a kind or a rule."""
        return bool(re.search(r"GroupVersion|PolicyRule|SetKind|Resource\(", self.text))

    def _list(self, name: str) -> list[Parameter]:
        return parameters(self.node.child_by_field_name(name))


def lower(node: Node | None) -> Form:
    return _FORMS.get(node.type, _effects)(node) if node else OPAQUE


def field(node: Node, name: str) -> Form:
    return lower(node.child_by_field_name(name))


def _each(node: Node | None) -> tuple[Form, ...]:
    return tuple([lower(each) for each in parts(node)])


def _does_something(form: Form) -> bool:
    while form[0] == "select":
        form = form[1]
    return form is not OPAQUE and form[0] not in _INERT


def _effects(node: Node) -> Form:
    inner = tuple(filter(_does_something, _each(node)))
    return ("effects", inner) if inner else OPAQUE


def _first(node: Node) -> Form:
    return lower(next(iter(parts(node)), None))


def _name(node: Node) -> Form:
    return ("name", text_of(node))


def _string(node: Node) -> Form:
    text = text_of(node)[1:-1]
    return ("url", line_of(node)) if "/api" in text and _API_URL.match(text.lstrip("%sv")) else ("text", text)


def _select(operand: str, member: str) -> Callable[[Node], Form]:
    def lowered(node: Node) -> Form:
        name = node.child_by_field_name(member)
        return ("select", field(node, operand), text_of(name), line_of(name or node))

    return lowered


def _many(item: str) -> Callable[[Node], Form]:
    return lambda node: ("many", field(node, item), None)


def _call(node: Node) -> Form:
    function, arguments = field(node, "function"), node.child_by_field_name("arguments")
    callee = node.children[0]
    if callee.type == "parenthesized_expression" and re.fullmatch(r"\(\*\w+\.[A-Z]\w*\)", text_of(callee)):
        return ("convert", _first(arguments or node), function)
    if given := node.child_by_field_name("type_arguments"):
        function = ("index", function, _each(given))
    return ("call", function, _each(arguments), line_of(arguments or node))


def _literal(node: Node, of: Form | None = None) -> Form:
    entries = []
    for each in parts(node):
        pair = _each(each) if each.type == "keyed_element" else ()
        entries.append(pair if len(pair) == 2 else (None, lower(each)))
    return ("literal", of, entries, line_of(node))


def _unary(node: Node) -> Form:
    operator, operand = node.children[0].type, field(node, "operand")
    if operator == "&" and operand[0] in ("name", "select"):
        return ("address", operand, line_of(node))
    return operand if operator in ("&", "*", "<-") else _effects(node)


def _binary(node: Node) -> Form:
    is_sum = text_of(node.child_by_field_name("operator")) == "+"
    return ("sum", field(node, "left"), field(node, "right")) if is_sum else _effects(node)


def _interface(node: Node) -> Form:
    methods = [text_of(e.child_by_field_name("name")) for e in parts(node) if e.type == "method_elem"]
    return ("interface", methods, [lower(each) for each in parts(node) if each.type != "method_elem"])


def _union(node: Node) -> Form:
    members = _each(node)
    return members[0] if len(members) == 1 else ("union", members)


def _statements(node: Node | None) -> tuple[Form, ...]:
    """Of a block or a case."""
    return tuple([form for each in parts(node) if each.type == "statement_list" for form in _each(each)])


def _assignment(node: Node) -> Form:
    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    values = _each(right) if right and right.type == "expression_list" else (lower(right),)
    operator = node.children[1].type if node.child_count > 1 else ""
    if operator not in ("=", ":="):
        values = (("effects", values),)
    # To write through a pointer is like writing an item: whoever else has it sees the change.
    targets = [("index", lower(e), ()) if e.type == "unary_expression" else lower(e) for e in parts(left)]
    return ("define" if operator == ":=" else "assign", targets, values, line_of(node))


def _variables(node: Node) -> Form:
    found = [(names_of(e), field(e, "type"), _each(e.child_by_field_name("value"))) for e in specs(node)]
    return ("variables", found)


def _block(*statements: Form) -> Form:
    return ("branches", [statements])


def _if(node: Node) -> Form:
    start, test = field(node, "initializer"), field(node, "condition")
    then = _statements(node.child_by_field_name("consequence"))
    otherwise = (field(node, "alternative"),)
    is_assertion = start[0] == "define" and len(start[1]) == 2 and start[2] and start[2][0][0] == "assert"
    if is_assertion and test == start[1][1]:
        _, subject, wanted = start[2][0]
        return ("types", start[1][0][1], subject, [((wanted,), then), ((), otherwise)])
    return _block(start, test, ("branches", [then, otherwise]))


def _for(node: Node) -> Form:
    *head, body = parts(node) or [node]
    inner = _statements(body)
    if head and head[0].type == "range_clause":
        inner = (("range", _each(head[0].child_by_field_name("left")), field(head[0], "right")), *inner)
    elif head:
        inner = (*(_each(head[0]) if head[0].type == "for_clause" else (lower(head[0]),)), *inner)
    return ("loop", inner)


def _cases(node: Node, tests: Callable[[Node], tuple[Form, ...]]) -> list[tuple[tuple[Form, ...], Form]]:
    """The default comes last, and is there even if it is not written."""
    cases = [(tests(each), _statements(each)) for each in parts(node) if each.type.endswith("_case")]
    for at in reversed(range(len(cases) - 1)):
        if cases[at][1][-1:] == (("fallthrough",),):
            cases[at] = (cases[at][0], (*cases[at][1], *cases[at + 1][1]))
    return [*(each for each in cases if each[0]), next((each for each in cases if not each[0]), ((), ()))]


def _switch(node: Node) -> Form:
    cases = _cases(node, lambda case: _each(case.child_by_field_name("value")))
    return _block(field(node, "initializer"), ("switch", field(node, "value"), cases))


def _type_switch(node: Node) -> Form:
    cases = _cases(node, lambda n: tuple(lower(e) for e in n.children_by_field_name("type") if e.is_named))
    alias = text_of(node.child_by_field_name("alias"))
    return _block(field(node, "initializer"), ("types", alias, field(node, "value"), cases))


def _send(node: Node) -> Form:
    return ("assign", (("index", field(node, "channel"), ()),), (field(node, "value"),), line_of(node))


_FORMS: dict[str, Callable[[Node], Form]] = {
    **dict.fromkeys(("identifier", "type_identifier", "package_identifier", "field_identifier"), _name),
    **dict.fromkeys(("interpreted_string_literal", "raw_string_literal"), _string),
    **dict.fromkeys(("parenthesized_expression", "parenthesized_type", "pointer_type"), _first),
    **dict.fromkeys(("literal_element", "variadic_argument", "slice_expression", "negated_type"), _first),
    **dict.fromkeys(("expression_statement", "go_statement", "defer_statement"), _first),
    **dict.fromkeys(("short_var_declaration", "assignment_statement", "receive_statement"), _assignment),
    **dict.fromkeys(("var_declaration", "const_declaration"), _variables),
    **dict.fromkeys(("type_elem", "type_constraint"), _union),
    **dict.fromkeys(("slice_type", "array_type", "implicit_length_array_type"), _many("element")),
    **dict.fromkeys(("true", "false"), lambda node: ("text", node.type)),
    "nil": _name,
    "selector_expression": _select("operand", "field"),
    "qualified_type": _select("package", "name"),
    "call_expression": _call,
    "type_conversion_expression": lambda n: ("call", field(n, "type"), (field(n, "operand"),), line_of(n)),
    "composite_literal": lambda node: _literal(node.child_by_field_name("body") or node, field(node, "type")),
    "literal_value": _literal,
    "func_literal": lambda node: ("function", Code(node)),
    "unary_expression": _unary,
    "binary_expression": _binary,
    "index_expression": lambda node: ("index", field(node, "operand"), (field(node, "index"),)),
    "generic_type": lambda n: ("index", field(n, "type"), _each(n.child_by_field_name("type_arguments"))),
    "type_instantiation_expression": lambda node: ("index", field(node, "type"), _each(node)[1:]),
    "type_assertion_expression": lambda node: ("assert", field(node, "operand"), field(node, "type")),
    "map_type": lambda node: ("many", field(node, "value"), field(node, "key")),
    "channel_type": _many("value"),
    "struct_type": lambda node: ("struct", parameters(next(iter(parts(node)), None)), node.id),
    "interface_type": _interface,
    "function_type": lambda node: ("signature", [*Code(node).parameters, *Code(node).results]),
    "block": lambda node: _block(*_statements(node)),
    "labeled_statement": lambda node: lower(parts(node)[-1]),
    "return_statement": lambda node: ("return", _each(next(iter(parts(node)), None))),
    "type_declaration": lambda node: ("local_types", [(names_of(e), field(e, "type")) for e in specs(node)]),
    **dict.fromkeys(("break_statement", "continue_statement", "goto_statement"), lambda _: ("jump",)),
    "fallthrough_statement": lambda _: ("fallthrough",),
    "if_statement": _if,
    "for_statement": _for,
    "expression_switch_statement": _switch,
    "type_switch_statement": _type_switch,
    "select_statement": lambda n: (
        "branches",
        [(field(e, "communication"), *_statements(e)) for e in parts(n)],
    ),
    "send_statement": _send,
}
