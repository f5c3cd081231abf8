// Who is cluster admin, or can become it by a chain of steps.

const adminCalled = lookUp(() => db.admins.map((admin) => [admin.subject, admin]));
const isDirect = (admin) => admin.steps.length === 1;

/** Who it starts from, then each step, with what the step gives. */
function chainDrawing({ start, steps }) {
  const stop = (key) => h("div.stop", null, linkToKey(key));
  const step = ([text, binding, gain]) =>
    h("li", null, h("div.step", null, words(text), binding && facts({}, linkToKey(binding))), stop(gain));
  return h("div.chain", null, stop(start), h("ol", null, steps.map(step)));
}

function adminSection(subject) {
  const found = [subject, ...pick(db.subjects, subject.groups)].flatMap((each) => adminCalled(each.key));
  const admin = found.find(isDirect) ?? found[0];
  return (
    admin &&
    section(isDirect(admin) ? "Is cluster admin" : "Can become cluster admin", card(chainDrawing(admin)))
  );
}

function adminEntry(admin) {
  const how = isDirect(admin)
    ? tag("directly", "error")
    : tag(`in ${counted(admin.steps.length - 1, "step")}`, "warning");
  const member = admin.start !== admin.subject && muted(" as a member of ", words(admin.start));
  return folded([h("bdi.admin", null, admin.subject), " ", how, member], () => chainDrawing(admin));
}

function cutEntry({ binding, subject, closes }) {
  const advice = ["Take ", linkToKey(subject), " out of ", linkToKey(binding)];
  return h(
    "div.entry.split.cut",
    null,
    tag(`closes ${number(closes)}`, "on"),
    h("div", null, advice, facts(objects.get(binding))),
  );
}

function cutsSection(cuts) {
  const meaning =
    "Each number counts the subjects, Kubernetes' own among them, that could then no longer become cluster admin by any chain.";
  return (
    cuts.length > 0 &&
    section("What to take away first", h("p.muted", null, meaning), card(paged(cuts, cutEntry, 3)))
  );
}

function adminsSummary() {
  const builtin = db.admins.filter((admin) => admin.builtin);
  const nobody = `Nobody${IN_PART}${builtin.length ? ", but for Kubernetes' own subjects" : ""}.`;
  const controls = db.remarks.filter((each) => each.accepted && !each.doubt);
  return [
    cutsSection(db.cuts),
    section(
      ["Who is or can become cluster admin ", tag(number(own(db.admins).length))],
      own(db.admins).length ? paged(own(db.admins), adminEntry, 6) : empty(nobody),
      builtin.length > 0 &&
        folded(`${number(builtin.length)} of Kubernetes' own subjects`, () =>
          h("div.inner", null, paged(builtin, adminEntry)),
        ),
      controls.length > 0 &&
        card(
          h("h3", null, "Steps that no chain takes, as the project accepts"),
          paged(controls, remarkEntry, 3),
        ),
    ),
  ];
}
