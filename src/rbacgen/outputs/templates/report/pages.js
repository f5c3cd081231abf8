// The page of one subject, role, binding, resource or finding.

function heading(item, ...tags) {
  return [
    h("div.eyebrow", null, words(kindOf(item)), item.builtin && tag("built in"), tags),
    h("h1", null, words(item.name)),
    facts(item),
    doubtsSection(item),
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
    subject.key === "Group/system:masters" &&
      h("p.muted", null, "The API server allows this group everything, whatever its bindings say."),
    adminSection(subject),
    workloadsSection(workloadsOf(subject), subject),
    programsSection(db.programs.filter((each) => each.account === subject.key)),
    bindings.length
      ? [
          section("Bindings", picture(bindings, subject)),
          section("Permissions from its own bindings", scopeMatrices(subject), legend()),
        ]
      : section(
          "Bindings",
          empty(
            `No binding${IN_PART} names this subject${db.scenarios.length ? " in this report's setting" : ""}.`,
          ),
        ),
    groups.length > 0 && section("Permissions from its groups", groups),
    chipSection("Members", pick(db.subjects, subject.members)),
    findingsSection(subject),
    changesSection(subject),
    metadataSection(subject),
  ];
}

function rolePermissions(role) {
  return [card(resourceMatrix(role.grid, role, (position) => heldRule(role, position))), legend()];
}

const ruleList = (role) => paged(role.rules, (_, position) => roleRule(role, position));

function rolePage(role) {
  const bindings = bindingsTo(role);
  const gathered = holdersOf(role).filter(({ binding }) => db.roles[binding.role] !== role);
  const holderEntry = (held) =>
    h("div.entry", null, holderText(held, role), facts({}, linkToKey(held.binding.key)));
  return [
    heading(role, role.aggregated && tag("aggregated", "condition")),
    section("Bindings", bindings.length ? picture(bindings, role) : empty("No binding refers to this role.")),
    gathered.length > 0 &&
      section("Held through the roles that gather it", card(paged(gathered, holderEntry, 10))),
    section(
      role.namespace
        ? ["Permissions in namespace ", words(role.namespace)]
        : "Permissions, wherever it is bound",
      rolePermissions(role),
    ),
    findingsSection(role),
    role.rules.length > 0 && section("Rules", card(ruleList(role))),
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
    cutsSection(db.cuts.filter((cut) => cut.binding === binding.key)),
    findingsSection(binding),
    section(
      "Subjects",
      binding.subjects.length ? card(paged(binding.subjects, subjectEntry)) : empty("It names no subject."),
    ),
    role?.rules.length > 0 && section(["Rules of ", linkTo(role)], card(ruleList(role))),
    changesSection(binding),
    metadataSection(binding),
  ];
}

function resourcePage(resource) {
  const position = db.resources.indexOf(resource);
  const draw = ({ role, row: written }) => {
    // A wildcard's row is of use only as far as it is for this resource.
    const row = { ...written, resource: position };
    const label = [
      linkTo(role, code(role.namespace ? `${role.namespace}/${role.name}` : role.name)),
      " ",
      role.builtin && tag("built in"),
      heldBy(role, row),
    ];
    return matrixRow(label, row, role, () => paged(row.rules, (at) => heldRule(role, at, row)));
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
    section(
      "Who can",
      tables.length ? [tables, legend()] : empty(`No role${IN_PART} allows anything on it.`),
    ),
  ];
}

function findingPage(finding) {
  const object = objects.get(finding.object);
  const bindings = { roles: () => bindingsThrough(object), bindings: () => [object] }[object?.tab]?.() ?? [];
  const alike = findingsOfCause(finding.cause).filter((each) => each !== finding);
  const named = pick(db.subjects, finding.subjects);
  const atFault = ([position, present]) => {
    const entry = ruleEntry(db.rules[position], !present && tag("off in this report's setting", "condition"));
    entry.classList.add("at-fault");
    return entry;
  };
  const role = object?.tab === "bindings" ? db.roles[object.role] : object;
  return [
    h("div.eyebrow", null, "Finding", tag(finding.severity, finding.severity)),
    h("h1", null, finding.check),
    facts(finding, finding.object && linkToKey(finding.object)),
    section(
      "What was found",
      card(
        h("div.entry", null, words(finding.message)),
        h(
          "div.entry.muted",
          null,
          about.checks[finding.check].split("`").map((part, at) => (at % 2 ? code(part) : part)),
        ),
      ),
    ),
    finding.at_fault.length > 0 &&
      section(
        finding.at_fault.length > 1 ? "The rules at fault" : "The rule at fault",
        card(paged(finding.at_fault, atFault, 10)),
      ),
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
    named.length > 0
      ? section("Whom it concerns", card(paged(named, (each) => h("div.entry", null, subjectLink(each)), 10)))
      : bindings.length > 0 && section("Whom it concerns", picture(bindings, object)),
    alike.length > 0 &&
      section(
        `${number(alike.length)} more with the same cause`,
        card(paged(alike, (each) => findingEntry(each), 5)),
      ),
    role?.rules?.length > 0 &&
      section(
        ["Rules of ", linkTo(role)],
        folded(counted(role.rules.length, "rule"), () => ruleList(role)),
      ),
  ];
}
