"""Record the API catalogue from real servers: `python -m scripts.record_catalogue`.

Each table is a JSON array with one row a line, so that a new recording reads well as a diff:

    resources-RELEASE.json  group, name, verbs, namespaced, kind, singular, short names
    gates-RELEASE.json      name, stage, default, locked
    removals.json           group, name, first release without it
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rbacgen.catalogue import BUNDLED_RELEASES, Resource
from rbacgen.catalogue.discovery import served_resources
from rbacgen.catalogue.recordings import DATA
from rbacgen.catalogue.removals import DECLARED_REMOVALS
from rbacgen.errors import RbacgenError
from rbacgen.model.release import Release
from scripts.binaries import COMPONENTS, OLDER_BUILDS, binary
from scripts.control_plane import ControlPlane, ControlPlaneError

ALL_GATES = "AllAlpha=true,AllBeta=true"
_IN_METRICS = re.compile(r'^kubernetes_feature_enabled\{name="(\w+)",stage="(\w*)"\} ([01])$', re.MULTILINE)
_IN_HELP = re.compile(r"(\w+)=true\|false \((ALPHA|BETA) - default=(true|false)\)")
_LOCKED = re.compile(r"cannot set feature gate (\w+) to \w+, feature is locked")

Row = Sequence[object]


def resource_lists(server: ControlPlane) -> list[dict[str, Any]]:
    """Every APIResourceList, in the server's order of preference."""
    versions = [version for group in server.get("/apis")["groups"] for version in group["versions"]]
    return [server.get("/api/v1"), *(server.get(f"/apis/{version['groupVersion']}") for version in versions)]


def record_resources(release: Release) -> tuple[Resource, ...]:
    with ControlPlane(release, ALL_GATES) as server:
        return served_resources(resource_lists(server))


def record_gates(release: Release) -> list[Row]:
    """The API server's metrics give its gates of every stage; `--help` adds those of other components."""
    with ControlPlane(release) as server:
        metrics = server.get("/metrics")
    gates = {name: (stage.lower() or "ga", on == "1") for name, stage, on in _IN_METRICS.findall(metrics)}
    locked = _locked("kube-apiserver", release, {name: default for name, (_, default) in gates.items()})
    for component in COMPONENTS:
        further = {
            name: (stage.lower(), default == "true")
            for name, stage, default in _IN_HELP.findall(_run(component, release, "--help").stdout)
            if name not in gates
        }
        locked |= _locked(component, release, {name: default for name, (_, default) in further.items()})
        gates |= further
    return [(name, *gates[name], name in locked) for name in sorted(gates.keys() - {"AllAlpha", "AllBeta"})]


def _locked(component: str, release: Release, defaults: Mapping[str, bool]) -> set[str]:
    """Flip all the gates, and leave out those that the program refuses, until it accepts the rest."""
    locked: set[str] = set()
    while flips := [f"{name}={not default}" for name, default in defaults.items() if name not in locked]:
        run = _run(component, release, f"--feature-gates={','.join(flips)}", "--version")
        if run.returncode == 0:
            break
        refused = set(_LOCKED.findall(run.stderr)) - locked
        if not refused:
            raise ControlPlaneError(f"{component} {release} refused its own gates:\n{run.stderr[-1000:]}")
        locked |= refused
    return locked


def _run(component: str, release: Release, *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([binary(component, release), *flags], capture_output=True, text=True, timeout=60)


def removals(recorded: Mapping[Release, Iterable[Resource]]) -> Iterator[Row]:
    """What the newest release lacks, dated by the last release that had it, unless it is declared."""
    last_seen = {(r.group, r.name): release for release in sorted(recorded) for r in recorded[release]}
    for (group, name), last in sorted(last_seen.items()):
        parent = group, name.partition("/")[0]
        if last == max(recorded) or (group, name) in DECLARED_REMOVALS or parent in DECLARED_REMOVALS:
            continue
        following = Release(last.major, last.minor + 1)
        if following not in recorded:
            raise RbacgenError(
                f"{name} of {group!r} is last served in {last}, and {following} cannot be recorded",
                "Add it to DECLARED_REMOVALS, with the release that Kubernetes' changelog gives.",
            )
        yield group, name, str(following)


def _resource_row(resource: Resource) -> Row:
    group, name, verbs, namespaced, kind, singular, short_names, _ = resource
    return group, name, " ".join(sorted(verbs)), namespaced, kind, singular, short_names


def _write(table: str, rows: Iterable[Row]) -> None:
    lines = [json.dumps(row, separators=(",", ":")) for row in rows]
    (DATA / f"{table}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
    print(f"{table}.json: {len(lines)} rows", file=sys.stderr)


def main() -> int:
    try:
        recorded = {}
        for release in reversed(BUNDLED_RELEASES):
            recorded[release] = record_resources(release)
            _write(f"resources-{release}", map(_resource_row, recorded[release]))
            _write(f"gates-{release}", record_gates(release))
        recorded |= {release: record_resources(release) for release in map(Release.parse, OLDER_BUILDS)}
        _write("removals", removals(recorded))
    except (RbacgenError, ControlPlaneError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
