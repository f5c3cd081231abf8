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
from rbacgen.analyses.lint.checks.privilege_texts import TEXTS
from rbacgen.analyses.lint.context import (
    SOURCE_CHECKS,
    Holders,
    LintContext,
    RolePrivilege,
    Subjects,
    merged,
    role_of,
)
from rbacgen.analyses.lint.finding import Check, Finding
from rbacgen.analyses.lint.wording import described, facts_of
from rbacgen.model.conditions import ALWAYS, Condition, any_of
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Key, Role
from rbacgen.model.origin import Origin
from rbacgen.support.text import listed, scope_in_words

PRIVILEGE_CHECKS = [
    Check(name, "warning", summary, TEXTS.get(name, ""), __name__) for name, summary in SUMMARIES.items()
]
_VIEW = Key("ClusterRole", "", "view")


def held_privileges(context: LintContext) -> Iterator[Finding]:
    """A rule of the source is faulted where it is written, and a built-in one at its binding."""
    for holders in context.holders:
        if found := context.privileges(holders.role, holders.namespace):
            yield from _at_rules(context, holders, [each for each in found if each.added])
            if builtin := [each for each in found if not each.added]:
                whole = _of_whole_role(context, builtin, scope_of(holders.namespace))
                yield from _at_bindings(context, holders, whole)


def _at_rules(context: LintContext, holders: Holders, found: Iterable[RolePrivilege]) -> Iterator[Finding]:
    """A wildcard is the one cause of all the privileges that its rule has."""
    subjects_for = cache(lambda check: context.by_waiver(check, holders.bound))
    for privilege in found:
        rule = privilege.source.rule
        starred = any("*" in word for word in (*rule.resources, *rule.verbs, *rule.groups))
        by_wildcard = privilege.check not in (WILDCARD, CLUSTER_ADMIN) and "*" in rule.resources + rule.verbs
        words, facts = described(privilege.rules)
        word = next(
            (name for each in privilege.rules for name in each.resources if name in rule.resources), "*"
        )
        cause = in_words(rule) if starred else f"{privilege.check} {words}"
        for subjects in subjects_for(privilege.check):
            how = f"through {'a wildcard and ' if by_wildcard else ''}{subjects.through}"
            yield Finding(
                str(role_of(privilege.source)),
                rule.origin,
                f"{subjects.who} {words} {subjects.scope}, {how}: {privilege.meaning}",
                subjects.facts + facts,
                privilege.severity,
                subjects.condition & privilege.condition,
                subjects.related,
                word,
                subjects.keys,
                f"{cause} {scope_of(holders.namespace)}",
                privilege.check,
            )


def _at_bindings(context: LintContext, holders: Holders, found: Sequence[RolePrivilege]) -> Iterator[Finding]:
    by_binding: dict[int, list[BoundSubject]] = {}
    for each in (each for each in holders.bound if not each.origin.is_builtin):
        by_binding.setdefault(id(each.binding), []).append(each)
    role, cause = str(holders.role), f"{holders.role} {scope_of(holders.namespace)}"
    # A cluster binds one role thousands of times, so all that can be is worked out once.
    condition = holders.bound[0].condition
    said = [
        (each, *described(each.rules), condition & each.condition, context.waivers.mention(each.check))
        for each in found
    ]
    for bound in by_binding.values():
        binding, everybody = bound[0].binding, [Subjects(bound)]
        name = str(binding.key)
        for privilege, words, facts, when, may_be_waived in said:
            for subjects in context.by_waiver(privilege.check, bound) if may_be_waived else everybody:
                yield Finding(
                    name,
                    binding.origin,
                    f"{subjects.who} {words} {subjects.scope}, through {role}: {privilege.meaning}",
                    subjects.facts + facts,
                    privilege.severity,
                    when,
                    subjects.related,
                    binding.role_name,
                    subjects.keys,
                    cause,
                    privilege.check,
                )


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
def broad_subject(context: LintContext) -> Iterator[Finding]:
    """A role reaches `system:authenticated`, `system:unauthenticated`, `system:anonymous` or
    `system:serviceaccounts`. Name those who need it.
    """
    for subject, who in BROAD_SUBJECTS.items():
        yield from _granted_to(context, subject, who, "name who needs it")


@SOURCE_CHECKS.check("default-account", "warning", "A role is granted to a default account")
def default_account(context: LintContext) -> Iterator[Finding]:
    """A role reaches a `default` account, and so every pod of that namespace that names none. Give the
    workload its own account. That a chart falls back to it with `serviceAccount.create=false` is one note.
    """
    for subject in filter(_is_default, context.grants.subjects):
        who = f"every pod in {subject.namespace} that names no account"
        yield from _granted_to(context, subject, who, "give the workload an account of its own")
    if context.as_written is not context.grants:
        chosen = [each for each in context.as_written.bound if _is_default(each.subject)]
        reported = any_of(each.condition for each in context.grants.bound if _is_default(each.subject))
        # One example says it, where the whole condition would name every component.
        if example := next((e for e in chosen if context.space.possible(e.condition & ~reported)), None):
            message = f"with no account made or named, {example.subject} takes its place; name one"
            yield context.about(example.binding, message, (), "note", when=example.condition, word="default")


def _is_default(subject: Key) -> bool:
    return subject.name == "default" and subject.kind == "ServiceAccount"


def _granted_to(context: LintContext, subject: Key, who: str, advice: str) -> Iterator[Finding]:
    for bound in (each for alike in context.grants.bindings_of(subject).values() for each in alike):
        binding, role = bound.binding, bound.role
        added = [
            each
            for each in context.added_rules(role)
            if context.space.possible(bound.condition & each.condition)
        ]
        if not bound.origin.is_builtin:
            yield Finding(
                str(binding.key),
                binding.origin,
                f"{role} is granted {scope_in_words(bound.namespace)} to {subject}, which is {who}; {advice}",
                (f"{role} to {subject}", *facts_of(each.rule for each in added)),
                condition=bound.condition & any_of(each.condition for each in context.grants.of_role(role)),
                related=(str(subject),),
                word=subject.name,
                subjects=(subject,),
                cause=str(role),
            )
            continue
        for each in added:
            message = f"{in_words(each.rule)} reaches {subject}, which is {who}, through {binding.key}"
            condition = bound.condition & each.condition
            name, facts = str(role_of(each)), facts_of([each.rule])
            yield Finding(name, each.rule.origin, message, facts, condition=condition, subjects=(subject,))


@SOURCE_CHECKS.check("bind-powerful-role", "warning", "A role that a subject may bind by name is privileged")
def bind_powerful_role(context: LintContext) -> Iterator[Finding]:
    """`bind` is limited by name, but a ClusterRole that it names has one of these privileges, which the
    subject can give itself. Within a namespace other than `kube-system`, only a role with all rights
    counts. Name a narrower role.
    """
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
                    yield Finding(
                        str(role_of(privilege.source)),
                        privilege.source.rule.origin,
                        f"{held}, and so can take on {listed(names)}",
                        (*subjects.facts, *(f"{name} of {target}" for name in names)),
                        condition=subjects.condition & privilege.condition & condition,
                        related=subjects.related,
                        word=target.name,
                        subjects=subjects.keys,
                    )


@SOURCE_CHECKS.check("widened-view", "warning", "A privilege is added to the built-in view role")
def widened_view(context: LintContext) -> Iterator[Finding]:
    """A role aggregates one of these privileges into `view`, which is handed out as harmless. Aggregate it
    to `edit` or `admin`. A built-in role's privilege counts too, if a label or a selector passes it on
    to `view`.
    """

    def finding(privilege: RolePrivilege, role: Key, origin: Origin) -> Finding:
        words, facts = described(privilege.rules)
        message = f"whoever is bound to view gains {words}: {privilege.meaning}; aggregate it to edit instead"
        return Finding(str(role), origin, message, facts, condition=privilege.condition, cause=str(role))

    # The built-in view has no such privilege, so a built-in rule got there by a label or a selector.
    passed_on: dict[tuple[Key, Origin], list[RolePrivilege]] = {}
    for privilege in context.privileges(_VIEW, ""):
        if privilege.severity == "warning" and privilege.added:
            yield finding(privilege, role_of(privilege.source), privilege.source.rule.origin)
        elif privilege.severity == "warning":
            for role in _links_to_view(context, role_of(privilege.source)):
                passed_on.setdefault((role.key, role.origin), []).append(privilege)
    for place, found in passed_on.items():
        yield from (finding(each, *place) for each in merged(found, by_rule=False))


def _links_to_view(context: LintContext, feeder: Key) -> Iterator[Role]:
    """For each version of view, the sources' role that is nearest to it on the way from the feeder."""
    rbac = context.rbac
    for view in rbac.versions(_VIEW):
        assert isinstance(view, Role)
        between = context.grants.aggregation.ways(view).get(feeder)
        way = () if between is None else (*reversed(between), *rbac.versions(feeder), view)
        own = (each for each in way if isinstance(each, Role) and not each.origin.is_builtin)
        yield from islice(own, 1)
