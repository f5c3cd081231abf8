"""A policy at a git revision imports the repository's modules as that revision has them."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType


@contextmanager
def modules_from(checkout: Path, work_tree: Path) -> Iterator[None]:
    """PYTHONPATH and editable installs lead to the work tree, which has today's text."""
    finder = _Finder(checkout, work_tree.resolve())
    hidden = evict({n for n, m in list(sys.modules.items()) if finder.moved(getattr(m, "__spec__", None))})
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        evict(finder.found)
        sys.modules.update(hidden)


def evict(tops: set[str]) -> dict[str, ModuleType]:
    """Take these modules and all below them out of `sys.modules`."""
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}


class _Finder:
    def __init__(self, checkout: Path, work_tree: Path) -> None:
        self._checkout, self._work_tree = checkout, work_tree
        self.found: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if path is None else []
        if spec := self.moved(next(filter(None, (each.find_spec(name, None) for each in later)), None)):
            self.found.add(name)
        return spec

    def moved(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        """The checkout's top-level module in the place of the work tree's, if it has one."""
        if spec is None or "." in spec.name or spec.name == "rbacgen":
            return None
        places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
        folders = (Path(each).resolve().parent for each in places)
        inside = (
            each.relative_to(self._work_tree) for each in folders if each.is_relative_to(self._work_tree)
        )
        return PathFinder.find_spec(spec.name, [str(self._checkout / each) for each in inside])
