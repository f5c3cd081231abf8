import json
from pathlib import Path

import pytest

from rbacgen.model.manifest import to_manifest
from rbacgen.sources.loading import load


class Package:
    """What an import wrote."""

    def __init__(self, path, result):
        self.path = path
        self.notes = result.stderr
        self.files = {file.name: file.read_text("utf-8") for file in sorted(path.glob("*.py"))}
        self.text = "".join(self.files.values())
        self.policy = load(f"py:{path}").policy

    def objects(self, *gates):
        return self.policy.resolve(gates=dict.fromkeys(gates, True))

    def __contains__(self, code):
        """Whether it holds this code, however its lines are broken."""
        return _squeezed(code) in _squeezed(self.text)


def _squeezed(code):
    return "".join(code.split()).replace(",)", ")").replace(",]", "]").replace(",}", "}")


@pytest.fixture
def save(project):
    """Write declarations, or the model's objects, as a manifest file, and return its name."""

    def write(name, things):
        objects = [item for thing in things for item in getattr(thing, "objects", [thing])]
        items = [item if isinstance(item, dict) else to_manifest(item) for item in objects]
        Path(name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        return name

    return write


@pytest.fixture
def imported(run, save, project):
    """Import some objects, with a further rendering for each keyword."""

    def go(*base, to="policy", **renderings):
        flags = [f"--with={gate}={save(f'with-{gate}.json', each)}" for gate, each in renderings.items()]
        result = run("import", save("base.json", base), "-o", to, *flags)
        assert result.exit_code == 0, result.stderr
        return Package(project.path / to, result)

    return go
