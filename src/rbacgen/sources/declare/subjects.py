"""Who a role is bound to, and who an expectation is about."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from rbacgen.model.objects import Account, Subject
from rbacgen.model.origin import caller
from rbacgen.model.validation import subject_fault
from rbacgen.sources.declare.arguments import (
    When,
    checked_list,
    checked_pairs,
    checked_text,
    checked_texts,
    flatten,
    mistake,
    refuse,
)
from rbacgen.sources.declare.declaration import Declaration, Immutable
from rbacgen.sources.declare.expectations import (
    AccessExpectation,
    AdminExpectation,
    IsolationExpectation,
    LabelIsolationExpectation,
    WildcardExpectation,
)
from rbacgen.sources.declare.rules import Entry, allow, checked_namespace


class Grantee(Immutable):
    """A user, a group of users, an account or a controller."""

    subject: Subject

    def can(self, *verbs: Entry) -> AccessExpectation:
        """Expect all of it to be allowed: cluster-wide, or in the namespaces of `.within`."""
        return AccessExpectation(caller(), "can", (self.subject,), allow(*verbs))

    def cannot(self, *verbs: Entry) -> AccessExpectation:
        """Expect no part of it to be allowed, for any name, in any namespace unless `.within` names some."""
        return AccessExpectation(caller(), "cannot", (self.subject,), allow(*verbs))

    def _become(self, kind: str, name: object, namespace: object = "") -> None:
        subject = Subject(
            kind, checked_text(name, "a name"), checked_text(namespace, "a namespace"), caller()
        )
        refuse(subject_fault(subject, "RoleBinding"))
        self.__dict__["subject"] = subject


class User(Grantee):
    def __init__(self, name: str) -> None:
        self._become("User", name)


class UserGroup(Grantee):
    """A subject of the kind `Group`, such as `system:authenticated`."""

    def __init__(self, name: str) -> None:
        self._become("Group", name)


class AccountRef(Grantee):
    """An account that is made elsewhere. In a RoleBinding, no namespace means the binding's."""

    def __init__(self, name: str, *, namespace: str = "") -> None:
        self._become("ServiceAccount", name, namespace)


class ServiceAccount(Declaration, Grantee):
    """An account. It serves as a subject, and is written out if the policy lists it."""

    def __init__(
        self,
        name: str,
        *,
        namespace: str,
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
        automount_token: bool | None = None,
        image_pull_secrets: Sequence[str] = (),
        secrets: Sequence[str] = (),
    ) -> None:
        self._become("ServiceAccount", name, namespace)
        super().__init__(
            [account(self.subject, labels, annotations, automount_token, image_pull_secrets, secrets)]
        )


def account(
    subject: Subject,
    labels: object,
    annotations: object,
    automount_token: bool | None,
    image_pull_secrets: object,
    secrets: object = (),
) -> Account:
    if automount_token is not None and not isinstance(automount_token, bool):
        raise mistake(f"automount_token={automount_token!r} is not True or False", "Write it unquoted.")
    return Account(
        "ServiceAccount",
        subject.name,
        subject.namespace,
        checked_pairs(labels, "labels"),
        checked_pairs(annotations, "annotations"),
        subject.origin,
        automount_token=automount_token,
        image_pull_secrets=checked_texts(image_pull_secrets, "image_pull_secrets")
        if image_pull_secrets
        else (),
        secrets=checked_texts(secrets, "secrets") if secrets else (),
    )


SubjectArgument = Grantee | When[Grantee]


def checked_subjects(arguments: Iterable[object]) -> tuple[Subject, ...]:
    """The subjects among a declaration's arguments, placed at the declaring line."""
    origin = caller()
    subjects = []
    for value, condition in flatten(arguments):
        if not isinstance(value, Grantee):
            unpack = isinstance(value, list | tuple)
            raise mistake(
                f"{value!r} is not a subject",
                "Unpack it with *."
                if unpack
                else "Use User, UserGroup, ServiceAccount, AccountRef or a Controller.",
            )
        subjects.append(replace(value.subject, origin=origin.narrowed(condition)))
    return tuple(subjects)


@dataclass(frozen=True, slots=True)
class Only:
    subjects: tuple[Subject, ...]

    def may(self, *verbs: Entry) -> AccessExpectation:
        """Expect the policy to give no part of it to any other subject."""
        return AccessExpectation(caller(), "only", self.subjects, allow(*verbs))

    def may_hold_wildcards(self) -> WildcardExpectation:
        """Expect the policy to give no other subject a rule with `*` for verbs, groups or resources."""
        return WildcardExpectation(caller(), self.subjects)

    def may_become_admin(self) -> AdminExpectation:
        """Expect no other subject that the policy binds to reach all that `cluster-admin` holds."""
        return AdminExpectation(caller(), self.subjects)


def only(*subjects: SubjectArgument) -> Only:
    """Begin an expectation about everybody else. With no subjects it is about everybody."""
    return Only(checked_subjects(subjects))


def isolated(tenants: Mapping[str, Sequence[SubjectArgument]]) -> IsolationExpectation:
    """Expect no tenant's subjects to reach anything in another's namespace, directly or not."""
    if not isinstance(tenants, Mapping) or not tenants:
        raise mistake(
            "isolated(...) takes each tenant's namespace with its subjects",
            'Write isolated({"team-a": [a_devs], "team-b": [b_devs]}).',
        )
    checked = (
        (checked_namespace(namespace), checked_subjects(checked_list(subjects, str(namespace))))
        for namespace, subjects in tenants.items()
    )
    return IsolationExpectation(caller(), tuple(checked))


def isolated_by(label: str, *, but: Sequence[SubjectArgument] = ()) -> LabelIsolationExpectation:
    """Expect nobody who is bound in a tenant's namespaces, but for these subjects, to reach into another.

    The namespaces that have one value of the label are one tenant.
    """
    return LabelIsolationExpectation(
        caller(), checked_text(label, "a label"), checked_subjects(checked_list(but, "but"))
    )
