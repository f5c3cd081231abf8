"""The shortest wording of a condition that we can find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from operator import and_, or_
from typing import TYPE_CHECKING, TypeVar

from rbacgen.model.conditions import And, Condition, Not, Or, Since, all_of, any_of, atoms
from rbacgen.model.solver import Diagrams, diagrams

if TYPE_CHECKING:
    from oxidd.bdd import BDDFunction

T = TypeVar("T")
_MOST_ALTERNATIVES = 64
_Literals = tuple[Condition, ...]


def simplified(condition: Condition, valid: Condition) -> Condition:
    """A condition on the same atoms, or fewer, that agrees with this one wherever `valid` holds.

    The result depends on the meaning and not on the wording, unless the wording given is the shortest.
    """
    mentioned = sorted(set(atoms([condition])), key=lambda atom: (not isinstance(atom, Since), str(atom)))
    with diagrams() as known:
        function = known.of(condition)
        matters = known.of(valid).exists(known.all_of(known.atoms[len(mentioned) :]))
        holding = _alternatives(known, function & matters, ~function & matters, mentioned)
        failing = _alternatives(known, ~function & matters, function & matters, mentioned)
    wordings = [] if holding is None else [factored(holding)]
    wordings += [] if failing is None else [negated(factored(failing))]

    @cache
    def length(part: Condition) -> int:
        return sum(map(length, part.operands)) or 1

    return min([*wordings, condition], key=length)


def _alternatives(
    known: Diagrams, wanted: BDDFunction, unwanted: BDDFunction, mentioned: Sequence[Condition]
) -> list[_Literals] | None:
    """Conjunctions that together cover `wanted`, with no literal and no conjunction to spare."""
    found: list[tuple[_Literals, BDDFunction]] = []
    rest = wanted
    while rest.satisfiable():
        if len(found) == _MOST_ALTERNATIVES:
            return None
        literals, point = [], rest
        for atom in mentioned:
            is_on = (point & (variable := known.of(atom))).satisfiable()
            literals.append((atom, variable) if is_on else (~atom, ~variable))
            point &= literals[-1][1]
        needed, cube = _needed(literals, and_, known.true, lambda whole: (whole & unwanted).satisfiable())
        found.append((needed, cube))
        rest &= ~cube
    return list(_needed(found, or_, known.false, lambda whole: (wanted & ~whole).satisfiable())[0])


def _needed(
    parts: Sequence[tuple[T, BDDFunction]],
    join: Callable[[BDDFunction, BDDFunction], BDDFunction],
    kept: BDDFunction,
    falls_short: Callable[[BDDFunction], bool],
) -> tuple[tuple[T, ...], BDDFunction]:
    """Drops each part in turn, if the others do without it. Also gives the rest, joined."""
    later = list(accumulate((each for _, each in reversed(parts)), join, initial=kept))
    needed = []
    for (part, function), others in zip(parts, reversed(later[:-1]), strict=True):
        if falls_short(join(kept, others)):
            needed.append(part)
            kept = join(kept, function)
    return tuple(needed), kept


def factored(alternatives: Sequence[_Literals]) -> Condition:
    """`A & B | A & C` as `A & (B | C)`."""
    common = Counter(literal for literals in alternatives for literal in literals).most_common(1)
    if not common or common[0][1] == 1:
        return any_of(map(all_of, alternatives))
    shared = common[0][0]
    having = [tuple(x for x in literals if x != shared) for literals in alternatives if shared in literals]
    return shared & factored(having) | factored([each for each in alternatives if shared not in each])


def negated(condition: Condition) -> Condition:
    if isinstance(condition, And | Or):
        return (any_of if isinstance(condition, And) else all_of)(map(negated, condition.terms))
    return condition.operand if isinstance(condition, Not) else ~condition
