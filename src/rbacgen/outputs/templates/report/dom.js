// Building elements. Text only ever becomes a text node, so nothing from a source can be markup.

const PAGE_SIZE = 100;
const NARROW = matchMedia("(max-width: 860px)");

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value || value === 0) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** `h("a.card", {href}, children...)`. A function is a listener, and a false child is left out. */
function h(selector, attributes, ...children) {
  const [name, ...classes] = selector.split(".");
  return filled(document.createElement(name), { class: classes.join(" ").trim(), ...attributes }, children);
}

function svg(name, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

const byId = (id) => document.getElementById(id);
const words = (text) => h("bdi", null, text);
const code = (text) => h("code", null, text);
const muted = (...children) => h("span.muted", null, children);
const tag = (text, tone = "") => h(`span.tag.${tone}`, null, text);
const card = (...children) => h("div.card", null, children);
const empty = (text) => card(h("p.empty", null, text));
const section = (title, ...children) => h("section", null, h("h2", null, title), children);
const number = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const joined = (parts, separator = ", ") => parts.map((part, index) => [index > 0 && separator, part]);

/** A button that calls `show(from, to)` for each further page of `total` things. It shows the first at once. */
function pager(total, show, first, size) {
  let shown = 0;
  const advance = (step) => {
    const from = shown;
    shown = Math.min(total, shown + step);
    const added = show(from, shown);
    button.textContent = `Show more (${number(total - shown)} left)`;
    button.hidden = shown === total;
    return added;
  };
  const button = h("button.more", { type: "button", click: () => focusWithin(advance(size)) });
  advance(first);
  return button;
}

function focusWithin(element) {
  if (!element.matches("a")) element.setAttribute("tabindex", -1);
  element.focus();
}

/** Fill `holder` with `draw(item)` a page at a time, which keeps the document small. Returns the button. */
function pageInto(holder, items, draw, first = PAGE_SIZE, size = PAGE_SIZE) {
  const show = (from, to) => {
    const before = holder.children.length;
    filled(
      holder,
      null,
      items.slice(from, to).map((item, index) => draw(item, from + index)),
    );
    return holder.children[before];
  };
  return pager(items.length, show, first, size);
}

function paged(items, draw, first, size) {
  const holder = h("div");
  return [holder, pageInto(holder, items, draw, first, size)];
}

/** A closed card, whose content is built when it is first opened. */
function folded(summary, build) {
  const details = h("details.card", null, h("summary", null, summary));
  details.addEventListener("toggle", () => filled(details, null, [build()]), { once: true });
  return details;
}
