"""A chart's workloads, of whose options only some are gates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from rbacgen.model.facts import Workload
from rbacgen.model.objects import Key
from rbacgen.sources.helm.switches import Row, bits
from rbacgen.sources.helm.tables import Rendered


class Pods(NamedTuple):
    """One template that may give workloads."""

    rendered: Rendered
    varied: Row
    unseen: Workload | None = None
    """It stands for those of the settings that were not rendered, and may run as any account."""

    @property
    def by_row(self) -> dict[Row, list[Workload]]:
        table, readings, _ = self.rendered
        rows = zip(table.rows, readings, strict=True)
        return {
            row: [each for reading in some for each in reading.facts if isinstance(each, Workload)]
            for row, some in rows
        }

    def workloads(self, gates: Row) -> dict[Workload, int]:
        """Each with its rows among those of the gates. What another switch brings is only `possible`."""
        by_row = self.by_row
        position = {row: 1 << at for at, row in enumerate(by_row)}
        found: dict[Workload, int] = defaultdict(int)
        for row, workloads in by_row.items():
            for each in workloads if row & gates in position else ():
                # A switch that was not varied may mount any secret, and some may choose any account.
                unsure = replace(each, secrets=None) if self.rendered.mask & ~self.varied else each
                possible = replace(unsure, form="possible") if each.form == "pods" else unsure
                found[unsure if each in by_row[row & gates] else possible] |= position[row & gates]
                if self.unseen:
                    found[replace(possible, account=each.account._replace(name=""))] |= position[row & gates]
        if self.unseen:
            found[self.unseen] = sum(position.values())
        return found


def switches_that_add_accounts(pods: Sequence[Pods], accounts: Container[Key], gates: Row) -> Row:
    """Those that put an account's token into a pod or a Secret. A `default` counts only among `accounts`."""
    tables = [
        {row: {(each.account, each.form == "token") for each in some} for row, some in each.by_row.items()}
        for each in pods
    ]
    always = set().union(*(set.intersection(*table.values()) for table in tables if table))
    added = 0
    for table in tables:
        for row in sorted(table, key=int.bit_count):
            for bit in bits(row & ~gates & ~added):
                more = table[row] - table.get(row ^ bit, set()) - always
                added |= bit if any(each.name != "default" or each in accounts for each, _ in more) else 0
    return added
