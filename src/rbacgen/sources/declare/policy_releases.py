"""The releases that a policy is for, and the gates that it has in them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from rbacgen.errors import Diagnostic
from rbacgen.model.conditions import Condition, Since
from rbacgen.model.gates import Gate, Stage
from rbacgen.model.origin import caller
from rbacgen.model.release import DEFAULT_RELEASE, Release, bundled_releases
from rbacgen.model.settings import by_any_name
from rbacgen.sources.declare import consistency
from rbacgen.sources.declare.arguments import mistake
from rbacgen.sources.declare.spelling import BundledSince

if TYPE_CHECKING:
    from rbacgen.sources.declare.policy import Policy

IMPLIED_RELEASES = Release(1, 29).through(Release(1, 37))
"""Of a policy that has derived rules and states none. They never grow, or its fixtures would fail."""


def checked_releases(releases: object, base: Policy | None) -> tuple[Release, ...]:
    if releases is None:
        return base.up_to(None).releases if base else ()
    if not isinstance(releases, list | tuple) or len(releases) != 2:
        raise mistake("releases= takes the first release and the last", 'Write releases=("1.30", "1.34").')
    first, last = (Release.parse(each, caller()) for each in releases)
    if last < first:
        raise mistake(f"the releases run backwards, from {first} to {last}", "Put the older one first.")
    if base and base.releases and first < base.releases[0]:
        raise mistake(
            f"the base begins at {base.releases[0]}, after {first}", f"Begin at {base.releases[0]} or later."
        )
    return first.through(last)


def implied_releases(mentioned: Sequence[Condition]) -> tuple[Release, ...]:
    """Those of a policy that states none. Only what comes from Kubernetes may then depend on the release."""
    gates = gates_of((atom for atom in mentioned if isinstance(atom, Gate)), ())
    dated = [gate for gate in gates if gate.has_history or gate.requires_since]
    own = [*(gate for gate in dated if not gate.known_through), *(a for a in mentioned if type(a) is Since)]
    if own:
        raise mistake(
            f"the policy depends on the release, through {own[0]}, but states none",
            'Add releases=("1.30", "1.34"): the first and the last that it supports.',
        )
    return IMPLIED_RELEASES if dated or any(isinstance(atom, BundledSince) for atom in mentioned) else ()


def checked_default(default: object, releases: Sequence[Release]) -> Release | None:
    if default is None:
        return releases[-1] if releases else None
    if (release := Release.parse(default, caller())) not in releases:
        raise mistake(f"the default release {release} is not one of the policy's", "Widen releases=.")
    return release


def release_diagnostics(releases: Sequence[Release], base: Policy, stated: bool) -> Iterator[Diagnostic]:
    """What to say where an overlay ends before its base, unasked, or after a bootstrap base."""
    if not base.releases:
        return
    first, last, newest = releases[0], releases[-1], base.releases[-1]
    if last < newest and not stated:
        yield Diagnostic(
            f"the policy states no releases, so it is for {first} to {last}; its base goes on to {newest}",
            f'Add releases=("{first}", "{newest}") to widen it, or releases=("{first}", "{last}") to stay.',
            caller(),
            code="default-releases",
            severity="note",
        )
    elif last > newest and base.bootstrap:
        yield Diagnostic(
            f"the base ends at {newest}, which stands in for every later release up to {last}",
            f"End releases= at {newest}, or widen those of the base.",
            caller(),
            code="unknown-release",
        )


def beyond_the_data(releases: Sequence[Release]) -> Iterator[Diagnostic]:
    """What to say where rules are derived for a release that is not bundled."""
    known = bundled_releases()
    if unknown := [str(release) for release in releases if release not in known]:
        yield Diagnostic(
            f"there is no data for {', '.join(unknown)}; rules are derived from the nearest release instead",
            f"Keep releases= within {known[0]} to {known[-1]}.",
            caller(),
            code="unknown-release",
        )


def gates_of(mentioned: Iterable[Gate], releases: Sequence[Release]) -> tuple[Gate, ...]:
    """The gates, and all that they require in these releases. Kubernetes' are known only that far."""
    last = releases[-1] if releases else None
    found: dict[int, Gate] = {}
    pending = list(mentioned)
    while pending:
        if id(gate := pending.pop()) not in found:
            found[id(gate)] = gate.up_to(max(last or DEFAULT_RELEASE, DEFAULT_RELEASE))
            pending.extend(gate.required(last))
    return consistency.distinct_gates(found.values())


def with_kubernetes_gates(gates: Sequence[Gate], release: Release | None) -> tuple[Gate, ...]:
    """A built-in policy's gates and the rest of the release's, with every dependency among them."""
    from rbacgen.catalogue import kubernetes_gates

    own, theirs = by_any_name(gates), kubernetes_gates(release)

    @cache
    def gate(name: str) -> Gate:
        if name not in theirs:
            return own[name]
        stage, default, locked, requires = theirs[name]
        plain = own[name] if name in own else Gate.foreign(name, Stage(stage, None, default, locked))
        return plain.requiring(map(gate, requires), release) if release and requires else plain

    return (*(gate(each.name) for each in gates), *(gate(name) for name in theirs if name not in own))


def enforces_dependencies(release: Release | None) -> bool:
    from rbacgen.catalogue import kubernetes_gates

    return any(gate.requires for gate in kubernetes_gates(release).values())
