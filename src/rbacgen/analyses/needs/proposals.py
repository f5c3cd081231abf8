"""The programs in a repository, each with the account that it most likely runs as."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rbacgen.analyses.needs.holder import Holder
from rbacgen.analyses.needs.programs import Program
from rbacgen.analyses.needs.requests import read_requests
from rbacgen.errors import RbacgenError
from rbacgen.model.conditions import NEVER
from rbacgen.sources.read.go_files import go_paths
from rbacgen.sources.views import View
from rbacgen.support.disk import read_bytes

_NOT_SHIPPED = re.compile("tests?|e2e|hack|tools|scripts|docs|examples|samples|third_party")
_MAIN = re.compile(rb"^package main\b.*^func main\(", re.M | re.S)
_MOST_TRIED = 20


def proposed_programs(root: Path, view: View) -> list[Program]:
    """Each account of a workload goes with the program whose requests its roles fit best."""
    usual = {each.key: each.account for each in view.authorizer.table.rbac.workloads}
    # An account that several workloads fall back to would fit best, as it gathers all their roles.
    pods = (each for each in view.own_conditional.workloads if each.form == "pods")
    accounts = sorted(
        {usual.get(e.key, e.account) for e in pods if e.key in usual or e.account.name != "default"}
    )
    # Of accounts that fit equally well, the first wins. That should be the one of the default setting.
    accounts.sort(key=lambda each: each not in usual.values())
    fits = []
    for folder in list(dict.fromkeys(_mains(root)))[:_MOST_TRIED] if accounts else ():
        needs = {each.permission: each for each in read_requests(folder, view.catalogue).needs}.values()
        for account in accounts if needs else ():
            holder = Holder(view.grants, account)
            held = sum(holder.when_allows(each, by_any_name=True) is not NEVER for each in needs)
            fits.append((2 * held - len(needs), folder, account))
    found: list[Program] = []
    for fit, folder, account in sorted(fits, key=lambda each: -each[0]):
        is_free = not any(each.folder == folder or each.runs_as == account for each in found)
        if is_free and (fit > 0 or len(fits) == 1):
            found.append(Program(folder, folder.relative_to(root).as_posix(), account))
    return found


def _mains(root: Path) -> Iterator[Path]:
    with suppress(OSError, RbacgenError):
        for file in go_paths(root):
            is_shipped = not any(map(_NOT_SHIPPED.fullmatch, file.relative_to(root).parts))
            if is_shipped and _MAIN.search(read_bytes(file)):
                yield file.parent
