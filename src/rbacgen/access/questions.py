"""From a question as a person types it to the request that a client would send."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote

from rbacgen.catalogue import Catalogue, bundled
from rbacgen.catalogue.checks import (
    free_text_groups,
    further_checks_on,
    impersonation_modes,
    split_impersonate_on,
)
from rbacgen.errors import RbacgenError
from rbacgen.model.matching import Request
from rbacgen.model.objects import Rule
from rbacgen.model.release import Release, latest_release
from rbacgen.support.text import did_you_mean

_VERSION = re.compile(r"v[0-9]+((alpha|beta)[0-9]+)?(\.|$)")
_FORM = "Write resource[.group][/subresource], as in deployments.apps/scale, or a /url."
# These are asked in the namespace of the binding or pod, though their resources have none.
_ASKED_IN_A_NAMESPACE = ("bind", "use", "*")


class Question(NamedTuple):
    request: Request
    notes: tuple[str, ...] = ()
    """How the words were read, where that might surprise."""

    def __str__(self) -> str:
        """Each part by name, so that a misreading shows."""
        verb, group, resource, subresource, name, namespace, url = self.request
        if url is not None:
            return f"{verb} on the URL {url}"
        parts = [f"{verb} on {resource}", subresource and f"subresource {subresource}"]
        parts += [f"API group {group}" if group else "core API group", f"named {name}" if name else "no name"]
        return ", ".join(filter(None, [*parts, f"in {namespace}" if namespace else "no namespace"]))

    def as_json(self) -> dict[str, Any]:
        request = {**self.request.permission._asdict(), "namespace": self.request.namespace or None}
        return {"request": request, "notes": list(self.notes)}


def interpret(
    verb: str,
    resource: str,
    name: str = "",
    namespace: str = "",
    catalogue: Catalogue | None = None,
    *,
    subresource: str = "",
    rules: Iterable[Rule] = (),
) -> Question:
    """`resource` is `resource[.group][/subresource]` or a `/url`. A kind or short name serves as well.

    With `subresource`, a `/` brings a name, as in kubectl. `rules` tell a group that begins like a version
    from a version and a group.
    """
    if subresource:
        resource, name = _with_subresource(resource, name, subresource)
    catalogue = catalogue or bundled()
    name, namespace, notes = name or "", namespace or "", []
    if not verb or "," in verb:
        raise RbacgenError(f"{verb!r} is not one verb", "Ask about one verb at a time, such as get.")
    if verb.isupper() or verb.istitle():
        verb = verb.lower()
        notes.append("Verbs are lower-case.")
    if resource.startswith("/"):
        if name or namespace:
            notes.append("A URL has no name and no namespace.")
        return Question(Request(verb, url=unquote(resource.partition("?")[0])), tuple(notes))
    request = _named(Request(verb, name=name, namespace=namespace), resource, catalogue, rules, notes)
    notes += _on_the_verb(request, catalogue)
    if "*" in (verb, request.group, request.resource):
        notes.append("* is taken literally, as by the server: only a rule that has * allows it.")
    sent = as_sent(request, catalogue)
    if sent.name != name:
        notes.append(f"A {verb} request carries no name, so a rule that is limited by name never allows it.")
    if sent.namespace != namespace:
        why = "A namespace counts as lying inside itself."
        notes.append(why if sent.namespace else f"{sent.resource} are cluster-scoped, so -n plays no part.")
    return Question(sent, tuple(notes))


def as_sent(request: Request, catalogue: Catalogue) -> Request:
    """Without the name or namespace that a real request of this kind never has."""
    verb, group, resource, subresource, name, namespace, _ = request
    if verb == "deletecollection" or (verb == "create" and not subresource):
        name = ""
    known = catalogue.get(group, resource)
    if (group, resource) == ("", "namespaces") and name and verb not in ("list", "watch"):
        namespace = name
    elif known and not known.namespaced and verb not in _ASKED_IN_A_NAMESPACE:
        namespace = ""
    return request._replace(name=name, namespace=namespace)


def release_notes(request: Request, release: Release | None) -> list[str]:
    """What else a server of that release checks, beyond the permission that was asked about."""
    verb, group, resource, *_ = request.permission
    notes = []
    for check in further_checks_on(release or latest_release(), verb, group or "", resource or ""):
        verbs, needed = check.needs(verb, resource or "")
        notes.append(f"From {check.since}, {check.when}, it also needs {' or '.join(verbs)} on {needed}.")
    on = split_impersonate_on(verb)
    for mode in impersonation_modes(latest_release()):
        if release and release < mode.since and (verb == mode.verb or (on and on[0] == mode.name)):
            notes.append(f"A server of {release} never asks for this verb: it comes in {mode.since}.")
        elif verb == mode.verb:
            notes.append(f"Each request that is made so also needs {mode.on('VERB')} on its own resource.")
        elif on and on[0] == mode.name:
            notes.append(f"It serves only together with {mode.verb} on the identity.")
    return notes


def _with_subresource(resource: str, name: str, subresource: str) -> tuple[str, str]:
    head, _, inline = resource.partition("/")
    if not head:
        raise RbacgenError("a URL has no subresource", "Leave --subresource out.")
    if inline and name:
        raise RbacgenError(f"{resource} and {name} are two names", "With --subresource, give the name once.")
    return f"{head}/{subresource}", inline or name


def _group(text: str, catalogue: Catalogue, rules: Iterable[Rule], notes: list[str]) -> str:
    """kubectl reads `v1.example.com` as a version and a group, unless the server has a group so called."""
    if text in catalogue.groups:
        return text
    group = _VERSION.sub("", text, count=1) if _VERSION.match(text) else text
    if group not in (text, "core", *catalogue.groups):
        if any(text in rule.groups for rule in rules):
            return text
        notes.append(f"{text} is read as a version and the group {group}.")
    return "" if group == "core" else group


def _named(
    request: Request, text: str, catalogue: Catalogue, rules: Iterable[Rule], notes: list[str]
) -> Request:
    if (group := free_text_groups().get(request.verb)) is not None:
        # An audience or a signer's name has dots and slashes of its own.
        return request._replace(group=group, resource=text.removesuffix(f".{group}") if group else text)
    head, slash, subresource = text.partition("/")
    word, dot, group = head.partition(".")
    if not word or "," in head or (slash and not subresource):
        raise RbacgenError(f"{text!r} is not one resource", _FORM)
    group = _group(group, catalogue, rules, notes)
    found = catalogue.find(word, group if dot else None)
    if found:
        others = dict.fromkeys(f"{each.name}.{each.group}" for each in found[1:] if each.served)
        if others and not dot:
            notes.append(f"{word} could also mean {', '.join(others)}.")
        word, group = found[0].name, found[0].group
    elif "*" not in (word, group) and group in catalogue.groups and not catalogue.is_open(group):
        known = [each.name for each in catalogue.in_group(group) if not each.subresource]
        place = f"the group {group}" if group else "the core group"
        hints = (did_you_mean(word, known), "" if dot else f"For a custom resource, write {word}.GROUP.")
        literal = f"{word} is not known in {place}, and is taken as it is spelt."
        notes.append(" ".join(filter(None, (literal, *hints))))
    if not dot:
        # A server asks for a constrained impersonation in one group, wherever the identity's kind is.
        modes = impersonation_modes(latest_release())
        group = next((mode.group for mode in modes if mode.verb == request.verb), group)
    if subresource:
        known_here = not found or catalogue.get(group, f"{word}/{subresource}")
        doubt = "" if known_here else ", though none such is known. A name goes in an argument of its own"
        notes.append(f"{subresource} is read as a subresource of {word}{doubt}.")
    return request._replace(group=group, resource=word, subresource=subresource)


def _on_the_verb(request: Request, catalogue: Catalogue) -> list[str]:
    verb, group, resource, subresource, *_ = request
    known = catalogue.get(group, resource)
    if not known or subresource or verb == "*" or known.accepts(verb):
        return []
    if catalogue.get(group, f"{resource}/{verb}"):
        return [f"{verb} is a subresource: ask about {resource}/{verb}, with a verb such as create or get."]
    return [f"{verb} is no verb of {resource}. {did_you_mean(verb, known.verbs)}".strip()]
