"""Fill the Jinja templates that hold Go templates."""

from __future__ import annotations

import json

from rbacgen.errors import RbacgenError
from rbacgen.outputs.render.helm.expressions import literal
from rbacgen.outputs.render.yaml_text import scalar
from rbacgen.outputs.templates import environment

MAX_TEMPLATE_BYTES = 5 * 1024 * 1024
"""Helm loads no larger file."""


def filled(name: str, /, **fields: object) -> str:
    jinja = environment(
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
    )
    return jinja.get_template(f"helm/{name}.jinja").render(fields, go=literal, yaml=scalar, json=json.dumps)


def within_limit(template: str) -> str:
    if (size := len(template.encode())) > MAX_TEMPLATE_BYTES:
        raise RbacgenError(
            f"the template would take {size:,} bytes; Helm's limit is {MAX_TEMPLATE_BYTES:,}",
            "Split the source into several charts.",
        )
    return template
