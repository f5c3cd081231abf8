// Who holds a role.

/** A subject with its kind, and an account with its namespace, since many are called `default`. */
const subjectLink = (subject) => [
  muted(`${subject.kind} `),
  linkTo(subject, words(subject.namespace ? `${subject.namespace}/${subject.name}` : subject.name)),
];
const scopeTag = ({ namespace }) => tag(namespace ? ["in ", words(namespace)] : "cluster-wide");
/** Whether a binding puts any verb of the row to use. With no row, every binding counts. */
const serves = (row) => (binding) =>
  !row || row.verbs.some((verb) => allowsInPart(db.resources[row.resource], verb, row, binding.namespace));
const withSubjects = (binding) =>
  pick(db.subjects, binding.subjects).map((subject) => ({ subject, binding }));

/** The bindings to a role, and to the roles that gather its rules. */
const bindingsThrough = (role) => [role, ...pick(db.roles, role.feeds)].flatMap(bindingsTo);
const holdersOf = (role, row) => bindingsThrough(role).filter(serves(row)).flatMap(withSubjects);

function holderText({ subject, binding }, role) {
  const bound = db.roles[binding.role];
  return [subjectLink(subject), " ", scopeTag(binding), bound !== role && [" through ", linkTo(bound)]];
}

function heldBy(role, row) {
  const held = holdersOf(role, row);
  const named = held.slice(0, 3).map((each) => holderText(each, role));
  const rest = held.length > 3 && [" and ", linkTo(role, `${number(held.length - 3)} more`)];
  return h(
    "span.limit",
    null,
    held.length
      ? ["held by ", joined(named), rest]
      : bindingsThrough(role).some((each) => each.subjects.length)
        ? "bound only where it is of no use"
        : "held by nobody",
  );
}

/** A rule of a role, with the bindings that hand it out. */
function heldRule(role, position, row) {
  const bindings = bindingsThrough(role).filter(serves(row));
  const named = bindings.slice(0, 3).map((binding) => linkToKey(binding.key));
  const rest = bindings.length > 3 && [" and ", linkTo(role, `${number(bindings.length - 3)} more`)];
  return roleRule(role, position, named.length > 0 && h("span", null, "through ", joined(named), rest));
}
