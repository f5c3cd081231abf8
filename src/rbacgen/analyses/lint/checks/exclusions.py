"""What `.without` took out of a role, and the rest of the role still leads to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product

from rbacgen.access.authorizer import Identity
from rbacgen.access.escalation import Chain, Edge, EscalationGraph, Goal, Reaching
from rbacgen.analyses.lint.checks.escalation import chain_lines
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.wording import described
from rbacgen.model.conditions import ALWAYS, NEVER, Condition
from rbacgen.model.objects import Binding, Role, Rule, Subject
from rbacgen.model.origin import Exclusion, Origin
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.rbac import Rbac
from rbacgen.sources.reach import escalation_graph
from rbacgen.sources.source import Source
from rbacgen.sources.views import View
from rbacgen.support.text import scope_in_words


@SOURCE_CHECKS.check("still-reachable", "warning", "A role still leads to what .without took out of it")
def still_reachable(context: LintContext) -> Iterator[Finding]:
    """What remains of a role after `.without(...)` still leads to what was taken out, as creating pods
    leads to secrets. The finding stands at the `.without` and prints the chain. Take the first step out
    too, or waive it. The role is tried where it is bound, or else in its widest scope, for a user who
    holds nothing else.
    """
    # Each role is given to a user who holds nothing else, so that only what remains of it counts.
    roles = [role for role in context.roles if any(rule.origin.excluded for rule in role.rules)]
    trials = [(role, list(_trial_bindings(context, role))) for role in roles]
    if not trials:
        return
    users = Source("lint", Rbac(binding for _, each in trials for binding, _ in each))
    graph = escalation_graph(View([*context.view.sources, users], context.view.options))
    for role, bindings in trials:
        for exclusion in dict.fromkeys(each for rule in role.rules for each in rule.origin.excluded):
            untold = exclusion.rule.origin.condition & role.origin.condition
            # A chain that assumes nothing about the cluster is the more convincing one.
            for (binding, bound), via in product(bindings, (_assumes_nothing, None)):
                if context.space.possible(untold & bound):
                    reach, holder = _search(graph, exclusion.rule, binding, via), binding.subjects[0].key()
                    condition = reach.when(holder) & bound & untold
                    setting = context.witnesses.smallest(condition)
                    if setting and (chain := reach.chain(holder, setting)):
                        yield _finding(role, exclusion, binding.namespace, chain)._replace(
                            condition=condition
                        )
                        untold = context.space.simplified(untold & ~condition)


def _assumes_nothing(edge: Edge) -> bool:
    return not (edge.step and edge.step.assumes)


def _search(
    graph: EscalationGraph, taken: Rule, binding: Binding, via: Callable[[Edge], bool] | None
) -> Reaching:
    """What the user holds directly was given back on purpose, so it does not count."""
    own = Identity.of(binding.subjects[0].key()).keys
    goal = Goal(PermissionSet([taken]), (binding.namespace,) if binding.namespace else ())
    return graph.reaching(goal, lambda held: held.subject not in own, via)


def _finding(role: Role, exclusion: Exclusion, namespace: str, chain: Chain) -> Finding:
    rule, file, line = exclusion
    words, facts = described((rule,))
    scope = scope_in_words(namespace)
    origin = Origin(file, line, waivers=(*rule.origin.waivers, *chain.rests_on[0].rule.origin.waivers))
    message = f"{words} is taken out, but whoever holds the role {scope} still reaches it"
    return Finding(str(role.key), origin, message, (scope, *facts), cause=message, chain=chain_lines(chain))


def _trial_bindings(context: LintContext, role: Role) -> Iterator[tuple[Binding, Condition]]:
    """One for each scope where the role is bound, with when. An unbound one is tried in its widest."""
    scopes: dict[str, Condition] = {}
    for each in context.grants.by_role.get(role.key, ()):
        scopes[each.namespace] = scopes.get(each.namespace, NEVER) | each.condition
    for namespace, condition in sorted((scopes or {role.namespace: ALWAYS}).items()):
        name = f"holder-of-{role.name}{f'-in-{namespace}' if namespace else ''}"
        kind = "RoleBinding" if namespace else "ClusterRoleBinding"
        user = Subject("User", name)
        yield (
            Binding(kind, name, namespace, role_kind=role.kind, role_name=role.name, subjects=(user,)),
            condition,
        )
