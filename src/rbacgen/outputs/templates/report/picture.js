// The picture of subjects, the bindings that name them, and the roles that those bind.

const BOX = { width: 300, height: 44, step: 54, margin: 16, letters: 40 };
const COLUMNS = ["Subject", "Binding", "Role"];

function shortened(text) {
  const letters = [...text];
  if (letters.length <= BOX.letters) return text;
  return [...letters.slice(0, 14), "…", ...letters.slice(15 - BOX.letters)].join("");
}

/** An item with no tab is not in the report: it stands for a missing role, or for no subject at all. */
function box({ item, x, y }, current) {
  // The inner <svg> clips a name whose letters are wider than most.
  const labels = svg(
    "svg",
    { x: x + 12, y, width: BOX.width - 16, height: BOX.height },
    svg("text", { y: 19 }, shortened(item.name)),
    svg("text", { y: 35, class: "caption" }, shortened(kindOf(item))),
  );
  const frame = svg("rect", { x, y, width: BOX.width, height: BOX.height, rx: 8 });
  const parts = [svg("title", null, `${item.name} (${kindOf(item)})`), frame, labels];
  if (!item.tab) return svg("g", { class: `absent ${item.tone}` }, parts);
  return svg("a", { href: address(item.tab, item.key), class: item === current && "current" }, parts);
}

/** Three columns, in which each item stands once. */
function sideBySide(paths) {
  const columns = COLUMNS.map((_, column) => [...new Set(paths.map((path) => path[column]))]);
  const tallest = Math.max(...columns.map((items) => items.length));
  const left = (column) => BOX.margin + column * (BOX.width + 60);
  const boxes = new Map();
  columns.forEach((items, column) => {
    // A short column is centred, but stays in sight beside a very long one.
    const offset = Math.min((tallest - items.length) / 2, 3);
    items.forEach((item, row) =>
      boxes.set(item, { item, x: left(column), y: 32 + (offset + row) * BOX.step }),
    );
  });
  const wire = (from, to) => {
    const [start, end] = [from.y + BOX.height / 2, to.y + BOX.height / 2];
    return `M${from.x + BOX.width} ${start}C${to.x - 30} ${start} ${to.x - 30} ${end} ${to.x} ${end}`;
  };
  return {
    boxes: [...boxes.values()],
    wires: paths.flatMap((path) => [0, 1].map((at) => wire(boxes.get(path[at]), boxes.get(path[at + 1])))),
    titles: COLUMNS.map((title, column) => svg("text", { x: left(column), y: 21, class: "caption" }, title)),
  };
}

/** A tree, for a window too narrow for the columns. */
function stacked(paths) {
  const [boxes, wires, branch] = [[], [], []];
  for (const path of paths) {
    path.forEach((item, depth) => {
      if (branch[depth]?.item === item) return;
      const [parent, x, y] = [
        branch[depth - 1],
        BOX.margin + depth * 20,
        BOX.margin + boxes.length * BOX.step,
      ];
      if (parent) wires.push(`M${parent.x + 10} ${parent.y + BOX.height}V${y + BOX.height / 2}H${x}`);
      boxes.push({ item, x, y });
      branch.splice(depth, 3, boxes.at(-1));
    });
  }
  return { boxes, wires, titles: [] };
}

function drawing(paths, current) {
  const { boxes, wires, titles } = (NARROW.matches ? stacked : sideBySide)(paths);
  const far = (axis, size) => Math.max(...boxes.map((each) => each[axis])) + size + BOX.margin;
  return svg(
    "svg",
    {
      class: `picture ${NARROW.matches ? "stacked" : "columns"}`,
      viewBox: `0 0 ${far("x", BOX.width)} ${far("y", BOX.height)}`,
      role: "group",
      "aria-label": "Subjects, bindings and roles",
    },
    titles,
    [...new Set(wires)].map((d) => svg("path", { class: "wire", d })),
    boxes.map((each) => box(each, current)),
  );
}

/** The picture of `bindings`, around `current`. A subject's picture leaves the bindings' other subjects out. */
function picture(bindings, current) {
  const paths = bindings.flatMap((binding) => {
    const [kind, name] = binding.absent_role;
    const role = db.roles[binding.role] ?? { kind: `${kind} that does not exist`, name, tone: "error" };
    const subjects = current?.tab === "subjects" ? [current] : pick(db.subjects, binding.subjects);
    if (!subjects.length) subjects.push({ kind: "The binding names no subject", name: "Nobody", tone: "" });
    return subjects.map((subject) => [subject, binding, role]);
  });
  const holder = h("div.scroll");
  const show = (_, to) => {
    holder.replaceChildren(drawing(paths.slice(0, to), current));
    return holder;
  };
  return card(holder, pager(paths.length, show, NARROW.matches ? 3 : 6, 50));
}
