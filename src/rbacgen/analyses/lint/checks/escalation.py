"""Chains of the escalation graph that are worth a finding of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import Chain, Edge, Held, Reaching, Step, steps
from rbacgen.access.escalation.chains import is_subject
from rbacgen.access.escalation.edges import Holding
from rbacgen.access.grants import BoundSubject
from rbacgen.access.privileges import CLUSTER_ADMIN, SUMMARIES, WILDCARD, scope_of
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext, role_of
from rbacgen.analyses.lint.finding import Finding
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, all_of, any_of
from rbacgen.model.objects import MASTERS_GROUP, Binding, Key
from rbacgen.model.permission_set import SourcedRule
from rbacgen.support.text import counted, scope_in_words

_NAME = "escalation-path"
_TAKEOVERS = (CLUSTER_ADMIN, "bind", "escalate", "impersonate")
"""The privileges that lead to all the others, the gravest first."""
_GRAVE = (*_TAKEOVERS, "system-workloads", "create-token", "node-proxy", "read-secrets", "admission-control")
_GRAVEST_FIRST = tuple(dict.fromkeys((*_GRAVE, "approve-certificates", *SUMMARIES)))
_STEPS_SHOWN = 6
_INTO_ACCOUNTS = tuple(
    step
    for step in steps.STEPS
    if step.target.namespace == steps.HERE and step.target.kind in (steps.NEW_POD, "ServiceAccount")
)


class _Goal(NamedTuple):
    """They sort with the gravest first."""

    confined: bool
    """Whether the privilege is held only in an ordinary namespace."""
    rank: int
    builtin: bool
    """Whether it is the built-in policy that gives it."""

    @property
    def check(self) -> str:
        return _GRAVEST_FIRST[self.rank]


_Ends = dict[Key, list[Held]]


@SOURCE_CHECKS.check(_NAME, "warning", "A subject can become an account that holds more")
def escalation_path(context: LintContext) -> Iterator[Finding]:
    """A subject can act as another, and so reach a privilege that it lacks: it runs a pod as that account,
    makes its token, impersonates it, or takes any other step that proofs know. Move the powerful account
    to a namespace of its own. Only the gravest end is reported for each subject, and a waiver on any
    first step towards it answers it. A step that is a privilege by itself is left to that check. To
    prove that no chain exists, write an expectation.
    """
    goals = _goals(context)
    told: dict[Key, Condition] = {MASTERS_GROUP: ALWAYS}
    by_name = any(step.origin.file for step in context.graph.steps) or any(
        rule.names for role in context.roles for rule in role.rules
    )
    for goal, ends in sorted(goals.items()):
        # The control plane's accounts count only where something names them.
        if goal.builtin and not by_name:
            continue
        searches = _searches(context, goal, [end for each in ends.values() for end in each])
        enough = [
            holders
            for other, holders in goals.items()
            if other.confined <= goal.confined and (other.rank == goal.rank or other[:2] == (False, 0))
        ]
        alike: dict[tuple[object, ...], tuple[Chain, Held, Condition, list[BoundSubject]]] = {}
        for subject, reaches in searches[-1].subjects.items():
            if told.get(subject) is ALWAYS or (subject in ends and ends[subject][-1].condition is ALWAYS):
                continue
            holds = any_of(
                end.condition
                for key in Identity.of(subject).keys
                for each in enough
                for end in each.get(key, ())
            )
            rest = context.space.simplified(reaches & ~holds & ~told.get(subject, NEVER))
            told[subject] = told.get(subject, NEVER) | rest
            for chain, first, condition in _by_first_step(context, searches, subject, rest):
                binding = first.binding
                assert binding is not None
                key = (binding.key, first.rule.origin[:2], chain.hops[0].target, condition)
                bound = BoundSubject(subject, binding, binding.role, ALWAYS, binding.origin)
                alike.setdefault(key, (chain, first, condition, []))[3].append(bound)
        for same in alike.values():
            yield from _findings(context, goal, *same)


def _searches(context: LintContext, goal: _Goal, ends: Sequence[Held]) -> list[Reaching]:
    """The last one takes every step. In one before it, whoever has waived steps takes only those.

    So a waiver answers for its subject whichever of two chains to the same privilege is found first.
    """
    counts = partial(_counts, context, goal)
    every = Reaching(context.graph, ends, counts)
    waived: dict[Key, set[int]] = {}
    for subject in context.grants.subjects if context.waivers.exist(_NAME) else ():
        for edge in context.graph.steps_of(subject):
            if every.after(edge) is not NEVER and _is_waived(context, edge):
                waived.setdefault(subject, set()).add(id(edge))

    def preferred(edge: Edge) -> bool:
        return (edge.actor not in waived or id(edge) in waived[edge.actor]) and counts(edge)

    return [Reaching(context.graph, ends, preferred), every] if waived else [every]


def _is_waived(context: LintContext, edge: Edge) -> bool:
    """A waiver on a step that leads to a privilege is not stale, even if another finding says so first."""
    if not (edge.holding and edge.holding.binding):
        return False
    binding = edge.holding.binding
    own = not context.grants.is_builtin(edge.holding.subject, binding)
    entries = (*edge.rules[0][0].own_part(), *_alternatives(context, binding, edge.step))
    found = [context.waivers.use(_NAME, each.rule.origin, role_of(each)) for each in entries]
    found.append(context.waivers.use(_NAME, binding.origin, binding.key) if own else ())
    return any(found)


def _alternatives(context: LintContext, binding: Binding, step: Step | None) -> list[SourcedRule]:
    """The sources' rules in the bound role that each give any account there. The graph keeps just one."""
    if step not in _INTO_ACCOUNTS or not context.waivers.exist(_NAME):
        return []
    held = context.grants.of_role(binding.role, binding.namespace)
    return [
        entry
        for each in _INTO_ACCOUNTS
        for rule in each.needs[0].rules
        for entry in held.meeting(rule)
        if (not entry.rule.names or each.target.kind == steps.NEW_POD) and entry.own_part()
    ]


def _by_first_step(
    context: LintContext, searches: Iterable[Reaching], subject: Key, rest: Condition
) -> Iterator[tuple[Chain, Held, Condition]]:
    """Chains that differ from setting to setting are told apart, since a waiver may answer only one."""
    for reach in searches:
        reaches = reach.when(subject)
        while setting := context.witnesses.smallest(rest & reaches):
            chain = reach.chain(subject, setting)
            assert chain is not None
            first = next(each for each in chain.rests_on if each.binding)
            taken = reaches & all_of(each.condition for each in chain.hops[0].uses)
            yield chain, first, context.space.simplified(rest & taken)
            rest = context.space.simplified(rest & ~taken)


def _goals(context: LintContext) -> dict[_Goal, _Ends]:
    goals: dict[_Goal, _Ends] = {}
    for role, bound in context.holders:
        confined = scope_of(bound[0].namespace) == "namespace"
        for each in context.privileges(role, bound[0].namespace):
            if (
                each.severity != "warning"
                or each.check == WILDCARD
                or (confined and each.check not in _TAKEOVERS)
            ):
                continue
            rule, rank = (
                replace(each.rules[0], origin=each.source.rule.origin),
                _GRAVEST_FIRST.index(each.check),
            )
            added, builtin = _Goal(confined, rank, False), _Goal(confined, rank, not each.added)
            for one in bound:
                goal = builtin if one.origin.is_builtin else added
                ends = goals.setdefault(goal, {}).setdefault(one.subject, [])
                if not ends or ends[-1].condition is not ALWAYS:
                    condition = one.condition & each.condition
                    ends.append(
                        Held(one.subject, rule, one.namespace, one.binding, each.source.role, condition)
                    )
    return goals


def _counts(context: LintContext, goal: _Goal, edge: Edge) -> bool:
    """Leave out the steps that another check reports by themselves, and those of the built-in policy."""
    target, holding = edge.target, edge.holding
    # Whoever runs pods in kube-system reaches the control plane's accounts, and is told so once.
    is_named = is_subject(target) or (target.kind == "ServiceAccount" and target.name)
    if goal.builtin and not is_named and target.namespace in ("", "kube-system"):
        return False
    is_declared = edge.step is not None and bool(edge.step.origin.file)
    if not (target.namespace or target.name or is_declared):
        # A step into every namespace is worth a second finding only if it leads to a takeover.
        takeover = not goal.confined and goal.check in _TAKEOVERS
        if not takeover or target.kind not in ("ServiceAccount", steps.NEW_POD):
            return False
    if holding:
        return any(_is_added(context, holding, rules) for rules in edge.rules)
    if not is_subject(edge.actor):
        return True
    own = (each for key in Identity.of(edge.actor).keys for each in context.graph.holdings(key))
    return any(_is_added(context, each, each.permissions) for each in own)


def _is_added(context: LintContext, holding: Holding, rules: Iterable[SourcedRule]) -> bool:
    if (binding := holding.binding) is None or not binding.origin.is_builtin:
        return True
    return not context.grants.is_builtin(holding.subject, binding) or any(each.own_part() for each in rules)


def _findings(
    context: LintContext,
    goal: _Goal,
    chain: Chain,
    first: Held,
    condition: Condition,
    bound: list[BoundSubject],
) -> Iterator[Finding]:
    binding, end = bound[0].binding, chain.end
    assert end is not None
    if first.role and SourcedRule(first.rule, ALWAYS, first.role).own_part():
        key, origin, word = first.role.key, first.rule.origin, first.rule.resources[0]
    else:
        key, origin, word = binding.key, binding.origin, binding.role_name
    others = [
        each
        for each in _alternatives(context, binding, chain.hops[0].step)
        if context.space.implies(condition, each.condition)
    ]
    origin = origin._replace(
        waivers=(*origin.waivers, *(w for each in others for w in each.rule.origin.waivers))
    )
    for subjects in context.by_waiver(_NAME, bound):
        yield Finding(
            str(key),
            origin,
            f"{subjects.names} can reach the {goal.check} privilege of {end.subject}",
            (*subjects.facts, f"to {goal.check} {scope_in_words(end.namespace)}"),
            condition=condition,
            related=(*subjects.related, *dict.fromkeys(str(role_of(each)) for each in others)),
            chain=chain_lines(chain),
            word=word,
            subjects=subjects.keys,
            cause=f"{goal.check} {end.subject}" if not goal.confined else goal.check,
        )


def chain_lines(chain: Chain) -> tuple[str, ...]:
    hidden = len(chain.hops) - _STEPS_SHOWN
    *hops, end = chain._replace(hops=chain.hops[:_STEPS_SHOWN]).lines()
    return (*hops, *([counted(hidden, "more step")] if hidden > 0 else []), end)
