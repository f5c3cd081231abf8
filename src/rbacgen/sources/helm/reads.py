"""The values that a template may read, through helpers, variables and `tpl`. Every branch is followed."""

from __future__ import annotations

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rbacgen.sources.helm.chart import Chart
from rbacgen.sources.helm.context import context_of
from rbacgen.sources.helm.flow import (
    ANYTHING,
    CONTEXT,
    UNKNOWN,
    At,
    Collection,
    Constant,
    Flow,
    Piece,
    Possibility,
    Read,
    Value,
    ValuePath,
)
from rbacgen.sources.helm.functions import apply, plain_name
from rbacgen.sources.helm.printing import Branch, Printing
from rbacgen.sources.helm.syntax import Command, Node, Operand, Pipeline, Template, TemplateSyntaxError
from rbacgen.support.disk import decode

REFUSING = ("fail", "required")
_ROUNDS = 4
_MOST_STEPS = 200_000
_MOST_CALLS = 25
_NAMES_WORKLOAD = re.compile(r"(?m)^(?:kind|  name|  namespace|\s*serviceAccount(?:Name)?):[^\n]*")

Site = tuple[str, int]
"""A line of a template, by Helm's name for it."""
Variables = ChainMap[str, set[Possibility]]


@dataclass(eq=False)
class Reads:
    """What one template does when Helm renders it."""

    chart: Chart
    path: str
    everything: set[Read] = field(default_factory=set)
    sites: defaultdict[Site, set[Read]] = field(default_factory=lambda: defaultdict(set))
    """What decides whether each line is reached, and what it does there."""
    nodes: defaultdict[Node, set[Read]] = field(default_factory=lambda: defaultdict(set))
    """The same for each text and action."""
    printing: defaultdict[tuple[str, Node], Printing] = field(default_factory=lambda: defaultdict(Printing))
    """Each text, and each action that prints, in helpers too, with the name of its file."""
    refusing: defaultdict[Site, set[Read]] = field(default_factory=lambda: defaultdict(set))
    """Each `fail` and `required`, with what decides whether it is reached."""
    naming: set[Read] = field(default_factory=set)
    """What decides the kinds and names of its objects, and the accounts of its pods."""
    changed: set[ValuePath] = field(default_factory=set)
    """The values that it may change, for itself and for the templates after it."""
    changing: set[Read] = field(default_factory=set)
    functions: dict[str, Site] = field(default_factory=dict)
    included: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return f"{self.chart.full_name}/{self.path}"


def reads_of(top: Chart, layers: Sequence[Mapping[str, Any]]) -> list[Reads]:
    """For each template, in the order in which Helm renders them."""
    named: dict[str, list[tuple[Chart, Template, list[Node]]]] = defaultdict(list)
    for chart in top.tree():
        for template in chart.templates.values():
            for name, body in (*template.defines.items(), (template.name, template.body)):
                named[name].append((chart, template, body))
    found = [Reads(chart, path) for chart in top.tree() for path in chart.rendered()]
    found.sort(key=lambda each: (each.name.count("/"), each.name), reverse=True)
    stored: dict[ValuePath, set[Possibility]] = {}
    return [_Walk(each, named, Flow(layers, stored)).run() for each in found]


class _TooLongError(Exception):
    pass


class _Walk:
    def __init__(
        self,
        reads: Reads,
        named: Mapping[str, list[tuple[Chart, Template, list[Node]]]],
        flow: Flow,
    ) -> None:
        self._reads = reads
        self._named = named
        self._flow = flow
        self._control: frozenset[Read] = frozenset([Read((*reads.chart.prefix, CONTEXT), "visit")])
        self._lasting: set[Read] = set()
        """What decided a `break` or a change to the values, and so bears on all that follows."""
        self._branch: list[Branch] = []
        self._files: set[str] = set()
        """What the present action has read of the chart's files."""
        self._calls: list[tuple[int, str]] = []
        self._made: dict[object, Collection] = defaultdict(Collection)
        self._site: Site = (reads.name, 1)
        self._start = 0
        """Where in the log the present action began."""
        self._steps = 0
        self._pieces: dict[str, Template] = {}
        self._merging: set[Collection] = set()
        self._names_workload = False
        self._printed: set[Possibility] = set()
        """What the present helper prints, for its caller to parse or compare. UNKNOWN is a key of its own."""

    def run(self) -> Reads:
        reads, flow = self._reads, self._flow
        try:
            self._body(
                reads.name,
                reads.chart.templates[reads.path].body,
                frozenset([context_of(reads.chart, reads.name)]),
            )
        except (_TooLongError, RecursionError):
            flow.consume([At(())])
            flow.texts.update(each.text for found in self._named.values() for _, each, _ in found)
            reads.sites.clear()
            reads.nodes.clear()
        reads.everything = {*flow.log, Read((*reads.chart.prefix, CONTEXT), "visit")}
        reads.texts = flow.texts
        return reads

    def _body(self, file: str, nodes: list[Node], dot: Value) -> None:
        self._nodes(file, nodes, ChainMap({"$": set(dot), "": set(dot)}))

    def _nodes(self, file: str, nodes: list[Node], variables: Variables) -> None:
        flow = self._flow
        for node in nodes:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise _TooLongError
            if node.kind == "text":
                self._text(node.text)
                if node.text.strip():
                    self._reads.printing[file, node].reached(self._control, self._branch)
                if not self._calls:
                    self._reads.nodes[node].update(self._control, self._lasting)
            elif node.pipeline is None:
                self._lasting |= self._control
            else:
                outer = self._site, self._start, self._files
                self._site, self._start, self._files = (file, node.lines[0]), len(flow.log), set()
                earlier, flow.texts = flow.texts, set()
                try:
                    self._action(file, node, node.pipeline, variables)
                finally:
                    earlier |= flow.texts
                    flow.texts = earlier
                self._site, self._start, self._files = outer

    def _text(self, text: str) -> None:
        self._flow.texts.add(text)
        self._printed.update([UNKNOWN] if ":" in text else [])
        found = list(_NAMES_WORKLOAD.finditer(text))
        if found:
            self._reads.naming |= self._control
        if "\n" in text or found:
            self._names_workload = bool(found) and found[-1].end() == len(text)

    def _action(self, file: str, node: Node, pipeline: Pipeline, variables: Variables) -> None:
        flow, names_workload = self._flow, self._names_workload
        inner = variables if node.kind in ("action", "template") else variables.new_child()
        value = self._pipeline(pipeline, inner, binds=node.kind != "range")
        if node.kind == "template":
            self._include({node.text}, value, node)
        elif node.kind == "range":
            keys, value = flow.keys(value), flow.entry(value, None)
            for name, each in zip(reversed(pipeline.variables), (value, keys), strict=False):
                self._bind(inner, name, each, pipeline.declares)
        elif node.kind != "action":
            flow.use(value, "test")
            flow.keys(frozenset(each for each in value if isinstance(each, Collection) and not each.copied))
        elif not pipeline.variables:
            flow.consume(value)
            self._printed.update(each for each in value if isinstance(each, At | Collection))
            printing = self._reads.printing[file, node].reached(self._control, self._branch)
            printing.reads.update(flow.log[self._start :])
            printing.strings |= flow.texts
            printing.files |= self._files
        deciding = self._deciding()
        for line in node.lines:
            self._reads.sites[file, line] |= deciding
        if not self._calls:
            self._reads.nodes[node] |= deciding
        if names_workload:
            self._reads.naming |= deciding
        if node.body or node.otherwise:
            with self._under(deciding):
                self._branches(file, node, inner, value)

    def _branches(self, file: str, node: Node, variables: Variables, value: Value) -> None:
        flow, dot = self._flow, {} if node.kind == "if" else {"": set(value)}
        self._branch.append(Branch(self._site, node, True, frozenset(flow.log[self._start :])))
        for _ in range(_ROUNDS):
            before = flow.growth, len(self._lasting)
            earlier, flow.grown = flow.grown, set()
            self._nodes(file, node.body, variables.new_child(dict(dot)))
            grown, flow.grown = flow.grown, flow.grown | earlier
            if node.kind != "range" or (flow.growth, len(self._lasting)) == before:
                break
        else:
            # The loop keeps finding more, as one that walks down a path does. All of that may be read.
            flow.consume(grown)
            self._lasting.update(flow.log[self._start :])
            self._nodes(file, node.body, variables.new_child(dict(dot)))
        self._branch[-1] = self._branch[-1]._replace(is_body=False)
        self._nodes(file, node.otherwise, variables.new_child())
        self._branch.pop()

    def _deciding(self) -> frozenset[Read]:
        return self._control.union(self._flow.log[self._start :], self._lasting)

    @contextmanager
    def _under(self, control: frozenset[Read]) -> Iterator[None]:
        outer, self._control = self._control, control
        yield
        self._control = outer

    def _bind(self, variables: Variables, name: str, value: Value, declares: bool) -> None:
        if declares or name not in variables:
            variables[name] = {*value, *self._flow.log[self._start :]}
        else:
            self._flow.add(variables[name], value | self._deciding())

    def _pipeline(self, pipeline: Pipeline, variables: Variables, binds: bool = True) -> Value:
        piped: list[Value] = []
        for command in pipeline.commands:
            piped = [self._command(command, variables, piped)]
        value = piped[0] if piped else ANYTHING
        for name in pipeline.variables if binds else ():
            self._bind(variables, name, value, pipeline.declares)
        return value

    def _operand(self, operand: Operand, variables: Variables) -> Value:
        flow = self._flow
        if operand.kind == "string":
            return frozenset([operand.text])
        if operand.kind == "number" or operand.text in ("true", "false", "nil"):
            return frozenset([Constant(operand.text)])
        if operand.kind == "word":
            return self._command([operand], variables, [])
        if operand.pipeline:
            value = self._pipeline(operand.pipeline, variables)
        else:
            value = flow.taken(variables.get(operand.text, ANYTHING))
        for name in operand.fields:
            # `.Values` has these two methods.
            if name == "YAML":
                flow.consume(value)
            value = value if name == "AsMap" else flow.entry(value, [name])
        flow.use(value, "visit")
        return value

    def _command(self, command: Command, variables: Variables, piped: list[Value]) -> Value:
        flow, head = self._flow, command[0]
        arguments = [*(self._operand(each, variables) for each in command[1:]), *piped]
        if head.kind != "word" or head.text in ("true", "false", "nil"):
            if not arguments:
                return self._operand(head, variables)
            owner = self._operand(head._replace(fields=head.fields[:-1]), variables)
            return self._method(owner, arguments)
        name = plain_name(head.text)
        self._reads.functions.setdefault(name, self._site)
        if name in REFUSING:
            self._reads.refusing[self._site] |= self._control
        if name == "include" and len(arguments) == 2:
            flow.consume(arguments[0])
            return self._include(flow.strings(arguments[0]), arguments[1], command)
        if name == "tpl" and len(arguments) == 2:
            return self._tpl(flow.consume(arguments[0]), arguments[1], command)
        return apply(flow, name, arguments, lambda: self._made[id(command), *self._calls], self._store)

    def _method(self, owner: Value, arguments: list[Value]) -> Value:
        """Of `.Files`, or of another of Helm's objects."""
        flow, texts = self._flow, set()
        paths = flow.strings(arguments[0])
        for each in owner:
            if isinstance(each, Collection) and each.files is not None:
                beginnings = tuple(re.split(r"[*?\[{]", path)[0] for path in paths or [""])
                texts |= {decode(data) for path, data in each.files.items() if path.startswith(beginnings)}
        self._files |= texts
        return flow.consume(owner, texts, *arguments)

    def _store(self, target: Value, keys: set[str] | None, value: Value) -> None:
        """With no keys, `value` is merged in."""
        flow, reads = self._flow, self._reads
        if not any(isinstance(each, At | Collection) for each in target):
            # It is a dictionary that was not followed, and that anything later may read.
            flow.consume(value)
            self._lasting |= self._deciding()
        for each in target:
            shared: list[ValuePath] = []
            if isinstance(each, At):
                shared = [(*each.path, key) for key in keys] if keys else [each.path]
            elif isinstance(each, Collection):
                if each.shared_at is not None:
                    keyed = keys and "Values" not in keys
                    shared = (
                        [(*each.shared_at, CONTEXT, k) for k in keys or ()] if keyed else [each.shared_at]
                    )
                for place in (
                    [each.copied] if keys == set() else [each.entries[key] for key in keys or [None]]
                ):
                    flow.add(place, value | self._deciding())
                if keys == set() and not shared:
                    self._merge_below(each, value)
            if shared:
                consumed = flow.consume(value)
                for path in shared:
                    flow.add(flow.stored.setdefault(path, set()), consumed)
                self._lasting |= self._deciding()
                reads.changed.update(shared)
                reads.changing |= self._deciding()

    def _merge_below(self, target: Collection, value: Value) -> None:
        """A merge goes on into the dictionaries that both have."""
        flow = self._flow
        if target not in self._merging:
            self._merging.add(target)
            for key, inner in list(target.entries.items()):
                if (below := flow.dictionaries(inner)) and (
                    given := flow.dictionaries(flow.entry(value, None if key is None else [key]))
                ):
                    self._store(below, set(), given)
            self._merging.remove(target)

    def _include(self, names: set[str] | None, dot: Value, call: object) -> Value:
        flow = self._flow
        outer, flow.texts = flow.texts, set()
        earlier, self._printed = self._printed, set()
        for name in sorted(self._named if names is None else names):
            self._reads.included.add(name)
            for chart, template, body in self._named.get(name, ()):
                # A subchart's helpers are there only while it is enabled.
                flow.log.append(Read((*chart.prefix, CONTEXT), "visit"))
                self._call(template.name, body, dot, (id(call), name))
        written, flow.texts = flow.texts, outer
        printed, self._printed = self._printed, earlier
        return flow.consume(written) | (set() if UNKNOWN in printed else printed)

    def _tpl(self, text: Value, dot: Value, call: object) -> Value:
        flow = self._flow
        outer, flow.texts = flow.texts, set()
        for piece in sorted(each.text for each in text if isinstance(each, Piece)):
            try:
                template = self._parsed(piece)
            except TemplateSyntaxError:
                # It is a part of a template that is put together as it runs.
                flow.consume(dot)
                continue
            if template.defines:
                # What these are called with is not followed.
                flow.consume(dot)
            for body in (template.body, *template.defines.values()):
                self._call("", body, dot, (id(call), piece))
        written, flow.texts = flow.texts, outer
        return flow.consume(written)

    def _parsed(self, text: str) -> Template:
        # Kept, since a collection is known by the identity of the command that makes it.
        if text not in self._pieces:
            self._pieces[text] = Template("", text)
        return self._pieces[text]

    def _call(self, file: str, body: list[Node], dot: Value, call: tuple[int, str]) -> None:
        if call in self._calls or len(self._calls) > _MOST_CALLS:
            self._flow.consume(dot)
            self._lasting |= self._deciding()
            return
        self._calls.append(call)
        with self._under(self._deciding()):
            self._body(file, body, dot)
        self._calls.pop()
