"""An operator that writes roles is an installer too."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from itertools import permutations

from rbacgen.access.authorizer import Identity
from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.installer import request_for
from rbacgen.model.conditions import NEVER, Condition, any_of
from rbacgen.model.objects import Key, Role, user_name
from rbacgen.model.permission_set import PermissionSet, written
from rbacgen.support.text import listed


@SOURCE_CHECKS.check("operand-escalation", "note", "An operator may be unable to make another source's roles")
def operand_escalation(context: LintContext) -> Iterator[Finding]:
    """A workload's account may create roles and has no `escalate`, and another of the sources has a role with
    permissions that it lacks. If it is the operator that applies that source, the server will refuse it.
    Lint that source with the account as `--installer` to see what is lacking.
    """
    sources = [each for each in context.view.sources if not each.is_cluster]
    for home, other in permutations(sources, 2):
        for workload in (each for each in home.conditional.workloads if each.form == "pods"):
            keys = Identity.of(workload.account).keys
            found = ((role.key, _when_refused(context, keys, role)) for role in other.conditional.roles)
            if refused := [(str(key), when) for key, when in found if context.space.possible(when)]:
                roles = tuple(dict(refused))
                flags = ["--installer", user_name(workload.account), "--installer-rbac", home.name]
                message = (
                    f"its account writes roles with no escalate, and lacks permissions of {listed(roles)}; "
                    f"if it applies that, run: rbacgen lint {shlex.join([other.name, *flags])}"
                )
                when = workload.origin.condition & any_of(when for _, when in refused)
                yield Finding(
                    str(workload.key), workload.origin, message, roles, condition=when, cause=message
                )


def _when_refused(context: LintContext, keys: Sequence[Key], role: Role) -> Condition:
    grants = context.grants
    creates, escalates = (
        grants.when_allowed(keys, request_for(verb, role.key)) for verb in ("create", "escalate")
    )
    if creates is NEVER:
        return NEVER
    lacking = PermissionSet(written(role)) - grants.held(keys, role.namespace)
    return role.origin.condition & creates & ~escalates & any_of(each.condition for each in lacking)
