"""Where a file is cut, and that the quick ways of reading give what the general one does."""

import json

import pytest

from rbacgen import RbacgenError
from rbacgen.sources.read import manifests
from rbacgen.sources.read.block_style import BlockReader
from rbacgen.sources.read.documents import documents
from rbacgen.sources.read.manifests import File, read_files
from tests.support.documents import generated_files
from tests.support.manifests import binding


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: 1\n---#note\nb: 2\n", [{"a": 1}, {"b": 2}]),
        ("a: |\n  x\n--- \t# note\r\nb: 2", [{"a": "x\n"}, {"b": 2}]),
        ("a: |\n  x\n  ---\n  y\n", [{"a": "x\n---\ny\n"}]),
        ('{"a": 1}\n---\nb: 2\n', [{"a": 1}, {"b": 2}]),
        ('{"a": 1}{"b": 2}\n{"c": 3}', [{"a": 1}, {"b": 2}, {"c": 3}]),
    ],
)
def test_a_file_is_cut_where_kubectl_cuts_it(text, expected):
    assert [document.data for document in documents(text, "f")] == expected


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a: 1\n--- {b: 2}\n", 2),
        ("a: 1\n\n----\n", 3),
        ("a: 1\n---\x1c\n", 2),
        ('{"a": 1}\n{"b": 2}\n---\nc: 3', 3),
        ("# note\n{a: 1}\n{b: 2}\n", 3),
        ("  a: 1\nb: 2\n", 2),
    ],
)
def test_what_kubectl_refuses_or_drops_is_a_located_error(text, line):
    with pytest.raises(RbacgenError) as caught:
        list(documents(text, "f"))
    assert caught.value.problems[0].place.line == line


@pytest.mark.parametrize("text", ["a: 1\n...\nb: 2\n", "a: 1\r---\rb: 2\r"])
def test_a_document_that_kubectl_never_sees_is_a_doubt(text):
    (document,) = documents(text, "f")
    assert document.data == {"a": 1}
    assert [(note.code, note.is_doubt) for note in document.notes] == [("ignored-document", True)]


def everything_about(content):
    try:
        reading = read_files([File("f.yaml", content)])
    except RbacgenError as error:
        return error.problems
    parts = [(item, *getattr(item, "rules", ()), *getattr(item, "subjects", ())) for item in reading.objects]
    return reading, [[part.origin.line for part in each] for each in parts]


def test_the_quick_readers_give_the_same_objects_lines_and_faults(monkeypatch):
    files = generated_files(300)
    quick = list(map(everything_about, files))
    monkeypatch.setattr(BlockReader, "read", lambda *_: None)
    monkeypatch.setattr(manifests, "list_items", lambda _: None)
    for content, expected in zip(files, quick, strict=True):
        assert everything_about(content) == expected, content


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"name": "view"', '"name": "view", "name": "admin"', "repeated-key"),
        ('"name": "view"', '"Name": "view"', "invalid-object"),
        ('"ann"', '"${WHO}"', "unfilled-placeholder"),
        ('"User"', '"User", "apiGroup": "apps"', "invalid-object"),
        ("/v1", "/v1beta1", "old-api-version"),
    ],
)
def test_a_json_dump_loses_no_check(old, new, code):
    text = json.dumps({"apiVersion": "v1", "items": [binding("b", "view", "ann")], "kind": "List"}, indent=1)
    reading = read_files([File("f.json", text.replace(old, new).encode())])
    assert [each.code for each in (*reading.problems, *reading.notes)] == [code]
