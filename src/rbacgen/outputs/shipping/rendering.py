"""A source in one output's form. Each format loads its own writer and no other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rbacgen.errors import Diagnostic, RbacgenError, short_path
from rbacgen.model.rbac import Rbac
from rbacgen.outputs.render.generated import Plan
from rbacgen.outputs.shipping.output import ConfiguredOutput, Output, located
from rbacgen.sources.loading import load
from rbacgen.sources.source import Options, Source
from rbacgen.sources.views import View

_Tell = Callable[[Diagnostic], None]


class Rendering(NamedTuple):
    """Text, or else a plan that is not yet carried out."""

    source: Source
    content: str | Plan
    notes: Sequence[Diagnostic]
    """What a user might not expect of it."""


def rendering(source: Source, output: Output, options: Options) -> Rendering:
    view = View([source], options)
    notes: list[Diagnostic] = []
    path = None if output.path is None else Path(output.path)
    if output.format in ("helm", "helm-rules"):
        from rbacgen.outputs.shipping.charts import chart_content

        return Rendering(source, chart_content(view, output, path, notes.append), notes)
    rbac = _objects(view, output, notes.append)
    if path is None:
        return Rendering(source, _text(rbac, output), notes)
    return Rendering(source, _plan(rbac, view, output, path, notes.append), notes)


def configured_plans(
    outputs: Iterable[ConfiguredOutput], project_source: Source | None = None
) -> Iterator[tuple[ConfiguredOutput, Rendering, Plan]]:
    """Each source is loaded once. `project_source` is the project's, if that is loaded already."""
    loaded: dict[tuple[object, ...], Source] = {((), None, ""): project_source} if project_source else {}
    owners: dict[Path, ConfiguredOutput] = {}
    for each in outputs:
        key = (each.specs, each.options.release, each.options.feature_gates)
        try:
            if key not in loaded:
                loaded[key] = load(each.specs, each.options)
            made = rendering(loaded[key], each.output, each.options)
        except RbacgenError as error:
            raise located(error, each.place) from None
        assert isinstance(made.content, Plan)
        # Manifests claim their whole folder, as they remove what another layout left.
        claimed = [made.content.folder / name for name in made.content.files]
        for path in [made.content.folder] if each.output.format in ("yaml", "kustomize") else claimed:
            if (other := owners.setdefault(path.resolve(), each)) is not each:
                message = f"this output and line {other.place.line} both write {short_path(str(path))}"
                raise RbacgenError(message, "Give each its own path.", each.place)
        yield each, made, made.content


def _objects(view: View, output: Output, tell: _Tell) -> Rbac:
    (source,) = view.sources
    rbac = source.rbac
    if output.namespace or output.name_prefix:
        from rbacgen.model.settings import Setting
        from rbacgen.outputs.transform.relocate import Placement, Relocation

        placement = Placement(output.namespace or "", output.name_prefix)
        relocation = Relocation(source.policy or source.conditional, placement, [i.key for i in view.base])
        rbac = relocation.resolved(source.setting or Setting())
        for each in relocation.notes():
            tell(each)
    return _confined(rbac, view, output, tell) if output.namespaced else rbac


def _confined(rbac: Rbac, view: View, output: Output, tell: _Tell) -> Rbac:
    from rbacgen.access.aggregation import effective_rules
    from rbacgen.access.privileges import privilege_names
    from rbacgen.outputs.transform.namespaced import namespaced

    rules = effective_rules(rbac.on_top_of(view.base))
    namespaces, cluster_scoped = (
        [word.strip() for listed in lists for word in listed.split(",") if word.strip()]
        for lists in (output.namespaced, output.cluster_scoped)
    )
    result = namespaced(rbac, namespaces, view.catalogue, rules, cluster_scoped)
    for text in result.warnings(lambda each: privilege_names(each.as_rule(), None, view.release)):
        tell(Diagnostic(text, code="not-confined", severity="warning"))
    for text in result.notes:
        tell(Diagnostic(text, code="namespaced", severity="note"))
    return rbac.with_objects(result.rbac)


def _text(rbac: Rbac, output: Output) -> str:
    if output.format == "json":
        from rbacgen.outputs.render.json_list import json_list

        return json_list(rbac)
    from rbacgen.outputs.render.yaml_text import yaml_documents

    return yaml_documents(rbac.to_apply)


def _plan(rbac: Rbac, view: View, output: Output, path: Path, tell: _Tell) -> Plan:
    layout = output.layout or "kind"
    if output.format == "json":
        from rbacgen.outputs.render.json_list import plan_json

        return plan_json(path, rbac)
    if output.format == "olm":
        from rbacgen.outputs.shipping.bundles import plan_bundle

        for namespace in (each for each in rbac.namespaces if each.is_declared):
            message = "a bundle cannot hold it, as OLM installs into a namespace that exists"
            tell(Diagnostic(message, "", namespace.origin, str(namespace.key), "not-in-bundle", "warning"))
        return plan_bundle(path, rbac, view.base, tell)
    if output.format == "kustomize" or (path / "kustomization.yaml").exists():
        from rbacgen.outputs.render.kustomize import has_our_kustomization, plan_kustomize, prefix_warnings

        # Left as it is, it could list a file that goes, or miss one that comes.
        if output.format == "kustomize" or has_our_kustomization(path):
            for each in prefix_warnings(rbac):
                tell(each)
            return plan_kustomize(path, rbac, layout)
    from rbacgen.outputs.render.folder import plan_manifests

    return plan_manifests(path, rbac, layout)
