"""The waivers in the sources and the configuration, and which of them are used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Literal, NamedTuple

from rbacgen.config.acceptances import matches
from rbacgen.model.conditions import NEVER, Condition, any_of
from rbacgen.model.objects import Object, Role
from rbacgen.model.origin import Origin, Waiver

if TYPE_CHECKING:
    from rbacgen.analyses.lint.config import LintSettings
    from rbacgen.analyses.lint.finding import Finding
    from rbacgen.sources.source import Source
    from rbacgen.sources.views import View

ANNOTATION = "waive.rbacgen/"
"""Followed by the name of a check; the value is the reason."""
_WIDER = {"change-pods": "system-workloads"}
"""A waiver of the value also waives the key: running any pod in kube-system covers changing one."""


class PlacedWaiver(NamedTuple):
    """A waiver, and who gave it."""

    waiver: Waiver
    by: Literal["policy", "annotation", "configuration"]
    object: str
    """What it is written on. In the configuration, a pattern."""


class Waivers:
    def __init__(self, view: View, settings: LintSettings) -> None:
        self.in_sources: dict[Waiver, str] = {}
        """Each waiver on a declaration or in an annotation, with the first object that carries it."""
        self.configured = [PlacedWaiver(waiver, "configuration", name) for waiver, name in settings.waivers]
        self.used: set[Waiver | PlacedWaiver] = set()
        self._trusts_annotations = not settings.ignore_waiver_annotations
        self._void: set[Waiver] = set()
        self._by_object: dict[str, dict[str, list[PlacedWaiver]]] = {}
        self._patterns: dict[str, list[PlacedWaiver]] = {}
        self._view = view
        self._only_when: dict[PlacedWaiver, Condition] = {}
        """For the waivers on one of an object's several declarations, which do not answer for the others."""
        for source in view.sources:
            # The built-in policy's reasons do not extend to what an overlay adds to its roles.
            builtin = source.policy and source.policy.builtin_base
            self._void.update(
                waiver for item in (builtin.objects if builtin else ()) for waiver in _attached(item)
            )
            for item in source.declared:
                self._gather(source, item)
            # What a base answered is for the base's own run to judge.
            base = source.policy.base if source.policy else None
            self.used.update(waiver for item in (base.objects if base else ()) for waiver in _attached(item))
        for each in self.configured:
            if "*" in each.object:
                self._patterns.setdefault(each.waiver.check, []).append(each)
            else:
                self._file(each)
        self._mentioned = {*self._by_object, *self._patterns}

    def mention(self, check: str) -> bool:
        """Whether the check is waived on any object at all."""
        return check in self._mentioned or _WIDER.get(check) in self._mentioned

    def exist(self, check: str) -> bool:
        """Whether the check is waived anywhere, on a rule too."""
        return self.mention(check) or any(each.check == check for each in self.in_sources)

    def on(self, check: str, objects: Iterable[object]) -> tuple[PlacedWaiver, ...]:
        """The waivers of the check on any of the objects."""
        found: list[PlacedWaiver] = []
        for name, waived in product(map(str, objects), _answering(check)):
            found += self._by_object.get(waived, {}).get(name, ())
            found += (each for each in self._patterns.get(waived, ()) if matches(each.object, name))
        return tuple(dict.fromkeys(found))

    def answer(self, finding: Finding) -> tuple[PlacedWaiver, ...]:
        """The waivers that answer a finding. Each counts as used."""
        if not finding.origin.waivers and not self.mention(finding.check):
            return ()
        return self.use(
            finding.check, finding.origin, finding.object, *finding.related, when=finding.condition
        )

    def use(
        self, check: str, origin: Origin, owner: object, *related: object, when: Condition = NEVER
    ) -> tuple[PlacedWaiver, ...]:
        """The waivers at the origin, which lies in `owner`, and on the objects. Each counts as used."""
        attached = (w for w in origin.waivers if w.check in _answering(check) and w not in self._void)
        own = (PlacedWaiver(each, "policy", str(owner)) for each in attached)
        placed = (
            each
            for each in self.on(check, (owner, *related))
            if each not in self._only_when or self._view.grants.space.implies(when, self._only_when[each])
        )
        found = tuple(dict.fromkeys((*own, *placed)))
        self.used.update(each if each.by == "configuration" else each.waiver for each in found)
        return found

    def _file(self, placed: PlacedWaiver) -> None:
        self._by_object.setdefault(placed.waiver.check, {}).setdefault(placed.object, []).append(placed)

    def _gather(self, source: Source, item: Object) -> None:
        for waiver in _attached(item):
            self.in_sources.setdefault(waiver, str(item.key))
        for waiver in item.origin.waivers:
            if waiver.reason and waiver not in self._void:
                self._file(placed := PlacedWaiver(waiver, "policy", str(item.key)))
                versions = source.conditional.versions(item.key)
                waived = [e for e in versions if any(w.check == waiver.check for w in e.origin.waivers)]
                if len(waived) < len(versions):
                    self._only_when[placed] = any_of(each.origin.condition for each in waived)
        for key, reason in item.annotations if self._trusts_annotations else ():
            # An annotation that a chart writes only in some settings does not answer for the others.
            if key.startswith(ANNOTATION) and all(
                key in dict(each.annotations) for each in source.conditional.versions(item.key)
            ):
                waiver = Waiver(
                    key.removeprefix(ANNOTATION), reason.strip(), item.origin.file, item.origin.line
                )
                self.in_sources.setdefault(waiver, str(item.key))
                if waiver.reason:
                    self._file(PlacedWaiver(waiver, "annotation", str(item.key)))


def _answering(check: str) -> tuple[str, ...]:
    return (check, _WIDER[check]) if check in _WIDER else (check,)


def _attached(item: Object) -> Iterator[Waiver]:
    yield from item.origin.waivers
    for rule in item.rules if isinstance(item, Role) else ():
        yield from rule.origin.waivers
        for excluded in rule.origin.excluded:
            yield from excluded.rule.origin.waivers
