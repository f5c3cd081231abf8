"""Which settings of a template to render, and the condition that a table of results shows."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count, islice
from operator import or_
from typing import NamedTuple

from rbacgen.sources.helm.switches import Row, bits
from rbacgen.sources.read.manifests import Reading

MAX_IN_FULL = 12
"""A section of a template that reads more switches than this is sampled."""
_MAX_NESTED = 8
_MOST_NESTED_ROWS = 2048
_RANDOM_ROWS = 256
_MOST_PRUNED = 64


class Cube(NamedTuple):
    """The rows that have, among the switches of `mask`, just those of `on`."""

    mask: Row
    on: Row

    def holds(self, row: Row) -> bool:
        return row & self.mask == self.on

    def includes(self, other: Cube) -> bool:
        return not self.mask & ~other.mask and self.holds(other.on)

    def against(self, other: Cube) -> Row:
        """The switches that one has on and the other off."""
        return (self.on ^ other.on) & self.mask & other.mask


def every_row(mask: Row) -> list[Row]:
    rows = [0]
    for bit in bits(mask):
        rows += [row | bit for row in rows]
    return rows


def every_triple(mask: Row) -> list[Row]:
    """Any three vectors of odd weight are independent, so their parities take all eight values."""
    vectors = list(islice((n for n in count(1) if n.bit_count() % 2), mask.bit_count()))
    return [
        sum(bit for bit, vector in zip(bits(mask), vectors, strict=True) if (vector & n).bit_count() % 2)
        for n in range(1 << max(vectors, default=0).bit_length())
    ]


def sampled_rows(mask: Row, nested: Iterable[Row]) -> list[Row]:
    """Every triple, and every combination of the switches that decide one line, as far as they are few."""
    chance = random.Random(mask.bit_count())
    rows = [0, *bits(mask), mask, *every_triple(mask)]
    switches = list(bits(mask))
    rows += [sum(bit for bit in switches if chance.getrandbits(1)) for _ in range(_RANDOM_ROWS)]
    few = sorted(
        {each & mask for each in nested if (each & mask).bit_count() <= _MAX_NESTED}, key=int.bit_count
    )
    return list(
        dict.fromkeys([*rows, *islice((row for each in few for row in every_row(each)), _MOST_NESTED_ROWS)])
    )


class Table:
    """Rows that were rendered. A set of them is a bit for each, by position."""

    def __init__(self, rows: Sequence[Row], nested: Iterable[Row] = ()) -> None:
        """`nested` are sets of switches that decide one line each: a sample's conditions are sought there."""
        self.rows = rows
        self.everywhere = (1 << len(rows)) - 1
        self._mask = reduce(or_, rows, 0)
        self._nested = sorted({each & self._mask for each in nested})
        self._columns = {
            bit: sum(1 << at for at, row in enumerate(rows) if row & bit) for bit in bits(self._mask)
        }

    def cover(self, wanted: int, unwanted: int) -> list[Cube]:
        """Few and short cubes that together hold in the wanted rows, and in none of the unwanted."""
        found: dict[Cube, int] = {}
        rest = wanted
        while rest:
            row = self.rows[(rest & -rest).bit_length() - 1]
            masks = [each for each in self._nested if not self._where(each, row) & unwanted] or [self._mask]
            cubes = [self._shortest(mask, row, unwanted) for mask in masks]
            best = max(
                cubes, key=lambda cube: ((self._where(*cube) & rest).bit_count(), -cube.mask.bit_count())
            )
            found[best] = self._where(*best)
            rest &= ~found[best]
        for cube in list(found) if len(found) < _MOST_PRUNED else ():
            if not wanted & ~reduce(or_, (rows for other, rows in found.items() if other != cube), 0):
                del found[cube]
        return list(found)

    def _shortest(self, mask: Row, row: Row, unwanted: int) -> Cube:
        order = [*bits(mask & ~row), *bits(mask & row)]
        after = [self.everywhere]
        for bit in reversed(order):
            after.append(after[-1] & self._where(bit, row))
        kept = unwanted
        for bit, rest in zip(order, after[-2::-1], strict=True):
            if kept & rest:
                kept &= self._where(bit, row)
            else:
                mask ^= bit
        return Cube(mask, row & mask)

    def _where(self, mask: Row, row: Row) -> int:
        rows = self.everywhere
        for bit in bits(mask):
            rows &= self._columns[bit] if row & bit else ~self._columns[bit]
        return rows


class Rendered(NamedTuple):
    """One template, with its documents in each row of its table."""

    table: Table
    readings: Sequence[Sequence[Reading]]
    mask: Row
    """All the switches that the template reads."""
