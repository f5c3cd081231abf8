"""What was not varied, or could not be decided, about a chart."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import or_

from rbacgen.errors import Diagnostic, Location
from rbacgen.sources.helm.flow import CONTEXT, value_at
from rbacgen.sources.helm.gates import shortened, unavoidable
from rbacgen.sources.helm.learning import Learning
from rbacgen.sources.helm.scratch import RANDOM
from rbacgen.sources.helm.switches import Row, bits, dotted
from rbacgen.sources.helm.tables import MAX_IN_FULL

SAMPLED, LOOKUP, MISMATCH, UPGRADE = "sampled-chart", "chart-lookup", "chart-mismatch", "chart-upgrade"
SUBCHART_DEFAULT = "subchart-default"
INEXACT = (SAMPLED, LOOKUP, MISMATCH, UPGRADE, SUBCHART_DEFAULT)
"""With any of these, nothing about the chart is proved."""


def fixed_values(learning: Learning) -> tuple[str, ...]:
    switches = learning.switches
    varied = {
        path
        for bit in bits(switches.everything)
        for path, _ in switches[bit].changes
        if bit & learning.model.gates.mask or not switches[bit].unset
    }
    reads = {
        (switches.own_path(read.path), read.use)
        for template in learning.yielding
        for read in template.everything
        if read.use != "visit" and CONTEXT not in read.path
    }
    above = {path[:size] for path, _ in reads for size in range(len(path))}
    # A list is given whole. A dictionary is not named if only its named entries are used.
    paths = {
        path[: next((at for at, key in enumerate(path) if isinstance(key, int)), len(path))]
        for path, use in reads
        if path not in varied and (use in ("whole", "keys") or path not in above)
    }
    if () in paths:
        paths = {(key,) for key in switches.values if not isinstance(value_at(switches.values, [key]), bool)}
    return tuple(
        sorted(dotted(path) for path in paths if not any(path[:n] in paths for n in range(len(path))))
    )


def limits(learning: Learning, location: str) -> Iterator[Diagnostic]:
    yield from _of_templates(learning)
    yield from _of_subcharts(learning)
    switches, model = learning.switches, learning.model
    for row, what, _ in learning.mismatches[:1]:
        flags = switches.flags(row & model.gates.mask) or "the default gates"
        yield Diagnostic(
            f"what was learnt of the chart differs from `helm template` in {what}, with "
            f"{flags}{' and other booleans changed' if row & ~model.gates.mask else ''}",
            "Check each setting that matters on its own: helm template CHART --set ... | rbacgen COMMAND -",
            Location(location),
            code=MISMATCH,
        )
    for said, row in _unseen(learning).items():
        yield Diagnostic(
            f"the chart refuses {switches.flags(row)}, so what that grants was not seen: {said}",
            "If it needs other values, give them with --values FILE, or as `values` under [helm].",
            Location(location),
            code="refused-gate",
        )


def _unseen(learning: Learning) -> dict[str, Row]:
    """By what the chart says: a refused setting whose RBAC a user may yet get, with other values."""
    model, refused, found = learning.model, learning.trials.refused, {}
    for bit in bits(model.gates.mask):
        gate = model.gates.of(bit)
        if not model.space.possible(~gate if gate.default(None) else gate):
            found[next((e.said for cube, e in refused.items() if cube.on & bit and e.said), "")] = bit
    final = shortened(cube for cube, each in refused.items() if not each.lacks_value)
    for cube in unavoidable(model.refused, reduce(or_, learning.masks.values(), 0)):
        if not any(each.includes(cube) for each in final):
            causes = (e.said for other, e in refused.items() if e.lacks_value and not other.against(cube))
            if (said := next(causes, None)) is not None:
                found.setdefault(said, cube.on)
    return found


def _of_subcharts(learning: Learning) -> Iterator[Diagnostic]:
    """Helm drops the defaults of a subchart that is off. To give such a default is then a third setting."""
    for template in learning.yielding:
        chart = template.chart
        optional = [each for each in chart.tree() if each.switched_by != chart.switched_by]
        for path in sorted({read.path for read in template.everything if read.use != "visit"}, key=dotted):
            if (
                any(path[: len(e.prefix)] == e.prefix and path not in e.switched_by for e in optional)
                and value_at(learning.switches.values, path) is True
                and value_at(chart.own_values, path[len(chart.prefix) :]) is None
                and "global" not in path
            ):
                yield Diagnostic(
                    f"only a subchart gives {dotted(path)} a default, so what it grants if it is set to true "
                    "while that subchart is off was not seen",
                    "Give it a default in this chart's values.yaml.",
                    Location(learning.file(template.name)),
                    code=SUBCHART_DEFAULT,
                )


def _of_templates(learning: Learning) -> Iterator[Diagnostic]:
    trials = learning.trials
    for template in learning.masks:
        most = max((e.mask.bit_count() for e in learning.plans if e.template is template), default=0)
        place = Location(learning.file(template.name))
        reason = ""
        if template in learning.unexplained:
            reason = "it depends on values in a way that could not be followed"
        elif most > MAX_IN_FULL:
            reason = f"an object reads {most} options, and the limit for all combinations is {MAX_IN_FULL}"
        elif any(each.chart is not template.chart for each in trials.before(template)):
            reason = "a template of another chart changes the values that it reads"
        elif template in learning.incomplete:
            reason = "a template that changes its values fails in some of them"
        if reason:
            message = f"its settings were sampled, so nothing is proved: {reason}"
            yield Diagnostic(message, "Split the object, so that each part reads fewer.", place, "", SAMPLED)
        functions = {
            name: site
            for each in (*trials.before(template), template)
            for name, site in each.functions.items()
        }
        for name in sorted(functions.keys() & {"lookup", *RANDOM}):
            file, line = functions[name]
            at = Location(learning.file(file), line) if file else place
            if name == "lookup":
                message = (
                    "lookup finds nothing here, as no cluster is asked; in a cluster the RBAC may differ"
                )
                yield Diagnostic(message, "Compare with a cluster: rbacgen drift.", at, "", LOOKUP)
            elif template in learning.yielding:
                message = f"{name} differs from run to run, so a fixed value stands in for it"
                yield Diagnostic(message, "", at, "", "chart-random", "note")
        outside = {read.path[1:3] for read in template.everything if read.path[:1] == (CONTEXT,)}
        for path, state in _OUTSIDE.items():
            if path in outside and template in learning.yielding:
                message = f"it reads .{'.'.join(path)}, which was not varied: {state}"
                yield Diagnostic(message, "", place, "", "chart-environment", "note")


_OUTSIDE = {
    ("Capabilities", "APIVersions"): "it has Kubernetes' own APIs, and the `api_versions` of [helm]",
    **{("Release", name): "this is a first install" for name in ("IsInstall", "IsUpgrade", "Revision")},
}
