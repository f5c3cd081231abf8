// What was not read. Every page says so, since any answer may lack something.

const DOUBTS = db.remarks.filter((each) => each.doubt);
const ACCEPTED = DOUBTS.filter((each) => each.accepted);
const IN_PART = DOUBTS.length ? " in what was read" : "";
const doubtsOn = lookUp(() => DOUBTS.map((doubt) => [doubt.object, doubt]));

function remarkEntry(remark) {
  const label = remark.accepted
    ? tag("accepted", "warning")
    : remark.doubt
      ? tag("doubt", "error")
      : tag("note");
  const reason = remark.accepted ? `Accepted: ${remark.accepted}` : remark.remedy;
  const what = [remark.object && [linkToKey(remark.object), ": "], words(remark.message)];
  return h(
    "div.entry.split",
    null,
    label,
    h("div", null, what, facts({ ...remark, reason }, code(remark.code))),
  );
}

function doubtsBanner() {
  if (!DOUBTS.length) return false;
  const skipped = DOUBTS.filter((each) => each.code === "skipped-object").length;
  const parts = [
    skipped > 0 && `${counted(skipped, "invalid object")} skipped`,
    DOUBTS.length > ACCEPTED.length && counted(DOUBTS.length - ACCEPTED.length, "open doubt"),
    ACCEPTED.length > skipped && counted(ACCEPTED.length - skipped, "accepted doubt"),
  ];
  return h(
    `p.banner.${DOUBTS.length > ACCEPTED.length ? "error" : "warning"}`,
    null,
    `This may be incomplete: ${parts.filter(Boolean).join(", ")}. `,
    h("a", { href: address("overview", "doubts") }, "See what was not read"),
  );
}

function doubtsPage() {
  const listing = (title, remarks) => remarks.length > 0 && section(title, card(paged(remarks, remarkEntry)));
  return [
    h("div.eyebrow", null, "Overview"),
    h("h1", null, "What was not read"),
    listing(
      "Open doubts",
      DOUBTS.filter((each) => !each.accepted),
    ),
    listing("Accepted doubts", ACCEPTED),
    listing(
      "Notes on the sources",
      db.remarks.filter((each) => !each.doubt),
    ),
    !db.remarks.length && empty("Everything was read."),
  ];
}

/** The doubts on an object, on the roles that it refers to, and on those of its bindings. */
function doubtsSection(item) {
  const bindings = { subjects: () => bindingsOf(item), bindings: () => [item] }[item.tab]?.() ?? [];
  const absent = bindings
    .filter((binding) => binding.absent_role.length)
    .map(({ namespace, absent_role: [kind, name] }) =>
      [kind, ...(kind === "Role" ? [namespace] : []), name].join("/"),
    );
  const doubts = [...new Set([item.key, ...absent])].flatMap(doubtsOn);
  return doubts.length > 0 && section("Not read, so there may be more", card(paged(doubts, remarkEntry, 3)));
}
