"""A policy's grants in all settings at once: each with the condition under which it holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rbacgen.access.aggregation import Selection
from rbacgen.model.conditions import NEVER, Condition, any_of
from rbacgen.model.objects import Binding, Key, Object, Role, Rule
from rbacgen.model.resolve import cases


class Held(NamedTuple):
    """A rule without guards, and when a role or a subject holds it."""

    rule: Rule
    condition: Condition
    inherited: bool
    """Whether it comes wholly from the layer beneath the policy."""
    binding: Binding | None = None
    """None where a role holds it."""

    @property
    def namespace(self) -> str:
        return self.binding.namespace if self.binding else ""


class ConditionalGrants:
    """`own` lies on top of `base`. `in_base` says what each condition of the base comes to."""

    def __init__(
        self,
        own: Iterable[Object],
        base: Iterable[Object] = (),
        in_base: Callable[[Condition], Condition] = lambda condition: condition,
    ) -> None:
        own, base = tuple(own), tuple(base)
        self._in_base = in_base
        # Several objects may share a key, and be equal too, so each is known by its identity.
        self._inherited = {id(item) for item in base} - {id(item) for item in own}
        self._own: dict[Key, list[Object]] = defaultdict(list)
        for item in own:
            self._own[item.key].append(item)
        self._roles: dict[Key, list[Role]] = defaultdict(list)
        self._bindings: dict[Key, list[tuple[Binding, Condition]]] = defaultdict(list)
        for item in (*own, *base):
            if isinstance(item, Role):
                self._roles[item.key].append(item)
            elif isinstance(item, Binding):
                for subject in item.subjects:
                    self._bindings[subject.key(item.namespace)].append((item, subject.origin.condition))
        self._selection = Selection(role for roles in self._roles.values() for role in roles)
        self._rules: dict[Key, list[Held]] = {}

    @property
    def subjects(self) -> list[Key]:
        return sorted(self._bindings)

    def exists(self, role: Key) -> Condition:
        return any_of(map(self._present, self._roles.get(role, ())))

    def of_role(self, key: Key) -> list[Held]:
        """With aggregation resolved."""
        if key not in self._rules:
            self._rules[key] = [
                Held(
                    piece,
                    reached & self._meaning(source, piece.origin.condition),
                    self._is_inherited(role, source),
                )
                for role in self._roles.get(key, ())
                for source, reached in self._sources(role)
                for rule in source.rules
                for piece in cases(rule)
            ]
        return self._rules[key]

    def of_subjects(self, subjects: Iterable[Key], keep: Callable[[Rule], bool]) -> Iterator[Held]:
        """The rules that are bound to any of the subjects, and that `keep` accepts."""
        for subject in subjects:
            for binding, listed in self._bindings.get(subject, ()):
                bound = self._present(binding) & self._meaning(binding, listed)
                for rule, condition, inherited, _ in self.of_role(binding.role):
                    # No RoleBinding grants a URL.
                    if not (rule.urls and binding.namespace) and keep(rule):
                        from_base = inherited and self._is_inherited(binding)
                        yield Held(rule, bound & condition, from_base, binding)

    def _is_inherited(self, *items: Object) -> bool:
        return all(id(item) in self._inherited for item in items)

    def _meaning(self, item: Object, condition: Condition) -> Condition:
        return self._in_base(condition) if id(item) in self._inherited else condition

    def _present(self, item: Object) -> Condition:
        if id(item) not in self._inherited:
            return item.origin.condition
        shadowed = any_of(other.origin.condition for other in self._own.get(item.key, ()))
        return self._in_base(item.origin.condition) & ~shadowed

    def _sources(self, root: Role) -> list[tuple[Role, Condition]]:
        """The roles whose rules end up in `root`, each with when a chain of selectors leads to it."""
        roles = {id(root): root}
        selectors_of: dict[int, list[int]] = defaultdict(list)
        pending = [root]
        while pending:
            role = pending.pop()
            for feeder in self._selection.of(role):
                selectors_of[id(feeder)].append(id(role))
                if id(feeder) not in roles:
                    roles[id(feeder)] = feeder
                    pending.append(feeder)
        reached = dict.fromkeys(roles, NEVER) | {id(root): self._present(root)}
        # No chain without a repeat is longer than the number of aggregated roles, so cycles end too.
        for _ in range(sum(role.selectors is not None for role in roles.values())):
            for each, role in roles.items():
                if role is not root:
                    reached[each] = self._present(role) & any_of(
                        reached[other] for other in selectors_of[each]
                    )
        return [(role, reached[each]) for each, role in roles.items()]
