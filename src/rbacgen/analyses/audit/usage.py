"""What was done through each binding, in memory that follows the answer and not the log."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rbacgen.access.authorizer import Authorizer, Identity
from rbacgen.access.grants import BoundSubject, scopes_of
from rbacgen.analyses.audit.decisions import REMEMBERED, listed_names
from rbacgen.analyses.audit.tally import MOST_NAMES
from rbacgen.model.matching import Request
from rbacgen.model.objects import Key

ANOTHER_NAME = "\0"
"""Stands for the names that no rule lists."""


class Usage:
    """Every binding that allows a request counts as used, or two that overlap could both be removed.

    Given `only`, it serves to shrink those bindings: it keeps namespaces apart, and a few names if asked,
    and it leaves out what the cluster refused.
    """

    def __init__(
        self, authorizer: Authorizer, only: Sequence[BoundSubject] | None = None, *, by_name: bool = False
    ) -> None:
        self.counts_refusals = only is None
        self._table = authorizer.table
        self._only = None if only is None else {(each.subject, each.binding.key) for each in only}
        self._by_name = by_name
        self._names = listed_names(authorizer.rbac)
        self._namespaces = {binding.namespace for binding in authorizer.rbac.bindings}
        self._seen: set[tuple[Identity, Request]] = set()
        self._uses: dict[tuple[Key, Key, Key], dict[Request, set[str]]] = defaultdict(dict)

    def record(self, identity: Identity, request: Request) -> None:
        verb, group, resource, subresource, name, namespace, url = request
        if not (self._by_name or name in self._names):
            name = ANOTHER_NAME
        if self._only is None and namespace not in self._namespaces:
            namespace = ""
        request = Request(verb, group, resource, subresource, name, namespace, url)
        if (identity, request) in self._seen:
            return
        if len(self._seen) >= REMEMBERED:
            self._seen.clear()
        self._seen.add((identity, request))
        for bound in self._table.bindings_in(identity.keys, scopes_of(request)):
            wanted = self._only is None or (bound.subject, bound.binding.key) in self._only
            if wanted and next(self._table.through(bound).allowing(request), None):
                place = request._replace(name="", namespace="" if self._only is None else namespace)
                names = self._uses[bound.subject, bound.binding.key, bound.role].setdefault(place, set())
                has_room = name in self._names or name in names or len(names) < MOST_NAMES
                names.add(name if has_room else ANOTHER_NAME)

    def through(self, bound: BoundSubject) -> dict[Request, set[str]]:
        """The requests without their names, and the names of each."""
        return self._uses.get((bound.subject, bound.binding.key, bound.role), {})

    def by_role(self) -> Iterator[tuple[Key, Request]]:
        """Each request, with the bound role that allowed it."""
        for (_, _, role), requests in self._uses.items():
            for request, names in requests.items():
                yield from ((role, request._replace(name=name)) for name in names)
