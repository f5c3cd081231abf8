"""The `[[expect]]` tables of a configuration, as the expectations that Python would declare."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from rbacgen.access.escalation.server_gates import SERVER_GATES, in_space
from rbacgen.analyses.proofs import agreement
from rbacgen.config import Config
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.condition_text import parse_condition
from rbacgen.model.conditions import Condition
from rbacgen.model.objects import Key
from rbacgen.model.settings import by_any_name
from rbacgen.sources.declare.consistency import expectation_fault
from rbacgen.sources.declare.expectations import (
    AccessExpectation,
    AdminExpectation,
    CoverExpectation,
    Expectation,
    IsolationExpectation,
    LabelIsolationExpectation,
    WildcardExpectation,
)
from rbacgen.sources.declare.rules import Allow
from rbacgen.sources.phrases import Table
from rbacgen.sources.views import View

_SCOPE = ("within", "outside", "indirectly")
_CLAIMS = {
    "can": ("subject", _SCOPE),
    "cannot": ("subject", (*_SCOPE, "ignoring")),
    "covers": ("subject", ()),
    "may": ("only", (*_SCOPE, "ignoring")),
    "may_become_admin": ("only", ("ignoring",)),
    "may_hold_wildcards": ("only", ("ignoring",)),
    "isolated": ("isolated", ("ignoring",)),
    "isolated_by": ("isolated_by", ("but", "ignoring")),
}
"""For each key that makes a claim, the key that says about whom, and the others that go with it."""
_ANYWHERE = ("when", "because", "as_written")


def configured_expectations(config: Config, view: View, home: View | None = None) -> list[Expectation]:
    """One for each claim of each table. A `when` may name the gates of the view, and of `home`."""
    count = len(config.table.get("expect", ()))
    if not count:
        return []
    # The view's own gates come first, and win.
    by_name = by_any_name(g for each in (home, view) if each for g in reversed(each.conditional.space.gates))
    # A message that lists them begins with those, too.
    gates: dict[str, Condition] = dict(reversed(by_name.items()))
    for name, gate in SERVER_GATES.items():
        gates.setdefault(name, in_space(gate, view.conditional.space, view.release, None))
    found: list[Expectation] = []
    problems: list[Diagnostic] = []
    for number in range(count):
        table = Table(config, view, "expect", number)
        try:
            if agreement.KEY not in table.values:
                found += (
                    _expectation(table, claim, gates, view.conditional.space.untested)
                    for claim in _claims(table)
                )
            elif home is None:
                # It is about the project's own source, and not about others that are put in its place.
                found += agreement.agreements(table)
        except RbacgenError as error:
            problems += error.problems
    if problems:
        raise RbacgenError.of(problems)
    return found


def _claims(table: Table) -> list[str]:
    claims = [key for key in table.values if key in _CLAIMS]
    if not claims:
        raise RbacgenError("this table expects nothing", f"Add one of {', '.join(_CLAIMS)}.", table.place())
    for claim in claims:
        whom, options = _CLAIMS[claim]
        if whom not in table.values:
            example = '"Group/devs"' if whom == "subject" else '["Group/admins"], or [] for nobody'
            raise RbacgenError(f"{claim} needs {whom}", f"Add {whom} = {example}.", table.place(claim))
        for key in table.values:
            is_alike = key in _CLAIMS and _CLAIMS[key][0] == whom
            if not (is_alike or key in (whom, *options, *_ANYWHERE)):
                remedy = "Take it out, or write two [[expect]] tables."
                raise RbacgenError(f"{key} does not go with {claim}", remedy, table.place(key))
    return claims


def _expectation(
    table: Table, claim: str, gates: Mapping[str, Condition], untested: Callable[[str], Condition | None]
) -> Expectation:
    expectation = replace(_claimed(table, claim), literal=table.values.get("as_written", False))
    if "ignoring" in table.values:
        expectation = replace(expectation, ignored=tuple(map(Allow, table.rules("ignoring"))))
    if "when" in table.values:
        expectation = expectation.when(parse_condition(table["when"], gates, table.place("when"), untested))
    if fault := expectation_fault(expectation):
        raise RbacgenError(*fault, table.place())
    return expectation


def _claimed(table: Table, claim: str) -> Expectation:
    origin = table.origin
    if claim == "isolated":
        tenants = (
            (table.namespace(name, claim, name), table.subjects(subjects, claim, name))
            for name, subjects in table[claim].items()
        )
        return IsolationExpectation(origin, tuple(tenants))
    if claim == "isolated_by":
        return LabelIsolationExpectation(
            origin, table[claim], table.subjects(table.values.get("but", []), "but")
        )
    if claim == "covers":
        return CoverExpectation(origin, _role(table, "subject"), _role(table, claim))
    whom, role = _CLAIMS[claim][0], None
    if whom == "subject" and table.key(table[whom], whom).is_role:
        role = _role(table, whom)
    subjects = () if role else table.subjects(table[whom], whom)
    if claim in ("may_become_admin", "may_hold_wildcards"):
        return (AdminExpectation if claim == "may_become_admin" else WildcardExpectation)(origin, subjects)
    first, *more = table.rules(claim)
    return AccessExpectation(
        origin,
        "can" if claim == "can" else "cannot" if claim == "cannot" else "only",
        subjects,
        Allow(first, table.namespaces("within")),
        role,
        tuple(more),
        table.namespaces("outside"),
        table.values.get("indirectly", False),
    )


def _role(table: Table, field: str) -> Key:
    key = table.key(table[field], field)
    if not key.is_role:
        remedy = "Write ClusterRole/NAME or Role/NAMESPACE/NAME."
        raise RbacgenError(f"{table[field]!r} is not a role", remedy, table.place(field))
    return key
