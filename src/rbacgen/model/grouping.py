"""Single permissions gathered back into few rules, and rules put into words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from rbacgen.model.matching import Permission
from rbacgen.model.objects import Rule
from rbacgen.support.text import printable

_Words = tuple[str, ...]
USUAL_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
_READING_ORDER = ("*", *USUAL_VERBS)


def gather(permissions: Iterable[Permission]) -> list[Rule]:
    """Rules that grant exactly these permissions: entries share a rule only if all their pairs do."""
    verbs_on: dict[Permission, set[str]] = defaultdict(set)
    for permission in permissions:
        verbs_on[permission._replace(verb="")].add(permission.verb)

    urls: dict[_Words, list[str]] = defaultdict(list)
    names: dict[tuple[str, str, _Words, bool], list[str]] = defaultdict(list)
    for (_, group, resource, name, url), verb_set in verbs_on.items():
        verbs = _sorted(verb_set)
        if url is not None:
            urls[verbs].append(url)
        else:
            names[group or "", resource or "", verbs, name is None].extend(() if name is None else (name,))

    resources: dict[tuple[str, _Words, _Words], list[str]] = defaultdict(list)
    for (group, resource, verbs, _), named in names.items():
        resources[group, verbs, _sorted(named)].append(resource)
    groups: dict[tuple[_Words, _Words, _Words], list[str]] = defaultdict(list)
    for (group, verbs, limit), listed in resources.items():
        groups[verbs, _sorted(listed), limit].append(group)

    rules = [Rule(verbs, _sorted(found), kept, limit) for (verbs, kept, limit), found in groups.items()]
    rules += [Rule(verbs, urls=_sorted(found)) for verbs, found in urls.items()]
    return sorted(rules, key=lambda rule: (rule.urls, rule.groups, rule.resources, rule.names, rule.verbs))


def _sorted(words: Iterable[str]) -> _Words:
    return tuple(sorted(words))


def in_reading_order(verbs: Iterable[str]) -> list[str]:
    """Reads, then writes, then the unusual verbs."""
    present = set(verbs)
    return [verb for verb in _READING_ORDER if verb in present] + sorted(present.difference(_READING_ORDER))


def targets(rule: Rule) -> str:
    """What a rule applies to: `deployments.apps, pods/log`."""
    listed = [Permission("", url=url).target for url in rule.urls]
    listed += [Permission("", group, resource).target for group in rule.groups for resource in rule.resources]
    names = ", ".join(f'"{name}"' for name in rule.names)
    return printable(", ".join(listed) + (f" named {names}" if names else ""))


def in_words(rule: Rule) -> str:
    """`get, list, watch on deployments.apps`, safe to print. Users' fixtures hold these words."""
    verbs = ", ".join(verb or '""' for verb in in_reading_order(rule.verbs))
    return f"{printable(verbs)} on {targets(rule)}"
