"""Rules filed by what they name, so that asking about one permission does not mean reading them all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from rbacgen.model.matching import Permission, covers
from rbacgen.model.objects import Rule

_WORTH_FILING = 16


class RuleIndex:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules: Sequence[Rule] = tuple(rules)
        self._filed: dict[tuple[str | None, str | None, str | None], list[Rule]] = {}
        if len(self.rules) > _WORTH_FILING:
            for rule in self.rules:
                for group in rule.groups or (None,):
                    for resource in rule.resources or (None,):
                        for name in rule.names or (None,):
                            self._filed.setdefault((group, resource, name), []).append(rule)

    def covers(self, permission: Permission) -> bool:
        return any(map(covers, self._candidates(permission), repeat(permission)))

    def covering(self, permission: Permission) -> Iterator[Rule]:
        return (rule for rule in self._candidates(permission) if covers(rule, permission))

    def _candidates(self, permission: Permission) -> Iterable[Rule]:
        if not self._filed:
            return self.rules
        if permission.resource is None:
            return self._filed.get((None, None, None), ())
        return (
            rule
            for group in (permission.group, "*")
            for resource in (permission.resource, "*", f"*/{permission.resource.partition('/')[2]}")
            for name in (None, permission.name)
            for rule in self._filed.get((group, resource, name), ())
        )
