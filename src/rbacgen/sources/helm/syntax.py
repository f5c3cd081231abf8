"""Go templates as trees, with the line of each part."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_MAX_DEPTH = 60
_SPACE = " \t\r\n"
_OPENING = re.compile(r"\{\{(?:-(?=\s))?")
_TOKEN = re.compile(
    r"""(?P<close>\s+-\}\}|\s*\}\})|\s*(?:
        (?P<comment>/\*.*?\*/)
      | (?P<string>"(?:[^"\\\n]|\\.)*"|`[^`]*`)
      | (?P<number>'(?:[^'\\\n]|\\.)+'|[+-]?\.?\d[\w.+-]*)
      | (?P<variable>\$\w*(?:\.\w+)*|(?:\.\w+)+|\.)
      | (?P<word>\w+)
      | (?P<mark>:=|[=|,(]|\)(?:\.\w+)*))""",
    re.VERBOSE | re.DOTALL,
)


class TemplateSyntaxError(Exception):
    pass


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class Operand(NamedTuple):
    kind: str
    """`string`, `number`, `variable` (the dot is one, named ""), `word` or `pipeline`."""
    text: str
    start: int
    end: int
    fields: tuple[str, ...] = ()
    pipeline: Pipeline | None = None


Command = list[Operand]


class Pipeline(NamedTuple):
    commands: list[Command]
    variables: tuple[str, ...] = ()
    declares: bool = False


@dataclass(slots=True, eq=False)
class Node:
    kind: str
    """`text`, `action`, `if`, `with`, `range`, `template`, `break` or `continue`."""
    line: int
    text: str = ""
    """The text without what the actions beside it trim, or the name of the template that is called."""
    pipeline: Pipeline | None = None
    body: list[Node] = field(default_factory=list)
    otherwise: list[Node] = field(default_factory=list)


class Template:
    """One file. Raises `TemplateSyntaxError` for what Go would refuse, though not for all of it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.defines: dict[str, list[Node]] = {}
        self.commands: list[Command] = []
        """Every command, wherever it stands."""
        self._breaks = [found.start() for found in re.finditer("\n", text)]
        self._pieces = self._split()
        self.body, closing = self._block(0)
        if closing:
            raise TemplateSyntaxError("an end or else too many")

    def line_at(self, offset: int) -> int:
        return bisect_left(self._breaks, offset) + 1

    def _split(self) -> Iterator[tuple[Node, list[_Token]]]:
        at, trims = 0, False
        while at < len(self.text):
            opening = _OPENING.search(self.text, at)
            start = opening.start() if opening else len(self.text)
            text = self.text[at:start].lstrip(_SPACE if trims else "")
            line = self.line_at(start - len(text))
            if text := text.rstrip(_SPACE if opening and len(opening[0]) > 2 else ""):
                yield Node("text", line, text), []
            if not opening:
                return
            at, tokens = opening.end(), []
            while (found := _TOKEN.match(self.text, at)) and (kind := str(found.lastgroup)) != "close":
                at = found.end()
                if kind != "comment":
                    tokens.append(_Token(kind, found[kind], found.start(kind), at))
            if not found:
                raise TemplateSyntaxError("an action is not closed")
            at, trims = found.end(), found[0].endswith("-}}")
            if tokens:
                yield Node("action", self.line_at(start)), tokens

    def _block(self, depth: int) -> tuple[list[Node], tuple[Node, list[_Token]] | None]:
        """The nodes up to the next `end` or `else`, and that action."""
        if depth > _MAX_DEPTH:
            raise TemplateSyntaxError("it is nested too deeply")
        nodes: list[Node] = []
        for node, tokens in self._pieces:
            word = tokens[0].text if tokens else ""
            if word in ("end", "else"):
                return nodes, (node, tokens)
            if word in ("if", "with", "range"):
                self._branch(node, tokens, depth)
            elif word in ("define", "block", "template"):
                if len(tokens) < 2 or tokens[1].kind != "string":
                    raise TemplateSyntaxError(f"{word} lacks a name")
                node.kind, node.text = "template", _unquoted(tokens[1].text)
                node.pipeline = self._pipeline(tokens[:1:-1], depth)
                if word != "template":
                    self.defines[node.text] = self._until_end(depth)
            elif word in ("break", "continue"):
                node.kind = word
            elif tokens:
                node.pipeline = self._pipeline(tokens[::-1], depth)
            if word != "define":
                nodes.append(node)
        return nodes, None

    def _until_end(self, depth: int) -> list[Node]:
        nodes, closing = self._block(depth + 1)
        if not closing or closing[1][0].text != "end":
            raise TemplateSyntaxError("an end is missing")
        return nodes

    def _branch(self, node: Node, tokens: list[_Token], depth: int) -> None:
        node.kind, node.pipeline = tokens[0].text, self._pipeline(tokens[:0:-1], depth)
        node.body, closing = self._block(depth + 1)
        if not closing:
            raise TemplateSyntaxError("an end is missing")
        other, tokens = closing
        if tokens[0].text == "else" and len(tokens) > 1:
            self._branch(other, tokens[1:], depth)
            node.otherwise = [other]
        elif tokens[0].text == "else":
            node.otherwise = self._until_end(depth)

    def _pipeline(self, stack: list[_Token], depth: int) -> Pipeline:
        """Takes tokens off the stack, up to a closing bracket."""
        if depth > _MAX_DEPTH:
            raise TemplateSyntaxError("it is nested too deeply")
        head = [token.text for token in stack[:-5:-1] if token.kind != "string"]
        size = next((n for n in (2, 4) if head[n - 1 : n] in ([":="], ["="]) and "(" not in head[:n]), 0)
        del stack[len(stack) - size :]
        commands: list[Command] = [[]]
        while stack and not stack[-1].text.startswith(")"):
            token = stack.pop()
            if token.text == "|":
                commands.append([])
            else:
                commands[-1].append(self._operand(token, stack, depth))
        commands = [command for command in commands if command]
        self.commands += commands
        return Pipeline(commands, tuple(head[:size:2]), ":=" in head[:size])

    def _operand(self, token: _Token, stack: list[_Token], depth: int) -> Operand:
        if token.text == "(":
            inner = self._pipeline(stack, depth + 1)
            if not stack:
                raise TemplateSyntaxError("a bracket is not closed")
            closing = stack.pop()
            return Operand("pipeline", "", token.start, closing.end, _fields(closing.text), inner)
        if token.kind == "variable":
            name = token.text.partition(".")[0]
            return Operand("variable", name, token.start, token.end, _fields(token.text))
        if token.kind == "mark":
            raise TemplateSyntaxError(f"{token.text} is out of place")
        text = _unquoted(token.text) if token.kind == "string" else token.text
        return Operand(token.kind, text, token.start, token.end)


def words_of(pipeline: Pipeline) -> Iterator[str]:
    """Its functions, constants, variables and fields, in order."""
    for operand in (each for command in pipeline.commands for each in command):
        yield from words_of(operand.pipeline) if operand.pipeline else filter(None, [operand.text])
        yield from (f".{each}" for each in operand.fields)


def _fields(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(".")[1:]))


def _unquoted(literal: str) -> str:
    if literal[0] == '"' and "\\" in literal:
        try:
            return str(json.loads(literal, strict=False))
        except ValueError:
            return literal[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return literal[1:-1]
