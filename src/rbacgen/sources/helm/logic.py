"""The tests that a chart makes, as decision diagrams, and diagrams back as conditions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any

from oxidd.bdd import BDDFunction

from rbacgen.model.conditions import ALWAYS, NEVER, Condition
from rbacgen.model.gates import Gate
from rbacgen.model.simplify import factored, negated
from rbacgen.model.solver import Diagrams
from rbacgen.model.value_tests import Relatives, ValuePath

When = BDDFunction
Point = Mapping[int, bool]
"""The outcomes that differ from the default, by each atom's number."""
TRUE, FALSE = Diagrams().true, Diagrams().false
_MOST_ALTERNATIVES = 64
_MOST_STEPS = 1000
_MOST_RELATED = 100
_Cube = tuple[Condition, ...]


def every(parts: Iterable[When]) -> When:
    return reduce(and_, parts, TRUE)


def some(parts: Iterable[When]) -> When:
    return reduce(or_, parts, FALSE)


def truth(value: object) -> When:
    return TRUE if value else FALSE


@dataclass(eq=False)
class Atom:
    gate: Gate
    number: int
    default: bool
    variable: When
    when: When
    """Its variable, bound by what the earlier tests say of it. So no diagram holds an impossible outcome."""
    paths: frozenset[ValuePath]
    impossible: list[tuple[bool, Atom, bool]]
    term: Any = None
    """Of an unknown: what is true or not."""


class Logic:
    def __init__(self) -> None:
        self._numbered: dict[int, Atom] = {}
        self.named: dict[str, Atom] = {}
        self._free: dict[object, range] = {}
        self._count = 0
        self._relatives = Relatives[Atom]()
        self._supports: dict[When, frozenset[int]] = {TRUE: frozenset(), FALSE: frozenset()}
        self._separated: dict[tuple[When, When], tuple[When, When]] = {}
        self._wordings: dict[tuple[When, When], Condition] = {}

    @property
    def atoms(self) -> list[Atom]:
        return list(self._numbered.values())

    def variables(self, numbers: Iterable[int]) -> When:
        return every(self._numbered[each].variable for each in sorted(numbers, reverse=True))

    def atom(self, number: int) -> Atom:
        return self._numbered[number]

    def reserve(self, topic: object, size: int, within: Iterable[object] = ()) -> None:
        """The tests of one word or one entry stand together, or a diagram of them all would be huge."""
        if topic not in self._free:
            self._free[topic] = self._taken(within, size)

    def _taken(self, topics: Iterable[object], size: int) -> range:
        for topic in topics:
            if len(free := self._free.get(topic, range(0))) >= size:
                self._free[topic] = free[size:]
                return free[:size]
        self._count += size
        return range(self._count - size, self._count)

    def add(
        self, gate: Gate, paths: Iterable[ValuePath] = (), term: Any = None, topics: Iterable[object] = ()
    ) -> When:
        variable = when = Diagrams().variable(number := self._taken(topics, 1)[0])
        impossible = list(self._relatives.impossible(gate.test)) if gate.test else []
        for outcome, other, its in impossible:
            excluded = other.when if its else ~other.when
            when = when & ~excluded if outcome else when | excluded
        atom = Atom(gate, number, gate.default(None), variable, when, frozenset(paths), impossible, term)
        self._numbered[number] = atom
        self.named[gate.name] = atom
        if gate.test:
            self._relatives.add(gate.test, atom)
        return when

    def holds(self, when: When, point: Point) -> bool:
        while (number := when.node_var()) is not None:
            is_on = point.get(number, self._numbered[number].default)
            when = (when.cofactor_true() if is_on else when.cofactor_false()) or FALSE
        return when.valid()

    def near_default(self, when: When) -> dict[int, bool]:
        """A point at which it holds. An atom keeps its default if those before it allow that."""
        point = {}
        while (number := when.node_var()) is not None:
            is_on = self._numbered[number].default
            branches = dict(zip((True, False), when.cofactors() or (), strict=True))
            if not branches[is_on].satisfiable():
                is_on = point[number] = not is_on
            when = branches[is_on]
        return point

    def cube(self, when: When, point: Point) -> When:
        """As much of a point as decides `when`."""
        found = TRUE
        while (number := when.node_var()) is not None:
            atom = self._numbered[number]
            is_on = point.get(number, atom.default)
            found &= atom.variable if is_on else ~atom.variable
            when = _branches(when, atom)[not is_on]
        return found

    def support(self, when: When) -> frozenset[int]:
        """The numbers of the atoms in a diagram."""
        if when not in self._supports:
            seen, pending = {when}, [when]
            while pending:
                for branch in pending.pop().cofactors() or ():
                    if branch not in seen:
                        seen.add(branch)
                        pending.append(branch)
            self._supports[when] = frozenset(n for each in seen if (n := each.node_var()) is not None)
        return self._supports[when]

    def _possible(self, numbers: frozenset[int]) -> When:
        """Where the variables of these atoms can be their outcomes. That only shortens a wording."""
        if len(numbers) > _MOST_RELATED:
            return TRUE
        return every(
            (~atom.variable if outcome else atom.variable) | (~other.variable if its else other.variable)
            for atom in (self._numbered[each] for each in sorted(numbers, reverse=True))
            for outcome, other, its in atom.impossible
            if other.number in numbers
        )

    def _without_earlier_constants(self, when: When) -> When:
        """A test for one constant is bound by those for the earlier ones, which seldom matter."""
        atoms = sorted(map(self._numbered.__getitem__, self.support(when)), key=lambda e: len(e.impossible))
        last = {each.paths: each for each in atoms if _is_constant(each)}
        earlier = [(e.number, FALSE) for e in atoms if _is_constant(e) and last[e.paths] is not e]
        if len(earlier) < 3:
            return when
        fewer = when.substitute(BDDFunction.make_substitution(earlier))
        meant = BDDFunction.make_substitution([(e, self._numbered[e].when) for e in self.support(fewer)])
        return fewer if fewer.substitute(meant) == when else when

    def deciding(self, when: When, given: When) -> list[Atom]:
        """The atoms without which `when` cannot be told, wherever `given` holds."""
        yes, no = (TRUE, FALSE) if given.imp(when).valid() else self._sides(when, given)
        return [self._numbered[each] for each in sorted(self.support(yes) | self.support(no))]

    def _sides(self, when: When, given: When) -> tuple[When, When]:
        """Where it holds and where it does not, on as few atoms as keep the two apart."""
        alone = (when & given).exists(self.variables(self.support(given)))
        when, given = (alone, TRUE) if alone & given == when & given else (when, given)
        if (when, given) not in self._separated:
            fewer = self._without_earlier_constants(when)
            own, around = self.support(fewer), self.support(given)
            care, outer = given & self._possible(own | around), self.variables(around - own)
            yes, no = (fewer & care).exists(outer), (~fewer & care).exists(outer)
            pending = [sorted(own)]
            while pending:
                free = self.variables(group := pending.pop())
                wider = yes.exists(free), no.exists(free)
                if not (wider[0] & wider[1]).satisfiable():
                    yes, no = wider
                elif len(group) > 1:
                    pending += [group[: len(group) // 2], group[len(group) // 2 :]]
            self._separated[when, given] = yes, no
        return self._separated[when, given]

    def wording(self, when: When, given: When = TRUE) -> Condition:
        """A short condition that agrees with `when` wherever `given` holds."""
        if given.imp(when).valid():
            return ALWAYS
        yes, no = sides = self._sides(when, given)
        if sides not in self._wordings:
            holding, failing = self._cover(yes, ~no, {}), self._cover(no, ~yes, {})
            ways = [] if holding is None else [factored(holding[1])]
            ways += [] if failing is None else [negated(factored(failing[1]))]
            self._wordings[sides] = min(ways, key=_length) if ways else self._branching(yes, {})
        return self._wordings[sides]

    def _cover(self, lower: When, upper: When, known: dict[Any, Any]) -> tuple[When, list[_Cube]] | None:
        """Minato's irredundant sum of products between two bounds. None if it is long."""
        if not lower.satisfiable():
            return FALSE, []
        if upper.valid():
            return TRUE, [()]
        if len(known) > _MOST_STEPS:
            return None
        if (lower, upper) not in known:
            atom = self._numbered[min(n for n in (lower.node_var(), upper.node_var()) if n is not None)]
            (low1, low0), (up1, up0) = _branches(lower, atom), _branches(upper, atom)
            on = self._cover(low1 & ~up0, up1, known)
            off = on and self._cover(low0 & ~up1, up0, known)
            rest = on and off and self._cover(low1 & ~on[0] | low0 & ~off[0], up1 & up0, known)
            known[lower, upper] = None
            if on and off and rest and len(on[1]) + len(off[1]) + len(rest[1]) <= _MOST_ALTERNATIVES:
                cubes = [*((atom.gate, *e) for e in on[1]), *((~atom.gate, *e) for e in off[1]), *rest[1]]
                known[lower, upper] = atom.variable.ite(on[0], off[0]) | rest[0], cubes
        return known[lower, upper]  # type: ignore[no-any-return]

    def _branching(self, when: When, known: dict[When, Condition]) -> Condition:
        if (number := when.node_var()) is None:
            return ALWAYS if when.valid() else NEVER
        if when not in known:
            atom = self._numbered[number]
            on, off = (self._branching(each, known) for each in _branches(when, atom))
            known[when] = atom.gate & on | ~atom.gate & off
        return known[when]


def _is_constant(atom: Atom) -> bool:
    return bool(atom.gate.test and atom.gate.test.operator == "==" and not atom.gate.test.function)


def _branches(when: When, atom: Atom) -> tuple[When, When]:
    return (when.node_var() == atom.number and when.cofactors()) or (when, when)


def _length(condition: Condition) -> int:
    return sum(map(_length, condition.operands)) or 1
