"""Python policies as sources, and which of a command's gates go to which of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.gates import STAGE_SWITCHES, Gate
from rbacgen.model.release import Release
from rbacgen.model.settings import by_any_name, parse_feature_gates, unknown_gate
from rbacgen.sources.builtin import builtin_policy, builtin_release, release_doubts
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.declare.profiles import DEFAULT
from rbacgen.sources.gated import unknown_value
from rbacgen.sources.layers import layered_policy
from rbacgen.sources.read.python import LoadedPolicy, load_policy
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.disk import explained


class PolicyAt(NamedTuple):
    """A policy whose release is settled, and whose gates are not yet."""

    policy: Policy
    release: Release | None
    diagnostics: tuple[Diagnostic, ...] = ()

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
    if spec.kind == "builtin":
        release = spec.release or options.chosen_release
        policy, said = builtin_policy(), release_doubts(release)
        return PolicyAt(
            policy, policy.release_for(release and builtin_release(release), spec.profile or DEFAULT), said
        )
    with explained("read", spec.text, "Check its name and permissions."):
        policy, warnings = _loaded(spec, options)
    said = (*map(_as_warning, warnings), *policy.diagnostics)
    spec = _as_meant(spec, policy)
    profile, release = spec.profile or DEFAULT, spec.release or options.chosen_release
    # The configuration's release is only a default: a profile's wins, and so do the policy's bounds.
    has_own = profile in policy.profiles and policy.profiles[profile].release
    is_outside = policy.releases and release not in policy.releases
    if not (spec.release or options.release) and (has_own or is_outside):
        if release and not has_own:
            message = (
                f"the policy is not for the configuration's release {release}, "
                f"so it is read at {policy.release_for()}"
            )
            remark = Diagnostic(
                message, "Widen its releases=.", options.config.place("release"), code="other-release"
            )
            said += (_as_warning(remark),)
        release = None
    return PolicyAt(policy, policy.release_for(release, profile), said)


def _loaded(spec: Spec, options: Options) -> LoadedPolicy:
    if not spec.revision:
        return load_policy(Path(spec.location) if spec.kind == "py" else options.config.policy)
    from rbacgen.sources.revisions import checked_out

    with checked_out(spec, options) as checkout:
        return load_policy(Path(checkout.spec.location), checkout.label)


def _as_meant(spec: Spec, policy: Policy) -> Spec:
    is_profile = spec.says_latest and not spec.profile and "latest" in policy.profiles
    return replace(spec, release=None, profile="latest") if is_profile else spec


def _as_warning(remark: Diagnostic) -> Diagnostic:
    return remark._replace(severity="warning")


def refuse_unknown_gates(
    policies: Sequence[PolicyAt], options: Options, others: Sequence[Source] = ()
) -> None:
    """A gate of `--feature-gates` is unknown only if none of the command's sources has it."""
    values = parse_feature_gates(options.feature_gates)
    gated = [source for source in others if source.setting]
    if values and not (policies or gated):
        remedy = "Manifests have no gates: leave the flag out, or name a Python policy or helm:CHART."
        raise RbacgenError("--feature-gates applies to none of these sources", remedy)
    known = {name for each in policies for name in each.accepted(values)}
    known.update(gate.name for source in gated for gate in source.conditional.space.gates)
    for name in values:
        if name not in known:
            owner = next((each for each in policies if name in by_any_name(each.policy.gates)), None)
            if gated and not owner:
                raise unknown_value(name, gated[0])
            gates = [gate for each in policies for gate in each.gates([name])]
            raise unknown_gate(name, gates, (owner or policies[0]).release)


def policy_source(spec: Spec, opened: PolicyAt, options: Options) -> Source:
    policy, release = opened.policy, opened.release
    shared = opened.accepted(parse_feature_gates(options.feature_gates))
    values = {name: value for name, value in shared.items() if name not in spec.gates} | dict(spec.gates)
    setting = policy.setting(release, values, _as_meant(spec, policy).profile or DEFAULT)
    remarks = [Diagnostic(warning, code="outdated-gate") for warning in setting.warnings]
    if not any(setting.holds(item.origin.condition) for item in policy.objects):
        remarks.append(Diagnostic(f"{spec.text} has no objects in this setting", code="empty-source"))
    said = (*opened.diagnostics, *map(_as_warning, remarks))
    return Source(
        spec.text, layered_policy(policy), policy, setting, release, policy.bootstrap, diagnostics=said
    )
