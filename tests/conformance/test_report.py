"""The report in real, headless browsers."""

import json
from urllib.parse import quote

import pytest

from tests.support.report_pages import allowed, go, heading, listed, matrix_row

pytestmark = pytest.mark.conformance

RBAC = "rbac.authorization.k8s.io"
SCHEDULER = "subjects/User/system:kube-scheduler"
HOSTILE = [
    "</script><script>document.title='run'</script>",
    "<!--<script><img src=x onerror=\"document.title='run'\">",
    "\"double\" 'single' `back` \\ &amp; ${1+1}",
    "{{ 7*7 }} {% raw %}",
    "two\nlines  and\u2028a\ttab",
    "日本語 é 🙂 \u202eright to left",
    "50% #hash ?q=query a/b",
    "__proto__",
]


def manifests(*items):
    return json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": f"{RBAC}/v1", **i} for i in items]}
    )


def role_and_binding(name, user, rule, **metadata):
    metadata = {"name": name, **metadata}
    bound = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "User", "name": user}],
    }
    return (
        {"kind": "ClusterRole", "metadata": metadata, "rules": [rule]},
        {"kind": "ClusterRoleBinding", "metadata": metadata, **bound},
    )


def test_every_item_of_every_tab_has_a_page(visit, builtin):
    page = visit(builtin)
    script = """() => {
        const open = (link) => {
            history.replaceState(null, "", link);
            dispatchEvent(new Event("hashchange"));
        };
        const links = (within) => [...document.querySelectorAll(`${within} a`)].map(link => link.hash);
        const [seen, faulty] = [[], []];
        document.body.hidden = true;  // Laying out hundreds of pages would take most of the time.
        for (const tab of links("#tabs").slice(1)) {
            open(tab);
            for (let more; more = document.querySelector("#items .more:not([hidden])"); ) more.click();
            for (const item of links("#items")) {
                open(item);
                const text = document.querySelector("main").textContent;
                const whole = document.querySelector("h1") && !/undefined|\\[object|NaN/.test(text);
                (whole ? seen : faulty).push(item);
            }
        }
        return [seen, faulty];
    }"""
    seen, faulty = page.evaluate(script)
    assert faulty == []
    assert {"#roles/ClusterRole/admin", "#resources/pods/exec", "#changes/release/1.29"} <= set(seen)


def test_a_subject_has_a_picture_and_a_matrix_that_explains_itself(visit, builtin):
    page = visit(builtin, SCHEDULER)
    assert allowed(matrix_row(page, "pods")) == [
        f"{verb}: allowed" for verb in ("get", "list", "watch", "delete")
    ]
    lease = matrix_row(page, "leases.coordination.k8s.io").filter(has_text='named "kube-scheduler"').first
    assert {"update: allowed", "create: allowed by a wider rule"} <= set(allowed(lease))
    matrix_row(page, "persistentvolumes").get_by_role("button", name="Why").click()
    because = page.locator(".because").inner_text()
    assert (
        "in ClusterRole/system:volume-scheduler through ClusterRoleBinding/system:volume-scheduler" in because
    )
    assert ".py:" in because
    assert page.locator(".picture .absent").count() == 0
    page.locator('.picture a[href="#roles/ClusterRole/system:volume-scheduler"]').click()
    heading(page, "system:volume-scheduler")
    page.go_back()
    heading(page, "system:kube-scheduler")


def test_a_resource_shows_who_reaches_it_through_a_wildcard(visit, builtin):
    row = matrix_row(visit(builtin, "resources/secrets"), "cluster-admin")
    assert "held by Group system:masters cluster-wide" in row.inner_text()
    assert len(allowed(row)) == 8


def test_the_picker_shows_what_a_gate_and_a_release_change(visit, builtin):
    page = visit(builtin)
    page.get_by_label("Gate or release").select_option("gate/DRADeviceTaints")
    page.get_by_role("button", name="Show what it changes").click()
    heading(page, "DRADeviceTaints")
    card = page.locator(".card", has_text="ServiceAccount/kube-system/device-taint-eviction-controller").last
    assert "get, list, watch, delete on pods" in card.text_content()
    page.locator("#items").get_by_role("link", name="1.33 Release").click()
    heading(page, "1.33")
    assert "revoked" in page.locator(".card", has_text="resource-claim-controller").first.text_content()


def test_it_works_by_keyboard_alone_with_the_focus_in_sight(visit, builtin):
    page = visit(builtin, "roles")
    page.keyboard.press("/")
    page.keyboard.type("scheduler is:clusterrole")
    assert listed(page) == ["system:kube-scheduler", "system:volume-scheduler"]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    heading(page, "system:volume-scheduler")
    assert page.locator(":focus").evaluate("element => getComputedStyle(element).outlineStyle") == "solid"
    for _ in range(5):  # Three boxes in the picture, then the first resource and its button.
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(".because").is_visible()
    page.reload()
    heading(page, "system:volume-scheduler")
    assert len(listed(page)) == 2
    page.keyboard.press("Escape")
    assert "admin" in listed(page)


@pytest.mark.parametrize(("scheme", "other"), [("light", "dark"), ("dark", "light")])
def test_it_follows_the_systems_theme_until_switched(visit, builtin, scheme, other):
    page = visit(builtin, color_scheme=scheme)

    def theme():
        red = page.evaluate(r"+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]")
        return "light" if red > 128 else "dark"

    assert theme() == scheme
    page.get_by_role("button", name=f"Switch to the {other} theme").click()
    assert theme() == other


def test_a_narrow_window_shows_one_pane_and_the_whole_matrix(visit, builtin):
    page = visit(builtin, "subjects?q=system:kube-scheduler", viewport={"width": 390, "height": 800})
    assert not page.locator("main").is_visible()
    page.locator("#items a").first.click()
    heading(page, "system:kube-scheduler")
    assert not page.locator("#index").is_visible()
    overflows = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator("html, main, .scroll").evaluate_all(overflows) == 0
    page.keyboard.press("Escape")
    page.locator("#items a:focus").wait_for()


@pytest.mark.parametrize("address", ["roles/ClusterRole/nope", "roles/%E0%A4%A", "resources/constructor"])
def test_a_link_to_nothing_says_so(visit, builtin, address):
    assert "This report has no" in visit(builtin, address).locator("main").inner_text()


def test_hostile_text_in_manifests_is_unchanged_and_inert(visit, written):
    def name(text):
        return text.replace("/", "").replace("%", "")  # The server refuses these two in an object's name.

    items = []
    for text in HOSTILE:
        rule = {
            "apiGroups": [""],
            "resources": ["secrets", text],
            "resourceNames": [text],
            "verbs": ["get", text],
        }
        items += role_and_binding(name(text), text, rule, annotations={"note": text})
    page = visit(written("-", input=manifests(*items)), "subjects")
    assert listed(page)[: len(HOSTILE)] == sorted(HOSTILE)
    for text in HOSTILE:
        go(page, f"subjects/User/{quote(text)}")
        assert page.locator("h1").text_content() == text
        assert f'only named "{text}"' in page.locator(".limit").all_text_contents()
        page.locator(".picture a").last.click()
        page.locator("dd").wait_for()
        assert page.locator("h1").text_content() == name(text)
        assert page.locator("dd").text_content() == text
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_hostile_reasons_in_a_policy_are_unchanged_and_inert(visit, written, project):
    rules = ", ".join(f'allow("get").on("", "pods").because({text!r})' for text in HOSTILE)
    project.write(
        {"policy/__init__.py": f'from rbacgen import *\npolicy = Policy(ClusterRole("r", {rules}))'}
    )
    page = visit(written(), "roles/ClusterRole/r")
    assert (
        page.locator("section", has=page.get_by_role("heading", name="Rules"))
        .locator(".reason")
        .all_text_contents()
        == HOSTILE
    )


def test_the_pages_policy_stops_a_script_that_is_not_its_own(browser, builtin, tmp_path):
    edited = tmp_path / "edited.html"
    edited.write_bytes(builtin.read_bytes().replace(b"</body>", b"<script>window.ran = true</script></body>"))
    page = browser.new_page(offline=True)
    page.goto(edited.as_uri())
    assert page.evaluate("[window.ran ?? false, document.querySelector('h1').textContent]") == [
        False,
        "builtin",
    ]
    page.close()


def test_five_thousand_roles_are_drawn_a_page_at_a_time_and_all_found(visit, written):
    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}
    items = [item for n in range(5000) for item in role_and_binding(f"role-{n:04}", "ann", rule)]
    page = visit(written("-", input=manifests(*items)))
    for address in ("roles/ClusterRole/role-4999", "subjects/User/ann", "resources/secrets", "findings"):
        go(page, address)
        assert page.locator("*").count() < 5000
    go(page, "roles")
    page.locator("#items .more").click()
    assert len(listed(page)) == 200
    page.get_by_role("searchbox").fill("role-4999")
    assert listed(page) == ["role-4999"]
    go(page, "roles/ClusterRole/role-4000")
    assert listed(page)[0] == "role-3950"
    page.get_by_role("button", name="Show earlier").click()
    assert listed(page)[0] == "role-3850"
