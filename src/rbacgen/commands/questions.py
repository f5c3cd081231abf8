"""`can-i` and `who-can`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rbacgen.access.authorizer import Grant, Identity
from rbacgen.access.grants import EVERYTHING, BoundSubject, scopes_of
from rbacgen.access.holdings import access_in, allowing_in_part
from rbacgen.access.members import Members
from rbacgen.access.questions import Question, interpret, release_notes
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import Key, Rule, user_key
from rbacgen.model.origin import Origin
from rbacgen.model.permission_set import PermissionSet
from rbacgen.result import Result
from rbacgen.sources.views import View

if TYPE_CHECKING:
    from rbacgen.access.escalation import Chain, Cut, Goal


@dataclass(frozen=True)
class Answer(Result):
    allowed: bool
    question: Question
    identity: Identity
    grant: Grant | None
    """None for a no, for a chain, and for a member of `system:masters`."""
    near_misses: Sequence[str]
    chain: Chain | None
    """How it is reached, if it is only allowed indirectly."""

    def __bool__(self) -> bool:
        return self.allowed

    @property
    def _is_negative(self) -> bool:
        return not self.allowed

    @property
    def _is_undecided(self) -> bool:
        return _could_change(self.doubts, [self.allowed])

    def _report(self) -> dict[str, Any]:
        return {
            "allowed": self.allowed,
            **self.identity._asdict(),
            **self.question.as_json(),
            "grant": self.grant and self.grant.as_json(),
            "nearMisses": self.near_misses,
            "chain": self.chain and self.chain.as_json(),
        }


@dataclass(frozen=True)
class Answers(Result):
    answers: Sequence[bool]

    @property
    def _is_undecided(self) -> bool:
        return _could_change(self.doubts, self.answers)

    def _report(self) -> dict[str, Any]:
        return {"answers": self.answers}


def _could_change(doubts: Sequence[Diagnostic], answers: Sequence[bool]) -> bool:
    """RBAC only allows, so more of it leaves a yes as it is."""
    return any(not (each.only_adds and all(answers)) for each in doubts)


class Holder(NamedTuple):
    """Somebody who may, and why: a subject of the grant's binding, or a member of one."""

    subject: Key
    grant: Grant
    listed: Origin
    """Of the binding's entry for the grant's subject."""

    @property
    def via(self) -> Key | None:
        """The group through which a member holds it."""
        return None if self.subject == self.grant.subject else self.grant.subject

    def as_json(self) -> dict[str, Any]:
        return self.grant.as_json(self.listed) | {
            "subject": str(self.subject),
            "via": self.via and str(self.via),
        }


@dataclass(frozen=True)
class Holders(Result):
    question: Question | None
    """None where it asks for any access in `namespace`."""
    namespace: str
    holders: Sequence[Holder]
    chains: Sequence[tuple[Key, Chain]]
    """Those who may only indirectly, each with a shortest chain. A member has the chain of a group."""
    unlisted: int
    """How many more subjects may in some namespace, or for some names."""
    cuts: Sequence[Cut] = ()
    """With `indirectly`: what to take away first."""

    @property
    def subjects(self) -> list[Key]:
        return sorted({*(each.subject for each in self.holders), *(subject for subject, _ in self.chains)})

    def _report(self) -> dict[str, Any]:
        anything = dict.fromkeys(("group", "resource", "name", "url")) | {
            "verb": "",
            "namespace": self.namespace,
        }
        return {
            **(self.question.as_json() if self.question else {"request": anything, "notes": []}),
            "subjects": list(map(str, self.subjects)),
            "grants": [each.as_json() for each in self.holders],
            "chains": [{**chain.as_json(), "subject": str(subject)} for subject, chain in self.chains],
            "cuts": [cut.as_json() for cut in self.cuts],
        }


def can_i(
    view: View,
    verb: str,
    resource: str,
    name: str = "",
    *,
    user: str,
    groups: Iterable[str] = (),
    namespace: str = "",
    subresource: str = "",
    indirectly: bool = False,
) -> Answer:
    """Whether a user may make a request, and why. `indirectly` also counts a chain of steps."""
    identity = Identity.authenticated(user, groups)
    if joined := [each.name for each in view.members().groups_of(user_key(user))]:
        identity = identity._replace(groups=tuple(dict.fromkeys((*joined, *identity.groups))))
    question = _question(view, verb, resource, name, namespace, subresource)
    allowed, grant = view.authorizer.decide(identity, question.request)
    chain, acting, said = None, set(identity.keys), view.diagnostics
    if indirectly and not allowed:
        from rbacgen.access.escalation import Goal
        from rbacgen.sources.reach import escalation_graph

        graph = escalation_graph(view, all_settings=False)
        reached = graph.reached_from(identity)
        chain = reached.chain(Goal.of(question.request))
        acting.update(reached.subjects)
        said += () if chain else tuple(graph.accepted)
    if allowed or chain:
        return Answer(True, question, identity, grant, [], chain, diagnostics=view.diagnostics)
    scopes = scopes_of(question.request)
    unknown = view.unknown_roles(lambda e: e.subject in acting and (indirectly or e.namespace in scopes))
    misses, said = view.near_misses(identity, question.request), view.options.judged(*said, *unknown)
    return Answer(False, question, identity, None, misses, None, diagnostics=said)


def can_i_batch(view: View, reviews: str | Path) -> Answers:
    """Answer a file of SubjectAccessReviews, one a line, taking each literally. `-` is stdin."""
    from rbacgen.sources.read.reviews import read_reviews
    from rbacgen.support.disk import STDIN_NAME, decode, read_bytes, read_stream, stdin

    name = STDIN_NAME if reviews == "-" else str(reviews)
    text = decode(read_stream(stdin(), name) if reviews == "-" else read_bytes(Path(reviews)))
    allows, lacks_roles = view.authorizer.allows, bool(view.unknown_roles())
    answers: list[bool] = []
    refused: set[tuple[Key, str]] = set()
    for identity, request in read_reviews(text, name):
        answers.append(allowed := allows(identity, request))
        if lacks_roles and not allowed:
            refused.update((key, scope) for key in identity.keys for scope in scopes_of(request))
    unknown = view.unknown_roles(lambda each: (each.subject, each.namespace) in refused)
    return Answers(answers, diagnostics=view.options.judged(*view.diagnostics, *unknown))


def who_can(
    view: View,
    verb: str = "",
    resource: str = "",
    name: str = "",
    *,
    namespace: str = "",
    subresource: str = "",
    anywhere: bool = False,
    indirectly: bool = False,
    members: Members | None = None,
) -> Holders:
    """Who may make a request. With no verb and no resource, who has any access in the namespace.

    `anywhere` adds those who may in some namespace, or for some names.
    """
    table, given, members = view.authorizer.table, members or Members(), view.members(members)
    if verb or resource:
        question = _question(view, verb, resource, name, namespace, subresource)
        found = list(table.allowing(question.request))
        whole = {(bound.subject, bound.binding.key) for bound, _ in found}
        in_part = allowing_in_part(table, question.request, view.catalogue)
        others = [each for each in in_part if (each[0].subject, each[0].binding.key) not in whole]
    elif namespace:
        question, found, others = None, list(access_in(table, namespace, view.catalogue)), []
    else:
        raise RbacgenError(
            "there is no question", "Give VERB and RESOURCE, or -n NAMESPACE for any access there."
        )
    holders = sorted(_holders(view, found + others if anywhere else found, members), key=_order)
    direct = {each.subject for each in holders}
    chains: list[tuple[Key, Chain]] = []
    cuts, said = [], view.diagnostics
    if indirectly:
        from rbacgen.sources.reach import ways_to

        ways = ways_to(view, _goal(question, namespace, anywhere), members)
        chains = [each for each in ways.chains.items() if each[0] not in direct]
        cuts, said = ways.cuts, (*said, *ways.accepted)
    unlisted = {bound.subject for bound, _ in others} - direct - {subject for subject, _ in chains}
    place = question.request.namespace if question else namespace
    unknown = view.unknown_roles(lambda each: anywhere or indirectly or each.namespace in ("", place))
    said = view.options.judged(*said, *unknown, *given.misspelt(table))
    return Holders(question, namespace, holders, chains, len(unlisted), cuts, diagnostics=said)


def _question(view: View, verb: str, resource: str, name: str, namespace: str, subresource: str) -> Question:
    rules = (rule for role in view.rbac.roles for rule in role.rules)
    catalogue = view.catalogue if view.release else view.catalogue.with_newer()
    question = interpret(verb, resource, name, namespace, catalogue, subresource=subresource, rules=rules)
    return question._replace(notes=(*question.notes, *release_notes(question.request, view.release)))


def _holders(view: View, found: Iterable[tuple[BoundSubject, Rule]], members: Members) -> Iterator[Holder]:
    for bound, rule in found:
        grant = view.authorizer.grant(bound, rule)
        for subject in (bound.subject, *members.users_in(bound.subject)):
            yield Holder(subject, grant, bound.origin)


def _order(holder: Holder) -> tuple[object, ...]:
    return holder.subject, holder.grant.binding.namespace, holder.grant.binding.name


def _goal(question: Question | None, namespace: str, anywhere: bool) -> Goal:
    from rbacgen.access.escalation import Goal

    if question and not anywhere:
        return Goal.of(question.request)
    wanted = PermissionSet([question.request.permission.as_rule()]) if question else EVERYTHING
    place = question.request.namespace if question else namespace
    return Goal(wanted, within=(place,) if place else ())
