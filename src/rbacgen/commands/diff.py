"""Compare two sources, as `rbacgen diff` does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from rbacgen.analyses.diff.between import between
from rbacgen.analyses.diff.difference import Difference, FailOn
from rbacgen.analyses.diff.sides import Sides
from rbacgen.errors import RbacgenError
from rbacgen.sources.source import Options


def compare(
    old: str | Sequence[str],
    new: str | Sequence[str],
    by: Literal["role", "subject"] = "role",
    options: Options | None = None,
    *,
    all_settings: bool = False,
    renamed: Iterable[str] | Mapping[str, str] = (),
    fail_on: Sequence[FailOn] = (),
) -> Difference:
    """What going from `old` to `new` grants, revokes and changes. Each is a source, or a list of them.

    `renamed` holds what `--map` takes: `OLD=NEW` texts, or a mapping.
    """
    if by not in ("role", "subject"):
        raise RbacgenError(f"there is no comparison by {by!r}", 'Write by="role" or by="subject".')
    sides = Sides(
        old, new, options or Options(), by_subject=by == "subject", all_settings=all_settings, renamed=renamed
    )
    return replace(between(sides, by), fail_on=fail_on)
