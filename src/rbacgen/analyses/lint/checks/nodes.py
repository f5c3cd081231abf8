"""Ways from a pod to its node, and from one node to the others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from rbacgen.access.authorizer import Identity
from rbacgen.access.privileges import CLUSTER_ADMIN
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext, role_of
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.wording import described
from rbacgen.model.conditions import ALWAYS, Condition, any_of
from rbacgen.model.facts import POD_SECURITY
from rbacgen.model.matching import meet
from rbacgen.model.objects import Key, Rule

_CHANGE_NODES = Rule(("patch", "update"), ("",), ("nodes", "nodes/status"))
_RUN_PODS = (
    Rule(("create",), ("",), ("pods", "replicationcontrollers")),
    Rule(("create",), ("apps",), ("daemonsets", "deployments", "replicasets", "statefulsets")),
    Rule(("create",), ("batch",), ("cronjobs", "jobs")),
)


@SOURCE_CHECKS.check("change-all-nodes", "warning", "An account that is on every node may change all nodes")
def change_all_nodes(context: LintContext) -> Iterator[Finding]:
    """A DaemonSet's token is on every node, and it may change any node. Whoever takes over one node can taint
    or cordon the others, and so draw the most powerful pods to their own. Move the write to a controller, or
    limit it to the pod's own node with an admission policy and waive this.
    """
    for daemon in (each for each in context.as_written.rbac.workloads if each.key.kind == "DaemonSet"):
        for bound in context.as_written.bindings_in(Identity.of(daemon.account).keys, [""]):
            admin = any_of(
                e.condition for e in context.privileges(bound.role, "") if e.check == CLUSTER_ADMIN
            )
            for entry in context.as_written.through(bound).meeting(_CHANGE_NODES):
                piece, is_own = meet(entry.rule, _CHANGE_NODES), bool(entry.own_part())
                if piece and not piece.names and (is_own or not bound.origin.is_builtin):
                    words, facts = described((piece,))
                    yield Finding(
                        str(role_of(entry) if is_own else bound.binding.key),
                        entry.rule.origin if is_own else bound.binding.origin,
                        f"{daemon.key} is on every node and holds {words}: whoever takes one node can draw "
                        "any pod to it",
                        (str(daemon.key), *facts),
                        condition=daemon.origin.condition & entry.condition & ~admin,
                        related=(str(daemon.key), str(daemon.account), str(bound.binding.key)),
                        word=piece.resources[0],
                        subjects=(daemon.account,),
                    )


@SOURCE_CHECKS.check("open-namespace", "warning", "A namespace admits privileged pods")
def open_namespace(context: LintContext) -> Iterator[Finding]:
    """A namespace that the source defines enforces neither `baseline` nor `restricted`, so whoever runs a pod
    there can mount its node. Label it `pod-security.kubernetes.io/enforce: baseline`. If the cluster enforces
    that by other means, set `privileged-pods = false` under `[assume]`. It is a note while no RoleBinding
    there lets anybody run pods, and until then the namespaces that Kubernetes makes itself are left out.
    """

    @cache
    def runs_pods(role: Key) -> Condition:
        held = context.grants.of_role(role)
        return any_of(e.condition for rule in _RUN_PODS for e in held.meeting(rule) if not e.rule.names)

    namespaces = [each for each in context.rbac.namespaces if each.name != "kube-system"]
    used: dict[str, list[Condition]] = {each.name: [] for each in namespaces}
    for bound in context.grants.bound if namespaces else ():
        if bound.namespace in used and ALWAYS not in used[bound.namespace] and not bound.origin.is_builtin:
            used[bound.namespace].append(bound.condition & runs_pods(bound.role))
    for each in namespaces:
        message = (
            f"it admits privileged pods, which can take over their node; label it {POD_SECURITY}=baseline"
        )
        is_open = each.origin.condition & context.graph.admits_privileged(each.name)
        finding, in_use = Finding(str(each.key), each.origin, message), any_of(used[each.name])
        yield finding._replace(condition=is_open & in_use)
        if each.name not in ("default", "kube-public", "kube-node-lease"):
            yield finding._replace(condition=is_open & ~in_use, severity="note")
