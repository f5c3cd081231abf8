"""The maps that a template changes in place. A change holds where the code that makes it is reached."""

from __future__ import annotations

from typing import Any

from rbacgen.sources.helm.cases import applied
from rbacgen.sources.helm.containers import Containers, is_a_map
from rbacgen.sources.helm.logic import FALSE, TRUE, When
from rbacgen.sources.helm.questions import MERGES
from rbacgen.sources.helm.terms import (
    Box,
    Call,
    Choice,
    Items,
    Opaque,
    Ref,
    Spread,
    Table,
    Term,
    Text,
    choice,
    either,
    items,
    table,
    within,
)

MAX_MERGES = 16
_MAX_DEPTH = 30
_CHANGES = (*MERGES, "omit")


class Boxes(Containers):
    reached: When = TRUE
    """Where the code that is being evaluated runs."""

    def boxed(self, value: Any, parent: Box | None = None) -> Any:
        return Box(value, parent.born if parent else self.reached, parent) if _may_be_map(value) else value

    def frozen(self, value: Any, depth: int = 0) -> Any:
        """As it is now, with no box in it."""
        if not isinstance(value, Box | Choice | Items):
            return value
        if depth > _MAX_DEPTH:
            return Opaque("a map holds itself")
        if isinstance(value, Box):
            if not value.is_changed:
                return value.value
            entries = {
                key: (self._presence(value, key), self.frozen(child, depth + 1))
                for key, child in value.children.items()
                if key in value.written or child.is_changed
            }
            return table(entries, value.value) if entries else value.value
        pairs = value.options if isinstance(value, Choice) else value.entries
        now = [(when, self._frozen_member(each, depth + 1)) for when, each in pairs]
        if all(new is old for (_, new), (_, old) in zip(now, pairs, strict=True)):
            return value
        return choice(now) if isinstance(value, Choice) else items(now)

    def _frozen_member(self, value: Any, depth: int) -> Any:
        if isinstance(value, Spread) and (whole := self.frozen(value.whole, depth)) is not value.whole:
            return Spread(whole)
        return self.frozen(value, depth)

    def plain(self, value: Any) -> Any:
        """Also, a text that is known is a string."""
        if isinstance(value, Text) and all(isinstance(each, str) for each, _ in value.pieces):
            return "".join([each for each, _ in value.pieces] + [""])
        return self.frozen(value)

    def _presence(self, box: Box, key: str) -> When:
        return box.written[key] if key in box.written else self.has_key(box.value, key, is_asked=False)

    def member(self, whole: Any, key: Any) -> Any:
        if isinstance(whole, Choice):
            return choice(
                (when, self.member(each, key))
                for when, each in whole.options
                if (when & self.reached).satisfiable()
            )
        if not (isinstance(whole, Box) and isinstance(key, str)):
            found = self.get(whole if isinstance(whole, Items) else self.frozen(whole), key)
            return self.boxed(found)
        if key not in whole.children:
            if not isinstance(child := self.boxed(self.get(whole.value, key), whole), Box):
                return child
            whole.children[key] = child
        return whole.children[key]

    def write(self, whole: Any, key: Any, value: Any, there: When = TRUE, when: When = TRUE) -> None:
        """`set`, or with `there` false, `unset`."""
        if isinstance(whole, Choice):
            for chosen, each in whole.options:
                self.write(each, key, value, there, when & chosen)
        elif isinstance(whole, Box) and isinstance(key, Term):
            for case in self.cases(key, "open"):
                if not isinstance(case.value, Term):
                    self.write(whole, case.value, value, there, when & case.when)
                elif there.valid():
                    self.merge(
                        whole,
                        "mergeOverwrite",
                        Call("dict", (case.value, self.frozen(value))),
                        when & case.when,
                    )
                else:
                    self._replace(whole, Call("omit", (self.frozen(whole), case.value)), when & case.when)
        elif isinstance(whole, Box) and isinstance(key, str):
            here = self._within(whole, when)
            if not here.valid():
                value = either(here, value, self.member(whole, key))
                there = here.ite(there, self._presence(whole, key))
            whole.children[key], whole.written[key] = value, there
            _touch(whole)

    def merge(self, whole: Any, name: str, other: Any, when: When = TRUE) -> None:
        if isinstance(whole, Choice):
            for chosen, each in whole.options:
                self.merge(each, name, other, when & chosen)
        elif isinstance(whole, Box) and other not in (None, {}):
            old, inner = self.frozen(whole), dict(whole.children)
            self._replace(whole, other if old in (None, {}) else applied(name, [old, other]), when)
            # The maps inside it stay the same ones, which a variable may hold too.
            for key, child in inner.items():
                if isinstance(child, Box) and is_a_map(self.frozen(child)):
                    theirs = self.get(other, key)
                    if theirs is None or is_a_map(theirs):
                        self.merge(child, name, theirs, when)
                        whole.children[key] = child

    def _replace(self, box: Box, value: Any, when: When) -> None:
        box.value = either(self._within(box, when), value, self.frozen(box))
        if sum(isinstance(each, Call) and each.name in _CHANGES for each in within(box.value)) > MAX_MERGES:
            box.value = self.past_limit(f"a map is merged more than {MAX_MERGES} times")
        box.children, box.written = {}, {}
        _touch(box)

    def _within(self, box: Box, when: When) -> When:
        here = self.reached & when
        return TRUE if box.born.imp(here).valid() else here

    def unset(self, whole: Any, key: Any) -> None:
        self.write(whole, key, None, FALSE)


def _touch(box: Box | None) -> None:
    while box and not box.is_changed:
        box.is_changed, box = True, box.parent


def _may_be_map(value: Any) -> bool:
    match value:
        case Ref(_, default):
            return isinstance(default, dict | None)
        case Choice(options):
            return not any(isinstance(e, Box) for _, e in options) and any(_may_be_map(e) for _, e in options)
        case Call(name):
            return name in (*MERGES, "omit", "fromYaml", "index", "dict")
    return isinstance(value, dict | Table)
