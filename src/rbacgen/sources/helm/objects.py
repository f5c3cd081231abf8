"""Documents as objects and facts, each part under its condition. The reader of manifests reads them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rbacgen.errors import Diagnostic, Location, RbacgenError, digest_of
from rbacgen.model.facts import HOOK, Fact, Workload
from rbacgen.model.objects import Object, Rule, Subject
from rbacgen.model.parts import RULE_LISTS, rules_or_subjects
from rbacgen.model.value_tests import is_stand_in
from rbacgen.sources.helm.cases import MAX_CASES
from rbacgen.sources.helm.documents import ENTRIES, Document, Lost, PodLines, with_parents
from rbacgen.sources.helm.logic import FALSE, TRUE, Logic, When, some
from rbacgen.sources.helm.outline import Branch, text_of, variants
from rbacgen.sources.helm.output import Output, bare, placed
from rbacgen.sources.helm.sprig import from_yaml
from rbacgen.sources.helm.terms import Opaque
from rbacgen.sources.read.manifests import Reading

_MOST_HOST_VARIANTS = 8
Guards = dict[tuple[str, str], When]


class Entry(NamedTuple):
    """A rule or a subject."""

    when: When
    part: Rule | Subject
    guards: Guards


@dataclass
class Form:
    """An object without its rules or subjects. One whose name or labels vary has several."""

    item: Object
    when: When = FALSE
    entries: dict[tuple[object, int, object], Entry] = field(default_factory=dict)
    """By the part, its place in the list, and its guards."""

    @classmethod
    def of(cls, item: Object, when: When) -> Form:
        return cls(
            bare(item),
            when,
            {(e, at, ()): Entry(when, e, {}) for at, e in enumerate(rules_or_subjects(item))},
        )

    def differs_from(self, other: Form) -> When:
        """Helm makes and deletes a hook at its own time, so a chart may have one object for several."""
        heads, parts = [], defaultdict[object, list[When]](lambda: [FALSE, FALSE])
        for side, form in enumerate((self, other)):
            kept = tuple(pair for pair in form.item.annotations if not pair[0].startswith(HOOK))
            heads.append(replace(form.item, annotations=kept))
            for (part, _, guards), entry in form.entries.items():
                parts[part, guards][side] |= entry.when
        return some(mine ^ theirs for mine, theirs in parts.values()) if heads[0] == heads[1] else TRUE


class _Variant(NamedTuple):
    when: When
    branches: list[Branch]


class Objects:
    def __init__(self, logic: Logic, output: Output) -> None:
        self._logic, self._output = logic, output
        self.forms: list[Form] = []
        self.facts: list[tuple[When, Fact]] = []
        self.problems: dict[Diagnostic, When] = defaultdict(lambda: FALSE)
        self.notes: dict[Diagnostic, When] = defaultdict(lambda: FALSE)
        self.lost: list[Lost] = []
        self._template = ""

    def add(self, document: Document) -> None:
        self._template = document.template
        if document.pod:
            self._add_pod(document.root, document.pod)
        else:
            self._add_whole(document.root)

    def _variants(self, branches: Sequence[Branch], given: When) -> list[_Variant]:
        if (found := variants(branches, given)) is None:
            content = tuple((each.text, each.when) for each in branches)
            term = Opaque(f"this part can come out in more than {MAX_CASES} ways", content)
            self.lost.append(Lost(given, branches[0].line.place, term, (), self._template))
        return [_Variant(*each) for each in found or ()]

    def _add_whole(self, root: Branch) -> None:
        """Each entry varies on its own, so that the cost follows their number."""
        tops = [e for top in root.children if top.key in ENTRIES for e in top.children if e.is_dash]
        for top in tops:
            _read_with_all_words(top)
        entries = [each for top in tops for each in self._variants([top, *top.below()], top.when)]
        inside = {each for top in tops for each in (top, *top.below())}
        forms: dict[Object, Form] = {}
        for when, head in self._variants([each for each in root.below() if each not in inside], root.when):
            possible = [each for each in entries if (each.when & when).satisfiable()]
            reading, lines = self._read(head, possible)
            if reading.problems:
                possible = self._valid(head, possible, when)
                reading, lines = self._read(head, possible)
            self._say(self.notes, reading.notes, lines, when)
            self.facts += [(when, each) for each in placed(reading.facts, _placing(lines))]
            for item in reading.objects if not reading.problems else ():
                (there,) = placed([item], _placing(lines))
                form = forms.setdefault(bare(item), Form(bare(there)))
                form.when |= when
                for part, moved in zip(rules_or_subjects(item), rules_or_subjects(there), strict=True):
                    _enter(form, moved, when, lines[min(part.origin.line, len(lines)) - 1][1])
        self.forms += forms.values()

    def _valid(self, head: list[Branch], entries: list[_Variant], when: When) -> list[_Variant]:
        """The rest of an object stays in the model, so that an edit to it shows."""
        alone, lines = self._read(head, [])
        self._say(self.problems, alone.problems, lines, when)
        valid = []
        for entry in entries if not alone.problems else ():
            reading, lines = self._read(head, [entry])
            if not any(is_stand_in(each.text) for each in entry.branches):
                self._say(self.problems, reading.problems, lines, when & entry.when)
            valid += [] if reading.problems else [entry]
        return valid

    def _read(self, head: list[Branch], entries: list[_Variant]) -> tuple[Reading, _Lines]:
        lines: _Lines = []
        for branch in head:
            lines.append((branch, None))
            own = (
                (each for each in entries if each.branches[0].parent is branch)
                if branch.key in ENTRIES
                else ()
            )
            lines += [(each, entry) for entry in own for each in entry.branches]
        try:
            return self._output.read(text_of(each for each, _ in lines)), lines
        except RbacgenError as error:
            said = [each._replace(code="invalid-object") for each in error.problems[:1]]
            return Reading([], said, [], [], []), lines

    def _say(
        self, into: dict[Diagnostic, When], said: Iterable[Diagnostic], lines: _Lines, when: When
    ) -> None:
        for each in said:
            place = _placing(lines)(each.place.line if each.place else 1)
            if each.code != "unrendered-template":
                # The reader's digest would change with the chart's version, and with its other rules.
                entry = [branch.text for branch, variant in lines if variant]
                digest = digest_of([each.message, entry]) if into is self.problems else each.digest
                into[each._replace(place=place, digest=digest)] |= when

    def _add_pod(self, root: Branch, pod: PodLines) -> None:
        """Its secrets are all that it may have. Whether it has anything of its node is exact."""
        for when, head in self._variants(with_parents(pod.identity), root.when):
            point = self._logic.near_default(when)
            images = [each for each in pod.images if self._logic.holds(each.when, point)]
            reading, lines = self._read(with_parents([*head, *images]), [])
            if reading.problems:
                return self._add_whole(root)
            for fact in placed(reading.facts, _placing(lines)):
                if isinstance(fact, Workload) and fact.form == "pods":
                    self._add_workload(fact, head, pod, when)
                else:
                    self.facts.append((when, fact))
        return None

    def _add_workload(self, base: Workload, head: list[Branch], pod: PodLines, when: When) -> None:
        host: dict[str, When] = defaultdict(lambda: FALSE)
        secrets = base.secrets
        for top in (*pod.host, *pod.secrets):
            parts = [top, *top.below()]
            ways = (
                self._variants(parts, top.when & when)
                if top in pod.host
                else variants(parts, top.when & when)
            )
            secrets = None if ways is None else secrets
            for there, branches in ways or ():
                reading, _ = self._read(_beside(head, branches), [])
                if reading.problems:
                    term = Opaque("this part of the pod cannot be read on its own", text_of(branches))
                    self.lost.append(Lost(there, top.line.place, term, (), self._template))
                for found in (each for each in reading.facts if isinstance(each, Workload)):
                    for each in found.host:
                        host[each] |= there
                    is_known = secrets is not None and found.secrets is not None
                    secrets = (
                        tuple(dict.fromkeys((*(secrets or ()), *(found.secrets or ())))) if is_known else None
                    )
        always = [*base.host, *(each for each, there in host.items() if when.imp(there).valid())]
        optional = {each: there for each, there in host.items() if each not in always}
        ways_of_host = [(when, always)]
        for each, there in optional.items():
            halves = (h for w, has in ways_of_host for h in ((w & there, [*has, each]), (w & ~there, has)))
            ways_of_host = [half for half in halves if half[0].satisfiable()]
            if len(ways_of_host) > _MOST_HOST_VARIANTS:
                # It then has all that it may have, wherever it has anything.
                any_host = when if always else when & some(optional.values())
                ways_of_host = [(when & ~any_host, []), (any_host, [*always, *optional])]
                break
        self.facts += [
            (w, replace(base, secrets=secrets, host=tuple(sorted(set(has))))) for w, has in ways_of_host
        ]


_Lines = list[tuple[Branch, _Variant | None]]


def _beside(head: list[Branch], part: list[Branch]) -> list[Branch]:
    """Of the lines that say what a workload is, those that leave room for this part."""
    needed = with_parents(part)
    taken = {(each.parent, each.key): each for each in needed if each.key}
    rivals = {each for each in head if taken.get((each.parent, each.key), each) is not each}
    return with_parents([*(e for e in head if rivals.isdisjoint((e, *e.above()))), *needed])


def _placing(lines: _Lines) -> Callable[[int], Location]:
    return lambda line: lines[min(max(line, 1), len(lines)) - 1][0].line.place


def _enter(form: Form, part: Rule | Subject, when: When, variant: _Variant | None) -> None:
    guards: Guards = {}
    for branch in variant.branches if variant else ():
        if not branch.guard.valid() and not branch.is_dash:
            key = (RULE_LISTS[branch.keys()[1]], _word(branch) or "")
            guards[key] = guards.get(key, FALSE) | branch.guard
    known = (part, variant.branches[0].order if variant else 0, tuple(guards.items()))
    when &= variant.when if variant else TRUE
    old = form.entries.get(known)
    form.entries[known] = Entry(when | old.when if old else when, part, guards)


def _word(branch: Branch) -> str | None:
    if re.fullmatch(r'"[\w/.*-]*"', branch.text):
        return branch.text[1:-1]
    try:
        word = None if branch.children else from_yaml(branch.text)
    except ValueError:
        return None
    return word if isinstance(word, str) else None


def _read_with_all_words(entry: Branch) -> None:
    """Words that come and go in a rule's list become guards, as each would double the rule's variants."""
    for top in (each for each in entry.children if each.key in RULE_LISTS):
        leaves = [leaf for dash in top.children for leaf in dash.children]
        is_list = all(e.is_dash and e.when == some(leaf.when for leaf in e.children) for e in top.children)
        if all(each.when == top.when for each in leaves) or not is_list:
            continue
        words: dict[str | None, list[Branch]] = defaultdict(list)
        for leaf in leaves:
            words[_word(leaf)].append(leaf)
        if None not in words:
            filled, top.children = some(each.when for each in leaves), []
            for first, *others in words.values():
                guard, old = some(each.when for each in (first, *others)), first.parent or first
                dash = replace(old, when=filled, guard=guard)
                dash.children = [replace(first, when=filled, guard=guard, parent=dash)]
                top.children.append(dash)
