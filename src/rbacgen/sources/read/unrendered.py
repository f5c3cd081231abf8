"""Input that another program should have worked on first: charts, kustomizations and placeholders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rbacgen.errors import Diagnostic, Location, digest_of
from rbacgen.support.text import listed

HELM_REMEDY = "Name its chart as helm:CHART, or pipe it in: helm template CHART | rbacgen COMMAND -"

_HELM_ACTION = re.compile(
    r"\{\{-?\s*(\.(Values|Release|Chart)\b|(include|template|tpl|if|range|with|define)\s)"
)
# An annotation may well hold such text for good; a name hardly does.
_TEMPLATED_NAME = re.compile(r"\bname(space)?: [^\n{]{0,253}+\{\{")
_PLACEHOLDER = re.compile(r"\$\{\{?[A-Za-z_][^{}\n]{0,200}\}\}?")


def place_of(found: re.Match[str] | None, file: str) -> Location | None:
    return Location(file, found.string.count("\n", 0, found.start()) + 1) if found else None


def helm_action(text: str, file: str) -> Location | None:
    return place_of(_HELM_ACTION.search(text), file) if "{{" in text else None


def has_templated_name(text: str) -> bool:
    return bool(_TEMPLATED_NAME.search(text))


def as_template_fault(problem: Diagnostic, text: str, file: str) -> Diagnostic:
    """A syntax error, or the Helm template that explains it."""
    line = problem.place.line if problem.place else 0
    action = helm_action(text, file)
    if action or ("{{" in text and "{{" in "".join(text.split("\n")[max(line - 2, 0) : line])):
        message = "this is an unrendered Helm template"
        return Diagnostic(message, HELM_REMEDY, action or problem.place, code="unrendered-template")
    return problem


def by_chart(diagnostics: Iterable[Diagnostic], files: Mapping[str, str]) -> list[Diagnostic]:
    """One line for each chart among the files, which come with their digests."""
    charts = sorted(
        (name.removesuffix("Chart.yaml") for name in files if re.search(r"(^|[/\\:])Chart\.yaml$", name)),
        key=len,
    )
    kept: dict[object, Diagnostic] = {}
    for index, each in enumerate(diagnostics):
        file = each.place.file if each.place and each.severity != "note" else ""
        chart = next(
            (c for c in charts if file.startswith(c) and "templates" in re.split(r"[/\\]", file[len(c) :])),
            None,
        )
        if chart is None:
            kept[index] = each
        elif chart not in kept:
            content = [digest for name, digest in sorted(files.items()) if name.startswith(chart)]
            kept[chart] = chart_fault(chart)._replace(digest=digest_of(content))
    return list(kept.values())


def chart_fault(path: str) -> Diagnostic:
    message = "this is a Helm chart, and a plain path runs nothing"
    return Diagnostic(
        message,
        f"Write {with_scheme('helm', path)}.",
        Location(path.rstrip("/\\") or "."),
        code="unrendered-template",
    )


def unfilled(manifest: Mapping[str, Any], file: str) -> Diagnostic | None:
    """The fault of an object whose names, rules or subjects hold a `${...}`."""
    found = list(_placeholders(manifest, 0))
    if not found:
        return None
    names = list(dict.fromkeys(name for name, _ in found))
    message = f"{listed(names)} {'is' if len(names) == 1 else 'are'} not filled in"
    remedy = (
        "Fill it in first, with envsubst, `flux envsubst` or `oc process --local -p NAME=VALUE`, "
        "and pipe the result in as -."
    )
    return Diagnostic(message, remedy, Location(file, found[0][1]), code="unfilled-placeholder")


def _placeholders(value: object, line: int) -> Iterator[tuple[str, int]]:
    if isinstance(value, str):
        yield from ((name, line) for name in _PLACEHOLDER.findall(value))
    elif isinstance(value, list):
        for each in value:
            yield from _placeholders(each, line)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key != "annotations":
                yield from _placeholders(
                    [key, each], getattr(value, "lines", {}).get(key, getattr(value, "line", line))
                )


def in_git(path: str) -> tuple[str, str]:
    """`git:REV:`, if a file's name begins so, and the rest."""
    found = re.match(r"git:[^:]+:", path)
    return (found[0], path[found.end() :]) if found else ("", path)


def with_scheme(scheme: str, folder: str) -> str:
    revision, path = in_git(folder)
    return f"{revision}{scheme}:{path.rstrip('/' + os.sep) or '.'}"
