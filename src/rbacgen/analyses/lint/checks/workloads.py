"""Workloads that do not get the account or the role that was made for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rbacgen.access.grants import BoundSubject
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding, Severity
from rbacgen.model.conditions import NEVER, Condition, any_of, constant, substitute
from rbacgen.model.facts import HOOK, Workload
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Key, Object, Pairs

_INSTALLED = "installed"
"""The time between Helm's hooks, in which ordinary workloads run."""
_PHASES = (
    _INSTALLED,
    "test",
    *(f"{at}-{a}" for a in ("install", "upgrade", "delete") for at in ("pre", "post")),
)


class _Hook(NamedTuple):
    """An object's part in a release. One with no phases is ordinary."""

    phases: tuple[str, ...]
    order: tuple[int, str]
    """Within a phase, Helm goes by weight, then by name, and only then by kind."""
    stays: bool

    @classmethod
    def of(cls, name: str, annotations: Pairs) -> _Hook:
        given = dict(annotations)
        phases = tuple(filter(None, given.get(HOOK, "").lower().replace(" ", "").split(",")))
        weight = given.get(f"{HOOK}-weight", "")
        order = (int(weight) if weight.lstrip("+-").isdecimal() and len(weight) < 20 else 0, name)
        return cls(phases, order, "hook-succeeded" not in given.get(f"{HOOK}-delete-policy", "").lower())

    def is_there_for(self, other: _Hook, phase: str) -> bool:
        if not self.phases:
            return phase not in ("pre-install", "post-delete")
        earlier = {"pre-install", "post-install", phase.replace("post-", "pre-")} - {phase}
        is_left = self.stays and phase != "pre-install" and not earlier.isdisjoint(self.phases)
        return is_left or (phase in self.phases and self.order <= other.order)


@SOURCE_CHECKS.check("hook-order", "error", "A Helm hook runs while its account or role is not there")
def hook_order(context: LintContext) -> Iterator[Finding]:
    """Helm runs a `pre-install` hook before it makes the release's ordinary objects, and a `post-delete` one
    after it has deleted them. Hooks of one phase go by weight, and then by name. Without its account the
    hook's pod is never made, and Helm waits in vain. Make the account, the role and the binding hooks of the
    same phase, with a lower `helm.sh/hook-weight`. For a role or a binding it is a warning. If it takes
    other annotations from the chart's user, it is a note.
    """
    for workload in _pods(context):
        hook = _Hook.of(workload.key.name, workload.hook)
        for phase in (each for each in hook.phases or (_INSTALLED,) if each in _PHASES):
            when = f"this {phase} hook runs" if hook.phases else "this workload runs"
            advice = f"make its account, roles and bindings {phase} hooks of a lower weight"
            for key, severity, condition in _absent(context, workload, hook, phase):
                message = f"{key} is not there when {when}; {advice if hook.phases else 'make it no hook'}"
                finding = _about(workload, message, (f"{key} {phase}",), condition)
                finding = finding._replace(cause=str(workload.account))
                own = finding.condition & substitute(finding.condition, _annotations_as_configured)
                yield finding._replace(severity=severity, condition=own)
                yield finding._replace(severity="note", condition=finding.condition & ~own)


def _annotations_as_configured(atom: Condition) -> Condition:
    if isinstance(atom, Gate) and atom.test and "annotations" in atom.name.lower():
        return constant(atom.default(None))
    return atom


def _absent(
    context: LintContext, workload: Workload, hook: _Hook, phase: str
) -> Iterator[tuple[Key, Severity, Condition]]:
    def late(items: Iterable[Object]) -> Condition:
        own = (each for each in items if not each.origin.is_builtin and each.key not in context.installed)
        return any_of(
            each.origin.condition
            for each in own
            if not _Hook.of(each.name, each.annotations).is_there_for(hook, phase)
        )

    rbac = context.as_written.rbac
    # The control plane makes this account in every namespace.
    if workload.account.name == "default":
        return
    no_account = late(rbac.versions(workload.account))
    yield workload.account, "error", no_account
    if not hook.phases or no_account is not NEVER:
        return
    bound = _bindings(context, workload.account)
    in_time = any_of(each.condition & ~late([each.binding, *rbac.versions(each.role)]) for each in bound)
    for each in bound:
        # An account that ordinary workloads share may well have roles that the hook does not need.
        is_meant = phase in _Hook.of("", each.binding.annotations).phases
        when = each.condition if is_meant else each.condition & ~in_time
        yield each.binding.key, "warning", when & late([each.binding])
        yield each.role, "warning", when & late(rbac.versions(each.role))


@SOURCE_CHECKS.check("wrong-account", "warning", "A workload runs as another account than the bound one")
def wrong_account(context: LintContext) -> Iterator[Finding]:
    """A workload runs as an account that has no binding, while nothing runs as the bound account that has its
    name, or that it uses with other values. Often `serviceAccountName` stands under
    `if .Values.serviceAccount.create`, so that an account of the user's own is dropped. Always set it.
    """
    by_place: dict[tuple[object, ...], list[Workload]] = defaultdict(list)
    running: dict[Key, list[Condition]] = defaultdict(list)
    for each in _pods(context):
        by_place[each.key, each.origin.file].append(each)
    for each in context.as_written.rbac.workloads:
        running[each.account].append(each.origin.condition)

    def bound(account: Key) -> Condition:
        return any_of(each.condition for each in _bindings(context, account))

    for versions in by_place.values():
        key = versions[0].key
        for meant in dict.fromkeys(
            [*(each.account for each in versions), key._replace(kind="ServiceAccount")]
        ):
            idle = bound(meant) & ~any_of(running.get(meant, ()))
            for each in (each for each in versions if each.account != meant and meant.name != "default"):
                message = (
                    f"it runs as {each.account}, which has no binding, and nothing runs as the bound "
                    f"{meant}; set its serviceAccountName"
                )
                finding = _about(each, message, (str(meant),), idle & ~bound(each.account))
                yield finding._replace(cause=str(meant), word="serviceAccountName:")


def _pods(context: LintContext) -> Iterator[Workload]:
    return (each for each in context.as_written.rbac.workloads if each.form == "pods")


def _bindings(context: LintContext, account: Key) -> list[BoundSubject]:
    return [each for alike in context.as_written.bindings_of(account).values() for each in alike]


def _about(workload: Workload, message: str, facts: tuple[str, ...], when: Condition) -> Finding:
    condition, subjects = workload.origin.condition & when, (workload.account,)
    return Finding(str(workload.key), workload.origin, message, facts, condition=condition, subjects=subjects)
