import pytest

from rbacgen.analyses.proofs import Prover, configured_expectations
from rbacgen.config import load_config
from rbacgen.sources.views import view
from tests.support.manifests import as_file


@pytest.fixture
def proved(project):
    """The verdicts on some `[[expect]]` tables, for manifests or for the project's policy."""

    def proved(tables, *objects):
        project.write({"rbacgen.toml": tables, "rbac.yaml": as_file(objects)})
        config, seen = load_config(), view(["rbac.yaml"] if objects else ["policy"])
        prover = Prover.of(seen, config)
        return [prover.prove(each) for each in configured_expectations(config, seen)]

    return proved
