"""The documents that bear on access, without the lines that are the user's or could not be worked out."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from rbacgen.catalogue.operators import operators
from rbacgen.errors import Location
from rbacgen.model.objects import KINDS
from rbacgen.model.value_tests import OTHER, STAND_IN, ValuePath, is_stand_in
from rbacgen.sources.helm.containers import Containers
from rbacgen.sources.helm.lines import GAP, LOST, Line, documents_in, lines_of
from rbacgen.sources.helm.logic import When, some
from rbacgen.sources.helm.outer_lines import outer_lines
from rbacgen.sources.helm.outline import Branch, outline
from rbacgen.sources.helm.terms import Opaque, text_in, within
from rbacgen.sources.read.deployers import is_deployer
from rbacgen.sources.read.made_bindings import makes_bindings

UNKNOWN = "unknown"
"""In place of a name or an annotation that could not be worked out."""
USERS_OWN = f"{STAND_IN}own"
WORD_LISTS = ("verbs", "resources", "resourceNames", "nonResourceURLs", "apiGroups")
ENTRIES = ("rules", "subjects")
_READ_WHOLE = (*KINDS, "Namespace", "Group", "Template", "ClusterServiceVersion", "AppProject")
_TYPE = re.compile(r"""["']?(kind|apiVersion)["']?\s*:\s*["']?([^\s"']*)""")
_HOLDS_RBAC = re.compile(
    r"\bkind\W{1,9}(Cluster)?Role(Binding)?\b.*\b(rules|roleRef)\W{0,9}:|name\W+aws-auth", re.S
)
_MAKES_PODS = re.compile(r"\b(containers|serviceAccount(Name)?)\W?:|kubernetes.io/service-account-token")
_IS_WORKLOAD = re.compile(r"^kind\W+(Pod|Deployment|(Daemon|Stateful|Replica)Set|(Cron)?Job)\W?$", re.M)
_SIGNS = re.compile(
    rf"{_MAKES_PODS.pattern}|{_IS_WORKLOAD.pattern}|^(containers|serviceAccount(Name)?)$|Role|aws-auth", re.M
)
_DEFINITION = "CustomResourceDefinition"
_ACCOUNT = re.compile(r"\bserviceAccount(Name)?\W?:")
_HOST = re.compile(r"\b(host(Path|PID|IPC|Network|Process)|privileged|capabilities)\W?:")
_SECRET = re.compile(r"\b(secret(Name|KeyRef|Ref)?|csi)\W?:")
_POD_PARTS = {"spec", "template", "jobTemplate", "containers", "initContainers", "volumes", "securityContext"}
_SAMPLES = {
    "rules": {"apiGroups": [USERS_OWN], "resources": [USERS_OWN], "verbs": ["get"]},
    "subjects": {"kind": "Group", "name": USERS_OWN, "apiGroup": "rbac.authorization.k8s.io"},
    "": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": USERS_OWN}},
}


class Lost(NamedTuple):
    when: When
    place: Location
    term: Opaque
    around: tuple[str, ...]
    """The lines that were left out with it."""
    template: str
    """Helm's name for it."""


class PodLines(NamedTuple):
    identity: list[Branch]
    """They say what it is and what it runs as."""
    host: list[Branch]
    secrets: list[Branch]
    """Each of these two is the top of a part that can be read on its own."""
    images: list[Branch]


@dataclass
class Document:
    template: str
    root: Branch
    pod: PodLines | None = None
    """None if it is read whole."""

    @property
    def read(self) -> list[Branch]:
        """The lines whose conditions count."""
        if not self.pod:
            return list(self.root.below())
        return with_parents([*self.pod.identity, *(e for top in self.pod.host for e in (top, *top.below()))])


def with_parents(branches: list[Branch]) -> list[Branch]:
    found = {each for branch in branches for each in (branch, *branch.above())}
    return sorted(found, key=lambda each: each.order)


@dataclass
class Documents:
    """Gathers them from the lines of each template."""

    samples: dict[ValuePath, Any]
    found: list[Document] = field(default_factory=list)
    lost: list[Lost] = field(default_factory=list)
    supplied: set[ValuePath] = field(default_factory=set)
    described: set[ValuePath] = field(default_factory=set)
    """The maps that are the user's own labels or annotations."""
    named: set[ValuePath] = field(default_factory=set)
    """The values in the names of the documents that are not read whole."""
    _template: str = ""

    def add(self, template: str, terms: Containers, text: Any, place: Location) -> None:
        """Most templates show at a glance that they bear on nothing, and are not cut into all their lines."""
        self._template = template
        words = "\n".join(map(text_in, within(text)))
        is_suspect = _SIGNS.search(words)
        if not is_suspect or _DEFINITION in words:
            outer = [each for each in documents_in(outer_lines(terms, text, place)) if any(map(_says, each))]
            kinds = [_plain_kinds(each) for each in outer]
            is_idle = not is_suspect and not any(_is_whole(_tops(each), "") for each in outer)
            if all(kinds) and (is_idle or all(each == {_DEFINITION} for each in kinds)):
                self.named.update(path for each in outer for path in _name_in(each))
                return
        for document in documents_in(lines_of(terms, text, place)):
            if _plain_kinds(document) != {_DEFINITION}:
                words = "\n".join(each.text for each in document)
                if is_other := is_unread(document):
                    self.named.update(_name_in(document))
                if not is_other or _MAKES_PODS.search(words) or _IS_WORKLOAD.search(words):
                    self._add(outline(document), words)

    def _add(self, root: Branch, text: str) -> None:
        tops = [each.line._replace(text=each.text) for each in root.children]
        kinds = _declared(tops)["kind"]
        if (
            kinds
            and all(each.endswith("List") for each in kinds)
            and any(e.key == "items" for e in root.children)
        ):
            for top in (each for each in root.children if each.key == "items"):
                for item in top.children:
                    lines = [each.line._replace(text=each.text) for each in _as_root(item).children]
                    words = "\n".join(each.text for each in (item, *item.below()))
                    if not _plain_kinds(lines) or _is_whole(lines, words) or _MAKES_PODS.search(words):
                        self._add(_as_root(item), words)
            return
        is_whole = not kinds or any(LOST in each for each in kinds) or _is_whole(tops, text)
        for at, branch in enumerate(branches := list(root.below())):
            branch.order = at
        for branch in branches:
            if branch.line.lost and LOST in branch.text:
                self._lose(branch, is_whole)
            elif GAP in branch.text or (is_stand_in(branch.text) and branch.holes and _is_bare(branch)):
                self._fill(branch, is_whole)
        root.when = some(each.when for each in root.children)
        if root.children:
            self.found.append(Document(self._template, root, None if is_whole else _pod_lines(root)))

    def _fill(self, branch: Branch, is_whole: bool) -> None:
        """A word stands for the user's words. Whole rules, subjects and the like are left out."""
        keys, paths = branch.keys(), [path for _, some_paths in branch.holes for path in some_paths]
        is_item = bool(branch.parent and branch.parent.is_dash) and not branch.key
        key = keys[-1] if keys else ""
        if key in WORD_LISTS and keys[0] == "rules" and not is_item:
            pattern, by = rf"{GAP}([\w-]+)", r"[\1]" if branch.key or branch.text[0] != GAP else r"- \1"
            branch.text = re.sub(pattern, by, branch.text)
            self.samples.update((path, []) for path in paths if path not in self.samples)
        elif key == "clusterRoleSelectors":
            selector = {"matchLabels": {USERS_OWN: "true"}}
            self.samples.update((path, selector if is_item else [selector]) for path in paths)
            self.supplied.update(paths)
            written = json.dumps([selector] if branch.key else selector)
            branch.text = re.sub(
                rf"{GAP}[\w-]+", written if branch.key or is_item else f"- {written}", branch.text
            )
        elif (key in WORD_LISTS and keys[0] == "rules") or (branch.key and key in ("name", "namespace")):
            branch.text = branch.text.replace(GAP, "")
        else:
            if key in _SAMPLES and len(keys) < 2:
                is_one = is_item or not key
                self.samples.update((path, _SAMPLES[key] if is_one else [_SAMPLES[key]]) for path in paths)
            else:
                self.samples.update((path, {}) for path in paths if path not in self.samples)
            if key in ("labels", "annotations"):
                self.described.update(path[:-1] if path[-1] == OTHER else path for path in paths if path)
            if not keys or (is_whole and keys[0] in (*ENTRIES, "roleRef", "aggregationRule")):
                self.supplied.update(paths)
            if branch.key:
                branch.text = re.sub(rf"{GAP}[\w-]+", "null", branch.text)
            else:
                _drop(branch.parent if is_item and branch.parent else branch, branch.when)

    def _lose(self, branch: Branch, is_whole: bool) -> None:
        keys = branch.keys()
        is_value = bool(branch.key) and not branch.is_text
        is_annotation = "annotations" in keys[:-1] and not re.search(
            r"helm\.sh/hook|role-arn|gcp|azure", keys[-1]
        )
        if is_whole:
            is_version = keys[:2] == ["metadata", "labels"] and keys[-1].endswith(("/version", "/chart"))
            matters = not ((is_annotation or is_version) and (is_value or branch.is_text))
        else:
            is_read = _ACCOUNT.search(branch.text) or _HOST.search(" ".join(f"{each}:" for each in keys))
            is_name = keys[:1] in (["metadata"], ["kind"]) and keys[-1] in (
                "metadata",
                "name",
                "namespace",
                "kind",
            )
            matters = bool(is_read) or is_name or _POD_PARTS.issuperset(keys)
        entry = next((e for e in branch.above() if e.is_dash and e.keys() in (["rules"], ["subjects"])), None)
        if matters:
            around = tuple(each.text for each in (entry.below() if entry else [branch]))
            self.lost += [
                Lost(branch.when, branch.line.place, each, around, self._template)
                for each in branch.line.lost
            ]
        if entry and is_whole:
            _drop(entry, branch.when)
        elif is_value or branch.is_text:
            branch.text = branch.text.replace(LOST, UNKNOWN)
        else:
            _drop(branch, branch.when)


def is_unread(document: list[Line]) -> bool:
    """Whether it is surely of a kind that is not read whole."""
    text = "\n".join(each.text for each in document)
    return bool(_plain_kinds(document)) and not _is_whole(_tops(document), text)


def _says(line: Line) -> bool:
    return line.text.lstrip()[:1] not in "#"


def _tops(document: list[Line]) -> list[Line]:
    return [each for each in document if each.text[:1] not in " #"]


def _plain_kinds(document: list[Line]) -> set[str]:
    """None if a part of its top level is not known."""
    tops = _tops(document)
    return set() if any(each.lost or GAP in each.text for each in tops) else _declared(tops)["kind"]


def _name_in(document: list[Line]) -> Iterator[ValuePath]:
    is_metadata = False
    for line in document:
        is_metadata = line.text.startswith("metadata") or (is_metadata and line.text[:1] in " #")
        if is_metadata and line.holes and re.match(r" {0,4}name:|metadata", line.text):
            yield from (path for _, paths in line.holes for path in paths)


def _as_root(item: Branch) -> Branch:
    root = Branch(item.when, "", -1, item.line, None, item.children if item.is_dash else [item])
    for child in root.children:
        child.parent = root
    return root


def _declared(tops: list[Line]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {"kind": set(), "apiVersion": set()}
    for match in filter(None, (_TYPE.match(each.text) for each in tops)):
        found[match[1]].add(match[2])
    return found


def _is_whole(tops: list[Line], text: str) -> bool:
    declared = _declared(tops)
    groups = [each.partition("/")[0] for each in declared["apiVersion"]]
    return any(
        kind.removesuffix("List") in ("", *_READ_WHOLE)
        or any(is_deployer(kind, group) or makes_bindings(kind, group, {}) for group in groups)
        for kind in declared["kind"]
    ) or bool(("Role" in text or "aws-auth" in text) and _HOLDS_RBAC.search(text))


def _is_bare(branch: Branch) -> bool:
    """Whether a string is printed where YAML's structure belongs."""
    if branch.is_text or not re.fullmatch(r"[\w-]+", branch.text):
        return False
    keys = branch.keys()
    return not keys or keys[-1] in (*ENTRIES, *_POD_PARTS, "labels", "annotations", "metadata")


def _drop(branch: Branch, when: When) -> None:
    for each in (branch, *branch.below()):
        each.when &= ~when
    if branch.parent and not branch.when.satisfiable() and branch in branch.parent.children:
        branch.parent.children.remove(branch)


@cache
def _operators_flag() -> re.Pattern[str]:
    return re.compile(
        f"--({'|'.join(re.escape(flag) for each in operators() for flag in each.flags)})(?![\\w-])"
    )


def _pod_lines(root: Branch) -> PodLines:
    found = PodLines([], [], [], [])
    for branch in _tops_of_parts(root):
        text, keys = branch.text, branch.keys()
        is_metadata = keys[:1] == ["metadata"]
        if (
            keys[:1] in (["apiVersion"], ["kind"], ["type"])
            or (is_metadata and keys[1:2] in (["name"], ["namespace"]))
            or (is_metadata and re.search(r"helm\.sh/hook|service-account\.name", text))
            or _ACCOUNT.search(text)
            or branch.key == "automountServiceAccountToken"
            or (_operators_flag().search(text) and {"args", "command"} & set(keys))
            or (_is_flow(branch) and _POD_PARTS.issuperset(keys[: len(branch.keys(0)) + 1]))
        ):
            found.identity.extend((branch, *branch.below()))
        elif branch.key == "containers":
            found.identity.append(branch)
        elif _HOST.search(text):
            found.host.append(branch)
        elif _SECRET.search(text):
            found.secrets.append(branch)
        elif branch.key == "image" and keys[-2:-1] == ["containers"]:
            found.images.append(branch)
    return found


def _is_flow(branch: Branch) -> bool:
    """Whether it opens a bracket that a later line closes, or closes one."""
    return any(branch.text.count(one) != branch.text.count(other) for one, other in ("{}", "[]"))


def _tops_of_parts(root: Branch) -> Iterator[Branch]:
    for child in root.children:
        if not child.is_text:
            yield from () if child.is_dash else (child,)
            if not (_HOST.match(child.text) or _SECRET.match(child.text)):
                yield from _tops_of_parts(child)
