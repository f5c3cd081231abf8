"""What the page is told. Records refer to each other by their positions in the tables."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from rbacgen.model.objects import Pairs

Words = tuple[str, ...]
Positions = tuple[int, ...]
_T = TypeVar("_T", bound=Hashable)


class Provenance(NamedTuple):
    """An origin, in words. The page finds these fields on the record that holds it."""

    file: str = ""
    line: int = 0
    condition: str = ""
    reason: str = ""
    deployer: str = ""


class Heading(NamedTuple):
    """What subjects, roles and bindings have in common. The page finds these fields on them, too."""

    kind: str
    namespace: str
    name: str
    builtin: bool
    """Whether it comes only from the built-in policy."""
    labels: Pairs = ()
    annotations: Pairs = ()


class RuleRecord(NamedTuple):
    verbs: Words
    targets: Words
    names: Words
    guards: Pairs
    """Single entries, each with its own condition."""
    provenance: Provenance


class RowRecord(NamedTuple):
    """One line of a matrix."""

    resource: int
    names: Words
    verbs: Words
    """Those of the rules that name exactly this resource, with these names, in this scope."""
    implied: Words
    """Those that only a wider rule adds."""
    rules: Positions
    """Counted along the rules that the matrix was made from, so that equal matrices are stored once."""


class ResourceRecord(NamedTuple):
    name: str
    kind: str
    group: str | None
    resource: str
    """With its subresource. With no group, it is a URL."""
    words: tuple[tuple[str, int], ...]
    """Its plural, singular, kind and short names, each with its rank among the meanings of that word."""
    wider: Positions
    """The wildcards that take it in."""
    sent: tuple[Words, ...]
    """What a client sends if it is given `name` and `namespace`: the verb, the name, the namespace, and the
    namespace if it is given no name. The last stands for all other verbs."""


class RoleRecord(NamedTuple):
    heading: Heading
    provenance: Provenance
    rules: Positions
    """With aggregation resolved."""
    grid: int
    aggregated: bool
    gathers: Positions
    feeds: Positions
    """The roles that gather its rules, at any depth."""
    ways: tuple[Positions, ...]
    """For each rule of an aggregated role: the role where it is written, then those that pass it on."""


class BindingRecord(NamedTuple):
    heading: Heading
    provenance: Provenance
    role: int | None
    absent_role: Words
    """The kind and name of a role that does not exist."""
    subjects: Positions
    conditions: Words


class SubjectRecord(NamedTuple):
    heading: Heading
    provenance: Provenance
    scopes: tuple[tuple[str, Positions, int], ...]
    """A namespace (empty for the cluster, which comes first), the bindings there, and their matrix."""
    groups: Positions
    members: Positions


class NamespaceRecord(NamedTuple):
    heading: Heading
    provenance: Provenance
    declared: bool
    level: str | None
    admits_privileged: bool


class WorkloadRecord(NamedTuple):
    key: str
    account: int
    form: str
    host: Words
    secrets: Words | None
    provenance: Provenance


class FindingRecord(NamedTuple):
    cause: int
    """Findings that one fix would mend have the same, and the best example comes first."""
    check: str
    severity: str
    message: str
    chain: Words
    object: str
    subjects: Positions
    """Whom it is about. With none, it is about all who hold the object."""
    provenance: Provenance
    at_fault: tuple[tuple[int, bool], ...]
    """Rules, each with whether the report's setting has it."""


class RemarkRecord(NamedTuple):
    """A doubt, or something else that there is to say about reading the sources."""

    code: str
    doubt: bool
    accepted: str
    object: str
    message: str
    remedy: str
    provenance: Provenance


class AdminRecord(NamedTuple):
    """How a subject is or can become cluster admin."""

    subject: str
    builtin: bool
    start: str
    """The subject, or one of its groups."""
    steps: tuple[tuple[str, str, str], ...]
    """What is done, the binding that allows it, and whom or what that gives."""


class NeedRecord(NamedTuple):
    """A request that a program makes, what its account lacks, or a call that was not understood."""

    program: int
    kind: str
    text: str
    details: Words
    provenance: Provenance


class Change(NamedTuple):
    """A rule that holders gain or lose, each in a namespace or everywhere, or what happens to an object."""

    holders: Pairs
    change: str
    detail: str
    rule: int | None = None
    flags: Words = ()
    place: tuple[object, ...] = ()


class Comparison(NamedTuple):
    title: str
    flags: str
    changes: tuple[Change, ...]


class ScenarioRecord(NamedTuple):
    """A gate or a release that the reader can pick."""

    source: int
    kind: str
    name: str
    state: str
    comparisons: tuple[Comparison, ...] = ()
    obstacle: str = ""
    """Why there is nothing to compare."""
    history: Words = ()
    provenance: Provenance = Provenance()


class DependentRecord(NamedTuple):
    """An object, or a rule or subject of one, that is there only under several gates."""

    source: int
    gates: Words
    object: str
    subject: str
    rule: int | None
    flags: Words
    provenance: Provenance


class Positioned(dict[_T, int]):
    """Distinct values in order of arrival. Looking one up adds it if need be, and gives its position."""

    def __missing__(self, value: _T) -> int:
        self[value] = position = len(self)
        return position


def packed(records: Sequence[Any]) -> dict[str, object]:
    """A table by columns. A column whose values repeat lists each once, with a pick for every row."""
    return {"length": len(records), "columns": _columns(records)}


def _columns(records: Sequence[Any]) -> dict[str, object]:
    columns: dict[str, object] = {}
    fields = records[0]._fields if records else ()
    for field, values in zip(fields, zip(*records, strict=True), strict=True):
        if isinstance(values[0], Heading | Provenance):
            columns |= _columns(values)
            continue
        distinct = Positioned[Hashable]()
        picks = [distinct[value] for value in values]
        saves_room = len(distinct) < 0.8 * len(values) and type(values[0]) is not int
        columns[field] = {"values": list(distinct), "picks": picks} if saves_room else {"values": values}
    return columns
