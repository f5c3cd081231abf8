// The tabs: what each lists, how an item is labelled and shown, and what a search looks through.

const ruleWords = (rule) => [rule.verbs, rule.targets, rule.names, rule.reason, rule.condition, rule.guards];
const objectTab = (title, items, page, text) => ({
  title,
  items,
  page,
  text,
  label: (item) => [item.name, kindOf(item), findingsTag(item)],
});

const TABS = new Map([
  ["overview", { title: "Overview", items: [] }],
  [
    "subjects",
    objectTab("Subjects", db.subjects, subjectPage, (subject) => [
      subject.kind === "ServiceAccount" ? `system:serviceaccount:${subject.namespace}:${subject.name}` : "",
      workloadsOf(subject).map(({ key }) => key),
    ]),
  ],
  ["roles", objectTab("Roles", db.roles, rolePage, (role) => pick(db.rules, role.rules).map(ruleWords))],
  [
    "bindings",
    objectTab("Bindings", db.bindings, bindingPage, (binding) => [
      db.roles[binding.role]?.name ?? binding.absent_role,
      pick(db.subjects, binding.subjects).map((subject) => subject.name),
    ]),
  ],
  [
    "namespaces",
    {
      title: "Namespaces",
      items: db.namespaces,
      page: namespacePage,
      text: (each) => [
        levelOf(each),
        each.labels.map((pair) => pair.join("=")),
        workloadsIn(each.name).map(({ key }) => key),
      ],
      label: (each) => [
        each.name,
        `${counted(bindingsIn(each.name).length, "binding")} · ${counted(workloadsIn(each.name).length, "workload")}`,
        levelTag(each),
      ],
    },
  ],
  [
    "resources",
    {
      title: "Resources",
      items: db.resources,
      page: (item) => (item.page ?? resourcePage)(item),
      text: (resource) => resource.words.map(([word]) => word),
      label: (resource) => [resource.name, resource.kind],
    },
  ],
  [
    "findings",
    {
      title: "Findings",
      items: db.findings,
      page: findingPage,
      text: (finding) => [finding.severity, finding.message, finding.object],
      label: (finding) => [
        finding.check,
        [
          likeIt(finding) && `${number(findingsOfCause(finding.cause).length)} alike`,
          finding.object || finding.message,
        ]
          .filter(Boolean)
          .join(" · "),
        tag(finding.severity, finding.severity),
      ],
    },
  ],
  [
    "code",
    {
      title: "Code",
      items: db.programs,
      page: programPage,
      text: (program) => [program.account, needsAt(program).map((need) => [need.text, need.file])],
      label: (program) => [program.name, program.account, programTag(program)],
    },
  ],
  [
    "changes",
    {
      title: "Gates and releases",
      items: db.scenarios.toSorted((a, b) => weightOf(b) - weightOf(a)),
      page: scenarioPage,
      text: (scenario) => [about.sources[scenario.source], [...touchedBy(scenario)]],
      label: (scenario) => [
        scenario.name,
        `${scenario.kind === "gate" ? "Gate" : "Release"} · ${scenario.state}${ofSource(scenario)}`,
        scenarioTag(scenario),
      ],
    },
  ],
]);
for (const tab of ["namespaces", "code", "changes"]) if (!TABS.get(tab).items.length) TABS.delete(tab);

function searchable(item) {
  item.searchable ??= [
    item.key,
    item.reason,
    item.condition,
    item.file,
    item.deployer,
    TABS.get(item.tab).text(item),
  ]
    .flat(Infinity)
    .join("\n")
    .toLowerCase();
  return item.searchable;
}

const termsOf = (query) => query.split(/\s+/).filter(Boolean);
const isA = (item, term) =>
  [item.kind, item.severity, item.check, item.tab === "namespaces" ? levelOf(item) : null].some(
    (word) => word?.toLowerCase() === term.slice(3).toLowerCase(),
  );

/** The query as it goes on to another tab: without an `is:` that nothing there is. */
function queryFor(tab, query) {
  const applies = (term) => !/^is:/i.test(term) || TABS.get(tab).items.some((item) => isA(item, term));
  return termsOf(query).every(applies) ? query : termsOf(query).filter(applies).join(" ");
}

/** The items of a tab that the query is about, best first. For a question, those that make up its answer. */
function matches(tab, query, asked) {
  if (asked && tab === "resources") return asked.resource?.tab ? [asked, asked.resource] : [asked];
  if (asked?.sure && ["subjects", "roles", "bindings"].includes(tab))
    return TABS.get(tab)
      .items.filter((item) => asked.concerns.has(item))
      .sort((a, b) => a.builtin - b.builtin);
  const terms = termsOf(query.toLowerCase());
  const holds = (item, term) => (term.startsWith("is:") ? isA(item, term) : searchable(item).includes(term));
  const ranks = Array.from({ length: 6 }, () => []);
  for (const item of TABS.get(tab).items) {
    if (!terms.every((term) => holds(item, term))) continue;
    const name = (item.name ?? "").toLowerCase();
    const closeness = name === terms.join(" ") ? 0 : terms.every((term) => name.includes(term)) ? 1 : 2;
    ranks[closeness + (item.builtin ? 3 : 0)].push(item);
  }
  return tab === "findings" ? oneForEachCause(ranks.flat()) : ranks.flat();
}

/** Every tab's matches, beginning with the tabs that answer it, or have something of exactly that name. */
function acrossTabs(found, query) {
  const isExact = (item) => Boolean(item.sure) || item.name?.toLowerCase() === query.trim().toLowerCase();
  const exact = (items) => items.some(isExact);
  return [...found.values()].sort((a, b) => exact(b) - exact(a)).flat();
}
