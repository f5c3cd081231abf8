"""Too much privilege, judged on what subjects end up holding."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from rbacgen.lint.finding import SEVERITIES, Check, Remark
from rbacgen.lint.privileges import CLUSTER_ADMIN, Privilege, Reach, reach_of
from rbacgen.lint.scene import SCENE_CHECKS, Holder, Scene, Written
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.grouping import gather, in_words
from rbacgen.model.matching import Permission, permissions
from rbacgen.model.objects import (
    ACCOUNTS,
    ANONYMOUS,
    AUTHENTICATED,
    MASTERS_GROUP,
    UNAUTHENTICATED,
    Key,
)
from rbacgen.text import listed

_CROWDS = {
    Key("Group", "", AUTHENTICATED): "every user and account that can log in",
    Key("Group", "", UNAUTHENTICATED): "anybody who can reach the API server",
    Key("User", "", ANONYMOUS): "anybody who can reach the API server",
    Key("Group", "", ACCOUNTS): "every pod in the cluster",
}
_VIEW = Key("ClusterRole", "", "view")


def held_privileges(scene: Scene) -> Iterator[tuple[Check, Remark]]:
    """A rule of the source is faulted where it is written, and a built-in one at its binding."""
    for role, reach, holders in holders_by_reach(scene):
        found = scene.privileges(role, reach)
        crowds: dict[str, Crowd] = {}
        for written, privilege in found:
            if written.added:
                name = privilege.check.name
                crowd = crowds.get(name) or crowds.setdefault(name, Crowd(scene, name, holders))
                yield privilege.check, _at_rule(crowd, written, privilege)
        inherited = _merged((privilege for written, privilege in found if not written.added), reach)
        by_binding: dict[Key, list[Holder]] = {}
        for holder in holders if inherited else ():
            if holder.added:
                by_binding.setdefault(holder.binding.key, []).append(holder)
        for bound in by_binding.values():
            for privilege in inherited:
                yield privilege.check, _at_binding(Crowd(scene, privilege.check.name, bound), privilege)


def holders_by_reach(scene: Scene) -> Iterator[tuple[Key, Reach, list[Holder]]]:
    for role, holders in scene.holders.items():
        by_reach: dict[Reach, list[Holder]] = {}
        for holder in holders:
            # No binding adds to what this group may do.
            if holder.subject != MASTERS_GROUP:
                by_reach.setdefault(reach_of(holder.binding.namespace), []).append(holder)
        for reach, alike in by_reach.items():
            yield role, reach, alike


class Crowd:
    """The holders that a check has to name: those whose binding or account does not waive it."""

    def __init__(self, scene: Scene, check: str, holders: Sequence[Holder]) -> None:
        unwaived = [h for h in holders if not scene.waivers.cover(check, (h.binding.key, h.subject))]
        named = unwaived or holders
        first = named[0]
        self.first = first
        self.related = () if unwaived else (str(first.binding.key), str(first.subject))
        subjects = list(dict.fromkeys(holder.subject for holder in named))
        self.names = listed(subjects)
        self.who = f"{self.names} {'holds' if len(subjects) == 1 else 'hold'}"
        namespaces = list(dict.fromkeys(holder.binding.namespace for holder in named))
        self.scope = f"in {listed(namespaces)}" if namespaces[0] else "cluster-wide"
        self.through = listed(list(dict.fromkeys(holder.binding.key for holder in named)), 2)
        conditions = {holder.condition for holder in named}
        self.condition = conditions.pop() if len(conditions) == 1 else ALWAYS
        self.facts = tuple(f"{holder.subject} {holder.scope}" for holder in named)


def _at_rule(crowd: Crowd, written: Written, privilege: Privilege) -> Remark:
    rule = written.rule
    by_wildcard = privilege.check.name not in ("wildcard", CLUSTER_ADMIN) and "*" in (
        *rule.resources,
        *rule.verbs,
    )
    how = f"through {'a wildcard and ' if by_wildcard else ''}{crowd.through}"
    words, facts = described(privilege.held)
    return Remark(
        written.role.key,
        rule.origin,
        f"{crowd.who} {words} {crowd.scope}, {how}: {privilege.meaning}",
        crowd.facts + facts,
        privilege.severity,
        crowd.condition & written.condition_for(privilege.held),
        crowd.related,
        word=next((p.resource for p in privilege.held if p.resource in rule.resources), "*") or "",
    )


def _at_binding(crowd: Crowd, privilege: Privilege) -> Remark:
    binding = crowd.first.binding
    words, facts = described(privilege.held)
    message = f"{crowd.who} {words} {crowd.scope}, through {binding.role}: {privilege.meaning}"
    return Remark(
        binding.key,
        binding.origin,
        message,
        crowd.facts + facts,
        privilege.severity,
        crowd.condition,
        crowd.related,
        word=binding.role_name,
    )


def _merged(found: Iterable[Privilege], reach: Reach) -> list[Privilege]:
    """One for each check. `edit` and `admin` are there to be bound in a namespace, so that is a note."""
    by_check: dict[Check, list[Privilege]] = {}
    for privilege in found:
        by_check.setdefault(privilege.check, []).append(privilege)
    merged = []
    for check, alike in by_check.items():
        gravest = min(reversed(alike), key=lambda each: SEVERITIES.index(each.severity))
        held = tuple(
            dict.fromkeys(p for each in alike if each.severity == gravest.severity for p in each.held)
        )
        usual = reach == "namespace" and check.name != CLUSTER_ADMIN
        merged.append(Privilege(check, "note" if usual else gravest.severity, held, gravest.meaning))
    return merged


@lru_cache(maxsize=1024)
def described(held: tuple[Permission, ...]) -> tuple[str, tuple[str, ...]]:
    """Permissions in words, and as facts."""
    phrases = []
    for rule in gather(held):
        words = in_words(rule if len(rule.resources) <= 4 else replace(rule, resources=rule.resources[:3]))
        phrases.append(words if len(rule.resources) <= 4 else f"{words} and {len(rule.resources) - 3} more")
    return re.sub(r"\*\.\*(?!/)", "every resource", "; ".join(phrases)), tuple(map(str, held))


@SCENE_CHECKS.check("broad-subject", "warning", "A role is granted to everybody")
def broad_subject(scene: Scene) -> Iterator[Remark]:
    for role, holders in scene.holders.items():
        for holder in holders:
            if holder.subject in _CROWDS:
                yield from _granted_to(scene, role, holder, _CROWDS[holder.subject], "name who needs it")


@SCENE_CHECKS.check("default-account", "warning", "A role is granted to a default account")
def default_account(scene: Scene) -> Iterator[Remark]:
    for role, holders in scene.holders.items():
        for holder in holders:
            kind, namespace, name = holder.subject
            if (kind, name) == ("ServiceAccount", "default"):
                who = f"every pod in {namespace} that names no account"
                yield from _granted_to(scene, role, holder, who, "give the workload an account of its own")


def _granted_to(scene: Scene, role: Key, holder: Holder, who: str, advice: str) -> Iterator[Remark]:
    binding, subject = holder.binding, holder.subject
    added = [written for written in scene.written(role) if written.added]
    if holder.added and scene.written(role):
        granted = (str(permission) for written in added for permission in permissions(written.rule))
        message = f"{role} is granted {holder.scope} to {subject}, which is {who}; {advice}"
        yield Remark(
            binding.key,
            binding.origin,
            message,
            (f"{role} to {subject}", *granted),
            condition=holder.condition,
            related=(str(subject),),
            word=subject.name,
        )
        return
    for written in added:
        message = f"{in_words(written.rule)} reaches {subject}, which is {who}, through {binding.key}"
        facts = tuple(map(str, permissions(written.rule)))
        yield Remark(written.role.key, written.rule.origin, message, facts, None, written.condition)


@SCENE_CHECKS.check("bind-powerful-role", "warning", "A role that a subject may bind by name is privileged")
def bind_powerful_role(scene: Scene) -> Iterator[Remark]:
    for role, reach, holders in holders_by_reach(scene):
        named = (
            (written, Key("ClusterRole", "", permission.name))
            for written, privilege in scene.privileges(role, reach)
            if written.added and privilege.check.name == "bind" and privilege.severity == "note"
            for permission in privilege.held
            if permission.resource == "clusterroles" and permission.name
        )
        for written, target in named:
            inside = _merged((privilege for _, privilege in scene.privileges(target, reach)), reach)
            if grave := sorted(each.check.name for each in inside if each.severity == "warning"):
                crowd = Crowd(scene, "bind-powerful-role", holders)
                yield Remark(
                    written.role.key,
                    written.rule.origin,
                    f"{crowd.who} bind on {target} {crowd.scope}, and so can take on {listed(grave)}",
                    (*crowd.facts, *(f"{name} of {target}" for name in grave)),
                    condition=crowd.condition & written.condition,
                    related=crowd.related,
                    word=target.name,
                )


@SCENE_CHECKS.check("widened-view", "warning", "A privilege is added to the built-in view role")
def widened_view(scene: Scene) -> Iterator[Remark]:
    for written, privilege in scene.privileges(_VIEW, "cluster"):
        if written.added and privilege.severity == "warning":
            words, facts = described(privilege.held)
            message = (
                f"whoever is bound to view gains {words}: {privilege.meaning}; aggregate it to edit instead"
            )
            yield Remark(written.role.key, written.rule.origin, message, facts, None, written.condition)
