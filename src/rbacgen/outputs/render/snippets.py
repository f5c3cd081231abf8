"""Rules as lines to paste. Their words come from a log or from code, so each is a quoted string."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rbacgen.model.manifest import rule_manifest
from rbacgen.model.objects import Key, Rule
from rbacgen.outputs.render.python.syntax import Call, Chain, Code, string
from rbacgen.support.text import printable


def allow(rule: Rule, namespace: str = "") -> Chain:
    """The group is written as a string, so that the line needs no further import."""
    calls = [Call("allow", *_words(rule.verbs), compact=True)]
    if rule.urls:
        calls.append(Call(".on_urls", *map(string, rule.urls), compact=True))
    else:
        groups = _words(rule.groups)
        group = groups[0] if len(groups) == 1 else Call("Group", *groups, compact=True)
        calls.append(Call(".on", group, *_words(rule.resources), compact=True))
    if rule.names:
        calls.append(Call(".named", *map(string, rule.names), compact=True))
    return Chain(*calls, *([Call(".within", string(namespace))] if namespace else []))


def extension(role: Key, rule: Rule) -> Code:
    name = string(role.name)
    target = Call("RoleRef", name, namespace=string(role.namespace)) if role.namespace else name
    return Call("extend", target, allow(rule))


def bound_role(subject: Key, rule: Rule, namespace: str) -> Code:
    """A role for this one rule, named for it, so that several such lines can stand side by side."""
    about = (subject.name, rule.verbs[0], *rule.resources, *rule.groups, *rule.names, *rule.urls)
    name = string(re.sub(r"[^a-z0-9.]+", "-", "-".join(about).lower()).strip("-"))
    place = string(namespace) if namespace else None
    role = Call("Role" if namespace else "ClusterRole", name, allow(rule), namespace=place)
    return Chain(role, Call(".bound_to", grantee(subject)))


def grantee(subject: Key) -> Code:
    if subject.kind == "ServiceAccount":
        return Call("AccountRef", string(subject.name), namespace=string(subject.namespace))
    return Call("User" if subject.kind == "User" else "UserGroup", string(subject.name))


def yaml_rule(rule: Rule) -> str:
    lists = rule_manifest(rule).items()
    fields = (f"{key}: [{', '.join(map(_yaml_string, words))}]" for key, words in lists)
    return f"- {{{', '.join(fields)}}}"


def _yaml_string(text: str) -> str:
    # Inside brackets, a plain scalar would end at a comma.
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _words(texts: Iterable[str]) -> list[Code]:
    return [Call("Verbatim", string(text)) if "," in text else string(text) for text in texts]
