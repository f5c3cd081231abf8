"""The `+kubebuilder:rbac` markers below a folder, as the roles that controller-gen makes of them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rbacgen.errors import Diagnostic, RbacgenError, digest_of
from rbacgen.model.manifest import to_manifest
from rbacgen.model.objects import Object, Role, Rule
from rbacgen.model.origin import Origin
from rbacgen.model.validation import problems
from rbacgen.sources.read.go_files import go_paths, marker_comments
from rbacgen.sources.read.manifests import Reading
from rbacgen.sources.read.markers import PREFIX, Marker, parse_marker
from rbacgen.support.disk import decode, read_bytes


def read_markers(path: Path, role_name: str) -> Reading:
    """controller-gen goes on to merge the rules. Here each marker stays a rule, so that it keeps its line."""
    rules: dict[tuple[str, str], list[Rule]] = {}
    malformed: list[Diagnostic] = []
    notes: list[Diagnostic] = []
    for file in go_paths(path) if path.is_dir() else [path]:
        text = decode(read_bytes(file)).replace("\r\n", "\n")
        for comment in marker_comments(text) if PREFIX in text else ():
            origin = Origin(str(file), comment.line)
            if comment.ignored:
                message = f"controller-gen ignores this marker, as {comment.ignored}"
                notes.append(Diagnostic(message, "", origin, "", "ignored-marker", "note"))
                continue
            try:
                marker = parse_marker(comment.text, origin)
            except RbacgenError as error:
                malformed.append(error.problems[0]._replace(code="malformed-marker"))
                continue
            key = (marker.namespace, marker.role_name or role_name)
            rules.setdefault(key, []).append(_rule(marker, origin))
    if malformed:
        raise RbacgenError.of(malformed)
    sound: list[Object] = []
    refused: list[Diagnostic] = []
    for (namespace, name), listed in rules.items():
        first = listed[0].origin
        kind = "Role" if namespace else "ClusterRole"
        role = Role(kind, name, namespace, origin=first, rules=in_order(listed))
        if faults := problems(role):
            refused += (each._replace(digest=digest_of(to_manifest(role))) for each in faults)
        else:
            sound.append(role)
    return Reading(sound, refused, notes, [], [])


def in_order(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """Each once, in an order that moving a marker to another file leaves alone."""
    distinct = dict.fromkeys(rules)
    return tuple(sorted(distinct, key=lambda r: (r.groups, r.resources, r.names, r.urls, r.verbs)))


def _rule(marker: Marker, origin: Origin) -> Rule:
    verbs = ("*",) if "*" in marker.verbs else _sorted(marker.verbs)
    groups = _sorted("" if group == "core" else group for group in marker.groups)
    return Rule(verbs, groups, _sorted(marker.resources), _sorted(marker.names), _sorted(marker.urls), origin)


def _sorted(entries: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(entries)))
