"""Origins without absolute paths, so that a report gives no folder away and is the same in any checkout."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from rbacgen.errors import Place
from rbacgen.model.conditions import ALWAYS
from rbacgen.model.origin import NOWHERE, Origin
from rbacgen.outputs.report.records import Provenance
from rbacgen.sources.source import Source


class Places:
    """Names files from the working folder, and any others from the folder that a source's files share."""

    def __init__(self, sources: Iterable[Source]) -> None:
        here = Path.cwd()
        self._names = {here: ""} if here.name else {}
        bootstrap = find_spec("rbacgen.bootstrap")
        if bootstrap and bootstrap.origin and (folder := Path(bootstrap.origin).parent).parent != here:
            self._names[folder] = "rbacgen/bootstrap/"
        for files in map(_files, sources):
            folders = {Path(folder) for folder in {file.rpartition(os.sep)[0] for file in files}}
            outside = [f for f in folders if f.is_absolute() and not any(map(f.is_relative_to, self._names))]
            if outside:
                shared = Path(os.path.commonpath(outside))
                self._names |= {each: f"{each.name}/" for each in ([shared] if shared.name else outside)}
        prefixes = sorted((re.escape(str(folder)) for folder in self._names), key=len, reverse=True)
        self._folder = re.compile(rf"(?<![\w./\\-])({'|'.join(prefixes) or '(?!)'})[/\\]")
        self._files: dict[str, str] = {}

    def within(self, text: str) -> str:
        """The text, with the paths in it shortened."""
        return self._folder.sub(lambda found: self._names[Path(found[1])], text)

    @staticmethod
    def source(name: str) -> str:
        """A source's name, with only the last part of an absolute path."""
        kind = found[0] if (found := re.match("[a-z]{2,}:", name)) else ""
        path = Path(name.removeprefix(kind))
        return kind + path.name if path.is_absolute() else "stdin" if name == "-" else name

    def of(self, place: Place | None) -> Provenance:
        origin = place if isinstance(place, Origin) else Origin(place.file, place.line) if place else NOWHERE
        if origin.file not in self._files:
            self._files[origin.file] = self.within(origin.file).replace(os.sep, "/")
        condition = "" if origin.declared is ALWAYS else str(origin.declared)
        deployer = self.within(origin.deployer.name) if origin.deployer else ""
        return Provenance(self._files[origin.file], origin.line, condition, origin.reason, deployer)


def _files(source: Source) -> Iterator[str]:
    yield from (each.place.file for each in (*source.problems, *source.diagnostics) if each.place)
    rbac = source.conditional
    rules = (rule for role in rbac.roles for rule in role.rules)
    parts = (*rbac.space.gates, *rbac, *rules, *rbac.facts, *([source.policy] if source.policy else ()))
    yield from (each.origin.file for each in parts)
