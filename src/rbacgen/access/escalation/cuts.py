"""Which subjects to take out of which bindings, so that the most subjects no longer reach a goal.

A cut that closes a subject's every way lies on any one of them. So each entry on one way is tried by
searching for a way around it. The graph leaves out steps that only lead where their taker gets anyway, so
the best cuts are then confirmed on a graph that is grown afresh from the subjects in question.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from rbacgen.access.escalation.chains import Held
from rbacgen.access.escalation.edges import Edge, Entry, Holding
from rbacgen.access.escalation.goals import Goal
from rbacgen.access.escalation.search import EscalationGraph, Who
from rbacgen.errors import short_path
from rbacgen.model.objects import Binding, Key
from rbacgen.model.space import Witness
from rbacgen.support.text import counted, printable

MOST_CUTS = 25
_MOST_WAYS_KEPT = 8


class Cut(NamedTuple):
    binding: Binding
    subject: Key
    closes: int
    """How many subjects no longer reach the goal once `subject` is out of `binding`."""

    @property
    def rank(self) -> tuple[int, Key, Key]:
        return -self.closes, self.binding.key, self.subject

    def __str__(self) -> str:
        place = f" ({self.binding.origin})" if self.binding.origin.file else ""
        text = f"Take {self.subject} out of {self.binding.key}{place}"
        return printable(f"{text}: that closes it for {counted(self.closes, 'subject')}")

    def as_json(self) -> dict[str, Any]:
        origin = self.binding.origin
        return {
            "binding": str(self.binding.key),
            "subject": str(self.subject),
            "closes": self.closes,
            "file": short_path(origin.file) or None,
            "line": origin.line or None,
        }


class Seeker(NamedTuple):
    """A subject with a goal. One that has several is closed only if it reaches none."""

    subject: Key
    who: Who
    goal: Goal
    grounds: frozenset[Entry] = frozenset()
    """The entries that put it in question, if it is only in question while it has one of them."""


def best_cuts(
    graph: EscalationGraph,
    seekers: Iterable[Seeker],
    witness: Witness,
    where: Callable[[Held], bool] | None = None,
) -> list[Cut]:
    """The best first. A built-in entry is no cut, as the server would put it back."""
    by_subject: dict[Key, list[Seeker]] = defaultdict(list)
    for each in seekers:
        by_subject[each.subject].append(each)
    graph.admit(each.who for some in by_subject.values() for each in some)
    ways, suspects = _Ways(graph, witness, where), defaultdict[Entry, list[Key]](list)
    for subject, own in by_subject.items():
        for entry in ways.needed_by(own):
            suspects[entry].append(subject)
    cuts: list[Cut] = []
    for entry, subjects in sorted(suspects.items(), key=lambda each: (-len(each[1]), each[0])):
        if len(cuts) >= MOST_CUTS and cuts[MOST_CUTS - 1].rank < (-len(subjects), *entry):
            break
        if binding := _own_binding(graph, entry, witness):
            left = [each for subject in subjects for each in by_subject[subject] if each.grounds != {entry}]
            after = _Ways(graph.without(entry, [each.who for each in left]), witness, where)
            still = {each.subject for each in left if after.find(each, None)}
            if closes := len(subjects) - len(still):
                cuts = sorted([*cuts, Cut(binding, entry[1], closes)], key=lambda each: each.rank)
    # Of equal cuts, one that only takes a tenant out of its own namespace comes last.
    grounds = {entry for some in by_subject.values() for each in some for entry in each.grounds}
    return sorted(cuts[:MOST_CUTS], key=lambda e: (-e.closes, (e.binding.key, e.subject) in grounds))


def _own_binding(graph: EscalationGraph, entry: Entry, witness: Witness) -> Binding | None:
    binding, subject = entry
    alike = graph.grants.bindings_of(subject).get(binding.namespace, ())
    own = (each for each in alike if each.binding.key == binding and not each.origin.is_builtin)
    return next((each.binding for each in own if witness.holds(each.condition)), None)


class _Way(NamedTuple):
    uses: frozenset[Entry]
    end: Holding


class _Ways:
    """Finds any one way in one setting. Searches share the ways and the dead ends that they find."""

    def __init__(
        self, graph: EscalationGraph, witness: Witness, where: Callable[[Held], bool] | None
    ) -> None:
        self._graph, self._witness, self._where = graph, witness, where
        self._known: dict[Key, deque[_Way]] = defaultdict(lambda: deque(maxlen=_MOST_WAYS_KEPT))
        self._dead: dict[tuple[Goal, Entry | None], set[Key]] = defaultdict(set)
        self._pooled: dict[int, frozenset[Entry]] = {}

    def needed_by(self, seekers: Sequence[Seeker]) -> set[Entry]:
        """The entries around which there is no way, for any of one subject's goals."""
        common: set[Entry] | None = None
        for seeker in seekers:
            if way := self.find(seeker, None):
                sole = seeker.grounds if len(seeker.grounds) == 1 else frozenset()
                suspects = way.uses - sole if common is None else (way.uses - sole) & common
                needed = {*sole, *(each for each in suspects if not self.find(seeker, each))}
                if not (common := needed if common is None else common & needed):
                    break
        return common or set()

    def find(self, seeker: Seeker, avoiding: Entry | None) -> _Way | None:
        dead = self._dead[seeker.goal, avoiding]
        came_by: dict[Key, Edge | None] = dict.fromkeys(self._graph.starts(seeker.who))
        pending = deque(each for each in came_by if each not in dead)
        while pending:
            node = pending.popleft()
            if way := self._from(node, seeker.goal, avoiding):
                while edge := came_by[node]:
                    node, way = edge.actor, way._replace(uses=way.uses | self._uses(edge))
                    self._known[node].appendleft(way)
                return way
            for edge in self._graph.outgoing.get(node, ()):
                is_new = edge.target not in came_by and edge.target not in dead
                if is_new and self._witness.holds(edge.condition) and avoiding not in self._uses(edge):
                    came_by[edge.target] = edge
                    pending.append(edge.target)
        dead.update(came_by)
        return None

    def _from(self, node: Key, goal: Goal, avoiding: Entry | None) -> _Way | None:
        for holding in self._graph.holdings(node):
            if self._ends(holding, goal) and avoiding not in holding.entries:
                return _Way(frozenset(holding.entries), holding)
        known = self._known.get(node, ())
        return next(
            (each for each in known if avoiding not in each.uses and self._ends(each.end, goal)), None
        )

    def _ends(self, holding: Holding, goal: Goal) -> bool:
        found = self._graph.held_for(goal, [holding], self._where)
        return any(self._witness.holds(each.condition) for each in found)

    def _uses(self, edge: Edge) -> frozenset[Entry]:
        if edge.step is None:
            return frozenset()
        if edge.holding:
            return frozenset(filter(None, (*edge.holding.entries, edge.step.known_by)))
        if id(edge) not in self._pooled:
            hops = self._graph.hops([edge], self._witness)
            used = [(each.binding.key, each.subject) for hop in hops for each in hop.uses if each.binding]
            self._pooled[id(edge)] = frozenset(filter(None, (*used, *(hop.step.known_by for hop in hops))))
        return self._pooled[id(edge)]
