"""Types, each as the value that stands for any object of it, and the members that they have."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple

from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.go.packages import Declared, File, Module, Package, Type, type_name
from rbacgen.analyses.needs.go.syntax import Form
from rbacgen.analyses.needs.go.values import NOTHING, PLAIN, SOMETHING, STRING, UNKNOWN, Thing, Things, Value

Shape = Literal["struct", "kind", "interface", "wrapper", "library"]
"""A `kind` is an API object. A `wrapper` gives a name and methods to a slice, a function or the like."""

_PLAIN_NAMES = re.compile(r"bool|byte|rune|error|u?int(\d*|ptr)|(float|complex)\d+")
_API_PACKAGE = re.compile(r"/v\d+((alpha|beta)\d+)?$")
_OF_ANY_OBJECT = re.compile("Get|Set|DeepCopy")
_NO_KIND = re.compile(r"(Interface|Getter|Client|Lister|Informer|Options|Spec|Status|Ref|Reference|\))$")


class Field(NamedTuple):
    declared: Value
    is_embedded: bool


@cache
def is_standard(path: str) -> bool:
    return bool(path) and "." not in path.partition("/")[0]


class Types:
    def __init__(self, module: Module, things: Things) -> None:
        self.module, self.things = module, things
        self.packages: list[Package] = []
        """Those that the program imports."""
        self._named: dict[tuple[str, str], Value] = {}
        self._definitions: dict[Thing, Type] = {}
        self.shape = cache(self._shape)
        self.fields = cache(self._fields)
        self.is_exact = cache(self._is_exact)
        self.promoting = cache(self._promoting)
        self.conform = cache(self._conform)
        self.implementers = cache(self._implementers)
        self.method_names = cache(self._method_names)

    def of(self, form: Form, file: File, local: Mapping[str, Value]) -> Value:
        """`local` has type parameters and a function's own types, each under `type NAME`."""
        match form[0]:
            case "name":
                return local.get(f"type {form[1]}") or self._by_name(form[1], file)
            case "select":
                return self.named(file.imports.get(form[1][1], "unknown.invalid"), form[2])
            case "many":
                items = self.of(form[1], file, local)
                keys = self.as_keys(self.of(form[2], file, local)) if form[2] else NOTHING
                return some(items) | keys if keys else items
            case "index":
                given = {f"type {at}": some(self.of(each, file, local)) for at, each in enumerate(form[2])}
                generic = self.of(form[1], file, local)
                return frozenset(self.things.having(e, given) if self.is_own(e) else e for e in generic)
            case "struct" if form[1]:
                thing = self.things.of("object", file.package.path, "struct", form[2])
                self._definitions.setdefault(thing, Type(form, file, []))
                return frozenset([thing])
            case "struct":
                return PLAIN
            case "union":
                return frozenset(e for each in form[1] for e in some(self.of(each, file, local)))
            case "interface" if form[2]:
                return self.of(form[2][0], file, local)
        return UNKNOWN

    def as_keys(self, value: Value) -> Value:
        return frozenset(self.things.of("key", about=each) for each in value if each.sort == "object")

    def _by_name(self, name: str, file: File) -> Value:
        for package in (file.package, *map(self.module.package, file.unnamed)):
            if package and name in package.types:
                return self.named(package.path, name)
        return STRING if name == "string" else PLAIN if _PLAIN_NAMES.fullmatch(name) else UNKNOWN

    def named(self, path: str, name: str) -> Value:
        if (path, name) not in self._named:
            # A type may be defined by way of itself.
            self._named[path, name] = UNKNOWN
            self._named[path, name] = self._defined(path, name)
        return self._named[path, name]

    def _defined(self, path: str, name: str) -> Value:
        package = self.module.package(path)
        if package is None or name not in package.types:
            if package is None and (is_standard(path) or idioms().is_plain(path)):
                return PLAIN
            client, fields = idioms().client_of(f"{path}.{name}")
            thing = self.things.of("object", "", client) if client else self.things.of("object", path, name)
            return frozenset([self.things.having(thing, {k: self.things.text(v) for k, v in fields.items()})])
        definition = package.types[name]
        thing = self.things.of("object", package.path, name)
        if definition.form[0] in ("struct", "interface"):
            self._definitions[thing] = definition
            return frozenset([thing])
        beneath = self.of(definition.form, definition.file, {})
        if definition.is_alias or name not in package.methods:
            return beneath
        inner = self._definitions.get(min(beneath)) if definition.form[0] != "many" else None
        if definition.form[0] != "many" and self.shape(min(beneath)) == "kind":
            # `type Job batchv1.Job` has the fields of that kind and methods of its own, as if it embedded it.
            inner = definition._replace(form=("struct", [("", definition.form)]))
        self._definitions[thing] = inner or definition
        return frozenset([thing]) | (NOTHING if inner or beneath in (PLAIN, STRING) else beneath)

    def is_own(self, thing: Thing) -> bool:
        """Whether its type is defined in the code that is read."""
        return thing.bare in self._definitions

    def is_collection(self, thing: Thing) -> bool:
        return thing.bare in self._definitions and self._definitions[thing.bare].form[0] == "many"

    def collection(self, form: Form, file: File) -> tuple[Form | Value, Form | Value | None] | None:
        """The types of the items and the keys, if the type is a slice or a map, by whatever name."""
        if form[0] == "many":
            return form[1], form[2]
        path = file.imports.get(form[1][1], "") if form[0] == "select" else file.package.path
        package = self.module.package(path)
        named = package.types.get(type_name(form)) if package else None
        if named is None or named.form[0] != "many":
            return None
        _, item, key = named.form
        return self.of(item, named.file, {}), key and self.of(key, named.file, {})

    def _shape(self, thing: Thing) -> Shape | None:
        if thing.sort != "object":
            return None
        if definition := self._definitions.get(thing.bare):
            if definition.form[0] == "struct":
                embedded = {type_name(form) for name, form in definition.form[1] if not name}
                return "kind" if "TypeMeta" in embedded else "struct"
            return "interface" if definition.form[0] == "interface" else "wrapper"
        is_api = _API_PACKAGE.search(thing.package) or idioms().group_of(thing.package) is not None
        is_kind = is_api and not _NO_KIND.search(thing.name) and not idioms().fields_of(thing.name)
        return "kind" if is_kind and "/apimachinery/" not in thing.package else "library"

    def _is_exact(self, declared: Value) -> bool:
        """Whether only objects of this very type can be there."""
        return len(declared) == 1 and self.shape(min(declared)) in ("struct", "kind")

    def _conform(self, value: Value, declared: Value, keeps_text: bool = True) -> Value:
        """What is known of a value once it has a declared type."""
        if declared is PLAIN or (declared is STRING and not keeps_text):
            return UNKNOWN
        if declared is STRING:
            return frozenset(each if each.sort in ("text", "symbol") else SOMETHING for each in value)
        if self.is_exact(declared):
            wanted = min(declared)
            alike = (e for e in value if e.bare is wanted.bare or e.sort == "key")
            kept = frozenset(self.things.having(each, {**wanted.fields, **each.fields}) for each in alike)
            return kept | declared if value and (SOMETHING in value or not kept) else kept
        is_client = any(each.sort == "object" and not each.package for each in declared)

        def is_vague(thing: Thing) -> bool:
            if thing.sort in ("text", "symbol"):
                return is_client or not keeps_text
            is_foreign = bool(thing.package) and self.shape(thing) == "library"
            return thing is SOMETHING or (is_client and is_foreign)

        kept = frozenset(each for each in value if not is_vague(each))
        wrappers = (each for each in declared if self.shape(each) == "wrapper")
        return kept.union(wrappers) if len(kept) == len(value) else kept | declared

    def narrowed(self, value: Value, declared: Value) -> Value:
        """What passes a type assertion."""
        wanted = min(declared)
        # Every API object has methods of these names from a library.
        named = self.method_names(wanted.bare) if self.shape(wanted) == "interface" else ()
        methods = {each for each in named if not _OF_ANY_OBJECT.match(each)}

        def may_be(thing: Thing) -> bool:
            if thing is SOMETHING or self.shape(thing) in ("interface", "library"):
                return True
            if self.is_exact(declared):
                return thing.bare is wanted.bare
            if not self.is_own(thing):
                return not methods
            foreign = (e for _, e in self.embedded(thing) if not self.is_own(e) and self.shape(e) != "kind")
            return (self.shape(thing) != "kind" and any(foreign)) or methods <= self.method_names(thing.bare)

        return self.conform(frozenset(filter(may_be, value)), declared)

    def _fields(self, thing: Thing) -> dict[str, Field]:
        """An interface's are the interfaces that it embeds."""
        form, file, _, _ = self._definitions[thing.bare]
        listed = form[1] if form[0] == "struct" else []
        listed = [("", each) for each in form[2]] if form[0] == "interface" else listed
        return {name or type_name(each): Field(self.of(each, file, {}), not name) for name, each in listed}

    def method(self, thing: Thing, name: str) -> Declared | None:
        package = self.module.package(thing.package)
        return package.methods.get(thing.name, {}).get(name) if package else None

    def may_be_called_back(self, thing: Thing, name: str) -> bool:
        """An event handler's `Create` takes an event. A client's wrapper has methods of the same names."""
        if name not in ("Create", "Update", "Delete", "List", "Watch"):
            return True
        method = self.method(thing, name)
        taken = (type_name(form) for _, form in method.code.parameters) if method else ()
        return any(each.endswith(("Event", "ListOptions")) for each in taken)

    def embedded(self, thing: Thing) -> Iterator[tuple[str, Thing]]:
        for name, field in self.fields(thing.bare).items():
            yield from ((name, e) for e in field.declared if field.is_embedded and e.sort == "object")

    def _promoting(self, thing: Thing, member: str) -> str | None:
        """The embedded field that has a member: the nearest of the code's own, or else a library's."""
        level, seen = list(self.embedded(thing)), {thing.bare}
        foreign = []
        for name, inner in level:
            if not self.is_own(inner):
                foreign.append((name, inner))
            elif inner.bare not in seen:
                seen.add(inner.bare)
                if member in self.fields(inner.bare) or member in self._own_methods(inner):
                    return name
                level += ((name, each) for _, each in self.embedded(inner))

        def fit(inner: Thing) -> int:
            if only := inner.fields.get("Only"):
                return 3 if min(only).name == member else -1
            return 1 if inner.package else 2 * bool(idioms().find(inner.name, member))

        return max(foreign, key=lambda each: fit(each[1]))[0] if foreign else None

    def _own_methods(self, thing: Thing) -> list[str]:
        form, package = self._definitions[thing.bare].form, self.module.package(thing.package)
        if form[0] == "interface":
            return list(form[1])
        return list(package.methods.get(thing.name, ())) if package else []

    def _method_names(self, thing: Thing) -> frozenset[str]:
        """With those that are promoted from the code's own types."""
        found = [thing.bare]
        for each in found:
            found += (e.bare for _, e in self.embedded(each) if self.is_own(e) and e.bare not in found)
        return frozenset(name for each in found for name in self._own_methods(each))

    def _implementers(self, interface: Thing) -> Value:
        wanted = self.method_names(interface)
        named = ((package, name) for package in self.packages for name in package.methods)
        candidates = (e for package, name in named for e in self.named(package.path, name) if self.is_own(e))
        concrete = (each for each in candidates if self.shape(each) != "interface")
        return frozenset(each for each in concrete if wanted and wanted <= self.method_names(each))


def some(declared: Value) -> Value:
    """Any value of a type."""
    return UNKNOWN if declared is PLAIN or declared is STRING else declared
