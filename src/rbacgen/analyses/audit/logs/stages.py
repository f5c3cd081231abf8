"""One event for each request, though a log may hold several stages of it, or none but the first."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from rbacgen.analyses.audit.logs.records import Message, Record

WINDOW = 10_000
"""How many requests are remembered at the least: unanswered, still streaming, and finished."""


class _Recent:
    """A set that forgets its older half when it is full."""

    def __init__(self) -> None:
        self.new: set[int] = set()
        self.old: set[int] = set()

    def add(self, key: int) -> None:
        if len(self.new) >= WINDOW:
            self.old, self.new = self.new, set()
        self.new.add(key)


def once_each(records: Iterable[Record]) -> Iterator[Record]:
    """The first answered stage of each request. Messages pass through.

    `RequestReceived` knows nothing of impersonation or of the decision, so it stands in only where no
    answer follows. A watch ends long after it starts, so open ones are remembered apart from the rest.
    """
    unanswered: OrderedDict[int, Record] = OrderedDict()
    streaming, finished = _Recent(), _Recent()
    for record in records:
        event = record[0]
        if isinstance(event, Message) or not event.audit_id:
            yield record
            continue
        # A client can choose its own auditID, so the ID alone must not hide another request.
        key = hash((event.audit_id, event.verb, event.uri, event.user.username))
        if key in finished.new or key in finished.old:
            continue
        counted = key in streaming.new or key in streaming.old
        if event.stage == "RequestReceived":
            if not counted:
                unanswered[key] = record
            if len(unanswered) > WINDOW:
                key, oldest = unanswered.popitem(last=False)
                finished.add(key)
                yield oldest
            continue
        if unanswered:
            unanswered.pop(key, None)
        if counted:
            streaming.new.discard(key)
            streaming.old.discard(key)
        (streaming if event.stage == "ResponseStarted" else finished).add(key)
        if not counted:
            yield record
    yield from unanswered.values()
