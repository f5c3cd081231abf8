"""Too much privilege, judged on what subjects end up holding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from rbacgen.access.grants import BoundSubject
from rbacgen.access.privileges import (
    BROAD_SUBJECT,
    BROAD_SUBJECTS,
    CLUSTER_ADMIN,
    SUMMARIES,
    WILDCARD,
    Scope,
    scope_of,
)
from rbacgen.analyses.lint.context import (
    SOURCE_CHECKS,
    Holders,
    LintContext,
    RolePrivilege,
    Subjects,
    merged,
    role_of,
)
from rbacgen.analyses.lint.finding import Check, Holding, Remark
from rbacgen.analyses.lint.wording import described, facts_of
from rbacgen.model.conditions import ALWAYS, Condition, any_of
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Key, Role
from rbacgen.model.origin import Origin
from rbacgen.support.text import listed, printable, scope_in_words

PRIVILEGE_CHECKS = {name: Check(name, "warning", summary) for name, summary in SUMMARIES.items()}
_VIEW = Key("ClusterRole", "", "view")


def held_privileges(context: LintContext) -> Iterator[tuple[Check, Remark]]:
    """A rule of the source is faulted where it is written, and a built-in one at its binding."""
    for holders in context.holders:
        if found := context.privileges(holders.role, holders.namespace):
            yield from _at_rules(context, holders, [each for each in found if each.added])
            if inherited := [each for each in found if not each.added]:
                whole = _of_whole_role(context, inherited, scope_of(holders.namespace))
                yield from _at_bindings(context, holders, whole)


def _at_rules(
    context: LintContext, holders: Holders, found: Iterable[RolePrivilege]
) -> Iterator[tuple[Check, Remark]]:
    subjects_for = cache(lambda check: context.by_waiver(check, holders.bound))
    for privilege in found:
        rule = privilege.source.rule
        starred = any("*" in word for word in (*rule.resources, *rule.verbs, *rule.groups))
        by_wildcard = privilege.check not in (WILDCARD, CLUSTER_ADMIN) and "*" in rule.resources + rule.verbs
        words, facts = described(privilege.rules)
        word = next(
            (name for each in privilege.rules for name in each.resources if name in rule.resources), "*"
        )
        for subjects in subjects_for(privilege.check):
            how = f"through {'a wildcard and ' if by_wildcard else ''}{subjects.through}"
            who = f"{subjects.names} {subjects.scope} {subjects.through}"
            remark = Remark(
                role_of(privilege.source),
                rule.origin,
                f"{subjects.who} {words} {subjects.scope}, {how}: {privilege.meaning}",
                subjects.facts + facts,
                privilege.severity,
                subjects.condition & privilege.condition,
                subjects.related,
                word=word,
                holding=Holding(who, _brief(privilege), by_wildcard=starred or privilege.check == WILDCARD),
            )
            yield PRIVILEGE_CHECKS[privilege.check], remark


def _at_bindings(
    context: LintContext, holders: Holders, found: Sequence[RolePrivilege]
) -> Iterator[tuple[Check, Remark]]:
    by_binding: dict[int, list[BoundSubject]] = {}
    for each in (each for each in holders.bound if not each.origin.is_builtin):
        by_binding.setdefault(id(each.binding), []).append(each)
    role = str(holders.role)
    # A cluster binds one role thousands of times, so all that can be is worked out once.
    said = [
        (each, *described(each.rules), _brief(each), context.waivers.mention(each.check)) for each in found
    ]
    for bound in by_binding.values():
        binding, everybody = bound[0].binding, [Subjects(bound)]
        name = str(binding.key)
        for privilege, words, facts, brief, may_be_waived in said:
            for subjects in context.by_waiver(privilege.check, bound) if may_be_waived else everybody:
                remark = Remark(
                    name,
                    binding.origin,
                    f"{subjects.who} {words} {subjects.scope}, through {role}: {privilege.meaning}",
                    subjects.facts + facts,
                    privilege.severity,
                    subjects.condition & privilege.condition,
                    subjects.related,
                    (),
                    binding.role_name,
                    Holding(subjects.names, brief, role, privilege.check == WILDCARD),
                )
                yield PRIVILEGE_CHECKS[privilege.check], remark


def _brief(privilege: RolePrivilege) -> str:
    return printable(f"{described(privilege.rules)[0]}: {privilege.meaning}")


def _of_whole_role(context: LintContext, found: Sequence[RolePrivilege], scope: Scope) -> list[RolePrivilege]:
    """The gravest of each check. `edit` and `admin` are made for a namespace, so there it is a note."""

    def unless_graver(privilege: RolePrivilege) -> RolePrivilege:
        graver = (each for each in found if each.check == privilege.check and each.severity == "warning")
        mild = privilege.severity == "note"
        kept = context.narrowed(privilege, ~any_of(each.condition for each in graver) if mild else ALWAYS)
        return (
            kept._replace(severity="note") if scope == "namespace" and kept.check != CLUSTER_ADMIN else kept
        )

    return merged(map(unless_graver, found), by_rule=False)


@SOURCE_CHECKS.check(BROAD_SUBJECT, "warning", "A role is granted to everybody")
def broad_subject(context: LintContext) -> Iterator[Remark]:
    for subject, who in BROAD_SUBJECTS.items():
        yield from _granted_to(context, subject, who, "name who needs it")


@SOURCE_CHECKS.check("default-account", "warning", "A role is granted to a default account")
def default_account(context: LintContext) -> Iterator[Remark]:
    for subject in context.grants.subjects:
        if subject.name == "default" and subject.kind == "ServiceAccount":
            who = f"every pod in {subject.namespace} that names no account"
            yield from _granted_to(context, subject, who, "give the workload an account of its own")


def _granted_to(context: LintContext, subject: Key, who: str, advice: str) -> Iterator[Remark]:
    for bound in (each for alike in context.grants.bindings_of(subject).values() for each in alike):
        binding, role = bound.binding, bound.role
        added = [
            each
            for each in context.added_rules(role)
            if context.space.possible(bound.condition & each.condition)
        ]
        if not bound.origin.is_builtin:
            yield Remark(
                binding.key,
                binding.origin,
                f"{role} is granted {scope_in_words(bound.namespace)} to {subject}, which is {who}; {advice}",
                (f"{role} to {subject}", *facts_of(each.rule for each in added)),
                condition=bound.condition & any_of(each.condition for each in context.grants.of_role(role)),
                related=(str(subject),),
                word=subject.name,
            )
            continue
        for each in added:
            message = f"{in_words(each.rule)} reaches {subject}, which is {who}, through {binding.key}"
            condition = bound.condition & each.condition
            yield Remark(role_of(each), each.rule.origin, message, facts_of([each.rule]), None, condition)


@SOURCE_CHECKS.check("bind-powerful-role", "warning", "A role that a subject may bind by name is privileged")
def bind_powerful_role(context: LintContext) -> Iterator[Remark]:
    for holders in context.holders:
        namespace = holders.namespace
        named = (
            (privilege, Key("ClusterRole", "", name))
            for privilege in context.privileges(holders.role, namespace)
            if privilege.added and privilege.check == "bind" and privilege.severity == "note"
            for rule in privilege.rules
            if "clusterroles" in rule.resources
            for name in rule.names
        )
        for privilege, target in named:
            grave: dict[Condition, set[str]] = {}
            for each in _of_whole_role(context, context.privileges(target, namespace), scope_of(namespace)):
                if each.severity == "warning":
                    grave.setdefault(each.condition, set()).add(each.check)
            for subjects in context.by_waiver("bind-powerful-role", holders.bound) if grave else ():
                for condition, checks in grave.items():
                    names = sorted(checks)
                    held = f"{subjects.who} bind on {target} {subjects.scope}"
                    yield Remark(
                        role_of(privilege.source),
                        privilege.source.rule.origin,
                        f"{held}, and so can take on {listed(names)}",
                        (*subjects.facts, *(f"{name} of {target}" for name in names)),
                        condition=subjects.condition & privilege.condition & condition,
                        related=subjects.related,
                        word=target.name,
                    )


@SOURCE_CHECKS.check("widened-view", "warning", "A privilege is added to the built-in view role")
def widened_view(context: LintContext) -> Iterator[Remark]:
    def remark(privilege: RolePrivilege, role: Key, origin: Origin) -> Remark:
        words, facts = described(privilege.rules)
        message = f"whoever is bound to view gains {words}: {privilege.meaning}; aggregate it to edit instead"
        return Remark(role, origin, message, facts, None, privilege.condition)

    # The built-in view has no such privilege, so a built-in rule got there by a label or a selector.
    passed_on: dict[tuple[Key, Origin], list[RolePrivilege]] = {}
    for privilege in context.privileges(_VIEW, ""):
        if privilege.severity == "warning" and privilege.added:
            yield remark(privilege, role_of(privilege.source), privilege.source.rule.origin)
        elif privilege.severity == "warning":
            for role in _links_to_view(context, role_of(privilege.source)):
                passed_on.setdefault((role.key, role.origin), []).append(privilege)
    for place, found in passed_on.items():
        yield from (remark(each, *place) for each in merged(found, by_rule=False))


def _links_to_view(context: LintContext, feeder: Key) -> Iterator[Role]:
    """For each version of view, the sources' role that is nearest to it on the way from the feeder."""
    rbac = context.rbac
    for view in rbac.versions(_VIEW):
        assert isinstance(view, Role)
        between = context.grants.aggregation.ways(view).get(feeder)
        way = () if between is None else (*reversed(between), *rbac.versions(feeder), view)
        own = (each for each in way if isinstance(each, Role) and not each.origin.is_builtin)
        yield from islice(own, 1)
