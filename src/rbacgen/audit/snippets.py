"""Rules as lines to paste. Their words come from a log, so each is written as a quoted string."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rbacgen.model.manifest import rule_manifest
from rbacgen.model.objects import Key, Rule
from rbacgen.text import printable


def allow(rule: Rule, namespace: str = "") -> str:
    """The group is written as a string, so that the line needs no further import."""
    text = f"allow({_words(rule.verbs)})"
    text += (
        f".on_urls({_strings(rule.urls)})" if rule.urls else f".on({_words(rule.groups + rule.resources)})"
    )
    if rule.names:
        text += f".named({_strings(rule.names)})"
    return f"{text}.within({_string(namespace)})," if namespace else f"{text},"


def extension(role: Key, rule: Rule) -> str:
    target = _string(role.name)
    if role.namespace:
        target = f"RoleRef({target}, namespace={_string(role.namespace)})"
    return f"extend({target}, {allow(rule).removesuffix(',')}),"


def bound_role(subject: Key, rule: Rule, namespace: str) -> str:
    """A role for this one rule, named for it, so that several such lines can stand side by side."""
    about = (subject.name, rule.verbs[0], *rule.resources, *rule.groups, *rule.names, *rule.urls)
    name = _string(re.sub(r"[^a-z0-9.]+", "-", "-".join(about).lower()).strip("-"))
    if subject.kind == "ServiceAccount":
        grantee = f"AccountRef({_string(subject.name)}, namespace={_string(subject.namespace)})"
    else:
        grantee = f"User({_string(subject.name)})"
    if namespace:
        return f"Role({name}, {allow(rule)} namespace={_string(namespace)}).bound_to({grantee}),"
    return f"ClusterRole({name}, {allow(rule).removesuffix(',')}).bound_to({grantee}),"


def yaml_rule(rule: Rule) -> str:
    lists = rule_manifest(rule).items()
    fields = (f"{key}: [{', '.join(map(_yaml_string, words))}]" for key, words in lists)
    return f"- {{{', '.join(fields)}}}"


def _yaml_string(text: str) -> str:
    # Inside brackets, a plain scalar would end at a comma.
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _string(text: str) -> str:
    literal = repr(text)
    return literal if '"' in text else f'"{literal[1:-1]}"'


def _strings(texts: Iterable[str]) -> str:
    return ", ".join(map(_string, texts))


def _words(texts: Iterable[str]) -> str:
    return ", ".join(f"Verbatim({_string(text)})" if "," in text else _string(text) for text in texts)
