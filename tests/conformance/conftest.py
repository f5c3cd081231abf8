import pytest

from scripts.control_plane import ControlPlane


@pytest.fixture(scope="module")
def server():
    """A real 1.34 API server with default gates, fresh for each test module."""
    with ControlPlane("1.34") as control_plane:
        yield control_plane
