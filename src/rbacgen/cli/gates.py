"""`rbacgen gates`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from rbacgen.cli.options import SOURCE, example, format_option, source_options
from rbacgen.cli.output import emit, emit_json
from rbacgen.errors import RbacgenError
from rbacgen.text import printable

if TYPE_CHECKING:
    from rbacgen.declare.policy import Policy
    from rbacgen.model.gates import Gate
    from rbacgen.model.settings import Setting
    from rbacgen.sources import Options


@click.command(epilog=example("rbacgen gates builtin@1.33"))
@click.argument("spec", metavar="[SOURCE]", type=SOURCE, default="policy")
@source_options
@format_option("text", "json")
def command(spec: str, options: Options, output_format: str) -> None:
    """List each gate's stage, default and effect."""
    from rbacgen.sources import load

    source = load(spec, options)
    if source.policy is None or source.setting is None:
        raise RbacgenError(
            f"{spec} is not a Python policy, so it has no gates", "Name policy, py:PATH or builtin."
        )
    gates = [_facts(source.policy, source.setting, gate) for gate in source.policy.gates]
    if output_format == "json":
        emit_json({"release": source.release and str(source.release), "gates": gates})
    else:
        emit("\n\n".join(map(_in_words, gates)) or "The policy has no gates.")


def _facts(policy: Policy, setting: Setting, gate: Gate) -> dict[str, Any]:
    from rbacgen.access.diff_text import sentences
    from rbacgen.access.effects import gate_effect

    stage, effect = gate.stage(setting.release), gate_effect(policy, setting, gate)
    affected = (
        [e.holder for e in effect.difference.permissions] + [e.object for e in effect.difference.objects]
        if effect
        else []
    )
    return {
        "name": gate.name,
        "stage": (stage.name or None) if stage else None,
        "default": gate.default(setting.release),
        "enabled": gate.name in setting.enabled,
        "locked": bool(stage and stage.locked),
        "exists": stage is not None,
        "requires": [required.name for required in gate.requires],
        "formerly": list(gate.formerly),
        "description": gate.description,
        "affects": [str(key) for key in sorted(set(affected))],
        "effect": sentences(effect.difference) if effect else [],
    }


def _in_words(gate: dict[str, Any]) -> str:
    def state(on: bool) -> str:
        return "on" if on else "off"

    if not gate["exists"]:
        return f"{gate['name']}: not in this release, and counts as {state(gate['default'])}"
    facts = [gate["stage"], f"{'locked' if gate['locked'] else 'default'} {state(gate['default'])}"]
    facts += [f"set {state(gate['enabled'])}"] if gate["enabled"] != gate["default"] else []
    facts += [f"{word} {' and '.join(gate[word])}" for word in ("requires", "formerly") if gate[word]]
    lines = [f"{gate['name']}: {', '.join(filter(None, facts))}"]
    lines += [f"  {printable(str(gate['description']))}"] if gate["description"] else []
    if not gate["locked"]:
        flip = f"  Turning it {state(not gate['enabled'])}"
        lines += [f"{flip}:" if gate["effect"] else f"{flip} alone changes nothing."]
    return "\n".join([*lines, *(f"    {sentence}" for sentence in gate["effect"])])
