"""The checks for verbs, names and URLs that no request carries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rbacgen.catalogue import Resource
from rbacgen.lint.crossing import ENTRY_CHECKS, Crossing, Flaw
from rbacgen.lint.spelling import Speller, is_joined, or_else
from rbacgen.model.grouping import USUAL_VERBS, in_reading_order
from rbacgen.text import listed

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
# Here a star is part of a real name: the signers of a domain, every group, or all objects of a metric.
_STARRED_NAMES = ("signers", "admissionReviewAPIGroups")
_ACROSS_NAMESPACES = ("create", "list", "watch")


@ENTRY_CHECKS.check("unknown-verb", "warning", "Kubernetes never asks for such a verb")
def unknown_verb(crossing: Crossing) -> Iterator[Flaw]:
    rule, words = crossing.rule, crossing.words
    strict = all(group == "*" or group in words.builtin_groups for group in crossing.groups)
    # Several words, or a star among letters, have checks of their own.
    for verb in (verb for verb in rule.verbs if "*" not in verb and not is_joined(verb)):
        if rule.urls and verb not in _HTTP_METHODS.words and verb not in USUAL_VERBS:
            guess = _HTTP_METHODS.likely(verb)
            yield Flaw(
                "verbs", verb, f'a URL\'s verb is an HTTP method in lower case, not "{verb}"{or_else(guess)}'
            )
        elif not rule.urls and not _is_known(crossing, verb):
            guess = words.verbs.slip(verb)
            if crossing.is_closed and strict:
                guess = _SYNONYMS.get(verb.lower()) or guess or words.verbs.likely(verb)
            elif strict:
                guess = _SYNONYMS.get(verb.lower()) or guess
            if guess or (crossing.is_closed and strict):
                yield Flaw("verbs", verb, f'there is no verb "{verb}"{or_else(guess)}')


def _is_known(crossing: Crossing, verb: str) -> bool:
    words = crossing.words
    return (
        verb == "*"
        or verb in words.verbs.words
        or words.catalogue.takes_any_resource("", verb)
        or any(found.accepts(verb) for matches in crossing.matches.values() for found in matches)
    )


@ENTRY_CHECKS.check("inapplicable-verb", "warning", "A real verb is granted where nothing asks for it")
def inapplicable_verb(crossing: Crossing) -> Iterator[Flaw]:
    rule = crossing.rule
    if rule.urls:
        idle = [verb for verb in rule.verbs if verb in USUAL_VERBS and verb not in _HTTP_METHODS.words]
        for verb in idle:
            message = (
                f"a URL is never asked for with {verb}: its verb is the HTTP method, such as get or post"
            )
            yield Flaw("verbs", verb, message, None if len(idle) == len(rule.verbs) else "note")
        return
    if not all(_is_known(crossing, verb) for verb in rule.verbs):
        return
    certain = {name: found for name, found in crossing.matches.items() if found and crossing.is_certain(name)}
    taken = {
        name: [verb for verb in rule.verbs if any(crossing.takes(each, verb) for each in found)]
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
    if len(taken) == len(crossing.matches) and all(taken.values()):
        used = {verb for verbs in taken.values() for verb in verbs}
        idle = [
            v for v in in_reading_order(rule.verbs) if v not in used and not _takes_free_text(crossing, v)
        ]
        if idle:
            message = f"nothing asks for {listed(idle, 8)} on {listed(rule.resources)}; the other verbs work"
            yield Flaw("verbs", idle[-1], message, "note" if set(idle).issubset(USUAL_VERBS) else None)


def _takes_free_text(crossing: Crossing, verb: str) -> bool:
    return any(crossing.words.catalogue.takes_any_resource(group, verb) for group in crossing.groups)


@ENTRY_CHECKS.check("name-pattern", "warning", "A resource name is written as a pattern")
def name_pattern(crossing: Crossing) -> Iterator[Flaw]:
    rule = crossing.rule
    if any(name in _STARRED_NAMES for name in rule.resources):
        return
    if any(map(crossing.words.catalogue.is_open, rule.groups)):
        return
    for name in filter(NAME_PATTERN.search, rule.names):
        if name:
            advice = "leave the names out to allow all" if name == "*" else "list each name"
            yield Flaw("names", name, f'the name "{name}" is taken literally, not as a pattern; {advice}')
        elif not {*rule.verbs} & {"*", "create", "deletecollection", "list", "watch"}:
            yield Flaw("names", name, "no object has the empty name; leave the names out to allow all")


@ENTRY_CHECKS.check("nameless-verb", "warning", "A create or deletecollection is limited by name")
def nameless_verb(crossing: Crossing) -> Iterator[Flaw]:
    rule = crossing.rule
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
                yield Flaw("verbs", verb, f"{message}; give {verb} a rule with no names", instead=unlimited)
    for name in rule.resources if on_subresource and rule.verbs == ("create",) else ():
        if "/" not in name and name != "*":
            message = f"a request to create {name} carries no name; give {name} a rule with no names"
            yield Flaw("resources", name, message)


@ENTRY_CHECKS.check("unmatchable-url", "warning", "No request's path can match a URL")
def unmatchable_url(crossing: Crossing) -> Iterator[Flaw]:
    for url in crossing.rule.urls:
        stem = url.rstrip("*")
        if not url or (stem and not stem.startswith("/")):
            yield Flaw(
                "urls", url, f'"{url}" matches nothing: a path begins with a slash{or_else("/" + url)}'
            )
        elif "*" in stem or "?" in stem:
            yield Flaw(
                "urls", url, f"{url} matches nothing: only a final * is a wildcard, and a query is ignored"
            )


@ENTRY_CHECKS.check("out-of-scope", "warning", "A RoleBinding cannot grant what is outside every namespace")
def out_of_scope(crossing: Crossing) -> Iterator[Flaw]:
    if not crossing.namespaced:
        return
    advice = "this role is granted only within namespaces; it takes a ClusterRole and a ClusterRoleBinding"
    for url in crossing.rule.urls:
        yield Flaw("urls", url, f"the URL {url} is in no namespace, and {advice}")
    for name, found in crossing.matches.items():
        verbs = crossing.rule.verbs
        if found and crossing.is_certain(name) and not any(_in_namespace(r, v) for r in found for v in verbs):
            yield Flaw("resources", name, f"{name} is cluster-scoped, and {advice}")
    # A namespace counts as lying within itself, which serves a get but not a list.
    if crossing.rule.resources == ("namespaces",) and crossing.groups == [""]:
        idle = [verb for verb in crossing.rule.verbs if verb in _ACROSS_NAMESPACES]
        if 0 < len(idle) < len(crossing.rule.verbs):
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
