"""The facts outside RBAC on which a step depends: Pod Security, workloads and token Secrets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of, constant
from rbacgen.model.facts import Namespace, Workload
from rbacgen.model.rbac import Rbac

CONFINING_LEVELS = ("baseline", "restricted")


class Surroundings:
    """Each method says when something is so. An empty namespace or name asks about any."""

    def __init__(self, rbac: Rbac, assumed: Collection[str]) -> None:
        self._is_open_by_default = constant("privileged-pods" in assumed)
        self._runs_more = constant("unlisted-workloads" in assumed)
        self._namespaces: dict[str, list[Namespace]] = defaultdict(list)
        for each in rbac.namespaces:
            self._namespaces[each.name].append(each)
        self.tokens = _by_namespace(each for each in rbac.workloads if each.form == "token")
        self._with_host = _by_namespace(each for each in rbac.workloads if each.host)
        self._admitting: dict[str, Condition] = {}

    def admits_privileged(self, namespace: str, _name: str = "") -> Condition:
        """When Pod Security lets a privileged pod into the namespace.

        The assumption `privileged-pods` decides where the source gives no label, or one that the server
        would refuse.
        """
        if namespace not in self._admitting:
            if namespace:
                versions = self._namespaces.get(namespace, ())
                undefined = ~any_of(each.origin.condition for each in versions)
                labelled = any_of(each.origin.condition & self._is_open(each) for each in versions)
            else:
                undefined, labelled = ALWAYS, any_of(map(self.admits_privileged, self._namespaces))
            self._admitting[namespace] = labelled | undefined & self._is_open_by_default
        return self._admitting[namespace]

    def _is_open(self, namespace: Namespace) -> Condition:
        if (level := namespace.pod_security) in CONFINING_LEVELS:
            return NEVER
        return ALWAYS if level == "privileged" else self._is_open_by_default

    def has_host_pod(self, namespace: str, pod: str) -> Condition:
        """When a pod of that name may have the host. One that ran before its namespace's label still runs."""
        listed = _present(each for each in self._with_host.get(namespace, ()) if may_make(each, pod))
        return listed | self._runs_more & self.admits_privileged(namespace)

    def has_host_workload(self, namespace: str, name: str, kind: str) -> Condition:
        found = self._with_host.get(namespace, ())
        return _present(each for each in found if each.key.kind == kind and name in ("", each.key.name))

    def has_token(self, namespace: str, name: str) -> Condition:
        """When there is a token Secret of that name."""
        return _present(each for each in self.tokens.get(namespace, ()) if name in ("", each.key.name))


def may_make(workload: Workload, pod: str) -> bool:
    name = workload.key.name
    return pod in ("", name) or pod.startswith(f"{name}-") or workload.form != "pods"


def _present(workloads: Iterable[Workload]) -> Condition:
    return any_of(each.origin.condition for each in workloads)


def _by_namespace(workloads: Iterable[Workload]) -> dict[str, list[Workload]]:
    """All of them stand under the empty namespace too."""
    found: dict[str, list[Workload]] = defaultdict(list)
    for each in workloads:
        for scope in dict.fromkeys((each.key.namespace or each.account.namespace, "")):
            found[scope].append(each)
    return dict(found)
