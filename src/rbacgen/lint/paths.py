"""Escalation paths: a subject that can act as another gains what that one holds."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.lint.exposure import Crowd, described, holders_by_reach
from rbacgen.lint.finding import Remark
from rbacgen.lint.privileges import (
    CLUSTER_ADMIN,
    POD_TEMPLATES,
    TOKENS,
    WORKLOADS,
    Granted,
    Privilege,
    Reach,
    privileges,
)
from rbacgen.lint.scene import SCENE_CHECKS, Holder, Scene, Written
from rbacgen.model.conditions import all_of
from rbacgen.model.matching import Permission, covers
from rbacgen.model.objects import ACCOUNTS, Key, Rule
from rbacgen.text import counted

_NAME = "escalation-path"
_TAKEOVERS = (CLUSTER_ADMIN, "bind", "escalate", "impersonate")
"""The privileges that lead to all the others, the gravest first."""
_GRAVEST_FIRST = (*_TAKEOVERS, "system-workloads", "create-token", "node-proxy", "read-secrets")
_IMPERSONATION = Rule(("impersonate",), ("",), ("serviceaccounts", "users", "groups"))
_WAYS = (*WORKLOADS, TOKENS, _IMPERSONATION, *POD_TEMPLATES)
_CREATE_SECRETS, _GET_SECRETS = (Permission(verb, "", "secrets") for verb in ("create", "get"))
_ACCOUNTS_OF = f"{ACCOUNTS}:"
_STEPS_SHOWN = 6

_Goal = tuple[str, bool]
"""The name of a privilege check, and whether the privilege reaches beyond an ordinary namespace."""
_Target = Key
"""Whom a move leads to. For an account, an empty namespace or name stands for any."""
_ANY_ACCOUNT = Key("ServiceAccount", "", "")


class _Move(NamedTuple):
    holder: Holder
    written: Written
    permission: Permission


class _Prize(NamedTuple):
    holder: Holder
    written: Written
    privilege: Privilege

    @property
    def added(self) -> bool:
        return self.holder.added or self.written.added


class _Route(NamedTuple):
    """The first move of a shortest way to a prize."""

    move: _Move
    becomes: Key
    length: int
    prize: _Prize


@SCENE_CHECKS.check(_NAME, "warning", "A subject can become an account that holds more")
def escalation_path(scene: Scene) -> Iterator[Remark]:
    moves = _moves(scene)
    prizes = _prizes(scene) if moves else {}
    settled: set[Key] = set()
    for goal in sorted(prizes, key=_rank):
        check, wide = goal
        holding = {**prizes.get((check, True), {}), **prizes[goal]}
        # A move across namespaces is a finding by itself; to be worth a second, it must lead to a takeover.
        routes = _routes(prizes[goal], moves, across=wide and check in _TAKEOVERS)
        if goal == (CLUSTER_ADMIN, True):
            settled.update(holding)
        alike: dict[tuple[Key, int, Key], list[Holder]] = {}
        for subject, (move, becomes, _, _) in routes.items():
            if subject not in settled and not any(key in holding for key in Identity.of(subject).keys):
                settled.add(subject)
                alike.setdefault((move.holder.binding.key, id(move.written), becomes), []).append(move.holder)
        yield from (_remark(Crowd(scene, _NAME, holders), routes) for holders in alike.values())


def may_be_on_a_path(rule: Rule) -> bool:
    """Whether the rule, or any part of it, could be a step or an end in some scope."""
    return bool(_ways(rule) or privileges(rule, "cluster", None))


def _rank(goal: _Goal) -> tuple[bool, int, str]:
    check, wide = goal
    return not wide, (*_GRAVEST_FIRST, check).index(check), check


def _moves(scene: Scene) -> dict[_Target, list[_Move]]:
    """All that the source adds, filed by whom they lead to."""
    moves: dict[_Target, list[_Move]] = {}
    for role, reach, holders in holders_by_reach(scene):
        # One of each will do, but the bootstrap policy's own holders count only with a rule that was added.
        ways: dict[tuple[_Target, bool], tuple[Written, Permission]] = {}
        for written in scene.written(role):
            for target, permission in _ways(written.rule):
                if reach == "cluster" or target.kind == "ServiceAccount":
                    ways.setdefault((target, written.added), (written, permission))
        for holder in holders:
            for (target, added), way in ways.items():
                if added or holder.added:
                    within = target._replace(namespace=holder.binding.namespace)
                    moves.setdefault(within, []).append(_Move(holder, *way))
    return moves


def _prizes(scene: Scene) -> dict[_Goal, dict[Key, _Prize]]:
    """Who holds each grave privilege, by the source's doing if there is a choice."""
    prizes: dict[_Goal, dict[Key, _Prize]] = {}
    for role, reach, holders in holders_by_reach(scene):
        worth: dict[tuple[str, bool], tuple[Written, Privilege]] = {}
        for written, privilege in scene.privileges(role, reach):
            check = privilege.check.name
            if _is_worth_reaching(privilege, reach):
                worth.setdefault((check, written.added), (written, privilege))
        for (check, _), source in worth.items():
            held = prizes.setdefault((check, reach != "namespace"), {})
            for holder in holders:
                prize = _Prize(holder, *source)
                if prize.added > held.setdefault(holder.subject, prize).added:
                    held[holder.subject] = prize
    return prizes


def _is_worth_reaching(privilege: Privilege, reach: Reach) -> bool:
    check = privilege.check.name
    grave = privilege.severity == "warning" and check != "wildcard"
    return grave and (reach != "namespace" or check in _TAKEOVERS)


@lru_cache(maxsize=4096)
def _ways(rule: Rule) -> tuple[tuple[_Target, Permission], ...]:
    """Whom a rule lets its holder become. A pod can run as any account of its namespace."""
    ways: dict[_Target, Permission] = {}
    for permission in Granted(rule, "namespace").of(*_WAYS):
        resource, name = permission.resource or "", permission.name or ""
        if resource.startswith("serviceaccounts"):
            ways.setdefault(_ANY_ACCOUNT._replace(name=name), permission)
        elif resource in ("users", "groups"):
            # With no name it is the impersonate privilege itself.
            if name:
                ways.setdefault(Key("User" if resource == "users" else "Group", "", name), permission)
        elif not name or permission.verb != "create":
            ways.setdefault(_ANY_ACCOUNT, permission)
    # The control plane writes an account's token into any secret that asks for it.
    if covers(rule, _CREATE_SECRETS) and covers(rule, _GET_SECRETS):
        ways.setdefault(_ANY_ACCOUNT, _CREATE_SECRETS)
    return tuple(ways.items())


def _routes(prizes: dict[Key, _Prize], moves: dict[_Target, list[_Move]], across: bool) -> dict[Key, _Route]:
    """Search backwards from the prizes. Each list of moves is read once, so the time is linear."""
    routes: dict[Key, _Route] = {}
    spent: set[_Target] = set()
    pending = deque((subject, 0, prize) for subject, prize in prizes.items())
    while pending:
        account, length, prize = pending.popleft()
        # Whoever runs pods in kube-system reaches the control plane's accounts, and is told so once.
        only_by_name = length == 0 and not prize.added
        for target in _targets(account):
            if target in spent or (not target.name and (only_by_name or not (across or target.namespace))):
                continue
            spent.add(target)
            for move in moves.get(target, ()):
                subject = move.holder.subject
                if subject not in routes and subject not in prizes:
                    routes[subject] = _Route(move, account, length + 1, prize)
                    pending.append((subject, length + 1, prize))
    return routes


def _targets(subject: Key) -> Sequence[_Target]:
    if subject.kind == "ServiceAccount":
        return subject, subject._replace(name=""), subject._replace(namespace=""), _ANY_ACCOUNT
    if subject.kind == "Group" and subject.name.startswith(_ACCOUNTS_OF):
        return subject, _ANY_ACCOUNT._replace(namespace=subject.name.removeprefix(_ACCOUNTS_OF)), _ANY_ACCOUNT
    return (subject,)


def _remark(crowd: Crowd, routes: dict[Key, _Route]) -> Remark:
    route = routes[crowd.first.subject]
    steps = [route]
    while len(steps) < min(route.length, _STEPS_SHOWN):
        steps.append(routes[steps[-1].becomes])
    chain = [
        f"{move.holder.subject} can {move.permission} {move.holder.scope} ({move.holder.binding.key}), "
        f"{'read a token from one, ' if move.permission == _CREATE_SECRETS else ''}and so act as {becomes}"
        for move, becomes, _, _ in steps
    ]
    if route.length > len(steps):
        chain.append(counted(route.length - len(steps), "more step"))
    last, goal, privilege = route.prize
    chain.append(f"{last.subject} holds {described(privilege.held)[0]} {last.scope} ({last.binding.key})")
    holder, written, _ = route.move
    item, origin = (
        (written.role, written.rule.origin) if written.added else (holder.binding, holder.binding.origin)
    )
    links = [(move.holder, move.written, [move.permission]) for move, *_ in steps]
    links.append((last, goal, list(privilege.held)))
    return Remark(
        item.key,
        origin,
        f"{crowd.names} can reach the {privilege.check.name} privilege of {last.subject}",
        (*crowd.facts, f"to {privilege.check.name} {last.scope}"),
        condition=all_of(who.condition & rule.condition_for(held) for who, rule, held in links),
        related=crowd.related,
        chain=tuple(chain),
        word=(route.move.permission.resource or "") if written.added else holder.binding.role_name,
    )
