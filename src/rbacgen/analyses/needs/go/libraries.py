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
_MOST_STRINGS = 100
_STRINGS: dict[tuple[str, str], Callable[..., str]] = {
    ("fmt", "Sprintf"): lambda *words: reduce(
        lambda text, e: text.replace("%v", "%s").replace("%s", e, 1), words
    ),
    ("strings", "ToLower"): lambda text, *_: text.lower(),
}


class Libraries:
    def __init__(self, program: Program, declared: Mapping[str, Sequence[str]]) -> None:
        self.program, self.types, self.things = program, program.types, program.things
        self._declared = declared
        self._idioms = idioms()

    def symbol(self, path: str, name: str, run: Run, line: int) -> Value:
        if found := self._idioms.find("constants", f"{path}.{name}"):
            return self.things.text(found[1].get("Lower", found[0].gives).lower())
        if found := self._idioms.find("symbols", f"{path}.{name}"):
            self._apply(*found, SOMETHING, Call(run, line, ()))
        if name.endswith("Kind") and name != "Kind" and self._idioms.group_of(path) is not None:
            return self.things.text(name.removesuffix("Kind"))
        return UNKNOWN if is_standard(path) else frozenset([self.things.of("symbol", path, name)])

    def function(self, path: str, name: str, call: Call) -> Value:
        if found := self._by_user(f"{path}.{name}") or self._idioms.find("functions", f"{path}.{name}"):
            self.escape(union(call.arguments or ()), call.run, call.line)
            return self._apply(*found, SOMETHING, call, f"{path}.{name}")[0]
        if (path, name) in _STRINGS and call.arguments:
            return self._string(_STRINGS[path, name], call.arguments)
        self._hand_over(path, name, union(call.arguments or ()), call)
        is_followed = not self._is_harmless(path) and name.startswith("New")
        return frozenset([self.things.of("object", path, f"{name}()")]) if is_followed else UNKNOWN

    def _string(self, function: Callable[..., str], arguments: Sequence[Value]) -> Value:
        choices = [texts(each) or [] for each in arguments]
        if not 0 < prod(map(len, choices)) <= _MOST_STRINGS:
            return UNKNOWN
        return union(self.things.text(function(*each)[:500]) for each in product(*choices))

    def built(self, thing: Thing, fields: Mapping[str, Value], run: Run, line: int) -> Value:
        """A literal of a library's type. Returns the client that it is, if an idiom says so."""
        name, call = f"{thing.package}.{thing.name}", Call(run, line, ())
        found = self._by_user(name) or self._idioms.find("literals", name)
        if found and (not found[0].given or found[0].given in fields):
            self.escape(union(fields.values()), run, line)
            made = self.things.having(thing, {"made": NOTHING, **fields})
            return self._apply(*found, made, call, name)[0] - UNKNOWN
        if self.types.shape(thing) != "kind":
            self._hand_over(thing.package, thing.name, union(fields.values()), call)
        return NOTHING

    def describes(self, owner: Thing, name: str) -> bool:
        """Whether the name is that of a client's method, and not of a field."""
        return (
            not owner.package
            and self._idioms.is_client(owner.name)
            and self._idioms.describes(owner.name, name)
        )

    def method(self, owner: Thing, name: str, call: Call) -> tuple[Value, Value]:
        """The result, and the receiver as it then is."""
        arguments = union(call.arguments or ())
        is_client = (
            owner.sort == "object" and not owner.package and owner.name not in ("schema", "request-key")
        )
        found = self._idioms.find(owner.name if is_client else "object", name)
        if not is_client:
            found = self._by_user(f"{owner.package}.{name}".lstrip(".")) or found
        if not found and not is_client:
            is_accessor = not call.arguments or name.startswith("Get")
            found = self._idioms.find("unknown", name) if is_accessor else None
            found = found or self._like_a_client(owner, name, call)
        if found:
            self.escape(arguments, call.run, call.line)
            return self._apply(*found, owner, call)
        self._hand_over(owner.package, name, arguments, call)
        if owner is SOMETHING and not _LOGGING.match(name):
            if name.startswith(("Register", "Add", "Set", "With")):
                self.escape(arguments, call.run, call.line, is_known=False)
            if any(not each.package and self._is_client(each) for each in arguments):
                call.run.found.append(Unread(call.line, "a client is handed to a library's method", name))
        return UNKNOWN, frozenset([owner])

    def _like_a_client(self, owner: Thing, name: str, call: Call) -> tuple[Idiom, dict[str, str]] | None:
        """A client may come from a library, and then shows by what it is called with."""
        found, arguments = self._idioms.find("client", name), call.arguments or ()
        if not found or (owner.package and self._is_harmless(owner.package)):
            return None
        if name == "Status":
            return found if not arguments else None
        at = 2 if name == "Get" else 1
        objects = arguments[at] if len(arguments) > at and arguments[0] == UNKNOWN else NOTHING
        is_object = (self.types.shape(e) == "kind" or e.name in ("Unstructured", "Object") for e in objects)
        return found if any(is_object) else None

    def _by_user(self, name: str) -> tuple[Idiom, dict[str, str]] | None:
        return next(((Idiom(sends), {}) for key, sends in self._declared.items() if matches(key, name)), None)

    def _is_harmless(self, path: str) -> bool:
        known = self._idioms
        is_own = self.types.module.folder_of(path) is not None if path else True
        return (
            is_own or is_standard(path) or known.knows(path) or known.is_quiet(path) or known.is_plain(path)
        )

    def _hand_over(self, path: str, name: str, value: Value, call: Call) -> None:
        if value <= UNKNOWN:
            return
        is_harmless = self._is_harmless(path)
        self.escape(value, call.run, call.line, is_known=is_harmless)
        if not is_harmless and any(map(self._is_client, value)):
            callee = f"{path}.{name}"
            call.run.found.append(Unread(call.line, "a client is handed to this library", callee))

    def _is_client(self, thing: Thing) -> bool:
        if self.types.shape(thing) == "struct":
            return any(not e.package and e.name == "client" for _, e in self.types.embedded(thing))
        return thing.sort == "object" and not thing.package and self._idioms.is_client(thing.name)

    def escape(self, value: Value, run: Run, line: int, *, is_known: bool = True) -> None:
        """A library calls the functions that it is handed, and the methods of the objects."""
        for each in value:
            if each.sort == "function":
                for result in self.program.call_value(frozenset([each]), Call(run, line, None))[:1]:
                    self._call_back(result, run, line, is_known)
        self._call_back(value, run, line, is_known)

    def _call_back(self, value: Value, run: Run, line: int, is_known: bool) -> None:
        for each in value:
            if self.types.is_own(each):
                names = self.types.method_names(each.bare)
                is_open = not is_known and self.types.shape(each) != "kind"
                for name in sorted(names if is_open else names.intersection(self._idioms.callbacks)):
                    if name[:1].isupper() and (is_open or self.types.may_be_called_back(each, name)):
                        self.program.call_method(frozenset([each]), name, Call(run, line, None))

    def _apply(
        self, idiom: Idiom, named: Mapping[str, str], owner: Thing, call: Call, callee: str = ""
    ) -> tuple[Value, Value]:
        told = {
            key: self.things.text(text.lower() if key == "Lower" else text) for key, text in named.items()
        }
        before = frozenset([owner])
        if told:
            owner = self.things.having(owner if owner.sort == "object" else self._client("schema"), told)
        arguments = list(call.arguments) if call.arguments is not None else [UNKNOWN] * 3
        if idiom.unread:
            call.run.found.append(Unread(call.line, idiom.unread, callee))
        if idiom.option:
            call.run.found.append(Option(call.line, idiom.option, arguments[0] if arguments else UNKNOWN))
        for text in idiom.sends:
            call.run.found.append(self._sent(text, idiom, owner, arguments, call.line))
        if idiom.gives.startswith("$"):
            return self._refer(idiom.gives, owner, arguments), before
        if idiom.gives == "fetched":
            return self._fetched(owner), before
        # Each kind in the first argument keeps its own group.
        is_split = (
            arguments and arguments[0] and any(each.startswith("$0.") for each in idiom.fields.values())
        )
        choices = [[frozenset([e]), *arguments[1:]] for e in arguments[0]] if is_split else [arguments]
        fields = [
            {key: self._refer(each, owner, given) for key, each in idiom.fields.items()} for given in choices
        ]
        after = before
        if idiom.changes and owner.sort == "object":
            change = self.program.objects.told if owner.package else self.things.having
            after = frozenset(change(owner, each) for each in fields)
        if not idiom.gives:
            return UNKNOWN, after
        kept = {k: v for k, v in owner.fields.items() if k != "Only"} if not owner.package else {}
        kept = told if idiom.gives == "schema" else kept
        return frozenset(self.things.having(self._client(idiom.gives), kept | each) for each in fields), after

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
            added = {key: self._refer(each, owner, arguments) for key, each in idiom.fields.items()}
            target = frozenset(
                self.things.having(e if e.sort == "object" else self._client("rest"), added) for e in target
            )
        everything = union(arguments)
        below = self.things.text(subresource) if subresource else part(idiom.subresource) or NOTHING
        if (
            verbs == ["patch"]
            and not below
            and any(e.sort == "symbol" and e.name in _APPLY for e in everything)
        ):
            verbs.append("create")
        if verbs[0].startswith("block"):
            asked = union(each.fields.get("BlockOwnerDeletion", NOTHING) for each in (owner, *everything))
            is_blocking = texts(asked) != ["false"] if asked else verbs == ["block"]
            is_blocking = texts(everything) != ["false"] if verbs == ["block-if-true"] else is_blocking
            verbs = ["update"] if is_blocking else []
        sent = Sent(line, tuple(verbs), target, below, part(idiom.namespace), part(idiom.name), idiom.feature)
        return sent._replace(client=part(reader) or NOTHING)

    def _refer(self, text: str, owner: Thing, arguments: Sequence[Value]) -> Value:
        if "|" in text:
            choices = [self._refer(each, owner, arguments) for each in text.split("|")]
            return next(
                (each for each in choices if each and any(map(self._says_something, each))), choices[0]
            )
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
