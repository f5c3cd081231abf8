// Resources by verbs. Every mark was decided when the report was written.

const READING_VERBS = ["get", "list", "watch"];

const IDLE = "of no use, as such a request has no name or no namespace";

function mark(verb, implied, idle) {
  const tone = idle ? "idle" : READING_VERBS.includes(verb) ? "read" : "write";
  const label = idle ? IDLE : implied ? "allowed by a wider rule" : "allowed";
  return h(`span.mark.${tone}.${implied ? "implied" : ""}`, {
    role: "img",
    "aria-label": label,
    title: `${verb}: ${label}`,
  });
}

/** `beneath` are the rows that the holder has cluster-wide as well. */
function verbCells(row, { namespace, beneath = [] }) {
  const resource = db.resources[row.resource];
  const reaching = [row.resource, ...resource.wider];
  const serves = (verb, names) => allowsInPart(resource, verb, { names }, namespace);
  const liesBeneath = (verb) =>
    beneath.some((each) => reaching.includes(each.resource) && hasVerb(each, verb));
  const cell = (verb) =>
    row.verbs.includes(verb)
      ? mark(verb, false, !serves(verb, row.names))
      : row.implied.includes(verb) && mark(verb, true, !serves(verb, []) && !liesBeneath(verb));
  return about.verbs.map((verb) => h("td", null, cell(verb)));
}

/** The verbs that have no column. */
function otherVerbs({ verbs, implied }) {
  const tags = (listed, style) =>
    listed
      .filter((verb) => !about.verbs.includes(verb))
      .map((verb) => tag(words(verb || '""'), `${verb === "*" ? "error" : "warning"}.${style}`));
  return [tags(verbs, ""), tags(implied, "implied")];
}

/** A row, with a button that unfolds the rules behind it. */
function matrixRow(heading, row, scope, because) {
  let unfolded;
  const toggle = () => {
    if (unfolded) unfolded.hidden = !unfolded.hidden;
    else
      line.after((unfolded = h("tr.because", null, h("td", { colspan: line.children.length }, because()))));
    button.setAttribute("aria-expanded", !unfolded.hidden);
  };
  const button = h("button.why", { type: "button", "aria-expanded": "false", click: toggle }, "Why");
  const limit = row.names.length > 0 && h("span.limit", null, "only", nameLimit(row.names));
  const line = h(
    "tr",
    null,
    h("th", { scope: "row" }, heading, limit, NARROW.matches && h("div.other", null, otherVerbs(row))),
    verbCells(row, scope),
    !NARROW.matches && h("td.other", null, otherVerbs(row)),
    h("td", null, button),
  );
  return line;
}

function matrix(corner, items, draw) {
  const column = (title, style = "") => h(`th.${style}`, { scope: "col" }, title);
  const verb = (name, style) => column(h("span.verb", null, name), style);
  const titles = [
    column(corner),
    about.verbs.map((name) => verb(name)),
    !NARROW.matches && verb("other", "other"),
    column(h("span.unseen", null, "Rules")),
  ];
  const body = h("tbody");
  const table = h("table.matrix", null, h("thead", null, h("tr", null, titles)), body);
  return [table, pageInto(body, items, draw)];
}

/** The matrix of one role, or of one scope of a subject. `explain` draws the rule at a position of the grid. */
function resourceMatrix(grid, scope, explain) {
  const rows = rowsOf(grid);
  if (!rows.length) return h("p.empty", null, "No permissions.");
  return matrix("Resource", rows, (row) => {
    const resource = db.resources[row.resource];
    const remark = resource.resource === "*" &&
      resource.group !== null && [" ", tag(words(resource.kind), "warning")];
    return matrixRow([linkTo(resource, code(resource.name)), remark], row, scope, () =>
      paged(row.rules, explain),
    );
  });
}

function legend() {
  const item = (style, text) => h("span", null, h(`span.mark.${style}`), text);
  return h(
    "p.legend",
    null,
    item("read", "reads"),
    item("write", "writes"),
    item("read.implied", "allowed by a wider rule"),
    item("idle", "of no use with this name limit, or in a namespace"),
    h("span", null, tag("*", "error"), " every verb"),
  );
}

/** One matrix for each scope in which a subject holds something. */
function scopeMatrices(subject) {
  const [widest] = subject.scopes;
  const [clusterWide, beneath] = widest[0] === "" ? [widest[1], rowsOf(widest[2])] : [[], []];
  const draw = ([namespace, bindings, grid]) => {
    const explain = (position) => {
      const grants = pick(db.bindings, namespace ? [...bindings, ...clusterWide] : bindings);
      for (const binding of grants) {
        const role = db.roles[binding.role];
        const rules = role?.rules ?? [];
        if (position < rules.length) {
          const via = h("span", null, "in ", linkToKey(role.key), " through ", linkToKey(binding.key));
          return roleRule(role, position, via);
        }
        position -= rules.length;
      }
    };
    const title = namespace ? ["In namespace ", namespaceLink(namespace)] : "Cluster-wide";
    return card(h("h3", null, title), resourceMatrix(grid, { namespace, beneath }, explain));
  };
  return paged(subject.scopes, draw, 8, 8);
}
