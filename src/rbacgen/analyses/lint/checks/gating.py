"""Conditions that never hold, and gates that decide nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, atoms, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Binding, Object, Role
from rbacgen.model.origin import Origin
from rbacgen.model.parts import presence

if TYPE_CHECKING:
    from rbacgen.sources.declare.policy import Policy


@SOURCE_CHECKS.check("impossible-condition", "warning", "A condition holds in no release and gate setting")
def impossible_condition(context: LintContext) -> Iterator[Finding]:
    """A condition holds in none of the policy's releases under any valid gates, so what it guards is never
    rendered. Correct it, or delete the rule.
    """
    for policy in _policies(context):
        possible = cache(policy.span.possible)
        said = _lines_of_base(policy)
        for item in policy.objects:
            parts = [
                (origin, own, what) for origin, own, what in _conditional_parts(item) if own is not ALWAYS
            ]
            whole = item.origin.condition
            # A controller's role is there only while one of its rules is: blame the rule.
            faults = [part for part in parts if not possible(part[1])]
            if not faults and not possible(whole):
                faults = (
                    [] if item.of_controller and isinstance(item, Binding) else [(item.origin, whole, "it")]
                )
            elif not faults:
                faults = [
                    (origin, whole & own, what) for origin, own, what in parts if not possible(whole & own)
                ]
            for origin, condition, what in faults:
                if origin[:2] not in said:
                    said.add(origin[:2])
                    span = f" from {policy.releases[0]} to {policy.releases[-1]}" if policy.releases else ""
                    message = (
                        f"{condition} holds for no valid gate setting{span}, so {what} is never rendered"
                    )
                    yield Finding(str(item.key), origin, message, (str(condition),), cause=message)


def _policies(context: LintContext) -> list[Policy]:
    """A chart's conditions are learnt from what it renders, so each can hold."""
    return [source.policy for source in context.view.sources if source.policy]


def _lines_of_base(policy: Policy) -> set[tuple[str, int]]:
    """Where the base declares things. An overlay's changes cut those into pieces, some of them empty."""
    objects = policy.base.objects if policy.base else ()
    return {
        origin[:2] for item in objects for origin in (item.origin, *(p[0] for p in _conditional_parts(item)))
    }


def _conditional_parts(item: Object) -> Iterator[tuple[Origin, Condition, str]]:
    """Each rule, guarded entry and subject, with its condition apart from the object's."""
    for rule in item.rules if isinstance(item, Role) else ():
        there = presence(rule)
        yield rule.origin, there, "the rule"
        for guard in rule.guards:
            yield rule.origin, there & guard.condition, guard.value
    for subject in item.subjects if isinstance(item, Binding) else ():
        yield item.origin, subject.origin.condition, f"the subject {subject.name}"


@SOURCE_CHECKS.check("idle-gate", "warning", "A gate changes nothing")
def idle_gate(context: LintContext) -> Iterator[Finding]:
    """No rendered object depends on the gate, so setting it misleads. Use it or drop it. In the
    configuration its object is `Gate/NAME`.
    """
    for policy in _policies(context):
        mentions: dict[Condition, list[Condition]] = {}
        parts = {
            (own, item.origin.condition & own): None
            for item in policy.objects
            for own in (ALWAYS, *(part[1] for part in _conditional_parts(item)))
        }
        parts |= {(ALWAYS, each.origin.condition): None for each in policy.namespaces}
        # A part's own gates come first: that one of them decides it is seen without a search.
        for place in (0, 1):
            for pair in parts:
                for atom in atoms([pair[place]]):
                    mentions.setdefault(atom, []).append(pair[1])
        excused = {
            *(policy.base.gates if policy.base else ()),
            *(r for g in policy.gates for r in g.all_required),
            # Kubernetes lists a gate that needs another, even if no rule depends on it.
            *(g for g in policy.gates if policy.bootstrap and g.all_required),
        }
        for gate in policy.gates:
            deciding = (decides(gate, condition) for condition in mentions.get(gate, ()))
            if gate in excused or any(map(policy.span.possible, deciding)):
                continue
            why = "no condition depends on its value" if gate in mentions else "no condition mentions it"
            message = f"the gate {gate} changes nothing: {why}; put it in a .when(...), or drop it"
            yield Finding(f"Gate/{gate}", gate.origin, message, cause=gate.name)


def decides(gate: Gate, condition: Condition) -> Condition:
    """When the gate's value settles the condition."""

    def given(value: Condition) -> Condition:
        return substitute(condition, lambda atom: value if atom == gate else atom)

    on, off = given(ALWAYS), given(NEVER)
    return (on & ~off) | (~on & off)
