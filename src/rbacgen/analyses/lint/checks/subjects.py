"""Users and groups that are not who they seem to be."""

from __future__ import annotations

from collections.abc import Iterator

from rbacgen.analyses.lint.context import SOURCE_CHECKS, LintContext
from rbacgen.analyses.lint.finding import Finding
from rbacgen.analyses.lint.misspelling import meant_subject
from rbacgen.model.objects import Binding, Subject


@SOURCE_CHECKS.check("ignored-namespace", "warning", "A user or a group is given a namespace")
def ignored_namespace(context: LintContext) -> Iterator[Finding]:
    """A User or a Group has a `namespace`, which the server ignores. To limit a grant, use a RoleBinding
    there. It is a note where that is the binding's own namespace.
    """
    for binding in context.bindings:
        for subject in binding.subjects:
            if subject.namespace and subject.kind != "ServiceAccount":
                scope = f"in {binding.namespace}" if binding.namespace else "in every namespace"
                message = (
                    f"the namespace {subject.namespace} of {subject.key()} is ignored, and it holds the "
                    f"role {scope}; only a RoleBinding's own namespace limits a grant"
                )
                harmless = subject.namespace == binding.namespace
                yield _about(binding, subject, message)._replace(severity="note" if harmless else "warning")


@SOURCE_CHECKS.check("unmatchable-subject", "warning", "No user or group has such a name")
def unmatchable_subject(context: LintContext) -> Iterator[Finding]:
    """Nobody has such a name: the Group `system:serviceaccount:ops` lacks an `s`, and a subject has no
    wildcards. The message says what to write.
    """
    for binding in context.bindings:
        for subject in binding.subjects:
            if subject.kind != "ServiceAccount" and (advice := meant_subject(subject.kind, subject.name)):
                yield _about(binding, subject, f"{subject.kind}/{subject.name} is nobody; {advice}")


def _about(binding: Binding, subject: Subject, message: str) -> Finding:
    origin = subject.origin if subject.origin.file else binding.origin
    condition = binding.origin.condition & subject.origin.condition
    facts = (f"{subject.kind}/{subject.name}",)
    return Finding(str(binding.key), origin, message, facts, condition=condition, word=subject.name)
