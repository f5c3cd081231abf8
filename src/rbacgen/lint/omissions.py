"""Permissions that usually go with one that is granted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from rbacgen.lint.exposure import described
from rbacgen.lint.finding import Remark
from rbacgen.lint.scene import SCENE_CHECKS, Holder, Scene, Written
from rbacgen.model.matching import Permission
from rbacgen.model.objects import Key, Rule

_EVENT_GROUPS = ("", "events.k8s.io")


@SCENE_CHECKS.check("list-without-watch", "note", "A resource can be listed but not watched")
def list_without_watch(scene: Scene) -> Iterator[Remark]:
    catalogue = scene.view.catalogue

    def can_be_watched(group: str, name: str) -> bool:
        if resource := catalogue.get(group, name):
            return resource.served and "watch" in resource.verbs
        return not is_builtin(group) and "/" not in name if name != "*" else not catalogue.is_open(group)

    def is_builtin(group: str) -> bool:
        return "." not in group or group in catalogue.groups

    def companions(rule: Rule) -> Sequence[Permission]:
        if "list" not in rule.verbs or "watch" in rule.verbs:
            return ()
        return [
            Permission("watch", group, resource, name)
            for group in rule.groups
            for resource in rule.resources
            if can_be_watched(group, resource)
            for name in rule.names or (None,)
        ]

    return _lacking(scene, companions, "it has list, and a client's cache needs both")


@SCENE_CHECKS.check("one-event-group", "note", "Events can be written in only one of their two API groups")
def one_event_group(scene: Scene) -> Iterator[Remark]:
    def companions(rule: Rule) -> Sequence[Permission]:
        if "events" not in rule.resources or not ("create" in rule.verbs or "*" in rule.verbs):
            return ()
        others = [group for group in _EVENT_GROUPS if group not in rule.groups]
        return [Permission("create", others[0], "events")] if len(others) == 1 else ()

    return _lacking(
        scene, companions, 'clients write events to "" or to events.k8s.io, and RBAC keeps them apart'
    )


def _lacking(scene: Scene, companions: Callable[[Rule], Sequence[Permission]], why: str) -> Iterator[Remark]:
    """Rules whose companions are missing for some subject or, if nobody is bound, from the role."""
    roles = [role for role in scene.view.own.roles if role.selectors is None]
    wanting = [
        (each, wanted)
        for role in roles
        for each in scene.written(role.key)
        if (wanted := companions(each.rule))
    ]
    through = _aggregating(scene) if wanting else {}
    for written, wanted in wanting:
        key = written.role.key
        lacking = [permission for permission in wanted if not scene.index(key).covers(permission)]
        if not (lacking and written.added):
            continue
        tops = through.get(key, ())
        holders = [
            holders
            for role in (key, *tops)
            if (holders := scene.holders.get(role)) and not all(map(scene.index(role).covers, lacking))
        ]
        if holders or key in scene.holders or any(top in scene.holders for top in tops):
            short = next(
                (found for each in holders for h in each if (found := _short(scene, h, lacking))), None
            )
        else:
            supplied = tops and all(scene.index(top).covers(p) for top in tops for p in lacking)
            short = None if supplied else ("the role", lacking)
        if short:
            yield _remark(written, *short, why)


def _short(scene: Scene, holder: Holder, wanted: Sequence[Permission]) -> tuple[str, list[Permission]] | None:
    lacking = [p for p in wanted if not scene.holds(holder.subject, holder.binding.namespace, p)]
    return (str(holder.subject), lacking) if lacking else None


def _aggregating(scene: Scene) -> dict[Key, list[Key]]:
    """For each role of the source, the aggregated roles that it feeds."""
    tops: dict[Key, list[Key]] = {}
    for role in scene.view.rbac.roles:
        for key in dict.fromkeys(each.role.key for each in scene.written(role.key)) if role.selectors else ():
            tops.setdefault(key, []).append(role.key)
    return tops


def _remark(written: Written, who: str, lacking: Sequence[Permission], why: str) -> Remark:
    words, facts = described(tuple(lacking))
    return Remark(
        written.role.key,
        written.rule.origin,
        f"{who} lacks {words}: {why}",
        facts,
        None,
        written.condition,
        word=lacking[0].resource or "",
    )
