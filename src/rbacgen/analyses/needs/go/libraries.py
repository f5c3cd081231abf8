"""What a call that leaves the code does: by an idiom, by the user's word, or in a way that is not known."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import product
from math import prod
from typing import TYPE_CHECKING

from rbacgen.analyses.needs.go.flow import Call, Option, Run, Sent, Unread
from rbacgen.analyses.needs.go.idioms import Idiom, idioms
from rbacgen.analyses.needs.go.types import is_standard
from rbacgen.analyses.needs.go.values import NOTHING, SOMETHING, UNKNOWN, WATCHED, Thing, Value, texts, union
from rbacgen.config.acceptances import matches

if TYPE_CHECKING:
    from rbacgen.analyses.needs.go.program import Program

_REFERENCE = re.compile(r"\$(\d*)(\+?)((?:\.\w+)*)")
_LOGGING = re.compile("Info|Error|Debug|Warn|Print|Fatal|Log|With(Values|Field)")
_APPLY = ("Apply", "ApplyPatchType", "ApplyYAMLPatchType")
_TOOL = re.compile(r"(^|[\s/])(kubectl|oc|helm)(\s|$)")
_SETS_STATUS = re.compile(r"\.Status\b[\w.\[\]]* *\+?=[^=]|&\w+\.Status\b")
_WRITING = ("Create", "Update", "Patch", "Apply")
_KEEPING = ("Register", "Add", "Set", "With")
_OPTIONS = "k8s.io/apimachinery/pkg/apis/meta/v1.{}Options"
_MOST_STRINGS = 100
_STRINGS: dict[tuple[str, str], Callable[..., str]] = {
    ("fmt", "Sprintf"): lambda *given: reduce(lambda a, b: a.replace("%v", "%s").replace("%s", b, 1), given),
    ("strings", "ToLower"): lambda text, *_: text.lower(),
}


class Libraries:
    def __init__(self, program: Program, declared: Mapping[str, Sequence[str]]) -> None:
        self.program, self.types, self.things = program, program.types, program.things
        self._declared = declared
        self._idioms = idioms()

    def symbol(self, path: str, name: str, run: Run, line: int) -> Value:
        if found := self._idioms.find("constants", f"{path}.{name}"):
            return self.things.text(found[1].get("Lower", found[0].gives))
        if found := self._idioms.find("symbols", f"{path}.{name}"):
            self._apply(*found, SOMETHING, Call(run, line, ()))
        if name.endswith("Kind") and name != "Kind" and self._idioms.group_of(path) is not None:
            return self.things.text(name.removesuffix("Kind"))
        return UNKNOWN if is_standard(path) else frozenset([self.things.of("symbol", path, name)])

    def function(self, path: str, name: str, call: Call) -> Value:
        """With no name, it is a function that a library has returned."""
        given = union(call.arguments or ())
        if found := self._by_user(f"{path}.{name}") or self._idioms.find("functions", f"{path}.{name}"):
            self.escape(given if path != "builtin" else NOTHING, call)
            return self._apply(*found, SOMETHING, call, f"{path}.{name}")[0]
        if (path, name) in _STRINGS and call.arguments:
            return self._string(_STRINGS[path, name], call.arguments)
        if path == "os/exec" and any(e.sort == "text" and _TOOL.search(e.name) for e in given):
            call.run.found.append(Unread(call.line, "another program is run, which makes requests itself"))
        self._hand_over(path, name, given if path != "builtin" else NOTHING, call)
        is_followed = not self._is_harmless(path) and name.startswith("New")
        return frozenset([self.things.of("object", path, f"{name}()")]) if is_followed else UNKNOWN

    def _string(self, function: Callable[..., str], arguments: Sequence[Value]) -> Value:
        choices = [texts(each) or [] for each in arguments]
        if not 0 < prod(map(len, choices)) <= _MOST_STRINGS:
            return UNKNOWN
        return union(self.things.text(function(*each)[:500]) for each in product(*choices))

    def built(self, thing: Thing, fields: Mapping[str, Value], call: Call) -> Value:
        """A literal of a library's type. Returns the client that it is, if an idiom says so."""
        name = f"{thing.package}.{thing.name}"
        found = self._by_user(name) or self._idioms.find("literals", name)
        if found and (not found[0].given or found[0].given in fields):
            self.escape(union(fields.values()), call)
            made = self.things.having(thing, {"made": NOTHING, **fields})
            return self._apply(*found, made, call, name)[0] - UNKNOWN
        if self.types.shape(thing) != "kind":
            self._hand_over(thing.package, thing.name, union(fields.values()), call)
        return NOTHING

    def set_field(self, owner: Thing, name: str, value: Value, call: Call) -> None:
        """Of an API object or a library's. It counts as it would in a literal."""
        found = self._idioms.find("literals", f"{owner.package}.{owner.name}")
        if found and found[0].given == name:
            self.built(owner, {name: value}, call)
        elif found := self._idioms.find("fields", name):
            self._apply(*found, owner, call)
        elif self.types.shape(owner) == "library" and owner.package:
            self._hand_over(owner.package, owner.name, value, call)
        else:
            self.escape(value, call)

    def describes(self, owner: Thing, name: str) -> bool:
        """Whether the name is that of a client's method, and not of a field."""
        return not owner.package and self._is_client(owner) and bool(self._idioms.find(owner.name, name))

    def method(self, owner: Thing, name: str, call: Call) -> tuple[Value, Value]:
        """The result, and the receiver as it then is."""
        arguments, callee = union(call.arguments or ()), f"{owner.package}.{name}".lstrip(".")
        if owner.sort == "object" and not owner.package and owner.name not in ("schema", "request-key"):
            found = self._idioms.find(owner.name, name)
        else:
            found = self._by_user(callee) or self._idioms.find("object", name)
            found = found or self._idioms.find("methods", callee) or self._like_a_client(owner, name, call)
        if found:
            self.escape(arguments, call)
            return self._apply(*found, owner, call, callee if owner.package else "")
        self._hand_over(owner.package, name, arguments, call, owner is SOMETHING and not _LOGGING.match(name))
        return UNKNOWN, frozenset([owner])

    def _like_a_client(self, owner: Thing, name: str, call: Call) -> tuple[Idiom, dict[str, str]] | None:
        """A client may come from a library, and then shows by what it is called with."""
        arguments = call.arguments or ()
        if (not arguments or name.startswith("Get")) and (found := self._idioms.find("unknown", name)):
            return found
        if owner.package and self._is_harmless(owner.package):
            return None
        if name == "Status" and not arguments:
            return self._idioms.find("client", name)
        if name in ("Event", "Eventf") and len(arguments) > 3:
            return self._idioms.find("recorder", name)
        if name == "Resource" and any("Resource" in each.fields for each in union(arguments)):
            return self._idioms.find("dynamic", name)
        if any(f"{e.package}.{e.name}" == _OPTIONS.format(name) for e in union(arguments)):
            return self._idioms.find("resource", name)
        at = 2 if name == "Get" else 1
        objects = arguments[at] if len(arguments) > at and arguments[0] == UNKNOWN else NOTHING
        is_object = (self.types.shape(e) == "kind" or e.name in ("Unstructured", "Object") for e in objects)
        return self._idioms.find("client", name) if any(is_object) else None

    def _by_user(self, name: str) -> tuple[Idiom, dict[str, str]] | None:
        return next(((Idiom(sends), {}) for key, sends in self._declared.items() if matches(key, name)), None)

    def _is_harmless(self, path: str) -> bool:
        is_own = not path or self.types.module.folder_of(path) is not None
        return is_own or is_standard(path) or self._idioms.is_harmless(path)

    def _hand_over(self, path: str, name: str, value: Value, call: Call, is_stranger: bool = False) -> None:
        """A stranger is an object of which nothing is known, not even its library."""
        if value <= UNKNOWN:
            return
        is_harmless, callee = self._is_harmless(path), f"{path}.{name}".strip(".")
        self.escape(value, call, is_known=is_harmless)
        if is_harmless and not is_stranger:
            return
        has_client = any(map(self._is_client, value))
        for each in value:
            if each.sort == "object" and (found := self._idioms.find(each.package + each.name, "handed")):
                self._apply(*found, each, call)
            elif self._is_client(each) and not (is_stranger and each.package):
                call.run.found.append(Unread(call.line, "a client is handed to a library", callee))
            elif name in _WRITING and not (is_stranger or has_client) and self.types.shape(each) == "kind":
                call.run.found.append(Unread(call.line, "this library may have a client of its own", callee))
            elif is_stranger and (name.startswith(_KEEPING) or self._holds_client(each)):
                self.escape(frozenset([each]), call, is_known=False)

    def _is_client(self, thing: Thing) -> bool:
        if self.types.shape(thing) == "struct":
            return any(not e.package and e.name == "client" for _, e in self.types.embedded(thing))
        return thing.sort == "object" and not thing.package and self._idioms.is_client(thing.name)

    def _holds_client(self, thing: Thing) -> bool:
        fields = self.types.fields(thing.bare).values() if self.types.is_own(thing) else ()
        return any(self._is_client(each) for field in fields for each in field.declared)

    def escape(self, value: Value, call: Call, *, is_known: bool = True) -> None:
        """A library calls the functions that it is handed, and the methods of the objects."""
        back = Call(call.run, call.line, None)
        functions = (each for each in value if each.sort == "function")
        results = [self.program.call_value(frozenset([each]), back)[0] for each in functions]
        for each in filter(self.types.is_own, value.union(*results)):
            names = self.types.method_names(each.bare)
            is_open = not is_known and self.types.shape(each) != "kind"
            for name in sorted(names if is_open else names.intersection(self._idioms.callbacks)):
                if name[:1].isupper() and (is_open or self.types.may_be_called_back(each, name)):
                    self.program.call_method(frozenset([each]), name, back)

    def _apply(
        self, idiom: Idiom, named: Mapping[str, str], owner: Thing, call: Call, callee: str = ""
    ) -> tuple[Value, Value]:
        told = {key: self.things.text(text) for key, text in named.items()}
        before = frozenset([owner])
        if told:
            owner = self.things.having(owner if owner.sort == "object" else self._client("schema"), told)
        arguments = list(call.arguments) if call.arguments is not None else [UNKNOWN] * 3
        if idiom.unread:
            call.run.found.append(Unread(call.line, idiom.unread, callee))
        if idiom.option:
            call.run.found.append(Option(call.line, idiom.option, arguments[0] if arguments else UNKNOWN))
        call.run.found += (self._sent(text, idiom, owner, arguments, call.line) for text in idiom.sends)
        if idiom.fills and call.arguments:
            call.leaves(0, self._refer(idiom.fills, owner, arguments))
        if idiom.gives.startswith("$"):
            return self._refer(idiom.gives, owner, arguments), before
        if idiom.gives == "fetched":
            return self._fetched(owner), before
        # Each kind in the first argument keeps its own group.
        is_split = any(arguments[:1]) and any(each.startswith("$0.") for each in idiom.fields.values())
        choices = [[frozenset([e]), *arguments[1:]] for e in arguments[0]] if is_split else [arguments]
        fields = [self._fields(idiom, owner, each) for each in choices]
        after = before
        if idiom.changes and owner.sort == "object":
            change = self.program.objects.told if owner.package else self.things.having
            after = frozenset(change(owner, each) for each in fields)
        if not idiom.gives:
            return UNKNOWN, after
        kept = {k: v for k, v in owner.fields.items() if k != "Only"} if not owner.package else {}
        kept = told if idiom.gives == "schema" else kept
        return frozenset(self.things.having(self._client(idiom.gives), kept | each) for each in fields), after

    def _fields(self, idiom: Idiom, owner: Thing, arguments: Sequence[Value]) -> dict[str, Value]:
        return {key: self._refer(each, owner, arguments) for key, each in idiom.fields.items()}

    def _client(self, name: str) -> Thing:
        return self.things.of("object", "", name)

    def _fetched(self, client: Thing) -> Value:
        """What a typed or dynamic client returns, as far as its kind goes."""
        kept = {key: value for key, value in client.fields.items() if key not in ("Namespace", "Lower")}
        return frozenset([self.things.having(self._client("schema"), kept)])

    def _sent(self, text: str, idiom: Idiom, owner: Thing, arguments: Sequence[Value], line: int) -> Sent:
        def part(reference: str) -> Value | None:
            return self._refer(reference, owner, arguments) if reference else None

        words, _, rest = text.partition(" ")
        reader, _, listed = words.rpartition(":")
        reference, _, subresource = rest.partition("/")
        verbs, target = listed.split(","), self._refer(reference, owner, arguments)
        if idiom.fields and not idiom.gives:
            objects = (each if each.sort == "object" else self._client("rest") for each in target)
            target = frozenset(self.things.having(e, self._fields(idiom, owner, arguments)) for e in objects)
        everything = union(arguments)
        below = self.things.text(subresource) if subresource else part(idiom.subresource) or NOTHING
        is_apply = any(each.sort == "symbol" and each.name in _APPLY for each in everything)
        if verbs == ["patch"] and is_apply and not below:
            verbs.append("create")
        elif verbs == ["patch-if-set"]:
            functions = (each.about[0] for each in everything if each.sort == "function" and each.about)
            verbs = ["patch"] if any(_SETS_STATUS.search(each.text) for each in functions) else []
        elif verbs[0].startswith("block"):
            asked = union(each.fields.get("BlockOwnerDeletion", NOTHING) for each in (owner, *everything))
            asked = everything if verbs == ["block-if-true"] else asked
            verbs = ["update"] if (texts(asked) != ["false"] if asked else verbs == ["block"]) else []
        feature = "owner-references" if subresource == "finalizers" or verbs == ["adopt"] else idiom.feature
        namespace, name, client = part(idiom.namespace), part(idiom.name), part(reader) or NOTHING
        return Sent(line, tuple(verbs), target, below, namespace, name, feature, client)

    def _refer(self, text: str, owner: Thing, arguments: Sequence[Value]) -> Value:
        if "|" in text:
            choices = [self._refer(each, owner, arguments) for each in text.split("|")]
            return next((each for each in choices if any(map(self._says_something, each))), choices[0])
        found = _REFERENCE.fullmatch(text)
        if not found:
            return WATCHED if text == "watched" else self.things.text(text)
        at, onwards, path = found.groups()
        value = union(arguments[int(at) : None if onwards else int(at) + 1]) if at else frozenset([owner])
        if onwards and int(at) > 2:
            # Options are objects, so a further argument that is none names a subresource.
            return frozenset(each for each in value if each.sort == "text") or union(arguments[5:])
        if onwards and path:
            return union(each.fields.get(path[1:], NOTHING) for each in value) or UNKNOWN
        for name in path.split(".")[1:]:
            value = union(self.program.objects.foreign_field(each, name) for each in value)
        return value

    def _says_something(self, thing: Thing) -> bool:
        if thing.sort == "text" or self.types.shape(thing) == "kind":
            return True
        return any(texts(thing.fields.get(name, UNKNOWN)) for name in ("Kind", "Resource"))
