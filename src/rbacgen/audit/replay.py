"""Put each request of a log to the policy."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from http import HTTPStatus

from rbacgen.access.authorizer import Identity
from rbacgen.audit import clues
from rbacgen.audit.concern import Concern
from rbacgen.audit.events import (
    Annotations,
    Event,
    Status,
    UserInfo,
    allowed_by_another_authorizer,
    request_of,
)
from rbacgen.audit.explain import Explainer
from rbacgen.audit.findings import Need, Puzzle, Summary
from rbacgen.audit.forbidden import refusals_in
from rbacgen.audit.judge import Judge
from rbacgen.audit.ledger import Ledger
from rbacgen.audit.records import Message, Record
from rbacgen.model.matching import Request
from rbacgen.model.objects import user_key
from rbacgen.sources import View

_USERS_REMEMBERED = 10_000
_OTHER_USERS_NAMED = 1_000
_CREATED, _FORBIDDEN = int(HTTPStatus.CREATED), int(HTTPStatus.FORBIDDEN)
_NO_STATUS, _NO_ANNOTATIONS = Status(), Annotations()
# Some later checks give only the authorizer's reason, which is empty unless a bound role is missing.
_BARE_REFUSAL = re.compile(r"[^:]* is forbidden: ?(?:RBAC: .*)?")
_STREAMS = ("attach", "exec", "portforward")
_UNANSWERED = "the log holds no answer to this request, so it may have been made as another user"
_APPLY_CREATES = "an apply or update that makes the object is also checked as a create"


class Replay:
    def __init__(self, view: View, concern: Concern, *, record_use: bool) -> None:
        self.summary = Summary()
        self.ledger = Ledger()
        self.judge = Judge(view, record_use=record_use)
        self.bystanders = Judge(view, record_use=record_use)
        """For the use that `--user` leaves out, since a role may be shared."""
        self.other_users: Counter[str] = Counter()
        self._concern = concern
        self._explainer = Explainer(view, concern)
        self._concerned = _identities_within(concern)
        self._bystander = _identities_within(Concern(view)) if record_use and concern.patterns else None

    def run(self, records: Iterable[Record]) -> None:
        summary = self.summary
        for record in records:
            entry = record[0]
            summary.requests += 1
            if isinstance(entry, Message):
                self._message(entry, record)
                continue
            # The server writes every time in UTC and to the microsecond, so they sort as text.
            if time := entry.time:
                if summary.last is None or time > summary.last:
                    summary.last = time
                if summary.first is None or time < summary.first:
                    summary.first = time
            self._event(entry, record)

    def _event(self, event: Event, record: Record) -> None:
        user = event.impersonated_user or event.user
        if not user.username:
            self.summary.unauthenticated += 1
            return
        code = (event.response_status or _NO_STATUS).code
        if event.impersonated_user:
            self._use_impersonation(event.user, user)
        identity = self._concerned(user)
        if identity is None:
            self._pass_over(user.username, refused=code == _FORBIDDEN)
            if self._bystander and (bystander := self._bystander(user)):
                self.bystanders.allows(bystander, request_of(event))
            return
        self.summary.checked += 1
        request = request_of(event)
        if code == _FORBIDDEN:
            self._refused(event, identity, request, record)
            return
        self._require(event, identity, request, record)
        if code == _CREATED and request.verb in ("patch", "update") and not request.subresource:
            create = request._replace(verb="create")
            if not (self.judge.allows(identity, create) or allowed_by_another_authorizer(event)):
                self.ledger.lacks(Need(identity, create, _APPLY_CREATES), record)
        elif request.subresource in _STREAMS and request.verb == "get":
            # Only newer servers ask for `create` on a WebSocket, so it counts as use but not as a lack.
            self.judge.allows(identity, request._replace(verb="create"))

    def _require(self, event: Event, identity: Identity, request: Request, record: Record) -> None:
        if self.judge.allows(identity, request):
            return
        if allowed_by_another_authorizer(event):
            self.summary.other_authorizers += 1
        else:
            why = _UNANSWERED if event.stage == "RequestReceived" else ""
            self.ledger.lacks(Need(identity, request, why), record)

    def _refused(self, event: Event, identity: Identity, request: Request, record: Record) -> None:
        decision = (event.annotations or _NO_ANNOTATIONS).decision
        message = (event.response_status or _NO_STATUS).message or ""
        # An event that names the impersonated user got past impersonation, whatever was trimmed from it.
        if decision == "forbid" or (event.impersonated_user and not (decision or message)):
            if self.judge.allows(identity, request):
                self.summary.refused_but_allowed += 1
            else:
                self.ledger.lacks(Need(identity, request), record)
            return
        # With no decision, impersonation was refused, and the request itself was never put to anyone.
        if decision is not None:
            self._require(event, identity, request, record)
        if refusals := refusals_in(message):
            around = clues.in_event(event, identity, request)
            self._settle([each for one in refusals for each in self._explainer.explain(one, around)], record)
        elif decision is None:
            why = "a request was refused before authorization, as one is for lack of `impersonate`"
            self._settle([Puzzle(identity.user, f"{why}, and the event does not say more")], record)
        elif _BARE_REFUSAL.fullmatch(message):
            if request.verb in ("patch", "update") and not request.subresource:
                self._settle([Need(identity, request._replace(verb="create"), _APPLY_CREATES)], record)
            elif request.verb == "get" and request.subresource in _STREAMS:
                why = "a session over WebSocket takes create as well as get"
                self._settle([Need(identity, request._replace(verb="create"), why)], record)

    def _message(self, message: Message, record: Record) -> None:
        around = clues.in_text(message.text)
        outcomes = [each for one in message.refusals for each in self._explainer.explain(one, around)]
        if ours := [each for each in outcomes if self._is_ours(each)]:
            self.summary.checked += 1
            self._settle(ours, record)
        else:
            first = outcomes[0]
            self._pass_over(
                first.identity.user if isinstance(first, Need) else first.user or "", refused=True
            )

    def _is_ours(self, outcome: Need | Puzzle) -> bool:
        if isinstance(outcome, Need):
            return self._concern.covers(outcome.identity)
        return outcome.user is None or self._concern.covers(Identity.authenticated(outcome.user))

    def _settle(self, outcomes: Iterable[Need | Puzzle], record: Record) -> None:
        """Account for one request that the cluster's RBAC refused."""
        all_met = True
        for outcome in outcomes:
            if isinstance(outcome, Puzzle):
                self.ledger.cannot_explain(outcome, record)
            elif any(
                self.judge.allows(outcome.identity, r) for r in (outcome.request, *outcome.alternatives)
            ):
                continue
            else:
                self.ledger.lacks(outcome, record)
            all_met = False
        self.summary.refused_but_allowed += all_met

    def _use_impersonation(self, actor: UserInfo, played: UserInfo) -> None:
        """The event does not say which authorizer let it happen, so it counts as use but never as a lack."""
        if identity := self._concerned(actor):
            kind, namespace, name = user_key(played.username)
            self.judge.allows(identity, Request("impersonate", "", f"{kind.lower()}s", "", name, namespace))

    def _pass_over(self, user: str, *, refused: bool) -> None:
        self.summary.other_users += 1
        self.summary.other_users_refused += refused
        if user in self.other_users or len(self.other_users) < _OTHER_USERS_NAMED:
            self.other_users[user] += 1


def _identities_within(concern: Concern) -> Callable[[UserInfo], Identity | None]:
    @lru_cache(_USERS_REMEMBERED)
    def identity_of(user: UserInfo) -> Identity | None:
        # The server lists every group, the implicit ones too. Only a trimmed event lists none.
        name, groups = user.username, user.groups
        identity = Identity(name, groups) if groups else Identity.authenticated(name)
        return identity if concern.covers(identity) else None

    return identity_of
