"""Signs that the manifests are not what their author takes them for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from rbacgen.model.gates import Gate
from rbacgen.model.objects import Key
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.importer.parts import account_key
from rbacgen.support.text import listed


def misplaced(rbac: Rbac) -> Iterator[str]:
    """A manifest with no namespace goes to `default`, while a binding's subject must name the real one."""
    named: dict[Key, Key] = {}
    for binding in rbac.bindings:
        for account in filter(None, (account_key(each, binding) for each in binding.subjects)):
            named.setdefault(account, binding.key)
    idle = {account.name: account.key for account in rbac.accounts if account.key not in named}
    told = set()
    for account, binding_key in sorted(named.items(), key=lambda each: each[0].name not in idle):
        if account not in rbac and account.name in idle:
            stray = idle[account.name]
        elif binding_key.namespace == "default" and not any(key.namespace == "default" for key in named):
            stray = binding_key
        else:
            continue
        if (stray.namespace, account.namespace) not in told:
            told.add((stray.namespace, account.namespace))
            binder = "it" if stray == binding_key else binding_key
            yield (
                f"{stray} went to the namespace {stray.namespace}, while {binder} names the account "
                f"{account.name} in {account.namespace}. If the manifests leave their namespace out, as "
                f"`helm template` may, import them with --default-namespace {account.namespace}."
            )


def overlapping(base: Rbac, renderings: Mapping[Gate, Rbac]) -> Iterator[str]:
    """Options that change the same objects are the ones most likely to depend on each other."""
    changers: dict[Key, list[str]] = defaultdict(list)
    for gate, rbac in renderings.items():
        for key in (item.key for item in rbac.on_top_of(base) if base.get(item.key) != rbac.get(item.key)):
            changers[key].append(gate.name)
    shared: dict[tuple[str, ...], list[Key]] = defaultdict(list)
    for key, names in changers.items():
        if len(names) > 1:
            shared[tuple(names)].append(key)
    for gates, keys in shared.items():
        yield (
            f"{listed(gates, len(gates))} touch the same objects: {listed(keys)}. No rendering shows them on "
            "together, so the policy then has what any adds and lacks what any removes. Check that against "
            "the chart, or import helm:CHART."
        )
