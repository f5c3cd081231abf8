"""Python policies as sources, and which of a command's gates go to which of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.config import load_config
from rbacgen.declare.policy import Policy
from rbacgen.declare.profiles import DEFAULT
from rbacgen.errors import RbacgenError
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.release import Release
from rbacgen.model.resolve import resolve
from rbacgen.model.settings import by_any_name, parse_feature_gates, unknown_gate
from rbacgen.read.python import load_policy
from rbacgen.sources.builtin import builtin_policy, builtin_release
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec


class PolicyAt(NamedTuple):
    """A policy whose release is settled, and whose gates are not yet."""

    policy: Policy
    release: Release | None

    def gates(self, names: Sequence[str]) -> tuple[Gate, ...]:
        return self.policy.accepted_gates(self.release, names)

    def accepted(self, values: Mapping[str, bool]) -> dict[str, bool]:
        """The values of the gates that exist here."""
        known = by_any_name(self.gates(list(values)))
        return {
            name: value
            for name, value in values.items()
            if name in STAGE_SWITCHES or (name in known and known[name].stage(self.release))
        }


def open_policy(spec: Spec, options: Options) -> PolicyAt:
    release = spec.release or options.chosen_release
    if spec.kind == "builtin":
        policy, release = builtin_policy(), release and builtin_release(release, options.note)
    else:
        policy, warnings = load_policy(Path(spec.location) if spec.kind == "py" else load_config().policy)
        for warning in warnings:
            options.note(f"warning: {warning}")
    return PolicyAt(policy, policy.release_for(release, spec.profile or DEFAULT))


def refuse_unknown_gates(policies: Sequence[PolicyAt], options: Options) -> None:
    """A gate of `--feature-gates` is unknown only if none of the command's policies has it."""
    values = parse_feature_gates(options.feature_gates)
    if values and not policies:
        remedy = "Manifests have no gates: leave the flag out, or name a Python policy."
        raise RbacgenError("--feature-gates applies to none of these sources", remedy)
    known = {name for each in policies for name in each.accepted(values)}
    for name in values:
        if name not in known:
            owner = next((each for each in policies if name in by_any_name(each.policy.gates)), policies[0])
            gates = [gate for each in policies for gate in each.gates([name])]
            raise unknown_gate(name, gates, owner.release)


def policy_source(spec: Spec, opened: PolicyAt, options: Options) -> Source:
    policy, release = opened
    shared = opened.accepted(parse_feature_gates(options.feature_gates))
    values = {name: value for name, value in shared.items() if name not in spec.gates} | dict(spec.gates)
    setting = policy.setting(release, values, spec.profile or DEFAULT)
    for warning in setting.warnings:
        options.note(f"warning: {warning}")
    rbac = resolve(policy.objects, setting)
    if not len(rbac):
        options.note(f"warning: {spec.text} has no objects in this setting")
    return Source(spec.text, rbac, policy, setting, release, policy.bootstrap)
