"""Conditions that were written for one source, put to another that has other gates."""

from __future__ import annotations

from collections.abc import Iterable

from rbacgen.access.escalation.server_gates import SERVER_GATES
from rbacgen.model.conditions import ALWAYS, Condition, Constant, Since, atoms, constant, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.release import DEFAULT_RELEASE
from rbacgen.model.settings import by_any_name
from rbacgen.sources.views import View


class ForeignGates:
    """A gate is the view's of that name or value. Any other stands at its default."""

    def __init__(self, view: View) -> None:
        space = view.conditional.space
        self._own = frozenset(space.gates)
        # The source's own gates come first, and win over the built-in policy's.
        self._by_name = by_any_name(reversed(space.gates))
        self._by_value = {gate.value: gate for gate in space.gates if gate.value}
        self._untested = space.untested
        self._is_dated = space.releases[0] is not None
        self._release = view.release or DEFAULT_RELEASE

    def translated(self, condition: Condition) -> Condition:
        return condition if condition is ALWAYS else substitute(condition, self._atom)

    def lacking(self, conditions: Iterable[Condition]) -> list[str]:
        """What stands in for each gate and release bound that the view lacks."""
        fixed = (
            (atom, value) for atom in atoms(conditions) if isinstance(value := self._atom(atom), Constant)
        )
        return sorted(
            {
                f"{atom}={str(value is ALWAYS).lower()}"
                if isinstance(atom, Gate)
                else f"release {self._release}"
                for atom, value in fixed
            }
        )

    def _atom(self, atom: Condition) -> Condition:
        if isinstance(atom, Since) and not self._is_dated:
            of_chart = self._untested(f"since({atom.release})")
            return constant(self._release >= atom.release) if of_chart is None else of_chart
        if not isinstance(atom, Gate) or atom in self._own or atom.name in SERVER_GATES:
            return atom
        for names, name in (
            (self._by_name, atom.value),
            (self._by_name, atom.name),
            (self._by_value, atom.name),
        ):
            if name in names:
                return names[name]
        of_chart = self._untested(atom.name) if atom.test else None
        return constant(atom.default(self._release)) if of_chart is None else of_chart
