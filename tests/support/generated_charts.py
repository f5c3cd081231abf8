"""Seeded charts that use every construct which a chart's conditions are made of, with edits and values."""

import random
from typing import NamedTuple

from scripts.compare_chart import Draw
from tests.support.charts import RBAC, chart, rule

VALUES = {
    "a": [False, True],
    "b": [True, False],
    "mode": ["lite", "full", "odd", ""],
    "tier": ["low", "high", "none"],
    "items": [["one"], [], ["two"], ["one", "two"], ["two", "your-items"], ["your-items"]],
    "options": [{}, {"x": True}, {"x": False}, {"y": "set"}],
    "count": [1, 0, 2, 3],
    "token": ["", "given"],
    "deep": [{}, {"er": {"on": True}}, {"er": {"on": False}}],
    "version": ["1.2.0", "2.5.0"],
    "extraRules": [[], [{"apiGroups": ["your-own"], "resources": ["your-own"], "verbs": ["get"]}]],
    "part": [{"enabled": False}, {"enabled": True}, {"enabled": True, "wide": True}],
    "global": [{"on": False}, {"on": True}],
}
"""The first of each is the default."""
TESTS = [
    "$.Values.a",
    "(not $.Values.b)",
    "$.Values.global.on",
    '(eq $.Values.mode "full")',
    '(ne $.Values.mode "lite")',
    '(eq $.Values.mode "odd" "full")',
    '(has $.Values.mode (list "lite" "odd"))',
    '(eq (default "full" $.Values.mode) "full")',
    '(has "one" $.Values.items)',
    '(has "two" $.Values.items)',
    "(empty $.Values.items)",
    "(gt (len $.Values.items) 0)",
    '(hasKey $.Values.options "x")',
    "$.Values.options.x",
    "(empty $.Values.token)",
    "(gt (int $.Values.count) 1)",
    "(le (int $.Values.count) 2)",
    "(eq (int $.Values.count) 0)",
    '(dig "er" "on" false $.Values.deep)',
    "(ternary $.Values.token $.Values.b $.Values.a)",
    '(semverCompare ">=2.0.0" $.Values.version)',
    '(semverCompare "<1.25-0" $.Capabilities.KubeVersion.Version)',
    '($.Capabilities.APIVersions.Has "route.example.com/v1")',
    "$.Release.IsUpgrade",
    '(not (lookup "v1" "Secret" "ops" "s"))',
    '(index (dict "low" false "high" true) $.Values.tier)',
]
FORMS = [
    "{{ if TEST }}RULE{{ end }}",
    "{{ if TEST }}{{ else }}RULE{{ end }}",
    "{{ with TEST }}RULE{{ end }}",
    "{{ $on := false }}{{ if TEST }}{{ $on = true }}{{ end }}{{ if $on }}RULE{{ end }}",
    '{{ if include "NAME" $ }}RULE{{ end }}{{ define "NAME" }}{{ if TEST }}yes{{ end }}{{ end }}',
    '{{ include "NAME" $ }}{{ define "NAME" }}{{ if TEST }}RULE{{ end }}{{ end }}',
    "{{ tpl `{{ if TEST }}RULE{{ end }}` $ }}",
    '\n{{ $.Files.Get (ternary "files/NAME.yaml" "files/none.yaml" (not (not TEST))) }}\n',
    '\n- {apiGroups: [""], verbs: [get], resources: [{{ ternary "NAME" "other" (not (not TEST)) }}]}\n',
    '\n- apiGroups: [""]\n  verbs: [get]\n  resources:\n  - other\n{{- if TEST }}\n  - NAME\n{{- end }}\n',
    '{{ $l := list "other" }}{{ if TEST }}{{ $l = append $l "NAME" }}{{ end }}'
    '\n- {apiGroups: [""], verbs: [get], resources: {{ toJson $l }}}\n',
    '{{ range $.Values.items }}{{ if and (eq . "two") TEST }}RULE{{ end }}{{ end }}',
    '{{ $presets := dict "low" (list "other") "high" (list "NAME") }}'
    "{{ range index $presets $.Values.tier }}{{ if TEST }}" + rule("'{{ . }}'") + "{{ end }}{{ end }}",
    "{{ with $.Values.extraRules }}\n{{ toYaml . }}\n{{ end }}{{ if TEST }}RULE{{ end }}",
]
_BINDING = (
    f"---\n{RBAC}kind: ClusterRoleBinding\nmetadata: {{name: NAME}}\nsubjects: [{{kind: User, name: ann}}]\n"
    "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ROLE}\n"
)


class Generated(NamedTuple):
    grants: dict[str, tuple[str, str]]
    """The form and the test under which each resource is granted."""
    chosen: str
    """The test that decides which role a second binding names."""

    @classmethod
    def drawn(cls, chance: random.Random):
        tests = chance.sample(TESTS, len(TESTS))
        pairs = [
            f"({chance.choice(('and', 'or'))} {tests.pop()} {tests.pop()})" for _ in range(len(TESTS) // 2)
        ]
        pairs += [chance.choice(TESTS) for _ in FORMS]
        return cls({f"r{at}": each for at, each in enumerate(zip(FORMS, pairs, strict=False))}, pairs[-1])

    def edited(self, chance: random.Random):
        """One condition is widened, narrowed or replaced."""
        name, other = chance.choice([*self.grants, "chosen"]), chance.choice(TESTS)
        form, test = self.grants.get(name, ("", self.chosen))
        test = chance.choice([f"(or {test} {other})", f"(and {test} {other})", other])
        return (
            self._replace(grants=self.grants | {name: (form, test)}) if form else self._replace(chosen=test)
        )

    def files(self, folder):
        body = "".join(
            form.replace("RULE", rule(name)).replace("TEST", test).replace("NAME", name)
            for name, (form, test) in self.grants.items()
        )
        second = f'{{{{ ternary "wide" "app" (not (not {self.chosen})) }}}}'
        template = "".join(
            [
                _role("app", rule("other") + body),
                _role("wide", rule("wide")),
                _BINDING.replace("NAME", "app").replace("ROLE", "app"),
                _BINDING.replace("NAME", "second").replace("ROLE", second),
            ]
        )
        inner = _role("part", "{{ if or .Values.wide .Values.global.on }}" + rule("part") + "{{ end }}")
        inner += _BINDING.replace("NAME", "part").replace("ROLE", "part")
        return chart(
            {"rbac.yaml": template},
            {name: each[0] for name, each in VALUES.items()},
            folder,
            {f"files/{name}.yaml": rule(name) for name in self.grants},
            name="app",
            dependencies=[{"name": "part", "version": "1.0.0", "condition": "part.enabled"}],
        ) | chart({"rbac.yaml": inner}, {"wide": False}, f"{folder}/charts/part")


def _role(name, rules):
    return f"\n---\n{RBAC}kind: ClusterRole\nmetadata: {{name: {name}}}\nrules:\n{rules}\n"


def drawn_values(chance: random.Random) -> Draw:
    values = {name: chance.choice(each) for name, each in VALUES.items()}
    apis = ("route.example.com/v1",) * chance.randrange(2)
    return Draw(values, chance.choice((34, 24)), apis, bool(chance.randrange(2)))
