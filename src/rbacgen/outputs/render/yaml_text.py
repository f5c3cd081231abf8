"""YAML as `kubectl get -o yaml` prints it.

Lines of single words are laid out here. libyaml, which is slow to import, is loaded only to quote or fold.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import Any

from rbacgen.model.manifest import Renderable, to_manifest
from rbacgen.model.objects import Role
from rbacgen.outputs.render.yaml_keys import sorted_keys
from rbacgen.support.scalars import unquoted_value

# libyaml marks a longer key with `?`.
_LONGEST_KEY = 128
_PLAIN_WORD = re.compile(r"[A-Za-z][-./\w]*(:[-./\w]+)*", re.ASCII)
_RULE_KEYS = ("apiGroups:\n", "nonResourceURLs:\n", "resourceNames:\n", "resources:\n", "verbs:\n")
_rule_lists = attrgetter("groups", "urls", "names", "resources", "verbs")
# The core group and the wildcard.
_QUOTED = {"": '""', "*": "'*'"}


def to_yaml(*documents: object) -> str:
    """Any plain data."""
    from rbacgen.outputs.render.yaml_emitter import emit_documents

    return emit_documents(documents)


def yaml_documents(objects: Iterable[Renderable]) -> str:
    listed = tuple(objects)
    if (blocks := _blocks(listed, "")) is None:
        return to_yaml(*map(to_manifest, listed))
    return "---\n".join(blocks)


def yaml_list(objects: Iterable[Renderable]) -> str:
    """One `v1` `List`."""
    listed = tuple(objects)
    if not (blocks := _blocks(listed, "- ")):
        items = [to_manifest(item) for item in listed]
        return to_yaml({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}})
    return "".join(["apiVersion: v1\nitems:\n", *blocks, "kind: List\nmetadata: {}\n"])


def scalar(text: str) -> str:
    """The text as a YAML string on one line."""
    from rbacgen.outputs.render.yaml_emitter import emit_scalar

    return emit_scalar(text)


class _FoldableError(Exception):
    """A text has spaces or line breaks, so that how it is written depends on where it stands."""


def _blocks(objects: Iterable[Renderable], first: str) -> list[str] | None:
    """Documents or, after `- `, items of a list. None if libyaml has to mark the end of them all."""
    blocks = []
    for item in objects:
        try:
            blocks.append(_object(item, first, " " * len(first)))
        except _FoldableError:
            blocks.append(to_yaml([to_manifest(item)] if first else to_manifest(item)))
            if blocks[-1].endswith("\n...\n"):
                return None
    return blocks


def _object(item: Renderable, first: str, indent: str) -> str:
    """Rules are most of the text, so they are laid out as they stand. They come last in a role."""
    manifest = to_manifest(item, with_rules=False)
    if not (isinstance(item, Role) and item.rules):
        return _mapping(manifest, first, indent)
    manifest.pop("rules", None)
    parts = [_mapping(manifest, first, indent), indent, "rules:\n"]
    dash, inner = f"{indent}- ", f"{indent}  "
    for rule in item.rules:
        start = dash
        for key, words in zip(_RULE_KEYS, _rule_lists(rule), strict=True):
            if words:
                parts += start, key, _words(words, inner)
                start = inner
        parts += (dash, "{}\n") if start is dash else ()
    return "".join(parts)


@lru_cache(maxsize=4096)
def _words(words: tuple[str, ...], indent: str) -> str:
    return f"{indent}- " + f"\n{indent}- ".join(map(_word, words)) + "\n"


def _mapping(mapping: dict[str, Any], first: str, indent: str) -> str:
    text = ""
    for key, head in _heads(tuple(mapping), first, indent):
        value = mapping[key]
        if type(value) is str:
            text += f"{head} {_word(value)}\n"
        elif type(value) is bool or not value:
            text += f"{head} {str(value).lower()}\n"
        elif type(value) is dict:
            text += f"{head}\n{_mapping(value, indent + '  ', indent + '  ')}"
        elif type(value[0]) is str:
            text += f"{head}\n{_words(tuple(value), indent)}"
        else:
            text += f"{head}\n" + "".join([_mapping(each, indent + "- ", indent + "  ") for each in value])
    return text or f"{first}{{}}\n"


@lru_cache(maxsize=1024)
def _heads(keys: tuple[str, ...], first: str, indent: str) -> list[tuple[str, str]]:
    """The keys in order, each with the start of its line."""
    if not all(0 < len(key.encode()) <= _LONGEST_KEY for key in keys):
        raise _FoldableError
    ordered = enumerate(sorted_keys(keys))
    return [(key, f"{indent if position else first}{_word(key)}:") for position, key in ordered]


@lru_cache(maxsize=16_384)
def _word(text: str) -> str:
    if _PLAIN_WORD.fullmatch(text) and unquoted_value(text) is text:
        return text
    if " " in text or not text.isprintable():
        raise _FoldableError
    return _QUOTED.get(text) or scalar(text)
