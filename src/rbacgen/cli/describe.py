"""`rbacgen describe`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from rbacgen.cli.options import example, format_option, source_options, sources_option
from rbacgen.cli.output import emit, emit_json, note
from rbacgen.cli.tables import emit_table
from rbacgen.text import printable

if TYPE_CHECKING:
    from collections.abc import Iterator

    from rbacgen.access.scoped import Scoped
    from rbacgen.model.objects import Key
    from rbacgen.sources import Options

_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")


@click.command(
    epilog=example("""
        rbacgen describe ClusterRole/view -f builtin
        rbacgen describe system:serviceaccount:ops:backup
    """)
)
@click.argument("who_or_role")
@click.option(
    "-n", "--namespace", default="", help="Which account or Role is meant, where several share a name."
)
@sources_option
@source_options
@format_option("text", "json")
def command(
    who_or_role: str, namespace: str, specs: tuple[str, ...], options: Options, output_format: str
) -> None:
    """Show all that a subject or a role may do.

    WHO_OR_ROLE is a name, or User/NAME, Group/NAME, ServiceAccount/NAMESPACE/NAME, ClusterRole/NAME or
    Role/NAMESPACE/NAME. What a subject holds through its implicit groups is included.
    """
    from rbacgen.access.holdings import find_holder, holdings
    from rbacgen.sources import view

    authorizer = view(specs, options).authorizer
    holder = find_holder(authorizer, who_or_role, namespace)
    held = holdings(authorizer, holder)
    bindings = authorizer.bindings_of(holder)
    if not (bindings or holder.kind.endswith("Role")):
        note(printable(f"note: no binding names {holder}"))
    for binding in bindings:
        if binding.role not in authorizer.rbac:
            note(
                printable(f"warning: {binding.key} refers to {binding.role}, which is in none of the sources")
            )
    if output_format == "json":
        permissions = [{**scoped.as_json(), "via": list(map(str, roles))} for scoped, roles in held.items()]
        emit_json({"holder": str(holder), "permissions": permissions})
    elif held:
        emit(f"{printable(str(holder))}\n\n")
        emit_table(("RESOURCE", "SCOPE", *_VERBS, "OTHER", "VIA"), _rows(held))
    else:
        emit(f"{printable(str(holder))} has no permissions.")


def _rows(held: dict[Scoped, list[Key]]) -> Iterator[tuple[str, ...]]:
    rows: dict[tuple[str, str], tuple[list[str], dict[str, None]]] = {}
    for (permission, scope, namespace), roles in held.items():
        place = f"in {namespace}" if namespace else "cluster-wide" if scope == "cluster" else "where bound"
        verbs, via = rows.setdefault((permission.target, place), ([], {}))
        verbs.append(permission.verb)
        via.update(dict.fromkeys(role.name for role in roles))
    for (target, place), (verbs, via) in rows.items():
        marks = ("x" if verb in verbs or "*" in verbs else "." for verb in _VERBS)
        others = ", ".join(verb or '""' for verb in verbs if verb not in _VERBS)
        yield target, place, *marks, others, ", ".join(via)
