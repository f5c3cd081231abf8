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
  const links = [...TABS].map(([tab, { title, items }]) => {
    const kept = tab === current ? query : queryFor(tab, query);
    const listed = !kept ? own(items) : kept === query ? found.get(tab) : matches(tab, kept);
    const count = tab !== "overview" && tag(number(listed.length));
    return h("a", { href: address(tab, "", kept), "aria-current": tab === current && "page" }, title, count);
  });
  byId("tabs").replaceChildren(...links);
  links[focused]?.focus();
}

/** The list begins at `start`, so that a link to the last of thousands does not draw all those before it. */
function drawIndex(items, query, start) {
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
    shown.links.set(item, link);
    const title =
      shown.tab === "overview"
        ? item.tab !== before?.tab && TABS.get(item.tab).title
        : item.builtin && !before?.builtin && "Built into Kubernetes";
    return [title && h("h2", null, title), link];
  };
  shown.links = new Map();
  const showEarlier = () => {
    drawIndex(items, query, Math.max(0, start - PAGE_SIZE));
    shown.links.get(items[start - 1]).focus();
    markInIndex(items[start - 1]);
  };
  const earlier =
    start > 0 &&
    h("button.more", { type: "button", click: showEarlier }, `Show earlier (${number(start)} left)`);
  itemList.replaceChildren(h("div", null, earlier, paged(rest, draw)));
  const builtin = items.length - own(items).length;
  byId("tally").textContent = query
    ? counted(items.length, "result")
    : `${number(items.length - builtin)} in this report${builtin ? `, and ${number(builtin)} built in` : ""}`;
  index.scrollTop = 0;
}

/** Mark the open item. The list is one stop for the Tab key, and the arrow keys move inside it. */
function markInIndex(stop) {
  for (const [item, link] of shown.links) {
    link.ariaCurrent = item === shown.item ? "true" : null;
    link.tabIndex = item === stop ? 0 : -1;
  }
}

function pageFor(item, { tab, key, query }) {
  if (item)
    return [
      h("a.back", { href: address(tab, "", query) }, `← ${TABS.get(tab).title}`),
      TABS.get(item.tab).page(item),
    ];
  if (key) return empty(["This report has no ", code(key), "."]);
  if (query) return empty(["Nothing here matches ", code(query), ". The tabs count the matches elsewhere."]);
  return tab === "overview" ? overviewPage() : empty(tab === "findings" ? NO_FINDINGS : "There are none.");
}

function itemAt(tab, key, listed) {
  const hasKey = (each) => each.key.toWellFormed() === key;
  return listed.find(hasKey) ?? TABS.get(tab).items.find(hasKey) ?? (tab === "resources" && question(key));
}

function show() {
  const { tab, key, query } = route();
  const listChanges = tab !== shown.tab || query !== shown.query;
  const focusWas = [index, content].find((pane) => pane.contains(document.activeElement));
  leavePage(content);
  if (query !== shown.query) {
    const asked = question(query);
    shown.found = new Map([...TABS.keys()].map((each) => [each, matches(each, query, asked)]));
  }
  Object.assign(shown, { tab, query });
  const items = tab === "overview" && query ? acrossTabs(shown.found, query) : shown.found.get(tab);
  const item = key ? itemAt(tab, key, items) : items[0];

  if (searchBox.value !== query) searchBox.value = query;
  index.hidden = tab === "overview" && !query;
  document.body.dataset.pane = key || index.hidden ? "content" : "index";
  if (listChanges) drawTabs(tab, query, shown.found);
  const redraws = listChanges || (item && !shown.links.has(item));
  const position = items.indexOf(item);
  if (redraws) drawIndex(items, query, position < PAGE_SIZE ? 0 : position - PAGE_SIZE / 2);
  shown.item = item;
  markInIndex(shown.links.has(item) ? item : shown.links.keys().next().value);
  if (key) shown.links.get(item)?.scrollIntoView({ block: redraws ? "center" : "nearest" });

  showPage(content, () => h("article", null, pageFor(item, { tab, key, query })));
  document.title = `${item ? `${item.name ?? item.check} · ` : ""}${about.title} · RBAC report`;
  // The focus stays in its pane, unless that is now hidden.
  const focusPane = NARROW.matches || index.hidden ? byId(document.body.dataset.pane) : focusWas;
  if (focusWas) (focusPane === index ? listStop() : content)?.focus();
}

function search(query) {
  // A question is about the whole report, whichever tab it is typed in.
  enterSearch(address(question(query) ? "overview" : route().tab, "", query));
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
