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


def missing_pulls(specs: Sequence[str], options: Options) -> list[str]:
    """Without sources, they are for the project's, in every install."""
    options = replace(options, keep_problems=True)
    pulls = {
        archive.name: archive.pull
        for install in ([options] if specs else options.installs)
        for text in default_specs(specs, install)
        if parse_spec(text).kind in _MAY_DEPLOY
        for archive in archives_of(text, install)
        if archive.is_missing
    }
    return sorted(pulls.values())


def pull_script(specs: Sequence[str], options: Options) -> str:
    folder = short_path((options.chart_folders or (".charts",))[-1])
    pulls = missing_pulls(specs, replace(options, charts=(folder,)))
    return "\n".join(["#!/bin/sh", "set -e", shlex.join(["mkdir", "-p", "--", folder]), *pulls, ""])
