"""The breaches of `isolated` and `isolated_by`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from rbacgen.access.escalation import EscalationGraph, Seeker
from rbacgen.access.escalation.edges import Entry
from rbacgen.access.escalation.isolation import Tenancy, Tenants, WayOut
from rbacgen.access.escalation.search import Who
from rbacgen.access.grants import BoundSubject, Grants
from rbacgen.analyses.proofs.evidence import Breach
from rbacgen.analyses.proofs.subjects import KnownSubjects
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of
from rbacgen.model.objects import Key
from rbacgen.model.permission_set import PermissionSet
from rbacgen.model.space import Witness

_NAME_LABEL = "kubernetes.io/metadata.name"
"""The server gives it to every namespace."""
Listed = Mapping[Key, Condition]
_Grounds = Mapping[str, list[tuple[Entry, Condition]]]
"""For each tenant, the entries that bind somebody there."""


def listed_trespassers(
    graph: EscalationGraph,
    subjects: KnownSubjects,
    tenants: Iterable[tuple[str, Listed]],
    ignored: PermissionSet,
) -> Iterator[Breach]:
    """Each namespace is a tenant. A subject of several, or a member of their groups, is at home in each."""
    homes: dict[Key, dict[str, Condition]] = defaultdict(dict)
    owners = {}
    for namespace, listed in tenants:
        owners[namespace] = {namespace: ALWAYS}
        for subject, when in listed.items():
            for each in (subject, *subjects.members.users_in(subject)):
                homes[each][namespace] = homes[each].get(namespace, NEVER) | when
    graph.admit(map(subjects.who, homes))
    most = max(map(len, homes.values()), default=0)
    tenancy = Tenancy(graph, owners, ignored, guards_all=False, most_homes=most)

    def ways(subject: Key, witness: Witness) -> Iterator[WayOut]:
        return tenancy.ways_out(subjects.who(subject), _present(homes[subject], witness), witness)

    def seekers(subject: Key, witness: Witness) -> list[Seeker]:
        goal = tenancy.foreign_to(_present(homes[subject], witness), witness)
        return [Seeker(subject, subjects.who(subject), goal)]

    for subject, home in homes.items():
        if (condition := tenancy.trespasses(subjects.who(subject), home)) is not NEVER:
            when = condition & any_of(home.values())
            yield Breach(subject, when, ways=partial(ways, subject), seekers=partial(seekers, subject))


def owners_by_label(grants: Grants, label: str) -> dict[str, dict[str, Condition]]:
    """For each namespace that has the label, its values."""
    owners: dict[str, dict[str, Condition]] = defaultdict(dict)
    for each in grants.rbac.namespaces:
        if (value := each.name if label == _NAME_LABEL else dict(each.labels).get(label)) is not None:
            owners[each.name][value] = owners[each.name].get(value, NEVER) | each.origin.condition
    return dict(owners)


def bound_in(grants: Grants, namespaces: Mapping[str, object]) -> Iterator[BoundSubject]:
    return (each for each in grants.bound if each.namespace in namespaces and not each.origin.is_builtin)


def labelled_trespassers(
    graph: EscalationGraph, subjects: KnownSubjects, label: str, but: Listed, ignored: PermissionSet
) -> Iterator[Breach]:
    """Whoever is bound in the namespaces of two tenants trespasses from each on the other."""
    owners = owners_by_label(graph.grants, label)
    grounds: dict[Key, dict[str, list[tuple[Entry, Condition]]]] = defaultdict(lambda: defaultdict(list))
    for bound in bound_in(graph.grants, owners):
        for each in (bound.subject, *subjects.members.users_in(bound.subject)):
            exempt = any_of(but.get(key, NEVER) for key in (each, *subjects.members.groups_of(each)))
            for tenant, owns in owners[bound.namespace].items() if exempt is not ALWAYS else ():
                grounds[each][tenant].append(
                    ((bound.binding.key, bound.subject), bound.condition & owns & ~exempt)
                )
    graph.admit(map(subjects.who, grounds))
    tenancy = Tenancy(graph, owners, ignored, guards_all=True)
    for subject, own in grounds.items():
        who = subjects.who(subject)
        homes = {tenant: any_of(when for _, when in entries) for tenant, entries in own.items()}
        condition = any_of(when & tenancy.trespasses(who, {tenant: ALWAYS}) for tenant, when in homes.items())
        if condition is not NEVER:
            ways = partial(_ways, tenancy, who, own, owners.get(subject.namespace, {}))
            yield Breach(subject, condition, ways=ways, seekers=partial(_seekers, tenancy, subject, who, own))


def _ways(
    tenancy: Tenancy, who: Who, grounds: _Grounds, native: Tenants, witness: Witness
) -> Iterator[WayOut]:
    """An account's home is where it lives. Of another's homes none is the right one, so two are shown."""
    homes = [tenant for tenant, entries in grounds.items() if any(witness.holds(when) for _, when in entries)]
    shown = [each for each in homes if each in native and len(homes) > 1] or homes[:2]
    return (way for tenant in shown for way in tenancy.ways_out(who, [tenant], witness))


def _seekers(
    tenancy: Tenancy, subject: Key, who: Who, grounds: _Grounds, witness: Witness
) -> Iterator[Seeker]:
    for tenant, entries in grounds.items():
        if present := frozenset(entry for entry, when in entries if witness.holds(when)):
            yield Seeker(subject, who, tenancy.foreign_to([tenant], witness), present)


def _present(tenants: Tenants, witness: Witness) -> set[str]:
    return {tenant for tenant, when in tenants.items() if witness.holds(when)}
