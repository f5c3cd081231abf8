"""`init`: start a project, around the RBAC that a repository has or with a Python policy."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rbacgen.commands.lint import lint_sources
from rbacgen.commands.scaffold import Scaffolding, start_project
from rbacgen.errors import RbacgenError
from rbacgen.sources.source import Options
from rbacgen.support.text import one_or_more


def init(
    folder: str | os.PathLike[str] = ".",
    options: Options | None = None,
    *,
    sources: Iterable[str] | str = (),
    python: bool = False,
) -> Scaffolding:
    """With no policy there, it looks for charts, a kustomization, manifests or markers.

    Nothing is overwritten.
    `sources`, whose paths start from the folder, take the place of that search, and so does `python`.
    The options' `values`, which start from there too, go into the configuration.
    """
    named = one_or_more(sources)
    if named and python:
        raise RbacgenError("-f and --python start different projects", "Leave one of them out.")
    options = options or Options()
    made = start_project(Path(folder), named, python=python, values=options.values)
    return replace(made, linted=lint_sources((), Options(project=Path(folder)))) if made.created else made
