// The requests that a program's code makes, and those that its account lacks in some setting.

const needsAt = lookUp(() => db.needs.map((need) => [db.programs[need.program], need]));
const needsOf = (program, kind) => needsAt(program).filter((need) => need.kind === kind);

function programTag(program) {
  const [missing, unresolved] = ["missing", "unresolved"].map((kind) => needsOf(program, kind).length);
  if (missing) return tag(`${number(missing)} missing`, "error");
  return unresolved ? tag(`${number(unresolved)} unresolved`, "warning") : tag("nothing missing", "on");
}

const runsAs = ({ account }) =>
  account ? ["runs as ", linkToKey(account)] : "is compared with all the roles together";

function programsSection(programs) {
  const draw = (each) => h("div.entry", null, linkTo(each), " ", runsAs(each), " ", programTag(each));
  return programs.length > 0 && section("What the code needs", card(paged(programs, draw, 5)));
}

/** All the calls that ask for one resource. Their places unfold. */
function requestsEntry([target, needs]) {
  const verbs = new Set(needs.map(({ details: [verb] }) => verb));
  const call = (need) => {
    const [verb, ...notes] = need.details;
    return h(
      "div.entry",
      null,
      h("code.verbs", null, verb),
      facts(
        need,
        notes.filter(Boolean).map((note) => tag(words(note))),
      ),
    );
  };
  return folded([ruleText({ verbs: [...verbs], targets: [target] })], () => paged(needs, call, 20));
}

function programPage(program) {
  const gap = (need) => {
    const [mend, ...details] = [need.details.at(-1), ...need.details.slice(0, -1)];
    return h(
      "div.entry.at-fault",
      null,
      words(need.text),
      facts(need),
      details.map((each) => h("p.muted", null, words(each))),
      code(mend),
    );
  };
  const listing = (title, kind, draw) =>
    needsOf(program, kind).length > 0 && section(title, card(paged(needsOf(program, kind), draw, 20)));
  const requests = [...Map.groupBy(needsOf(program, "request"), (need) => need.text)].sort(
    ([a], [b]) => (a > b) - (a < b),
  );
  return [
    h("div.eyebrow", null, "Program", programTag(program)),
    h("h1", null, words(program.name)),
    h("p", null, "It ", runsAs(program), "."),
    listing("Missing in a setting where it runs", "missing", gap),
    listing("Calls that were not understood, and may need more", "unresolved", (need) =>
      h("div.entry", null, words(need.text), facts(need)),
    ),
    section("Requests", requests.length ? paged(requests, requestsEntry) : empty("None was found.")),
  ];
}
