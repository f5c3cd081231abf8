"""Kubernetes' gates that decide whether a step exists, and that no role depends on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rbacgen.catalogue import BUNDLED_RELEASES, kubernetes_gates
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, Since, any_of, atoms, constant, substitute
from rbacgen.model.gates import STAGE_SWITCHES, Gate, Stage
from rbacgen.model.release import Release
from rbacgen.model.space import SettingSpace


@dataclass(frozen=True, slots=True)
class ServerGate(Condition):
    """It is off in a release that lacks it."""

    name: str


WEBSOCKET_CHECK = ServerGate("AuthorizePodWebsocketUpgradeCreatePermission")
CONSTRAINED_IMPERSONATION = ServerGate("ConstrainedImpersonation")
MUTATING_POLICIES = ServerGate("MutatingAdmissionPolicy")
SERVER_GATES = {each.name: each for each in (WEBSOCKET_CHECK, CONSTRAINED_IMPERSONATION, MUTATING_POLICIES)}


def in_space(
    condition: Condition, space: SettingSpace, release: Release | None, chosen: Mapping[str, bool] | None
) -> Condition:
    """A step's condition among the settings of a space. With no release at all, that of any counts.

    The server's gates stand as `chosen` sets them, and otherwise at their defaults. With None they vary.
    """
    is_dated = space.releases[0] is not None

    def at(when: Release) -> Condition:
        def value(atom: Condition) -> Condition:
            if isinstance(atom, ServerGate):
                return _value(atom.name, when, chosen)
            return constant(when >= atom.release) if isinstance(atom, Since) else atom

        return substitute(condition, value)

    kinds = ServerGate if is_dated else ServerGate | Since
    if condition is ALWAYS or not any(isinstance(atom, kinds) for atom in atoms([condition])):
        return condition
    if not is_dated:
        return at(release) if release else any_of(map(at, BUNDLED_RELEASES))
    releases = [each for each in space.releases if each]
    ends = [*(~Since(each) for each in releases[1:]), ALWAYS]
    return any_of(Since(each) & end & at(each) for each, end in zip(releases, ends, strict=True))


def _value(name: str, release: Release, chosen: Mapping[str, bool] | None) -> Condition:
    if not (known := kubernetes_gates(release).get(name)):
        return NEVER
    stage, default, locked, _ = known
    if locked:
        return constant(default)
    if chosen is None:
        return Gate.foreign(name, Stage(stage, None, default))
    switches = (chosen[each] for each, of in STAGE_SWITCHES.items() if of == stage and each in chosen)
    return constant(chosen.get(name, next(switches, default)))
