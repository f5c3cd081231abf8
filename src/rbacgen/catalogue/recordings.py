"""Load the data that `scripts/record_catalogue.py` recorded from real servers."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from rbacgen.catalogue.resource import Resource
from rbacgen.model.release import Release

DATA = Path(__file__).with_name("data")
BUNDLED_RELEASES = Release(1, 29).through(Release(1, 34))


class KubernetesGate(NamedTuple):
    """A real feature gate, as it stands in one release."""

    stage: Literal["alpha", "beta", "ga", "deprecated"]
    default: bool
    locked: bool


def nearest_bundled(release: Release | None) -> Release:
    """The release whose data serves for `release`. None gives the newest."""
    oldest, newest = BUNDLED_RELEASES[0], BUNDLED_RELEASES[-1]
    return newest if release is None else max(oldest, min(release, newest))


def kubernetes_gates(release: Release | None) -> Mapping[str, KubernetesGate]:
    """The gates of every component of the nearest bundled release, without AllAlpha and AllBeta."""
    return _gates(nearest_bundled(release))


@cache
def _gates(release: Release) -> Mapping[str, KubernetesGate]:
    return MappingProxyType({name: KubernetesGate(*gate) for name, *gate in _rows(f"gates-{release}")})


@cache
def recorded_resources(release: Release) -> tuple[Resource, ...]:
    """What discovery lists in a bundled release, with every gate and API on."""
    return tuple(
        Resource(group, name, frozenset(verbs.split()), namespaced, kind, singular, tuple(short_names))
        for group, name, verbs, namespaced, kind, singular, short_names in _rows(f"resources-{release}")
    )


@cache
def recorded_removals() -> Mapping[tuple[str, str], Release]:
    return {(group, name): Release.parse(release) for group, name, release in _rows("removals")}


def _rows(table: str) -> list[list[Any]]:
    rows: list[list[Any]] = json.loads((DATA / f"{table}.json").read_bytes())
    return rows
