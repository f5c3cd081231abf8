"""A source's gates as text."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.analyses.diff.gate_effects import GateStatus
from rbacgen.analyses.diff.sentences import sentences
from rbacgen.commands.gates import GateListing
from rbacgen.model.conditions import ALWAYS
from rbacgen.support.text import printable

_STATES = {True: "on", False: "off"}


def gates_in_words(listing: GateListing) -> str:
    none = "No test on a value bears on the chart's RBAC." if listing.is_chart else "The policy has no gates."
    paragraphs = ["\n".join(_in_words(each)) for each in listing.gates] or [none]
    if listing.constraint is not ALWAYS:
        paragraphs.append(f"The chart refuses a setting unless: {listing.constraint}")
    if listing.fixed:
        paragraphs.append(
            printable(f"Names and fixed values, which stay as configured: {', '.join(listing.fixed)}")
        )
    if listing.supplied:
        paragraphs.append(
            printable(f"Supplied by the user, and read as configured: {', '.join(listing.supplied)}")
        )
    if not listing.exhaustive:
        paragraphs.append("A part of the chart was not worked out, so a gate may do more than is shown.")
    return "\n\n".join(paragraphs)


def _in_words(status: GateStatus) -> Iterator[str]:
    gate, stage, default, enabled, *_ = status
    if stage is None:
        yield f"{gate}: not in this release, and counts as {_STATES[default]}"
        return
    facts = [
        stage.name,
        f"{'locked' if stage.locked else 'default'} {_STATES[default]}",
        f"set {_STATES[enabled]}" if enabled != default else "",
        f"requires {' and '.join(map(str, status.requires))}" if status.requires else "",
        f"formerly {' and '.join(gate.formerly)}" if gate.formerly else "",
    ]
    yield f"{gate}: {', '.join(filter(None, facts))}"
    if gate.description:
        yield f"  {printable(gate.description)}"
    if not stage.locked:
        yield from _effect_in_words(status)


def _effect_in_words(status: GateStatus) -> Iterator[str]:
    state = _STATES[not status.enabled]
    if status.effect is None:
        why = (
            "a gate that would have to follow cannot be set"
            if status.requires or status.gate.has_history
            else "no valid setting has that"
        )
        yield f"  It cannot be turned {state}: {why}."
        return
    followers = " and ".join(
        name if is_on != status.enabled else f"{name} {_STATES[is_on]}"
        for name, is_on in sorted(status.effect.values.items())
        if name != status.gate.name
    )
    if changes := sentences(status.effect.difference):
        yield f"  Turning it {state}, and {followers} with it:" if followers else f"  Turning it {state}:"
        yield from (f"    {change}" for change in changes)
    else:
        yield f"  Turning it {state}{f' with {followers}' if followers else ' alone'} changes nothing."
