"""Moving about the report in a browser."""


def go(page, address):
    script = """address => new Promise(done => {
        addEventListener("hashchange", () => done(), {once: true});
        location.hash = address;
    })"""
    page.evaluate(script, address)


def heading(page, text):
    """Wait for the page with exactly this heading."""
    page.get_by_role("heading", level=1, name=text, exact=True).wait_for()


def listed(page):
    return page.locator("#items a > bdi:first-child").all_text_contents()


def allowed(row):
    return [mark.get_attribute("title") for mark in row.locator(".mark").all()]


def matrix_row(page, name):
    return page.locator("tbody tr").filter(has=page.get_by_role("link", name=name, exact=True))


def ask(page, words):
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "#resources/" in url)
