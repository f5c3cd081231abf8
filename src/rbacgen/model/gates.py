"""Feature gates and their histories."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from rbacgen.errors import RbacgenError
from rbacgen.model.condition_text import named_test
from rbacgen.model.conditions import Condition
from rbacgen.model.origin import NOWHERE, Origin, caller
from rbacgen.model.release import Release
from rbacgen.model.value_tests import Test

STAGE_SWITCHES = {"AllAlpha": "alpha", "AllBeta": "beta"}
_MATURITY = ("alpha", "beta", "ga", "deprecated", "removed")
# A gate's name becomes a file name, a flag and a Helm value.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,199}")
_VALUE_PATH = re.compile(r"[\w/:@+-]+(?:\.[\w/:@+-]+)*")
_GO_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`')
_NOT_IN_EXPRESSION = re.compile(r'[{}"`]|/\*|^\s*(?:if|else|end|range|with|define)\b')


class Stage(NamedTuple):
    """What a gate is like from one release on. A gate with no history has one stage, with no release."""

    name: str
    release: Release | None
    default: bool
    locked: bool = False


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Gate(Condition):
    """A feature gate: `Gate("Snapshots", default=False)`, or `Gate("Retention", alpha("1.30"), ...)`."""

    name: str
    history: tuple[Stage, ...]
    requires: tuple[Gate, ...]
    formerly: tuple[str, ...]
    requires_since: tuple[tuple[Release, Gate], ...]
    """The gates that it requires only from some release on."""
    known_through: Release | None
    """The last release that its history speaks for, if later versions of rbacgen will add to it."""
    description: str
    value: str
    """The path of the chart value that it stands for, as `rbac.create`."""
    template: str
    """A Helm template expression that is true while it is on, where no single value says so."""
    test: Test | None
    """Of a chart's gate: what its templates ask of a value or of the cluster. That gives it its name."""
    origin: Origin = field(repr=False)

    def __init__(
        self,
        name: str,
        *history: Stage,
        default: bool | None = None,
        requires: Sequence[Gate] = (),
        requires_since: Mapping[str, Sequence[Gate]] | None = None,
        formerly: Sequence[str] = (),
        description: str = "",
        value: str = "",
        template: str = "",
        known_through: str | None = None,
    ) -> None:
        origin = caller()
        if not _is_gates(requires):
            raise RbacgenError("requires= takes a list of gates", "Write requires=[OTHER_GATE].", origin)
        dated = requires_since or {}
        if not isinstance(dated, Mapping) or not all(map(_is_gates, dated.values())):
            remedy = 'Write requires_since={"1.35": [OTHER_GATE]}.'
            raise RbacgenError("requires_since= takes lists of gates by release", remedy, origin)
        if not isinstance(formerly, list | tuple):
            raise RbacgenError("formerly= takes a list of names", f"Write formerly=[{formerly!r}].", origin)
        for parameter, text in (("description", description), ("value", value), ("template", template)):
            if not isinstance(text, str):
                raise RbacgenError(f"{parameter}= takes a string", "Put it in quotes.", origin)
            object.__setattr__(self, parameter, text)
        if fault := chart_fault(value, template):
            raise RbacgenError(*fault, origin)
        for each in (name, *formerly):
            if not isinstance(each, str) or not _NAME.fullmatch(each) or each in STAGE_SWITCHES:
                raise RbacgenError(
                    f"{each!r} cannot name a gate",
                    "Use a letter, then letters, digits, '.', '-' or '_'. AllAlpha and AllBeta are taken.",
                    origin,
                )
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "history", _checked_history(name, history, default, origin))
        object.__setattr__(self, "requires", tuple(requires))
        later = [(Release.parse(release, origin), gate) for release in dated for gate in dated[release]]
        object.__setattr__(self, "requires_since", tuple(later))
        object.__setattr__(self, "known_through", known_through and Release.parse(known_through, origin))
        object.__setattr__(self, "formerly", tuple(formerly))
        object.__setattr__(self, "origin", origin)
        object.__setattr__(self, "test", None)

    @classmethod
    def foreign(cls, name: str, stage: Stage) -> Gate:
        """A gate that is known from elsewhere, and that no line of the policy declares."""
        if not _NAME.fullmatch(name) and (test := named_test(name)):
            return cls.testing(test, stage.default)
        return cls(name, stage)._with(origin=NOWHERE)

    @classmethod
    def testing(cls, test: Test, default: bool, template: str = "", origin: Origin = NOWHERE) -> Gate:
        """A chart's test as a gate. `default` is its outcome with the values as they are configured."""
        name = str(test)
        is_plain = bool(_NAME.fullmatch(name)) and not template
        gate = cls("test", default=default)
        return gate._with(name=name, test=test, value=name * is_plain, template=template, origin=origin)

    def undated(self, release: Release, requires: Sequence[Gate]) -> Gate:
        """The gate as it stands in one release."""
        history = (self._reached(release)[-1]._replace(release=None),)
        return self._with(history=history, requires=tuple(requires), requires_since=(), known_through=None)

    def up_to(self, last: Release) -> Gate:
        """A gate whose history grows, as it was known at a release. Any other gate is itself."""
        if not self.known_through or self.known_through <= last or not self._reached(last):
            return self
        history, later = self._facts(last)[2:]
        return self._with(history=history, requires_since=later, known_through=last)

    def requiring(self, gates: Iterable[Gate], release: Release) -> Gate:
        """The gate with further requirements, from a release on."""
        known = {gate.name for gate in self.required(release)}
        added = [(release, gate) for gate in gates if gate.name not in known]
        return self._with(requires_since=(*self.requires_since, *added))

    def _with(self, **changes: object) -> Gate:
        gate = copy(self)
        for name, value in changes.items():
            object.__setattr__(gate, name, value)
        return gate

    def required(self, release: Release | None) -> tuple[Gate, ...]:
        """The gates that must be on while this one is, in a release."""
        if not self.requires_since:
            return self.requires
        return (*self.requires, *(gate for since, gate in self.requires_since if since <= (release or since)))

    @property
    def all_required(self) -> tuple[Gate, ...]:
        """The gates that it requires in any release."""
        return self.required(None)

    @property
    def has_history(self) -> bool:
        return self.history[0].release is not None

    def stage(self, release: Release | None) -> Stage | None:
        """The stage in a release, or None where the gate does not exist yet or any more."""
        reached = self._reached(release)
        return reached[-1] if reached and reached[-1].name != "removed" else None

    def default(self, release: Release | None) -> bool:
        """The value when nobody sets it. A gate removed after GA counts as on, and otherwise as off."""
        reached = self._reached(release)
        if reached and reached[-1].name == "removed":
            return any(stage.name == "ga" for stage in reached)
        return bool(reached) and reached[-1].default

    def settable(self, release: Release | None) -> bool:
        stage = self.stage(release)
        return stage is not None and not stage.locked

    def _reached(self, release: Release | None) -> list[Stage]:
        return [s for s in self.history if s.release is None or release is None or s.release <= release]

    def _facts(self, last: Release | None) -> tuple[object, ...]:
        later = tuple(each for each in self.requires_since if last is None or each[0] <= last)
        return self.formerly, self.requires, tuple(self._reached(last)), later

    def __eq__(self, other: object) -> bool:
        """Two are the same gate if they agree as far as both are known."""
        if self is other or not isinstance(other, Gate) or self.name != other.name:
            return self is other
        last = min(filter(None, (self.known_through, other.known_through)), default=None)
        return self._facts(last) == other._facts(last)

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def negated(self) -> str:
        return self.test.negated if self.test and str(self) == self.name else f"~{self}"


def _is_gates(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(gate, Gate) for gate in value)


def chart_fault(value: str, template: str) -> tuple[str, str] | None:
    """What is wrong with the way in which a gate is tied to a chart, and the remedy."""
    if value and template:
        return "a gate takes value= or template=, not both", "Keep value= if one value decides it."
    if value and (not _VALUE_PATH.fullmatch(value) or value.startswith("Values.")):
        return (
            f"{value!r} is not the path of a chart's value",
            'Join its keys with dots, without .Values, as in value="rbac.create". For more, use template=.',
        )
    # Brackets and braces inside a Go string are only text.
    bare = _GO_STRING.sub("x", template)
    depths = list(accumulate((char == "(") - (char == ")") for char in bare))
    if template and (not bare.strip() or _NOT_IN_EXPRESSION.search(bare) or min(depths) < 0 or depths[-1]):
        return (
            f"{template!r} is not one template expression",
            "Write what follows `if`, without braces, as in template='eq .Values.mode \"cluster\"'.",
        )
    return None


def _checked_history(
    name: str, history: tuple[Stage, ...], default: bool | None, origin: Origin
) -> tuple[Stage, ...]:
    def refusal(fault: str, remedy: str) -> RbacgenError:
        return RbacgenError(f"the gate {name} {fault}", remedy, origin)

    usage = f'Write Gate("{name}", default=False), or Gate("{name}", alpha("1.30"), beta("1.32")).'
    if not all(isinstance(stage, Stage) for stage in history):
        raise refusal("has something other than stages after its name", usage)
    if bool(history) == (default is not None):
        raise refusal("needs either a default or a history", usage)
    stages = history or (Stage("", None, default if default is not None else False),)
    if not all(isinstance(flag, bool) for stage in stages for flag in (stage.default, stage.locked)):
        raise refusal("has a default or a lock that is not True or False", "Write True or False, unquoted.")
    if stages[0].name == "removed":
        raise refusal("is removed before it exists", "Begin its history with alpha, beta or ga.")
    for before, after in pairwise(stages):
        if before.release and after.release and after.release <= before.release:
            raise refusal(
                f"has {after.release} after {before.release}", "List one stage a release, oldest first."
            )
        if _MATURITY.index(after.name) < _MATURITY.index(before.name) or before.name == "removed":
            raise refusal(f"goes from {before.name} to {after.name}", "A gate's stage never goes back.")
        if before.locked and not after.locked and after.name != "removed":
            raise refusal(f"loses its lock in {after.release}", "A lock is never lifted: add locked=True.")
    return stages
