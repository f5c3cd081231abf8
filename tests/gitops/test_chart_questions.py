"""Which of a chart's questions to its cluster may bear on its RBAC."""

import pytest

from rbacgen.sources.gitops.chart_questions import questions_of_rbac

LOOKUP = '{{ lookup "v1" "Secret" "" "" }}'
HELPERS = (
    '{{ define "name" }}a{{/* lookup "v1" */}}{{ end }}\n'
    '{{ define "outer" }}{{ template "inner" . }}{{ end }}\n'
    '{{ define "inner" }}' + LOOKUP + "{{ end }}\n"
    '{{ define "role" }}kind: Role{{ end }}'
)


@pytest.mark.parametrize(
    ("template", "places"),
    [
        ('kind: Role {{ include "name" . }}', []),
        ('kind: Secret {{ include "outer" . }}', []),
        ('kind: Role {{ include "outer" . }}', ["templates/_all.tpl:3"]),
        ("kind: Role {{ include .Values.helper . }}", ["templates/_all.tpl:3"]),
        ('{{ include "role" . }}\n' + LOOKUP, ["templates/a.yaml:2"]),
        ('kind: Role {{ include (print $.Template.BasePath "/b.yaml") . }}', ["templates/b.yaml:1"]),
        ("kind: Role {{ tpl .Values.who . }}", ["values.yaml:1"]),
        ("kind: Role {{ .Capabilities.APIVersions.Has .Values.api }}", ["templates/a.yaml:1"]),
        ('kind: Role {{ .Capabilities.APIVersions.Has "a/v1" }}', []),
    ],
)
def test_a_question_counts_where_a_template_of_rbac_reaches_it(template, places):
    files = {
        "templates/a.yaml": template,
        "templates/b.yaml": LOOKUP,
        "templates/_all.tpl": HELPERS,
        "values.yaml": f"who: '{LOOKUP}'",
    }
    found = questions_of_rbac({name: text.encode() for name, text in files.items()})
    assert [f"{file}:{line}" for file, line in found.open] == places
