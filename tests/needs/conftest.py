import pytest

from rbacgen.api import needs
from tests.support.go import module


@pytest.fixture
def requests(project):
    """What a program asks for, as `verb resource`, with `?` for each line that is unresolved."""

    def requests(body, rest="", files=(), runtime="0.21.0"):
        project.write(module(body, rest, runtime) | dict(files))
        (found,) = needs(".").programs
        return sorted({str(each.permission) for each in found.needs}) + ["?"] * len(found.unresolved)

    return requests
