"""Run a Python policy and take its `policy`. This is the only place that runs a user's code."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from rbacgen.errors import Diagnostic, Location, RbacgenError, where
from rbacgen.sources.declare.policy import Policy
from rbacgen.sources.read.checkout_modules import evict
from rbacgen.sources.read.left_out import unimported, unlisted
from rbacgen.support.disk import decode_exactly


class LoadedPolicy(NamedTuple):
    policy: Policy
    warnings: list[Diagnostic]
    """Declarations and modules that the policy leaves out."""


def entry_file(path: Path) -> Path | None:
    """The module at a path: a package's `__init__.py`, or a file with or without its `.py`."""
    candidates = (path / "__init__.py", Path(f"{path}.py"), *([path] if path.suffix == ".py" else []))
    return next((each.resolve() for each in candidates if each.is_file()), None)


def load_policy(path: Path, label: Callable[[str], str] = str) -> LoadedPolicy:
    """`label` gives the name under which a file shows in origins and messages."""
    entry = entry_file(path)
    if entry is None:
        remedy = "Name a package or a .py file that defines `policy`, or run `rbacgen init` to start one."
        above = (each for each in path.absolute().parents if (each / path.name / "__init__.py").is_file())
        if project := next(above, None):
            remedy = f"Run the command in {project}, which has one."
        raise RbacgenError("there is no Python policy here", remedy, Location(str(path)))
    finder = _Finder(entry, label)
    # What a policy prints must not end up among the manifests.
    with finder.installed() as modules, redirect_stdout(sys.stderr):
        try:
            module = import_module(finder.entry_name)
        except (Exception, SystemExit) as error:
            raise _located(error, finder.files, entry) from None
    policy = getattr(module, "policy", None)
    if not isinstance(policy, Policy):
        raise RbacgenError("it defines no `policy`", "Add: policy = Policy(...)", Location(str(entry)))
    warnings = [*unlisted(policy, modules, finder.files), *unimported(entry, finder.files, label)]
    return LoadedPolicy(policy, warnings)


class _FreshLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, shown: str) -> None:
        super().__init__(name, path)
        self._shown = shown

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would hide an edit that kept a file's size within one second.
        source = decode_exactly(self.get_data(self.path), self._shown)
        return compile(source, self._shown, "exec", dont_inherit=True)


class _Finder:
    """Imports a policy and its neighbours from source, and afterwards leaves `sys.modules` as it was."""

    def __init__(self, entry: Path, label: Callable[[str], str]) -> None:
        self._label = label
        target = entry.parent if entry.name == "__init__.py" else entry.with_suffix("")
        top = target
        while (top.parent / "__init__.py").is_file() and top.parent != top:
            top = top.parent
        self._top_file = entry if top == target else top / "__init__.py"
        self._folder = str(top.parent)
        usable = top.name.isidentifier() and top.name not in (*sys.stdlib_module_names, "rbacgen")
        self._top = top.name if usable else "_rbacgen_policy"
        self.entry_name = ".".join([self._top, *target.relative_to(top).parts])
        self._tops = {self._top}
        self.files: set[str] = set()

    @contextmanager
    def installed(self) -> Iterator[list[ModuleType]]:
        """Gives a list that, after the block, holds the user's modules."""
        hidden = evict(self._tops)
        modules: list[ModuleType] = []
        sys.meta_path.insert(0, self)
        try:
            yield modules
        finally:
            sys.meta_path.remove(self)
            modules += evict(self._tops).values()
            sys.modules.update(hidden)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if name == self._top:
            spec = spec_from_file_location(name, self._top_file)
        elif top in self._tops:
            spec = self._search(name, path or [self._folder])
        elif path is None and name not in sys.stdlib_module_names:
            spec = self._neighbour(name)
        else:
            return None
        if spec:
            self._tops.add(top)
            if spec.origin and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _FreshLoader(name, spec.origin, self._label(spec.origin))
                self.files.add(self._label(spec.origin))
        return spec

    def _search(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        for folder in folders:
            sys.path_importer_cache.pop(folder, None)
        return PathFinder.find_spec(name, folders)

    def _neighbour(self, name: str) -> ModuleSpec | None:
        """As if its folder led `sys.path`, so that two checkouts of one policy never share a module."""
        spec = self._search(name, [self._folder])
        if spec is None or spec.origin:
            return spec
        installed = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not self)
        return None if any(each and each.origin for each in installed) else spec


def _located(error: BaseException, files: set[str], entry: Path) -> RbacgenError:
    """The error at the user's own line, with none of our frames."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    places = [Location(frame.filename, frame.lineno or 0) for frame in frames]
    place = places[-1] if places else Location(str(entry))
    if isinstance(error, RbacgenError):
        return RbacgenError.of(
            p if p.place and p.place.file else p._replace(place=place) for p in error.problems
        )
    if isinstance(error, SyntaxError) and error.filename:
        place = Location(error.filename, error.lineno or 0)
        return RbacgenError(f"{type(error).__name__}: {error.msg}", (error.text or "").strip(), place)
    lines = [frames[-1].line or ""] if frames else []
    lines += [f"reached from {where(each)}" for each in list(dict.fromkeys(reversed(places)))[1:6]]
    return RbacgenError(f"{type(error).__name__}: {error}", "\n".join(lines), place)
