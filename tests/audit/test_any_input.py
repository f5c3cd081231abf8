"""Whatever the text, the parser returns and the reader raises nothing but RbacgenError."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.analyses.audit.logs.forbidden import Refusal, refusals_in
from rbacgen.commands.audit import audit
from rbacgen.outputs.results.audit import as_text
from rbacgen.sources.source import Options
from rbacgen.sources.views import view
from tests.audit.exports import EXPORTS, aks, gke, reduced
from tests.audit.logs import OWNER_REFUSAL, event, lines
from tests.audit.test_exports import EVENTS
from tests.audit.test_forbidden_messages import MESSAGES
from tests.audit.test_reading import LAYOUTS

SEEDED = settings(derandomize=True, max_examples=60)
SAMPLES = [
    *MESSAGES,
    *map(json.dumps, MESSAGES),
    *LAYOUTS.values(),
    *(export(EVENTS[10:13]) for export in EXPORTS.values()),
    *(lines(event("create", "jobs.batch", code=403, message=message)) for message in MESSAGES),
    f'controllerKind="Widget" controllerGroup="ex.io" err={json.dumps(OWNER_REFUSAL)}',
]
AWKWARD = ["\\", '"', "\\ud800", "\\U000fffff", "\n", "\0", "null", "[" * 2000, '{"a":' * 2000, "9" * 5000]
ODD_VALUES = [
    None,
    True,
    -1,
    1e300,
    10**30,
    "",
    "/",
    "\ud800",
    [],
    ["\ud800"],
    [[]],
    [{}],
    {},
    {"a": []},
    "{}",
    "[1]",
    r'RBAC: allowed by "b" to User "\ud800"',
]


@st.composite
def mangled(draw):
    text = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        inserted = draw(st.sampled_from(AWKWARD) | st.text(max_size=3))
        text = text[:at] + inserted + text[at + draw(st.integers(0, 20)) :]
    return text


@st.composite
def mistyped(draw):
    entry = draw(st.sampled_from([*EVENTS, *map(gke, EVENTS), *map(aks, EVENTS), *reduced(EVENTS)]))
    holder = entry = json.loads(json.dumps(entry))
    while isinstance(holder[name := draw(st.sampled_from(sorted(holder)))], dict) and holder[name]:
        if draw(st.integers(0, 4)) == 0:
            break
        holder = holder[name]
    holder[name] = draw(st.sampled_from([*AWKWARD, *ODD_VALUES]))
    return entry


@pytest.fixture(scope="module")
def builtin():
    return view(["builtin"], Options())


@SEEDED
@given(mangled())
def test_the_parser_returns_refusals(text):
    assert all(isinstance(each, Refusal) for each in refusals_in(text))


@SEEDED
@given(text=mangled(), compressed=st.booleans(), lost=st.integers(0, 12))
def test_an_audit_ends_in_printable_findings_or_a_plain_error(
    tmp_path_factory, builtin, text, compressed, lost
):
    log = tmp_path_factory.getbasetemp() / "mangled.log"
    data = gzip.compress(text.encode(), mtime=0) if compressed else text.encode()
    log.write_bytes(data[: len(data) - lost])
    assert_printable_or_refused(log, builtin)


@SEEDED
@given(entry=mistyped())
def test_a_field_of_another_type_ends_so_too(tmp_path_factory, builtin, entry):
    log = tmp_path_factory.getbasetemp() / "mistyped.log"
    log.write_text(lines(entry, EVENTS[0]))
    assert_printable_or_refused(log, builtin)


def assert_printable_or_refused(log, sources):
    with suppress(RbacgenError):
        findings = audit([log], sources, users=["*"])
        assert as_text(findings).replace("\n", "").isprintable()
        json.dumps(findings.as_json(), ensure_ascii=False).encode()
