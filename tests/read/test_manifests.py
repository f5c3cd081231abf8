import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.model.objects import Role, Rule
from rbacgen.sources.loading import load
from rbacgen.sources.read.manifests import File, read_files
from rbacgen.sources.source import Options
from rbacgen.support import disk
from tests.support.manifests import as_file, binding, role

CLEAN = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: équipe
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
"""
DATA = role("équipe", "get core:pods")
BARE = {key: value for key, value in DATA.items() if key not in ("kind", "apiVersion")}
EXPECTED = Role("ClusterRole", "équipe", rules=(Rule(("get",), ("",), ("pods",)),))


def read(content, **options):
    return read_files([File("f.yaml", content.encode() if isinstance(content, str) else content)], **options)


def refusal(content):
    with pytest.raises(RbacgenError) as caught:
        read(content)
    return str(caught.value)


SPELLINGS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "joined files with boms": f"\ufeffkind: Other\n---\n\ufeff{CLEAN}",
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252 comment": b"# caf\xe9\n" + CLEAN.encode(),
    "empty documents": f"---\n---\n# only a comment\n---\n{CLEAN}---\nnull\n",
    "other kinds": f"kind: Deployment\napiVersion: apps/v1\n---\n{CLEAN}",
    "a cloud's Role": f"apiVersion: iam.aws.upbound.io/v1\nkind: Role\nmetadata: {{}}\n---\n{CLEAN}",
    "v1beta1": CLEAN.replace("/v1", "/v1beta1"),
    "a namespace on a ClusterRole": CLEAN.replace("metadata:", "metadata:\n  namespace: x"),
    "a null group": CLEAN.replace('[""]', "[null]"),
    "the same twice": f"{CLEAN}---\n{CLEAN}",
    "json": json.dumps(DATA),
    "json with tabs": json.dumps(DATA, indent="\t", ensure_ascii=False),
    "json stream": f'{{"kind": "Pod", "x": "\\ud83d\\ude00 \x7f"}}{json.dumps(DATA)}',
    "json array": json.dumps([DATA]),
    "flow yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: équipe}, "
    "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}",
    "list": json.dumps({"apiVersion": "v1", "kind": "List", "items": [DATA]}),
    "typed list": json.dumps({"apiVersion": DATA["apiVersion"], "kind": "ClusterRoleList", "items": [BARE]}),
    "dump": CLEAN.replace(
        "metadata:",
        "metadata:\n  uid: u\n  resourceVersion: '1'\n  creationTimestamp: 2024-01-02T03:04:05Z\n"
        "  managedFields: [{manager: kubectl}]\n"
        "  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}",
    ),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(content):
    reading = read(content)
    assert (reading.objects, reading.problems) == ([EXPECTED], [])


def test_objects_and_rules_keep_their_lines_in_yaml_and_in_a_json_stream():
    (found,) = read(f"# comment\n---\n{CLEAN}").objects
    assert (found.origin.line, found.rules[0].origin.line) == (3, 8)
    (found,) = read('{"kind": "Pod"}\n\n' + json.dumps(DATA, indent=1)).objects
    assert (found.origin.line, found.rules[0].origin.line) == (3, 10)


def test_merge_keys_apply_in_document_order():
    text = CLEAN.replace("- apiGroups", "- &read\n  apiGroups")
    text += "- {<<: *read, verbs: [list]}\n- {verbs: [watch], <<: *read}\n- {<<: [{verbs: [patch]}, *read]}\n"
    reading = read(text)
    assert [rule.verbs for rule in reading.objects[0].rules] == [("get",), ("list",), ("get",), ("patch",)]
    assert reading.notes == []


def test_the_last_of_two_keys_wins_with_a_note():
    reading = read(CLEAN + "  verbs: [delete]\n")
    assert reading.objects[0].rules[0].verbs == ("delete",)
    assert str(reading.notes[0]).startswith("f.yaml:9: verbs is given twice")


@pytest.mark.parametrize("word", ["1:30", "2024-01-02", "=", "1.2.3", "12e45678", "0x", "y", "!!str 5"])
def test_a_word_that_is_text_stays_text(word):
    assert read(CLEAN.replace("équipe", word)).objects[0].name == word.removeprefix("!!str ")


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("  verbs:", "  resourceName: [a]\n  verbs:", 8, "Did you mean resourceNames?"),
        ("verbs:", "Verbs:", 8, "unknown field rules[0].Verbs"),
        ("[get]", "get", 8, "must be a list"),
        ("[get]", "[]", 6, "no verbs"),
        ("équipe", "yes", 4, "Put it in quotes"),
        ("équipe", "1e3", 4, "not the number"),
        ("équipe", "0o17", 4, "not the number 15"),
        ("ClusterRole", "Clusterrole", 1, "Did you mean ClusterRole?"),
        ("kind: ClusterRole", "Kind: ClusterRole", 1, "has no kind"),
        ("rbac.authorization.k8s.io/v1", "v1", 1, "Write apiVersion: rbac"),
        ("authorization", "authorisation", 1, "Write apiVersion: rbac"),
        ("apiVersion", "apiversion", 1, "has no apiVersion"),
        ("  name: équipe", "name: équipe", 4, "unknown field name"),
    ],
)
def test_what_the_server_would_refuse_is_located_and_left_out(old, new, line, words):
    reading = read(CLEAN.replace(old, new))
    assert reading.objects == []
    assert reading.problems[0].place.line == line
    assert words in str(reading.problems[0])


def test_a_valid_shape_does_not_excuse_a_similar_invalid_one():
    reading = read(
        as_file([role("a", labels={"k": "v"}), role("b", labels={"k": 1}), role("c", labels=["v"])])
    )
    assert [problem.object for problem in reading.problems] == ["ClusterRole/b", "ClusterRole/c"]


def test_a_conflict_names_both_places():
    (problem,) = read(f"{CLEAN}---\n{CLEAN.replace('get', 'list')}").problems
    assert "f.yaml:10: ClusterRole/équipe: it is defined twice, differently; the other is at f.yaml:1" in str(
        problem
    )


def test_a_namespaced_object_without_a_namespace_takes_the_default_one():
    manifest = binding("b", "r", "ServiceAccount/bot", namespace="x")
    del manifest["metadata"]["namespace"]
    (found,) = read(as_file([manifest]), default_namespace="ops").objects
    assert str(found.subjects[0].key(found.namespace)) == "ServiceAccount/ops/bot"


@pytest.mark.parametrize(
    "text", [f"{{{{- if .Values.rbac }}}}\n{CLEAN}{{{{- end }}}}\n", CLEAN.replace("équipe", "{{ $name }}")]
)
def test_a_helm_template_says_to_render_it(text):
    assert "helm template CHART |" in refusal(text)


def test_an_unquoted_star_gets_its_remedy():
    assert "f.yaml:8" in refusal(CLEAN.replace("[get]", "[*]"))
    assert "star needs quotes" in refusal(CLEAN.replace("[get]", "[*]"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"```yaml\n{CLEAN}```\n", "code fence"),
        (CLEAN.replace("kind: ", "kind:\u00a0"), "no-break spaces"),
        (json.dumps(DATA, indent=1).replace("{\n", "{\n // note\n", 1), "JSON has none"),
    ],
)
def test_text_that_was_pasted_in_gets_its_cause_named(text, words):
    assert words in refusal(text)


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 30)
)
TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[" * 200_000, "deeper"),
        ('{"a":' * 200_000, "deeper"),
        (BOMB, "aliases expand"),
        (TOWER, "deeper"),
        ("&a [*a]", "no finished anchor"),
    ],
    ids=["lists", "mappings", "alias bomb", "alias tower", "alias loop"],
)
def test_input_past_a_limit_is_refused(text, words):
    assert words in refusal(text)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(disk.MAX_FILE_BYTES + 1)
    with pytest.raises(RbacgenError, match="limit of 512 MiB"):
        load(str(tmp_path / "big.yaml"))


PIECES = [
    "",
    "[",
    "{",
    "}",
    "*a",
    "&a ",
    "<<: ",
    "? ",
    "- ",
    "\n",
    "  ",
    "null",
    "1",
    "y",
    "!!binary ",
    "\0",
    '"',
    ": ",
    "items",
    "---\n",
]


@settings(max_examples=300)
@given(st.sampled_from([CLEAN, as_file([binding("b", "r", "ann"), DATA])]), st.randoms(use_true_random=False))
def test_a_damaged_manifest_gives_only_our_own_error(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 5]) :]
    try:
        reading = read(text)
    except RbacgenError as error:
        reading = error
    assert all(problem.place.file == "f.yaml" for problem in reading.problems)


def test_every_recorded_verdict_of_the_server_agrees(reference):
    cases = [
        json.loads(line) for line in (reference / "kubernetes/validation.jsonl").read_bytes().splitlines()
    ]
    readings = [read(json.dumps(case["object"])) for case in cases]
    assert len(cases) == 100
    assert [(bool(r.objects), not r.problems) for r in readings] == [(c["accepted"],) * 2 for c in cases]


def test_every_public_project_loads_but_for_what_the_server_refuses(reference):
    projects = [each for each in (reference / "corpus").iterdir() if each.is_dir()]
    sources = [load(str(each), Options(skip_invalid=True)) for each in projects]
    assert len(sources) == 16
    assert sorted(problem.object for source in sources for problem in source.problems) == [
        "ClusterRoleBinding/argo-binding",
        "ClusterRoleBinding/argo-server-binding",
        "ServiceAccount/${AUTOSCALER_NS}/cluster-autoscaler",
    ]


def test_a_role_that_a_forgotten_separator_hides_gets_a_note():
    reading = read(CLEAN + "apiVersion: v1\nkind: ConfigMap\n")
    assert reading.objects == []
    assert "repeated-kind" in [note.code for note in reading.notes]


def test_a_template_that_parses_is_noted_for_a_name_and_not_for_an_annotation():
    assert "Helm template" in str(read(CLEAN.replace("équipe", "a-{{ .Release.Name }}")).notes[0])
    assert read(CLEAN.replace("rules:", "  annotations: {a: '{{ .Values.x }}'}\nrules:")).notes == []


def test_a_dump_that_is_cut_off_between_items_is_refused():
    assert "may be cut off" in refusal(f"apiVersion: v1\nitems:\n- {json.dumps(DATA)}\n")
