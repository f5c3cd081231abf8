"""What users may rely on. `promised.txt` only ever gains lines: to add, run with UPDATE_FIXTURES=true."""

import ast
import inspect
import os
import pkgutil
from importlib import import_module
from pathlib import Path

import click
import yaml

import rbacgen.schemas
from rbacgen import Gate, Policy, bootstrap, groups
from rbacgen.analyses.lint.engine import CHECKS
from rbacgen.cli.main import cli
from rbacgen.outputs.render.helm import chart_files

PROMISED = Path(__file__).with_name("promised.txt")


def parameters(name, function):
    """A positional parameter is promised at its position, and a default as being there."""
    listed = [
        each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")
    ]
    for position, each in enumerate(listed):
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        place = "" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"{position}:"
        yield f"{name}({place}{stars}{each.name}{'' if each.default is each.empty else '='})"


def members(name, value):
    yield name
    if inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, str)):
        yield from parameters(name, value)
    for owner in getattr(value, "__mro__", ()):
        if owner.__module__.startswith("rbacgen"):
            attributes = {*vars(owner), *inspect.get_annotations(owner)}
            yield from (f"{name}.{each}" for each in attributes if not each.startswith("_"))


def python_names():
    for module in map(import_module, ("rbacgen", "rbacgen.api")):
        for name in module.__all__:
            yield from members(f"{module.__name__}.{name}", getattr(module, name))
    yield from members("rbacgen.testing.policy_tests", import_module("rbacgen.testing").policy_tests)
    for module in pkgutil.iter_modules(bootstrap.__path__, "rbacgen.bootstrap."):
        tree = ast.parse(inspect.getsource(import_module(module.name)))
        for statement in tree.body:
            targets = [getattr(each, "id", "_") for each in getattr(statement, "targets", ())]
            names = [statement.name] if isinstance(statement, ast.FunctionDef) else targets
            yield from (f"{module.name}.{name}" for name in names if not name.startswith("_"))
    yield from (f"rbacgen.groups.{name}" for name in vars(groups) if name.isupper())


def flags():
    for name in cli.list_commands(None):
        yield f"command {name}"
        for option in cli.get_command(None, name).params:
            if isinstance(option, click.Option):
                yield from (f"command {name} {flag}" for flag in option.opts)
                yield from (
                    f"command {name} {option.opts[-1]}={each}" for each in getattr(option.type, "choices", ())
                )


def fields(path, schema):
    if isinstance(schema, list):
        for each in schema:
            yield from fields(path, each)
    elif isinstance(schema, dict):
        for name, inner in schema.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from fields(f"{path}.{name}", inner)
        yield from fields(path, [inner for key, inner in schema.items() if key != "properties"])


def offered():
    yield from python_names()
    yield from flags()
    yield from (f"lint check {name}" for name in CHECKS)
    chart = chart_files(Policy(gates=[Gate("A", default=False)], releases=("1.33", "1.34")))
    yield from (f"chart value {name}" for name in yaml.safe_load(chart["values.yaml"]))
    for file in Path(rbacgen.schemas.__file__).parent.glob("*.json"):
        if file.stem != "manifest":
            yield from fields(f"json {file.stem}", rbacgen.schemas.schema(file.stem))


def test_no_promise_is_broken_and_every_new_one_is_listed():
    promised, now = set(PROMISED.read_text().splitlines()), set(offered())
    assert sorted(promised - now) == []
    if os.environ.get("UPDATE_FIXTURES") == "true" and not os.environ.get("CI"):
        PROMISED.write_text("".join(f"{line}\n" for line in sorted(now)))
    assert sorted(now - set(PROMISED.read_text().splitlines())) == []
