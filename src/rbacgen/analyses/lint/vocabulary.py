"""The words that a rule may use in one release or cluster, and what a wrong one was meant to be."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from rbacgen.analyses.lint.spelling import Speller
from rbacgen.catalogue import BUNDLED_RELEASES, Catalogue, Resource, bundled
from rbacgen.catalogue.recordings import recorded_removals
from rbacgen.model.grouping import USUAL_VERBS
from rbacgen.model.release import Release
from rbacgen.support.text import nearest

VERSION = re.compile(r"(?:^|[/.])v[0-9]+(?:(?:alpha|beta)[0-9]+)?$|^v[0-9]+(?:(?:alpha|beta)[0-9]+)?/")

_CORE_NAMES = ("core", "core.k8s.io", "api", "''", '""')
_CUSTOM_GROUP = re.compile(r"[a-z0-9][-a-z0-9.]*\.[a-z]+")
_PLAIN_RESOURCE = re.compile(r"[-a-z0-9]+(?:/[-a-z0-9]+)?")
_MOST_CANDIDATES = 20


class Vocabulary:
    def __init__(self, catalogue: Catalogue, release: Release | None) -> None:
        self.catalogue = catalogue
        self.release = release or catalogue.release
        """The release that was asked for, which may lie outside those that the catalogue covers."""
        self._former = set(recorded_removals())
        self.builtin_groups = _newest().groups.union(group for group, _ in self._former)
        """Kubernetes' own groups, past and present."""
        self._group_speller = Speller(self.builtin_groups - {""})
        self._spellers: dict[str, Speller] = {}
        self._foreign: dict[tuple[object, ...], bool] = {}

    @classmethod
    def of(cls, catalogue: Catalogue, release: Release | None) -> Vocabulary:
        """With no release named, nothing is a mistake that a newer bundled release serves."""
        return cls(catalogue if release else catalogue.with_newer(), release)

    def first_knowing(self, verb: str) -> Release | None:
        """The release that brings a verb which this catalogue does not know yet."""
        if verb in USUAL_VERBS or _knows_verb(self.catalogue, verb):
            return None
        later = (each for each in BUNDLED_RELEASES if each > self.release)
        return next((each for each in later if _knows_verb(bundled(each), verb)), None)

    @property
    def is_dated(self) -> bool:
        """Whether the release may have resources that the catalogue has never heard of."""
        return self.release > max(self.catalogue.release, BUNDLED_RELEASES[-1])

    def knows(self, group: str) -> bool:
        return group in self.catalogue.groups or group in self.builtin_groups

    def are_foreign(self, groups: tuple[str, ...], resources: Sequence[str]) -> bool:
        """Whether these are well-formed words of somebody's own API, and no near miss of a known one."""
        familiar = tuple(filter(self._by_name.__contains__, resources))
        key = (groups, familiar)
        if key not in self._foreign:
            self._foreign[key] = all(
                not self.knows(group)
                and _CUSTOM_GROUP.fullmatch(group)
                and self.meant_group(group, familiar) is None
                for group in groups
            )
        return self._foreign[key] and all(map(_PLAIN_RESOURCE.fullmatch, resources))

    def is_complete(self, group: str) -> bool:
        """Whether a resource that the catalogue does not list in the group cannot be there."""
        catalogue = self.catalogue
        return self.knows(group) and not (catalogue.is_open(group) or catalogue.is_custom(group))

    def matches(self, group: str, name: str) -> Sequence[Resource]:
        """The known resources that a group and a resource of a rule stand for, wildcards expanded."""
        if name == "*" or (name.startswith("*/") and "*" not in name[2:]):
            among = self.catalogue.resources if group == "*" else self.catalogue.in_group(group)
            return among if name == "*" else [each for each in among if each.subresource == name[2:]]
        if group == "*":
            return self.homes(name)
        found = self.catalogue.get(group, name)
        return [found] if found else []

    def homes(self, name: str) -> Sequence[Resource]:
        """The resources of this name, in whatever group. Those that are served come first."""
        return self._by_name.get(name, ())

    def removed_in(self, group: str, name: str) -> Release | None:
        """When Kubernetes dropped this very resource from the group."""
        had_it = (group, name) in self._former or (group, name.partition("/")[0]) in self._former
        return self.catalogue.removed_in(group, name) if had_it else None

    def is_still_served(self, group: str, name: str) -> bool:
        """Whether the release is older than both the catalogue and the resource's removal."""
        removal = self.catalogue.removed_in(group, name) if self.release < self.catalogue.release else None
        return removal is not None and self.release < removal

    def plural(self, word: str, groups: Iterable[str]) -> str | None:
        """The resource that a kind, singular or short name stands for in one of the groups."""
        parent, slash, subresource = word.partition("/")
        for group in groups:
            plural = self._plurals.get((group, parent.lower()))
            if plural and plural != parent:
                return plural + slash + subresource
        return None

    def resources_in(self, group: str) -> Speller:
        """The group's resources, past and present; for `*`, those of all Kubernetes' groups."""
        if group not in self._spellers:
            present = _newest().resources if group == "*" else self.catalogue.in_group(group)
            names = [each.name for each in present] + [n for g, n in self._former if g == group]
            names += [f"*/{each.subresource}" for each in present if each.subresource]
            self._spellers[group] = Speller(names)
        return self._spellers[group]

    def meant_group(self, group: str, resources: Iterable[str]) -> str | None:
        """The known group that an unknown one is a near miss of.

        One letter from a group of Kubernetes is near enough. Anything looser needs a resource of the
        rule to bear it out: `autoscaling.k8s.io` is a real group, unless it is asked for HPAs.
        """
        if group.strip().lower() in (*_CORE_NAMES, ""):
            return ""
        if slip := self._group_speller.slip(group):
            return slip
        homes = (home.group for name in resources for home in self.homes(name)[:_MOST_CANDIDATES])
        candidates = list(dict.fromkeys(homes))
        if not candidates:
            return None
        similar = Speller(candidates).slip(group) or next(
            (c for c in candidates if _resembles(group, c)), None
        )
        # A custom resource's group must hold a dot.
        return candidates[0] if similar is None and "." not in group else similar

    @cached_property
    def verbs(self) -> Speller:
        return Speller({"use", *(verb for resource in _newest().resources for verb in resource.verbs)})

    @cached_property
    def _by_name(self) -> dict[str, list[Resource]]:
        index: dict[str, list[Resource]] = {}
        for resource in sorted(self.catalogue.resources, key=lambda each: not each.served):
            index.setdefault(resource.name, []).append(resource)
        return index

    @cached_property
    def _plurals(self) -> dict[tuple[str, str], str]:
        index: dict[tuple[str, str], str] = {}
        for resource in self.catalogue.resources:
            if not resource.subresource:
                for word in (resource.name, resource.singular, resource.kind, *resource.short_names):
                    if word:
                        index.setdefault((resource.group, word.lower()), resource.name)
                        index.setdefault(("*", word.lower()), resource.name)
        return index


def _newest() -> Catalogue:
    return bundled().with_newer()


def _knows_verb(catalogue: Catalogue, verb: str) -> bool:
    if catalogue.plain_verb(verb) != verb or any(verb in each.verbs for each in catalogue.resources):
        return True
    return any(catalogue.takes_any_resource(group, verb) for group in catalogue.groups)


def _resembles(typed: str, known: str) -> bool:
    """`rbac` and `rbac.k8s.io` for `rbac.authorization.k8s.io`, but not `apps.kruise.io` for `apps`."""
    labels, known_labels = typed.lower().split("."), known.split(".")
    if labels[0] == known_labels[0] and {*labels} <= {*known_labels, "k8s", "io", "kubernetes"}:
        return True
    return typed.endswith(".k8s.io") and nearest(typed, [known], 0.88) is not None
