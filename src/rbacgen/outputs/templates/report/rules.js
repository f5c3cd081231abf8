// Rules and findings in words, each with its reason, condition and origin.

const SEVERITIES = ["error", "warning", "note"];
const NOT_SHOWN = [
  about.waived && `${number(about.waived)} waived`,
  about.baselined && `${number(about.baselined)} in the baseline`,
]
  .filter(Boolean)
  .join(", ");
const NO_FINDINGS = `Lint has nothing to report${IN_PART}${NOT_SHOWN && ` (${NOT_SHOWN})`}.`;

function facts({ reason, condition, file, line, deployer }, ...more) {
  return h(
    "div.facts",
    null,
    reason && h("bdi.reason", null, reason),
    condition && tag(words(`when ${condition}`), "condition"),
    more,
    deployer && words(`deployed by ${deployer}`),
    file && code(line ? `${file}:${line}` : file),
  );
}

function ruleText({ verbs, targets }) {
  return [
    h("code.verbs", null, verbs.map((verb) => verb || '""').join(", ")),
    muted(" on "),
    code(targets.join(", ")),
  ];
}

const nameLimit = (names) =>
  names.length > 0 && [muted(" named "), joined(names.map((name) => code(`"${name}"`)))];

function ruleEntry(rule, ...more) {
  const guards = rule.guards.map(([entry, condition]) =>
    tag(words(`${entry} when ${condition}`), "condition"),
  );
  return h("div.entry", null, ruleText(rule), nameLimit(rule.names), facts(rule, guards, more));
}

/** A role's rule. One that it gathers names the role where it is written, and those on the way. */
function roleRule(role, position, ...more) {
  const [feeder, ...between] = pick(db.roles, role.ways[position] ?? []).map((each) => linkTo(each));
  const way = between.length > 0 && [", by way of ", joined(between, ", then ")];
  return ruleEntry(db.rules[role.rules[position]], feeder && h("span", null, "from ", feeder, way), more);
}

/** The first finding of each cause. */
const oneForEachCause = (findings) =>
  [...Map.groupBy(findings, (each) => each.cause).values()].map(([first]) => first);

function likeIt(finding) {
  const others = findingsOfCause(finding.cause).length - 1;
  return others > 0 ? `and ${number(others)} more like it` : "";
}

function findingEntry(finding, here, ...more) {
  const object = finding.object && finding.object !== here?.key && linkToKey(finding.object);
  return h(
    "div.entry.split",
    null,
    tag(finding.severity, finding.severity),
    h("div", null, words(finding.message), facts(finding, linkTo(finding, finding.check), object, more)),
  );
}

/** The gravest first. A subject has those that name it, and those on its bindings and roles that name nobody. */
function findingsAbout(item) {
  if (item.tab !== "subjects") return findingsOn(item.key);
  const held = bindingsOf(item).flatMap((binding) => [binding.key, db.roles[binding.role]?.key]);
  const found = new Set([
    ...findingsNaming(item),
    ...findingsOn(item.key),
    ...held.flatMap(findingsOnAllHolders),
  ]);
  return [...found].sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

const findingsOnAllHolders = lookUp(() =>
  db.findings.filter((finding) => !finding.subjects.length).map((finding) => [finding.object, finding]),
);

function findingsSection(item) {
  const found = findingsAbout(item);
  const title = item.tab === "subjects" ? "Findings on it, its bindings and its roles" : "Findings";
  return found.length > 0 && section(title, card(paged(found, (each) => findingEntry(each, item), 3)));
}

/** The number of findings on an object, in the colour of the gravest. */
function findingsTag(item) {
  const found = findingsAbout(item);
  return (
    found.length > 0 &&
    tag([number(found.length), h("span.unseen", null, " found by lint")], found[0].severity)
  );
}
