"""The optional configuration: `rbacgen.toml`, or `[tool.rbacgen]` in `pyproject.toml`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.schemas import validator
from rbacgen.support.disk import decode_exactly, read_bytes
from rbacgen.support.text import did_you_mean, one_or_more


@dataclass(frozen=True, slots=True)
class Config:
    root: Path
    file: Path | None
    policy: Path
    fixtures: Path
    lint: Mapping[str, Any] = field(default_factory=dict)
    table: Mapping[str, Any] = field(default_factory=dict)
    """All of it, checked against `schemas/config.json`. Each area reads its own keys."""
    text: str = field(default="", repr=False)
    install: str = ""
    """The `[install.NAME]` whose keys have been laid over the project's."""

    @property
    def installs(self) -> tuple[Config, ...]:
        """What is checked apart from the rest: each `[install.NAME]`, or else the project itself."""
        names = () if self.install else self.table.get("install", ())
        return tuple(map(self.of_install, names)) or (self,)

    def of_install(self, name: str) -> Config:
        """An install adds to the project's expectations and `[helm]` keys, and replaces its other keys."""
        installs = self.table.get("install", {})
        if name not in installs:
            otherwise = f"There are {', '.join(installs)}." if installs else "Leave out --install."
            raise RbacgenError(f"there is no install {name}", did_you_mean(name, installs, otherwise))
        own = installs[name]
        helm = {**self.table.get("helm", {}), **own.get("helm", {})}
        expect = [*own.get("expect", ()), *self.table.get("expect", ())]
        table = {**self.table, **own, "helm": helm, "expect": expect}
        return replace(self, table=table, fixtures=self.fixtures / name, install=name)

    @property
    def sources(self) -> tuple[str, ...]:
        """`source`, as written. Its paths start from `root`."""
        return one_or_more(self.table.get("source", ()))

    @property
    def crds(self) -> tuple[Path, ...]:
        return tuple(self.root / each for each in one_or_more(self.table.get("crds", ())))

    @property
    def release(self) -> str | None:
        return self.table.get("release")

    def place(self, *path: str | int) -> Location:
        """Where a key stands, or else the nearest that holds it, as in `place("expect", 2, "when")`."""
        if self.file is None:
            return Location("")
        lines = _key_lines(self.text)
        path = self._as_written(path) if self.install else path
        path = ("tool", "rbacgen", *path) if self.file.name == "pyproject.toml" else path
        found = (lines[path[:end]] for end in range(len(path), 0, -1) if path[:end] in lines)
        return Location(str(self.file), next(found, 0))

    def _as_written(self, path: tuple[str | int, ...]) -> tuple[str | int, ...]:
        own = self.table["install"][self.install]
        match path:
            case ("expect", int(number), *rest) if number >= len(own.get("expect", ())):
                return ("expect", number - len(own.get("expect", ())), *rest)
            case ("helm", key, *_) if key not in own.get("helm", ()):
                return path
        return ("install", self.install, *path) if path and path[0] in own else path


def load_config(folder: Path | None = None, install: str = "") -> Config:
    """The configuration of a folder, by default the working one, or of one of its installs."""
    root = Path.cwd() if folder is None else folder.absolute()
    file = _file(root)
    config = _checked(root, file, _text(file) if file else "")
    return config.of_install(install) if install else config


@lru_cache(maxsize=4)
def _checked(root: Path, file: Path | None, text: str) -> Config:
    """A command asks for its configuration many times."""
    table = _table(file, text) if file else {}
    config = Config(root, file, root / "policy", root / "fixtures", {}, table, text)
    if table != {} and (problems := list(_problems(config))):
        raise RbacgenError.of(problems)
    policy, fixtures = (root / table.get(key, key) for key in ("policy", "fixtures"))
    return replace(config, policy=policy, fixtures=fixtures, lint=table.get("lint", {}))


def find_project(start: Path) -> Config:
    """The nearest project at or above a folder."""
    for folder in (start, *start.parents):
        config = load_config(folder)
        if config.file or (config.policy / "__init__.py").is_file():
            return config
    raise RbacgenError(
        f"there is no policy/ package and no rbacgen.toml in {start} or above it",
        "Run `rbacgen init`, or name the policy in rbacgen.toml.",
    )


def _file(root: Path) -> Path | None:
    own, shared = root / "rbacgen.toml", root / "pyproject.toml"
    is_shared = shared.is_file() and _table(shared, _text(shared)) is not None
    if not own.is_file():
        return shared if is_shared else None
    if is_shared:
        remedy = "Move all the settings into one of them."
        raise RbacgenError("pyproject.toml has [tool.rbacgen] as well", remedy, Location(str(own)))
    return own


@lru_cache(maxsize=4)
def _table(file: Path, text: str) -> Any:
    if file.name == "rbacgen.toml":
        return _parsed(file, text)
    tools = _parsed(file, text).get("tool") if "rbacgen" in text else None
    return tools.get("rbacgen") if isinstance(tools, dict) else None


def _text(file: Path) -> str:
    return decode_exactly(read_bytes(file), str(file))


def _parsed(file: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        place = Location(str(file), int(line[1]) if line else 0)
        raise RbacgenError(f"this is not TOML: {error}", "Correct it.", place) from None


@lru_cache(maxsize=4)
def _key_lines(text: str) -> Mapping[tuple[str | int, ...], int]:
    from rbacgen.config.lines import key_lines

    return key_lines(text)


def _problems(config: Config) -> Iterator[Diagnostic]:
    for key in ("source", "output") if isinstance(config.table, dict) and "install" in config.table else ():
        if key in config.table:
            message, remedy = f"{key} stands beside installs", "Move it into one [install.NAME]."
            yield Diagnostic(message, remedy, config.place(key), code="bad-config")
    for error in validator("config").iter_errors(config.table):
        path = list(error.absolute_path)
        names = [step for step in path if isinstance(step, str)]
        known = error.schema.get("properties") if isinstance(error.schema, Mapping) else None
        if error.validator == "additionalProperties" and known and isinstance(error.instance, dict):
            for key in sorted(error.instance.keys() - known):
                remedy = did_you_mean(key, known, f"The settings here are {', '.join(known)}.")
                message = f"unknown setting {'.'.join([*names, key])}"
                yield Diagnostic(message, remedy, config.place(*path, key), code="bad-config")
        else:
            remedy = "Correct it."
            if path[-1:] == ["release"] and "helm" not in path:
                remedy = 'Put it in quotes: release = "1.30".'
            elif (error.validator, error.validator_value) == ("type", "array"):
                remedy = 'Write a list, such as ["a", "b"].'
            message = f"{'.'.join(names) or 'rbacgen'}: {error.message}"
            yield Diagnostic(message, remedy, config.place(*path), code="bad-config")
