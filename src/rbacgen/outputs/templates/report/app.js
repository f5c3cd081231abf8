// The address decides what is shown: #TAB/KEY?q=QUERY.

const [searchBox, index, itemList, content] = ["search", "index", "items", "content"].map(byId);
const shown = {};
const listStop = () => itemList.querySelector('a[tabindex="0"]');

function route() {
  const unescaped = (text = "") => {
    try {
      return decodeURIComponent(text);
    } catch {
      return text;
    }
  };
  const [, tab, key, query] = location.hash.match(/^#?([^/?]*)\/?([^?]*)(?:\?q=(.*))?/);
  return TABS.has(tab)
    ? { tab, key: unescaped(key), query: unescaped(query) }
    : { tab: "overview", key: "", query: "" };
}

function drawTabs(current, query, found) {
  const focused = [...byId("tabs").children].indexOf(document.activeElement);
  const links = [...TABS].map(([tab, { title }]) => {
    const kept = tab === current ? query : queryFor(tab, query);
    const listed = kept === query ? found.get(tab) : matches(tab, kept);
    const count = tab !== "overview" && tag(number((kept ? listed : own(listed)).length));
    return h("a", { href: address(tab, "", kept), "aria-current": tab === current && "page" }, title, count);
  });
  byId("tabs").replaceChildren(...links);
  links[focused]?.focus();
}

/** The list begins at `start`, so that a link to the last of thousands does not draw all those before it. */
function drawList(list, start) {
  const { items, query } = list;
  const rest = items.slice(start);
  const draw = (item, position) => {
    const [name, caption, badge] = TABS.get(item.tab).label(item);
    const before = rest[position - 1];
    const link = h(
      "a",
      { href: address(item.tab, item.key, query), tabindex: -1 },
      words(name),
      h("bdi.muted", null, caption),
      badge,
    );
    list.links.set(item, link);
    const title =
      list.tab === "overview"
        ? item.tab !== before?.tab && TABS.get(item.tab).title
        : item.builtin && !before?.builtin && "Built into Kubernetes";
    return [title && h("h2", null, title), link];
  };
  list.links = new Map();
  const showEarlier = () => {
    drawList(list, Math.max(0, start - PAGE_SIZE));
    list.links.get(items[start - 1]).focus();
    markInList(list, items[start - 1]);
  };
  const earlier =
    start > 0 &&
    h("button.more", { type: "button", click: showEarlier }, `Show earlier (${number(start)} left)`);
  list.element.replaceChildren(h("div", null, earlier, paged(rest, draw)));
  list.scrolled = 0;
}

function tally({ tab, items, query }) {
  if (tab === "findings" && !query)
    return `${counted(items.length, "cause")} of ${counted(db.findings.length, "finding")}`;
  const builtin = items.length - own(items).length;
  return query
    ? counted(items.length, "result")
    : `${number(items.length - builtin)} in this report${builtin ? `, and ${number(builtin)} built in` : ""}`;
}

/** Mark the open item. The list is one stop for the Tab key, and the arrow keys move inside it. */
function markInList(list, stop) {
  list.stop = stop;
  for (const [item, link] of list.links) {
    link.ariaCurrent = item === shown.page.item ? "true" : null;
    link.tabIndex = item === stop ? 0 : -1;
  }
}

function pageFor(item, { tab, key, query }) {
  if (item)
    return [
      h("a.back", { href: address(tab, "", query) }, `← ${TABS.get(tab).title}`),
      doubtsBanner(),
      TABS.get(item.tab).page(item),
    ];
  if (tab === "overview" && key === "doubts") return doubtsPage();
  if (tab === "overview" && !key && !query) return overviewPage();
  const nothing = key
    ? ["This report has no ", code(key), "."]
    : query
      ? ["Nothing here matches ", code(query), ". The tabs count the matches elsewhere."]
      : tab === "findings"
        ? NO_FINDINGS
        : "There are none.";
  return [doubtsBanner(), empty(nothing)];
}

function itemAt(tab, key, listed) {
  const hasKey = (each) => each.key.toWellFormed() === key;
  return listed.find(hasKey) ?? TABS.get(tab).items.find(hasKey) ?? (tab === "resources" && question(key));
}

/** The list that is there already serves as long as the tab and the query stay. */
function listFor(tab, query) {
  const before = shown.page?.list;
  if (before?.tab === tab && before.query === query) return before;
  const asked = question(query);
  const found =
    before?.query === query
      ? before.found
      : new Map([...TABS.keys()].map((each) => [each, matches(each, query, asked)]));
  const items = tab === "overview" && query ? acrossTabs(found, query) : found.get(tab);
  return { tab, query, found, items, element: h("div") };
}

function show() {
  const { tab, key, query } = route();
  const before = shown.page;
  const focusWas = [index, content].find((pane) => pane.contains(document.activeElement));
  keepPlace(before, content);
  keepPlace(before?.list, index);
  const page = keptPage();
  const list = (page.list ??= listFor(tab, query));
  const item = (page.item ??= key ? itemAt(tab, key, list.items) : list.items[0]);
  shown.page = page;

  if (searchBox.value !== query) searchBox.value = query;
  index.hidden = tab === "overview" && !query;
  document.body.dataset.pane = key || index.hidden ? "content" : "index";
  const position = list.items.indexOf(item);
  const redraws = !list.links || (key && position >= 0 && !list.links.has(item));
  if (redraws) drawList(list, position < PAGE_SIZE ? 0 : position - PAGE_SIZE / 2);
  if (list !== before?.list) {
    drawTabs(tab, query, list.found);
    itemList.replaceChildren(list.element);
    byId("tally").textContent = tally(list);
  }
  markInList(
    list,
    [key && item, list.stop, ...list.links.keys()].find((each) => list.links.has(each)),
  );
  index.scrollTop = list.scrolled;
  if (key) list.links.get(item)?.scrollIntoView({ block: redraws ? "center" : "nearest" });

  page.element ??= h("article", null, pageFor(item, { tab, key, query }));
  content.replaceChildren(page.element);
  content.scrollTop = page.scrolled ?? 0;
  document.title = `${item ? `${item.name ?? item.check} · ` : ""}${TITLE} · RBAC report`;
  // The focus stays in its pane, unless that is now hidden.
  const focusPane = NARROW.matches || index.hidden ? byId(document.body.dataset.pane) : focusWas;
  if (focusWas && focusPane === index) listStop()?.focus();
  else if (focusWas) (page.focused ?? content).focus({ preventScroll: true });
}

function search(query) {
  // A question is about the whole report, whichever tab it is typed in.
  const [asked, { tab }] = [question(query), route()];
  const leaves = asked && (asked.sure || !matches(tab, query).length);
  enterSearch(address(leaves ? "overview" : tab, "", query));
  show();
}

function moveInList(event) {
  const links = [...itemList.querySelectorAll("a, button:not([hidden])")];
  const at = links.indexOf(document.activeElement);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  (to < 0 ? searchBox : links[to])?.focus();
}

function pressInSearch(event) {
  if (event.isComposing || (event.key !== "ArrowDown" && event.key !== "Enter")) return;
  event.preventDefault();
  listStop()?.focus();
  if (event.key !== "Enter") return;
  // With no match in this tab, the best match is in another.
  if (listStop()) listStop().click();
  else if (searchBox.value) location.hash = address("overview", "", searchBox.value);
}

function pressAnywhere(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { tab, query } = route();
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  } else if (event.key === "Escape" && content.contains(event.target)) {
    if (NARROW.matches) location.hash = address(tab, "", query);
    else listStop()?.focus();
  } else if (event.key === "Escape" && query) {
    searchBox.focus();
    search("");
  }
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const other = () =>
    (root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
  const label = () => {
    byId("theme").textContent = other() === "dark" ? "Dark" : "Light";
    byId("theme").setAttribute("aria-label", `Switch to the ${other()} theme`);
  };
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = other();
    label();
  });
  system.addEventListener("change", label);
  label();
}

addEventListener("hashchange", show);
addEventListener("keydown", pressAnywhere);
NARROW.addEventListener("change", show);
searchBox.addEventListener("input", () => search(searchBox.value));
searchBox.addEventListener("keydown", pressInSearch);
itemList.addEventListener("keydown", moveInList);
byId("skip").addEventListener("click", () =>
  content.checkVisibility() ? content.focus() : listStop()?.focus(),
);
setUpTheme();
show();
