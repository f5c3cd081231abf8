"""Put permissions into an OLM ClusterServiceVersion, and leave every other character of its file."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rbacgen.errors import Location, RbacgenError
from rbacgen.outputs.render.generated import Plan
from rbacgen.outputs.render.yaml_text import to_yaml
from rbacgen.support.disk import read_bytes

Permissions = Mapping[str, list[dict[str, Any]]]
"""The entries of `clusterPermissions` and of `permissions`."""
_KIND = "ClusterServiceVersion"
_ALIAS = "alias"


class _Composer(yaml.SafeLoader):
    """An alias stays a leaf at its own place. This loader's marks, unlike libyaml's, count characters."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event = self.get_event()  # type: ignore[no-untyped-call]
        return yaml.ScalarNode(_ALIAS, event.anchor, event.start_mark, event.end_mark)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def csv_file(path: Path) -> Path:
    """The file itself, or the one ClusterServiceVersion in a bundle's folder."""
    found = sorted(path.rglob("*.clusterserviceversion.y*ml")) if path.is_dir() else [path]
    if len(found) != 1 or not found[0].is_file():
        fault = f"there are several {_KIND}s here" if len(found) > 1 else f"there is no {_KIND} here"
        remedy = "Name the file. It must exist, as rbacgen writes only its permissions."
        raise RbacgenError(fault, remedy, Location(str(path)))
    return found[0]


def plan_csv(file: Path, permissions: Permissions) -> tuple[Plan, set[str]]:
    """Also returns the accounts that have permissions in the file now."""
    try:
        text = read_bytes(file).decode()
        strategy = _strategy(text, file)
        edits = [each for key in permissions for each in _edits(text, strategy, key, permissions[key])]
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + (new.replace("\n", "\r\n") if "\r\n" in text else new) + text[end:]
        # The rest of the file may use an anchor that stood among the permissions.
        list(yaml.compose_all(text, yaml.SafeLoader))
        listed = [each for key in permissions for each in _plain(_value(strategy, key)) or ()]
    except UnicodeDecodeError:
        raise RbacgenError("it is not UTF-8", "Save the file as UTF-8.", Location(str(file))) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        message = f"its permissions cannot be replaced: {getattr(error, 'problem', None) or error}"
        remedy = "Make it valid YAML, in which no alias stands for a part of the permissions."
        raise RbacgenError(message, remedy, Location(str(file), mark.line + 1 if mark else 0)) from None
    accounts = {str(each.get("serviceAccountName")) for each in listed if isinstance(each, dict)}
    return Plan(file.parent, {file.name: text}), accounts


def _strategy(text: str, file: Path) -> yaml.MappingNode:
    found = [each for each in yaml.compose_all(text, _Composer) if _plain(_value(each, "kind")) == _KIND]
    if len(found) != 1:
        fault = f"it holds several {_KIND}s" if found else f"it holds no {_KIND}"
        raise RbacgenError(fault, "Name a file that holds exactly one.", Location(str(file)))
    strategy = _value(_value(_value(found[0], "spec"), "install"), "spec")
    if not isinstance(strategy, yaml.MappingNode) or not strategy.value or _value(strategy, "<<"):
        place = Location(str(file), (strategy or found[0]).start_mark.line + 1)
        remedy = "Write it out as a mapping with no merge key, such as `spec: {deployments: []}`."
        raise RbacgenError("spec.install.spec is missing or empty, or is no plain mapping", remedy, place)
    return strategy


def _value(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def _plain(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _plain(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(each) for each in node.value]
    return node.value if node and node.tag == "tag:yaml.org,2002:str" else None


def _edits(text: str, strategy: yaml.MappingNode, key: str, entries: list[dict[str, Any]]) -> Iterator[_Edit]:
    """A list that already says the same keeps its layout and its comments."""
    pairs = [(name, value) for name, value in strategy.value if name.value == key]
    first = strategy.value[0][0].start_mark
    if strategy.flow_style:
        new = json.dumps({key: entries}, ensure_ascii=False)[1:-1]
    else:
        indent = " " * first.column
        new = textwrap.indent(to_yaml({key: entries}), indent).removeprefix(indent).removesuffix("\n")
    for name, value in pairs:
        if _plain(value) != entries:
            yield _Edit(name.start_mark.index, _end(text, value), new)
    if entries and not pairs:
        at = first.index
        yield _Edit(at, at, f"{new}, " if strategy.flow_style else f"{new}\n{indent}")


def _end(text: str, node: yaml.Node) -> int:
    """A block's own end lies past the comments and blank lines that follow it, which are not ours."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())
