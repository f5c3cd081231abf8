"""What the API server would refuse, for declared and for read objects alike."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from rbacgen.errors import Diagnostic
from rbacgen.model.matching import size
from rbacgen.model.objects import (
    CLUSTER_KINDS,
    Account,
    Binding,
    Object,
    Pairs,
    Role,
    Rule,
    Selector,
    Subject,
)
from rbacgen.support.text import did_you_mean

MAX_RULE_PERMISSIONS = 250_000
MAX_ANNOTATION_BYTES = 256 * 1024

Fault = tuple[str, str]
"""A message and a remedy."""

_DNS_PART = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_LABEL = re.compile(_DNS_PART)
_DNS_SUBDOMAIN = re.compile(rf"{_DNS_PART}(?:\.{_DNS_PART})*")
_LABEL_WORD = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_LABEL_WORD_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
_KEY_REMEDY = f"Use {_LABEL_WORD_RULE}, after an optional prefix such as example.com/."
_SUBJECT_KINDS = ("User", "Group", "ServiceAccount")
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def problems(item: Object) -> list[Diagnostic]:
    """Every reason that the server has to refuse the object, each at the line that causes it."""
    own = _own_faults(item)
    found = [(fault, item.origin) for fault in own] if own else []
    if isinstance(item, Binding):
        for subject in item.subjects:
            if fault := subject_fault(subject, item.kind):
                found.append((fault, subject.origin if subject.origin.file else item.origin))
    elif isinstance(item, Role):
        namespaced = item.kind == "Role"
        found += [(fault, rule.origin) for rule in item.rules if (fault := rule_fault(rule, namespaced))]
    if not found:
        return []
    return [
        Diagnostic(message, remedy, origin, str(item.key), "invalid-object")
        for (message, remedy), origin in found
    ]


def _own_faults(item: Object) -> list[Fault]:
    name_fault = account_name_fault if isinstance(item, Account) else _role_name_fault
    faults = [fault] if (fault := name_fault(item.name)) else []
    if item.kind not in CLUSTER_KINDS and (fault := namespace_fault(item.namespace)):
        faults.append(fault)
    if item.labels or item.annotations:
        faults += metadata_faults(item.labels, item.annotations)
    if isinstance(item, Binding):
        faults += _reference_faults(item.kind, item.role_kind, item.role_name)
    elif isinstance(item, Role) and item.selectors is not None:
        if not item.selectors:
            remedy = "Add a selector, or remove the aggregation rule."
            faults.append(("the aggregation rule has no selector", remedy))
        for selector in item.selectors:
            faults += selector_faults(selector)
    return faults


@lru_cache(maxsize=1024)
def _reference_faults(kind: str, role_kind: str, role_name: str) -> tuple[Fault, ...]:
    faults = []
    kinds = ("ClusterRole",) if kind == "ClusterRoleBinding" else ("Role", "ClusterRole")
    if role_kind not in kinds:
        faults.append((f"a {kind} cannot refer to the kind {role_kind!r}", f"Use {' or '.join(kinds)}."))
    if fault := _role_name_fault(role_name):
        faults.append((f"roleRef: {fault[0]}", fault[1]))
    return tuple(faults)


def rule_fault(rule: Rule, namespaced: bool = False) -> Fault | None:
    if not rule.verbs:
        return "the rule has no verbs", "List at least one verb."
    if rule.urls:
        if namespaced:
            return "a namespaced role cannot hold URLs", "Move the rule to a ClusterRole."
        if rule.groups or rule.resources or rule.names:
            return "the rule mixes URLs with groups, resources or names", "Give the URLs a rule of their own."
    elif not rule.groups:
        return "the rule has no API group", 'List at least one in apiGroups; the core group is "".'
    elif not rule.resources:
        return "the rule has no resources", "List at least one resource."
    count = size(rule)
    if count > MAX_RULE_PERMISSIONS:
        message = f"the rule multiplies out to {count:,} permissions; the limit is {MAX_RULE_PERMISSIONS:,}"
        return message, "Split it into rules that list only the pairs in use."
    return None


def subject_fault(subject: Subject, binding_kind: str) -> Fault | None:
    if subject.kind not in _SUBJECT_KINDS:
        remedy = did_you_mean(subject.kind, _SUBJECT_KINDS, "Use User, Group or ServiceAccount.")
        return f"{subject.kind!r} is not a kind of subject", remedy
    if not subject.name:
        return "the subject has no name", "Give it one."
    if subject.kind != "ServiceAccount":
        return None
    if binding_kind == "ClusterRoleBinding" and not subject.namespace:
        return (
            f"the ServiceAccount {subject.name} has no namespace",
            "A ClusterRoleBinding must say which namespace each account lives in.",
        )
    return account_name_fault(subject.name)


def _role_name_fault(name: str) -> Fault | None:
    if not name:
        return "the name is empty", "Give it a name."
    if name in (".", "..") or "/" in name or "%" in name:
        return f"{name!r} is not a valid name", "A name cannot be '.' or '..', or hold '/' or '%'."
    return None


@lru_cache(maxsize=1024)
def account_name_fault(name: str) -> Fault | None:
    if _is_subdomain(name):
        return None
    return (
        f"{name!r} is not a valid ServiceAccount name",
        "Use at most 253 lower-case letters, digits, '-' or '.', with a letter or digit at each end.",
    )


@lru_cache(maxsize=1024)
def namespace_fault(namespace: str) -> Fault | None:
    if len(namespace) <= 63 and _DNS_LABEL.fullmatch(namespace):
        return None
    return (
        f"{namespace!r} is not a valid namespace",
        "Use at most 63 lower-case letters, digits or '-', with a letter or digit at each end.",
    )


@lru_cache(maxsize=1024)
def metadata_faults(labels: Pairs, annotations: Pairs = ()) -> tuple[Fault, ...]:
    faults = [fault for key, value in labels for fault in _label_faults(key, (value,))]
    for key, _ in annotations:
        if not _is_qualified(key.lower()):
            faults.append((f"{key!r} is not a valid annotation key", _KEY_REMEDY))
    size = sum(len(text.encode(errors="replace")) for pair in annotations for text in pair)
    if size > MAX_ANNOTATION_BYTES:
        faults.append((f"the annotations take {size:,} bytes", f"The limit is {MAX_ANNOTATION_BYTES:,}."))
    return tuple(faults)


def selector_faults(selector: Selector) -> Iterator[Fault]:
    yield from metadata_faults(selector.labels)
    for key, operator, values in selector.requirements:
        yield from _label_faults(key, values)
        if operator not in _OPERATORS:
            yield f"{operator!r} is not a selector operator", f"Use one of {', '.join(_OPERATORS)}."
        elif operator in ("In", "NotIn") and not values:
            yield f"the operator {operator} has no values", "List at least one value."
        elif operator in ("Exists", "DoesNotExist") and values:
            yield f"the operator {operator} takes no values", "Remove them, or use In or NotIn."


def _label_faults(key: str, values: tuple[str, ...]) -> Iterator[Fault]:
    if not _is_qualified(key):
        yield f"{key!r} is not a valid label key", _KEY_REMEDY
    for value in values:
        if value and not _LABEL_WORD.fullmatch(value):
            yield f"{value!r} is not a valid value for the label {key}", f"Use {_LABEL_WORD_RULE}."


def _is_subdomain(text: str) -> bool:
    return len(text) <= 253 and bool(_DNS_SUBDOMAIN.fullmatch(text))


def _is_qualified(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return (not slash or _is_subdomain(prefix)) and bool(_LABEL_WORD.fullmatch(name))
