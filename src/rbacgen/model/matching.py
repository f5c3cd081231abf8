"""The one matcher: which requests a rule allows, and which permissions it covers or touches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rbacgen.model.objects import Rule


class Permission(NamedTuple):
    """One verb on one resource (with its subresource) or URL. No name means any name."""

    verb: str
    group: str | None = None
    resource: str | None = None
    name: str | None = None
    url: str | None = None

    def as_rule(self) -> Rule:
        if self.url is not None:
            return Rule((self.verb,), urls=(self.url,))
        names = () if self.name is None else (self.name,)
        return Rule((self.verb,), (self.group or "",), (self.resource or "",), names)

    def as_request(self, namespace: str = "") -> Request:
        if self.url is not None:
            return Request(self.verb, url=self.url)
        resource, _, subresource = (self.resource or "").partition("/")
        return Request(self.verb, self.group or "", resource, subresource, self.name or "", namespace)

    @property
    def target(self) -> str:
        """`resource[.group][/subresource]` and the name, or the URL."""
        if self.url is not None:
            return self.url if self.url.startswith("/") else f"the URL {self.url}"
        resource, slash, subresource = (self.resource or "").partition("/")
        text = f"{resource}{'.' if self.group else ''}{self.group or ''}{slash}{subresource}"
        return text if self.name is None else f'{text} named "{self.name}"'

    def __str__(self) -> str:
        return f"{self.verb} {self.target}"


class Request(NamedTuple):
    """What the authorizer is asked. An absent part is empty, but `url` is None for a resource."""

    verb: str
    group: str = ""
    resource: str = ""
    subresource: str = ""
    name: str = ""
    namespace: str = ""
    url: str | None = None

    @property
    def permission(self) -> Permission:
        """The narrowest permission that allows this request."""
        if self.url is not None:
            return Permission(self.verb, url=self.url)
        resource = f"{self.resource}/{self.subresource}" if self.subresource else self.resource
        return Permission(self.verb, self.group, resource, self.name or None)

    def __str__(self) -> str:
        return f"{self.permission} in {self.namespace}" if self.namespace else str(self.permission)


def _listed(entries: tuple[str, ...], value: str) -> bool:
    return value in entries or "*" in entries


def _resource_listed(entries: tuple[str, ...], resource: str, subresource: str) -> bool:
    return _listed(entries, resource) or (bool(subresource) and f"*/{subresource}" in entries)


def _name_listed(entries: tuple[str, ...], name: str | None) -> bool:
    return not entries or name in entries


def url_listed(entries: tuple[str, ...], url: str) -> bool:
    return any(
        entry == url or (entry.endswith("*") and url.startswith(entry.rstrip("*"))) for entry in entries
    )


def _url_test(entries: tuple[str, ...]) -> Callable[[str], bool]:
    """`url_listed` for many URLs, at a cost that does not grow with the entries."""
    exact, starts = set(entries), {entry.rstrip("*") for entry in entries if entry.endswith("*")}
    lengths = set(map(len, starts))
    return lambda url: url in exact or any(url[:length] in starts for length in lengths)


def allows(rule: Rule, request: Request) -> bool:
    verb, group, resource, subresource, name, _, url = request
    if not _listed(rule.verbs, verb):
        return False
    if url is not None:
        return url_listed(rule.urls, url)
    return (
        _listed(rule.groups, group)
        and _resource_listed(
            rule.resources, f"{resource}/{subresource}" if subresource else resource, subresource
        )
        and _name_listed(rule.names, name)
    )


def covers(rule: Rule, permission: Permission) -> bool:
    """Whether the rule allows all that the permission does. Only a wildcard covers a wildcard."""
    verb, group, resource, name, url = permission
    if not _listed(rule.verbs, verb):
        return False
    if url is not None:
        return url_listed(rule.urls, url)
    resource = resource or ""
    return (
        _listed(rule.groups, group or "")
        and _resource_listed(rule.resources, resource, resource.partition("/")[2])
        and _name_listed(rule.names, name)
    )


def meet(rule: Rule, wanted: Rule) -> Rule | None:
    """What both rules allow, as the widest rule that both cover, with the first one's origin."""

    def shared(field: str, is_listed: Callable[[tuple[str, ...], str], bool]) -> tuple[str, ...]:
        ours, theirs = getattr(rule, field), getattr(wanted, field)
        return tuple(w for w in dict.fromkeys(theirs + ours) if is_listed(ours, w) and is_listed(theirs, w))

    if bool(rule.urls) != bool(wanted.urls):
        return None
    if rule.urls:
        both = (_url_test(rule.urls), _url_test(wanted.urls))
        urls = tuple(url for url in dict.fromkeys(wanted.urls + rule.urls) if both[1](url) and both[0](url))
        verbs = shared("verbs", _listed)
        return Rule(verbs, urls=urls, origin=rule.origin) if urls and verbs else None
    if not (groups := shared("groups", _listed)) or not (verbs := shared("verbs", _listed)):
        return None
    resources = shared("resources", lambda entries, w: _resource_listed(entries, w, w.partition("/")[2]))
    names = shared("names", _name_listed)
    if not resources or (not names and (rule.names or wanted.names)):
        return None
    return Rule(verbs, groups, resources, names, origin=rule.origin)


def overlap(rule: Rule, wanted: Rule) -> Iterator[Permission]:
    """What both rules allow, as single permissions."""
    return permissions(meet(rule, wanted) or Rule(()))


def size(rule: Rule) -> int:
    """How many single permissions the rule multiplies out to."""
    return len(rule.verbs) * (
        len(rule.urls) + len(rule.groups) * len(rule.resources) * (len(rule.names) or 1)
    )


def permissions(rule: Rule) -> Iterator[Permission]:
    """The single permissions that a rule multiplies out to."""
    for group in rule.groups:
        for resource in rule.resources:
            for verb in rule.verbs:
                for name in rule.names or (None,):
                    yield Permission(verb, group, resource, name)
    for url in rule.urls:
        for verb in rule.verbs:
            yield Permission(verb, url=url)
