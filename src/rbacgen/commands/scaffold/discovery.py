"""Choose what to put under test, by loading what a repository has."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from rbacgen.analyses.proofs.agreement import likeness
from rbacgen.commands.scaffold.candidates import Candidates, candidates, is_plain
from rbacgen.commands.scaffold.values import needed_values
from rbacgen.errors import Diagnostic, RbacgenError
from rbacgen.model.objects import Key
from rbacgen.sources.gitops.discovery import gitops_sources
from rbacgen.sources.source import Options
from rbacgen.sources.specs import anchored, parse_spec
from rbacgen.sources.views import View, view
from rbacgen.support.text import listed

_MOST_TRIED = 20
_ALIKE = 0.5
"""Two forms are taken for one program if the one under test has this share of the other's permissions."""


@dataclass
class Install:
    """Sources are as the configuration writes them."""

    sources: Sequence[str]
    view: View | None = None
    needed: dict[str, str] = field(default_factory=dict)
    """The values that its chart cannot be read without, each with what Helm said."""
    agrees_with: list[str] = field(default_factory=list)
    name: str = ""
    values: Sequence[str] = ()
    """Its values files. The last is to be filled in, if any values are needed."""


class Discovery:
    def __init__(self, root: Path, values: Sequence[str] = ()) -> None:
        self._root = root
        self._values = values
        self._options = Options(project=root, values=tuple(str(root / each) for each in values))
        self.installs: list[Install] = []
        self.others: list[str] = []
        """Found too, and left out."""
        self.failures: list[Diagnostic] = []

    def take(self, sources: Sequence[str]) -> None:
        """The sources that the user named, which are installed together."""
        self.installs = [self._loaded(sources)]
        self._name()

    def search(self) -> None:
        """What is deployed comes first, and then charts. No other form stands in for one that fails."""
        found = candidates(self._root)
        self.installs = [each for spec in gitops_sources(self._root) for each in self._tried([spec])]
        if self.installs:
            files = {item.origin.file for each in self.installs if each.view for item in each.view.own}
            folders = {f"helm:{folder}" for file in files for folder in PurePosixPath(file).parents}
            self.others = [chart for chart in found.charts if chart not in folders]
        elif not self.failures:
            self._search_forms(found)
        if self.failures and not self.installs:
            remedy = "Mend that, name a source with -f, or start a Python policy with --python."
            raise RbacgenError.of([*self.failures, Diagnostic("what was found cannot be read", remedy)])
        self._name()

    def search_beside(self, named: Sequence[str]) -> None:
        """The charts that a configuration of charts lacks, as after a first run that could not read them."""
        specs = list(map(parse_spec, named))
        if all(each.kind == "helm" for each in specs):
            known = {PurePosixPath(each.location) for each in specs}
            charts = candidates(self._root).charts
            lacking = [each for each in charts if PurePosixPath(parse_spec(each).location) not in known]
            self.others = [each for each in lacking if len(charts) > _MOST_TRIED or self._tried([each])]

    def _search_forms(self, found: Candidates) -> None:
        if len(found.charts) > _MOST_TRIED:
            remedy = "Name one with -f, and add the others to the configuration as [install.NAME]."
            raise RbacgenError(f"there are too many charts to choose for you: {listed(found.charts)}", remedy)
        self.installs = [each for chart in found.charts for each in self._tried([chart])]
        kinds = (self._first(found.kustomizations), self._plain(found.manifests), self._first(found.markers))
        for forms in kinds:
            if self.failures and not self.installs:
                break
            self._add(list(forms))

    def _name(self) -> None:
        """After its folder or, where that does not tell it from another, its whole path."""
        paths = [PurePosixPath(parse_spec(each.sources[0]).location) for each in self.installs]
        for each, path in zip(self.installs, paths, strict=True):
            is_unique = sum(other.name == path.name for other in paths) == 1
            words = re.findall(r"[A-Za-z0-9]+", path.name if is_unique else str(path))
            each.name = "-".join(words) or "chart"
            while sum(other.name.lower() == each.name.lower() for other in self.installs) > 1:
                each.name += "-2"
            blank = f"rbacgen-values-{each.name}.yaml" if len(paths) > 1 else "rbacgen-values.yaml"
            each.values = [*self._values, *([blank] if each.needed else [])]

    def _add(self, forms: Sequence[Install]) -> None:
        """Forms of one kind. They are the source if there is none yet, and else may be its twins."""
        if not self.installs:
            seen: set[Key] = set()
            chosen: list[str] = []
            for form in forms:
                # Those that define the same objects are alternatives, as for different clouds.
                keys = {item.key for item in form.view.own_conditional} if form.view else set()
                (chosen if seen.isdisjoint(keys) else self.others).extend(form.sources)
                seen |= keys
            self.installs = [Install(chosen, self._view(chosen))] if chosen else []
            return
        pairs = [(likeness(f.view, i.view), f, i) for f in forms for i in self.installs if f.view and i.view]
        best = max(pairs, key=lambda each: each[0], default=None)
        twin = best[1] if best and best[0] >= _ALIKE else None
        if best and twin:
            best[2].agrees_with += twin.sources
        self.others += (spec for form in forms if form is not twin for spec in form.sources)

    def _first(self, specs: Sequence[str]) -> Iterator[Install]:
        """Kustomizations build on each other, so a second one would mostly repeat the first."""
        for spec in specs[:_MOST_TRIED]:
            if found := self._tried([spec]):
                yield from found
                return

    def _plain(self, files: Sequence[str], depth: int = 1) -> Iterator[Install]:
        """Whole folders where they can be read as one, so that a file which is added later counts too."""
        below: dict[str, list[str]] = {}
        for file in files:
            below.setdefault("/".join(PurePosixPath(file).parts[:depth]), []).append(file)
        for path, inside in below.items():
            # A bare word may be a kind of source.
            spec = f"./{path}" if parse_spec(path).kind != "path" else path
            if inside == [path] or (is_plain(self._root / path) and not self._has_alternatives(spec)):
                yield from self._tried([spec])
            else:
                yield from self._plain(inside, depth + 1)

    def _has_alternatives(self, folder: str) -> bool:
        try:
            self._view([folder])
        except RbacgenError as error:
            return any(each.code == "defined-twice" for each in error.problems)
        return False

    def _tried(self, sources: Sequence[str]) -> list[Install]:
        try:
            return [self._loaded(sources)]
        except RbacgenError as error:
            # A chart of Argo CD's Applications may render none until it is given values.
            fault = error.problems[0]
            if fault.code != "empty-source" and not fault.message.startswith("it holds no Application"):
                self.failures.append(fault._replace(object=" ".join(sources)))
            return []

    def _loaded(self, sources: Sequence[str]) -> Install:
        try:
            return Install(sources, self._view(sources))
        except RbacgenError as error:
            charts = [spec.location for spec in map(parse_spec, sources) if spec.kind == "helm"]
            load = partial(self._view, sources)
            needed, seen = needed_values(self._root / charts[0], error, load) if charts else ({}, None)
            if needed:
                return Install(sources, seen, needed)
            raise

    def _view(self, sources: Sequence[str], *values: str) -> View:
        options = replace(self._options, values=(*self._options.values, *values))
        seen = view([anchored(each, self._root) for each in sources], options)
        _ = seen.own  # It stops at objects that the server would refuse.
        return seen
