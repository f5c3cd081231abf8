"""Count what is lacking, in memory that does not grow with the log."""

from __future__ import annotations

from dataclasses import dataclass

from rbacgen.audit.events import Event
from rbacgen.audit.findings import Example, Missing, Need, Puzzle, Unexplained
from rbacgen.audit.records import Record
from rbacgen.model.matching import Request

MOST_NAMES = 10
MOST_NAMESPACES = 20
"""Past these, a user's need for one verb on one resource is taken to be for any name, or cluster-wide."""
MOST_ENTRIES = 5_000
_EXAMPLE_LENGTH = 400


@dataclass(slots=True)
class _Tally:
    count: int
    example: Example


class _Places:
    """Where one user lacked one verb on one resource: by namespace and name, in the order first seen."""

    def __init__(self, need: Need) -> None:
        self.need = need
        self.tallies: dict[tuple[str, str], _Tally] = {}
        self.any_namespace = False
        self.any_name = False

    def place(self, namespace: str, name: str) -> tuple[str, str]:
        return "" if self.any_namespace else namespace, "" if self.any_name else name

    def widen(self) -> None:
        self.any_namespace |= len({namespace for namespace, _ in self.tallies}) > MOST_NAMESPACES
        self.any_name |= len({name for _, name in self.tallies}) > MOST_NAMES
        merged: dict[tuple[str, str], _Tally] = {}
        for place, tally in self.tallies.items():
            merged.setdefault(self.place(*place), _Tally(0, tally.example)).count += tally.count
        self.tallies = merged


class Ledger:
    def __init__(self) -> None:
        self.omitted = 0
        self._entries = 0
        self._needs: dict[tuple[object, ...], _Places] = {}
        self._puzzles: dict[Puzzle, _Tally] = {}

    def lacks(self, need: Need, record: Record) -> None:
        verb, group, resource, subresource, name, namespace, url = need.request
        key = (need.identity.user, verb, group, resource, subresource, url)
        places = self._needs.get(key) or _Places(need)
        place = places.place(namespace, name)
        if tally := places.tallies.get(place):
            tally.count += 1
        elif self._has_room():
            self._needs[key] = places
            before = len(places.tallies)
            places.tallies[place] = _Tally(1, _example(record))
            places.widen()
            self._entries += len(places.tallies) - before

    def cannot_explain(self, puzzle: Puzzle, record: Record) -> None:
        if tally := self._puzzles.get(puzzle):
            tally.count += 1
        elif self._has_room():
            self._puzzles[puzzle] = _Tally(1, _example(record))
            self._entries += 1

    def missing(self) -> list[Missing]:
        found = []
        for places in self._needs.values():
            for (namespace, name), tally in places.tallies.items():
                need = places.need._replace(
                    request=places.need.request._replace(namespace=namespace, name=name)
                )
                found.append(
                    Missing(need, tally.count, tally.example, places.any_name or places.any_namespace)
                )
        return sorted(found, key=lambda each: (each.user, _order(each.need.request)))

    def unexplained(self) -> list[Unexplained]:
        found = (Unexplained(*puzzle, tally.count, tally.example) for puzzle, tally in self._puzzles.items())
        return sorted(found, key=lambda each: (each.user or "", each.message))

    def _has_room(self) -> bool:
        self.omitted += self._entries >= MOST_ENTRIES
        return self._entries < MOST_ENTRIES


def _order(request: Request) -> tuple[str, ...]:
    verb, group, resource, subresource, name, namespace, url = request
    return url or "", group, resource, subresource, namespace, name, verb


def _example(record: Record) -> Example:
    entry, file, line = record
    if isinstance(entry, Event):
        return Example(file, line, entry.time, f"{entry.verb} {entry.uri}".strip()[:_EXAMPLE_LENGTH])
    return Example(file, line, None, " ".join(entry.text[:_EXAMPLE_LENGTH].split()))
