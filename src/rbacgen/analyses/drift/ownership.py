"""Which of a cluster's objects a policy answers for, and which are passed over."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate

from rbacgen.errors import Place, RbacgenError
from rbacgen.model.keys import kind_named
from rbacgen.model.objects import CLUSTER_KINDS, KINDS, Key, Object, Pairs
from rbacgen.support.text import did_you_mean, one_or_more

_LABEL = re.compile(r"\s*([\w./-]+)\s*==?\s*([\w.-]*)\s*", re.ASCII)
_NAMESPACE_FIRST = re.compile(r"[-a-z0-9?]*[*\[/]")
_KINDS = (*KINDS, "Namespace", "Group", "ConfigMap")
_PATTERN_FORMS = (
    "Write KIND/NAME or KIND/NAMESPACE/NAME, with * for any text, as in ClusterRoleBinding/eks:*."
)


@dataclass(frozen=True, slots=True)
class Ownership:
    """False if the policy owns no more than it declares."""

    labels: tuple[Pairs, ...] = ()
    """An object is owned if it has all the labels of any of these."""
    ignored: re.Pattern[str] | None = None

    @classmethod
    def parse(cls, owned_by: Iterable[str] | str = (), ignore: Iterable[str] | str = ()) -> Ownership:
        """From what `--owned-by` and `--ignore` take."""
        selectors, patterns = one_or_more(owned_by), one_or_more(ignore)
        expression = "|".join(translate(checked_pattern(each)) for each in patterns)
        return cls(tuple(map(parse_labels, selectors)), re.compile(expression) if expression else None)

    def __bool__(self) -> bool:
        return bool(self.labels)

    def owns(self, item: Object) -> bool:
        return any(all(label in item.labels for label in labels) for labels in self.labels)

    def ignores(self, key: Key) -> bool:
        return bool(self.ignored and self.ignored.match(str(key)))


def parse_labels(text: str, place: Place | None = None) -> Pairs:
    found = [_LABEL.fullmatch(part) for part in text.split(",")]
    if not all(found):
        remedy = "Write it as in app.kubernetes.io/managed-by=rbacgen. Commas join labels."
        raise RbacgenError(f"owned-by: {text!r} is not LABEL=VALUE", remedy, place)
    return tuple((each[1], each[2]) for each in found if each)


def checked_pattern(text: str, place: Place | None = None) -> str:
    """With its kind as Kubernetes spells it. A pattern that can match nothing is refused."""
    word, slash, rest = text.strip().partition("/")
    kind = kind_named(word, _KINDS) or word
    if not (rest if slash else "*" in word) or not (
        any(fnmatchcase(each, kind) for each in _KINDS) or (not slash and word.startswith("*"))
    ):
        remedy = did_you_mean(word, _KINDS, _PATTERN_FORMS) if rest else _PATTERN_FORMS
        raise RbacgenError(f"ignore: {text!r} can match no object", remedy, place)
    if kind in KINDS and kind not in CLUSTER_KINDS and not _NAMESPACE_FIRST.match(rest):
        raise RbacgenError(f"ignore: {text!r} lacks a namespace", f"Write {kind}/NAMESPACE/{rest}.", place)
    return kind + slash + rest
