// The report's tables, as rbacgen.outputs.report.records describes them, and look-ups into them.

function unpacked({ length, columns }) {
  const rows = Array.from({ length }, () => ({}));
  for (const [field, { values, picks }] of Object.entries(columns)) {
    for (let row = 0; row < length; row++) rows[row][field] = values[picks ? picks[row] : row];
  }
  return rows;
}

const { about, tables } = JSON.parse(byId("data").textContent);
const db = Object.fromEntries(Object.entries(tables).map(([name, table]) => [name, unpacked(table)]));
const TITLE = about.sources.join(", ");
const pick = (table, positions) => positions.map((position) => table[position]);

const own = (items) => items.filter((item) => !item.builtin);

/** A function from a key to the things filed under it. `entries` yields [key, thing], and runs on first use. */
function lookUp(entries) {
  let filed;
  return (key) => {
    if (!filed) {
      filed = new Map();
      for (const [each, thing] of entries()) filed.get(each)?.push(thing) ?? filed.set(each, [thing]);
    }
    return filed.get(key) ?? [];
  };
}

const objects = new Map();
for (const tab of ["subjects", "roles", "bindings", "namespaces"]) {
  for (const item of db[tab]) {
    item.tab = tab;
    item.key = [item.kind, ...(item.namespace ? [item.namespace] : []), item.name].join("/");
    objects.set(item.key, item);
  }
}

/** No two items of a tab share an address. A number is added only to those that would. */
function giveKeys(tab, items, keyOf) {
  const taken = new Set();
  for (const [key, alike] of Map.groupBy(items, keyOf)) {
    let count = 1;
    for (const item of alike) {
      Object.assign(item, { tab, key });
      while (taken.has(item.key)) item.key = `${key}/${++count}`;
      taken.add(item.key);
    }
  }
}

db.cuts = about.cuts.map(([binding, subject, closes]) => ({ binding, subject, closes }));
db.programs = about.programs.map(([name, account]) => ({ name, account }));

const SEVERAL_SOURCES = db.scenarios.some((each) => each.source !== db.scenarios[0].source);
giveKeys("resources", db.resources, (resource) => resource.name);
giveKeys("code", db.programs, (program) => program.name);
giveKeys("findings", db.findings, ({ check, object }) => (object ? `${check}/${object}` : check));
giveKeys("changes", db.scenarios, ({ source, kind, name }) =>
  [...(SEVERAL_SOURCES ? [about.sources[source]] : []), kind, name].join("/"),
);

const findingsOn = lookUp(() => db.findings.map((finding) => [finding.object, finding]));
const findingsNaming = lookUp(() =>
  db.findings.flatMap((finding) => pick(db.subjects, finding.subjects).map((subject) => [subject, finding])),
);
const findingsOfCause = lookUp(() => db.findings.map((finding) => [finding.cause, finding]));
const bindingsTo = lookUp(() => db.bindings.map((binding) => [db.roles[binding.role], binding]));
const bindingsOf = (subject) => subject.scopes.flatMap(([, bindings]) => pick(db.bindings, bindings));
const rowsOf = (grid) => pick(db.rows, about.grids[grid]);
const rowsOn = lookUp(function* () {
  for (const role of db.roles)
    for (const row of rowsOf(role.grid)) yield [db.resources[row.resource], { role, row }];
});

function address(tab, key = "", query = "") {
  const escaped = (text) => encodeURIComponent(text.toWellFormed()).replace(/%2F/g, "/").replace(/%3A/g, ":");
  return `#${tab}${key && "/"}${escaped(key)}${query && "?q="}${escaped(query)}`;
}

const linkTo = (item, ...label) =>
  h("a", { href: address(item.tab, item.key) }, label.length ? label : words(item.name));

/** A link to `Kind/name`, or plain text for an object that only another setting has. */
const linkToKey = (key) => (objects.has(key) ? linkTo(objects.get(key), words(key)) : words(key));
const kindOf = (item) => (item.namespace ? `${item.kind} in ${item.namespace}` : item.kind);
