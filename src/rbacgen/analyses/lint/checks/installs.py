"""Will it install? The API server lets nobody grant what they do not hold."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.access.grants import EVERYTHING
from rbacgen.analyses.lint.finding import Family, Finding
from rbacgen.analyses.lint.installer import Install, request_for
from rbacgen.analyses.lint.wording import facts_of, gathered
from rbacgen.model.conditions import ALWAYS, NEVER, Condition, any_of, constant
from rbacgen.model.grouping import in_words
from rbacgen.model.objects import Binding, Object, Role, Rule
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.support.text import listed, scope_in_words

INSTALLER_CHECKS: Family[Install, Finding] = Family()
_Refusals = Iterator[tuple[str, tuple[str, ...], Condition]]


@INSTALLER_CHECKS.check(
    "installer-escalation", "error", "The server's escalation check would refuse the installer"
)
def installer_escalation(install: Install) -> Iterator[Finding]:
    """With `--installer`, or for the account of a Kustomization or a HelmRelease:
    the user lacks permissions that a role or binding grants. Grant those, or
    `escalate` or `bind`. It also reports a binding that `--installer-rbac` has with another `roleRef`,
    which must be deleted first.
    """
    for item, changed in install.sent:
        if changed is not NEVER and isinstance(item, Role | Binding):
            refusals = _of_role(item, install) if isinstance(item, Role) else _of_binding(item, install)
            for reason, facts, condition in refusals:
                message = f"the server will refuse it from {install.user}, {reason}"
                yield install.context.about(item, message, facts, when=changed & condition, cause=reason)


def _of_role(role: Role, install: Install) -> _Refusals:
    before = install.existing(role)
    excused = install.may(request_for("escalate", role.key, named=install.is_named(role)))
    wanted = PermissionSet(written(role))
    aggregates = role.selectors or (isinstance(before, Role) and before.selectors)
    why = " (an aggregated role takes all rights)" if aggregates else ""
    advice = f"{why}; grant that, or escalate on {role.kind.lower()}s"
    return _for_lack(
        install, (wanted | EVERYTHING if aggregates else wanted).narrowed(~excused), role.namespace, advice
    )


def _of_binding(binding: Binding, install: Install) -> _Refusals:
    role, before = binding.role, install.existing(binding)
    if isinstance(before, Binding) and before.role != role:
        yield (
            f"because it binds {before.role} now and a roleRef cannot change; delete it first",
            ("roleRef",),
            ALWAYS,
        )
    excused = install.may(request_for("bind", role, namespace=binding.namespace))
    reason = f"because {role} does not exist and the installer has no bind on it"
    yield reason, ("no role",), ~excused & ~install.after.rbac.exists(role)
    # The server compares the role's URLs too, though a RoleBinding never grants them.
    wanted = install.after.of_role(role).narrowed(~excused)
    yield from _for_lack(install, wanted, binding.namespace, f"; grant that, or bind on {role}")


def _for_lack(install: Install, wanted: PermissionSet, namespace: str, advice: str) -> _Refusals:
    by_condition: dict[Condition, list[Rule]] = {}
    for each in wanted - install.held_for_granting(namespace):
        by_condition.setdefault(install.context.space.simplified(each.condition), []).append(each.rule)
    for condition, rules in by_condition.items():
        words = "; ".join(map(in_words, gathered(tuple(rules))))
        yield f"who lacks {words} {scope_in_words(namespace)}{advice}", facts_of(rules), condition


@INSTALLER_CHECKS.check("installer-cannot-create", "error", "The installer may not send such objects at all")
def installer_cannot_create(install: Install) -> Iterator[Finding]:
    """With `--installer`, or for the account of a Kustomization or a HelmRelease:
    the user lacks a verb that the installing program needs for that kind of object.
    Grant it, or give the right `--installer-mode`. For `--installer` it is a note if the user
    may write no such object at
    all, as its rights must then lie elsewhere.
    """
    context = install.context
    said: dict[tuple[object, ...], Condition] = {}
    for item, changed in install.sent:
        writes = any_of(install.may(request_for(verb, item.key)) for verb in ("create", "patch", "update"))
        writes |= constant(install.is_deployer)
        lacking: dict[Condition, list[str]] = {}
        for request, needed in install.requests(item, changed):
            lacking.setdefault(context.space.simplified(needed & ~install.may(request)), []).append(
                request.verb
            )
        for condition, verbs in lacking.items():
            target = f"{item.kind.lower()}s {scope_in_words(item.namespace)}"
            message = (
                f"{install.user} may not {listed(verbs)} {target}, which {install.mode.sender} needs "
                "before any check for escalation; grant that"
                + ("" if install.is_deployer else ", or give another --installer-mode")
            )
            facts = tuple(f"{verb} {target}" for verb in verbs)
            for grave in (True, False):
                earlier = said.get((facts, grave), NEVER)
                when = condition & (writes if grave else ~writes) & item.origin.condition
                if not context.space.implies(when, earlier):
                    said[facts, grave] = earlier | when
                    yield context.about(
                        item,
                        message,
                        facts,
                        "error" if grave else "note",
                        when=when & ~earlier,
                        cause=message,
                    )


@INSTALLER_CHECKS.check(
    "installer-own-rights", "note", "The installer's rights come from the very sources that it installs"
)
def installer_own_rights(install: Install) -> Iterator[Finding]:
    """With `--installer` and no `--installer-rbac`: the verdicts rest on rights that this very object gives
    the installer. Nobody can grant themselves rights, so somebody else must install it first. Give
    `--installer-rbac` to count only what is there.
    """
    if install.cluster or install.is_deployer or not install.sent:
        return
    context = install.context
    giving: dict[int, tuple[Object, list[Condition]]] = {}
    for bound in (each for each in context.grants.bound if each.subject in install.identity.keys):
        # A built-in binding gives nothing new, unless the sources add to its role.
        extended = ((each.role, each.condition) for each in context.added_rules(bound.role) if each.role)
        for item, condition in [(bound.binding, ALWAYS)] if (not bound.origin.is_builtin) else extended:
            giving.setdefault(id(item), (item, []))[1].append(bound.condition & condition)
    clusters = [each.rbac for each in context.view.sources if each.is_cluster]
    for giver, conditions in giving.values():
        if not any(cluster.get(giver.key) == giver for cluster in clusters):
            message = (
                f"it gives {install.user} rights that are counted as held already, so somebody else must "
                "install it first; to count only what a cluster holds, give --installer-rbac"
            )
            yield context.about(giver, message, (install.user,), when=any_of(conditions))
