"""The graph of who can act as whom in a view, with the steps and assumptions that its project declares."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from rbacgen.access.escalation import Chain, Cut, EscalationGraph, Goal, Need, Seeker, Step, best_cuts
from rbacgen.access.escalation.controls import Control
from rbacgen.access.escalation.operators import operator_step_names
from rbacgen.access.escalation.steps import CONSTRAINED_STEPS, STEPS, check_assumption
from rbacgen.config.acceptances import STEP, Acceptance, acceptances
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.conditions import Condition, constant
from rbacgen.model.objects import Key
from rbacgen.model.parts import cases
from rbacgen.model.settings import parse_feature_gates
from rbacgen.model.space import Witness
from rbacgen.sources.declare.expectations import SubjectPattern
from rbacgen.sources.declare.rules import Own
from rbacgen.sources.phrases import Table
from rbacgen.support.progress import working
from rbacgen.support.text import did_you_mean

if TYPE_CHECKING:
    from rbacgen.access.members import Members
    from rbacgen.config import Config
    from rbacgen.model.rbac import Rbac
    from rbacgen.sources.declare.policy import Policy
    from rbacgen.sources.views import View

Translation = Callable[[Condition], Condition]
_SUMMARY = "have another act for it"
_graphs: WeakKeyDictionary[View, dict[object, EscalationGraph]] = WeakKeyDictionary()


def escalation_graph(
    view: View, config: Config | None = None, *, all_settings: bool = True
) -> EscalationGraph:
    """In every setting of the view, or in its chosen one. The configuration is by default the view's."""
    config = config or view.options.config
    made, key = _graphs.setdefault(view, {}), (all_settings, config.file, config.text)
    if key not in made:
        policies: list[tuple[Policy, Translation]] = []
        for source in view.sources:
            if source.policy:
                setting = None if all_settings else source.setting or source.policy.setting()
                policies.append((source.policy, _settled_by(setting.holds) if setting else lambda same: same))
        made[key] = graph_with(view, config, policies, all_settings=all_settings)
    return made[key]


class Ways(NamedTuple):
    chains: dict[Key, Chain]
    """A shortest one for each subject and member that has one. It has no hops for a direct holder."""
    cuts: list[Cut]
    accepted: list[Diagnostic]
    """The accepted steps, which no chain takes."""


def ways_to(view: View, goal: Goal, members: Members) -> Ways:
    """Who reaches a goal in the chosen setting, and what to take away first."""
    graph = escalation_graph(view, all_settings=False)
    chains = graph.reaching(goal).chains(members)
    seekers = (Seeker(each, members.who(each), goal) for each in chains)
    return Ways(chains, best_cuts(graph, seekers, Witness(None, {})), graph.accepted)


@working("Finding who can act as whom")
def graph_with(
    view: View, config: Config, policies: Sequence[tuple[Policy, Translation]], *, all_settings: bool = True
) -> EscalationGraph:
    """With the steps of these policies, each with what its conditions come to in the view."""
    steps, assume = list(configured_steps(config, view)), dict[str, bool]()
    # A cluster runs much that its RBAC objects do not show.
    clusters = (source for source in view.sources if source.holds_builtin)
    if any(all(each.form != "pods" for each in source.conditional.workloads) for source in clusters):
        assume["unlisted-workloads"] = True
    if view.is_cluster and not _shows_eks(view.own_conditional):
        assume["aws-auth"] = False
    for policy, translated in policies:
        steps += _declared_steps(policy, translated)
        assume |= policy.assume
    for name, value in config.table.get("assume", {}).items():
        check_assumption(name, config.place("assume", name))
        assume[name] = value
    grants = view.grants if all_settings else view.authorizer.table
    gates = None if all_settings else parse_feature_gates(view.options.feature_gates)
    controls = [_control(each) for each in _accepted_steps(config) if not each.has_ended]
    return EscalationGraph(
        grants, view.release, steps, assume, view.catalogue, controls=controls, server_gates=gates
    )


def _accepted_steps(config: Config) -> list[Acceptance]:
    return [each for each in acceptances(config) if each.code.startswith(STEP)]


def _control(accepted: Acceptance) -> Control:
    step = accepted.code.removeprefix(STEP)
    whom = "" if accepted.object == "*" else accepted.object
    message = f"it cannot take the step {step}" if whom else f"nobody can take the step {step}"
    record = Diagnostic(message, "", accepted.place, whom, accepted.code, "note", accepted=str(accepted))
    return Control(step, accepted.names if whom else None, record)


def idle_step_acceptances(config: Config, graph: EscalationGraph) -> Iterator[Diagnostic]:
    """Those that have ended, or that stop nobody. One that names no step is an error."""
    names = {each.name for each in (*STEPS, *CONSTRAINED_STEPS, *graph.steps)} | operator_step_names()
    for each in _accepted_steps(config):
        if (step := each.code.removeprefix(STEP)) not in names:
            remedy = did_you_mean(step, names, "Give the name that the step ends with in a chain.")
            raise RbacgenError(f"no step is called {step}", remedy, each.place)
        if each.has_ended:
            fault, remedy = f"ended on {each.until}", "Review it, and move `until`."
        elif _control(each).record not in graph.accepted:
            fault, remedy = "answers nothing", "Drop it, or name the subject that takes the step."
        else:
            continue
        message = f"the acceptance of {each.code} for {each.object} {fault}"
        yield Diagnostic(message, remedy, each.place, code="unused-acceptance", severity="warning")


def _shows_eks(rbac: Rbac) -> bool:
    """Whether it has the ConfigMap, or the objects and subjects that EKS installs."""
    return (
        any(each.name.startswith("eks:") or each.name == "aws-node" for each in rbac)
        or any(each.key.name == "aws-auth" for each in rbac.memberships)
        or any(subject.name.startswith("eks:") for each in rbac.bindings for subject in each.subjects)
    )


def configured_steps(config: Config, view: View) -> Iterator[Step]:
    for number in range(len(config.table.get("step", ()))):
        table = Table(config, view, "step", number)
        subject = table.subject(table["acts_as"], "acts_as")
        target = subject.key()
        if isinstance(subject, SubjectPattern):
            if subject.kind != "ServiceAccount" or subject.name != "*" or "*" in subject.namespace:
                remedy = "Name one subject, or all the accounts of a namespace: ServiceAccount/NAMESPACE/*."
                raise RbacgenError("a step cannot lead to this pattern", remedy, table.place("acts_as"))
            target = Key("ServiceAccount", subject.namespace, "")
        needs = (Need(table.rules("can")),)
        yield Step(table["name"], _SUMMARY, needs, target, "", table.namespaces("within"), table.origin)


def _declared_steps(policy: Policy, translated: Translation) -> Iterator[Step]:
    for step in policy.steps:
        for each in step.rules:
            rules = tuple(
                replace(rule, origin=rule.origin._replace(condition=translated(rule.origin.condition)))
                for rule in cases(each.rule)
            )
            namespaces = tuple(step.acts_as.namespace if isinstance(n, Own) else n for n in each.namespaces)
            origin = step.origin._replace(condition=translated(step.origin.condition))
            yield Step(step.name, _SUMMARY, (Need(rules),), step.acts_as, "", namespaces, origin)


def _settled_by(holds: Callable[[Condition], bool]) -> Translation:
    return lambda condition: constant(holds(condition))
