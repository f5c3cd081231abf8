"""`Kind/name` and `Kind/namespace/name`, as people type them in flags and in the configuration."""

from __future__ import annotations

from collections.abc import Collection

from rbacgen.model.objects import ACCOUNT_PREFIX, KINDS, Key, user_key

SUBJECT_KINDS = ("User", "Group", "ServiceAccount")
ROLE_KINDS = ("ClusterRole", "Role")
NAMESPACED_KINDS = ("ServiceAccount", "Role", "RoleBinding")
_SPELLINGS = {"sa": "ServiceAccount", "ns": "Namespace"} | {
    kind.lower() + ending: kind for kind in ("User", "Group", "Namespace", *KINDS) for ending in ("", "s")
}


def kind_named(word: str, among: Collection[str]) -> str:
    """The kind as Kubernetes spells it, from any case, its plural or its short name. Empty for none."""
    kind = _SPELLINGS.get(word.lower(), "")
    return kind if kind in among else ""


def parse_key(text: str, among: Collection[str]) -> Key:
    """What the text leaves out is empty: the kind of a bare name, or the namespace of `Role/NAME`.

    An account may also be given by its user name.
    """
    word, slash, rest = text.strip().partition("/")
    kind = kind_named(word, among) if slash else ""
    if kind == "User" or (text.startswith(ACCOUNT_PREFIX) and "User" in among):
        return user_key(rest if kind else text)
    if kind in NAMESPACED_KINDS and "/" in rest:
        return Key(kind, *rest.split("/", 1))
    return Key(kind, "", rest if kind else text)
