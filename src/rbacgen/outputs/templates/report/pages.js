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

function chipSection(title, items) {
  const holder = h("div.chips");
  const more = pageInto(holder, items, (each) => linkTo(each));
  return items.length > 0 && section(title, holder, more);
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
    chainSection(subject),
    chipSection("Members", pick(db.subjects, subject.members)),
    findingsSection(subject),
    changesSection(subject),
    metadataSection(subject),
  ];
}

function rolePermissions(role) {
  return [
    card(resourceMatrix(role.grid, role.namespace, (position) => heldRule(role, position))),
    legend(),
  ];
}

/** `atFault` has the positions of rules to mark. The list is drawn at least as far as the first of them. */
function ruleList(role, atFault = []) {
  const rules = pick(db.rules, role.rules);
  const draw = (rule, position) => {
    const marked = atFault.includes(position);
    const entry = roleRule(role, position, marked && tag("the rule at fault", "error"));
    entry.classList.toggle("at-fault", marked);
    return entry;
  };
  return card(paged(rules, draw, Math.max(PAGE_SIZE, (atFault[0] ?? 0) + 1)));
}

function rolePage(role) {
  const bindings = bindingsTo(role);
  const gathered = holdersOf(role).filter(({ binding }) => db.roles[binding.role] !== role);
  const holderEntry = (held) =>
    h("div.entry", null, holderText(held, role), facts({}, linkToKey(held.binding.key)));
  return [
    heading(role, role.aggregated && tag("aggregated", "condition")),
    section("Bindings", bindings.length ? picture(bindings, role) : empty("No binding refers to this role.")),
    gathered.length > 0 && section("Held through the roles that gather it", card(paged(gathered, holderEntry, 10))),
    section(
      role.namespace
        ? ["Permissions in namespace ", words(role.namespace)]
        : "Permissions, wherever it is bound",
      rolePermissions(role),
    ),
    findingsSection(role),
    role.rules.length > 0 && section("Rules", ruleList(role)),
    chipSection("Gathers the rules of", pick(db.roles, role.gathers)),
    chipSection("Gathered into", pick(db.roles, role.feeds)),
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

const scopeRemark = (resource) =>
  resource.reach === "cluster" &&
  h(
    "p.muted",
    null,
    "A client's request for it has no namespace, so holding it in a namespace seldom has any effect.",
  );

function resourcePage(resource) {
  const draw = ({ role, row }) => {
    const label = [
      linkTo(role, code(role.namespace ? `${role.namespace}/${role.name}` : role.name)),
      " ",
      role.builtin && tag("built in"),
      heldBy(role, resource),
    ];
    return matrixRow(label, row, () =>
      paged(row.rules, (position) => heldRule(role, position, resource)),
    );
  };
  const unheld = ({ role }) => !bindingsThrough(role).some((binding) => binding.subjects.length);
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
    scopeRemark(resource),
    section("Who can", tables.length ? [tables, legend()] : empty(`No role${IN_PART} allows anything on it.`)),
  ];
}

function findingPage(finding) {
  const object = objects.get(finding.object);
  const bindings = { roles: () => bindingsThrough(object), bindings: () => [object] }[object?.tab]?.() ?? [];
  const role = object?.tab === "bindings" ? db.roles[object.role] : object;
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
    role?.rules?.length > 0 && section(["Rules of ", linkTo(role)], ruleList(role, finding.at_fault)),
  ];
}
