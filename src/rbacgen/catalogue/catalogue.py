"""Look up the resources of one release or cluster."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain

from rbacgen.catalogue import checks
from rbacgen.catalogue.recordings import (
    BUNDLED_RELEASES,
    nearest_bundled,
    recorded_removals,
    recorded_resources,
)
from rbacgen.catalogue.resource import Resource, merged
from rbacgen.model.release import Release


class Catalogue:
    """Everything that a rule can usefully name. `bundled` gives a release's."""

    def __init__(
        self,
        release: Release,
        served: Iterable[Resource],
        custom: Iterable[Resource] = (),
        checks_of: Release | None = None,
        silent: Iterable[str] = (),
    ) -> None:
        """`silent` are the groups that did not answer discovery, in which no name can be called unknown."""
        self.release = release
        self.silent = frozenset(silent)
        self._open = frozenset((*checks.open_groups(), *self.silent))
        self.checks_of = checks_of or release
        """The release whose special verbs and unserved permissions it knows."""
        self._served = tuple(served)
        self._custom = tuple(custom)
        never_served = checks.never_served(self.checks_of)
        self._by_name = merged(
            checked
            for resource in (*self._served, *self._custom, *never_served)
            for checked in checks.as_checked(resource, self.checks_of)
        )
        self.resources = tuple(self._by_name.values())
        """In kubectl's order of preference, without the names that are free to choose."""
        by_group: dict[str, list[Resource]] = {group: [] for group in self._open}
        for resource in self.resources:
            by_group.setdefault(resource.group, []).append(resource)
        self._by_group = {group: tuple(resources) for group, resources in by_group.items()}
        self.groups = frozenset(by_group)
        self._custom_groups = self.groups.difference(
            self._open, (resource.group for resource in (*self._served, *never_served))
        )

    def get(self, group: str, name: str) -> Resource | None:
        """The resource that a rule names with exactly these words. Wildcards are not expanded."""
        return self._by_name.get((group, name)) or checks.freely_named(group, name, self.checks_of)

    def in_group(self, group: str) -> tuple[Resource, ...]:
        return self._by_group.get(group, ())

    def is_open(self, group: str) -> bool:
        """Whether any resource name may be valid in the group."""
        return group in self._open

    def is_custom(self, group: str) -> bool:
        """Whether the group is known only through some CRDs, so that a cluster may well have more in it."""
        return group in self._custom_groups

    def takes_any_resource(self, group: str, verb: str) -> bool:
        """Whether this verb is asked with free text, such as a token's audience, in place of a resource."""
        return checks.takes_any_resource(group, verb, self.checks_of)

    def plain_verb(self, verb: str) -> str:
        """VERB of `impersonate-on:MODE:VERB`, on a resource or a URL, if the mode is known. Else the verb."""
        return checks.plain_verb(verb, self.checks_of)

    def accepts(self, resource: Resource, verb: str) -> bool:
        """Whether an authorizer is ever asked for this verb on the resource."""
        return self.plain_verb(verb) in resource.verbs

    def find(self, word: str, group: str | None = None) -> tuple[Resource, ...]:
        """The top-level resources that a plural, singular, kind or short name means, in any case.

        The first is the one that kubectl would take: a full name beats a short one, then the server's
        order of groups decides.
        """
        return tuple(each for each in self._by_word.get(word.lower(), ()) if group in (None, each.group))

    @cached_property
    def _by_word(self) -> dict[str, dict[Resource, None]]:
        top_level = [each for each in self.resources if not each.subresource]
        names = [
            (w, each) for each in top_level for w in (each.name.lower(), each.singular, each.kind.lower())
        ]
        found: dict[str, dict[Resource, None]] = {}
        for word, resource in (*names, *((word, each) for each in top_level for word in each.short_names)):
            if word:
                found.setdefault(word, {})[resource] = None
        return found

    def releases_serving(self, group: str, name: str) -> tuple[Release, ...]:
        """The bundled releases that serve or check the resource, if need be behind a gate."""
        return tuple(release for release in BUNDLED_RELEASES if bundled(release).get(group, name))

    def removed_in(self, group: str, name: str) -> Release | None:
        """The release that dropped what this one no longer serves.

        Where the whole group is gone, a name that it never had, or `*`, gives the end of the group.
        """
        if self.get(group, name):
            return None
        removals = recorded_removals()
        # A subresource goes with its parent, if not before.
        removal = removals.get((group, name)) or removals.get((group, name.partition("/")[0]))
        # One cluster's discovery may lack a group that is only switched off.
        if removal is None and group not in self.groups and group not in bundled(self.release).groups:
            removal = max(
                (release for (owner, _), release in removals.items() if owner == group), default=None
            )
        return removal if removal is not None and removal <= self.release else None

    def with_resources(self, resources: Iterable[Resource]) -> Catalogue:
        """This catalogue and custom resources, as `crd_resources` gives them."""
        if not (added := tuple(resources)):
            return self
        return Catalogue(self.release, self._served, self._custom + added, self.checks_of, self._open)

    def with_newer(self) -> Catalogue:
        """This catalogue and all that newer bundled releases add, for when nobody has named a release."""
        return self._with_newer

    @cached_property
    def _with_newer(self) -> Catalogue:
        newer = [release for release in BUNDLED_RELEASES if release > self.release]
        served = merged(chain(self._served, *map(recorded_resources, newer))).values()
        return Catalogue(self.release, served, self._custom, newer[-1], self._open) if newer else self


def bundled(release: Release | None = None) -> Catalogue:
    """The catalogue of the nearest bundled release, or the default one, with every gate and API on."""
    return _bundled(nearest_bundled(release))


@cache
def _bundled(release: Release) -> Catalogue:
    return Catalogue(release, recorded_resources(release))
