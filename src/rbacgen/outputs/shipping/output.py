"""One thing to render: the format, the place, and the flags that shape it."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any, NamedTuple

from rbacgen.config import Config
from rbacgen.errors import Location, RbacgenError
from rbacgen.outputs.render.layout import LAYOUTS, Layout
from rbacgen.sources.source import Options
from rbacgen.sources.specs import anchored
from rbacgen.support.text import one_or_more

FORMATS = ("yaml", "json", "helm", "helm-rules", "kustomize", "olm")
_WHOLE_CHART = ("use_release_namespace", "chart_name", "chart_version")


class Output(NamedTuple):
    """The flags of `rbacgen render`, and the keys of an `[[output]]`. With no `path`, the result is text."""

    path: str | os.PathLike[str] | None = None
    format: str = "yaml"
    layout: Layout | None = None
    namespace: str | None = None
    name_prefix: str = ""
    namespaced: tuple[str, ...] = ()
    cluster_scoped: tuple[str, ...] = ()
    use_release_namespace: bool = False
    chart_name: str | None = None
    chart_version: str | None = None
    template_only: bool = False
    values_path: str | None = None

    def refuse_misuse(self) -> None:
        """A flag that would have no effect is an error."""
        if self.format not in FORMATS:
            raise RbacgenError(f"{self.format!r} is no format", f"Choose one of {', '.join(FORMATS)}.")
        if self.layout not in (None, *LAYOUTS):
            raise RbacgenError(f"{self.layout!r} is no layout", f"Choose one of {', '.join(LAYOUTS)}.")
        # As when a shell variable is unset.
        for flag, value in (("--output", self.path), ("--namespace", self.namespace)):
            if value == "":
                raise RbacgenError(f"{flag} is empty", "Give it a value, or leave it out.")
        if not self.namespaced:
            self._refuse("needs --namespaced", "cluster_scoped")
        if self.path is None or self.format not in ("yaml", "kustomize"):
            self._refuse("needs -o DIR, and --format yaml or kustomize", "layout")
        self._refuse_helm_misuse()
        if self.path is None and self.format == "olm":
            raise RbacgenError("--format olm changes an existing ClusterServiceVersion", "Add -o FILE.")
        if self.path is None and self.format in ("helm", "kustomize") and not self.template_only:
            raise RbacgenError(f"--format {self.format} writes a folder", "Add -o DIR.")
        if self.path is not None and self.format != "olm" and os.path.isfile(self.path):  # noqa: PTH113
            raise RbacgenError("it is a file", "Name a folder to write into.", Location(str(self.path)))

    def _refuse_helm_misuse(self) -> None:
        if self.format == "helm-rules":
            reason = "does not apply to helm-rules, as the chart keeps its own names and bindings"
            others = ("use_release_namespace", "chart_version", "template_only")
            self._refuse(reason, "namespace", "name_prefix", "namespaced", *others)
        elif self.format != "helm":
            self._refuse("needs --format helm", *_WHOLE_CHART, "template_only", "values_path")
        else:
            pipe = "rbacgen render --namespaced A,B | rbacgen render - --format helm -o DIR"
            remedy = f"For a chart of one, run: {pipe}"
            self._refuse("works on one setting, and a chart has many", "namespaced", remedy=remedy)
            if self.template_only:
                reason = "goes into files that --template-only omits"
                self._refuse(reason, *_WHOLE_CHART, "namespace", "name_prefix")
            else:
                self._refuse("needs --template-only", "values_path")

    def _refuse(self, reason: str, *names: str, remedy: str = "") -> None:
        for name in names:
            if getattr(self, name):
                raise RbacgenError(f"--{name.replace('_', '-')} {reason}", remedy)


class ConfiguredOutput(NamedTuple):
    name: str
    """Its `path`, as written."""
    output: Output
    specs: tuple[str, ...]
    """Empty for the project's source."""
    options: Options
    place: Location


def configured_outputs(config: Config, options: Options) -> list[ConfiguredOutput]:
    found = []
    for index, table in enumerate(config.table.get("output", ())):
        place = config.place("output", index)
        fields: dict[str, Any] = {
            key: tuple(each) if isinstance(each, list) else each for key, each in table.items()
        }
        sources, gates = fields.pop("source", ()), fields.pop("feature_gates", "")
        chosen = replace(options, release=fields.pop("release", None), feature_gates=gates)
        output = Output(**fields | {"path": config.root / table["path"]})
        try:
            output.refuse_misuse()
            specs = tuple(anchored(s, config.root) for s in one_or_more(sources))
        except RbacgenError as error:
            raise located(error, place) from None
        found.append(ConfiguredOutput(table["path"], output, specs, chosen, place))
    return found


def located(error: RbacgenError, place: Location) -> RbacgenError:
    """A fault that has no place of its own is that of the table."""
    return RbacgenError.of(each if each.place else each._replace(place=place) for each in error.problems)
