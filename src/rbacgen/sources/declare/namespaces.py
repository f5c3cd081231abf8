"""Namespaces, whose labels say which tenant they belong to and whether they admit privileged pods."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal, Self

from rbacgen.model import facts
from rbacgen.model.objects import pairs
from rbacgen.model.origin import Origin, caller
from rbacgen.sources.declare.arguments import checked_pairs, mistake
from rbacgen.sources.declare.consistency import refuse_bad_metadata
from rbacgen.sources.declare.declaration import Declaration
from rbacgen.sources.declare.rules import checked_namespace
from rbacgen.support.text import did_you_mean

_LEVELS = ("privileged", "baseline", "restricted")


class Namespace(Declaration):
    """A namespace. `pod_security` is the level that Pod Security enforces in it."""

    fact: facts.Namespace

    def __init__(
        self,
        name: str,
        *,
        pod_security: Literal["privileged", "baseline", "restricted"] | None = None,
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(())
        own, notes = dict(checked_pairs(labels, "labels")), checked_pairs(annotations, "annotations")
        if pod_security is not None and own.setdefault(facts.POD_SECURITY, pod_security) != pod_security:
            raise mistake("pod_security= and labels= give two levels", "Keep one of them.")
        if (level := own.get(facts.POD_SECURITY, "baseline")) not in _LEVELS:
            remedy = did_you_mean(str(level), _LEVELS, f"The levels are {', '.join(_LEVELS)}.")
            raise mistake(f"Pod Security has no level {level!r}", remedy)
        refuse_bad_metadata(pairs(own), notes)
        self.__dict__["fact"] = facts.Namespace(checked_namespace(name), pairs(own), caller(), notes, True)

    def _with_origins(self, change: Callable[[Origin], Origin]) -> Self:
        return self._copy(fact=replace(self.fact, origin=change(self.fact.origin)))

    def __repr__(self) -> str:
        return f"<Namespace {self.fact.name}>"
