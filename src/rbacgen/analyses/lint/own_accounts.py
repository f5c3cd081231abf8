"""By Helm's convention, `serviceAccount.create=false` says that the user brings the account."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rbacgen.model.conditions import ALWAYS, Condition, substitute
from rbacgen.model.gates import Gate
from rbacgen.model.objects import Binding, Object, Subject
from rbacgen.model.parts import narrowed
from rbacgen.sources.source import Source
from rbacgen.sources.views import View

MAKES_ACCOUNT = re.compile(r"serviceaccount.*\.create$|createserviceaccount", re.IGNORECASE)


def if_made(condition: Condition, *, by_default: bool = False) -> Condition:
    """The condition, with each option that makes an account on, or each that is on `by_default`."""

    def switched_on(atom: Condition) -> Condition:
        if isinstance(atom, Gate) and MAKES_ACCOUNT.search(atom.value):
            return ALWAYS if atom.default(None) or not by_default else atom
        return atom

    return substitute(condition, switched_on)


def with_own_accounts(view: View) -> View:
    """Where `default` only takes the place of a chart's account, that account stands for it.

    All that it holds is then reported once, and not a second time for `default`.
    """
    sources = [_with_own_accounts(each) for each in view.sources]
    return view if sources == list(view.sources) else View(sources, view.options)


def _with_own_accounts(source: Source) -> Source:
    rbac = source.conditional
    if not any(MAKES_ACCOUNT.search(gate.value) for gate in rbac.space.gates):
        return source
    own = {
        (binding.origin[:2], each.origin[:2]): each
        for binding in rbac.bindings
        for each in binding.subjects
        if each.kind == "ServiceAccount" and each.name != "default"
    }

    def subjects(binding: Binding) -> Iterator[Subject]:
        for each in binding.subjects:
            usual = own.get((binding.origin[:2], each.origin[:2]))
            if usual and (each.kind, each.name) == ("ServiceAccount", "default"):
                anyway = if_made(binding.origin.condition & each.origin.condition, by_default=True)
                yield from [narrowed(each, anyway)] if rbac.space.possible(anyway) else []
                yield narrowed(replace(each, name=usual.name), ~anyway)
            else:
                yield each

    def changed(item: Object) -> Object:
        return replace(item, subjects=tuple(subjects(item))) if isinstance(item, Binding) else item

    return replace(source, conditional=rbac.with_objects(map(changed, rbac)))
