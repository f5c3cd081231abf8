"""A reviewer's ways through the report, in real, headless browsers."""

import json

import pytest

from scripts.browser import firefox
from tests.support.manifests import as_file, binding, granted, manifest, role
from tests.support.report_pages import go, heading, listed, matrix_row

pytestmark = pytest.mark.conformance

RBAC = "rbac.authorization.k8s.io"
SCHEDULER = "subjects/User/system:kube-scheduler"
COMPANY = [
    role("gadget-view", "get,list core:secrets", labels={f"{RBAC}/aggregate-to-view": "true"}),
    binding("viewers", "view", "Group/staff"),
    role("reader", "get core:pods", "get core:secrets", "get core:podz"),
    binding("readers", "reader", "ServiceAccount/ci/default", "ServiceAccount/dev/default", namespace="prod"),
    *granted("create core:pods", to="Group/devs", name="runner", namespace="ci"),
    manifest("ServiceAccount", "deployer", "ci"),
    binding("deployer", "cluster-admin", "ServiceAccount/ci/deployer"),
]


@pytest.fixture(scope="module")
def company(written, tmp_path_factory):
    members = tmp_path_factory.mktemp("members") / "members.csv"
    members.write_text("user,group\nann,devs\n")
    return written("-", "--members", members, input="\n".join(json.dumps(each, indent=1) for each in COMPANY))


def why(page, name):
    matrix_row(page, name).first.get_by_role("button", name="Why").click()
    return page.locator(".because")


def test_a_gathered_rule_links_the_role_that_it_comes_from_and_the_way(visit, builtin):
    entries = why(visit(builtin, "roles/ClusterRole/admin"), "pods").locator(".entry")
    assert [entry.get_by_role("link").all_inner_texts() for entry in entries.all()] == [
        ["system:aggregate-to-edit", "edit"],
        ["system:aggregate-to-view", "view", "edit"],
    ]


def test_holders_have_their_kind_and_namespace_and_include_those_of_gathering_roles(visit, company):
    page = visit(company, "resources/secrets")
    reader = matrix_row(page, "reader")
    assert "ServiceAccount ci/default in prod, ServiceAccount dev/default in prod" in reader.inner_text()
    assert reader.locator(".tag").all_inner_texts() == ["in prod", "in prod"]
    assert "held by Group staff cluster-wide through view" in matrix_row(page, "gadget-view").inner_text()
    link = why(page, "gadget-view").get_by_role("link", name="ClusterRoleBinding/viewers")
    assert link.evaluate("link => getComputedStyle(link).textDecorationLine") == "underline"


@pytest.mark.parametrize("name", ["job-controller", "system:heapster"], ids=["this tab", "another tab"])
def test_back_from_a_search_leads_to_the_page_before_it(visit, builtin, name):
    page = visit(builtin, SCHEDULER)
    page.keyboard.press("/")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    heading(page, name)
    page.go_back()
    page.go_back()
    heading(page, "system:kube-scheduler")


@pytest.mark.parametrize("width", [1280, 390])
def test_back_returns_to_the_same_place_with_the_same_rows_open(visit, builtin, width):
    page = visit(builtin, "roles/ClusterRole/admin", viewport={"width": width, "height": 700})
    link = why(page, "services").get_by_role("link", name="system:aggregate-to-edit")
    link.scroll_into_view_if_needed()
    scrolled = page.locator("main").evaluate("main => main.scrollTop")
    link.click()
    heading(page, "system:aggregate-to-edit")
    page.go_back()
    page.locator(".because").wait_for()
    assert page.locator("main").evaluate("main => main.scrollTop") == scrolled > 0


def test_a_filter_for_findings_does_not_follow_to_the_roles(visit, company):
    page = visit(company)
    page.locator(".figures a", has_text="warning").click()
    page.locator("#tabs").get_by_role("link", name="Roles 3").click()
    heading(page, "gadget-view")
    assert page.get_by_role("searchbox").input_value() == ""


@pytest.mark.parametrize("words", ["get secrets", "Who can get Secret?"])
def test_a_search_for_a_verb_and_a_resource_says_who_can(visit, company, words):
    page = visit(company, "roles")
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    heading(page, "Who can get secrets")
    page.reload()
    text = page.locator("main").inner_text()
    assert all(each in text for each in ("ci/deployer", "ClusterRole/cluster-admin", "staff", "dev/default"))
    assert "Group devs" not in text
    go(page, "roles?q=get secrets")
    assert "cluster-admin" in listed(page)


def test_a_question_can_name_a_namespace(visit, company):
    page = visit(company)
    page.get_by_role("searchbox").fill("get secrets -n nowhere")
    page.keyboard.press("Enter")
    heading(page, "Who can get secrets in nowhere")
    page.reload()
    assert set(page.locator("main .holder .tag").all_inner_texts()) == {"cluster-wide"}


def test_a_narrow_matrix_keeps_why_and_its_headings_in_sight(visit, builtin):
    page = visit(builtin, "roles/ClusterRole/admin", viewport={"width": 390, "height": 700})
    row = matrix_row(page, "serviceaccounts")
    assert "impersonate" in row.inner_text()
    button = row.get_by_role("button", name="Why")
    button.scroll_into_view_if_needed()
    pane, box = page.locator("main").bounding_box(), button.bounding_box()
    assert box["x"] + box["width"] <= 390
    assert page.locator("main").evaluate("main => [main.scrollTop > 0, main.scrollLeft]") == [True, 0]
    assert page.locator("thead th").nth(1).bounding_box()["y"] == pytest.approx(pane["y"], abs=2)


def test_a_finding_marks_the_rule_at_fault(visit, company):
    page = visit(company, "findings/unknown-resource/ClusterRole/reader")
    (marked,) = page.locator(".at-fault").all_inner_texts()
    assert marked.startswith("get on podz")


def test_a_chain_is_drawn_for_a_group_and_for_its_members(visit, company):
    page = visit(company, "subjects/Group/devs")
    stops = ["Group/devs", "ServiceAccount/ci/deployer", "cluster admin"]
    assert page.locator(".chain .stop").all_inner_texts() == stops
    page.get_by_role("link", name="ann", exact=True).last.click()
    heading(page, "ann")
    assert page.locator(".chain .stop").all_inner_texts() == stops


def test_what_was_not_read_is_on_the_first_page(visit, run, tmp_path):
    nested = {
        "apiVersion": "acme.io/v1",
        "kind": "Bundle",
        "spec": {"objects": [binding("b", "admin", "ann")]},
    }
    objects = [*granted("get core:pods"), nested | {"metadata": {"name": "b"}}]
    assert run("report", "-", "-o", tmp_path / "r.html", input=as_file(objects)).exit_code == 1
    text = visit(tmp_path / "r.html").locator("main").inner_text()
    assert "Not read" in text
    assert "Lint has nothing to report." not in text


def test_a_live_cluster_can_be_the_source(visit, written, server):
    server.kubectl("create", "clusterrolebinding", "oops", "--clusterrole=cluster-admin", "--user=eve")
    page = visit(written("cluster", "--kubeconfig", server.kubeconfig), "resources/get secrets")
    assert "User eve cluster-wide" in page.locator("main").inner_text()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_kind_of_page_meets_axes_rules(browser, company, builtin, scheme, width):
    # `make test` collects this file too, without the browser's packages.
    from axe_playwright_python.sync_playwright import Axe

    page = browser.new_page(offline=True, color_scheme=scheme, viewport={"width": width, "height": 800})
    of_company = ["overview", "subjects/Group/devs", "roles/ClusterRole/reader", "resources/secrets"]
    of_company += ["bindings/RoleBinding/prod/readers", "findings/unknown-resource/ClusterRole/reader"]
    of_company += ["namespaces/Namespace/prod"]
    addresses = [f"{company.as_uri()}#{each}" for each in (*of_company, "resources/get secrets")]
    faults = {}
    for address in (*addresses, f"{builtin.as_uri()}#changes/gate/DRADeviceTaints"):
        page.goto(address)
        for each in Axe().run(page).response["violations"]:
            faults[each["id"]] = (address.partition("#")[2], each["nodes"][0]["html"][:200])
    page.close()
    assert faults == {}


def test_it_opens_in_firefox(company):
    with firefox() as send:
        for address, words in (
            ("overview", "Who is bound to what"),
            ("resources/get secrets", "ci/deployer"),
        ):
            send("WebDriver:Navigate", url="about:blank")
            send("WebDriver:Navigate", url=f"{company.as_uri()}#{address}")
            assert words in send("WebDriver:ExecuteScript", script="return document.body.innerText", args=[])
