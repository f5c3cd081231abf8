"""`--pull-script`: the commands that fetch the charts which sources deploy and do not have."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace

from rbacgen.errors import short_path
from rbacgen.sources.loading import archives_of, default_specs
from rbacgen.sources.source import Options
from rbacgen.sources.specs import parse_spec

_MAY_DEPLOY = ("flux", "argocd", "path", "git", "stdin")


def pull_script(specs: Sequence[str] = (), options: Options | None = None) -> str:
    """A shell script. Without sources it is for the project's, in every install."""
    options = replace(options or Options(), keep_problems=True)
    folder = short_path((options.chart_folders or (".charts",))[-1])
    options = replace(options, charts=(folder,))
    pulls = {
        archive.name: archive.pull
        for install in ([options] if specs else options.installs)
        for text in default_specs(specs, install)
        if parse_spec(text).kind in _MAY_DEPLOY
        for archive in archives_of(text, install)
        if archive.is_missing
    }
    lines = ["#!/bin/sh", "set -e", shlex.join(["mkdir", "-p", "--", folder]), *sorted(pulls.values())]
    return "".join(f"{line}\n" for line in lines)
