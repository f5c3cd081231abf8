// What a gate or another release changes.

const ofSource = ({ source }) => (SEVERAL_SOURCES ? ` · ${source}` : "");

function changeEntry(change) {
  const flags = change.flags.map((flag) => tag(flag, "warning"));
  const what = change.verbs.length
    ? [ruleText(change), nameLimit(change.names), change.detail && muted(" ", words(change.detail)), flags]
    : words(change.detail);
  const tone = change.change === "breaking" ? "error" : change.change;
  return h("div.entry.split", null, tag(change.change, tone), h("div", null, what, facts(change)));
}

function changeCards(changes, keyOf, title) {
  const draw = ([key, own]) => card(h("h3", null, title(key)), paged(own, changeEntry, 20));
  return paged([...Map.groupBy(changes, keyOf)], draw, 25, 25);
}

function comparisonSection(comparison) {
  const changes = changesIn(comparison);
  const part = (by) =>
    changeCards(
      changes.filter((change) => change.by === by),
      (change) => change.holder,
      linkToKey,
    );
  const subjects = new Set(
    changes.filter((change) => change.by === "subject").map((change) => change.holder),
  );
  const summary = subjects.size
    ? `The permissions of ${counted(subjects.size, "subject")} change.`
    : "No subject can do more or less than before.";
  return section(
    comparison.title,
    comparison.flags && h("p", null, code(comparison.flags)),
    changes.length
      ? [part("role"), h("h3.between", null, summary), part("subject")]
      : empty("No permission and no object changes."),
  );
}

function scenarioPage(scenario) {
  const history = scenario.history.map((stage) => tag(stage));
  return [
    h(
      "div.eyebrow",
      null,
      words(`${scenario.kind === "gate" ? "Gate" : "Release"}${ofSource(scenario)}`),
      tag(scenario.state, scenario.state === "on" ? "on" : ""),
    ),
    h("h1", null, words(scenario.name)),
    facts(scenario, history),
    scenario.obstacle && h("p", null, words(scenario.obstacle)),
    comparisonsOf(scenario).map(comparisonSection),
  ];
}

/** What the gates and releases would change about one object. */
function changesSection(item) {
  const groups = [...Map.groupBy(changesTo(item.key), (change) => db.comparisons[change.comparison])];
  const draw = ([comparison, changes]) =>
    folded(
      [
        words(comparison.title + ofSource(db.scenarios[comparison.scenario])),
        muted(` · ${counted(changes.length, "change")}`),
      ],
      () => [
        paged(changes, changeEntry),
        h("div.entry", null, linkTo(db.scenarios[comparison.scenario], "See all that it changes")),
      ],
    );
  return groups.length > 0 && section("Under other gates and releases", paged(groups, draw));
}

function scenarioTag(scenario) {
  const changes = comparisonsOf(scenario).flatMap(changesIn);
  const touched = new Set(changes.filter((change) => change.by === "role").map((change) => change.holder));
  return touched.size > 0 && tag(counted(touched.size, "object"), "condition");
}
