"""Count what is lacking, in memory that does not grow with the log."""

from __future__ import annotations

from dataclasses import dataclass

from rbacgen.analyses.audit.findings import Example, Missing, RequiredRequest, Unexplained, UnexplainedDenial
from rbacgen.analyses.audit.logs.events import Event, request_of
from rbacgen.analyses.audit.logs.records import Record
from rbacgen.model.matching import Request

MOST_NAMES = 10
MOST_NAMESPACES = 20
"""Past these, a user's need for one verb on one resource is taken to be for any name, or cluster-wide."""
MOST_ENTRIES = 5_000
_EXAMPLE_LENGTH = 400
_ON_A_COLLECTION = ("list", "deletecollection")


@dataclass(slots=True)
class _Count:
    count: int
    example: Example


class _Places:
    """Where one user lacked one verb on one resource: by namespace and name, in the order first seen."""

    def __init__(self, need: RequiredRequest) -> None:
        self.need = need
        self.tallies: dict[tuple[str, str], _Count] = {}
        self.any_namespace = False
        self.any_name = False

    def place(self, namespace: str, name: str) -> tuple[str, str]:
        return "" if self.any_namespace else namespace, "" if self.any_name else name

    def widen(self) -> None:
        self.any_namespace |= len({namespace for namespace, _ in self.tallies}) > MOST_NAMESPACES
        self.any_name |= len({name for _, name in self.tallies}) > MOST_NAMES
        merged: dict[tuple[str, str], _Count] = {}
        for place, tally in self.tallies.items():
            merged.setdefault(self.place(*place), _Count(0, tally.example)).count += tally.count
        self.tallies = merged


class Tally:
    def __init__(self) -> None:
        self.omitted = 0
        self._entries = 0
        self._needs: dict[tuple[object, ...], _Places] = {}
        self._denials: dict[UnexplainedDenial, _Count] = {}

    def lacks(self, need: RequiredRequest, record: Record) -> None:
        count = record[0].count
        verb, group, resource, subresource, name, namespace, url = need.request
        if subresource and not name and verb in _ON_A_COLLECTION and not need.why:
            self.cannot_explain(_nameless(need), record)
            return
        key = (need.identity.user, verb, group, resource, subresource, url)
        places = self._needs.get(key) or _Places(need)
        place = places.place(namespace, name)
        if tally := places.tallies.get(place):
            tally.count += count
        elif self._has_room(count):
            self._needs[key] = places
            before = len(places.tallies)
            places.tallies[place] = _Count(count, _example(record))
            places.widen()
            self._entries += len(places.tallies) - before

    def cannot_explain(self, denial: UnexplainedDenial, record: Record) -> None:
        count = record[0].count
        if tally := self._denials.get(denial):
            tally.count += count
        elif self._has_room(count):
            self._denials[denial] = _Count(count, _example(record))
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
        found = (Unexplained(*denial, tally.count, tally.example) for denial, tally in self._denials.items())
        return sorted(found, key=lambda each: (each.user or "", each.message))

    def _has_room(self, count: int) -> bool:
        self.omitted += count if self._entries >= MOST_ENTRIES else 0
        return self._entries < MOST_ENTRIES


def _nameless(need: RequiredRequest) -> UnexplainedDenial:
    """The server reads `pods//log` as a list, which no subresource has."""
    request = need.request
    one = request.resource.removesuffix("es" if request.resource.endswith("sses") else "s")
    return UnexplainedDenial(
        need.identity.user,
        f"the client sent no {one} name, so the server took its request for `{request}`. "
        "No rule would make that work: find out why the name is empty.",
    )


def _order(request: Request) -> tuple[str, ...]:
    verb, group, resource, subresource, name, namespace, url = request
    return url or "", group, resource, subresource, namespace, name, verb


def _example(record: Record) -> Example:
    entry, file, line = record
    if isinstance(entry, Event):
        text = f"{entry.verb} {entry.uri}" if entry.uri else str(request_of(entry))
        return Example(file, line, entry.time, text[:_EXAMPLE_LENGTH])
    return Example(file, line, None, " ".join(entry.text[:_EXAMPLE_LENGTH].split()))
