// Who holds a role, and the answer to a search such as "get secrets".

/** A subject with its kind, and an account with its namespace, since many are called `default`. */
const subjectLink = (subject) => [
  muted(`${subject.kind} `),
  linkTo(subject, words(subject.namespace ? `${subject.namespace}/${subject.name}` : subject.name)),
];
const scopeTag = ({ namespace }) => tag(namespace ? ["in ", words(namespace)] : "cluster-wide");
const grantsOn = (resource) => (binding) => !binding.namespace || resource?.reach !== "url";
const withSubjects = (binding) => pick(db.subjects, binding.subjects).map((subject) => ({ subject, binding }));

/** The bindings to a role, and to the roles that gather its rules. */
const bindingsThrough = (role) => [role, ...pick(db.roles, role.feeds)].flatMap(bindingsTo);
const holdersOf = (role, resource) => bindingsThrough(role).filter(grantsOn(resource)).flatMap(withSubjects);

function holderText({ subject, binding }, role) {
  const bound = db.roles[binding.role];
  return [subjectLink(subject), " ", scopeTag(binding), bound !== role && [" through ", linkTo(bound)]];
}

function heldBy(role, resource) {
  const held = holdersOf(role, resource);
  const named = held.slice(0, 3).map((each) => holderText(each, role));
  const rest = held.length > 3 && [" and ", linkTo(role, `${number(held.length - 3)} more`)];
  return h("span.limit", null, held.length ? ["held by ", joined(named), rest] : "held by nobody");
}

/** A rule of a role, with the bindings that hand it out. */
function heldRule(role, position, resource) {
  const bindings = bindingsThrough(role).filter(grantsOn(resource));
  const named = bindings.slice(0, 3).map((binding) => linkToKey(binding.key));
  const rest = bindings.length > 3 && [" and ", linkTo(role, `${number(bindings.length - 3)} more`)];
  return roleRule(role, position, named.length > 0 && h("span", null, "through ", joined(named), rest));
}

const resourceCalled = lookUp(function* () {
  const known = db.resources.toSorted((a, b) => b.aliases.length - a.aliases.length);
  for (const resource of db.resources) yield [resource.name.toLowerCase(), resource];
  for (const resource of known.filter((each) => each.reach !== "url")) {
    const aliases = resource.name.includes("/") ? [] : resource.aliases;
    for (const word of [resource.name.replace(/\.[^/]*/, ""), ...aliases]) yield [word.toLowerCase(), resource];
  }
});
const rowsWithVerb = lookUp(() => db.rows.flatMap((row) => row.verbs.map((verb) => [verb, row])));

const QUESTION = /^\s*(?:who[ -]can\s+)?(\S+)\s+(\S+?)(?:\s+(?:in|-n)\s+(\S+?))?\??\s*$/;

/** The question that "get secrets" or "who can get secrets in prod" asks, with its answer, if it is one. */
function question(text) {
  const [, verb, word, namespace] = text.toLowerCase().match(QUESTION) ?? [];
  const [resource] = verb ? resourceCalled(word) : [];
  if (!resource || !(about.verbs.includes(verb) || rowsWithVerb(verb).length)) return undefined;
  const rows = [resource, ...pick(db.resources, resource.wider)]
    .flatMap(rowsOn)
    .filter(({ row }) => row.verbs.includes(verb) || row.verbs.includes("*"))
    .sort((a, b) => a.row.names.length - b.row.names.length);
  const byRole = Map.groupBy(rows, ({ role }) => role);
  const reaches = (binding) => !namespace || !binding.namespace || binding.namespace === namespace;
  const bindings = [...byRole.keys()].flatMap(bindingsTo).filter(grantsOn(resource));
  const held = bindings.filter(reaches).flatMap(withSubjects);
  held.sort((a, b) => a.binding.builtin - b.binding.builtin);
  const members = held.flatMap(({ subject }) => pick(db.subjects, subject.members));
  const key = `${verb} ${resource.name}${namespace ? ` in ${namespace}` : ""}`;
  return {
    tab: "resources",
    key,
    name: `Who can ${key}`,
    kind: "Question",
    resource,
    byRole,
    held,
    concerns: new Set([...byRole.keys(), ...members, ...held.flatMap((each) => Object.values(each))]),
  };
}

function questionPage({ name, resource, byRole, held }) {
  const draw = ({ subject, binding }) => {
    const role = db.roles[binding.role];
    const rows = byRole.get(role).map(({ row }) => row);
    const names = rows[0].names.length ? [...new Set(rows.flatMap((row) => row.names))] : [];
    const members = subject.members.length > 0 && linkTo(subject, counted(subject.members.length, "member"));
    return h(
      "div.entry",
      null,
      holderText({ subject, binding }, role),
      names.length > 0 && [muted(" only"), nameLimit(names)],
      facts({}, h("span", null, linkToKey(role.key), " through ", linkToKey(binding.key)), members),
    );
  };
  return [
    h("div.eyebrow", null, "Question"),
    h("h1", null, words(name)),
    h("p.muted", null, "The group system:masters always may. For the other verbs, see ", linkTo(resource), "."),
    scopeRemark(resource),
    section("Subjects", held.length ? card(paged(held, draw)) : empty(`No binding${IN_PART} allows it.`)),
  ];
}
