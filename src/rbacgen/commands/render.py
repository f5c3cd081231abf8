"""`render`: write a source in the form that it is deployed from, or tell whether the files are current."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rbacgen.commands.dead_rules import dead_rule_warnings
from rbacgen.errors import Diagnostic, RbacgenError, short_path
from rbacgen.outputs.render.generated import Plan
from rbacgen.outputs.shipping.output import Output, configured_outputs
from rbacgen.outputs.shipping.rendering import Rendering, configured_plans, rendering
from rbacgen.result import Result
from rbacgen.sources.loading import load
from rbacgen.sources.source import Options
from rbacgen.sources.views import View

if TYPE_CHECKING:
    from rbacgen.analyses.fixtures.comparison import Comparison


@dataclass(frozen=True)
class Rendered(Result):
    """The result of `render`."""

    text: str = ""
    """Where the output has no path."""
    files: Sequence[Path] = ()
    """All that the outputs consist of."""
    removed: Sequence[Path] = ()
    stale: Sequence[Comparison] = ()
    """With `check`: the files that writing would change."""

    @property
    def _is_negative(self) -> bool:
        return bool(self.stale)


def render(
    spec: Iterable[str] | str | None = None,
    output: Output | None = None,
    options: Options | None = None,
    *,
    check: bool = False,
) -> Rendered:
    """Render a source, by default the project's. With `check`, compare the files and write nothing."""
    output, options = output or Output(), options or Options()
    output.refuse_misuse()
    if check and output.path is None:
        raise RbacgenError("--check compares files", "Add the -o that wrote them.")
    return _carried_out([rendering(load(spec, options), output, options)], options, check)


def render_all(options: Options | None = None, *, check: bool = False) -> Rendered:
    """Render each `[[output]]` of the configuration. If one of them is refused, none is written."""
    options = options or Options()
    outputs = configured_outputs(options.config, options)
    if check and not outputs:
        remedy = "Add the -o that wrote the files, or list them as [[output]] in rbacgen.toml."
        raise RbacgenError("the configuration has no outputs to check", remedy)
    if not outputs:
        note = Diagnostic("the configuration lists no [[output]]", code="no-outputs", severity="note")
        return Rendered(diagnostics=[note])
    return _carried_out([made for _, made, _ in configured_plans(outputs)], options, check)


def _carried_out(renderings: Sequence[Rendering], options: Options, check: bool) -> Rendered:
    sources = dict.fromkeys(each.source for each in renderings)
    notes = [
        each
        for source in sources
        for each in (*source.diagnostics, *dead_rule_warnings(View([source], options)))
    ]
    plans = [each.content for each in renderings if isinstance(each.content, Plan)]
    result = Rendered(
        "".join(each.content for each in renderings if isinstance(each.content, str)),
        [plan.folder / name for plan in plans for name in plan.files],
    )
    notes += [note for each in renderings for note in each.notes]
    if check:
        from rbacgen.analyses.fixtures.outputs import comparisons

        found = (each for plan in plans for each in comparisons(plan))
        result = replace(result, stale=[each for each in found if each.status != "ok"])
    else:
        for plan in plans:
            plan.check_way()
        result = replace(result, removed=[path for plan in plans for path in plan.write()])
        for path in result.removed:
            message = f"removed {short_path(str(path))}, as no object belongs in that file now"
            notes.append(Diagnostic(message, code="file-removed", severity="note"))
    return result.noting(*options.judged(*notes))
