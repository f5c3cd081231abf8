"""A chart, a kustomization, markers or a policy, as it was at a git revision."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rbacgen.config import Config, load_config
from rbacgen.errors import Diagnostic, Location, RbacgenError
from rbacgen.model.origin import Deployer, Origin
from rbacgen.sources.read.checkout_modules import modules_from
from rbacgen.sources.read.git import Revision
from rbacgen.sources.source import Options, Source
from rbacgen.sources.specs import Spec
from rbacgen.support.disk import explained
from rbacgen.support.text import one_or_more


class Checkout(NamedTuple):
    """A revision in a temporary folder, with the spec and the options that read it there."""

    spec: Spec
    options: Options
    top: Path
    revision: str

    def label(self, file: str) -> str:
        """`git:REV:PATH` for a file of the revision."""
        path = Path(os.path.normpath(Path(file).absolute()))
        if not file or file.startswith("git:") or not path.is_relative_to(self.top):
            return file
        return f"git:{self.revision}:{path.relative_to(self.top).as_posix()}"

    def labelled(self, said: Diagnostic) -> Diagnostic:
        message, remedy = (text.replace(f"{self.top}{os.sep}", f"git:{self.revision}:") for text in said[:2])
        place = said.place and Location(self.label(said.place.file), said.place.line)
        return said._replace(message=message, remedy=remedy, place=place)


@contextmanager
def checked_out(spec: Spec, options: Options) -> Iterator[Checkout]:
    """The working folder is the revision's meanwhile, so that relative paths mean what they meant then."""
    revision = Revision.named(spec.revision)
    try:
        start = revision.find(spec.location)
    except RbacgenError as error:
        if spec.kind != "py":
            raise
        try:
            start = revision.find(f"{spec.location}.py")
        except RbacgenError:
            raise error from None
    with TemporaryDirectory(prefix="rbacgen-") as temporary:
        top = Path(temporary).resolve()
        here = top / revision.prefix
        with explained("unpack", spec.text, "Check the free space in the temporary folder."):
            revision.unpack(top, start, whole=spec.kind != "go")
            here.mkdir(parents=True, exist_ok=True)
            if spec.kind == "helm":
                from rbacgen.sources.helm.chart import supply_dependencies

                supply_dependencies(top / start, top, Path(revision.top))
        then = load_config(here)
        was_there = then.file and (not options.install or options.install in then.table.get("install", ()))
        inside = replace(
            options,
            values=tuple(_as_it_was(each, top, revision) for each in options.values),
            charts=(
                *_charts_as_they_were(options, then, top, revision),
                *map(os.path.abspath, options.chart_folders),
            ),
            checkout=(top, Path(revision.top)),
            # A change to the configuration's values is a change too.
            project=here if was_there else options.config.root,
            # Gates only choose what is looked at, and both sides of a diff need the same.
            gates_project=options.config.root if options.config.file else None,
        )
        plain = replace(spec, location=os.path.relpath(top / start, here), revision="")
        checkout = Checkout(plain, inside, top, spec.revision)
        with chdir(here), modules_from(top, Path(revision.top)) if spec.kind == "py" else nullcontext():
            try:
                yield checkout
            except RbacgenError as error:
                raise RbacgenError.of(map(checkout.labelled, error.problems)) from None


def _as_it_was(file: str, top: Path, revision: Revision) -> str:
    """The revision's copy of a file, or today's if it has none."""
    path = os.path.normpath(Path(file).absolute())
    inside = revision.inside(path)
    return str(top / inside) if inside and (top / inside).is_file() else path


def _charts_as_they_were(options: Options, then: Config, top: Path, revision: Revision) -> list[str]:
    """Archives may be committed, and removed by the change."""
    named = (revision.inside(str(Path(each).absolute())) for each in options.chart_folders)
    configured = [] if options.charts else one_or_more(then.table.get("charts", ()))
    return [*(str(top / each) for each in named if each), *(str(then.root / each) for each in configured)]


def source_at_revision(spec: Spec, options: Options, load: Callable[[Spec, Options], Source]) -> Source:
    with checked_out(spec, options) as checkout:
        source = load(checkout.spec, checkout.options)

        def moved(origin: Origin) -> Origin:
            return origin._replace(
                file=checkout.label(origin.file), deployer=origin.deployer and placed(origin.deployer)
            )

        def placed(deployer: Deployer) -> Deployer:
            return deployer._replace(file=checkout.label(deployer.file))

        return replace(
            source,
            name=spec.text,
            archives=tuple(each._replace(deployer=placed(each.deployer)) for each in source.archives),
            conditional=source.conditional.with_origins(moved),
            problems=tuple(map(checkout.labelled, source.problems)),
            optional_problems=tuple(map(checkout.labelled, source.optional_problems)),
            diagnostics=tuple(map(checkout.labelled, source.diagnostics)),
        )
