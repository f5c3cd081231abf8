// What a gate or another release changes.

for (const scenario of db.scenarios) {
  scenario.comparisons = scenario.comparisons.map(([title, flags, changes]) => ({
    scenario,
    title,
    flags,
    changes: changes.map(([holders, change, detail, rule, flags, [file, line]]) => ({
      file,
      line,
      holders,
      change,
      detail,
      rule: db.rules[rule],
      flags,
    })),
  }));
}

const ofSource = ({ source }) => (SEVERAL_SOURCES ? ` · ${about.sources[source]}` : "");
const isSubject = (key) => /^(User|Group|ServiceAccount)\//.test(key);
/** A comparison's changes, one for each holder. */
const changesIn = (comparison) =>
  comparison.changes.flatMap((change) =>
    change.holders.map(([holder, namespace]) => ({
      ...change,
      comparison,
      holder,
      namespace,
      ofSubject: Boolean(change.rule) && isSubject(holder),
    })),
  );
const changesTo = lookUp(() =>
  db.scenarios
    .flatMap((each) => each.comparisons)
    .flatMap(changesIn)
    .map((change) => [change.holder, change]),
);
const dependentsAt = lookUp(() =>
  db.dependents.flatMap((each) => each.gates.map((gate) => [`${each.source} ${gate}`, each])),
);
const dependentsOf = ({ source, kind, name }) => (kind === "gate" ? dependentsAt(`${source} ${name}`) : []);
const flagTags = (flags) => flags.map((flag) => tag(flag, "warning"));

function changeEntry({ change, detail, holder, namespace, ofSubject, rule, flags, file, line }) {
  const scope = ofSubject && scopeTag({ namespace });
  const what = rule
    ? ruleEntry(rule, scope, flagTags(flags))
    : h("div", null, words(detail || `The ${holder.split("/")[0]}`), facts({ file, line }, flagTags(flags)));
  return h("div.entry.split", null, tag(change, change === "breaking" ? "error" : change), what);
}

function holderCards(parts, keyOf, draw) {
  const groups = [...Map.groupBy(parts, keyOf)].sort(([a], [b]) => (a > b) - (a < b));
  return paged(groups, ([key, own]) => card(h("h3", null, linkToKey(key)), paged(own, draw, 20)), 25, 25);
}

function comparisonSection(comparison) {
  const changes = changesIn(comparison);
  const [ofObjects, ofSubjects] = [false, true].map((wanted) =>
    changes.filter((each) => each.ofSubject === wanted),
  );
  const subjects = new Set(ofSubjects.map((change) => change.holder));
  const summary = subjects.size
    ? `The permissions of ${counted(subjects.size, "subject")} change.`
    : "No subject's bindings allow more or less than before.";
  const cards = (some) => holderCards(some, (change) => change.holder, changeEntry);
  return section(
    words(comparison.title),
    comparison.flags && h("p", null, code(comparison.flags)),
    changes.length
      ? [cards(ofObjects), h("h3.between", null, summary), cards(ofSubjects)]
      : empty("From this report's setting, no permission and no object changes."),
  );
}

function dependentEntry(part) {
  if (part.rule !== null) return ruleEntry(db.rules[part.rule], flagTags(part.flags));
  return h("div.entry", null, part.subject ? ["Names ", linkToKey(part.subject)] : "Is there", facts(part));
}

function scenarioPage(scenario) {
  const dependents = dependentsOf(scenario);
  return [
    h(
      "div.eyebrow",
      null,
      words(`${scenario.kind === "gate" ? "Gate" : "Release"}${ofSource(scenario)}`),
      tag(scenario.state, scenario.state === "on" ? "on" : ""),
    ),
    h("h1", null, words(scenario.name)),
    facts(
      scenario,
      scenario.history.map((stage) => tag(stage)),
    ),
    scenario.obstacle && h("p", null, words(scenario.obstacle)),
    scenario.comparisons.map(comparisonSection),
    dependents.length > 0 &&
      section(
        "What it decides together with other gates",
        holderCards(dependents, (each) => each.object, dependentEntry),
      ),
  ];
}

/** What the gates and releases would change about one object. */
function changesSection(item) {
  const groups = [...Map.groupBy(changesTo(item.key), (change) => change.comparison)];
  const draw = ([{ title, scenario }, changes]) =>
    folded(
      [
        words(title + ofSource(scenario)),
        muted(` · ${counted(changes.length, "change")} `),
        flagTags([...new Set(changes.flatMap((each) => each.flags))]),
      ],
      () => [paged(changes, changeEntry), h("div.entry", null, linkTo(scenario, "See all that it changes"))],
    );
  const flaggedFirst = groups.sort((a, b) => isFlagged(b[1]) - isFlagged(a[1]));
  return groups.length > 0 && section("Under other gates and releases", paged(flaggedFirst, draw, 8));
}

const isFlagged = (parts) => parts.some((each) => each.flags.length);
const changesOf = (scenario) => scenario.comparisons.flatMap((each) => each.changes);
const touchedBy = (scenario) =>
  new Set(
    changesOf(scenario).flatMap(({ rule, holders }) =>
      holders.map(([key]) => key).filter((key) => !rule || !isSubject(key)),
    ),
  );

/** Gates that grant a privilege come first, then those that change anything. Releases stay last, in order. */
function weightOf(scenario) {
  const changes = changesOf(scenario);
  if (scenario.kind !== "gate") return 0;
  return isFlagged(changes) ? 4 : changes.some((each) => each.rule) ? 3 : changes.length ? 2 : 1;
}

function scenarioTag(scenario) {
  const { size } = touchedBy(scenario);
  if (isFlagged(changesOf(scenario))) return tag("privileged", "warning");
  return size > 0
    ? tag(counted(size, "object"), "condition")
    : dependentsOf(scenario).length > 0 && tag("with others");
}
