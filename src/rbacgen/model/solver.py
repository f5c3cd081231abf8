"""Decide conditions with binary decision diagrams. What makes a setting valid is `SettingSpace`'s to say."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, And, Condition, Constant, Not, Or, atoms, constant, substitute

if TYPE_CHECKING:
    from oxidd.bdd import BDDFunction, BDDManager

MAX_NODES = 1 << 22
# One diagram of many unrelated alternatives can be huge, so those are tried one at a time.
_MOST_ATOMS_AT_ONCE = 24
_kept = [0]
"""How many nodes the last collection left."""


@cache
def _manager() -> BDDManager:
    # OxiDD would reserve 1 GiB of stack for its worker, which a limit on memory refuses.
    os.environ.setdefault("OXIDD_STACK_SIZE", str(16 << 20))
    from oxidd.bdd import BDDManager

    return BDDManager(MAX_NODES, 1 << 16, 1)


class Diagrams:
    """The diagrams of one question. Atoms are ordered as it first mentions them, which keeps them small."""

    def __init__(self) -> None:
        self._manager = _manager()
        self.true, self.false = self._manager.true(), self._manager.false()
        self.atoms: list[Condition] = []
        self._known: dict[Condition, BDDFunction] = {}

    def of(self, condition: Condition) -> BDDFunction:
        if condition not in self._known:
            self._known[condition] = self._built(condition)
        return self._known[condition]

    def all_of(self, conditions: Iterable[Condition]) -> BDDFunction:
        whole = self.true
        # From the last atom up, each step costs only the term's own size.
        for term in reversed([self.of(each) for each in conditions]):
            whole &= term
        return whole

    def _built(self, condition: Condition) -> BDDFunction:
        match condition:
            case Constant(value):
                return self.true if value else self.false
            case Not(operand):
                return ~self.of(operand)
            case And(terms):
                return self.all_of(terms)
            case Or(terms):
                return ~self.all_of(~term for term in terms)
        self.atoms.append(condition)
        return self.variable(len(self.atoms) - 1)

    def variable(self, number: int) -> BDDFunction:
        while number >= self._manager.num_vars():
            self._manager.add_vars(64)
        return self._manager.var(number)

    def fewest_true(self, function: BDDFunction) -> frozenset[Condition] | None:
        """A shortest path to true, where only taking an atom as true has a length."""
        pending: deque[tuple[BDDFunction, frozenset[Condition]]] = deque([(function, frozenset())])
        seen = set()
        while pending:
            node, chosen = pending.popleft()
            if node == self.true:
                return chosen
            if node not in seen and (branches := node.cofactors()):
                seen.add(node)
                pending.appendleft((branches[1], chosen))
                pending.append((branches[0], chosen | {self.atoms[node.node_var() or 0]}))
        return None


@contextmanager
def diagrams(*, collect: bool = False) -> Iterator[Diagrams]:
    from oxidd.util import DDMemoryError

    if (manager := _manager()).approx_num_inner_nodes() > _kept[0] + MAX_NODES // 8 or collect:
        manager.gc()
        _kept[0] = manager.approx_num_inner_nodes()
    try:
        yield Diagrams()
    except DDMemoryError:
        raise RbacgenError(
            f"the conditions are too intricate to decide: the limit is {MAX_NODES:,} diagram nodes",
            "Let fewer gates bear on one permission, or split the policy.",
        ) from None


def fewest_true(formula: Condition) -> frozenset[Condition] | None:
    """The fewest atoms to take as true for the formula to hold. None if it never does."""
    if isinstance(formula, Constant):
        return frozenset() if formula is ALWAYS else None
    with diagrams() as known:
        return _search(known, conjuncts(formula), known.true, None, may_split=True)


def _search(
    known: Diagrams, terms: Sequence[Condition], met: BDDFunction, bound: int | None, may_split: bool
) -> frozenset[Condition] | None:
    """Takes in only the terms that the best answer so far breaks, as most never matter."""
    while (chosen := known.fewest_true(met)) is not None and (bound is None or len(chosen) < bound):
        broken = [term for term in terms if not _holds(term, chosen)]
        if not broken:
            return chosen
        wide = max(broken, key=_width)
        if not may_split or _width(wide) <= _MOST_ATOMS_AT_ONCE:
            met &= known.all_of(broken)
            continue
        others, best = [term for term in terms if term is not wide], None
        for option in conjuncts(~wide):
            found = _search(known, [*others, *conjuncts(~option)], met, bound, may_split=False)
            if found is not None:
                best, bound = found, len(found)
        return best
    return None


def _holds(term: Condition, chosen: frozenset[Condition]) -> bool:
    return substitute(term, lambda atom: constant(atom in chosen)) is ALWAYS


def _width(term: Condition) -> int:
    return len(set(atoms([term])))


def conjuncts(condition: Condition) -> list[Condition]:
    match condition:
        case And(terms):
            return [part for term in terms for part in conjuncts(term)]
        case Not(Or(terms)):
            return [part for term in terms for part in conjuncts(~term)]
    return [condition]
