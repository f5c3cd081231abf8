"""The Applications that an ApplicationSet makes, from the generators that need no cluster."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rbacgen.errors import Location, RbacgenError
from rbacgen.sources.gitops.argocd import GROUP, folder_in
from rbacgen.sources.gitops.jobs import (
    MAX_DEPLOYERS,
    Job,
    Manifest,
    UnreadError,
    mappings,
    merged,
    text,
    texts,
    values_in,
)
from rbacgen.sources.gitops.repository import glob, shown, text_of
from rbacgen.sources.gitops.unknowns import scalars
from rbacgen.sources.helm import program
from rbacgen.sources.read.convert import selector_of
from rbacgen.sources.read.derived import derived, entries, mapping_at
from rbacgen.sources.read.documents import documents

APPLICATION_SET = (GROUP, "ApplicationSet")
Parameters = dict[str, Any]
_FIELD = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_GO_FIELD = re.compile(r"\{\{\s*\.(\w+(?:\.\w+)*)\s*\}\}")


def follow_set(job: Job) -> None:
    spec = job.deployer.spec
    for generator in mappings(spec, "generators"):
        try:
            rows = _rows(job, generator)
            own = next(
                (mapping_at(each, "template") for each in generator.values() if mapping_at(each, "template")),
                {},
            )
            template = derived(mapping_at(spec, "template"), merged(mapping_at(spec, "template"), _said(own)))
            for made, patch in _filled(job, [template, text(spec, "templatePatch")], rows):
                if patch:
                    made = derived(
                        made, merged(made, values_in(patch, job.deployer.place("spec", "templatePatch")))
                    )
                metadata = {**mapping_at(made, "metadata"), "namespace": job.deployer.key.namespace}
                fields = {
                    **made,
                    "apiVersion": f"{GROUP}/v1alpha1",
                    "kind": "Application",
                    "metadata": metadata,
                }
                job.manifests.append(Manifest(derived(made, fields), job.deployer.file))
        except UnreadError as unread:
            job.give_up(unread)


def _said(template: Mapping[str, Any]) -> dict[str, Any]:
    """A generator's own template must give empty fields, which replace nothing."""
    return {
        key: _said(value) if isinstance(value, dict) else value for key, value in template.items() if value
    }


def _rows(job: Job, generator: Mapping[str, Any]) -> list[Parameters]:
    place = Location(job.deployer.file, getattr(generator, "line", 0))
    kind = next((each for each in generator if each != "selector"), "")
    settings, inner = mapping_at(generator, kind), mappings(generator, kind, "generators")
    if kind == "list":
        more = (
            each for e in documents(text(settings, "elementsYaml"), place.file) for each in entries(e.data)
        )
        rows = [dict(each) for each in (*mappings(settings, "elements"), *more) if isinstance(each, dict)]
    elif kind == "git":
        rows = list(_of_git(job, settings, place))
    elif kind == "matrix" and len(inner) == 2:
        firsts, rows = _rows(job, inner[0]), []
        for first, second in zip(firsts, _filled(job, inner[1], firsts), strict=True):
            rows += (merged(each, first) for each in _rows(job, second))
            if len(rows) > MAX_DEPLOYERS:
                raise RbacgenError(
                    f"it makes more than the limit of {MAX_DEPLOYERS:,} Applications", "Split it.", place
                )
    elif kind == "merge" and inner:
        keys, rows = texts(settings, "mergeKeys"), _rows(job, inner[0])
        for other in inner[1:]:
            by_key = {tuple(map(_flat(each).get, keys)): each for each in _rows(job, other)}
            rows = [merged(each, by_key.get(tuple(map(_flat(each).get, keys)), {})) for each in rows]
    else:
        remedy = "Write its results out in a list generator, or check each cluster itself."
        raise UnreadError(
            f"its {kind} generator needs a cluster or a service", remedy, place, _template_digest(job)
        )
    selector = selector_of(mapping_at(generator, "selector"), place)
    return [each for each in rows if selector.selects(tuple(_flat(each).items()))]


def _template_digest(job: Job) -> list[str]:
    """Of what the template deploys from this repository, as far as its paths are fixed."""
    spec, place, top = (
        mapping_at(job.deployer.spec, "template", "spec"),
        job.deployer.place(),
        job.repository.top,
    )
    paths = (text(each, "path") for each in (*mappings(spec, "source"), *mappings(spec, "sources")))
    folders = (
        job.repository.inside(top, re.sub(r"[^/]*\{\{.*", "", each).lstrip("/"), place)
        for each in paths
        if each
    )
    return [
        job.repository.digest(each, place, ("yaml", "yml", "json", "tpl"))
        for each in folders
        if each.is_dir()
    ]


def _of_git(job: Job, settings: Mapping[str, Any], place: Location) -> Iterator[Parameters]:
    top = folder_in(job, text(settings, "repoURL"), text(settings, "revision"), "", place)
    files, patterns = (
        job.repository.all_files,
        mappings(settings, "directories") or mappings(settings, "files"),
    )
    of_files = not settings.get("directories")

    def matches(path: str, *, exclude: bool) -> bool:
        chosen = (text(each, "path") for each in patterns if bool(each.get("exclude")) == exclude)
        # For files any star passes a slash, and for folders none does.
        globs = (each if of_files else re.sub(r"\*+", "*", each) for each in chosen)
        return any(glob(each, star_takes_slashes=of_files).fullmatch(path) for each in globs)

    folders = {file[: slash.start()] for file in files for slash in re.finditer("/", file)}
    for path in files if of_files else sorted(each for each in folders if "/." not in f"/{each}"):
        if matches(path, exclude=False) and not matches(path, exclude=True):
            contents: list[Any] = [{}]
            if of_files:
                file = job.repository.inside(top, path, place)
                contents = [
                    each for e in documents(text_of(file), shown(file)) for each in entries(e.data)
                ] or [{}]
            for content in contents:
                row = merged(
                    mapping_at(content), _of_path(job, path, of_files, text(settings, "pathParamPrefix"))
                )
                values = mapping_at(settings, "values")
                yield merged(row, {"values": _filled(job, values, [row])[0]}) if values else row


def _of_path(job: Job, path: str, is_file: bool, prefix: str) -> Parameters:
    folder, file = (posixpath.dirname(path) or ".", posixpath.basename(path)) if is_file else (path, "")
    names = {"basename": posixpath.basename(folder)} | ({"filename": file} if is_file else {})
    names |= {
        f"{key}Normalized": re.sub("[^a-z0-9.-]", "-", name.lower()).strip("-.")
        for key, name in names.items()
    }
    found: Parameters = {"path": {**names, "path": folder, "segments": folder.split("/")}}
    if not job.deployer.spec.get("goTemplate"):
        found = {"path": folder} | {f"path.{key}": name for key, name in names.items()}
        found |= {f"path[{index}]": each for index, each in enumerate(folder.split("/"))}
    return {prefix: found} if prefix else found


def _flat(row: Parameters) -> dict[str, str]:
    return {".".join(map(str, trail)): text({"": value}, "") for trail, value in scalars(row)}


def _filled(job: Job, template: Any, rows: Sequence[Parameters]) -> list[Any]:
    """Each text in it is a template of its own. Helm runs the Go templates that do more than name a field."""
    is_go, flats = job.deployer.spec.get("goTemplate"), [_flat(each) for each in rows]
    written: list[str] = []
    _with_texts(template, written.append)
    hard = sorted(
        {
            e
            for e in written
            if "{{" in _GO_FIELD.sub("", e) or any(n not in f for n in _GO_FIELD.findall(e) for f in flats)
        }
        if is_go and rows
        else ()
    )
    results = _run_by_helm(job, hard, rows) if hard else [[] for _ in rows]

    def of_row(flat: Mapping[str, str], done: Mapping[str, str]) -> Any:
        field = _GO_FIELD if is_go else _FIELD
        return _with_texts(
            template, lambda e: done[e] if e in done else field.sub(lambda m: flat.get(m[1], m[0]), e)
        )

    return [
        of_row(flat, dict(zip(hard, each, strict=True))) for flat, each in zip(flats, results, strict=True)
    ]


def _with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return derived(value, {change(key): _with_texts(each, change) for key, each in value.items()})
    if isinstance(value, list):
        return [_with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _run_by_helm(job: Job, templates: Sequence[str], rows: Sequence[Parameters]) -> list[list[str]]:
    """Argo CD and Helm both have Go's templates with Sprig's functions."""
    chart = job.world.folder()
    (chart / "templates").mkdir()
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: set, version: 1.0.0}")
    (chart / "values.yaml").write_text(json.dumps({"rows": rows}, ensure_ascii=False), encoding="utf-8")
    for index, each in enumerate(templates):
        (chart / "templates" / f"_{index}").write_text(each, encoding="utf-8")
    calls = " ".join(f'(include "set/templates/_{index}" .)' for index in range(len(templates)))
    (chart / "templates" / "rows.yaml").write_text(
        "rows:\n{{ range .Values.rows }}- {{ list " + calls + " | toJson }}\n{{ end }}"
    )
    done = program.run("template", str(chart))
    if not done.succeeded:
        cause = done.said.strip().partition("\n")[0].rpartition("): ")[2]
        place = job.deployer.place("spec", "template")
        raise UnreadError(
            f"its template could not be filled in: {cause}",
            "Keep to Sprig's functions.",
            place,
            [rows, _template_digest(job)],
        )
    return [json.loads(line[2:]) for line in done.output.split("\n") if line.startswith("- ")]
