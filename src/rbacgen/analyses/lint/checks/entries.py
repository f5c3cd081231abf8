"""The checks for entries of a rule that match nothing. The more exact explanations come first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from rbacgen.analyses.lint.rule_context import RULE_CHECKS, Field, Flaw, RuleContext
from rbacgen.analyses.lint.spelling import is_joined, or_else
from rbacgen.analyses.lint.vocabulary import VERSION
from rbacgen.catalogue import Resource
from rbacgen.model.objects import Rule
from rbacgen.support.text import listed


def _group(*groups: str) -> str:
    return " or ".join(f"the group {group}" if group else "the core group" for group in groups[:4])


def _written(groups: Iterable[str]) -> str:
    return " or ".join(group or '"" (core)' for group in list(groups)[:3])


@RULE_CHECKS.check("joined-entries", "warning", "Several words are written as one string")
def joined_entries(context: RuleContext) -> Iterator[Flaw]:
    """`"get, list"` is one verb. Write a list."""
    fields: tuple[Field, ...] = ("groups", "resources", "verbs")
    for field in fields:
        for entry in getattr(context.rule, field):
            if is_joined(entry):
                yield Flaw(field, entry, f'"{entry}" is one string and matches nothing; list each word apart')


@RULE_CHECKS.check("partial-wildcard", "warning", "A star stands where RBAC takes it literally")
def partial_wildcard(context: RuleContext) -> Iterator[Flaw]:
    """`pods/*`, `*/*` and `*.k8s.io` are taken literally. Only a lone `*` and `*/SUBRESOURCE` are
    wildcards. List the entries.
    """
    rule = context.rule
    for name in rule.resources:
        if name != "*" and "*" in name.removeprefix("*/"):
            advice = (
                "list the subresources" if name.endswith("/*") and name != "*/*" else "list them, or write *"
            )
            message = f"{name} is no wildcard: among resources only * and */SUBRESOURCE are; {advice}"
            yield Flaw("resources", name, message)
    fields: tuple[Field, ...] = ("groups", "verbs")
    for field in fields:
        for entry in getattr(rule, field):
            if entry != "*" and "*" in entry:
                yield Flaw(field, entry, f"{entry} is no wildcard: among {field} only a lone * is; list them")


@RULE_CHECKS.check("version-in-group", "warning", "An API group is written with its version")
def version_in_group(context: RuleContext) -> Iterator[Flaw]:
    """`apps/v1` and `v1` are API versions, and RBAC ignores versions. Write `apps` and `""`."""
    for group, meant in context.meant.items():
        if VERSION.search(group):
            yield Flaw(
                "groups", group, f"the group {group} holds a version, and RBAC has none{or_else(meant)}"
            )


@RULE_CHECKS.check("unknown-group", "warning", "An API group is a near miss of a known one")
def unknown_group(context: RuleContext) -> Iterator[Flaw]:
    """The group is a near miss: `app`, `rbac.k8s.io`, or `core` for `""`. Write the full name."""
    for group, meant in context.meant.items():
        instead = (replace(context.rule, groups=(meant,)),) if group == "core" else ()
        yield Flaw(
            "groups", group, f'there is no API group "{group}"', instead=instead, advice=or_else(meant)
        )


@RULE_CHECKS.check("not-served", "warning", "The release no longer serves a group or resource, or not yet")
def not_served(context: RuleContext) -> Iterator[Flaw]:
    """The release no longer serves it, as with `extensions`, or does not yet. Grant the successor, or put
    the rule under `since` or `until`.
    """
    words, rule = context.words, context.rule
    for name in context.unmatched if context.is_closed else ():
        for group in context.known_groups:
            if (
                removal := words.catalogue.removed_in(group, name)
                if name == "*"
                else words.removed_in(group, name)
            ):
                homes = _served(words.homes(name))
                moved = f"; it is in {_written(home.group for home in homes)}" if homes else "; drop it"
                message = f"{_group(group)} no longer serves {name}, since {removal}"
                yield Flaw("resources", name, message, instead=_in_home(rule, homes), advice=moved)
            elif serving := words.catalogue.releases_serving(group, name):
                span = f"{serving[0]} to {serving[-1]}" if len(serving) > 1 else str(serving[0])
                message = f"{_group(group)} does not serve {name} here, in {words.release}; it can in {span}"
                yield Flaw("resources", name, message)
    for group in _idle_groups(context):
        if removal := words.catalogue.removed_in(group, "*"):
            message = (
                f"{_group(group)} is no longer served, since {removal}; the rule's other groups do its job"
            )
            yield Flaw("groups", group, message, "note")


@RULE_CHECKS.check("resource-alias", "warning", "A kind, singular or short name stands for a resource")
def resource_alias(context: RuleContext) -> Iterator[Flaw]:
    """`Pod`, `pod` and `po` work in kubectl, but RBAC compares with `pods`. Write the lower-case plural."""
    for name in context.unmatched:
        if plural := context.words.plural(name, context.known_groups):
            message = f"{name} matches nothing: RBAC knows a resource only by its lower-case plural"
            yield Flaw("resources", name, message + or_else(plural))


@RULE_CHECKS.check("wrong-group", "warning", "A resource is in another API group than the rule names")
def wrong_group(context: RuleContext) -> Iterator[Flaw]:
    """The resource lives in another group, as `replicasets` does in `apps`, or a group has none of the
    rule's resources. Correct the group.
    """
    words = context.words
    for name in context.unmatched if context.is_closed else ():
        meant, homes = _elsewhere(context, name)
        if homes:
            right = _written(home.group for home in homes)
            advice = f"the group {right}" if meant == name else f"{meant} in the group {right}"
            message = f"{_group(*context.groups)} has no {name}{or_else(advice)}"
            yield Flaw("resources", name, message)
    for group in _idle_groups(context):
        if not words.catalogue.is_custom(group):
            message = f"{_group(group)} has none of the rule's resources, {listed(context.rule.resources)}"
            yield Flaw("groups", group, f"{message}; drop it, or add the resource that it is there for")


@RULE_CHECKS.check("unknown-subresource", "warning", "A resource has no such subresource")
def unknown_subresource(context: RuleContext) -> Iterator[Flaw]:
    """The resource has no such subresource: `pods/logs`, or `/status` where a CRD does not enable it. The
    message lists the real ones.
    """
    words = context.words
    for name in context.unmatched:
        parent, slash, subresource = name.partition("/")
        owners = [group for group in context.known_groups if slash and words.matches(group, parent)]
        if not owners:
            continue
        speller = words.resources_in(owners[0])
        only_known = context.is_closed or (parent != "*" and all(map(words.knows, context.groups)))
        guess = speller.slip(name)
        if only_known or guess:
            real = sorted(word for word in speller.words if word.startswith(f"{parent}/"))
            guess = guess or next((w for w in real if w.startswith(name) or name.startswith(w)), None)
            owner = f"no resource of {_group(*owners)} has the" if parent == "*" else f"{parent} has no"
            message = f'{name} matches nothing: {owner} subresource "{subresource}"'
            served = [word for word in real if not word.endswith("/finalizers")]
            advice = f"there is {listed(served, 12)}" if served else "drop it"
            yield Flaw("resources", name, message + or_else(guess, advice), _if_dated(context, guess))


@RULE_CHECKS.check("unknown-resource", "warning", "No API group of the rule has such a resource")
def unknown_resource(context: RuleContext) -> Iterator[Flaw]:
    """No group of the rule has the resource: `podz`. Correct it, or drop it."""
    words = context.words
    for name in context.unmatched if context.known_groups else ():
        spellers = [words.resources_in(group) for group in context.known_groups]
        guess = next(filter(None, (speller.slip(name) for speller in spellers)), None)
        if context.is_closed:
            spellers.append(words.resources_in("*"))
            guess = guess or next(filter(None, (speller.likely(name) for speller in spellers)), None)
        if context.is_closed or guess:
            owner = "Kubernetes" if "*" in context.groups else _group(*context.known_groups)
            message = f'{owner} has no resource "{name}"{or_else(guess and _with_group(context, guess))}'
            yield Flaw("resources", name, message, _if_dated(context, guess))


def _if_dated(context: RuleContext, guess: str | None) -> Literal["note"] | None:
    return "note" if context.words.is_dated and guess is None else None


def _with_group(context: RuleContext, name: str) -> str:
    """The resource, and its group if the rule lacks that too."""
    homes = [home.group for home in context.words.homes(name)]
    in_reach = not homes or "*" in context.groups or any(group in context.groups for group in homes)
    return name if in_reach else f"{name} in the group {_written(homes[:1])}"


def _served(homes: Sequence[Resource]) -> Sequence[Resource]:
    return [home for home in homes if home.served] or homes


def _in_home(rule: Rule, homes: Sequence[Resource]) -> tuple[Rule, ...]:
    return tuple(replace(rule, groups=(home.group,), resources=(home.name,)) for home in homes[:1])


def _elsewhere(context: RuleContext, name: str) -> tuple[str, Sequence[Resource]]:
    """Where a resource lives, even if it is written as `deployment` or `deployments.apps`."""
    words = context.words
    parent, slash, subresource = name.partition("/")
    undotted = parent.partition(".")[0] + slash + subresource
    for meant in (name, words.plural(name, ["*"]), undotted, subresource if words.knows(parent) else None):
        if meant and (homes := _served(words.homes(meant))):
            return meant, homes
    return name, ()


def _idle_groups(context: RuleContext) -> list[str]:
    """The groups that have none of the resources, when every resource is accounted for by another."""
    words = context.words
    if len(context.groups) == 1 or "*" in context.groups or not all(context.matches.values()):
        return []
    used = {found.group for matches in context.matches.values() for found in matches}
    return [
        group
        for group in context.rule.groups
        if words.is_complete(group)
        and group not in used
        and not any(words.is_still_served(group, name) for name in context.rule.resources)
    ]
