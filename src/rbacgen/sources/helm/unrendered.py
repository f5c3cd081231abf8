"""The rules and bindings in a chart's templates that no setting renders, as they wait for a fixed value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from rbacgen.errors import Diagnostic, Location
from rbacgen.sources.helm.flow import CONTEXT, Read, children, value_at
from rbacgen.sources.helm.learning import Learning
from rbacgen.sources.helm.limits import UPGRADE
from rbacgen.sources.helm.printing import Printing, spelt
from rbacgen.sources.helm.reads import Reads
from rbacgen.sources.helm.scratch import first_mark, marked_lines, unmarked
from rbacgen.sources.helm.switches import bits, dotted
from rbacgen.sources.helm.syntax import Node, Template
from rbacgen.support.text import counted, listed

_GRANTING = re.compile(
    r"\b(?:rules|verbs|apiGroups|subjects|roleRef|aggregationRule)\W?:|aggregate-to|\bkind\W?:\W*(?:Cluster)?Role"
)
_OTHER = re.compile(r"\b(?:metadata|labels|annotations|spec|data)\W?:|\bdefine\s")
_KEY = re.compile(r"(\w+)\W?:\s")
_RULE_KEYS = ("verbs", "apiGroups", "resources", "nonResourceURLs")
_CHOOSING = re.compile(r"'(?:ternary|eq|ne|has|contains)'")
_UPGRADE = {".Release.IsInstall", ".Release.IsUpgrade", ".Release.Revision"}
_CODE = "unrendered-rbac"
_REMEDY = "Give such a value a gate under [helm], as gates.NAME = { KEY = VALUE }."
_OWN_REMEDY = "To see it, give --release, or set `release`, `namespace` or `api_versions` under [helm]."


class Unrendered(NamedTuple):
    place: Location
    digest: str
    """Its text, and the conditions that it stands under."""
    values: tuple[str, ...]
    """The fixed values that decide whether it is rendered."""

    @property
    def diagnostic(self) -> Diagnostic:
        message = f"no setting renders it, as no gate varies {listed(self.values)}"
        return Diagnostic(message, _remedy(self.values), self.place, "", _CODE, "error", self.digest)


def summaries(found: Sequence[Unrendered]) -> Iterator[Diagnostic]:
    """Users choose the values that a proof holds for, but all of them upgrade. So that alone is a doubt."""
    for each in found:
        if read := sorted(_UPGRADE.intersection(each.values)):
            message = f"a first install does not render the RBAC here, which depends on {listed(read)}"
            remedy = "Check an upgrade too: helm template CHART --is-upgrade | rbacgen COMMAND -"
            yield Diagnostic(message, remedy, each.place, "", UPGRADE, "error")
    if found := [each for each in found if _UPGRADE.isdisjoint(each.values)]:
        values = sorted({value for each in found for value in each.values})
        others = f" or in {counted(len(found) - 1, 'other place')}" if found[1:] else ""
        message = f"no setting renders the RBAC here{others}, as no gate varies {listed(values, 6)}"
        yield Diagnostic(message, _remedy(values), found[0].place, "", _CODE, "note")


def _remedy(values: Sequence[str]) -> str:
    return _OWN_REMEDY if all(each.startswith(".") for each in values) else _REMEDY


class _Output(NamedTuple):
    words: str
    lines: set[int]
    """Those of the template that were reached."""


class _Part(NamedTuple):
    """A text or an action that may grant."""

    template: Reads
    node: Node
    printing: Printing
    place: Location
    key: str
    """The last key before it."""
    text: str
    """The text, or the lists and files that the action prints."""
    pieces: list[str]
    """What is in the output if it is rendered."""


class FixedParts:
    """The parts of a chart's RBAC that fixed values decide."""

    def __init__(self, learning: Learning, templates: Iterable[Template]) -> None:
        self._learning, self._sources = learning, {each.name: each for each in templates}
        self._parts = list(self._granting())
        self._outputs: dict[Reads, list[_Output]] = {}

    def unrendered(self) -> Iterator[Unrendered]:
        for part in self._parts:
            deciding = part.printing.deciding
            values = self._fixed(deciding) or self._not_as_booleans(deciding)
            if part.text and values and not self._is_rendered(part):
                conditions = sorted(set(map(str, part.printing.branches)))
                yield Unrendered(part.place, f"{_words(part.text)} {values} {conditions}", values)

    def chosen_by_upgrade(self) -> Iterator[Unrendered]:
        """The actions and the single words that are others in an upgrade."""
        for part in self._parts:
            is_word = len(part.node.text.split()) == 1
            reads = part.printing.deciding if is_word else part.printing.reads
            if values := _UPGRADE.intersection(self._fixed(reads)):
                yield Unrendered(part.place, "", tuple(sorted(values)))

    def computed(self) -> Iterator[Diagnostic]:
        """The actions that choose a rule's words by a fixed value."""
        for part in self._parts:
            reads, strings = part.printing.reads, part.printing.strings
            chooses = any(each.use == "test" for each in reads) or _CHOOSING.search(
                str(spelt(part.node.pipeline))
            )
            if part.key in _RULE_KEYS and chooses and (values := self._fixed(reads)):
                message = f"what it prints depends on {listed(values)}, which no gate varies"
                digest = f"{spelt(part.node.pipeline)} {sorted(map(_words, strings))} {values}"
                yield Diagnostic(message, _remedy(values), part.place, "", _CODE, "error", digest)

    def conditions(self) -> Iterator[Diagnostic]:
        """Those on fixed values that stand around RBAC. Without one, other values may grant more."""
        for each in {branch for part in self._parts if part.text for branch in part.printing.branches}:
            if values := self._fixed(each.reads):
                message = f"a condition on {listed(values)}, which no gate varies, is gone or changed"
                place = Location(self._learning.file(each.site[0]) if each.site[0] else "", each.site[1])
                yield Diagnostic(message, _remedy(values), place, "", _CODE, "error", str(each))

    def _granting(self) -> Iterator[_Part]:
        learning = self._learning
        for template in sorted(learning.masks, key=lambda each: each.name):
            for (file, node), printing in template.printing.items():
                source, printed = self._sources.get(file), _lists_and_maps(learning, printing.reads)
                before, files = source.text[: node.start] if source else "", sorted(printing.files)
                text = node.text or "".join([*(json.dumps(each, sort_keys=True) for each in printed), *files])
                if _grants(text, before):
                    line = source.line_at(node.start + first_mark(node.text)) if source else 0
                    place = Location(learning.file(file or template.name), line)
                    items = (
                        json.dumps(item, sort_keys=True, ensure_ascii=False)
                        for e in printed
                        for _, item in children(e)
                    )
                    texts = [node.text] if node.text else [each for each in files if "{{" not in each]
                    # Each output is one YAML document.
                    pieces = [*items, *(next(filter(str.strip, e.split("\n---")), "") for e in texts)]
                    key = next(reversed(_KEY.findall(before)), "")
                    yield _Part(template, node, printing, place, key, text, pieces)

    def _is_rendered(self, part: _Part) -> bool:
        template = part.template
        if template not in self._outputs:
            rendered = self._learning.trials.rendered.items()
            texts = {text for trial, some in rendered if trial.template is template for text in some}
            self._outputs[template] = [_Output(_bare(unmarked(e)[0]), marked_lines(e)) for e in texts]
        # Only the template's own lines are marked, and not those of its helpers.
        is_marked = part.node in template.nodes
        wanted = [] if is_marked and not part.node.text else list(map(_bare, part.pieces))
        return any(
            all(each in words for each in wanted)
            and (part.place.line in lines or not is_marked or (wanted and not lines))
            for words, lines in self._outputs[template]
        )

    def _fixed(self, reads: Iterable[Read]) -> tuple[str, ...]:
        return tuple(sorted({name for read in reads if (name := _fixed(self._learning, read))}))

    def _not_as_booleans(self, reads: Iterable[Read]) -> tuple[str, ...]:
        """The booleans that a template may expect to be null or a string."""
        switches = self._learning.switches
        paths = {switches.own_path(each.path) for each in reads if each.use in ("presence", "whole")}
        return tuple(
            sorted(dotted(path) for path in paths if isinstance(value_at(switches.values, path), bool))
        )


def _lists_and_maps(learning: Learning, reads: Iterable[Read]) -> list[object]:
    """The values that may hold rules or subjects."""
    paths = sorted(
        {learning.switches.own_path(each.path) for each in reads if each.use == "whole"}, key=dotted
    )
    found = (value_at(learning.switches.values, path) for path in paths if path)
    return [each for each in found if each and isinstance(each, list | dict)]


def _words(text: str) -> str:
    return "".join(text.replace("---", "").split())


def _bare(text: str) -> str:
    """The same in YAML as in JSON."""
    return re.sub(r"[^\w*]", "", text)


def _grants(text: str, before: str) -> bool:
    """Whether it has a key that grants, or stands below one."""
    last = max((each.end() for each in _GRANTING.finditer(before)), default=0)
    return bool(_GRANTING.search(text) or (last and not _OTHER.search(before[last:] + text)))


def _fixed(learning: Learning, read: Read) -> str:
    """The name of the value that is read, unless it is varied."""
    switches = learning.switches
    if read.use == "visit" or (CONTEXT in read.path and read.path[0] != CONTEXT):
        return ""
    if read.path[:1] == (CONTEXT,):
        return f".{dotted(read.path[1:3])}"
    path = switches.own_path(read.path)
    value = value_at(switches.values, path)
    is_varied = any(
        switches[bit].path == path for bit in bits(learning.model.gates.mask) if switches[bit].unset
    )
    if is_varied or isinstance(value, bool) or (value and isinstance(value, dict) and read.use == "test"):
        return ""
    # A list is given whole.
    return dotted(tuple(takewhile(lambda key: isinstance(key, str), path)))
