"""Escalation paths: a subject that can become another account gains what that account holds."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rbacgen.access.authorizer import ACCOUNTS, Identity
from rbacgen.lint.exposure import Crowd, described, holders_by_reach
from rbacgen.lint.finding import Remark
from rbacgen.lint.privileges import CLUSTER_ADMIN, POD_TEMPLATES, TOKENS, WORKLOADS, Granted, Privilege
from rbacgen.lint.scene import SCENE_CHECKS, Holder, Scene, Written
from rbacgen.model.conditions import all_of
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Key, Rule
from rbacgen.text import counted

_NAME = "escalation-path"
_TAKEOVERS = (CLUSTER_ADMIN, "bind", "escalate", "impersonate")
"""The privileges that lead to all the others, the gravest first."""
_WAYS = (*WORKLOADS, TOKENS, Rule(("impersonate",), ("",), ("serviceaccounts",)), *POD_TEMPLATES)
_ACCOUNTS_OF = f"{ACCOUNTS}:"
_STEPS_SHOWN = 6

_Goal = tuple[str, bool]
"""The name of a privilege check, and whether the privilege reaches beyond an ordinary namespace."""
_Target = tuple[str, str]
"""A namespace and the name of an account. An empty one stands for any."""


class _Move(NamedTuple):
    holder: Holder
    written: Written
    permission: Permission


class _Prize(NamedTuple):
    holder: Holder
    written: Written
    privilege: Privilege


class _Route(NamedTuple):
    """The first move of a shortest way to a prize."""

    move: _Move
    becomes: Key
    length: int
    prize: _Prize


@SCENE_CHECKS.check(_NAME, "warning", "A subject can become an account that holds more")
def escalation_path(scene: Scene) -> Iterator[Remark]:
    moves, prizes = _moves_and_prizes(scene)
    settled: set[Key] = set()
    for goal in sorted(prizes, key=_rank) if moves else ():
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


def _rank(goal: _Goal) -> tuple[bool, int, str]:
    check, wide = goal
    return not wide, _TAKEOVERS.index(check) if check in _TAKEOVERS else len(_TAKEOVERS), check


def _moves_and_prizes(scene: Scene) -> tuple[dict[_Target, list[_Move]], dict[_Goal, dict[Key, _Prize]]]:
    """All that the source adds of either, with the moves filed by whom they lead to."""
    moves: dict[_Target, list[_Move]] = {}
    prizes: dict[_Goal, dict[Key, _Prize]] = {}
    for role, reach, holders in holders_by_reach(scene):
        # One of each will do, but the bootstrap policy's own holders count only with a rule that was added.
        ways: dict[tuple[str, bool], tuple[Written, Permission]] = {}
        for written in scene.written(role):
            for name, permission in _ways(written.rule):
                ways.setdefault((name, written.added), (written, permission))
        worth: dict[tuple[str, bool], tuple[Written, Privilege]] = {}
        for written, privilege in scene.privileges(role, reach):
            check = privilege.check.name
            if (
                privilege.severity == "warning"
                and check != "wildcard"
                and (reach != "namespace" or check in _TAKEOVERS)
            ):
                worth.setdefault((check, written.added), (written, privilege))
        for holder in holders:
            for (name, added), way in ways.items():
                if added or holder.added:
                    moves.setdefault((holder.binding.namespace, name), []).append(_Move(holder, *way))
            for (check, added), prize in worth.items():
                if added or holder.added:
                    held = prizes.setdefault((check, reach != "namespace"), {})
                    held.setdefault(holder.subject, _Prize(holder, *prize))
    return moves, prizes


@lru_cache(maxsize=4096)
def _ways(rule: Rule) -> tuple[tuple[str, Permission], ...]:
    """How a rule lets its holder become accounts, by their names. A pod can run as any in its namespace."""
    ways: dict[str, Permission] = {}
    for permission in Granted(rule, "namespace").of(*_WAYS):
        if (permission.resource or "").startswith("serviceaccounts"):
            ways.setdefault(permission.name or "", permission)
        elif permission.name is None or permission.verb != "create":
            ways.setdefault("", permission)
    return tuple(ways.items())


def _routes(prizes: dict[Key, _Prize], moves: dict[_Target, list[_Move]], across: bool) -> dict[Key, _Route]:
    """Search backwards from the prizes. Each list of moves is read once, so the time is linear."""
    routes: dict[Key, _Route] = {}
    spent: set[_Target] = set()
    pending = deque((subject, 0, prize) for subject, prize in prizes.items())
    while pending:
        account, length, prize = pending.popleft()
        for target in _targets(account):
            if target in spent or not (across or target[0]):
                continue
            spent.add(target)
            for move in moves.get(target, ()):
                subject = move.holder.subject
                if subject not in routes and subject not in prizes:
                    routes[subject] = _Route(move, account, length + 1, prize)
                    pending.append((subject, length + 1, prize))
    return routes


def _targets(subject: Key) -> Sequence[_Target]:
    kind, namespace, name = subject
    if kind == "ServiceAccount":
        return (namespace, name), (namespace, ""), ("", name), ("", "")
    if kind == "Group" and name.startswith(_ACCOUNTS_OF):
        return (name.removeprefix(_ACCOUNTS_OF), ""), ("", "")
    return ()


def _remark(crowd: Crowd, routes: dict[Key, _Route]) -> Remark:
    route = routes[crowd.first.subject]
    steps = [route]
    while len(steps) < min(route.length, _STEPS_SHOWN):
        steps.append(routes[steps[-1].becomes])
    chain = [
        f"{move.holder.subject} can {move.permission} {move.holder.scope} ({move.holder.binding.key}), "
        f"and so act as {becomes}"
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
