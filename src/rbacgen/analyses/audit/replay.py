"""Put each request of a log to the policy."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from http import HTTPStatus

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.audit import context
from rbacgen.analyses.audit.decisions import DecisionCache
from rbacgen.analyses.audit.explain import Explainer
from rbacgen.analyses.audit.findings import RequiredRequest, Summary, UnexplainedDenial
from rbacgen.analyses.audit.later_checks import (
    LaterChecks,
    of_uid_and_extras,
    plain_impersonation,
    with_groups,
)
from rbacgen.analyses.audit.logs.events import (
    Annotations,
    Event,
    Impersonated,
    Status,
    UserInfo,
    allowed_by_another_authorizer,
    request_of,
)
from rbacgen.analyses.audit.logs.forbidden import refusals_in
from rbacgen.analyses.audit.logs.records import Message, Record
from rbacgen.analyses.audit.tally import Tally
from rbacgen.analyses.audit.usage import Usage
from rbacgen.analyses.audit.users import UserFilter
from rbacgen.model.matching import Request
from rbacgen.sources.views import View

_USERS_REMEMBERED = 10_000
_OTHER_USERS_NAMED = 1_000
_CREATED, _FORBIDDEN = int(HTTPStatus.CREATED), int(HTTPStatus.FORBIDDEN)
_FAILED, _INVALID = int(HTTPStatus.BAD_REQUEST), int(HTTPStatus.UNPROCESSABLE_ENTITY)
_NO_STATUS, _NO_ANNOTATIONS = Status(), Annotations()
# Some later checks give only the authorizer's reason, which is empty unless a bound role is missing.
_BARE_REFUSAL = re.compile(r"[^:]* is forbidden: ?(?:RBAC: .*)?")
_UNANSWERED = "the log holds no answer to this request, so it may have been made as another user"
_APPLY_CREATES = "an apply or update that makes the object is also checked as a create"
_WEBSOCKET = "a session over WebSocket takes create as well as get"
_CONSTRAINED = "constrained impersonation takes one permission on the identity and one on the request"
_PLAIN = "it acted as another user, and this release has no constrained impersonation"
_ALWAYS_CHECKED_AGAIN = frozenset({("certificatesigningrequests", "approval"), ("resourceclaims", "status")})


class Replay:
    """Each of `usages` hears what the checked users did. `others` hears the sources' other users."""

    def __init__(
        self, view: View, users: UserFilter, usages: Sequence[Usage] = (), others: Usage | None = None
    ) -> None:
        self.summary = Summary()
        self.tally = Tally()
        self.other_users: Counter[str] = Counter()
        self.refused_other_users: dict[str, bool] = {}
        """Unchecked users whom RBAC refused and the source would too, and whether a program's log said so."""
        self.lacks_groups = False
        """Whether an unchecked user came with no groups, of which a server always gives some."""
        self.unmet_impersonation: dict[str, Request] = {}
        """Checked users who acted as others, with the first permission for it that the source lacks."""
        self.perhaps_applied: set[str] = set()
        """What was patched by users who may also create it, with no status to tell whether they did."""
        self._users = users
        self._usages = usages
        self._others = others
        self._later = LaterChecks(view)
        self._explainer = Explainer(view, users, self._later)
        self._decide = DecisionCache(view.authorizer).allows
        self._allows: Callable[[Identity, Request], bool] = self._use if usages else self._decide
        self._checked = _identities_within(users)
        self._of_the_sources = _identities_within(UserFilter(view)) if others else self._checked

    def run(self, records: Iterable[Record]) -> None:
        summary = self.summary
        for record in records:
            entry = record[0]
            summary.requests += entry.count
            if isinstance(entry, Message):
                self._message(entry, record)
                continue
            # Every time is in UTC and to the microsecond, so they sort as text.
            if time := entry.time:
                if summary.first is None or time < summary.first:
                    summary.first = time
                time = entry.last_time or time
                if summary.last is None or time > summary.last:
                    summary.last = time
            self._event(entry, record)

    def _event(self, event: Event, record: Record) -> None:
        other = event.impersonated_user
        user = other.plain if other else event.user
        if not user.username:
            self.summary.unauthenticated += event.count
            return
        code = (event.response_status or _NO_STATUS).code
        identity = self._checked(user)
        actor = other and self._checked(event.user)
        is_constrained = other and actor and self._impersonation(event, actor, other, record)
        if identity is None:
            if is_constrained:
                self.summary.checked += event.count
            else:
                self._of_another_user(event, user, refused=code == _FORBIDDEN)
            return
        self.summary.checked += event.count
        request = request_of(event)
        if code == _FORBIDDEN:
            self._refused(event, identity, request, record)
            return
        if not self._allows(identity, request):
            self._lacks(event, RequiredRequest(identity, request), record)
        if request.subresource or code in (_CREATED, _INVALID, 0):
            self._checked_again(event, identity, request, code, record)

    def _checked_again(
        self, event: Event, identity: Identity, request: Request, code: int, record: Record
    ) -> None:
        if code == _CREATED and request.verb in ("patch", "update") and not request.subresource:
            self._require(
                event, RequiredRequest(identity, request._replace(verb="create"), _APPLY_CREATES), record
            )
        elif not code and request.verb == "patch" and not request.subresource:
            if self._usages and self._decide(identity, request._replace(verb="create")):
                self.perhaps_applied.add(request._replace(name="").permission.target)
        elif self._later.opens_a_websocket(request):
            create = RequiredRequest(identity, request._replace(verb="create"), _WEBSOCKET)
            # It counts as use in any release, since an upgrade would need it.
            if not self._allows(identity, create.request) and self._later.websocket_needs_create:
                self._lacks(event, create, record)
        elif code == _INVALID:
            self._explain(event, identity, request, record)
        elif code < _FAILED and (request.resource, request.subresource) in _ALWAYS_CHECKED_AGAIN:
            need = self._explainer.unmet_follow_up(context.in_event(event, identity, request))
            if need:
                self._lacks(event, need, record)

    def _require(self, event: Event, need: RequiredRequest, record: Record) -> None:
        if not self._allows(need.identity, need.request):
            self._lacks(event, need, record)

    def _lacks(self, event: Event, need: RequiredRequest, record: Record) -> None:
        """Account for what the cluster let through and the source would not."""
        if allowed_by_another_authorizer(event):
            self.summary.other_authorizers += 0 if need.why else event.count
        elif event.stage == "RequestReceived" and not need.why:
            self.tally.lacks(need._replace(why=_UNANSWERED), record)
        else:
            self.tally.lacks(need, record)

    def _refused(self, event: Event, identity: Identity, request: Request, record: Record) -> None:
        decision = (event.annotations or _NO_ANNOTATIONS).decision
        message = (event.response_status or _NO_STATUS).message or ""
        # An event that names the impersonated user got past impersonation, whatever was trimmed from it.
        if decision == "forbid" or (event.impersonated_user and not (decision or message)):
            self._settle([RequiredRequest(identity, request)], record)
            return
        # With no decision, impersonation was refused, and the request itself was never put to anyone.
        if decision is not None:
            self._require(event, RequiredRequest(identity, request), record)
        if self._explain(event, identity, request, record):
            return
        if decision is None:
            why = "a request was refused before authorization, as one is for lack of `impersonate`"
            self._settle(
                [UnexplainedDenial(identity.user, f"{why}, and the event does not say more")], record
            )
        elif _BARE_REFUSAL.fullmatch(message):
            create = request._replace(verb="create")
            if request.verb in ("patch", "update") and not request.subresource:
                self._settle([RequiredRequest(identity, create, _APPLY_CREATES)], record)
            elif self._later.opens_a_websocket(request):
                self._settle([RequiredRequest(identity, create, _WEBSOCKET)], record)

    def _explain(self, event: Event, identity: Identity, request: Request, record: Record) -> bool:
        """Whether the answer's message holds a refusal by RBAC."""
        if refusals := refusals_in((event.response_status or _NO_STATUS).message or ""):
            around = context.in_event(event, identity, request)
            self._settle([each for one in refusals for each in self._explainer.explain(one, around)], record)
        return bool(refusals)

    def _message(self, message: Message, record: Record) -> None:
        around = context.in_text(message.text)
        outcomes = [each for one in message.refusals for each in self._explainer.explain(one, around)]
        if ours := [each for each in outcomes if self._is_ours(each)]:
            self.summary.checked += 1
            self._settle(ours, record)
            return
        first = outcomes[0]
        if isinstance(first, RequiredRequest):
            self._pass_over(first.identity.user, 1, refused=True)
            self._note_refusal(first.identity, first.request, in_own_log=True)
        else:
            self._pass_over(first.user or "", 1, refused=True)

    def _is_ours(self, outcome: RequiredRequest | UnexplainedDenial) -> bool:
        if isinstance(outcome, RequiredRequest):
            return self._users.covers(outcome.identity)
        return outcome.user is None or self._users.covers(Identity.authenticated(outcome.user))

    def _settle(self, outcomes: Iterable[RequiredRequest | UnexplainedDenial], record: Record) -> None:
        """Account for one request that the cluster's RBAC refused."""
        all_met = True
        for outcome in outcomes:
            if isinstance(outcome, UnexplainedDenial):
                self.tally.cannot_explain(outcome, record)
            elif any(
                self._use(outcome.identity, each, refused=True)
                for each in (outcome.request, *outcome.alternatives)
            ):
                continue
            else:
                self.tally.lacks(outcome, record)
            all_met = False
        self.summary.refused_but_allowed += record[0].count if all_met else 0

    def _use(self, identity: Identity, request: Request, *, refused: bool = False) -> bool:
        allowed = self._decide(identity, request)
        for usage in self._usages if allowed else ():
            if usage.counts_refusals or not refused:
                usage.record(identity, request)
        return allowed

    def _impersonation(self, event: Event, actor: Identity, user: Impersonated, record: Record) -> bool:
        """Whether it was checked. Only a constrained one is: any authorizer may have allowed a plain one."""
        request, name = request_of(event), user.username
        constraint = event.authentication_metadata and event.authentication_metadata.impersonation_constraint
        logged = self._later.constrained(constraint, name, request) if constraint else ()
        found = (logged, (plain_impersonation(name),), *self._later.constrained_ways(name, request))
        ways = [
            (*with_groups(way, name, user.groups or ()), *of_uid_and_extras(way[0].verb, user))
            for way in found
            if way
        ]
        met = [way for way in ways if all(self._decide(actor, each) for each in way)]
        lacking = [each for way in met or ways[:1] for each in way if not self._allows(actor, each)]
        if constraint:
            for each in lacking:
                self.tally.lacks(RequiredRequest(actor, each, _CONSTRAINED if logged else _PLAIN), record)
        elif lacking and len(self.unmet_impersonation) < _OTHER_USERS_NAMED:
            self.unmet_impersonation.setdefault(actor.user, lacking[0])
        return bool(constraint)

    def _of_another_user(self, event: Event, user: UserInfo, *, refused: bool) -> None:
        self._pass_over(user.username, event.count, refused=refused)
        self.lacks_groups |= not user.groups
        if refused and (event.annotations or _NO_ANNOTATIONS).decision != "allow":
            self._note_refusal(_identity(user), request_of(event), in_own_log=False)
        if self._others and (holder := self._of_the_sources(user)):
            self._others.record(holder, request_of(event))

    def _pass_over(self, user: str, count: int, *, refused: bool) -> None:
        self.summary.other_users += count
        self.summary.other_users_refused += count if refused else 0
        if user in self.other_users or len(self.other_users) < _OTHER_USERS_NAMED:
            self.other_users[user] += count

    def _note_refusal(self, identity: Identity, request: Request, *, in_own_log: bool) -> None:
        if identity.user in self.other_users and not self._decide(identity, request):
            self.refused_other_users[identity.user] = in_own_log or self.refused_other_users.get(
                identity.user, False
            )


def _identity(user: UserInfo) -> Identity:
    # The server lists every group, the implicit ones too. Only a trimmed event lists none.
    return Identity(user.username, user.groups) if user.groups else Identity.authenticated(user.username)


def _identities_within(users: UserFilter) -> Callable[[UserInfo], Identity | None]:
    @lru_cache(_USERS_REMEMBERED)
    def identity_of(user: UserInfo) -> Identity | None:
        identity = _identity(user)
        return identity if users.covers(identity) else None

    return identity_of
