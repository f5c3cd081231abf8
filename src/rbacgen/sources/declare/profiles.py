"""Named settings."""

from __future__ import annotations

import re
from collections.abc import Mapping

from rbacgen.errors import RbacgenError
from rbacgen.model.gates import Gate
from rbacgen.model.origin import Origin, caller
from rbacgen.model.release import Release
from rbacgen.model.settings import parse_feature_gates
from rbacgen.sources.declare.arguments import checked_text, mistake
from rbacgen.sources.declare.declaration import Immutable

DEFAULT = "default"
ALL_GATES = "all-gates"
# A profile's name becomes a folder beside these, and a part of a source such as `policy@NAME`.
_TAKEN = (DEFAULT, ALL_GATES, "gates", "releases")
PROFILE_NAME = re.compile(r"(?!v?[0-9]+\.[0-9])[a-z0-9][a-z0-9._-]{0,62}")

GateValues = str | Mapping[Gate, bool] | Mapping[str, bool] | None
"""Gates to set: `"A=true,B=false"`, `{A: True}` or `{"A": True}`."""


def gate_values(values: GateValues) -> dict[str, bool]:
    if values is None or isinstance(values, str):
        return parse_feature_gates(values or "")
    if not isinstance(values, Mapping) or not all(isinstance(value, bool) for value in values.values()):
        raise RbacgenError(
            "gates= takes gates with True or False", 'Write gates={GATE: True} or gates="Name=true".'
        )
    return {str(gate): value for gate, value in values.items()}


class Profile(Immutable):
    """A named release and gate setting, which gets a folder of fixtures."""

    name: str
    release: Release | None
    gates: Mapping[str, bool]
    origin: Origin

    def __init__(self, name: str, *, release: str | None = None, gates: GateValues = None) -> None:
        if not PROFILE_NAME.fullmatch(checked_text(name, "a profile's name")) or name in _TAKEN:
            raise mistake(
                f"{name!r} cannot name a profile",
                "Use lower-case letters, digits, '.', '-' or '_', and nothing that reads as a release. "
                f"{', '.join(_TAKEN)} are taken.",
            )
        try:
            values = gate_values(gates)
        except RbacgenError as error:
            raise error.at(caller()) from None
        chosen = None if release is None else Release.parse(release, caller())
        self.__dict__.update(name=name, release=chosen, gates=values, origin=caller())
