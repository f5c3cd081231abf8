"""Permissions that usually go with one that is granted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from rbacgen.access.authorizer import Identity
from rbacgen.access.privileges import websocket_check
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext, role_of
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.wording import described
from rbacgen.model.conditions import ALWAYS, Condition, Since, any_of
from rbacgen.model.objects import Key, Rule
from rbacgen.model.permission_set import PermissionSet, SourcedRule, written

_EVENT_GROUPS = ("", "events.k8s.io")


@SOURCE_CHECKS.check("list-without-watch", "note", "A resource can be listed but not watched")
def list_without_watch(context: LintContext) -> Iterator[Finding]:
    """A client's cache lists and then watches. Add `watch`. Any role of the same subject can supply it."""
    catalogue = context.vocabulary.catalogue

    def can_be_watched(group: str, name: str) -> bool:
        if resource := catalogue.get(group, name):
            return resource.served and "watch" in resource.verbs
        return not is_builtin(group) and "/" not in name if name != "*" else not catalogue.is_open(group)

    def is_builtin(group: str) -> bool:
        return "." not in group or group in catalogue.groups

    def companions(rule: Rule) -> Sequence[Rule]:
        if "list" not in rule.verbs or "watch" in rule.verbs:
            return ()
        groups: dict[tuple[str, ...], list[str]] = {}
        for group in rule.groups:
            groups.setdefault(tuple(r for r in rule.resources if can_be_watched(group, r)), []).append(group)
        return [
            Rule(("watch",), tuple(alike), watched, rule.names)
            for watched, alike in groups.items()
            if watched
        ]

    return _lacking(context, companions, "it has list, and a client's cache needs both")


@SOURCE_CHECKS.check("one-event-group", "note", "Events can be written in only one of their two API groups")
def one_event_group(context: LintContext) -> Iterator[Finding]:
    """Client libraries write events to `""` or to `events.k8s.io`, and RBAC treats the two as unrelated.
    Grant both, as `record_events()` does.
    """

    def companions(rule: Rule) -> Sequence[Rule]:
        if "events" not in rule.resources or not ("create" in rule.verbs or "*" in rule.verbs):
            return ()
        others = tuple(group for group in _EVENT_GROUPS if group not in rule.groups)
        return [Rule(("create",), others, ("events",))] if len(others) == 1 else ()

    return _lacking(
        context, companions, 'clients write events to "" or to events.k8s.io, and RBAC keeps them apart'
    )


@SOURCE_CHECKS.check(
    "exec-without-create", "warning", "A get no longer opens an exec, attach or port-forward"
)
def exec_without_create(context: LintContext) -> Iterator[Finding]:
    """From 1.35, `get` on `pods/exec`, `pods/attach` or `pods/portforward` no longer opens a WebSocket
    without `create`. Add `create`, or drop the `get`. With no release named it is a note.
    `--feature-gates AuthorizePodWebsocketUpgradeCreatePermission=false` says that your cluster does not
    ask.
    """
    # A role that only reads everything was never meant to open them, so a lone `*` does not count.
    check = websocket_check()
    spellings = {word: name for name in check.resources for word in (name, f"*/{name.partition('/')[2]}")}

    def companions(rule: Rule) -> Sequence[Rule]:
        if "get" not in rule.verbs or not (check.group in rule.groups or "*" in rule.groups):
            return ()
        streams = tuple(dict.fromkeys(spellings[word] for word in rule.resources if word in spellings))
        return [Rule(check.needed_verbs, (check.group,), streams, rule.names)] if streams else ()

    why = f"from {check.since} a WebSocket needs it as well as get; add it, or drop the get"
    dates = context.dated(Since(check.since))
    for finding in _lacking(context, companions, why) if context.checks_websockets else ():
        severity = finding.severity if context.view.release else "note"
        yield finding._replace(condition=finding.condition & dates, severity=severity)


def _lacking(
    context: LintContext, companions: Callable[[Rule], Sequence[Rule]], why: str
) -> Iterator[Finding]:
    """Rules whose companions are missing for some subject or, if nobody is bound, from the role."""
    aggregating = cache(lambda: _aggregating(context))
    for role in context.roles:
        if role.selectors is not None or not any(rule.guards or companions(rule) for rule in role.rules):
            continue
        present = role.origin.condition
        rules = [each for each in written(role) if not each.rule.origin.bundled]
        for entry in (piece for each in rules if companions(each.rule) for piece in each.own_part()):
            own, needed = context.grants.of_role(role.key), companions(entry.rule)
            # The usual case, and a quick one: a single rule of the role has the whole companion.
            if all(any(met[:2] == (rule, ALWAYS) for met in own.meeting(rule)) for rule in needed):
                continue
            wanted = PermissionSet(needed).narrowed(present & entry.condition)
            if not (rest := _possible(context, wanted - own)):
                continue
            for who, when, held in _holders(context, role.key, aggregating().get(role.key, ()), rest):
                if short := _possible(context, (rest - held).narrowed(when)):
                    yield from _findings(entry, who, short, why)
                    if not (rest := _possible(context, rest - short)):
                        break


def _possible(context: LintContext, rules: PermissionSet) -> PermissionSet:
    return PermissionSet(each._replace(condition=context.space.simplified(each.condition)) for each in rules)


def _holders(
    context: LintContext, role: Key, fed: Sequence[tuple[Key, Condition]], wanted: PermissionSet
) -> Iterator[tuple[str, Condition, PermissionSet]]:
    """Who has the role's rules, when, and all that they hold. The roles stand in while nobody is bound."""
    grants = context.grants
    ways = [(role, ALWAYS), *fed]
    seen: set[tuple[Condition, PermissionSet]] = set()
    for top, reached in ways:
        for bound in grants.by_role.get(top, ()) if wanted - grants.of_role(top) else ():
            asked = (reached & bound.condition, grants.held(Identity.of(bound.subject).keys, bound.namespace))
            if asked not in seen:
                seen.add(asked)
                yield str(bound.subject), *asked
    unbound = ~any_of(
        reached & any_of(e.condition for e in grants.by_role.get(top, ())) for top, reached in ways
    )
    yield "the role", unbound & ~any_of(reached for _, reached in fed), PermissionSet()
    for top, reached in fed:
        yield "the role", unbound & reached, grants.of_role(top)


def _aggregating(context: LintContext) -> dict[Key, list[tuple[Key, Condition]]]:
    """For each role, the aggregated roles that it feeds, and when."""
    tops: dict[Key, list[tuple[Key, Condition]]] = {}
    for role in context.rbac.roles:
        for feeder, reached in context.grants.aggregation.feeders(role) if role.selectors else ():
            tops.setdefault(feeder.key, []).append((role.key, reached & role.origin.condition))
    return tops


def _findings(entry: SourcedRule, who: str, lacking: PermissionSet, why: str) -> Iterator[Finding]:
    by_condition: dict[Condition, list[Rule]] = {}
    for each in lacking:
        by_condition.setdefault(each.condition, []).append(each.rule)
    for condition, rules in by_condition.items():
        words, facts = described(tuple(rules))
        message = f"{who} lacks {words}: {why}"
        yield Finding(
            str(role_of(entry)),
            entry.rule.origin,
            message,
            facts,
            condition=condition,
            word=rules[0].resources[0],
        )
