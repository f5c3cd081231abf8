"""Steps of a user's own, for controllers that act on what others write."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.model.conditions import Condition
from rbacgen.model.objects import Key
from rbacgen.model.origin import Origin, caller
from rbacgen.model.parts import cases
from rbacgen.sources.declare.arguments import checked_condition, checked_reason, checked_text, mistake
from rbacgen.sources.declare.declaration import Immutable
from rbacgen.sources.declare.rules import Allow, Own, RuleArgument, checked_rules
from rbacgen.sources.declare.subjects import Grantee, checked_subjects


class Step(Immutable):
    """Whoever holds any part of the rules acts as another subject. A rule's `.within` says where."""

    name: str
    rules: tuple[Allow, ...]
    acts_as: Key
    origin: Origin

    def __init__(self, name: str, *rules: RuleArgument, acts_as: Grantee) -> None:
        checked = tuple(checked_rules(rules))
        (subject,) = checked_subjects([acts_as])
        if not checked:
            raise mistake("the step has no rule", 'Say what it takes: allow("create").on(GROUP, "things").')
        if subject.kind == "ServiceAccount" and not subject.namespace:
            raise mistake("the account has no namespace", "Add namespace=.")
        if not subject.namespace and any(isinstance(n, Own) for rule in checked for n in rule.namespaces):
            raise mistake("this subject has no namespace of its own", "Name the namespace.")
        origin = caller().narrowed(subject.origin.condition)
        self.__dict__.update(
            name=checked_text(name, "a name"), rules=checked, acts_as=subject.key(), origin=origin
        )

    def when(self, condition: Condition) -> Step:
        """The step exists only while the condition holds."""
        return self._copy(origin=self.origin.narrowed(checked_condition(condition)))

    def because(self, reason: str) -> Step:
        return self._copy(origin=self.origin._replace(reason=checked_reason(reason)))

    def conditions(self) -> Iterator[Condition]:
        yield self.origin.condition
        yield from (piece.origin.condition for each in self.rules for piece in cases(each.rule))
