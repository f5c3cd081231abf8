"""Pick one context out of kubeconfig files, by the rules of client-go's `clientcmd`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from rbacgen.errors import Location, RbacgenError
from rbacgen.sources.read.yaml_events import Builder
from rbacgen.support.disk import decode, read_bytes
from rbacgen.support.text import did_you_mean

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_COMPARE = "`kubectl config view` shows how kubectl reads it."


class _Fields(msgspec.Struct, rename="kebab"):
    def __repr__(self) -> str:
        """A traceback that shows local variables must not show a token."""
        return f"<{type(self).__name__}>"


class Variable(_Fields):
    name: str
    value: str | None = None


class Plugin(_Fields, rename="camel"):
    api_version: str
    command: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class AuthProvider(_Fields):
    name: str = ""
    config: dict[str, Any] = {}


class Extension(_Fields):
    name: str = ""
    extension: Any = None


class Cluster(_Fields):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[Extension, ...] = ()


class User(_Fields):
    token: str = ""
    token_file: str = msgspec.field(name="tokenFile", default="")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
    as_user: str = msgspec.field(name="as", default="")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}
    auth_provider: AuthProvider | None = None
    plugin: Plugin | None = msgspec.field(name="exec", default=None)


class Context(NamedTuple):
    """Its paths are absolute."""

    name: str
    cluster: Cluster
    user: User
    cluster_place: Location
    user_place: Location


_Kind = TypeVar("_Kind", Cluster, User)


def select(context: str | None, kubeconfig: str | None) -> Context:
    """The named context, or the current one. Of several files, the first to set a thing wins."""
    files = {path: _read(path) for path in _paths(kubeconfig)}
    first = Location(str(next(iter(files))))
    names = sorted({name for name, _, _ in _entries(files, "context")})
    known = f"The contexts are {', '.join(names)}." if names else "It defines no context."
    current = (str(each["current-context"]) for each in files.values() if each.get("current-context"))
    if not (name := context or next(current, "")):
        raise RbacgenError("the kubeconfig has no current context", f"Write cluster:CONTEXT. {known}", first)
    if not (found := _entry(files, "context", name)):
        raise RbacgenError(f"the kubeconfig has no context {name}", did_you_mean(name, names, known), first)
    chosen, place = found

    def named(section: str, kind: type[_Kind]) -> tuple[_Kind, Location]:
        wanted = str(chosen.get(section, ""))
        if not (entry := _entry(files, section, wanted)):
            fault = f"names the {section} {wanted}, which is not defined" if wanted else f"has no {section}"
            raise RbacgenError(f"the context {name} {fault}", _COMPARE, place)
        fields, at = entry
        try:
            return msgspec.convert(_anchored(fields, Path(at.file).absolute().parent), kind), at
        except (msgspec.ValidationError, UnicodeError) as error:
            # It names the field and the type. Of values it quotes only a wrong `interactiveMode`.
            said = str(error).replace("`$.", "`")
            raise RbacgenError(
                f"the {section} {wanted} has a malformed field: {said}", _COMPARE, at
            ) from None

    cluster, cluster_place = named("cluster", Cluster)
    user, user_place = named("user", User) if "user" in chosen else (User(), place)
    return Context(name, cluster, user, cluster_place, user_place)


def _paths(kubeconfig: str | None) -> list[Path]:
    if kubeconfig:
        return [Path(os.path.expanduser(kubeconfig))]  # noqa: PTH111 (Path's raises for an unknown user)
    listed = os.environ.get("KUBECONFIG", "")
    candidates = [Path(each) for each in listed.split(os.pathsep) if each] or [Path.home() / ".kube/config"]
    if found := list(filter(os.path.exists, candidates)):
        return found
    raise RbacgenError(
        f"there is no kubeconfig at {' or '.join(map(str, candidates))}",
        "Name one with --kubeconfig or KUBECONFIG.",
    )


def _read(path: Path) -> dict[str, Any]:
    """The first document. kubectl reads no further."""
    text = decode(read_bytes(path))
    try:
        document = Builder(str(path)).document(text, 1).data
    except RbacgenError as error:
        # The parser's own words may quote a token.
        raise RbacgenError("the kubeconfig is not valid YAML", _COMPARE, error.problems[0].place) from None
    if not isinstance(document, dict | None):
        raise RbacgenError(
            "this is not a kubeconfig", "One has clusters, users and contexts.", Location(str(path))
        )
    return document or {}


def _entries(
    files: dict[Path, dict[str, Any]], section: str
) -> Iterator[tuple[str, dict[str, Any], Location]]:
    for path, document in files.items():
        listed = document.get(f"{section}s") or []
        if not isinstance(listed, list) or not all(
            isinstance(each, dict) and isinstance(each.get(section), dict | None) for each in listed
        ):
            message = f"`{section}s` is not a list of entries with a `name` and a `{section}`"
            raise RbacgenError(message, _COMPARE, Location(str(path)))
        for each in listed:
            place = Location(str(path), getattr(each, "line", 0))
            yield str(each.get("name", "")), _filled(each.get(section) or {}), place


def _entry(
    files: dict[Path, dict[str, Any]], section: str, name: str
) -> tuple[dict[str, Any], Location] | None:
    found = [(fields, place) for each, fields, place in _entries(files, section) if each == name]
    for fields, place in found[1:]:
        if place.file == found[0][1].file and fields != found[0][0]:
            raise RbacgenError(f"the {section} {name} is defined twice", "Rename or remove one.", place)
    return found[0] if found else None


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    """Tools write `env: null` and `token: ""` for what is not set."""
    return {name: value for name, value in fields.items() if value not in (None, "", {})}


def _anchored(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Relative paths count from the file that holds them. As in Go, base64 may be broken over lines."""
    texts = {name: value for name, value in fields.items() if isinstance(value, str)}
    fields = fields | {
        name: "".join(value.split()) for name, value in texts.items() if name.endswith("-data")
    }
    fields |= {name: str(folder / texts[name]) for name in _PATH_FIELDS if name in texts}
    if isinstance(fields.get("exec"), dict):
        plugin = fields["exec"] = _filled(fields["exec"])
        if isinstance(command := plugin.get("command"), str) and os.sep in command:
            plugin["command"] = str(folder / command)
    return fields
