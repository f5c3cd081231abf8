"""The checks for verbs, names and URLs that no request carries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rbacgen.analyses.lint.rule_context import RULE_CHECKS, Flaw, RuleContext
from rbacgen.analyses.lint.spelling import Speller, is_joined, or_else
from rbacgen.catalogue import Resource
from rbacgen.model.grouping import USUAL_VERBS, in_reading_order
from rbacgen.support.text import listed

NAME_PATTERN = re.compile(r"[*?]|^\^|\$$|^$")

_HTTP_METHODS = Speller({"connect", "delete", "get", "head", "options", "patch", "post", "put", "trace"})
_SYNONYMS = {
    "all": "*",
    "apply": "patch",
    "describe": "get",
    "edit": "patch",
    "exec": "create on pods/exec",
    "logs": "get on pods/log",
    "post": "create",
    "put": "update",
    "read": "get, list and watch",
    "remove": "delete",
    "view": "get, list and watch",
    "write": "create, update and patch",
}
_STARRED_NAMES = {
    "signers": re.compile(r"[^*?/]+/\*"),
    "admissionReviewAPIGroups": re.compile(r"\*"),
    "nodes": re.compile(r"\*"),
}
"""Here a star is part of a real name: a domain's signers, every group, or the impersonator's own node."""
_ACROSS_NAMESPACES = ("create", "list", "watch")


@RULE_CHECKS.check("unknown-verb", "warning", "Kubernetes never asks for such a verb")
def unknown_verb(context: RuleContext) -> Iterator[Flaw]:
    """Nothing asks for `gett`, `GET` or `read`. Use Kubernetes' verb. Made-up verbs on custom resources are
    left alone. The verbs of constrained impersonation, on URLs too, of DRA and of pod certificates are
    known from their releases on.
    """
    rule, words = context.rule, context.words
    strict = all(group == "*" or group in words.builtin_groups for group in context.groups)
    # Several words, or a star among letters, have checks of their own.
    for verb in (verb for verb in rule.verbs if "*" not in verb and not is_joined(verb)):
        plain = words.catalogue.plain_verb(verb)
        if first := words.first_knowing(verb):
            yield Flaw(
                "verbs", verb, f'nothing asks for "{verb}" here, in {words.release}; it is known from {first}'
            )
        elif rule.urls and plain not in _HTTP_METHODS.words and plain not in USUAL_VERBS:
            guess = _HTTP_METHODS.likely(verb)
            yield Flaw(
                "verbs", verb, f'a URL\'s verb is an HTTP method in lower case, not "{verb}"{or_else(guess)}'
            )
        elif not rule.urls and not _is_known(context, verb):
            guess = words.verbs.slip(verb)
            if context.is_closed and strict:
                guess = _SYNONYMS.get(verb.lower()) or guess or words.verbs.likely(verb)
            elif strict:
                guess = _SYNONYMS.get(verb.lower()) or guess
            if guess or (context.is_closed and strict):
                yield Flaw("verbs", verb, f'there is no verb "{verb}"{or_else(guess)}')


def _is_known(context: RuleContext, verb: str) -> bool:
    words = context.words
    return (
        verb == "*"
        or words.catalogue.plain_verb(verb) in words.verbs.words
        or _takes_free_text(context, verb)
        or any(
            words.catalogue.accepts(found, verb) for matches in context.matches.values() for found in matches
        )
    )


@RULE_CHECKS.check("inapplicable-verb", "warning", "A real verb is granted where nothing asks for it")
def inapplicable_verb(context: RuleContext) -> Iterator[Flaw]:
    """A real verb is never asked for there: `delete` on `pods/eviction`, or `list` on a URL. Use a verb
    that the message names. A spare ordinary verb beside one that works is a note.
    """
    rule = context.rule
    if rule.urls:
        idle = [verb for verb in rule.verbs if verb in USUAL_VERBS and verb not in _HTTP_METHODS.words]
        for verb in idle:
            message = (
                f"a URL is never asked for with {verb}: its verb is the HTTP method, such as get or post"
            )
            yield Flaw("verbs", verb, message, None if len(idle) == len(rule.verbs) else "note")
        return
    if not all(_is_known(context, verb) and not context.words.first_knowing(verb) for verb in rule.verbs):
        return
    certain = {name: found for name, found in context.matches.items() if found and context.is_certain(name)}
    taken = {
        name: [verb for verb in rule.verbs if any(context.takes(each, verb) for each in found)]
        for name, found in certain.items()
    }
    for name, verbs in taken.items():
        if not verbs:
            real = in_reading_order(
                verb for each in certain[name] for verb in each.verbs if verb in USUAL_VERBS
            )
            real = real or sorted(certain[name][0].verbs)
            message = f"{name} is never asked for with {listed(in_reading_order(rule.verbs), 8)}"
            # Listing `/finalizers` beside its resource in every rule is a habit that costs nothing.
            habit = name.endswith("/finalizers") and name.removesuffix("/finalizers") in rule.resources
            advice = f"; it takes {listed(real, 8)}" if real else ""
            yield Flaw("resources", name, message + advice, "note" if habit else None)
    if len(taken) == len(context.matches) and all(taken.values()):
        used = {verb for verbs in taken.values() for verb in verbs}
        idle = [v for v in in_reading_order(rule.verbs) if v not in used and not _takes_free_text(context, v)]
        if idle:
            message = f"nothing asks for {listed(idle, 8)} on {listed(rule.resources)}; the other verbs work"
            yield Flaw("verbs", idle[-1], message, "note" if set(idle).issubset(USUAL_VERBS) else None)


def _takes_free_text(context: RuleContext, verb: str) -> bool:
    return any(context.words.catalogue.takes_any_resource(group, verb) for group in (*context.groups, ""))


@RULE_CHECKS.check("name-pattern", "warning", "A resource name is written as a pattern")
def name_pattern(context: RuleContext) -> Iterator[Flaw]:
    """`resourceNames` has no patterns, so `app-*` and `*` name objects that are called just that. List the
    names, or leave the field out. On `signers`, `example.com/*` is a real name and `*` is not.
    """
    rule = context.rule
    by_node = "authentication.k8s.io" in rule.groups
    starred = [_STARRED_NAMES[r] for r in rule.resources if r in _STARRED_NAMES and (r != "nodes" or by_node)]
    if any(map(context.words.catalogue.is_open, rule.groups)):
        return
    for name in filter(NAME_PATTERN.search, rule.names):
        if any(pattern.fullmatch(name) for pattern in starred):
            continue
        if name:
            advice = "leave the names out to allow all" if name == "*" else "list each name"
            yield Flaw("names", name, f'the name "{name}" is taken literally, not as a pattern; {advice}')
        elif not {*rule.verbs} & {"*", "create", "deletecollection", "list", "watch"}:
            yield Flaw("names", name, "no object has the empty name; leave the names out to allow all")


@RULE_CHECKS.check("nameless-verb", "warning", "A create or deletecollection is limited by name")
def nameless_verb(context: RuleContext) -> Iterator[Flaw]:
    """A `create` or `deletecollection` request carries no name, so a rule with names never allows it. Give
    the verb a rule without names. `create` on a subresource does carry one. Beside `patch` it serves a
    server-side apply, and is a note.
    """
    rule = context.rule
    if not rule.names or "" in rule.names:
        return
    on_subresource = any("/" in name or name == "*" for name in rule.resources)
    for verb in ("deletecollection",) if on_subresource else ("create", "deletecollection"):
        if verb in rule.verbs:
            message = f"a {verb} request carries no name, so a rule that is limited by name never allows it"
            unlimited = (replace(rule, verbs=(verb,), names=()),)
            if verb == "create" and "patch" in rule.verbs:
                yield Flaw("verbs", verb, f"{message}, except in a server-side apply", "note")
            else:
                yield Flaw(
                    "verbs", verb, message, instead=unlimited, advice=f"; give {verb} a rule with no names"
                )
    for name in rule.resources if on_subresource and rule.verbs == ("create",) else ():
        if "/" not in name and name != "*":
            message = f"a request to create {name} carries no name; give {name} a rule with no names"
            yield Flaw("resources", name, message)


@RULE_CHECKS.check("unmatchable-url", "warning", "No request's path can match a URL")
def unmatchable_url(context: RuleContext) -> Iterator[Flaw]:
    """A URL lacks its leading slash, or has a `*` before its end. Only a final `*` is a wildcard."""
    for url in context.rule.urls:
        stem = url.rstrip("*")
        if not url or (stem and not stem.startswith("/")):
            yield Flaw(
                "urls", url, f'"{url}" matches nothing: a path begins with a slash{or_else("/" + url)}'
            )
        elif "*" in stem or "?" in stem:
            yield Flaw(
                "urls", url, f"{url} matches nothing: only a final * is a wildcard, and a query is ignored"
            )


@RULE_CHECKS.check("out-of-scope", "warning", "A RoleBinding cannot grant what is outside every namespace")
def out_of_scope(context: RuleContext) -> Iterator[Flaw]:
    """A cluster-scoped resource or a URL is in a Role, or in a ClusterRole that only RoleBindings use. Such
    requests have no namespace. Move the rule to a ClusterRole with a ClusterRoleBinding. `list` beside
    `get` on `namespaces` is a note.
    """
    if not context.namespaced:
        return
    advice = "this role is granted only within namespaces; it takes a ClusterRole and a ClusterRoleBinding"
    for url in context.rule.urls:
        yield Flaw("urls", url, f"the URL {url} is in no namespace, and {advice}")
    for name, found in context.matches.items():
        verbs = context.rule.verbs
        if found and context.is_certain(name) and not any(_in_namespace(r, v) for r in found for v in verbs):
            yield Flaw("resources", name, f"{name} is cluster-scoped, and {advice}")
    # A namespace counts as lying within itself, which serves a get but not a list.
    if context.rule.resources == ("namespaces",) and context.groups == [""]:
        idle = [verb for verb in context.rule.verbs if verb in _ACROSS_NAMESPACES]
        if 0 < len(idle) < len(context.rule.verbs):
            message = f"{listed(idle)} on namespaces is asked outside any namespace, and {advice}"
            yield Flaw("verbs", idle[0], message, "note")


def _in_namespace(resource: Resource, verb: str) -> bool:
    """Whether the authorizer is ever asked for this with a namespace."""
    if resource.namespaced:
        return True
    if (resource.group, resource.parent) == ("", "namespaces"):
        return resource.subresource != "finalizers" and verb not in _ACROSS_NAMESPACES
    if resource.name == "clusterroles":
        return verb in ("bind", "*")
    # An add-on chooses the namespace in which it asks for a verb of its own, such as `use`.
    return (
        "use" in resource.verbs
        if verb == "*"
        else verb not in USUAL_VERBS and (verb == "use" or not resource.accepts(verb))
    )
