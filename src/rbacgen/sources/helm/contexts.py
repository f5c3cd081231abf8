"""Evaluates every template of a chart and its subcharts, in Helm's order and with what Helm gives each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any

from rbacgen.errors import digest_of
from rbacgen.model.gates import Gate
from rbacgen.model.origin import Origin
from rbacgen.model.value_tests import Test, ValuePath, value_at
from rbacgen.sources.helm.chart import METADATA, metadata
from rbacgen.sources.helm.evaluation import Evaluation, Helper, Refusal
from rbacgen.sources.helm.functions import call
from rbacgen.sources.helm.installation import Chart, Installation
from rbacgen.sources.helm.logic import FALSE, TRUE, When, some
from rbacgen.sources.helm.terms import Box, Call, Files, Ref, Table, either, flag
from rbacgen.sources.helm.values import Configured, Values

Overlays = Mapping[str, Mapping[str, Any]]
"""The gates under [helm], with the values that each sets."""
_NO_FILES = (*METADATA, "Chart.lock", "values.yaml", "values.schema.json")


def configured(installation: Installation, fixed: Sequence[ValuePath]) -> Configured:
    """A subchart that is off has the values that it would have if it were on."""
    values, all_on = installation.values(), installation.values(all_on=True)
    for chart in installation.charts[1:]:
        above = value_at(values, chart.prefix[:-1])
        above[chart.prefix[-1]] = laid_over(value_at(all_on, chart.prefix), above.get(chart.prefix[-1]) or {})
    versions = {str(e.facts[key]) for e in installation.charts for key in ("Version", "AppVersion")}
    found = Configured(
        values,
        int(installation.helm.kube_version.split(".")[1]),
        frozenset(installation.capabilities["apis"]),
        fixed,
        installation.file("values.yaml"),
        sorted((each for each in versions if "." in each), key=lambda each: (-len(each), each)),
    )
    read = (e for e in sorted(installation.files.items()) if not e[0].endswith((*_NO_FILES, ".md")))
    texts = (found.without_versions(data.decode(errors="replace")) for _, data in read)
    return found._replace(digest=digest_of([found.without_versions(repr(values)), *texts]))


def laid_over(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: laid_over(below.get(key), each) for key, each in above.items()}


def leaves(overlay: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, Any]]:
    if isinstance(overlay, dict) and overlay:
        for key, value in overlay.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, overlay


class Contexts:
    def __init__(self, installation: Installation, values: Values, overlays: Overlays) -> None:
        self._installation, self._values = installation, values
        self._helpers: dict[str, list[Helper]] = defaultdict(list)
        self.terms = Evaluation(values, self._helpers)
        root = values.at(())
        self.gates: dict[str, When] = {}
        for name, overlay in overlays.items():
            gate = Gate(name, default=False, description=", ".join(_set(overlay)))
            object.__setattr__(gate, "origin", Origin(values.configured.file))
            self.gates[name] = values.logic.add(gate)
            root = self._overlaid(root, overlay, self.gates[name])
        for (one, mine), (other, theirs) in combinations(
            ((n, dict(leaves(o))) for n, o in overlays.items()), 2
        ):
            if mine.keys() == theirs.keys() and mine != theirs:
                self.terms.refusals.append(Refusal(self.gates[one] & self.gates[other]))
        self._root = root
        self.is_on: dict[Chart, When] = {}
        self._contexts: dict[tuple[str, ...], tuple[Chart, Box]] = {}
        for chart in installation.charts:
            self._add(chart)

    def _overlaid(self, value: Any, overlay: Any, gate: When) -> Any:
        if not (isinstance(overlay, dict) and overlay):
            return either(gate, overlay, value)
        entries = {
            key: (
                gate.ite(FALSE if each is None else TRUE, self.terms.has_key(value, key, is_asked=False)),
                self._overlaid(self.terms.get(value, key), each, gate),
            )
            for key, each in overlay.items()
        }
        return Table(entries, value)

    def _add(self, chart: Chart) -> None:
        terms, helm = self.terms, self._installation.helm
        if chart.prefix:
            parent, outer = self._contexts[chart.prefix[:-1]]
            self.is_on[chart] = self.is_on[parent] & self._switched(parent, parent.entry(chart))
            given = terms.member(terms.member(outer, "Values"), chart.prefix[-1])
            given = given if isinstance(given, Box) else Box(given)
            shared = terms.frozen(terms.member(terms.member(outer, "Values"), "global"))
            given.children["global"] = Box(
                self._global(shared, (*parent.prefix, "global"), (*chart.prefix, "global"))
            )
            given.written["global"], given.is_changed = TRUE, True
        else:
            self.is_on[chart], given = TRUE, Box(self._root)
        upgrade = self._values.atom(Test(function="upgrade"))
        release = {
            "Name": helm.release_name,
            "Namespace": helm.namespace,
            "Service": "Helm",
            "IsUpgrade": flag(upgrade),
            "IsInstall": flag(~upgrade),
            "Revision": either(upgrade, Call("lookup", ("revision",)), 1),
        }
        version = self._installation.capabilities["helm"]
        capabilities = {
            **{name: Call("cluster", (name,)) for name in ("KubeVersion", "APIVersions")},
            "HelmVersion": {"Version": version.get("version"), "GoVersion": version.get("go_version")},
        }
        files = {
            p: data
            for p, data in chart.files.items()
            if p not in _NO_FILES and not p.startswith("templates/")
        }
        parts = {
            "Values": given,
            "Chart": chart.facts | {"IsRoot": not chart.prefix},
            "Release": Table({key: (TRUE, each) for key, each in release.items()}),
            "Capabilities": Table({key: (TRUE, each) for key, each in capabilities.items()}),
            "Files": Files(files),
            "Subcharts": Box({}),
        }
        context = call(terms, "dict", [each for pair in parts.items() for each in pair])
        self._contexts[chart.prefix] = chart, context
        if chart.prefix:
            terms.write(terms.member(outer, "Subcharts"), chart.prefix[-1], context, when=self.is_on[chart])
        if wanted := chart.facts["KubeVersion"] if not chart.prefix else "":
            fits = call(terms, "semverCompare", [wanted, Call("cluster", ("KubeVersion.Version",))])
            terms.refusals.append(Refusal(~terms.truthy(fits)))

    def _global(self, shared: Any, above: ValuePath, own: ValuePath) -> Any:
        """A global is the parent's value, unless only the subchart gives it a default."""
        theirs, mine = (value_at(self._values.configured.values, each) for each in (above, own))
        if theirs == mine or not (isinstance(mine, dict) and isinstance(theirs, dict | None)):
            return shared if theirs == mine or theirs is not None else self._values.at(own)
        differing = (key for key in mine if mine[key] != (theirs or {}).get(key))
        inner = {k: self._global(self.terms.get(shared, k), (*above, k), (*own, k)) for k in differing}
        return Table({key: (TRUE, each) for key, each in inner.items()}, shared)

    def _switched(self, parent: Chart, entry: Mapping[str, Any]) -> When:
        """The first of its conditions that is a boolean decides. Otherwise its tags do."""
        tags = [self._boolean(("tags", str(each))) for each in entry.get("tags") or ()]
        is_on = some(true for true, _ in tags) | ~some(false for _, false in tags)
        for condition in reversed(list(filter(None, str(entry.get("condition") or "").strip().split(",")))):
            true, false = self._boolean((*parent.prefix, *condition.split(".")))
            is_on = true | (is_on & ~false)
        return is_on

    def _boolean(self, path: ValuePath) -> tuple[When, When]:
        value = self._root
        for key in path:
            value = self.terms.get(value, key)
        if isinstance(value, Ref) and value.default is None:
            self._values.samples[value.path] = True
            return self.terms.truthy(value), self.terms.equal(value, False)
        return self.terms.equal(value, True), self.terms.equal(value, False)

    def texts(self, word: bytes = b"") -> list[tuple[str, Helper, Any]]:
        """What each template that has this word prints, with Helm's name for it."""
        installation = self._installation
        found = [
            (f"{chart.name}/{path}", chart, path)
            for chart in installation.charts
            for path in chart.files
            if path.startswith("templates/") and (_is_partial(path) or not _is_library(chart))
        ]
        found.sort(key=lambda each: (each[0].count("/"), each[0]))
        for name, chart, path in found:
            template, file = (
                installation.template(chart.folder + path),
                installation.file(chart.folder + path),
            )
            for known, body in ((name, template.body), *template.defines.items()):
                is_empty = all(each.kind == "text" and not each.text.strip() for each in body)
                helpers = self._helpers[known]
                helpers.append(Helper(self.is_on[chart], file, body))
                helpers[:] = helpers if is_empty else sorted(helpers, key=lambda each: not each.body)
        texts = []
        for name, chart, path in reversed(found):
            if not _is_partial(path) and word in chart.files[path]:
                context, helper = self._contexts[chart.prefix][1], self._helpers[name][0]
                self.terms.reached = TRUE
                self.terms.write(context, "Template", {"Name": name, "BasePath": f"{chart.name}/templates"})
                texts.append((name, helper, self.terms.template(helper, context)))
        return sorted((each for each in texts if not each[0].endswith("NOTES.txt")), key=lambda each: each[0])


def _set(overlay: Any) -> Iterator[str]:
    return (str(Test(path, "==", value)) for path, value in leaves(overlay) if path)


def _is_partial(path: str) -> bool:
    return PurePosixPath(path).name.startswith("_")


def _is_library(chart: Chart) -> bool:
    return metadata(chart.files.get(METADATA[0], b"")).get("type") == "library"
