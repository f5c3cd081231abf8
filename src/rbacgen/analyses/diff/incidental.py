"""The labels, annotations and names that change with each version of a source, and give no access."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import Literal

from rbacgen.model.facts import Fact, Workload
from rbacgen.model.objects import Account, Key, Object, Role, Rule, Selector
from rbacgen.model.rbac import Rbac

Weight = Literal["access", "metadata", "version"]
"""Access may depend on it; none is known to; or it only tells a version or a checksum."""

_WEIGHTY_LABEL = re.compile(r"aggregate-to|^pod-security\.kubernetes\.io/|^azure\.workload\.identity/")
# They silence lint, stop reconciliation, time a hook, or tell another system who an account is.
_WEIGHTY_ANNOTATION = re.compile(
    r"^(waive\.rbacgen/|rbac\.authorization\.kubernetes\.io/|helm\.sh/hook|serviceaccounts\.openshift\.io/)"
    r"|amazonaws\.com/|\biam\b|identity|mountable-secrets|role-?(arn|name)"
)
_OF_A_VERSION = re.compile(r"checksum|(version|chart|hash|\bsha\d*|digest|revision|commit)$", re.IGNORECASE)
_VERSION = re.compile(r"\d\.\d+\.\d")
_DIGEST = re.compile("[0-9a-f]{32}")
# kustomize writes ten hexadecimal digits, with letters in place of 0, 1, 3, a and e.
_GENERATOR_HASH = re.compile(r"-(?!\d+$)[24-9bcdfghkmt]{10}$")
_IN_A_WORKLOADS_NAME = re.compile(
    r"-(v?\d+([.-]\d+)+|(?=[a-z]*\d)([0-9a-f]{7,64}|[24-9bcdfghj-np-tv-xz]{8,10}))(?=-|$)"
)


def selected_keys(selectors: Iterable[Selector]) -> set[str]:
    """The keys of the labels that the selectors look at."""
    return {key for each in selectors for key in (*dict(each.labels), *(r.key for r in each.requirements))}


def selected_in(*sides: Rbac) -> set[str]:
    return selected_keys({each for side in sides for role in side.roles for each in role.selectors or ()})


def label_weight(kind: str, key: str, value: str, selected: Container[str] = ()) -> Weight:
    """`selected` are the keys that aggregated roles look at."""
    is_weighty = (kind == "ClusterRole" and key in selected) or _WEIGHTY_LABEL.search(key)
    return "access" if is_weighty else _slight_weight(key, value)


def annotation_weight(key: str, value: str) -> Weight:
    if _WEIGHTY_ANNOTATION.search(key):
        return "access"
    return "version" if _DIGEST.search(value) else _slight_weight(key, value)


def _slight_weight(key: str, value: str) -> Weight:
    return "version" if _OF_A_VERSION.search(key) or _VERSION.search(value) else "metadata"


def lasting_key(fact: Fact) -> Key:
    """A Job's name often holds the chart's version, since a Job cannot be changed."""
    if isinstance(fact, Workload) and fact.form != "token":
        return fact.key._replace(name=_IN_A_WORKLOADS_NAME.sub("-VERSION", fact.key.name))
    return fact.key


def without_hashes(rbac: Rbac) -> Rbac:
    """With `HASH` for what a generator adds to the name of a Secret or a ConfigMap, wherever it is named.

    A workload says only whether it goes without a token, whether it or its account decides that.
    """
    changed = {id(each): now for each in rbac if (now := _object(each)) is not each}
    facts = tuple(_with_token_settled(_fact(each), rbac) for each in rbac.facts)
    if not changed and facts == rbac.facts:
        return rbac
    return Rbac((changed.get(id(each), each) for each in rbac), rbac.space, facts)


def _names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_GENERATOR_HASH.sub("-HASH", name) for name in names)


def _object(item: Object) -> Object:
    if isinstance(item, Account) and (item.secrets or item.image_pull_secrets):
        now = replace(item, secrets=_names(item.secrets), image_pull_secrets=_names(item.image_pull_secrets))
        return item if now == item else now
    if isinstance(item, Role) and any(each.names and _rule(each) != each for each in item.rules):
        return replace(item, rules=tuple(map(_rule, item.rules)))
    return item


def _rule(rule: Rule) -> Rule:
    if not {"secrets", "configmaps"}.issuperset(rule.resources):
        return rule
    guards = (g._replace(value=_names((g.value,))[0]) if g.field == "names" else g for g in rule.guards)
    return replace(rule, names=_names(rule.names), guards=tuple(guards))


def _fact(fact: Fact) -> Fact:
    if not isinstance(fact, Workload):
        return fact
    if fact.form == "token":
        return replace(fact, key=fact.key._replace(name=_names((fact.key.name,))[0]))
    return replace(fact, secrets=_names(fact.secrets)) if fact.secrets else fact


def _with_token_settled(fact: Fact, rbac: Rbac) -> Fact:
    if not isinstance(fact, Workload) or fact.automount is False or fact.form != "pods":
        return fact
    accounts = () if fact.automount else rbac.versions(fact.account)
    is_withheld = {each.automount_token for each in accounts if isinstance(each, Account)} == {False}
    return replace(fact, automount=False if is_withheld else None)
