"""Go's and Sprig's functions give what they give in Helm."""

import base64
import re
import subprocess

import pytest

from rbacgen.api import load
from tests.support.charts import chart

pytestmark = [pytest.mark.conformance, pytest.mark.usefixtures("helm")]

ACTIONS = r"""
printf "%s-%d-%v-%q-%t" "a" 1 1.5 "b" true
print 1 2 "a" 3 nil
println "a" 1
.Values.big
.Values.half
.Values.list
.Values.map
quote 1 nil "a\"b"
squote "a" 1
cat "a" 1 nil
title "a-b c"
trimAll "-" "--a-"
trimPrefix "a" "aab"
trunc 2 "abc"
trunc -2 "abc"
substr 1 3 "abcd"
substr 1 -1 "abcd"
nospace "a b"
repeat 2 "ab"
replace "+" "_" "a+b+"
indent 2 "a\nb"
nindent 2 "a\nb"
join "," .Values.list
join "," "a"
splitList "," "a,,b"
(split "." "a.b")._1
regexMatch "^a.$" "ab\n"
regexFind "[0-9]+" "v12.3"
regexReplaceAll "(a)(b)" "abab" "${2}x"
regexReplaceAllLiteral "a" "aba" "$1"
regexSplit "[.-]" "a.b-c" -1
regexFindAll "[0-9]" "1a2" -1
base "a/b/"
dir "a/b/c"
ext "a.tar.gz"
b64dec (b64enc "é")
sha256sum "a"
toYaml .Values.map
toYaml (list "yes" "1" "" "a: b" "*")
toJson .Values.map
(fromYaml "a: [1, on]").a
fromJson "{\"a\": 1}"
int "12"
int .Values.half
int "x"
add 1 "2"
div -7 2
mod -7 2
max 1 3
ceil 1.2
floor 1.8
until 3
untilStep 1 6 2
kindOf .Values.big
typeOf .Values.list
kindIs "invalid" .Values.absent
(semver "v1.2.3-rc.1").Minor
semverCompare ">=1.2" "1.2.0-rc.1"
semverCompare ">=1.2-0" "1.2.0-rc.1"
semverCompare "^0.2.3" "0.3.0"
semverCompare "~1.2 || 2.x" "2.9.0"
semverCompare "1.1 - 1.3" "1.3.9"
concat (list 1) .Values.list
rest .Values.list
initial .Values.list
last .Values.list
slice (list 1 2 3) 1 2
sortAlpha (list "b" 1 "a")
compact (list 0 "" "a")
uniq (list "a" "b" "a")
without (list 1 2) 2
omit .Values.map "a"
pick .Values.map "a"
pluck "a" .Values.map (dict "b" 1)
merge (dict "a" "" "b" 1) (dict "a" 2 "b" 2)
mergeOverwrite (dict "a" 1 "n" (dict "x" 1)) (dict "a" 2 "n" (dict "y" 2))
dig "n" "x" "none" .Values.map
coalesce 0 "" "a"
default "a" 0
empty (list)
len "é"
and 1 0 2
or 0 "" 2
lt 1 2
ge 1.5 1.5
""".strip().split("\n")


def test_each_function_gives_what_helm_gives(project):
    notes = "".join(
        f"    n{at}: {{{{ {each} | toString | b64enc | quote }}}}\n" for at, each in enumerate(ACTIONS)
    )
    account = f"apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: a\n  annotations:\n{notes}"
    values = {"big": 12345678, "half": 1.5, "list": ["a", 1], "map": {"a": "b", "n": {"x": [1, "<"]}}}
    project.write(chart({"a.yaml": account}, values))
    output = subprocess.run(["helm", "template", "chart"], capture_output=True, check=True, text=True).stdout

    def results(pairs):
        return {ACTIONS[int(key[1:])]: base64.b64decode(text + "==") for key, text in pairs}

    assert results(load("helm:chart").rbac.accounts[0].annotations) == results(
        re.findall(r'(n\d+): "(.*)"', output)
    )
