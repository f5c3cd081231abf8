"""A source's objects under another namespace and other names, with every reference kept right."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from rbacgen.errors import Diagnostic, RbacgenError, Severity
from rbacgen.model.conditions import NEVER
from rbacgen.model.objects import Account, Binding, Key, Object, Role, Rule, Subject, user_name
from rbacgen.model.parts import resolved
from rbacgen.model.rbac import Rbac
from rbacgen.model.release import Release
from rbacgen.model.settings import Setting
from rbacgen.model.validation import namespace_fault
from rbacgen.outputs.transform.relocate.aggregation_labels import AggregationLabels
from rbacgen.outputs.transform.relocate.collisions import collisions
from rbacgen.outputs.transform.relocate.ownership import Ownership
from rbacgen.outputs.transform.relocate.placement import Placement, PrefixLimit, Refusal
from rbacgen.outputs.transform.relocate.resource_names import ResourceNames
from rbacgen.sources.declare.policy import Policy
from rbacgen.support.text import listed

# Roles may be called almost anything, but a chart writes the prefix into YAML as it stands.
_ANY_PREFIX = PrefixLimit("a name", r"^[-A-Za-z0-9_.:]*$", 253, "letters, digits, '-', '_', '.' or ':'")
_ACCOUNT_PREFIX = r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*([a-z0-9][-a-z0-9]*)?$"
_LABEL_PREFIX = r"^([A-Za-z0-9][-A-Za-z0-9_.]*)?$"

Relocatable = Policy | Rbac


def with_conditions(source: Relocatable) -> Rbac:
    return source.conditional if isinstance(source, Policy) else source


class Relocation:
    """The objects, their conditions still attached, under one placement.

    `existing` are the keys of what a cluster holds already, which must not be overwritten.
    """

    def __init__(self, source: Relocatable, placement: Placement, existing: Iterable[Key] = ()) -> None:
        objects = self._original = with_conditions(source).objects
        self.namespaces = [each for each in with_conditions(source).namespaces if each.is_declared]
        """They keep their names: moving one would put its labels on a namespace that is somebody else's."""
        controllers = source.controllers if isinstance(source, Policy) else ()
        self._placement = placement
        self._existing = tuple(existing)
        self._ownership = Ownership(objects, (each.subject.key() for each in controllers))
        self._names = ResourceNames(objects, self._ownership, placement)
        self._labels = AggregationLabels(objects, placement)

    @property
    def homes(self) -> list[str]:
        """The namespaces that move."""
        return sorted(self._ownership.homes)

    def objects(self) -> list[Object]:
        return [self._placed(item) for item in self._original]

    def refusals(self) -> list[Refusal]:
        found = list(self._labels.refusals())
        mentioned = list(self._existing)
        for item in self._original:
            if isinstance(item, Role):
                found += self._names.refusals(item)
                mentioned += self._names.mentioned(item)
            elif isinstance(item, Binding):
                mentioned += [item.role, *(subject.key(item.namespace) for subject in item.subjects)]
        found += collisions(self._original, mentioned, self._ownership, self._placement)
        if not self._ownership.homes:
            problem = Diagnostic(
                "there is no controller or ServiceAccount whose namespace could change",
                "Leave out --namespace, or a chart's useReleaseNamespace and namespaceOverride. "
                "--default-namespace places manifests that name no namespace.",
            )
            found.append(Refusal(self._placement.moves, problem))
        return [refusal for refusal in found if refusal.condition is not NEVER]

    def prefix_limits(self) -> list[PrefixLimit]:
        limits = []
        if accounts := [item.name for item in self._original if isinstance(item, Account)]:
            room = 253 - max(map(len, accounts))
            characters = "lower-case letters, digits, '-' or '.', starting with a letter or digit"
            limits.append(PrefixLimit("a ServiceAccount's name", _ACCOUNT_PREFIX, room, characters))
        if self._labels.keys:
            room = 63 - max(len(key.rpartition("/")[2]) for key in self._labels.keys)
            characters = "letters, digits, '-', '_' or '.', starting with a letter or digit"
            limits.append(PrefixLimit("an aggregation label", _LABEL_PREFIX, room, characters))
        return [*limits, _ANY_PREFIX]

    def notes(self) -> Iterator[Diagnostic]:
        """What a user might not expect of the result, in any setting."""
        target, moving = self._placement.namespace, self._ownership.moving
        local = [key for key in sorted(self._ownership.declared) if key.kind == "RoleBinding"]
        if target and len(self.homes) > 1:
            merged = f"{', '.join(self.homes)} become one namespace"
            if widened := ", ".join(str(key) for key in local if key in moving):
                yield _note(f"{merged}, so these grant on what the others held too: {widened}", "warning")
            else:
                yield _note(f"{merged}, and so share what it holds", "note")
        hosts = ", ".join(str(key) for key in local if key.namespace == target and key not in moving)
        if hosts and self.homes != [target]:
            yield _note(f"these grant in {target}, and so now on what moves there: {hosts}", "warning")
        if defaults := [key for key in self._ownership.defaults if target not in ("", key.namespace)]:
            yield _note(f"what is bound to {listed(defaults)} goes to the new namespace's default", "note")
        if staying := [key for key in self._ownership.staying if target not in ("", key.namespace)]:
            yield _note(f"these are made elsewhere, and so do not move: {listed(staying, 10)}", "warning")
        left = [
            each.key for each in self.namespaces if each.name in self.homes and target not in ("", each.name)
        ]
        if left:
            yield _note(f"{listed(left)} does not move, so its labels do not hold in {target}", "warning")
        if self._placement.prefix and self._labels.keys:
            yield _note(
                f"the aggregation labels {', '.join(self._labels.keys)} take the prefix after any '/'; "
                "roles made elsewhere must carry the new label to be aggregated",
                "note",
            )

    def named_in_text(self) -> Iterator[tuple[Object, Rule | Subject, list[str]]]:
        """The rules and the users that hold, as mere text, names which the placement changes."""
        for item in self._original:
            if isinstance(item, Role):
                changing = ((rule, self._names.changing(item, rule)) for rule in item.rules)
                yield from ((item, rule, names) for rule, names in changing if names)
            for subject in item.subjects if isinstance(item, Binding) else ():
                if subject.kind == "User" and subject.key() in self._ownership.declared:
                    yield item, subject, [subject.name]

    def resolved(self, setting: Setting) -> Rbac:
        """The objects of one setting. It is an error if the placement does not suit them."""
        namespace, prefix = self._placement.namespace, self._placement.prefix
        if namespace and (fault := namespace_fault(namespace)):
            raise RbacgenError(*fault)
        for limit in self.prefix_limits():
            if len(prefix) > limit.longest or not re.fullmatch(limit.pattern, prefix):
                raise RbacgenError(f"the prefix {prefix!r} cannot begin {limit.what}", limit.remedy)
        if problems := [problem for condition, problem in self.refusals() if setting.holds(condition)]:
            raise RbacgenError.of(problems)
        return Rbac(resolved(self.objects(), setting), facts=resolved(self.namespaces, setting))

    def _placed(self, item: Object) -> Object:
        if isinstance(item, Role):
            item = replace(self._labels.relabelled(item), rules=tuple(self._names.rules(item)))
        elif isinstance(item, Binding):
            subjects = tuple(new for subject in item.subjects for new in self._subjects(subject, item))
            role = self._ownership.placed(item.role, self._placement)
            item = replace(item, role_name=role.name, subjects=subjects)
        _, namespace, name = self._ownership.placed(item.key, self._placement)
        return replace(item, name=name, namespace=namespace)

    def _subjects(self, subject: Subject, binding: Binding) -> Iterator[Subject]:
        key = subject.key(binding.namespace)
        placed = self._ownership.placed(key, self._placement)
        if subject.kind != "ServiceAccount":
            yield replace(subject, name=user_name(placed))
        elif key.kind != "ServiceAccount":
            yield subject
        elif subject.namespace:
            yield replace(subject, name=placed.name, namespace=placed.namespace)
        elif (key in self._ownership.moving) == (binding.key in self._ownership.moving):
            yield replace(subject, name=placed.name)
        else:
            # The account and the binding part company, so the binding's namespace no longer stands in.
            moves = self._placement.moves
            yield Subject(subject.kind, placed.name, "", subject.origin.narrowed(~moves))
            yield Subject(subject.kind, placed.name, placed.namespace, subject.origin.narrowed(moves))


def _note(message: str, severity: Severity) -> Diagnostic:
    return Diagnostic(message, code="relocated", severity=severity)


def relocate(
    source: Relocatable,
    *,
    namespace: str = "",
    prefix: str = "",
    setting: Setting | None = None,
    existing: Iterable[Key] = (),
    note: Callable[[str], None] = lambda text: None,
) -> Rbac:
    """Move the controllers, or else the accounts, to `namespace`, and put `prefix` before every name.

    The result is for one `setting`, by default the policy's. It must not land on an `existing` object.
    `note` hears of grants that come to reach further.
    """
    relocation = Relocation(source, Placement(namespace, prefix), existing)
    rbac = relocation.resolved(setting or setting_of(source))
    for each in relocation.notes():
        note(f"{each.severity}: {each}")
    return rbac


def setting_of(
    source: Relocatable, release: Release | None = None, gates: Mapping[str, bool] | None = None
) -> Setting:
    """The source's default setting, but for what is given."""
    if isinstance(source, Policy):
        return source.setting(release, gates)
    space = source.space
    return space.setting(release or space.default or space.releases[-1], gates or {})
