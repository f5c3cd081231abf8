"""Sources that have gates and are no Python policy, as a Helm chart is."""

from __future__ import annotations

from rbacgen.errors import RbacgenError
from rbacgen.model.settings import parse_feature_gates
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.text import did_you_mean, listed


def in_chosen_setting(source: Source, spec: Spec, options: Options) -> Source:
    """The source under its suffix and `--feature-gates`. The suffix wins."""
    space = source.conditional.space
    names = [gate.name for gate in space.gates]
    for name in spec.gates.keys() - names:
        raise unknown_value(name, source)
    shared = parse_feature_gates(options.feature_gates)
    values: dict[str, bool] = {}
    if spec.profile not in (None, "default", "all-gates"):
        remedy = "The profiles are default and all-gates. A gate is written name=true."
        raise RbacgenError(f"unknown profile {spec.profile}", remedy)
    if spec.profile == "all-gates":
        values = {name: name in space.all_on(None).enabled for name in names}
    values |= {name: value for name, value in shared.items() if name in names} | dict(spec.gates)
    if not values:
        return source
    setting = space.setting(source.setting.release if source.setting else None, values)
    return source if setting == source.setting else source.under(setting)


def unknown_value(name: str, source: Source) -> RbacgenError:
    names = [gate.name for gate in source.conditional.space.gates]
    known = f"Its gates are {listed(names, 12)}." if names else "It has no gates."
    remedy = f"{did_you_mean(name, names, known)} Set other values with --values FILE."
    return RbacgenError(f"unknown feature gate {name} of {source.name}", remedy)
