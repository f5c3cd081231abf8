"""The requests of a program: what each call that it reaches sends, given how its libraries are set up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Literal, NamedTuple

from rbacgen.analyses.needs.go.flow import Option, Run, Sent, Unread
from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.go.program import Program
from rbacgen.analyses.needs.go.values import NOTHING, UNKNOWN, WATCHED, Thing, Value, texts, union
from rbacgen.analyses.needs.kinds import Kinds, Target
from rbacgen.catalogue import Catalogue
from rbacgen.errors import Diagnostic, Location, RbacgenError, digest_of
from rbacgen.model.matching import Permission
from rbacgen.model.objects import RBAC_GROUP

Scope = Literal["cluster", "namespace", "watched", "unknown"]
"""`watched` is wherever the objects are that the program reconciles."""

_METHODS = {"get": "get", "post": "create", "put": "update", "patch": "patch", "delete": "delete"}
_METHODS_ON_ALL = _METHODS | {"get": "list", "delete": "deletecollection"}
_LOCK_OPTIONS = ("lock", "lock-name", "lock-namespace")
_NAMELESS = ("list", "watch", "deletecollection")
_NO_KIND = "the kind of this request is only known at run time"
_NO_RULES = "the rules of a role that the code writes are only known at run time"
UNKNOWN_ROLE = "the code binds a role whose rules are not known, which takes all that it grants, or `bind`"
_MOST_GRANTED = 5000


class Need(NamedTuple):
    """One request of one call."""

    permission: Permission
    place: Location
    scope: Scope = "unknown"
    namespace: str = ""
    feature: str = ""
    is_guess: bool = False
    """Whether the group or the plural is inferred, for want of a CRD or a registration."""
    is_cached: bool = False

    @property
    def may_be_named(self) -> bool:
        """Whether it is about one object, whose name the code does not show."""
        verb, _, resource, name, url = self.permission
        return not (name or url or _is_nameless(verb, resource or "") or self.feature == "built-roles")


class Unresolved(NamedTuple):
    place: Location
    why: str
    callee: str = ""
    feature: str = ""

    def as_doubt(self) -> Diagnostic:
        code = "unresolved-library" if self.callee else "unresolved-call"
        return Diagnostic(self.why, "", self.place, self.callee, code, digest=digest_of(self.why))


@dataclass
class Requests:
    """Each entry comes with the runs of the function that make it."""

    root: Path
    runs: list[Run]
    starts: list[Run]
    needs: dict[Need, list[Run]] = field(default_factory=dict)
    unresolved: dict[Unresolved, list[Run]] = field(default_factory=dict)
    reconciled: list[Target] = field(default_factory=list)
    """The namespaced kinds that its controllers are for."""
    built: set[str] = field(default_factory=set)
    """The kinds of role that it writes."""


def read_requests(
    folder: Path,
    catalogue: Catalogue,
    granted: Iterable[tuple[str, str]] = (),
    declared: Mapping[str, Sequence[str]] | None = None,
) -> Requests:
    try:
        program = Program(folder.resolve(), declared or {})
        program.follow()
        return _Reader(program, Kinds(program, catalogue, granted)).read()
    except RecursionError:
        raise RbacgenError(f"a type in {folder} is nested too deeply to read", "Simplify it.") from None


class _Reader:
    def __init__(self, program: Program, kinds: Kinds) -> None:
        self._program, self._kinds = program, kinds
        self._found = Requests(program.module.root, list(program.flow.reached()), program.flow.roots)
        self._stated: dict[str, list[tuple[Run, Option]]] = {}
        for run in self._found.runs:
            for option in (each for each in run.found if isinstance(each, Option)):
                self._stated.setdefault(option.name, []).append((run, option))
        self._options = {name: union(e.value for _, e in each) for name, each in self._stated.items()}
        self._uncached, self._cached_apart = self._among("uncached"), self._among("cache-by-object")

    def _among(self, option: str) -> set[Target]:
        return self._targets(e.about if e.sort == "key" else e for e in self._options.get(option, ()))

    def _targets(self, things: Iterable[Thing]) -> set[Target]:
        objects = (each for each in things if each.sort == "object")
        return {target for each in objects for target in self._kinds.targets(each) or ()}

    def read(self) -> Requests:
        found, grants = self._found, []
        for run in found.runs:
            for each in run.found:
                if isinstance(each, Unread):
                    self._doubt(run, each.line, each.why, each.call)
                elif isinstance(each, Option):
                    self._option(run, each)
                elif each.verbs == ("grant",):
                    grants.append((run, each))
                elif each.verbs == ("adopt",):
                    self._adoption(run, each)
                elif each.verbs:
                    self._send(run, each)
        self._built_roles(grants)
        self._bindings()
        for place, why in (each for package in self._program.packages for each in package.unread):
            found.unresolved[Unresolved(place, f"{why}, so calls here may be missed")] = []
        # A nil object in one call of a helper says nothing, if others give it a kind.
        places = {each.place for each in found.needs}
        unresolved = {k: v for k, v in found.unresolved.items() if k.why or k.place not in places}
        found.unresolved = {k._replace(why=k.why or _NO_KIND): v for k, v in sorted(unresolved.items())}
        found.needs = dict(sorted(found.needs.items(), key=lambda e: (e[0].place, str(e[0].permission))))
        found.reconciled = sorted(each for each in self._among("reconciled") if each.is_namespaced)
        return found

    def _doubt(self, run: Run, line: int, why: str, callee: str = "", feature: str = "") -> None:
        unresolved = Unresolved(Location(run.file.path, line), why, callee, feature)
        self._found.unresolved.setdefault(unresolved, []).append(run)

    def _option(self, run: Run, option: Option) -> None:
        if option.name == "leader-election" and texts(option.value) != ["false"]:
            lock, name, namespace = (self._options.get(each, UNKNOWN) for each in _LOCK_OPTIONS)
            self._send(run, Sent(option.line, ("lock",), lock, NOTHING, namespace, name, option.name))
            events = self._program.things.text("events")
            self._send(run, Sent(option.line, ("create",), events, NOTHING, namespace, None, option.name))

    def _send(self, run: Run, sent: Sent) -> None:
        things, types = self._program.things, self._program.types
        if sent.verbs == ("lock",):
            locks = [e.name for e in sent.target if e.name in idioms().locks]
            held = (idioms().locks[e] for e in locks or [idioms().default_lock(self._program.module.version)])
            target = union(things.text(each) for resources in held for each in resources)
            sent = sent._replace(verbs=("get", "create", "update"), target=target)
        if not sent.target:
            self._doubt(run, sent.line, "", feature=sent.feature)
        for thing in sent.target:
            if thing.sort == "key" or thing.name == "source" or types.is_collection(thing):
                continue
            if sent.verbs == ("http",):
                self._by_hand(run, sent, thing)
            else:
                self._about(run, sent, thing)

    def _by_hand(self, run: Run, sent: Sent, request: Thing) -> None:
        methods = [each.lower() for each in texts(request.fields.get("Method", UNKNOWN)) or [""]]
        paths, place = texts(request.fields.get("Path", UNKNOWN)), Location(run.file.path, sent.line)
        if not _METHODS.keys() >= set(methods):
            self._doubt(run, sent.line, "the method of this request is only known at run time")
        elif "Resource" in request.fields:
            verbs = tuple((_METHODS if "Name" in request.fields else _METHODS_ON_ALL)[e] for e in methods)
            below = request.fields.get("Subresource", NOTHING)
            self._about(run, sent._replace(verbs=verbs, subresource=below), request)
        elif paths and not any(each.startswith(("/api/", "/apis/")) for each in paths):
            for verb, path in product(methods, paths):
                self._add(run, Need(Permission(verb, url=path), place, "cluster"))
        else:
            self._doubt(run, sent.line, "a URL of the API is put together by hand")

    def _about(self, run: Run, sent: Sent, thing: Thing) -> None:
        targets, below = self._kinds.targets(thing), texts(sent.subresource)
        if targets is None or below is None:
            why = _NO_KIND if targets is None else "the subresource of this request is only known at run time"
            self._doubt(run, sent.line, why, feature=sent.feature)
            return
        namespace = thing.fields.get("Namespace", UNKNOWN) if sent.namespace is None else sent.namespace
        name = thing.fields.get("Name", UNKNOWN) if sent.name is None else sent.name
        place = Location(run.file.path, sent.line)
        if targets[0].resource == "*" and (metrics := texts(name)):
            # The name of an external metric stands where a resource would.
            targets = [targets[0]._replace(resource=each) for each in metrics]
        for target, subresource in product(targets, below or [""]):
            resource = f"{target.resource}/{subresource.lower()}".rstrip("/")
            for verb, is_cached in self._verbs(sent, thing, target):
                is_nameless = _is_nameless(verb, resource) or sent.feature == "owner-references"
                scopes = _scopes(namespace, verb, target)
                scopes = [(self._cache_scope(sent, target), "")] if is_cached else scopes
                for each, scope in product([""] if is_nameless else texts(name) or [""], scopes):
                    permission = Permission(verb, target.group, resource, each or None)
                    self._add(run, Need(permission, place, *scope, sent.feature, target.is_guess, is_cached))

    def _add(self, run: Run, need: Need) -> None:
        self._found.needs.setdefault(need, []).append(run)

    def _verbs(self, sent: Sent, thing: Thing, target: Target) -> Iterator[tuple[str, bool]]:
        """Each with whether it is the cache that asks."""
        for verb in sent.verbs:
            if verb == "patch-if-any":
                yield from [("patch", False)] if self._kinds.has_status(thing) else ()
                continue
            if verb not in ("read", "read-all", "inform"):
                yield verb, False
                continue
            ways = {verb == "inform" or self._is_cached(e, thing, target) for e in sent.client or UNKNOWN}
            yield from [("list", True), ("watch", True)] if True in ways else ()
            yield from [("get" if verb == "read" else "list", False)] if False in ways else ()

    def _is_cached(self, client: Thing, thing: Thing, target: Target) -> bool:
        caches_all = any(each.name == "true" for each in self._options.get("cache-unstructured", ()))
        if (thing.name.startswith("Unstructured") and not caches_all) or target in self._uncached:
            return False
        for_manager = [each for each in self._options.get("new-client", ()) if each.name == "client"]
        return not (_is_direct(client) or (for_manager and all(map(_is_direct, for_manager))))

    def _cache_scope(self, sent: Sent, target: Target) -> Scope:
        if not target.is_namespaced:
            return "cluster"
        is_apart = "object-namespaces" in self._options and target in (self._cached_apart or [target])
        if is_apart or any("Own" in each.fields for each in sent.client):
            return "unknown"
        is_whole = "manager" in self._options and "cache-namespaces" not in self._options
        return "cluster" if is_whole else "watched"

    def _writes(self, *resources: str) -> list[tuple[Run, int]]:
        asked = set(product(("create", "update", "patch"), [RBAC_GROUP], resources))
        return [(runs[0], e.place.line) for e, runs in self._found.needs.items() if e.permission[:3] in asked]

    def _built_roles(self, literals: Sequence[tuple[Run, Sent]]) -> None:
        """A rule counts if it gets into a kind of role that the program writes, or that a library may."""
        parts, has_library = idioms().fields_of("PolicyRule"), any(e.callee for e in self._found.unresolved)
        made = ((rule, run, sent.line) for run, sent in literals for rule in sent.target)
        written_at = {tuple(map(rule.fields.get, parts)): (run, line) for rule, run, line in made}
        for resource in ("roles", "clusterroles"):
            writes, given = self._writes(resource), self._stated.get(f"rules of {resource}", [])
            for run, line in () if any(each.value for _, each in given) else writes[:1]:
                self._doubt(run, line, _NO_RULES, feature="built-roles")
            for run, option in given if writes or has_library else ():
                for rule in option.value:
                    self._grant(rule, *written_at.get(tuple(map(rule.fields.get, parts)), (run, option.line)))

    def _bindings(self) -> None:
        """A role that is not known is taken for the code's own, if it writes roles of that kind."""
        is_written = self._writes("rolebindings", "clusterrolebindings")
        built = self._found.built = {e for e in ("Role", "ClusterRole") if self._writes(f"{e.lower()}s")}
        for run, option in self._stated.get("bound", ()) if is_written else ():
            for role in option.value:
                kinds, names = (texts(role.fields.get(each, UNKNOWN)) for each in ("Kind", "Name"))
                if kinds == ["ClusterRole"] and names:
                    for name in names:
                        permission = Permission("bind", RBAC_GROUP, "clusterroles", name)
                        self._add(
                            run, Need(permission, Location(run.file.path, option.line), feature="bound-roles")
                        )
                elif not built.issuperset(kinds or ("Role", "ClusterRole")):
                    self._doubt(run, option.line, UNKNOWN_ROLE, feature="bound-roles")

    def _grant(self, rule: Thing, run: Run, line: int) -> None:
        parts = [texts(rule.fields.get(each, NOTHING)) for each in idioms().fields_of("PolicyRule")]
        verbs, groups, resources, names, urls = (each or [] for each in parts)
        is_known = "made" in rule.fields and None not in parts[:3]
        if not is_known or prod(len(each or "1") for each in parts) > _MOST_GRANTED:
            self._doubt(run, line, _NO_RULES, feature="built-roles")
            return
        named = [each or None for each in names or [""]]
        permissions = [Permission(*each) for each in product(verbs, groups, resources, named)]
        permissions += (Permission(verb, url=url) for verb, url in product(verbs, urls))
        for each in permissions:
            self._add(run, Need(each, Location(run.file.path, line), feature="built-roles"))

    def _adoption(self, run: Run, sent: Sent) -> None:
        """To give an owner to an object that exists takes `delete` on it. To create it with one does not."""
        later = [e for e in run.found if isinstance(e, Sent) and e.line > sent.line and not e.subresource]
        created = self._targets(union(each.target for each in later if "create" in each.verbs))
        changed = self._targets(union(each.target for each in later if {"update", "patch"} & {*each.verbs}))
        adopted = frozenset(each for each in sent.target if self._targets([each]) & (changed - created))
        if adopted:
            self._send(run, sent._replace(verbs=("delete",), target=adopted))


def _is_nameless(verb: str, resource: str) -> bool:
    return verb in _NAMELESS or (verb == "create" and "/" not in resource)


def _is_direct(client: Thing) -> bool:
    """`Direct` has the options that the client was made with, which may name a cache after all."""
    options = client.fields.get("Direct")
    return bool(options) and not any(each.fields.get("Cache") for each in options or ())


def _scopes(namespace: Value, verb: str, target: Target) -> list[tuple[Scope, str]]:
    if not target.is_namespaced:
        # A RoleBinding can let its subjects at its own namespace.
        return [("unknown" if target[:2] == ("", "namespaces") and verb == "get" else "cluster", "")]
    if namespace == WATCHED:
        return [("watched", "")]
    known = texts(namespace) or ()
    scopes: list[tuple[Scope, str]] = [("namespace", each) for each in known if each]
    return [("cluster", "")] if "" in known and verb in _NAMELESS else scopes or [("unknown", "")]
