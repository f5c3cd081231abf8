"""The shortest wording of a condition that we can find."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from rbacgen.model.conditions import And, Condition, Not, Or, Since, all_of, any_of, atoms
from rbacgen.model.solver import Diagrams, diagrams

if TYPE_CHECKING:
    from oxidd.bdd import BDDFunction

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
    found: list[_Literals] = []
    rest = wanted
    while rest.satisfiable():
        if len(found) == _MOST_ALTERNATIVES:
            return None
        literals, point = [], rest
        for atom in mentioned:
            literals.append(atom if (point & known.of(atom)).satisfiable() else ~atom)
            point &= known.of(literals[-1])
        for literal in tuple(literals):
            fewer = [each for each in literals if each is not literal]
            if not (known.all_of(fewer) & unwanted).satisfiable():
                literals = fewer
        found.append(tuple(literals))
        rest &= ~known.all_of(literals)
    for each in tuple(found):
        others = [other for other in found if other is not each]
        if not (wanted & ~known.of(any_of(map(all_of, others)))).satisfiable():
            found = others
    return found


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
