"""Keep the aggregated roles of one install from collecting the rules of another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rbacgen.errors import Diagnostic
from rbacgen.model.objects import AGGREGATE_TO, Object, Pairs, Role, Selector
from rbacgen.outputs.transform.relocate.placement import Placement, Refusal

# Kubernetes' own roles carry these, or select by them.
_BUILT_IN = frozenset({"kubernetes.io/bootstrapping", *(AGGREGATE_TO + r for r in ("admin", "edit", "view"))})


class AggregationLabels:
    """The label keys that join the source's ClusterRoles to each other take the prefix, on both sides."""

    def __init__(self, objects: Sequence[Object], placement: Placement) -> None:
        self._placement = placement
        self._roles = [item for item in objects if isinstance(item, Role) and item.kind == "ClusterRole"]
        self._joining = dict.fromkeys(
            selector
            for role in self._roles
            for selector in role.selectors or ()
            if _demanded(selector) and any(selector.selects(other.labels) for other in self._roles)
        )
        self.keys = sorted({key for selector in self._joining for key in _demanded(selector)})

    def relabelled(self, role: Role) -> Role:
        if role.kind != "ClusterRole" or not self.keys:
            return role
        return replace(
            role,
            labels=self._labels(role.labels, self._placement.prefix),
            selectors=role.selectors
            and tuple(self._selector(each, self._placement.prefix) for each in role.selectors),
        )

    def refusals(self) -> Iterator[Refusal]:
        """A selector that only excludes, as `DoesNotExist` does, may let in a role that is relabelled."""
        sample = "\0"
        for role in self._roles:
            for selector in role.selectors or ():
                renamed = self._selector(selector, sample)
                for other in self._roles:
                    if renamed.selects(self._labels(other.labels, sample)) != selector.selects(other.labels):
                        problem = Diagnostic(
                            f"a prefix would change whether it aggregates {other.key}",
                            "Select by a label of your own that the wanted roles carry.",
                            role.origin,
                            str(role.key),
                        )
                        yield Refusal(self._placement.renames & role.origin.condition, problem)
                        return

    def _labels(self, labels: Pairs, prefix: str) -> Pairs:
        if not any(selector.selects(labels) for selector in self._joining):
            return labels
        return tuple(sorted((self._key(key, prefix), value) for key, value in labels))

    def _selector(self, selector: Selector, prefix: str) -> Selector:
        if selector not in self._joining:
            return selector
        return Selector(
            tuple(sorted((self._key(key, prefix), value) for key, value in selector.labels)),
            tuple(each._replace(key=self._key(each.key, prefix)) for each in selector.requirements),
        )

    def _key(self, key: str, prefix: str) -> str:
        domain, slash, name = key.rpartition("/")
        return f"{domain}{slash}{prefix}{name}" if key in self.keys else key


def _demanded(selector: Selector) -> set[str]:
    """The keys, other than Kubernetes' own, that a role must carry to be selected."""
    required = (each.key for each in selector.requirements if each.operator in ("In", "Exists"))
    return {*dict(selector.labels), *required} - _BUILT_IN
