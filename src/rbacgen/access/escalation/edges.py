"""The edges of the graph, what its nodes hold, and how a condition spreads along it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

from rbacgen.access.escalation.chains import Held
from rbacgen.access.escalation.steps import Step
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of, atoms
from rbacgen.model.objects import Binding, Key
from rbacgen.model.permission_set import PermissionSet, SourcedRule
from rbacgen.model.solver import diagrams
from rbacgen.model.space import SettingSpace

MOST_NODES = 20_000
_MOST_ATOMS_TO_SHORTEN = 6


Entry = tuple[Key, Key]
"""A binding, and one of its subjects."""


class Holding(NamedTuple):
    """What a node has through one binding, or what a step gains."""

    subject: Key
    namespace: str
    permissions: PermissionSet
    condition: Condition = ALWAYS
    binding: Binding | None = None
    shared_by: tuple[Entry, ...] = ()
    """Of what a constrained impersonation gains: the entries of both subjects."""

    @property
    def entries(self) -> tuple[Entry, ...]:
        """Those that it depends on."""
        return self.shared_by or (((self.binding.key, self.subject),) if self.binding else ())

    def held(self, entry: SourcedRule) -> Held:
        condition = self.condition & entry.condition
        return Held(self.subject, entry.rule, self.namespace, self.binding, entry.role, condition)


Means = tuple[Holding, Sequence[SourcedRule]]
"""Rules that meet one need of a step, and where they are held."""


class Edge(NamedTuple):
    """With no step, the target is a group that the actor is in, or one of several that it stands for."""

    actor: Key
    target: Key
    condition: Condition = ALWAYS
    step: Step | None = None
    namespace: str = ""
    holding: Holding | None = None
    """The one that meets all the step's needs, with `rules` for each."""
    rules: Sequence[Sequence[SourcedRule]] = ()
    pooled: Sequence[Sequence[Sequence[Means]]] = ()
    """Otherwise, for each need, all that meets it. The actor reaches some by edges of earlier rounds."""
    round: int = 0

    def is_among(self, steps: Callable[[Edge], bool] | None) -> bool:
        return steps is None or self.step is None or steps(self)


def tidied(condition: Condition, space: SettingSpace) -> Condition:
    """Conditions grow with each turn of a cycle. Those of many gates cost more to shorten than to keep."""
    return space.simplified(condition) if condition.operands and _is_narrow(condition) else condition


def is_implied(premise: Condition, conclusion: Condition, space: SettingSpace) -> bool:
    """It may wrongly say no where only the settings' validity implies it. That costs a search one turn."""
    if conclusion is ALWAYS or conclusion is NEVER or premise is conclusion:
        return conclusion is not NEVER
    lacking = premise & ~conclusion
    if _is_narrow(lacking):
        return space.simplified(lacking) is NEVER
    with diagrams() as known:
        return not known.of(lacking).satisfiable()


def _is_narrow(condition: Condition) -> bool:
    seen = set()
    for atom in atoms([condition]):
        seen.add(atom)
        if len(seen) > _MOST_ATOMS_TO_SHORTEN:
            return False
    return True


def spread(
    starts: Iterable[tuple[Key, Condition]],
    edges: Mapping[Key, Sequence[Edge]],
    space: SettingSpace,
    *,
    backward: bool = False,
    via: Callable[[Edge], bool] | None = None,
    passes: Callable[[Key, Condition], bool] | None = None,
) -> dict[Key, Condition]:
    """When each node is reached from any of the starts. The search goes no further than `passes` allows."""
    reached: dict[Key, Condition] = {}
    waiting: dict[Key, dict[Condition, None]] = {}
    # What is certain goes first, which spares the solver most questions.
    certain: deque[Key] = deque()
    uncertain: deque[Key] = deque()

    def offer(node: Key, condition: Condition) -> None:
        if condition is NEVER or reached.get(node) is ALWAYS or ALWAYS in waiting.get(node, ()):
            return
        if condition is ALWAYS or node not in waiting:
            (certain if condition is ALWAYS else uncertain).append(node)
        waiting.setdefault(node, {})[condition] = None

    for start in starts:
        offer(*start)
    with ExitStack() as stack:
        turns = _Turns(space, stack)
        while certain or uncertain:
            node = (certain or uncertain).popleft()
            news = tidied(any_of(waiting.pop(node, ())), space)
            if news is NEVER or (node in reached and turns.adds_nothing(node, news, reached[node])):
                continue
            reached[node] = tidied(reached[node] | news, space) if node in reached else news
            if passes is None or passes(node, news):
                for edge in edges.get(node, ()):
                    other = edge.actor if backward else edge.target
                    if reached.get(other) is not ALWAYS and (via is None or edge.is_among(via)):
                        # The diagram of all the ways so far is much smaller than that of the newest alone.
                        offer(other, reached[node] & edge.condition)
    return reached


class _Turns:
    """The returns of one search to its nodes. In a cycle each builds on the last, so diagrams are kept."""

    def __init__(self, space: SettingSpace, stack: ExitStack) -> None:
        self._space, self._counts = space, Counter[Key]()
        self._known = cache(lambda: stack.enter_context(diagrams()))

    def adds_nothing(self, node: Key, news: Condition, before: Condition) -> bool:
        self._counts[node] += 1
        if self._counts[node] == 1 or _is_narrow(news | before):
            return is_implied(news, before, self._space)
        known = self._known()
        # Each turn multiplies the size, and the solver's own limit would take minutes to come to.
        if known.of(news).node_count() > MOST_NODES:
            raise RbacgenError(
                f"the chains are too intricate to decide: they run in circles under {len(known.atoms)} "
                f"gates, and the limit is {MOST_NODES:,} diagram nodes",
                "Put the bindings by which accounts reach each other under fewer gates.",
            )
        return not known.of(news & ~before).satisfiable()
