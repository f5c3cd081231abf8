"""From a Go type, or the words that name a kind, to the resource that a rule must name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.go.packages import sources_in
from rbacgen.analyses.needs.go.program import Program
from rbacgen.analyses.needs.go.values import NOTHING, UNKNOWN, Thing, texts
from rbacgen.catalogue import Catalogue, Resource

_GROUP = (r"\+groupName=([\w.-]+)", r'Group(?:Name)?(?: string)?\s*[:=]\s*"([\w.-]+)"')
_REGISTRATION = re.compile(r'\b(?:Scheme)?GroupVersion += schema.GroupVersion\{\s*Group: +(?:"(.+?)"|(\w+),)')
_TYPE = re.compile(r"^type (\w+) struct \{(?:\s|//.*)+\w+\.TypeMeta", re.M)
_NO_CRDS = ("vendor", "node_modules", "testdata")
_DEFINITION = re.compile(r"""\n(?:  (?=group|scope)|    (?=kind|plural))(\w+): ["']?([\w.-]+)""")
_MARKER = re.compile(r"\+kubebuilder:rbac:.*")


class Target(NamedTuple):
    group: str
    resource: str
    is_guess: bool = False
    is_namespaced: bool = True


class _Registered(NamedTuple):
    group: str | None
    kinds: dict[str, tuple[str, bool]]
    """Each with the plural that its markers give, if any, and whether it is namespaced."""


class Kinds:
    """`granted` are the groups and resources that roles name. They serve only to make a guess better."""

    def __init__(self, program: Program, catalogue: Catalogue, granted: Iterable[tuple[str, str]]) -> None:
        self._program = program
        self._catalogue = catalogue.with_newer().with_resources(_defined_below(program.module.root))
        self._granted = sorted({(group, name.partition("/")[0]) for group, name in granted})
        self.targets = cache(self._targets)
        self.in_group = cache(self._in_group)
        self._registered = cache(self._read_registrations)

    def _targets(self, thing: Thing) -> list[Target] | None:
        """None if the kind is only known at run time."""
        types = self._program.types
        if thing.sort == "text":
            resource, _, group = thing.name.partition(".")
            return [self.in_group(group, resource, is_kind=False)]
        # What is sent is a kind, even if its name or its package does not look like one.
        is_made = "made" in thing.fields and "Kind" not in thing.fields and not idioms().knows(thing.package)
        if types.shape(thing) == "kind" or (is_made and thing.package and not types.is_own(thing)):
            return [self._in_package(thing.package, thing.name, is_kind=True)]
        if types.shape(thing) == "struct":
            inner = [each for _, each in types.embedded(thing) if types.shape(each) == "kind"]
            return self.targets(inner[0]) if inner else None
        is_kind = "Resource" not in thing.fields
        words = texts(thing.fields.get("Kind" if is_kind else "Resource") or UNKNOWN)
        if not words or not all(words):
            return None
        found = [self._named(thing, word, is_kind) for word in words]
        return None if None in found else [target for each in found for target in each or ()]

    def has_status(self, thing: Thing) -> bool:
        types = self._program.types
        is_own = types.is_own(thing) and types.shape(thing) == "kind"
        return "Status" in types.fields(thing.bare) if is_own else thing.name not in ("Secret", "ConfigMap")

    def _named(self, thing: Thing, word: str, is_kind: bool) -> list[Target] | None:
        def field(name: str) -> str:
            return next(iter(texts(thing.fields.get(name, NOTHING)) or ()), "")

        if field("Hint"):
            return [self._of_client(field("From") or field("Package"), field("Hint").lower(), word, is_kind)]
        if field("Package"):
            return [self._in_package(field("Package"), word, is_kind)]

        def within(group: Thing) -> Target | None:
            if group.sort == "symbol":
                return self._in_package(group.package, word, is_kind)
            if group.sort == "text":
                return self.in_group(group.name, word, is_kind)
            return self._anywhere(word, is_kind)

        known = list(filter(None, map(within, self._program.objects.foreign_field(thing, "Group"))))
        # Where groups and kinds have come by separate ways, not every pair of them is meant.
        return [each for each in known if not each.is_guess] or known or None

    def _of_client(self, origin: str, hint: str, word: str, is_kind: bool) -> Target:
        """A typed client is named for the first word of its group."""
        if origin.startswith("k8s.io/metrics"):
            return self.in_group("metrics.k8s.io", re.sub(r"Metrics(es)?$", "", word), is_kind=True)
        built_in = idioms().group_of(f"k8s.io/api/{hint}/v1")
        if built_in is not None:
            target = self.in_group(built_in, word, is_kind)
            if idioms().knows(origin) or not (origin or target.is_guess):
                return target._replace(is_guess=False)
        own = [(g, self.in_group(g, word, is_kind)) for g in self._own_groups if self._own_kind(g, word)]
        if own and self._program.module.folder_of(origin):
            return max(own, key=lambda each: each[0].replace("-", "").startswith(hint))[1]
        steps = origin.split("/")
        for end in range(len(steps), 1, -1):
            for folder in ("pkg/apis/", "apis/", "api/", ""):
                group = self._group_of(f"{'/'.join(steps[:end])}/{folder}{hint}/v1")
                if group is not None:
                    return self.in_group(group, word, is_kind)._replace(is_guess=False)
        return self._anywhere(word, is_kind, f"{origin}/{hint}") or _guess(origin, hint, word, is_kind)

    def _in_package(self, package: str, word: str, is_kind: bool) -> Target:
        group = self._group_of(package)
        if group == "metrics.k8s.io":
            word = re.sub(r"Metrics(List)?$", "", word)
        if group is not None:
            return self.in_group(group, word, is_kind)._replace(is_guess=False)
        hint = package.split("/")[-2] if "/" in package else package
        return self._anywhere(word, is_kind, package) or _guess(package, hint, word, is_kind)

    def _group_of(self, package: str) -> str | None:
        own = self._registered(package).group if not idioms().knows(package) else None
        return idioms().group_of(package) if own is None else own

    def _in_group(self, group: str, word: str, is_kind: bool) -> Target:
        if is_kind and not self._catalogue.find(word, group) and not self._own_kind(group, f"{word}List"):
            word = word.removesuffix("List") or word
        if known := self._catalogue.find(word, group) if word != "*" else ():
            return Target(group, known[0].name, is_namespaced=known[0].namespaced)
        kind, (stated, is_namespaced) = self._own_kind(group, word) or ("", ("", True))
        spellings = _spellings(kind or word, is_kind or bool(kind))
        named = (n for s in spellings for g, n in self._granted if g == group and n.replace("-", "") == s)
        resource = stated or next(named, spellings[0])
        is_sure = kind or word == "*" or (group, resource) in self._granted or not is_kind
        return Target(group, resource, not is_sure, is_namespaced)

    def _anywhere(self, word: str, is_kind: bool, package: str = "") -> Target | None:
        """The likeliest group that has such a resource, by the words that it shares with the import path."""
        word = word.removesuffix("List") or word
        spellings = [*_spellings(word, is_kind), *(e.name for e in self._catalogue.find(word) if is_kind)]
        served = [(each.group, each.name) for each in self._catalogue.resources]
        places = [*served, *self._granted, *self._marked]
        found = [each for each in places if each[1].replace("-", "") in spellings and each[0] != "*"]

        def likeness(group: str) -> int:
            words = set(re.split(r"[.-]", group)) - {"io", "com", "k8s", "x", ""}
            return sum(each in package.lower() for each in words)

        if package:
            # A type from some other project is not Kubernetes' own, whatever its name.
            built_in = {group for group, _ in served if not self._catalogue.is_custom(group)}
            found = [each for each in found if each[0] not in built_in]
        wholly_granted = ((group, spellings[0]) for group, name in self._granted if name == "*")
        if not (found := found or [each for each in wholly_granted if likeness(each[0]) and each[0] != "*"]):
            return None
        group, resource = max(found, key=lambda each: likeness(each[0]))
        return self.in_group(group, resource, is_kind=False)._replace(is_guess=True)

    @cached_property
    def _marked(self) -> list[tuple[str, str]]:
        """What the code's own RBAC markers name."""
        found: list[tuple[str, str]] = []
        for marker in (e for p in self._program.packages for f in p.files for e in _MARKER.findall(f.text)):
            lists = [re.search(rf"{key}=([^,]*)", marker) for key in ("groups", "resources")]
            groups, names = (re.findall(r"[\w.-]+", each[1]) if each else [] for each in lists)
            found += ((group, name) for group in groups for name in names if "." in group)
        return found

    @cached_property
    def _own_groups(self) -> dict[str, dict[str, tuple[str, bool]]]:
        found: dict[str, dict[str, tuple[str, bool]]] = {}
        for package in self._program.packages:
            if any("TypeMeta" in file.text for file in package.files):
                group, kinds = self._registered(package.path)
                if group is not None:
                    found.setdefault(group, {}).update(kinds)
        return found

    def _own_kind(self, group: str, word: str) -> tuple[str, tuple[str, bool]] | None:
        return self._own_kinds.get((group, word)) or self._own_kinds.get((group, word.lower()))

    @cached_property
    def _own_kinds(self) -> dict[tuple[str, str], tuple[str, tuple[str, bool]]]:
        """By group, and by the kind or any plural that it may have."""
        listed = ((group, *each) for group, kinds in self._own_groups.items() for each in kinds.items())
        return {(g, e): (kind, rest) for g, kind, rest in listed for e in (kind, *_spellings(kind, True))}

    def _read_registrations(self, package: str) -> _Registered:
        module = self._program.module
        vendored = module.root / "vendor" / package
        folder = module.folder_of(package) or (vendored if vendored.is_dir() else None)
        if folder is None:
            return _Registered(None, {})
        text, kinds, start = _text_in(folder), {}, 0
        for found in _TYPE.finditer(text):
            above = text[start : found.start()].rpartition("\n}\n")[2]
            stated = re.search(r"""\+(?:kubebuilder:resource:.*\bpath|resourceName)="?([\w-]+)""", above)
            is_global = re.search(r"""scope="?Cluster|\+genclient:nonNamespaced""", above)
            kinds[found[1]], start = (stated[1] if stated else "", not is_global), found.end()
        # Versions of one API often take the name of their group from the folder above them.
        around = (text, _text_in(folder.parent) if folder != module.root else "")
        # A client goes by the registration, whatever a comment says.
        registered = _REGISTRATION.search(text)
        if registered and registered[2]:
            registered = re.search(rf'\b{registered[2]}(?: +string)?\s*=\s*"([\w.-]+)"', text)
        groups = (registered, *(re.search(pattern, each) for each in around for pattern in _GROUP))
        return _Registered(next((each[1] for each in groups if each), None), kinds)


def _defined_below(root: Path) -> Iterator[Resource]:
    """By the module's own CRD files. They are huge or templates, so they are searched and not parsed."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in _NO_CRDS)
        for path in sorted(Path(parent, each) for each in names if each.endswith((".yaml", ".yml"))):
            with suppress(OSError):
                is_crd = "crd" in str(path.relative_to(root)).lower() and path.is_file()
                for document in path.read_text("utf-8", "replace").split("\n---") if is_crd else ():
                    said = dict(_DEFINITION.findall(document))
                    if len(said) == 4:
                        place, is_namespaced = (said["group"], said["plural"]), said["scope"] != "Cluster"
                        yield Resource(*place, frozenset(), is_namespaced, said["kind"])


def _text_in(folder: Path) -> str:
    sources = sources_in(folder)
    first = sorted(sources, key=lambda path: not re.search("register|groupversion|doc", path.name))
    return "\n".join(sources[each] for each in first).replace("\r\n", "\n")


@cache
def _spellings(word: str, is_kind: bool) -> list[str]:
    """The plural that controller-gen would most likely choose, then the others that are seen."""
    word = word.lower()
    if not is_kind:
        return [word]
    if re.search(r"(ss|us|is|as|x|z|ch|sh)$", word):
        usual = f"{word}es"
    else:
        usual = f"{word[:-1]}ies" if re.search(r"[^aeiou]y$", word) else f"{word.removesuffix('s')}s"
    uncounted = [word] if re.search(r"(s|data|info)$", word) else []
    return [usual, f"{word}s", f"{word}es", *uncounted, f"{word[:-2]}es", f"{word[:-2]}ices"]


def _guess(package: str, hint: str, word: str, is_kind: bool) -> Target:
    host, _, rest = package.partition("/")
    domain = f"{rest.partition('/')[0].lower()}.io" if host == "github.com" else host
    group = domain if hint in ("api", "apis") else f"{hint}.{domain}".strip(".")
    plural = _spellings(word.removesuffix("List") or word, is_kind)[0]
    return Target(hint if "." in hint else group, plural, is_guess=True)
