"""A chart as Helm presents it to its templates. Helm is asked, so its rules for values and subcharts hold."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from rbacgen.errors import Location, RbacgenError
from rbacgen.sources.helm.chart import METADATA, dependencies, metadata, write_chart
from rbacgen.sources.helm.program import Helm, Outcome, refusal
from rbacgen.sources.helm.sprig import STEADY, with_floats
from rbacgen.sources.helm.syntax import Template, TemplateSyntaxError
from rbacgen.support.disk import decode, read_bytes
from rbacgen.support.programs import temporary_folder

_PROBE = """\
probe: {{ dict "folder" %s "base" .Template.BasePath "chart" .Chart "values" .Values \
"apis" .Capabilities.APIVersions "helm" .Capabilities.HelmVersion | toJson | b64enc }}"""
_SWITCH = re.compile(rb"""(?m)(^[ \t-]*|[{,]\s*)["']?(condition|tags)["']?:""")
_STEADYING = {
    **dict.fromkeys(STEADY, 'include "rbacgen.x"'),
    "randNumeric": 'include "rbacgen.1"',
    "uuidv4": f'(print "{STEADY["uuidv4"]()}")',
}
_STEADY_HELPERS = "".join(
    f'{{{{ define "rbacgen.{e}" }}}}{{{{ repeat (int .) "{e}" }}}}{{{{ end }}}}' for e in "x1"
)


@dataclass(eq=False)
class Chart:
    """A chart in one place of the tree. A dependency with two aliases is two of these."""

    folder: str
    """Where its files are, below the top chart: empty, or as `charts/redis/`."""
    name: str
    """How Helm's names for its templates begin, as `app/charts/cache`."""
    facts: dict[str, Any]
    """`.Chart`"""
    files: dict[str, bytes]

    @property
    def prefix(self) -> tuple[str, ...]:
        """Where its values are, among those of the top chart."""
        return tuple(self.name.split("/")[2::2])

    def entry(self, subchart: Chart) -> dict[str, Any]:
        """How it lists one of its dependencies."""
        listed = dependencies(self.files)
        return next((e for e in listed if (e.get("alias") or e.get("name")) == subchart.prefix[-1]), {})


class Installation:
    """It keeps all that Helm needs, as the files of a revision are gone once it is loaded."""

    def __init__(self, helm: Helm, files: Mapping[str, bytes], location: str) -> None:
        self.helm, self.files, self.location = helm._replace(values=()), files, location
        self._given = {
            f"{at}-{Path(each).name}": read_bytes(Path(each)) for at, each in enumerate(helm.values)
        }
        self._templates: dict[str, Template] = {}
        self._probes: dict[str, list[dict[str, Any]]] = {}

    def in_namespace(self, namespace: str) -> Installation:
        moved = copy(self)
        moved.helm = self.helm._replace(namespace=namespace)
        return moved

    def file(self, path: str) -> str:
        """Where the user finds it."""
        return f"{self.location}/{path}".removeprefix("./")

    def template(self, path: str) -> Template:
        if path not in self._templates:
            try:
                self._templates[path] = Template(path, decode(self.files[path]))
            except TemplateSyntaxError as error:
                message = f"this template cannot be read: {error}"
                raise RbacgenError(message, "Run `helm lint`.", Location(self.file(path))) from None
        return self._templates[path]

    def render(
        self, values: Mapping[str, Any], flags: Sequence[str] = (), files: Mapping[str, bytes] | None = None
    ) -> Outcome:
        with temporary_folder() as folder:
            given = {**self._given, "more.json": json.dumps(values).encode()}
            write_chart(folder / "values", given)
            chart = write_chart(folder / "chart", files or self._steady_files)
            return self.helm.template(chart, [folder / "values" / name for name in given], flags)

    @cached_property
    def _steady_files(self) -> dict[str, bytes]:
        """The chart with nothing random in it."""
        files = {name: data for name, data in self.files.items() if not name.endswith(".md") or "/" in name}
        for path in (e for e in files if "templates/" in e and re.search(b"rand|uuidv4", files[e])):
            try:
                template = self.template(path)
            except RbacgenError:
                continue
            text, words = template.text, (each for command in template.commands for each in command)
            for word in sorted(
                (e for e in words if e.kind == "word" and e.text in STEADY), key=lambda e: -e.start
            ):
                text = text[: word.start] + _STEADYING[word.text] + text[word.end :]
            files[path] = text.encode()
        return files | {"templates/_rbacgen-steady-names.tpl": _STEADY_HELPERS.encode()}

    def _probed(self, values: Mapping[str, Any], all_on: bool) -> list[dict[str, Any]]:
        """A copy whose only templates print what they are given."""
        files = {}
        for path, data in self.files.items():
            name, folder = PurePosixPath(path).name, path.removesuffix(PurePosixPath(path).name)
            if re.fullmatch(r"(charts/[^/]+/)*", folder) and name in (*METADATA, "values.yaml"):
                is_listing = all_on and name in METADATA and metadata(data).get("dependencies")
                data = _SWITCH.sub(rb"\1no-\2:", data) if is_listing else data
                files[path] = re.sub(rb"(?m)^type:.*", b"", data) if name == METADATA[0] else data
                files[f"{folder}templates/probe.yaml"] = (_PROBE % json.dumps(folder)).encode()
        if (key := repr((files, values))) not in self._probes:
            if not (outcome := self.render(values, files=files)).succeeded:
                raise refusal(outcome, self.location)
            found = [base64.b64decode(each) for each in re.findall(r"(?m)^probe: ?(.*)", outcome.output)]
            if not all(found):
                remedy = "Look for a value that JSON cannot hold, such as .inf."
                raise RbacgenError("Helm cannot give its values as JSON", remedy, Location(self.location))
            self._probes[key] = sorted(map(json.loads, found), key=lambda each: each["base"].count("/"))
        return self._probes[key]

    def values(self, more: Mapping[str, Any] | None = None, all_on: bool = False) -> dict[str, Any]:
        """As the top chart's templates see them."""
        return dict(with_floats(self._probed(more or {}, all_on)[0]["values"]))

    @property
    def capabilities(self) -> dict[str, Any]:
        return self._probed({}, True)[0]

    @cached_property
    def charts(self) -> list[Chart]:
        """Each before its subcharts, whether they are on or off."""
        return [
            Chart(
                each["folder"],
                each["base"].removesuffix("/templates"),
                _facts(each["chart"]),
                dict(self._own(each["folder"])),
            )
            for each in self._probed({}, True)
        ]

    def _own(self, folder: str) -> Iterator[tuple[str, bytes]]:
        inside = (
            (path.removeprefix(folder), data) for path, data in self.files.items() if path.startswith(folder)
        )
        return ((path, data) for path, data in inside if not path.startswith("charts/"))


def _facts(chart: Mapping[str, Any]) -> dict[str, Any]:
    """With the names of Go's fields."""
    found = {("APIVersion" if k == "apiVersion" else k[0].upper() + k[1:]): v for k, v in chart.items()}
    for key in ("Dependencies", "Maintainers"):
        found[key] = list(map(_facts, found.get(key) or ()))
    return dict.fromkeys(("AppVersion", "Description", "Home", "Icon", "KubeVersion", "Alias"), "") | found
