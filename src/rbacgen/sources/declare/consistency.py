"""Mistakes that show only once a policy's parts come together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar, cast

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.conditions import Condition
from rbacgen.model.gates import Gate
from rbacgen.model.manifest import Renderable
from rbacgen.model.objects import Key, Pairs, Subject
from rbacgen.model.origin import caller
from rbacgen.model.parts import conditions_of
from rbacgen.model.space import SettingSpace
from rbacgen.model.validation import metadata_faults, rule_fault
from rbacgen.sources.declare.arguments import checked_list, mistake, refuse
from rbacgen.sources.declare.expectations import (
    AccessExpectation,
    CoverExpectation,
    Expectation,
    LabelIsolationExpectation,
    WildcardExpectation,
)
from rbacgen.sources.declare.profiles import Profile
from rbacgen.sources.declare.rules import checked_rules

T = TypeVar("T")


def instances(values: object, kind: type[T], parameter: str) -> tuple[T, ...]:
    listed = checked_list(values, parameter)
    for value in listed:
        if not isinstance(value, kind):
            raise mistake(
                f"{parameter}= lists a {type(value).__name__}", f"It takes {kind.__name__} objects."
            )
    return cast("tuple[T, ...]", listed)


def checked_expectations(values: object) -> tuple[Expectation, ...]:
    expectations = instances(values, Expectation, "expect")  # type: ignore[type-abstract]
    for each in expectations:
        if fault := expectation_fault(each):
            raise RbacgenError(*fault, each.origin)
    return expectations


def expectation_fault(each: Expectation) -> tuple[str, str] | None:
    """What makes an expectation meaningless, and the remedy."""
    if not isinstance(each, WildcardExpectation) and any(
        subject.kind == "ServiceAccount" and not subject.namespace for subject in subjects_in(each)
    ):
        return "the account has no namespace", "Add namespace=."
    if each.ignored and (isinstance(each, CoverExpectation) or getattr(each, "mode", "") == "can"):
        return "ignoring goes with cannot, only and isolated", "Leave it out."
    if any(ignored.namespaces for ignored in each.ignored):
        return "a permission is ignored in every namespace", "Leave .within out, or name the objects."
    if isinstance(each, LabelIsolationExpectation):
        return next(iter(metadata_faults(((each.label, ""),), ())), None)
    if not isinstance(each, AccessExpectation):
        return None
    (access,) = checked_rules([each.access])
    for rule in each.rules:
        if fault := rule_fault(rule, namespaced=bool(access.namespaces)):
            return fault
    if each.role and (access.namespaces or each.spared):
        return "a role grants wherever it is bound", f"Leave {'outside' if each.spared else 'within'} out."
    if each.role and each.indirect:
        return "a role takes no steps", "Ask about a subject that is bound to it."
    if each.spared and access.namespaces:
        return "within and outside exclude each other", "Keep one, or write two expectations."
    if each.spared and each.mode == "can":
        return "outside goes with cannot and only", "Name the namespaces with within."
    if "" in (*each.namespaces, *each.spared_namespaces):
        return "this subject has no namespace of its own", "Name the namespace."
    return None


def subjects_in(expectation: Expectation) -> tuple[Subject, ...]:
    return getattr(expectation, "subjects", ())


def conditions_in(expectation: Expectation) -> Iterator[Condition]:
    yield expectation.origin.condition
    if isinstance(expectation, AccessExpectation):
        yield from (guard.condition for guard in expectation.access.rule.guards)
    yield from (when for each in expectation.ignored for when in conditions_of(each.rule))
    yield from (subject.origin.condition for subject in subjects_in(expectation))


def checked_assumptions(value: object) -> dict[str, bool]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(each, bool) for each in value.values()):
        raise mistake("assume= takes a dict of True and False", 'Write assume={"node-escape": False}.')
    from rbacgen.access.escalation.steps import check_assumption

    for name in value:
        check_assumption(str(name), caller())
    return dict(value)


def distinct_gates(mentioned: Iterable[Gate]) -> tuple[Gate, ...]:
    """The gates and all that they require, by name. Names are file names, so case does not set two apart."""
    by_name: dict[str, Gate] = {}
    # Of two that clash, the later one is blamed.
    pending = sorted(mentioned, key=lambda gate: (gate.origin.file, gate.origin.line), reverse=True)
    while pending:
        gate = pending.pop()
        if gate.name.casefold() not in by_name:
            pending.extend(gate.requires)
        for name in (gate.name, *gate.formerly):
            other = by_name.setdefault(name.casefold(), gate)
            if other != gate:
                raise RbacgenError(
                    f"two different gates are called {name}; the other is at {other.origin}",
                    "Declare the gate once, and import it.",
                    gate.origin,
                )
    return tuple(sorted(set(by_name.values()), key=lambda gate: gate.name))


def distinct_profiles(values: object) -> dict[str, Profile]:
    by_name: dict[str, Profile] = {}
    for profile in instances(values, Profile, "profiles"):
        if by_name.setdefault(profile.name, profile) is not profile:
            raise RbacgenError(f"two profiles are called {profile.name}", "Rename one.", profile.origin)
    return by_name


def refuse_bad_metadata(labels: Pairs, annotations: Pairs) -> None:
    for fault in metadata_faults(labels, annotations):
        refuse(fault)


def refuse_clashes(inherited: Sequence[Renderable], own: Sequence[Renderable], space: SettingSpace) -> None:
    """Two objects may share a name only if no valid setting has both."""
    earlier: dict[Key, list[Renderable]] = {}
    for item in inherited:
        earlier.setdefault(item.key, []).append(item)
    in_base = set(earlier)
    clashes: dict[tuple[str, int, str, int], Diagnostic] = {}
    for item in own:
        namesakes = earlier.setdefault(item.key, [])
        for other in namesakes:
            witness = space.smallest(item.origin.condition & other.origin.condition)
            if witness is None:
                continue
            message = f"it is declared twice; the other is at {other.origin}"
            if witness.gates or (witness.release and witness.release != space.releases[-1]):
                message += f", and both exist with {witness}"
            remedy = "Rename one, or give them conditions that exclude each other."
            if item.key in in_base:
                remedy = "To change the base's, use extend(...), revoke(...) or remove(...)."
            places = (item.origin.file, item.origin.line, other.origin.file, other.origin.line)
            clashes.setdefault(places, Diagnostic(message, remedy, item.origin, str(item.key)))
            break
        namesakes.append(item)
    if clashes:
        raise RbacgenError.of(clashes.values())
