// The first page: how much there is, what lint found, and where to begin.

const SENSITIVE = [
  "secrets",
  "pods/exec",
  "nodes/proxy",
  "serviceaccounts/token",
  "clusterroles.rbac.authorization.k8s.io",
  "clusterrolebindings.rbac.authorization.k8s.io",
  "mutatingwebhookconfigurations.admissionregistration.k8s.io",
];

function figures() {
  const figure = (count, noun, href, tone = "") =>
    h(
      `a.card.${count ? tone : ""}`,
      { href },
      h("strong", null, number(count)),
      count === 1 ? noun : `${noun}s`,
      tone && IN_PART,
    );
  return h(
    "div.figures",
    null,
    ["subject", "role", "binding"].map((noun) =>
      figure(own(db[`${noun}s`]).length, noun, address(`${noun}s`)),
    ),
    SEVERITIES.map((severity) => {
      const count = db.findings.filter((finding) => finding.severity === severity).length;
      return figure(count, severity, address("findings", "", `is:${severity}`), severity);
    }),
  );
}

function causesSummary() {
  if (!db.findings.length) return empty(NO_FINDINGS);
  const draw = (finding) =>
    findingEntry(finding, null, likeIt(finding) && h("strong", null, likeIt(finding)));
  return [
    card(paged(oneForEachCause(db.findings), draw, 8)),
    NOT_SHOWN && h("p.muted", null, `Not shown: ${NOT_SHOWN}.`),
  ];
}

function levelsSummary() {
  const draw = ([level, alike]) =>
    h(
      "a",
      { href: address("namespaces", "", `is:${level}`) },
      levelTag(alike[0]),
      ` ${counted(alike.length, "namespace")}`,
      alike[0].admits_privileged && muted(", open to privileged pods"),
    );
  return h("div.chips", null, [...Map.groupBy(own(db.namespaces), levelOf)].map(draw));
}

function scenarioPicker() {
  const group = (kind, label) => {
    const scenarios = db.scenarios.filter((scenario) => scenario.kind === kind);
    return (
      scenarios.length > 0 &&
      h(
        "optgroup",
        { label },
        scenarios.map((each) =>
          h("option", { value: each.key }, `${each.name} (${each.state})${ofSource(each)}`),
        ),
      )
    );
  };
  const select = h(
    "select",
    { "aria-label": "Gate or release" },
    group("gate", "Feature gates"),
    group("release", "Releases"),
  );
  const go = () => (location.hash = address("changes", select.value));
  return h("div.picker", null, select, h("button", { type: "button", click: go }, "Show what it changes"));
}

function overviewPage() {
  const sensitive = db.resources.filter((resource) => SENSITIVE.includes(resource.name));
  const key = (name, effect) => h("span", null, h("kbd", null, name), ` ${effect}`);
  return [
    h("div.eyebrow", null, "Overview"),
    h("h1", null, words(TITLE)),
    h(
      "div.facts",
      null,
      [...new Set(about.facts)].map((fact) => tag(words(fact))),
      db.remarks.length > DOUBTS.length &&
        h(
          "a",
          { href: address("overview", "doubts") },
          `${counted(db.remarks.length - DOUBTS.length, "note")} on the sources`,
        ),
    ),
    DOUBTS.length > 0 &&
      section(
        "Not read, so this report may be incomplete",
        card(
          paged(
            DOUBTS.toSorted((a, b) => Boolean(a.accepted) - Boolean(b.accepted)),
            remarkEntry,
            3,
          ),
        ),
      ),
    adminsSummary(),
    figures(),
    programsSection(db.programs),
    section("Findings, one for each cause", causesSummary()),
    own(db.namespaces).length > 0 && section("Namespaces by Pod Security level", levelsSummary()),
    own(db.bindings).length > 0 && section("Who is bound to what", picture(own(db.bindings))),
    section(
      "Who can reach",
      h(
        "div.chips",
        null,
        sensitive.map((resource) => linkTo(resource, code(resource.name))),
      ),
    ),
    db.scenarios.length > 0 && section("Gates and releases", scenarioPicker()),
    section(
      "Keys",
      h(
        "p.legend",
        null,
        key("/", "search"),
        key("↑ ↓", "move through the list"),
        key("Enter", "open"),
        key("Esc", "clear the search, or go back to the list"),
      ),
    ),
  ];
}
