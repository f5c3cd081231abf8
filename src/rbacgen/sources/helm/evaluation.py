"""Runs a template once for all values. Both ways of a test are taken, and what they leave is merged."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from rbacgen.errors import Location
from rbacgen.model.value_tests import OTHER, Test, ValuePath
from rbacgen.sources.helm.boxes import Boxes
from rbacgen.sources.helm.functions import call, method, usual_name
from rbacgen.sources.helm.logic import FALSE, TRUE, When, some
from rbacgen.sources.helm.outline import parsed
from rbacgen.sources.helm.sprig import FAULTS, NO_VALUE, printed
from rbacgen.sources.helm.syntax import (
    Command,
    Node,
    Operand,
    Pipeline,
    Template,
    TemplateSyntaxError,
    words_of,
)
from rbacgen.sources.helm.terms import (
    Box,
    Call,
    Choice,
    Files,
    Items,
    Opaque,
    Ref,
    Term,
    Text,
    Verbatim,
    choice,
    either,
    within,
)
from rbacgen.sources.helm.values import Values

MAX_STEPS = 50_000
"""Of one template, with the helpers that it calls."""
MAX_DEPTH = 40
"""Of helpers within helpers."""
MAX_FORMS = 64
_WORDS = {"true": True, "false": False, "nil": None}
_Pieces = list[tuple[Any, Location | None]]


class Helper(NamedTuple):
    when: When
    """Where its chart is on."""
    file: str
    body: list[Node]


class Refusal(NamedTuple):
    when: When
    word: ValuePath | None = None
    """It counts only if this value is a name or a word of a rule, and so is never false or 0."""


class Evaluation(Boxes):
    def __init__(self, values: Values, helpers: Mapping[str, Sequence[Helper]]) -> None:
        """The first helper of a name that is there counts."""
        super().__init__(values)
        self.refusals: list[Refusal] = []
        self._helpers = helpers
        self._place = Location("")
        self._variables: list[dict[str, tuple[When, Any]]] = []
        self._broken = self._skipped = FALSE
        self._steps = self._depth = 0
        self._counting: set[str] = set()
        """The variables that may count the items of a user's list, where one item stands for any number."""
        self._stands_for_many = False
        self._running: list[Any] = []
        self._taken: set[Node] = set()
        """The first node of each branch that has run."""
        self.endless = FALSE
        """Where helpers were cut short. Helm may not end there."""

    def template(self, helper: Helper, context: Any) -> Any:
        self._steps, self.reached = 0, helper.when
        self.values.configured.on_template(helper.file)
        is_unread = helper.file in self.values.configured.unread
        text = (
            self.past_limit("its conditions are too intricate") if is_unread else self._run(helper, context)
        )
        if self._steps > MAX_STEPS:
            lost = self.past_limit(f"it takes more than the limit of {MAX_STEPS:,} steps")
            text = Text(((text, None), ("\n---\n", None), (lost, Location(helper.file, 1))))
        return either(helper.when, text, "")

    def _run(self, helper: Helper, dot: Any) -> Any:
        outer = self._variables, self._place, self._broken, self._skipped, self._depth, self.reached
        self._variables, self._place = [{"$": (self.reached, dot)}], Location(helper.file)
        self._broken = self._skipped = FALSE
        self._depth += 1
        counting, self._counting = self._counting, set()
        try:
            return self._block(helper.body, dot)
        except RecursionError:
            return self.past_limit("it is nested too deeply")
        finally:
            self._counting = counting
            self._variables, self._place, self._broken, self._skipped, self._depth, self.reached = outer

    def _under(self, when: When, run: Callable[..., Any], *arguments: Any) -> Any:
        outer, self.reached = self.reached, self.reached & when
        try:
            return run(*arguments)
        finally:
            self.reached = outer

    def _block(self, nodes: Sequence[Node], dot: Any) -> Any:
        pieces: _Pieces = []
        self._variables.append({})
        skipped, file = self._skipped, self._place.file
        for at, node in enumerate(nodes):
            self._steps += 1
            place = self._place = Location(file, node.line)
            value = Verbatim(node.text) if node.kind == "text" else self._node(node, dot)
            if isinstance(value, Text):
                pieces += [(each, inner or place) for each, inner in value.pieces]
            elif value != "":
                pieces.append((value if isinstance(value, Term | str) else printed(value), place))
            if self._skipped != skipped:
                if (self.reached & (going := ~self._skipped)).satisfiable():
                    pieces.append(
                        (either(going, self._under(going, self._block, nodes[at + 1 :], dot), ""), None)
                    )
                break
        self._variables.pop()
        return Text(tuple(pieces)) if pieces else ""

    def _node(self, node: Node, dot: Any) -> Any:
        if node.pipeline is None:
            self._skipped |= self.reached
            self._broken |= self.reached if node.kind == "break" else FALSE
            return ""
        if node.kind == "template":
            return self._include(node.text, self._pipeline(node.pipeline, dot))
        if node.kind == "action":
            value = self._pipeline(node.pipeline, dot)
            return "" if node.pipeline.variables else self.frozen(value)
        self._variables.append({})
        text = (
            self._range(node, node.pipeline, dot)
            if node.kind == "range"
            else self._if(node, node.pipeline, dot)
        )
        self._variables.pop()
        return text

    def _if(self, node: Node, pipeline: Pipeline, dot: Any) -> Any:
        value = self._pipeline(pipeline, dot)
        test = self.truthy(self.frozen(value))
        dead = node.otherwise if test.valid() else [] if test.satisfiable() else node.body
        if self._is_unseen(dead):
            test ^= self._could_differ(list(words_of(pipeline)))
        inner = self._narrowed(value, test) if node.kind == "with" else dot
        return self._branches([(test, node.body, inner), (~test, node.otherwise, dot)])

    def _could_differ(self, words: list[str]) -> When:
        """Where a test that seems to be decided goes the other way after all."""
        if not self._counting.isdisjoint(words):
            return self.unknown(Call("withMoreItems", (" ".join(words),)))
        if self.values.configured.is_in_any_namespace and (".Release", ".Namespace") in pairwise(words):
            return self.unknown(Call("inAnotherNamespace", (" ".join(words),)))
        return FALSE

    def _is_unseen(self, nodes: list[Node]) -> bool:
        """Whether they do more than put a comma between two items, and have not run."""
        return self._taken.isdisjoint(nodes[:1]) and any(
            e.kind != "text" or re.search(r"\w", e.text) for e in nodes
        )

    def _narrowed(self, value: Any, when: When) -> Any:
        if not isinstance(value, Choice):
            return value
        return choice(each for each in value.options if (each[0] & when & self.reached).satisfiable())

    def _branches(self, branches: Sequence[tuple[When, list[Node], Any]]) -> Any:
        taken = [each for each in branches if (each[0] & self.reached).satisfiable()]
        self._taken.update(nodes[0] for _, nodes, _ in taken if nodes)
        return choice((when, self._under(when, self._block, nodes, dot)) for when, nodes, dot in taken) or ""

    def _range(self, node: Node, pipeline: Pipeline, dot: Any) -> Any:
        whole, names = self._pipeline(pipeline._replace(variables=()), dot), pipeline.variables
        whole = self._narrowed(whole, TRUE)
        frozen = whole if isinstance(whole, Items) else self.frozen(whole)
        is_keyed = len(names) == 2 and names[0] != "$_"
        is_map = is_keyed and names[0] not in ("$i", "$n", "$idx", "$index")
        members = self.numbered(frozen, is_map) if is_keyed else self.members(frozen)
        outer, pieces = (self._broken, self._skipped), _Pieces()
        self._broken, many = FALSE, self._stands_for_many
        for when, key, each in members:
            self._stands_for_many = many or _stands_for_many(each)
            self._counting.update(names[:1] if self._stands_for_many and is_keyed else ())
            self._skipped, when = FALSE, when & ~self._broken
            self._steps += 1
            if self._steps > MAX_STEPS:
                self.endless |= self.reached
                break
            item = (
                self.member(whole, key)
                if isinstance(whole, Box) and isinstance(key, str)
                else self.boxed(each)
            )
            for name, value in zip(reversed(names), (item, key), strict=False):
                self._variables[-1][name] = (self.reached & when, value)
            pieces.append((self._branches([(when, node.body, item), (~when, [], dot)]), None))
        (self._broken, self._skipped), self._stands_for_many = outer, many
        if node.otherwise:
            there = some(when for when, _, _ in members)
            pieces.append((self._branches([(~there, node.otherwise, dot), (there, [], dot)]), None))
        return Text(tuple(each for each in pieces if each[0] != ""))

    def _pipeline(self, pipeline: Pipeline, dot: Any) -> Any:
        if _is_checksum(pipeline):
            return Opaque("it is the checksum of another template")
        piped: list[Any] = []
        for command in _without_round_trips(pipeline.commands):
            piped = [self._command(command, dot, piped)]
        value = piped[0] if piped else None
        for name in pipeline.variables[:1]:
            scope = next((each for each in reversed(self._variables) if name in each), None)
            is_counted = self._counting and not self._counting.isdisjoint(words_of(pipeline))
            if is_counted or (self._stands_for_many and not pipeline.declares):
                self._counting.add(name)
            if pipeline.declares or scope is None:
                self._variables[-1][name] = (self.reached, value)
            else:
                born, old = scope[name]
                scope[name] = (born, value if born == self.reached else self._merged(value, old))
        return value

    def _merged(self, value: Any, old: Any) -> Any:
        merged = either(self.reached, value, old)
        options = merged.options if isinstance(merged, Choice) else ()
        if len(options) > MAX_FORMS or sum(isinstance(each, Call) for _, each in options) > MAX_FORMS // 4:
            return self.past_limit("a variable takes too many forms")
        return merged

    def _command(self, command: Command, dot: Any, piped: list[Any]) -> Any:
        head, *rest = command
        if head.kind == "word" and head.text in ("and", "or"):
            return self._short_circuit(head.text == "and", rest, dot, piped)
        arguments = [*(self._operand(each, dot) for each in rest), *piped]
        if head.kind != "word" or head.text in _WORDS:
            if arguments and head.fields:
                owner = self._operand(head._replace(fields=head.fields[:-1]), dot)
                return method(self, owner, head.fields[-1], arguments)
            return self._operand(head, dot)
        try:
            return self._function(usual_name(head.text), arguments)
        except FAULTS:
            content = (head.text, *map(self.frozen, arguments))
            return Opaque(f"{head.text} could not be worked out for these arguments", content)

    def _short_circuit(self, is_and: bool, operands: list[Operand], dot: Any, piped: list[Any]) -> Any:
        options, going = list[tuple[When, Any]](), TRUE
        for at, operand in enumerate(operands):
            value = self._under(going, self._operand, operand, dot)
            if at == len(operands) - 1 and not piped:
                return choice([*options, (going, value)])
            ends = self.truthy(self.frozen(value))
            ends = ~ends if is_and else ends
            options.append((going & ends, value))
            if not ((going := going & ~ends) & self.reached).satisfiable():
                return self._narrowed(choice(options), TRUE)
        return choice([*options, (going, piped[0] if piped else None)])

    def _operand(self, operand: Operand, dot: Any) -> Any:
        match operand.kind:
            case "string":
                return operand.text
            case "number":
                return _number(operand.text)
            case "word":
                return _WORDS[operand.text] if operand.text in _WORDS else self._command([operand], dot, [])
            case "variable" if operand.text:
                found = (each[operand.text][1] for each in reversed(self._variables) if operand.text in each)
                value = self._narrowed(next(found, None), TRUE)
            case _:
                value = self._pipeline(operand.pipeline, dot) if operand.pipeline else dot
        for at, name in enumerate(operand.fields):
            owner, value = value, self._field(value, name)
            if at + 1 < len(operand.fields):
                self._refuse_nil(owner, value, is_first=not at)
        return value

    def _field(self, value: Any, name: str) -> Any:
        match value:
            case Call("cluster", (outer,)):
                return "1" if name == "Major" else Call("cluster", (f"{outer}.{name}",))
            case Files():
                return method(self, value, name, [])
        return value if name == "AsMap" else self.member(value, name)

    def _refuse_nil(self, owner: Any, value: Any, is_first: bool) -> None:
        """Go fails on the field of a nil that it has just found in a map."""
        ref = value.value if isinstance(value, Box) and not value.is_changed else None
        if isinstance(ref, Ref) and ref.default is None and ref.path[-1] != OTHER:
            self.values.samples.setdefault(ref.path, {})
            above = owner.value if isinstance(owner, Box) else None
            if isinstance(above, Ref) and (
                isinstance(above.default, dict) or above.path[-1] == OTHER or not is_first
            ):
                is_there = TRUE if isinstance(above.default, dict) else ~self.is_kind(above, "invalid")
                self._refuse(is_there & self.is_kind(ref, "invalid"))

    def _refuse(self, when: When, word: ValuePath | None = None) -> None:
        when &= self.reached
        # What is asked of a whole list, another item than the one that stands for all may give.
        paths = (path for number in self.logic.support(when) for path in self.logic.atom(number).paths)
        if when.satisfiable() and (self._stands_for_many or not any(OTHER in each for each in paths)):
            self.refusals.append(Refusal(when, word))

    def _function(self, name: str, arguments: list[Any]) -> Any:
        match name, arguments:
            case "include", [helper, dot]:
                return self._include(self.plain(helper), dot)
            case "tpl", [text, dot]:
                return self._tpl(self.frozen(text), dot)
            case "fail", [_]:
                self._refuse(TRUE)
                return ""
            case "required", [_, value]:
                given = self.frozen(value)
                self._refuse(self.equal(given, "") | self.is_kind(given, "invalid"))
                if isinstance(given, Ref) and given.default is None:
                    self.values.sample(given.path)
                    self._refuse(~self.truthy(given), given.path)
                return value
            case "fromYaml" | "fromYamlArray", [text] if isinstance(self.plain(text), Term):
                return self.boxed(parsed(self, self.frozen(text), name, self.reached))
        return call(self, name, arguments)

    def _include(self, name: Any, dot: Any) -> Any:
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            reason = f"its helpers take more than {MAX_STEPS:,} steps, or nest more than {MAX_DEPTH} deep"
            self.endless |= self.reached
            return self.past_limit(reason)
        if self._running.count(name) > 1 and any(map(_is_absent, within(self.frozen(dot)))):
            return self.past_limit("a helper calls itself for as deep as a user's value goes")
        found, rest = [], TRUE
        self._running.append(name)
        for known in self._helpers if isinstance(name, Term) else [name]:
            for helper in self._helpers.get(known, ()):
                if ((when := rest & helper.when & self.equal(name, known)) & self.reached).satisfiable():
                    found.append((when, self._under(when, self._run, helper, dot)))
                    rest &= ~when
        self._running.pop()
        # Helm fails where there is no such helper.
        self._refuse(rest)
        return choice(found) if found else ""

    def _tpl(self, text: Any, dot: Any) -> Any:
        """What a user gives is run only as it is configured."""
        if isinstance(text, Choice):
            reached = [each for each in text.options if (each[0] & self.reached).satisfiable()]
            return choice((when, self._under(when, self._tpl, each, dot)) for when, each in reached)
        if not any("{{" in str(e.default if isinstance(e, Ref) else e) for e in within(text) if _is_leaf(e)):
            return text
        if isinstance(text, Ref) and isinstance(text.default, str):
            is_given = self.values.atom(Test(text.path, "==", text.default))
            return either(is_given, _from(self._under(is_given, self._tpl, text.default, dot), [text]), text)
        if isinstance(text, Term):
            cases = [each for each in self.cases(text) if (each.when & self.reached).satisfiable()]
            return choice(
                (
                    when,
                    _from(
                        self._under(when, self._tpl, each, dot), map(self.values.at, sorted(paths, key=str))
                    ),
                )
                if isinstance(each, str)
                else (when, each)
                for when, each, paths in cases
            )
        try:
            template = Template("", text)
        except TemplateSyntaxError as error:
            return Opaque(f"what it gives to tpl cannot be read: {error}", text)
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            return Opaque(f"tpl nests more than {MAX_DEPTH} deep", text)
        outer = self._helpers
        self._helpers = (
            {**outer, **{name: [Helper(TRUE, "", body)] for name, body in template.defines.items()}}
            if template.defines
            else outer
        )
        result, self._helpers = self._run(Helper(TRUE, "", template.body), dot), outer
        known = self.plain(result)
        return known.replace(NO_VALUE, "") if isinstance(known, str) else result


def _stands_for_many(item: Any) -> bool:
    return (
        item.path[-1] == OTHER if isinstance(item, Ref) else isinstance(item, Call) and item.name == "index"
    )


def _is_absent(value: Any) -> bool:
    return isinstance(value, Opaque) or (isinstance(value, Ref) and value.default is None)


def _is_leaf(value: Any) -> bool:
    return isinstance(value, Ref | str | dict)


def _from(text: Any, refs: Any) -> Any:
    return Call("parsed", (text, *refs))


def _without_round_trips(commands: list[Command]) -> list[Command]:
    """`fromYaml | toYaml | nindent` only tidies the text."""
    names = [each[0].text for each in commands[-3:]] if len(commands) > 3 else []
    return [*commands[:-3], commands[-1]] if names == ["fromYaml", "toYaml", "nindent"] else commands


def _is_checksum(pipeline: Pipeline) -> bool:
    """Of a template that is also evaluated in its own right, so that once is enough."""
    if len(pipeline.commands) < 2 or pipeline.commands[1][0].text != "sha256sum" or pipeline.variables:
        return False
    named = [each.pipeline for each in pipeline.commands[0][1:2] if each.pipeline]
    return any("BasePath" in part.fields for each in named for command in each.commands for part in command)


def _number(text: str) -> Any:
    try:
        if text[0] == "'":
            return ord(text[1:-1])
        if text.lstrip("+-").isdigit():
            return int(text, 8 if text[0] == "0" else 10)
        return int(text, 0) if text[:2].lower() in ("0x", "0o", "0b") else float(text)
    except (TypeError, ValueError):
        return Opaque(f"the number {text} is not worked out", text)
