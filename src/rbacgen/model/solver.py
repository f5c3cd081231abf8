"""Find a valid setting in which a condition holds, or prove that there is none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rbacgen.model.conditions import (
    ALWAYS,
    NEVER,
    And,
    Condition,
    Not,
    Since,
    all_of,
    atoms,
    constant,
    substitute,
)
from rbacgen.model.gates import Gate
from rbacgen.model.release import Release
from rbacgen.model.settings import format_feature_gates


class Witness(NamedTuple):
    """A release and the gates to set; every other gate keeps its default."""

    release: Release | None
    gates: Mapping[str, bool]

    def holds(self, condition: Condition) -> bool:
        def value(atom: Condition) -> Condition:
            if isinstance(atom, Gate) and atom.name in self.gates and atom.settable(self.release):
                return constant(self.gates[atom.name])
            return _unset_value(atom, self.release)

        return substitute(condition, value) is ALWAYS

    def __str__(self) -> str:
        flags = [f"--release {self.release}"] if self.release else []
        if self.gates:
            flags.append(f"--feature-gates {format_feature_gates(self.gates)}")
        return " ".join(flags) + (
            "" if self.gates else " with the default gates" if flags else "the default gates"
        )


@dataclass(frozen=True, slots=True)
class _Flag(Condition):
    """`name=value` is given in `--feature-gates`."""

    name: str
    value: bool


def find_setting(
    condition: Condition, gates: Iterable[Gate], releases: Sequence[Release | None]
) -> Witness | None:
    """The valid setting that meets the condition with the fewest gates set, in the newest such release."""
    related = _related(condition, gates)
    best: Witness | None = None
    for release in reversed(releases):
        if Witness(release, {}).holds(condition):
            return Witness(release, {})
        flags = _fewest_flags(_in_flags(condition, related, release))
        if flags is not None and (best is None or len(flags) < len(best.gates)):
            best = Witness(release, flags)
    return best


def _related(condition: Condition, gates: Iterable[Gate]) -> list[Gate]:
    """The gates that the condition mentions, and those tied to them by name or requirement."""
    mentioned = [atom for atom in atoms([condition]) if isinstance(atom, Gate)]
    names = {gate.name for gate in mentioned}
    related = dict.fromkeys(mentioned)
    others = list(gates)
    while True:
        tied = [
            gate
            for gate in (*others, *(required for gate in related for required in gate.requires))
            if gate not in related
            and (
                gate.name in names
                or any(required.name in names for required in gate.requires)
                or any(gate in other.requires for other in related)
            )
        ]
        if not tied:
            return sorted(related, key=lambda gate: gate.name)
        related.update(dict.fromkeys(tied))
        names.update(gate.name for gate in tied)


def _unset_value(atom: Condition, release: Release | None) -> Condition:
    if isinstance(atom, Since):
        return constant(release is None or release >= atom.release)
    return constant(isinstance(atom, Gate) and atom.default(release))


def _in_flags(condition: Condition, gates: list[Gate], release: Release | None) -> Condition:
    """The condition and the rules of `--feature-gates`, in terms of which flags are given."""

    def value(atom: Condition) -> Condition:
        if not (isinstance(atom, Gate) and atom.settable(release)):
            return _unset_value(atom, release)
        return ~_Flag(atom.name, False) if atom.default(release) else _Flag(atom.name, True)

    def validity() -> Iterator[Condition]:
        for gate in gates:
            if gate.stage(release) is None:
                continue
            # Two policies may each have a gate of this name, with another default. A lock binds only its own.
            yield ~(_Flag(gate.name, True) & _Flag(gate.name, False))
            for required in gate.requires:
                yield ~value(gate) | value(required)

    formula = substitute(condition, value)
    return NEVER if formula is NEVER else formula & all_of(validity())


def _fewest_flags(formula: Condition) -> dict[str, bool] | None:
    if formula is NEVER:
        return None
    from pysat.examples.rc2 import RC2
    from pysat.formula import WCNF
    from pysat.solvers import Solver

    flags = sorted({atom for atom in atoms([formula]) if isinstance(atom, _Flag)}, key=repr)
    clauses = _clauses(formula, flags)
    with Solver(bootstrap_with=clauses) as solver:
        if not solver.solve():
            return None
    problem = WCNF()
    problem.extend(clauses)
    for variable in range(1, len(flags) + 1):
        problem.append([-variable], weight=1)
    with RC2(problem, exhaust=True, minz=True) as optimizer:
        given = set(optimizer.compute())
    return {flag.name: flag.value for variable, flag in enumerate(flags, 1) if variable in given}


def _clauses(formula: Condition, flags: list[_Flag]) -> list[list[int]]:
    """Tseitin's encoding: one variable for each flag, then one for each `&` and `|`."""
    variables: dict[Condition | int, int] = {flag: number for number, flag in enumerate(flags, 1)}
    clauses: list[list[int]] = []

    def literal(part: Condition) -> int:
        if isinstance(part, _Flag):
            return variables[part]
        if isinstance(part, Not):
            return -literal(part.operand)
        if id(part) not in variables:
            sign = 1 if isinstance(part, And) else -1
            terms = [sign * literal(term) for term in part.operands]
            variables[id(part)] = len(variables) + 1
            whole = sign * variables[id(part)]
            clauses.extend([-whole, term] for term in terms)
            clauses.append([whole, *(-term for term in terms)])
        return variables[id(part)]

    clauses.append([literal(formula)])
    return clauses
