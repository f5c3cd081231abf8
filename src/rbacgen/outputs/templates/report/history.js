// The browser's history. Going back shows a page and its list as they were left: scrolled, unfolded and paged.

const KEPT_PAGES = 30;
const keptPages = new Map();

/** What is kept for this entry of the history. It is empty on the first visit. */
function keptPage() {
  if (!history.state?.id) history.replaceState({ ...history.state, id: Math.random() }, "");
  const { id } = history.state;
  const made = `${location.hash} ${NARROW.matches}`;
  const page = keptPages.get(id)?.made === made ? keptPages.get(id) : { made };
  keptPages.delete(id);
  keptPages.set(id, page);
  if (keptPages.size > KEPT_PAGES) keptPages.delete(keptPages.keys().next().value);
  return page;
}

/** Call it while the pane is still in sight, as a hidden one has no position. */
function keepPlace(kept, pane) {
  if (!kept || !pane.checkVisibility()) return;
  kept.scrolled = pane.scrollTop;
  if (pane.contains(document.activeElement)) kept.focused = document.activeElement;
}

/** A search is one entry, however many keys it takes, and leaves the page before it in the history. */
function enterSearch(link) {
  history[history.state?.searching ? "replaceState" : "pushState"]({ searching: true }, "", link);
}
