import pytest

from rbacgen.schemas import validator
from tests.audit.logs import policy


@pytest.fixture
def audit(project, run):
    """Audit a log against a controller with these rules, and hold the JSON to its schema."""

    def audited(log, *rules, flags=(), members="", text=False):
        project.write({"policy/__init__.py": policy(*rules, members=members)})
        (project.path / "audit.log").write_bytes(log if isinstance(log, bytes) else log.encode())
        result = run("audit", "audit.log", *flags, *(() if text else ("--format", "json")))
        if not text and result.exit_code != 2:
            validator("audit").validate(result.json)
        return result

    return audited
