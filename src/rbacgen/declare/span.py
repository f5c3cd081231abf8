"""All the settings that a policy can be resolved in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import Condition
from rbacgen.model.gates import Gate
from rbacgen.model.origin import Origin
from rbacgen.model.release import Release
from rbacgen.model.solver import find_setting


class Span(NamedTuple):
    """The gates and releases that a change must make sense in."""

    gates: Sequence[Gate]
    releases: Sequence[Release | None]

    def possible(self, condition: Condition) -> bool:
        return find_setting(condition, self.gates, self.releases) is not None

    def require(self, present: Condition, origin: Origin, lack: str, remedy: str = "") -> None:
        """Refuse a change whose target is, in some release, absent under every gate setting."""
        spans = (self._replace(releases=[release]) for release in self.releases)
        gone = [
            span.releases[0]
            for span in spans
            if span.possible(origin.condition) and not span.possible(origin.condition & present)
        ]
        if gone:
            listed = f" in {', '.join(map(str, gone))}" if gone[0] else ""
            limit = "Limit the change with .when(since(...)) or .when(until(...)), or drop it."
            raise RbacgenError(f"{lack}{listed}", remedy or limit, origin)
