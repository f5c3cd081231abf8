// A search such as "get secrets" is a question, and has the answer that `rbacgen who-can` gives.

const QUESTION =
  /^(?:who[ -](?:can|may) )?(\S+) (?:into |the |all )?(\S+)(?: (?:named )?(?!(?:in|-n)(?: |$))(\S+))?(?: (?:in|-n)(?: namespace)?(?: (\S+))?)?$/i;
const ABOUT_ADMINS = /^\s*who (?:is|are|can be|can become) (?:an? )?(?:cluster[ -])?admins?\s*\??\s*$/i;
const WRITING_VERBS = ["create", "update", "patch", "delete", "deletecollection"];
const PLAIN_VERBS = new Map([
  ...["read", "view", "see"].map((word) => [word, READING_VERBS]),
  ...["write", "edit", "change", "modify"].map((word) => [word, WRITING_VERBS]),
]);

const rulesWithVerb = lookUp(() => db.rules.flatMap((rule) => rule.verbs.map((verb) => [verb, rule])));
const isVerb = (word) =>
  [...about.verbs, "*", "bind", "escalate", "impersonate"].includes(word) || rulesWithVerb(word).length > 0;
const resourcesCalled = lookUp(() => db.resources.map((each) => [each.resource, each]));
const resourceAt = (group, name) => resourcesCalled(name).find((each) => each.group === group);
const meaningsOf = lookUp(() =>
  db.resources
    .flatMap((resource) => resource.words.map(([word, rank]) => [word, resource, rank]))
    .sort((a, b) => a[2] - b[2]),
);

/** One that neither the API nor a rule names. Only wildcards can allow it. */
function unnamedResource(group, resource) {
  const [plural, subresource] = resource.split(/\/(.*)/);
  const takesItIn = (each) =>
    group === null
      ? each.group === null &&
        each.resource.endsWith("*") &&
        resource.startsWith(each.resource.replace(/\*+$/, ""))
      : [group, "*"].includes(each.group) && [resource, "*", `*/${subresource}`].includes(each.resource);
  const name =
    group === null ? resource : `${plural}${group && "."}${group}${subresource ? `/${subresource}` : ""}`;
  const wider = db.resources.flatMap((each, position) => (takesItIn(each) ? [position] : []));
  return {
    name,
    group,
    resource,
    wider,
    sent: group === null ? [["", "", "", ""]] : resourceAt("*", "*").sent,
  };
}

/** What `resource[.group][/subresource]` or a URL means, with what else it could mean. */
function resourceIn(text) {
  if (text.startsWith("/"))
    return { resource: resourceAt(null, text) ?? unnamedResource(null, text), others: [] };
  const [, word, given, subresource] = text.match(/^([^./]*)(?:\.([^/]*))?(?:\/(.*))?$/);
  const group = given?.replace(/^core$/, "");
  const spelt = [...resourcesCalled(word), ...resourcesCalled(word.toLowerCase())].filter(
    (each) => each.group !== null && each.group !== "*",
  );
  const meant = [...new Set([...meaningsOf(word.toLowerCase()), ...spelt])];
  const [parent, ...others] = meant.filter(
    (each) => each.group === (group ?? (word === "*" ? "" : each.group)),
  );
  const place = [
    parent?.group ?? group ?? "",
    [parent?.resource ?? word, subresource].filter(Boolean).join("/"),
  ];
  const resource = resourceAt(...place);
  // As in kubectl, what follows the slash is a name if the resource has no such part.
  if (!resource && parent?.words.length) return { resource: parent, others, name: subresource };
  return { resource: resource ?? unnamedResource(...place), others: subresource ? [] : others };
}

/** The question that "get secrets" or "who can read secrets db-password in prod" asks, if it is one. */
function question(text) {
  if (ABOUT_ADMINS.test(text)) return adminsQuestion();
  const [, typed, target, name, namespace] =
    termsOf(text.replace(/\?\s*$/, ""))
      .join(" ")
      .match(QUESTION) ?? [];
  if (!typed) return undefined;
  let verb = isVerb(typed) ? typed : typed.toLowerCase();
  let meant = resourceIn(target);
  let verbs = PLAIN_VERBS.get(verb) ?? (isVerb(verb) && [verb]);
  if (!verbs) {
    // As in "exec into pods".
    const part = resourceAt(meant.resource.group, `${meant.resource.resource}/${verb}`);
    if (!part) return undefined;
    [verb, verbs, meant] = ["use", about.verbs, { resource: part, others: [] }];
  }
  const asked = { name: name ?? meant.name, namespace };
  const phrase = (resource) =>
    [verb, resource, asked.name, namespace && `in ${namespace}`].filter(Boolean).join(" ");
  const said = phrase(meant.resource.name);
  const key = verb === "use" && verbs.length > 1 ? termsOf(text).join(" ") : said;
  return {
    tab: "resources",
    key,
    kind: "Question",
    page: questionPage,
    // "view auditors" is rather a search for two words.
    sure: Boolean(meant.resource.tab) || /^\s*who\b|[*/.]/i.test(text),
    ...meant,
    name: `Who can ${said}`,
    verbs,
    asked,
    phrase,
    ...answer(meant.resource, verbs, asked),
  };
}

function adminsQuestion() {
  const name = "Who can become cluster admin";
  const page = () => [h("div.eyebrow", null, "Question"), h("h1", null, name), adminsSummary()];
  const concerns = new Set(db.admins.map((admin) => objects.get(admin.subject)));
  return { tab: "resources", key: name.toLowerCase(), name, kind: "Question", page, sure: true, concerns };
}

/** Each subject and binding that allows it, with the rules that do: wholly, or in some namespace or for some names. */
function answer(resource, verbs, asked) {
  const rows = [resource, ...pick(db.resources, resource.wider)].flatMap(rowsOn);
  const [whole, inPart, concerns] = [[], [], new Set()];
  for (const [role, found] of Map.groupBy(rows, ({ role }) => role)) {
    const offered = found.flatMap(({ row }) =>
      verbs
        .filter((verb) => hasVerb(row, verb))
        .map((verb) => ({ row, verb, at: row.rules.find((at) => hasVerb(db.rules[role.rules[at]], verb)) })),
    );
    if (offered.length) concerns.add(role);
    for (const binding of bindingsTo(role)) {
      const passing = (test) =>
        offered.filter(({ row, verb }) => test(resource, verb, row, binding.namespace, asked));
      const wholly = passing(allows);
      const because = wholly.length ? wholly : passing(allowsInPart);
      for (const held of because.length ? withSubjects(binding) : []) {
        (wholly.length ? whole : inPart).push({ ...held, because });
        for (const each of [binding, held.subject, ...pick(db.subjects, held.subject.members)])
          concerns.add(each);
      }
    }
  }
  const ownFirst = (a, b) =>
    a.binding.builtin - b.binding.builtin ||
    (a.subject.key > b.subject.key) - (a.subject.key < b.subject.key);
  return { whole: whole.sort(ownFirst), inPart: inPart.sort(ownFirst), concerns };
}

function answerEntry({ subject, binding, because }, asked) {
  const role = db.roles[binding.role];
  const limited = because.every(({ row }) => row.names.length);
  const names = limited ? [...new Set(because.flatMap(({ row }) => row.names))] : [];
  const members = subject.members.length > 0 && linkTo(subject, counted(subject.members.length, "member"));
  const rules = [...new Set(because.map(({ at }) => at))].sort((a, b) => a - b);
  const verbs = asked.verbs.length > 1 && [
    " ",
    h("code.verbs", null, [...new Set(because.map(({ verb }) => verb))].join(", ")),
  ];
  const why = h("details", null, h("summary", null, "Why"));
  why.addEventListener(
    "toggle",
    () =>
      filled(why, null, [
        h(
          "div.because",
          null,
          paged(rules, (at) => roleRule(role, at), 5),
        ),
      ]),
    { once: true },
  );
  return h(
    "div.entry.answer",
    null,
    h("span.holder", null, holderText({ subject, binding }, role)),
    binding.builtin && [" ", tag("built in")],
    verbs,
    names.length > 0 && [muted(" only"), nameLimit(names)],
    facts({}, h("span", null, linkToKey(role.key), " through ", linkToKey(binding.key)), members),
    why,
  );
}

/** How the words were read, where that might surprise. */
function readingNotes({ resource, others, verbs, asked, phrase }) {
  const request = sent(resource, verbs[0], asked);
  const asking = (names) =>
    joined(
      names.slice(0, 12).map((name) => h("a", { href: address("resources", phrase(name)) }, code(name))),
    );
  const isGuess = !resource.tab && resource.group === "" && resource.resource !== "*";
  const groups = isGuess
    ? resourcesCalled("*")
        .map((each) => each.group)
        .filter((each) => each && each !== "*")
    : [];
  const near = isGuess
    ? db.resources.filter((each) => each.words.length && each.resource.startsWith(resource.resource))
    : [];
  const alternatives = [
    ...[...others, ...near].map((each) => each.name),
    ...groups.map((group) => resource.name.replace(/\/|$/, (slash) => `.${group}${slash}`)),
  ];
  return [
    verbs.length > 1 && `Any of these verbs counts: ${verbs.join(", ")}.`,
    !resource.tab &&
      resource.resource !== "*" && ["No rule names ", code(resource.name), ", so only wildcards allow it."],
    isGuess && "It is taken to be in the core group. For a custom resource, write RESOURCE.GROUP.",
    alternatives.length > 0 && ["It could also mean ", asking(alternatives), "."],
    asked.name && !request.name && `A ${verbs[0]} request for it carries no name.`,
    asked.namespace &&
      request.namespace !== asked.namespace &&
      "The namespace plays no part in such a request.",
  ].filter(Boolean);
}

function questionPage(asked) {
  const { name, resource, whole, inPart } = asked;
  const listing = (held) => card(paged(held, (each) => answerEntry(each, asked)));
  const request = sent(resource, asked.verbs[0], asked.asked);
  return [
    h("div.eyebrow", null, "Question"),
    h("h1", null, words(name)),
    readingNotes(asked).map((note) => h("p", null, note)),
    h(
      "p.muted",
      null,
      "The group system:masters always may, and so may ",
      h("a", { href: address("overview") }, "whoever can become cluster admin"),
      ". For other chains, ask ",
      code("rbacgen who-can --indirectly"),
      ".",
      resource.tab && [" For the other verbs, see ", linkTo(resource), "."],
    ),
    section(
      request.namespace ? ["In namespace ", words(request.namespace)] : "Cluster-wide",
      whole.length ? listing(whole) : empty(`No binding${IN_PART} allows it.`),
    ),
    inPart.length > 0 && section("Only in some namespaces, or for some names", listing(inPart)),
  ];
}
