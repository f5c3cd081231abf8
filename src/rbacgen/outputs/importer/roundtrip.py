"""The check that generated code, loaded as any policy is, gives back what it was made from."""

from __future__ import annotations

import tempfile
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path

from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import NEVER, Condition, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Binding, Key, Object, Role
from rbacgen.model.permission_set import written
from rbacgen.model.rbac import Rbac
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.loading import load
from rbacgen.support.disk import write_files

_REMEDY = "Nothing was written. This is a fault in rbacgen: please report it, with the manifests."


def check_renderings(files: Mapping[str, str], base: Rbac, renderings: Mapping[Gate, Rbac]) -> None:
    """Raise unless the package gives `base` by default, and each rendering with its gate alone on."""
    policy = _loaded(files)
    _compare(base, policy.resolve(), "")
    for gate, rendering in renderings.items():
        _compare(rendering, policy.resolve(gates={gate.name: True}), f" with {gate} on")


def check_every_setting(files: Mapping[str, str], wanted: Rbac, gates: Mapping[str, Gate]) -> None:
    """Raise unless the package has each object, rule and subject in just the valid settings that have it."""
    loaded = _loaded(files).conditional.rewritten(lambda when: substitute(when, lambda g: gates[str(g)]))
    ours, theirs = _facts(wanted), _facts(loaded)
    for fact in {*ours, *theirs}:
        if not wanted.space.equivalent(ours[fact], theirs[fact]):
            raise RbacgenError(f"the generated policy does not reproduce {fact[0]} in every setting", _REMEDY)


def _loaded(files: Mapping[str, str]) -> Policy:
    with tempfile.TemporaryDirectory(prefix="rbacgen-import-") as scratch:
        folder = Path(scratch, "imported")
        write_files(folder, files)
        try:
            source = load(f"py:{folder}")
        except RbacgenError as error:
            fault = error.problems[0]._replace(place=None, remedy="")
            raise RbacgenError(f"the generated policy does not load: {fault}", _REMEDY) from error
    assert source.policy is not None
    return source.policy


def _compare(wanted: Rbac, got: Rbac, setting: str) -> None:
    for item in wanted.on_top_of(got):
        first, second = wanted.get(item.key), got.get(item.key)
        if first != second and _meaning(first) != _meaning(second):
            raise RbacgenError(f"the generated policy{setting} does not reproduce {item.key}", _REMEDY)


def _meaning(item: Object | None) -> object:
    """All but the order of rules or subjects, and whether a subject spells out its binding's namespace."""
    if isinstance(item, Role):
        return replace(item, rules=()), Counter(item.rules)
    if isinstance(item, Binding):
        return replace(item, subjects=()), Counter((s.kind, s.key(item.namespace)) for s in item.subjects)
    return item


def _facts(rbac: Rbac) -> dict[tuple[Key, Hashable], Condition]:
    facts: dict[tuple[Key, Hashable], Condition] = defaultdict(lambda: NEVER)
    for item in rbac.objects:
        there, form = item.origin.condition, item
        parts: list[tuple[Hashable, Condition]] = []
        if isinstance(item, Role):
            form = replace(item, rules=())
            parts = [(each.rule, each.condition) for each in written(item)]
        elif isinstance(item, Binding):
            form = replace(item, subjects=())
            parts = [((s.kind, s.key(item.namespace)), s.origin.condition) for s in item.subjects]
        for part, condition in ((form, there), *parts):
            facts[item.key, part] |= there & condition
    return facts
