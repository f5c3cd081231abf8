"""The report's answers in a real browser, beside those of the commands."""

import json
import os
from itertools import product
from pathlib import Path

import pytest

from rbacgen.commands.questions import who_can
from rbacgen.sources.views import view
from scripts.binaries import binary
from tests.support.manifests import as_file, binding, granted, manifest, role
from tests.support.report_pages import ask, go, heading, listed, matrix_row

pytestmark = pytest.mark.conformance

TENANTS = f"py:{Path(__file__).parents[2] / 'examples' / 'tenants' / 'policy'}"
FLUX = "kustomize.toolkit.fluxcd.io"
OBJECTS = [
    binding("editors", "edit", "Group/devs", namespace="prod"),
    binding("owners", "cluster-admin", "Group/owners", namespace="dev"),
    *granted("get,list core:namespaces", "get core:nodes", to="Group/local", name="local", namespace="prod"),
    *granted("list core:namespaces", to="Group/wide", name="wide"),
    *granted(f"create {FLUX}:kustomizations", to="Group/deployers", name="deployer"),
    *granted("* acme.io:*", "update *:*/scale", "get *:gadgets", to="Group/acme", name="acme"),
    *granted("list core:secrets", to="Group/listers", name="lister"),
    role("one")
    | {
        "rules": [
            {
                "apiGroups": [""],
                "resources": ["secrets", "namespaces"],
                "resourceNames": ["db-password", "dev"],
                "verbs": ["*"],
            },
            {"nonResourceURLs": ["/logs/*"], "verbs": ["get"]},
        ]
    },
    binding("one", "one", "User/ann"),
    binding("one", "one", "User/bob", namespace="dev"),
]


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    file = tmp_path_factory.mktemp("source") / "rbac.yaml"
    file.write_text(as_file(OBJECTS))
    return file


@pytest.fixture(scope="module")
def mixed(written, manifests):
    return written(manifests)


@pytest.fixture(scope="module")
def tenants(written):
    return written(TENANTS)


def chart(folder, resource):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    (folder / "values.yaml").write_text("extra: false\n")
    (folder / "templates" / "binding.yaml").write_text(
        json.dumps(binding(folder.name, folder.name, "User/ann"))
    )
    (folder / "templates" / "role.yaml").write_text(
        f"""apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {folder.name}
rules:
- {{apiGroups: [""], resources: [services], verbs: [get]}}
{{{{- if .Values.extra }}}}
- {{apiGroups: [""], resources: [{resource}], verbs: [list]}}
{{{{- end }}}}
"""
    )
    return f"helm:{folder}"


@pytest.fixture(scope="module")
def charts(written, tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(binary("helm").parent), prepend=os.pathsep)
        return written(chart(folder / "first", "endpoints"), chart(folder / "second", "secrets"))


def holders(page):
    return [text.split()[1] for text in page.locator(".answer .holder").all_inner_texts()]


def test_the_overview_has_all_who_are_or_can_become_admin(visit, tenants):
    everybody = {str(each) for each in who_can(view(TENANTS), "*", "*", indirectly=True).subjects}
    page = visit(tenants)
    own = page.locator(".admin").all_inner_texts()
    assert own[:2] == ["Group/platform-admins", "ServiceAccount/gitops/controller"]
    assert not any("system" in each for each in own)
    page.get_by_text(f"{len(everybody) - len(own)} of Kubernetes' own subjects").click()
    page.locator(".admin", has_text="system:masters").wait_for()
    assert set(page.locator(".admin").all_inner_texts()) == everybody


def test_the_overview_leads_with_the_cuts_and_names_the_accepted_steps(visit, run, project):
    objects = [
        *(binding(name, "edit", f"Group/{name}", namespace="ci") for name in ("red", "blue")),
        binding("deployer", "cluster-admin", "ServiceAccount/ci/deployer"),
        *granted("impersonate core:groups", to="Group/proxy", name="proxy"),
    ]
    accepted = '[[accept]]\ncode = "step:impersonate-group"\nbecause = "a webhook refuses it"\n'
    configuration = f"{accepted}[assume]\nprivileged-pods = false\n"
    project.write({"rbac.yaml": as_file(objects), "rbacgen.toml": configuration})
    assert run("report", "rbac.yaml", "-o", "r.html").exit_code == 0
    page = visit(project.path / "r.html")
    cuts = who_can(view("rbac.yaml"), "*", "*", indirectly=True).cuts
    assert page.locator("main h2").first.inner_text() == "What to take away first"
    shown = [" ".join(each.split()[:7]) for each in page.locator(".cut").all_inner_texts()]
    assert shown == [
        f"closes {each.closes} Take {each.subject} out of {each.binding.key}" for each in cuts[:3]
    ]
    assert (str(cuts[0].binding.key), cuts[0].closes) == ("ClusterRoleBinding/deployer", 3)
    assert "a webhook refuses it" in page.locator("main").inner_text()


def test_two_charts_with_an_option_of_one_name_each_have_their_page(visit, charts):
    page = visit(charts, "changes")
    page.locator("#items a", has_text="second").click()
    page.reload()
    text = page.locator("main").inner_text()
    assert ("list on secrets" in text, "endpoints" in text) == (True, False)
    assert len(set(page.locator("#items a").evaluate_all("links => links.map(link => link.hash)"))) == 2


def test_a_finding_stands_under_the_subject_that_it_is_about(visit, tenants):
    page = visit(tenants)
    for group, other in (("on-call", "-devs"), ("payments-devs", "on-call")):
        go(page, f"subjects/Group/{group}")
        text = page.locator("section", has=page.get_by_role("heading", name="Findings")).text_content()
        assert (f"Group/{group}" in text, other in text) == (True, False)


def test_a_finding_under_an_option_that_is_off_marks_its_rule_with_the_condition(visit, charts):
    (marked,) = (
        visit(charts, "findings/read-secrets/ClusterRole/second").locator(".at-fault").all_inner_texts()
    )
    assert all(each in marked for each in ("list on secrets", "when extra", "off in this report's setting"))


def test_findings_of_one_cause_are_listed_once_and_each_is_found(visit, written):
    bindings = [binding(f"team-{n}", "cluster-admin", f"Group/team-{n}") for n in range(30)]
    page = visit(written("-", input=as_file(bindings)), "findings")
    assert listed(page) == ["cluster-admin"]
    assert "29 more with the same cause" in page.locator("main").inner_text()
    page.get_by_role("searchbox").fill("team-17")
    assert "Group/team-17" in page.locator("main .card").first.inner_text()


def test_a_namespace_has_its_level_and_an_account_its_workloads(visit, written):
    def namespace(name, level=None):
        labels = level and {"pod-security.kubernetes.io/enforce": level}
        return manifest("Namespace", name, labels=labels) | {"apiVersion": "v1"}

    spec = {"serviceAccountName": "agent", "hostPID": True, "containers": [{"name": "c"}]}
    pod = manifest("Pod", "probe", "open", spec=spec) | {"apiVersion": "v1"}
    objects = [namespace("safe", "restricted"), namespace("open"), pod, *granted("get core:pods")]
    page = visit(written("-", input=as_file(objects)))
    page.get_by_role("link", name="restricted 1 namespace").click()
    heading(page, "safe")
    assert (listed(page), "refusing privileged pods" in page.locator("main").inner_text()) == (["safe"], True)
    go(page, "namespaces/Namespace/open")
    assert "admitting privileged pods" in page.locator("main").inner_text()
    page.locator(".entry").get_by_role("link", name="agent").click()
    heading(page, "agent")
    assert "Pod/open/probe runs as this account hostPID" in page.locator("main").inner_text()


def test_a_program_has_its_requests_and_what_its_account_lacks(visit, run, project):
    account = "ServiceAccount/ops/app"
    code = """
        package main

        import (
            metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
            "k8s.io/client-go/kubernetes"
        )

        var client kubernetes.Interface

        func main() {
            client.CoreV1().Pods("").List(nil, metav1.ListOptions{})
            client.CoreV1().Nodes().List(nil, metav1.ListOptions{})
        }
    """
    project.write(
        {
            "go.mod": "module example.com/app\n",
            "app/main.go": code,
            "rbac.yaml": as_file(granted("list core:pods", to=account)),
            "rbacgen.toml": f'source = "rbac.yaml"\n[[program]]\nmain = "app"\nruns_as = "{account}"\n',
        }
    )
    for sources, file in (
        ((), "own.html"),
        (("rbac.yaml",), "named.html"),
        (("builtin@1.34",), "other.html"),
    ):
        assert run("report", *sources, "-o", file).exit_code == 0
    assert "1 missing" in visit(project.path / "named.html").locator("main").inner_text()
    page = visit(project.path / "own.html", "subjects/ServiceAccount/ops/app")
    page.locator(".entry", has_text="1 missing").get_by_role("link").first.click()
    (gap,) = page.locator(".at-fault").all_inner_texts()
    assert all(each in gap for each in ("lacks list on nodes", "app/main.go:", "Add: "))
    assert page.locator("summary").all_inner_texts() == ["list on nodes", "list on pods"]


def test_each_row_of_an_answer_has_its_rule(visit, mixed):
    page = visit(mixed)
    ask(page, "get secrets")
    rows = page.locator(".answer")
    assert rows.get_by_text("Why").count() == rows.count() > 5
    row = rows.filter(has_text="Group devs")
    row.get_by_text("Why").click()
    text = row.locator(".because").inner_text()
    assert all(each in text for each in ("secrets", "from system:aggregate-to-edit", ".py:"))


def test_every_answer_is_that_of_who_can(visit, mixed, manifests):
    seen, page = view(str(manifests)), visit(mixed)
    resources = ("namespaces", "no", "Secret", "deploy/scale", "pods/exec", "*", "*.*", "/logs/a", "/healthz")
    resources += (
        f"kustomizations.{FLUX}",
        "widgets.acme.io",
        "widgets.other.io/scale",
        "gadgets.other.io",
        "events",
    )
    verbs, names = ("get", "list", "create", "update", "*"), ("", "dev")
    questions = list(product(verbs, resources, names, ("", "dev")))
    script = """questions => questions.map(question => {
        document.body.hidden = true;
        history.replaceState(null, "", `#resources/${encodeURIComponent(question)}`);
        dispatchEvent(new Event("hashchange"));
        const key = (row, link) => row.querySelector(link).hash.replace(/.*?\\//, "");
        const holders = (section) => [...section?.querySelectorAll(".answer") ?? []].map(
            row => [key(row, ".holder a"), key(row, ".facts a:nth-of-type(2)")]);
        const [whole, inPart] = document.querySelectorAll("main section");
        return [holders(whole), holders(inPart)];
    })"""
    typed = [
        f"{verb} {resource} {name} {place and 'in'} {place}" for verb, resource, name, place in questions
    ]
    for (*words, place), (whole, in_part) in zip(questions, page.evaluate(script, typed), strict=True):
        for anywhere, shown in ((False, whole), (True, whole + in_part)):
            found = who_can(seen, *words, namespace=place, anywhere=anywhere).holders
            expected = {(str(each.subject), str(each.grant.binding.key)) for each in found}
            assert set(map(tuple, shown)) == expected, (words, place, anywhere)


def test_no_page_says_that_a_binding_in_a_namespace_lists_namespaces(visit, mixed):
    page = visit(mixed)
    ask(page, "list namespaces")
    assert holders(page)[0] == "wide"
    assert {"local", "devs", "owners"}.isdisjoint(holders(page))
    go(page, "resources/nodes")
    assert "of no use" in matrix_row(page, "local").inner_text()
    go(page, "subjects/Group/local")
    marks = matrix_row(page, "namespaces").locator(".mark").evaluate_all("all => all.map(mark => mark.title)")
    assert [each.partition(",")[0] for each in marks] == ["get: allowed", "list: of no use"]


@pytest.mark.parametrize(
    ("words", "title", "can", "cannot"),
    [
        ("who can read secrets", "read secrets", "listers", "wide"),
        ("get secrets db-password", "get secrets db-password", "ann", "listers"),
        ("get secret/other", "get secrets other", "devs", "ann"),
        ("create kustomizations", f"create kustomizations.{FLUX}", "deployers", "devs"),
        ("Who can exec into pods in prod?", "use pods/exec in prod", "devs", "owners"),
        ("delete widgets", "delete widgets", "owners", "acme"),
    ],
)
def test_a_question_in_plain_words_has_an_answer(visit, mixed, words, title, can, cannot):
    page = visit(mixed, "roles")
    ask(page, words)
    page.reload()
    heading(page, f"Who can {title}")
    assert (can in holders(page), cannot in holders(page)) == (True, False)


def test_two_words_that_begin_like_a_question_are_still_searched_for(visit, mixed):
    page = visit(mixed, "bindings")
    page.get_by_role("searchbox").fill("edit devs")
    assert listed(page) == ["editors"]
    ask(page, "Who is admin?")
    assert "Group/owners" in page.locator(".admin").all_inner_texts()


def test_a_resource_that_no_rule_names_points_to_the_groups_that_may_have_it(visit, mixed):
    page = visit(mixed)
    ask(page, "delete widgets")
    page.get_by_role("link", name="widgets.acme.io").click()
    heading(page, "Who can delete widgets.acme.io")
    assert "acme" in holders(page)


def test_what_was_skipped_is_said_beside_every_answer(visit, written):
    invalid = role("broken") | {"rules": [{"apiGroups": [""], "resources": ["secrets"]}]}
    page = visit(written("-", "--skip-invalid", input=as_file([invalid, *granted("get core:pods")])))
    assert "0 errors in what was read" in " ".join(page.locator(".figures").inner_text().split())
    for address in (
        "resources/get secrets",
        "resources/secrets",
        "subjects",
        "roles",
        "findings",
        "roles?q=broken",
    ):
        go(page, address)
        assert "1 invalid object skipped" in page.locator(".banner").inner_text()
    page.get_by_role("link", name="See what was not read").click()
    heading(page, "What was not read")
    assert "ClusterRole/broken" in page.locator("main").inner_text()


def test_a_missing_role_is_shown_whether_accepted_or_not(visit, run, project):
    accepted = (
        '[[accept]]\ncode = "unknown-role"\nobject = "ClusterRole/theirs"\nbecause = "the vendor ships it"\n'
    )
    objects = [binding("a", "theirs", "User/ann"), binding("b", "lost", "User/ann")]
    project.write({"rbacgen.toml": accepted, "rbac.yaml": as_file(objects)})
    assert run("report", "rbac.yaml", "-o", "r.html").exit_code == 1
    page = visit(project.path / "r.html")
    for address in ("overview", "subjects/User/ann"):
        go(page, address)
        text = page.locator("main").inner_text()
        assert all(
            each in text for each in ("ClusterRole/lost", "Accepted: the vendor ships it", "unknown-role")
        )
    assert "1 open doubt, 1 accepted doubt" in text


@pytest.mark.parametrize("way", ["the browser's", "the page's", "from another tab"])
def test_back_returns_to_the_same_place_in_a_narrow_list(visit, builtin, way):
    page = visit(builtin, "roles", viewport={"width": 390, "height": 700})
    link = page.locator("#items a").nth(60)
    link.scroll_into_view_if_needed()
    place, name = link.bounding_box(), listed(page)[60]
    link.click()
    heading(page, name)
    if way == "from another tab":
        go(page, "bindings")
        page.go_back()
        heading(page, name)
    page.locator(".back").click() if way == "the page's" else page.go_back()
    link.wait_for()
    assert link.bounding_box() == place


@pytest.mark.parametrize("width", [1280, 1000, 390])
def test_the_focus_is_never_under_the_headings_of_a_table(visit, builtin, width):
    page = visit(builtin, "roles/ClusterRole/admin", viewport={"width": width, "height": 600})
    page.locator(".why").nth(30).focus()
    in_sight = """() => {
        const { left, top } = document.activeElement.getClientRects()[0];
        return document.activeElement.contains(document.elementFromPoint(left + 8, top + 3));
    }"""
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(in_sight)
