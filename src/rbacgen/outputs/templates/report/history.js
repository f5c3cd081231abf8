// The browser's history. Going back shows a page as it was left: scrolled, unfolded and paged.

const KEPT_PAGES = 30;
const keptPages = new Map();
let currentPage;

/** Put the page of this entry of the history into `pane`. `draw` makes it, if it was not kept. */
function showPage(pane, draw) {
  if (!history.state?.id) history.replaceState({ ...history.state, id: Math.random() }, "");
  const { id } = history.state;
  const made = `${location.hash} ${NARROW.matches}`;
  currentPage = keptPages.get(id)?.made === made ? keptPages.get(id) : { made, element: draw(), scrolled: 0 };
  keptPages.delete(id);
  keptPages.set(id, currentPage);
  if (keptPages.size > KEPT_PAGES) keptPages.delete(keptPages.keys().next().value);
  pane.replaceChildren(currentPage.element);
  pane.scrollTop = currentPage.scrolled;
}

/** Call it while the pane is still in sight, as a hidden one has no position. */
function leavePage(pane) {
  if (currentPage && pane.checkVisibility()) currentPage.scrolled = pane.scrollTop;
}

/** A search is one entry, however many keys it takes, and leaves the page before it in the history. */
function enterSearch(link) {
  history[history.state?.searching ? "replaceState" : "pushState"]({ searching: true }, "", link);
}
