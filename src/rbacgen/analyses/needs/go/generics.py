"""Infers what the type parameters of a generic function stand for in one call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbacgen.analyses.needs.go.packages import File, type_name
from rbacgen.analyses.needs.go.syntax import Code, Form
from rbacgen.analyses.needs.go.types import Types, some
from rbacgen.analyses.needs.go.values import UNKNOWN, Value, union


def bound_types(
    types: Types, code: Code, file: File, arguments: Sequence[Value], stated: Sequence[Value]
) -> dict[str, Value]:
    """Each under `type NAME`. `stated` are those that the call names."""
    bound = {f"type {name}": each for (name, _), each in zip(code.type_parameters, stated, strict=False)}
    given = zip(code.parameters, arguments, strict=True)
    seen = [pair for (_, form), value in given for pair in _matched(types, form, value)]
    for name, constraint in code.type_parameters:
        objects = (each for each in union(value for of, value in seen if of == name) if each.sort == "object")
        inferred = frozenset(each.bare if each.package else each for each in objects)
        bound.setdefault(f"type {name}", inferred or some(types.of(constraint, file, bound)))
    for name, constraint in code.type_parameters:
        # In `[T any, P interface{ *T; client.Object }]` each of the two tells the other.
        inner = constraint[2] if constraint[0] in ("index", "interface") else ()
        for other in bound.keys() & {f"type {type_name(each)}" for each in inner}:
            source, target = (f"type {name}", other) if bound[other] == UNKNOWN else (other, f"type {name}")
            if not types.is_exact(bound[target]):
                bound[target] = bound[source]
    return bound


def _matched(types: Types, form: Form, value: Value) -> Iterator[tuple[str, Value]]:
    """The names in a parameter's type, each with what stands there in the argument."""
    if form[0] == "many":
        yield from _matched(types, form[1], value)
    elif form[0] == "signature":
        for function in (each for each in value if each.sort == "function" and each.about):
            code, file = function.about
            for (_, wanted), (_, actual) in zip(form[1], (*code.parameters, *code.results), strict=False):
                yield from _matched(types, wanted, types.of(actual, file, function.fields))
    elif form[0] == "index":
        for at, each in enumerate(form[2]):
            yield from _matched(types, each, union(e.fields.get(f"type {at}", UNKNOWN) for e in value))
    elif form[0] == "name":
        yield form[1], value
