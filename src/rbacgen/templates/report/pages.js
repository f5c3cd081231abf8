// The page of one subject, role, binding, resource or finding.

function heading(item, ...tags) {
  return [
    h("div.eyebrow", null, words(kindOf(item)), item.builtin && tag("built in"), tags),
    h("h1", null, words(item.name)),
    facts(item),
  ];
}

function metadataSection({ labels, annotations }) {
  const listing = (title, pairs) =>
    pairs.length > 0 &&
    section(
      title,
      card(
        h(
          "dl",
          null,
          pairs.map(([key, value]) => [h("dt", null, code(key)), h("dd", null, code(value))]),
        ),
      ),
    );
  return [listing("Labels", labels), listing("Annotations", annotations)];
}

function subjectPage(subject) {
  const bindings = bindingsOf(subject);
  const groups = pick(db.subjects, subject.groups).map((group) =>
    folded(["As a member of ", words(group.name)], () =>
      h("div.inner", null, scopeMatrices(group), linkTo(group, "Open the group")),
    ),
  );
  return [
    heading(subject),
    subject.remark && h("p.muted", null, subject.remark),
    bindings.length
      ? [
          section("Bindings", picture(bindings, subject)),
          section("Permissions from its own bindings", scopeMatrices(subject), legend()),
        ]
      : section("Bindings", empty("No binding names this subject.")),
    groups.length > 0 && section("Permissions from its groups", groups),
    findingsSection(subject),
    changesSection(subject),
    metadataSection(subject),
  ];
}

function rolePermissions(role) {
  return [
    card(resourceMatrix(role.grid, role.namespace, (position) => ruleEntry(db.rules[role.rules[position]]))),
    legend(),
  ];
}

const ruleList = (role) => card(paged(pick(db.rules, role.rules), (rule) => ruleEntry(rule)));

function rolePage(role) {
  const bindings = bindingsTo(role);
  const related = (title, positions) => {
    const holder = h("div.chips");
    return (
      positions.length > 0 &&
      section(
        title,
        holder,
        pageInto(holder, pick(db.roles, positions), (each) => linkTo(each)),
      )
    );
  };
  return [
    heading(role, role.aggregated && tag("aggregated", "condition")),
    section("Bindings", bindings.length ? picture(bindings, role) : empty("No binding refers to this role.")),
    section(
      role.namespace
        ? ["Permissions in namespace ", words(role.namespace)]
        : "Permissions, wherever it is bound",
      rolePermissions(role),
    ),
    findingsSection(role),
    role.rules.length > 0 && section("Rules", ruleList(role)),
    related("Gathers the rules of", role.gathers),
    related("Gathered into", role.feeds),
    changesSection(role),
    metadataSection(role),
  ];
}

function bindingPage(binding) {
  const role = db.roles[binding.role];
  const subjectEntry = (position, index) => {
    const condition = binding.conditions[index];
    return h("div.entry", null, linkToKey(db.subjects[position].key), facts({ condition }));
  };
  const scope = binding.namespace ? ["in namespace ", words(binding.namespace)] : "cluster-wide";
  return [
    heading(binding),
    section(["Binds ", scope], picture([binding], binding)),
    findingsSection(binding),
    section(
      "Subjects",
      binding.subjects.length ? card(paged(binding.subjects, subjectEntry)) : empty("It names no subject."),
    ),
    role?.rules.length > 0 && section(["Rules of ", linkTo(role)], ruleList(role)),
    changesSection(binding),
    metadataSection(binding),
  ];
}

function holdersOf(role, resource) {
  const effective = bindingsTo(role).filter((binding) => !binding.namespace || resource.reach !== "url");
  const held = effective.flatMap((binding) =>
    binding.subjects.map((subject) => [db.subjects[subject], binding]),
  );
  const named = held
    .slice(0, 3)
    .map(([subject, { namespace }]) => [
      linkTo(subject),
      namespace ? [" in ", words(namespace)] : " cluster-wide",
    ]);
  const rest = held.length > 3 && [" and ", linkTo(role, `${number(held.length - 3)} more`)];
  return h("span.limit", null, held.length ? ["held by ", joined(named), rest] : "held by nobody");
}

function resourcePage(resource) {
  const draw = ({ role, row }) => {
    const label = [
      linkTo(role, code(role.namespace ? `${role.namespace}/${role.name}` : role.name)),
      " ",
      role.builtin && tag("built in"),
      holdersOf(role, resource),
    ];
    return matrixRow(label, row, () =>
      paged(row.rules, (position) => ruleEntry(db.rules[role.rules[position]])),
    );
  };
  const unheld = ({ role }) => !bindingsTo(role).some((binding) => binding.subjects.length);
  const table = (title, reached) => {
    const rows = rowsOn(reached).toSorted((a, b) => a.role.builtin - b.role.builtin || unheld(a) - unheld(b));
    return rows.length > 0 && card(h("h3", null, title), matrix("Role", rows, draw));
  };
  const tables = [
    table("Roles that name it", resource),
    ...pick(db.resources, resource.wider).map((wider) =>
      table(["Roles that reach it through ", code(wider.name)], wider),
    ),
  ].filter(Boolean);
  return [
    h("div.eyebrow", null, resource.kind),
    h("h1", null, words(resource.name)),
    resource.reach === "cluster" &&
      h(
        "p.muted",
        null,
        "A client's request for it has no namespace, so holding it in a namespace seldom has any effect.",
      ),
    section("Who can", tables.length ? [tables, legend()] : empty("No role allows anything on it.")),
  ];
}

function findingPage(finding) {
  const object = objects.get(finding.object);
  const bindings = { roles: () => bindingsTo(object), bindings: () => [object] }[object?.tab]?.() ?? [];
  return [
    h("div.eyebrow", null, "Finding", tag(finding.severity, finding.severity)),
    h("h1", null, finding.check),
    facts(finding, finding.object && linkToKey(finding.object)),
    section("What was found", card(h("div.entry", null, words(finding.message)))),
    finding.chain.length > 0 &&
      section(
        "The path",
        card(
          h(
            "ol",
            null,
            finding.chain.map((step) => h("li", null, words(step))),
          ),
        ),
      ),
    bindings.length > 0 && section("Whom it concerns", picture(bindings, object)),
    object?.rules?.length > 0 && section(["Rules of ", linkTo(object)], ruleList(object)),
  ];
}
