import pytest

from rbacgen.model.keys import ROLE_KINDS, SUBJECT_KINDS, parse_key
from tests.support.manifests import as_file, binding, role

SPELLINGS = [
    "ServiceAccount/ops/app",
    "sa/ops/app",
    "serviceaccounts/ops/app",
    "system:serviceaccount:ops:app",
    "User/system:serviceaccount:ops:app",
]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("ann", ("", "", "ann")),
        ("user/CN=ann/O=ops", ("User", "", "CN=ann/O=ops")),
        ("role/reader", ("Role", "", "reader")),
        ("Role/web/reader", ("Role", "web", "reader")),
        ("ns/web", ("", "", "ns/web")),
    ],
)
def test_what_a_text_leaves_out_is_empty(text, key):
    assert parse_key(text, (*SUBJECT_KINDS, *ROLE_KINDS)) == key


@pytest.mark.parametrize("subject", SPELLINGS)
def test_a_subject_is_spelt_alike_everywhere(run, project, subject):
    def granting(name):
        return as_file([role("r", "get core:pods"), binding("b", "r", f"ServiceAccount/ops/{name}")])

    table = f'[[expect]]\nsubject = "{subject}"\ncan = "get pods"'
    project.write({"old.json": granting("app"), "new.json": granting("next"), "rbacgen.toml": table})
    described = run("describe", subject, "-f", "old.json", "--format=json").json
    assert described["holder"] == "ServiceAccount/ops/app"
    assert run("check", "-f", "old.json").exit_code == 0
    assert run("diff", "old.json", "new.json", "--by=subject", f"--map={subject}=sa/ops/next").exit_code == 0
