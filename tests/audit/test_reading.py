import gzip
import json

import pytest

from rbacgen import RbacgenError
from rbacgen.analyses.audit.logs import stream
from rbacgen.analyses.audit.logs.files import text_pieces
from rbacgen.analyses.audit.logs.records import Reader
from tests.audit.logs import USER, denial, event, lacking, lines

NAMES = ["a", "zoë😀", 'b"}],{']
EVENTS = [event("get", "secrets", name) for name in NAMES]
LIST = {"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "metadata": {}, "items": EVENTS}
LAYOUTS = {
    "lines": lines(*EVENTS),
    "no final newline": lines(*EVENTS).rstrip(),
    "blank lines": lines(*EVENTS).replace("\n", "\n\n"),
    "run together": lines(*EVENTS).replace("\n", ""),
    "prefixed": "".join(f"2025-03-01T10:00:00Z stdout F {lines(each)}" for each in EVENTS),
    "wrapped": lines(*({"log": lines(each), "stream": "stdout"} for each in EVENTS)),
    "pretty": "\n".join(json.dumps(each, indent=2, ensure_ascii=False) for each in EVENTS),
    "array": json.dumps(EVENTS),
    "pretty array": json.dumps(EVENTS, indent=4),
    "list": json.dumps(LIST),
    "sorted list": json.dumps(LIST, indent=2, sort_keys=True),
    "batches": lines(LIST | {"items": EVENTS[:1]}, LIST | {"items": []}, LIST | {"items": EVENTS[1:]}),
}


def read(*pieces):
    reader = Reader(pieces, "audit.log")
    return [entry.object_ref.name for entry, _, _ in reader], reader.damaged.first


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_events(layout):
    assert read(LAYOUTS[layout]) == (NAMES, [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_record_may_end_up_split_between_pieces(layout, monkeypatch):
    monkeypatch.setattr(stream, "_LOOKAHEAD", 128)
    text = LAYOUTS[layout]
    for size in (1, 61, 97, 333):
        assert read(*(text[at : at + size] for at in range(0, len(text), size))) == (NAMES, [])


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_log_is_read_as_it_was_saved(tmp_path, newline, encoding, compress):
    (tmp_path / "log").write_bytes(compress(LAYOUTS["pretty"].replace("\n", newline).encode(encoding)))
    assert read(*text_pieces(str(tmp_path / "log"))) == (NAMES, [])


def test_a_log_may_start_with_the_hole_that_truncation_leaves(audit):
    assert len(lacking(audit(bytes(200_000) + LAYOUTS["lines"].encode()))) == len(NAMES)


def test_an_empty_log_is_an_error_only_if_they_all_are(audit, project, run):
    project.write({"new.log": ""})
    result = audit(LAYOUTS["lines"], flags=["new.log"])
    assert (len(lacking(result)), result.json["warnings"]) == (len(NAMES), ["new.log is empty"])
    assert run("audit", "new.log", "audit.log").exit_code == 1
    assert run("audit", "new.log", "new.log").exit_code == 2


def test_a_status_code_may_have_become_text():
    ((entry, _, _),) = Reader([lines(event("get", "/", code="403"))], "audit.log")
    assert entry.response_status.code == 403


def test_progress_counts_the_bytes_of_the_file(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(LAYOUTS["lines"].encode()))
    sizes = []
    assert read(*text_pieces(str(tmp_path / "log"), sizes.append)) == (NAMES, [])
    assert sum(sizes) == (tmp_path / "log").stat().st_size


def test_gzip_is_read_from_stdin(run):
    log = gzip.compress(lines(event("list", "pods")).encode())
    result = run("audit", "-", "-f", "builtin", "--user", "*", "--format", "json", input=log)
    assert lacking(result) == ["list :pods @shop x1"]


@pytest.mark.parametrize("layout", ["array", "list", "run together"])
def test_a_list_on_one_line_may_be_longer_than_the_limit(layout, monkeypatch):
    monkeypatch.setattr(stream, "_LOOKAHEAD", 128)
    monkeypatch.setattr(stream, "MAX_RECORD", 800)
    assert len(LAYOUTS[layout]) > 1600
    assert read(*LAYOUTS[layout]) == (NAMES, [])


@pytest.mark.parametrize("start", [lines(EVENTS[0]), "text\n", 'text\n{"verb":"'])
def test_an_endless_line_is_refused_at_the_limit(start):
    def endless():
        yield start
        while True:
            yield "x" * 2**20

    with pytest.raises(RbacgenError, match=r"audit.log:2: .* limit of 16 MiB"):
        list(Reader(endless(), "audit.log"))


@pytest.mark.parametrize("damage", ["rubbish\n", "{}\n", '{"user":\n'])
def test_a_damaged_line_is_counted_and_the_rest_is_read(damage):
    assert read(lines(EVENTS[0]) + damage + lines(*EVENTS[1:])) == (NAMES, [2])


@pytest.mark.parametrize("line_break", ["\n", ""])
def test_a_line_cut_anywhere_costs_that_event_alone(line_break):
    whole = lines(event("get", "secrets", "lost")).rstrip()
    for length in range(1, len(whole)):
        text = lines(EVENTS[0]) + whole[:length] + line_break + lines(*EVENTS[1:])
        assert read(text) == (NAMES, [2]), whole[:length]


@pytest.mark.parametrize("layout", ["lines", "pretty", "array", "pretty array", "list"])
def test_a_cut_off_end_is_counted_once(layout):
    names, damaged = read(LAYOUTS[layout][:-60])
    assert (names, len(damaged)) == (NAMES[:2], 1)


def test_an_array_cut_between_events_is_damaged():
    assert read(json.dumps(EVENTS)[:-1]) == (NAMES, [1])


@pytest.mark.parametrize("layout", ["pretty", "pretty array", "array", "list"])
def test_a_damaged_event_costs_that_event_alone(layout):
    names, damaged = read(LAYOUTS[layout].replace('"get"', "get", 1))
    assert (names, len(damaged)) == (NAMES[1:], 1)


def test_damage_is_reported_on_stderr_and_in_json(audit):
    result = audit(lines(*EVENTS)[:-30], 'allow("get").on("", "secrets")')
    assert result.exit_code == 1
    assert "audit.log: skipped 1 damaged line (line 3)" in result.stderr
    assert result.json["damaged"] == [{"file": "audit.log", "count": 1, "lines": [3]}]


def test_a_cut_off_gzip_is_read_as_far_as_it_goes(audit):
    result = audit(gzip.compress(lines(*EVENTS).encode())[:-8])
    assert (len(lacking(result)), result.json["damaged"][0]["count"]) == (3, 1)


@pytest.mark.parametrize(
    ("log", "complaint"),
    [
        (b"", "no audit event"),
        (b"[]", "no audit event"),
        (b"I0301 all is well\n", "no audit event"),
        (bytes(range(256)), "no audit event"),
        (lines(EVENTS[0])[:-9], "audit.log:1: the log holds no audit event"),
        (b"items:\n- auditID: a\n  verb: get\n", "audit.log:2: these audit events are in YAML"),
        (b"\x1f\x8b not gzip at all", "corrupt"),
        (lines(event("get", "/", code=401) | {"user": {}}), "no request in the log was authenticated"),
    ],
)
def test_a_log_with_nothing_usable_is_an_error(audit, log, complaint):
    result = audit(log)
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr


@pytest.mark.parametrize("log", ["absent.log", "."])
def test_a_log_that_cannot_be_opened_is_named(project, run, log):
    result = run("audit", log, "-f", "builtin")
    assert result.exit_code == 2
    assert f"{log}: cannot read it" in result.stderr


def test_stdin_is_not_both_the_log_and_the_source(run):
    assert "only once" in run("audit", "-", "-f", "-", input="").stderr


def test_a_log_entry_that_only_resembles_an_event_keeps_its_message(audit):
    entry = {"verb": "sync", "user": {"id": 7}, "error": denial("list", "pods")}
    result = audit(lines(entry))
    assert (lacking(result), result.json["damaged"]) == (["list :pods @shop x1"], [])


def test_other_lines_of_a_plain_log_are_no_damage():
    text = f'[INFO] started\n{{"msg":"ready"}}\n{json.dumps({"error": denial("list", "pods")})}\ndone'
    reader = Reader([text], "app.log")
    assert ([line for _, _, line in reader], reader.damaged.count) == ([3], 0)


def test_a_row_without_its_verb_is_not_lost_among_a_tables_others(audit):
    columns = [{"name": name} for name in ("user", "verb", "resource", "count")]
    rows = [[USER, "get", "pods", 3], [USER, None, "secrets", 3]]
    result = audit(
        json.dumps({"tables": [{"columns": columns, "rows": rows}]}), 'allow("get").on("", "pods")'
    )
    assert (result.exit_code, [each["code"] for each in result.json["doubts"]]) == (1, ["unread-event"])
