"""Run a Python policy and take its `policy`. This is the only place that runs a user's code."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from rbacgen.declare.declaration import Declaration
from rbacgen.declare.policy import Policy
from rbacgen.disk import WholeFile, decode
from rbacgen.errors import Problem, RbacgenError, where
from rbacgen.model.objects import Account, Key


class LoadedPolicy(NamedTuple):
    policy: Policy
    warnings: list[Problem]
    """Declarations and modules that the policy leaves out."""


def entry_file(path: Path) -> Path | None:
    """The module at a path: a package's `__init__.py`, or a file with or without its `.py`."""
    candidates = (path / "__init__.py", Path(f"{path}.py"), *([path] if path.suffix == ".py" else []))
    return next((each.resolve() for each in candidates if each.is_file()), None)


def load_policy(path: Path) -> LoadedPolicy:
    entry = entry_file(path)
    if entry is None:
        remedy = "Name a package or a .py file that defines `policy`, or run `rbacgen init` to start one."
        raise RbacgenError("there is no Python policy here", remedy, WholeFile(str(path)))
    finder = _Finder(entry)
    # What a policy prints must not end up among the manifests.
    with finder.installed() as modules, redirect_stdout(sys.stderr):
        try:
            module = import_module(finder.entry_name)
        except (Exception, SystemExit) as error:
            raise _located(error, finder.files, entry) from None
    policy = getattr(module, "policy", None)
    if not isinstance(policy, Policy):
        raise RbacgenError("it defines no `policy`", "Add: policy = Policy(...)", WholeFile(str(entry)))
    warnings = [*_unlisted(policy, modules, finder.files), *_unimported(entry, finder.files)]
    return LoadedPolicy(policy, warnings)


class _FreshLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would hide an edit that kept a file's size within one second.
        return compile(decode(self.get_data(self.path)), self.path, "exec", dont_inherit=True)


class _Finder:
    """Imports a policy and its neighbours from source, and afterwards leaves `sys.modules` as it was."""

    def __init__(self, entry: Path) -> None:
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
        hidden = self._evict()
        modules: list[ModuleType] = []
        sys.meta_path.insert(0, self)
        try:
            yield modules
        finally:
            sys.meta_path.remove(self)
            modules += self._evict().values()
            sys.modules.update(hidden)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if name == self._top:
            spec = spec_from_file_location(name, self._top_file)
        elif top in self._tops:
            spec = self._search(name, path or [self._folder])
        elif path is None and name not in sys.stdlib_module_names and not self._is_installed(name):
            spec = self._search(name, [self._folder])
        else:
            return None
        if spec:
            self._tops.add(top)
            if spec.origin and isinstance(spec.loader, SourceFileLoader):
                spec.loader = _FreshLoader(name, spec.origin)
                self.files.add(spec.origin)
        return spec

    def _search(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        for folder in folders:
            sys.path_importer_cache.pop(folder, None)
        return PathFinder.find_spec(name, folders)

    def _is_installed(self, name: str) -> bool:
        return any(finder.find_spec(name, None) for finder in sys.meta_path if finder is not self)

    def _evict(self) -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in self._tops]
        return {name: sys.modules.pop(name) for name in names}


def _located(error: BaseException, files: set[str], entry: Path) -> RbacgenError:
    """The error at the user's own line, with none of our frames."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    places = [WholeFile(frame.filename, frame.lineno or 0) for frame in frames]
    place = places[-1] if places else WholeFile(str(entry))
    if isinstance(error, RbacgenError):
        return RbacgenError.of(
            p if p.place and p.place.file else p._replace(place=place) for p in error.problems
        )
    if isinstance(error, SyntaxError) and error.filename:
        place = WholeFile(error.filename, error.lineno or 0)
        return RbacgenError(f"{type(error).__name__}: {error.msg}", (error.text or "").strip(), place)
    lines = [frames[-1].line or ""] if frames else []
    lines += [f"reached from {where(each)}" for each in list(dict.fromkeys(reversed(places)))[1:6]]
    return RbacgenError(f"{type(error).__name__}: {error}", "\n".join(lines), place)


def _unlisted(policy: Policy, modules: list[ModuleType], files: set[str]) -> Iterator[Problem]:
    listed: set[Key] = set()
    layer: Policy | None = policy
    while layer:
        listed.update(item.key for item in layer.objects)
        layer = layer.base
    reported = set()
    for module in modules:
        for value in vars(module).values():
            members = value.values() if isinstance(value, dict) else value
            for each in members if isinstance(value, list | tuple | dict) else [value]:
                objects = each.objects if isinstance(each, Declaration) else ()
                # An account may be declared only to be named as a subject.
                left_out = [o for o in objects if o.key not in listed and not isinstance(o, Account)]
                if left_out and left_out[0].origin.file in files and left_out[0].key not in reported:
                    reported.add(left_out[0].key)
                    message, remedy = (
                        "it is declared, but not in the policy",
                        "List it in Policy(...), or delete it.",
                    )
                    yield Problem(message, remedy, left_out[0].origin, str(left_out[0].key))


def _unimported(entry: Path, files: set[str]) -> Iterator[Problem]:
    for file in sorted(entry.parent.rglob("*.py")) if entry.name == "__init__.py" else ():
        if str(file) not in files and not file.name.startswith(("test_", "conftest", "__main__", ".")):
            message = "the policy never imports this module, so nothing in it is rendered"
            yield Problem(message, "Import it and list what it declares, or delete it.", WholeFile(str(file)))
