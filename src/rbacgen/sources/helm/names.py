"""What the values that a chart prints are to it: names, which stay as configured, or the user's own RBAC.

A test such as `if .Values.fullnameOverride` only chooses whether that value is the name. To vary it would
give every object once more, under another name. So would the labels that say which release made it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from oxidd.bdd import BDDFunction

from rbacgen.model.value_tests import OTHER, ValuePath
from rbacgen.sources.helm.documents import ENTRIES, Documents
from rbacgen.sources.helm.logic import TRUE, Atom, Logic, When, some, truth
from rbacgen.sources.helm.outline import Branch

_NAMING = ("name", "namespace", "serviceAccountName", "serviceAccount", "secretName", "path")
_DESCRIBING = ("labels", "annotations", "imagePullSecrets", "secrets")
_REMARK = re.compile(r"app\.kubernetes\.io/[\w-]+|helm\.sh/chart|app|chart|heritage|release")
_EMPTY = re.compile(r"""(?:-|(?:name\W?:)?\s*(?:""|'')?)""")


class Names:
    def __init__(self, logic: Logic, found: Documents, refusals: Iterable[When]) -> None:
        documents = found.found
        self._logic = logic
        self._named: dict[str, set[ValuePath]] = defaultdict(set)
        """By the kind of thing that they name."""
        self.supplied: set[ValuePath] = set()
        self.printed: set[ValuePath] = set()
        self._roles: set[str] = set()
        self._naming: set[Atom] = set()
        self._deciding: set[Atom] = set()
        self._empty = [(when, TRUE) for when in (*(each.when for each in found.lost), *refusals)]
        self._named["other"].update(found.named)
        self._described = found.described
        read = [each.read for each in documents]
        self._selected = " ".join(e.text for e in chain(*read) if e.keys()[:1] == ["aggregationRule"])
        for label in (each for each in chain(*read) if each.keys(0) == ["metadata", "labels"]):
            if label.parent and _REMARK.fullmatch(label.key) and label.key not in self._selected:
                is_there = logic.holds(label.when, logic.near_default(label.parent.when))
                label.when = label.parent.when & truth(is_there)
        for document, branches in zip(documents, read, strict=True):
            kinds = " ".join(each.text for each in document.root.children if each.key == "kind")
            is_role = bool(re.search(r"Role\b", kinds))
            self._roles.update(_word(e) for e in branches if is_role and e.keys() == ["metadata", "name"])
            for keys, paths in _holes(branches):
                self.printed |= paths
                if keys[:1] == ["metadata"] and keys[-1] == "name":
                    self._named["role" if is_role else "other"] |= paths
                elif keys == ["metadata", "namespace"]:
                    self._named["namespace"] |= paths
        for document, branches in zip(documents, read, strict=True):
            self._weigh(branches, counts=True)
            if document.pod:
                self._weigh([e for top in document.pod.secrets for e in top.below()], counts=False)
            else:
                self.supplied.update(e for each in branches for e in self._supplied(each))
        self._choose()
        # A name that is empty as configured would leave its object invalid or refused, and so unseen.
        for when, given in self._empty:
            for each in logic.deciding(when, given) if (held := self.hold(when)).satisfiable() else ():
                with_it = self.hold(when.substitute(BDDFunction.make_substitution([(each.number, TRUE)])))
                self._deciding.update([each] if with_it != held and with_it.imp(held).valid() else ())
        self._choose()

    def _choose(self) -> None:
        self.held = sorted(filter(self._can_be_held, self._naming), key=lambda each: each.number)
        self._holding = BDDFunction.make_substitution([(e.number, truth(e.default)) for e in self.held])

    def hold(self, when: When) -> When:
        return when.substitute(self._holding)

    def _can_be_held(self, atom: Atom) -> bool:
        """Not if that would also decide a test which does more than name."""
        if atom in self._deciding:
            return False
        if atom.term is not None:
            return not any(each.paths & atom.paths for each in self._deciding if each.term is None)
        (path,) = atom.paths
        return not any(
            other[: len(path)] == path or (atom.default and path[: len(other)] == other)
            for each in self._deciding
            if each.term is None
            for other in each.paths
        )

    def _supplied(self, branch: Branch) -> Iterator[ValuePath]:
        """A name that the chart also gives to an object of its own still means that object."""
        for keys, paths in _holes([branch]):
            section, field = (keys[0], keys[-1]) if keys else ("", "")
            if section == "roleRef" and field == "name":
                yield from paths - self._named["role"]
            elif section == "aggregationRule" or (section in ENTRIES and field in ("name", "resourceNames")):
                yield from paths - self._named["role"] - self._named["other"]
            elif field == "namespace":
                yield from paths - self._named["namespace"] if section == "subjects" else ()
            elif section in (*ENTRIES, "roleRef", "kind", "") or "aggregate" in field + branch.key:
                yield from paths

    def _weigh(self, branches: list[Branch], counts: bool) -> None:
        """Lines of one key are the ways to write one field."""
        groups: dict[tuple[Branch | None, str], list[Branch]] = defaultdict(list)
        for branch in branches:
            groups[branch.parent, branch.key or ("-" if branch.is_dash else "")].append(branch)
        for (parent, key), group in groups.items():
            given = parent.when if parent else group[0].when
            if parent and not parent.parent:
                self._deciding.update(self._logic.deciding(parent.when, TRUE))
            keys = group[0].keys()
            describes = any(each in _DESCRIBING for each in keys[:2]) and keys[0] not in ENTRIES
            names = {path for its, paths in _holes(group) for path in paths if self._is_name(its, path)}
            is_heading = describes and all(map(self._heads_the_users, group))
            is_optional = describes or key == "namespace"
            there = some(each.when for each in group) if names and not is_optional else given
            deciding = self._logic.deciding(there, given)
            for branch in group:
                if counts and branch.holes and not is_optional and _EMPTY.fullmatch(branch.text):
                    self._empty.append((branch.when, given))
                for atom in self._logic.deciding(branch.when, given):
                    if (
                        (_chooses_a_name(atom, names) and not self._chooses_a_role(atom, branch))
                        or self._only_spells(atom, branch)
                        or (describes and self._is_users_label(atom))
                    ):
                        self._naming.add(atom)
                    elif not is_heading:
                        deciding.append(atom)
                    elif atom.paths:
                        self._naming.add(atom)
            self._deciding.update(deciding if counts else ())

    def _heads_the_users(self, branch: Branch) -> bool:
        """Whether it is a heading with no label or annotation of the chart's own below it."""
        below = branch.children if branch.key in ("labels", "annotations") else ()
        own = (e for e in below if not any(self._described & paths for _, paths in e.holes))
        is_heading = branch.children or branch.text.endswith(":")
        return bool(is_heading) and all(_REMARK.fullmatch(e.key) and e.key not in self._selected for e in own)

    def _chooses_a_role(self, atom: Atom, branch: Branch) -> bool:
        """Whether to give or to empty a name binds a role of another's, which the chart spells out."""
        is_spelt = branch.keys()[:1] == ["roleRef"] and _word(branch) not in self._roles and not branch.holes
        is_spelt &= is_emptiness(atom)
        return is_spelt and branch.when.imp(~atom.when if atom.default else atom.when).valid()

    def _is_users_label(self, atom: Atom) -> bool:
        inside = (any(_is_above(each, path) for each in self._described) for path in atom.paths)
        return bool(atom.paths) and all(inside)

    def _only_spells(self, atom: Atom, branch: Branch) -> bool:
        """Whether the line prints a name of the chart's own, which another template compares with a word."""
        own = self._named["role"] | self._named["other"]
        return any(
            (path in own or keys[-1:] == ["namespace"]) and self._is_name(keys, path)
            for keys, paths in _holes([branch])
            if atom.paths <= paths
            for path in atom.paths
        )

    def _is_name(self, keys: list[str], path: ValuePath) -> bool:
        if keys[:1] in (["rules"], ["aggregationRule"]):
            return path in self._named["other"] or path in self._named["role"]
        return bool(keys) and (keys[0] in ("metadata", *_DESCRIBING) or keys[-1] in _NAMING)


def _word(branch: Branch) -> str:
    return branch.text.split()[-1].strip("\"'")


def _holes(branches: list[Branch]) -> Iterator[tuple[list[str], frozenset[ValuePath]]]:
    return ((branch.keys(column), paths) for branch in branches for column, paths in branch.holes)


def _chooses_a_name(atom: Atom, names: set[ValuePath]) -> bool:
    """To compare a value with a word is to give that word a meaning."""
    test = atom.gate.test
    is_word = test and test.operator in ("==", ">") and test.function != "kind" and test.operand
    if test and is_word and "{{" not in str(test.operand):
        return False
    related = (any(_is_above(path, name) or _is_above(name, path) for name in names) for path in atom.paths)
    return bool(atom.paths) and all(related)


def is_emptiness(atom: Atom) -> bool:
    return bool(atom.gate.test and not (atom.gate.test.operator or atom.gate.test.function))


def _is_above(path: ValuePath, other: ValuePath) -> bool:
    size = other.index(OTHER) if OTHER in other else len(other)
    return other[: len(path)] == path or (
        size < len(other) and path[:size] == other[:size] and len(path) <= size + 1
    )
