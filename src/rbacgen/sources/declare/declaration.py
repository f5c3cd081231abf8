"""What roles, bindings, accounts and controllers have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NoReturn, Self

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.conditions import Condition
from rbacgen.model.objects import Binding, Object
from rbacgen.model.origin import Origin
from rbacgen.model.validation import problems
from rbacgen.sources.declare.arguments import checked_condition, checked_reason, mistake, with_waiver


class Immutable:
    """A value whose attributes are set once, through `__dict__`, and which is changed by copying."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise mistake(f"a {type(self).__name__} cannot be changed", "Declare a new one.")

    def _copy(self, **changes: object) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **changes)
        return copy


class Declaration(Immutable):
    """Something that a policy lists, and the RBAC objects that it stands for."""

    objects: tuple[Object, ...]
    refers_to: object = None
    """The role that a binding was given, which the policy must list as well."""

    def __init__(self, objects: Iterable[Object]) -> None:
        self.__dict__["objects"] = validated(objects)

    def when(self, condition: Condition) -> Self:
        """Keep it only while the condition holds. A second call narrows it further."""
        checked_condition(condition)
        return self._with_origins(lambda origin: origin.narrowed(condition))

    def because(self, reason: str) -> Self:
        """Say why it exists. Answers and reports quote it; manifests do not."""
        text = checked_reason(reason)
        return self._with_origins(lambda origin: origin._replace(reason=text))

    def waive(self, check: str, because: str) -> Self:
        """Answer a lint check for all of it."""
        return self._with_origins(lambda origin: with_waiver(origin, check, because))

    def _with_origins(self, change: Callable[[Origin], Origin]) -> Self:
        return self._copy(objects=tuple([replace(item, origin=change(item.origin)) for item in self.objects]))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {', '.join(str(item.key) for item in self.objects)}>"


def validated(objects: Iterable[Object]) -> tuple[Object, ...]:
    checked = tuple(objects)
    # A controller repeats its names in each of its objects. A binding's faults wait for those of its role.
    for bindings in (False, True):
        found = [p for item in checked if isinstance(item, Binding) is bindings for p in problems(item)]
        if found:
            distinct: dict[object, Diagnostic] = {}
            for problem in found:
                distinct.setdefault(problem._replace(object=""), problem)
            raise RbacgenError.of(distinct.values())
    return checked
