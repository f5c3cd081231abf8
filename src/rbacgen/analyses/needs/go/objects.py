"""Makes objects, and reads and writes their fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache

from rbacgen.analyses.needs.go.flow import Call, Flow, Option, Run
from rbacgen.analyses.needs.go.idioms import idioms
from rbacgen.analyses.needs.go.types import Types, some
from rbacgen.analyses.needs.go.values import NOTHING, PLAIN, STRING, UNKNOWN, WATCHED, Thing, Value, union

_NAMES_A_KIND = re.compile(r"kind|group|resource|apiversion|plural|verb|lock", re.I)
_PARTS = ("ObjectMeta", "TypeMeta", "NamespacedName", "Object", "LeaseMeta", "ConfigMapMeta", "EndpointsMeta")
"""Fields whose own fields count as those of the object around them."""
_IDENTITY = ("Namespace", "Name")
_GROUP = ("Group", "APIVersion")


@cache
def keeps_text(name: str) -> bool:
    """Whether strings are followed through a parameter or field. To follow all would cost too much."""
    return bool(_NAMES_A_KIND.search(name))


class Objects:
    """An object carries the fields that tell it from others of its type. Cells have those of all of them."""

    def __init__(self, types: Types, flow: Flow, call: Callable[[Value, Call], Sequence[Value]]) -> None:
        self.types, self.things, self.flow, self._results_of = types, types.things, flow, call
        self.unset: dict[tuple[Hashable, str], Value] = {}
        """Fields and variables that were empty when they were read, with their types."""

    def make(self, thing: Thing, fields: Mapping[str, Value], run: Run, line: int) -> Thing:
        shape = self.types.shape(thing)
        if shape != "struct":
            for name, value in fields.items():
                self._note_option(thing, name, value, run, line)
            return self.told(thing, {"made": NOTHING, **fields})
        telling = {}
        for name, value in (*fields.items(), *thing.fields.items()):
            declared = self._declared(thing, name)
            if self._is_followed(name, declared):
                value = self.types.conform(value, declared, keeps_text(name))
                self.flow.write((thing.bare, name, "made"), value)
                if value != declared and any(map(self._is_telling, value)):
                    telling[name] = value
        return self.things.having(thing, telling)

    def told(self, thing: Thing, fields: Mapping[str, Value]) -> Thing:
        """An API object or a library's, with those of these fields that say what a request is about."""
        kept: dict[str, Value] = {}
        is_kind = self.types.shape(thing) == "kind"
        for name, value in fields.items():
            if name in _PARTS and not is_kind and any(self.types.shape(each) == "kind" for each in value):
                kept |= {key: union(self.foreign_field(e, key) for e in value) for key in ("Group", "Kind")}
            elif name in _PARTS:
                inner = {key for each in value for key in each.fields if key != "made"}
                inner |= set(_IDENTITY) & set(thing.fields)
                kept |= {key: union(each.fields.get(key, UNKNOWN) for each in value) for key in sorted(inner)}
            elif name in _IDENTITY or not is_kind:
                kept[name] = value
        wanted = _IDENTITY if is_kind else (*_IDENTITY, *idioms().followed_fields)
        vague = {key for key in _IDENTITY if kept.get(key) == UNKNOWN and key not in thing.fields}
        return self.things.having(thing, {k: v for k, v in kept.items() if k in wanted and k not in vague})

    def _is_telling(self, thing: Thing) -> bool:
        if thing.sort == "object" and self.types.shape(thing) == "library" and not thing.fields:
            return thing.name == "client"
        return thing.sort != "unknown"

    def _declared(self, thing: Thing, name: str) -> Value:
        field = self.types.fields(thing.bare).get(name)
        return field.declared if field else UNKNOWN

    def _is_followed(self, name: str, declared: Value) -> bool:
        return declared is not PLAIN and (declared is not STRING or keeps_text(name))

    def field(self, thing: Thing, name: str, run: Run) -> Value:
        """Of one of the code's own types, which has that field."""
        declared = self._declared(thing, name)
        if self.types.shape(thing) != "struct":
            return frozenset([thing]) if name in _PARTS else some(declared)
        if not self._is_followed(name, declared):
            return UNKNOWN
        if self.types.is_exact(declared):
            return thing.fields.get(name) or declared
        value = thing.fields.get(name)
        if value is None:
            value = self.flow.read((thing.bare, name, "made"), run)
            if thing.fields and not name.startswith("type "):
                value = frozenset(e for e in value if e in declared or not self._is_telling(e))
        value |= self.flow.read((thing.bare, name, "set"), run)
        if not value:
            self.unset[thing.bare, name] = some(declared)
        return value

    def foreign_field(self, thing: Thing, name: str) -> Value:
        """Of an API object or a library's."""
        if name in thing.fields:
            return thing.fields[name]
        if thing.sort == "text" and name in ("Resource", "Group"):
            return self.things.text(thing.name.partition(".")[0 if name == "Resource" else 2])
        is_kind = self.types.shape(thing) == "kind"
        if name in _PARTS and (is_kind or thing.name in ("request-key", "Unstructured")):
            return frozenset([thing])
        if name == "Namespace" and (thing.name == "request-key" or (is_kind and self.types.is_own(thing))):
            return WATCHED
        if name in _GROUP and (other := next((thing.fields[e] for e in _GROUP if e in thing.fields), None)):
            return frozenset(self._converted(each, name) for each in other)
        if name in _GROUP and (is_kind or thing.sort == "symbol"):
            return frozenset([self.things.of("symbol", thing.package, "GroupName")])
        if name == "Rules" and is_kind and thing.name.endswith("Role"):
            # They counted when they were put there.
            return NOTHING
        if name == "Kind" and is_kind:
            return self.things.text(thing.name)
        if name == "Spec" and idioms().find("literals", f"{thing.package}.{thing.name}Spec"):
            return self.types.named(thing.package, f"{thing.name}Spec")
        if name == "Items" and thing.name == "schema":
            return frozenset([thing])
        if name == "Items" and thing.name.endswith("List"):
            items = self.types.named(thing.package, thing.name.removesuffix("List"))
            return frozenset(self.things.having(each, thing.fields) for each in some(items))
        return self.things.text("") if name == "Group" and "made" in thing.fields else UNKNOWN

    def _converted(self, other: Thing, wanted: str) -> Thing:
        """A group from an API version, or the other way round."""
        text = other.name.rpartition("/")[0] if wanted == "Group" else f"{other.name}/v1"
        return min(self.things.text(text)) if other.sort == "text" else other

    def store(self, thing: Thing, name: str, value: Value, run: Run, line: int) -> Thing:
        """Returns the object as it then is."""
        if self.types.shape(thing) != "struct":
            self._note_option(thing, name, value, run, line)
            return self.told(thing, {name: value}) if thing.sort == "object" else thing
        if name in self.types.fields(thing.bare):
            declared = self._declared(thing, name)
            if self._is_followed(name, declared):
                kept = self.types.conform(value, declared, keeps_text(name))
                self.flow.write((thing.bare, name, "set"), kept)
        elif through := self.types.promoting(thing, name):
            for inner in self._declared(thing, through):
                if inner.bare is not thing.bare:
                    self.store(inner, name, value, run, line)
        return thing

    def _note_option(self, thing: Thing, name: str, value: Value, run: Run, line: int) -> None:
        if not self.types.is_own(thing) and (option := idioms().option(thing.package, thing.name, name)):
            functions = frozenset(each for each in value if each.sort == "function")
            results = self._results_of(functions, Call(run, line, None))[0]
            run.found.append(Option(line, option, value | results))

    def fill_unset(self) -> bool:
        """What nothing in sight sets may be anything of its type. Returns whether there was any such."""
        unset, self.unset = self.unset, {}
        empty = [at for at in unset if not (self.flow.peek((*at, "made")) or self.flow.peek((*at, "set")))]
        for at in empty:
            self.flow.write((*at, "set"), unset[at])
        return bool(empty)
