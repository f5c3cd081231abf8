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

function adminsSummary() {
  const builtin = db.admins.filter((admin) => admin.builtin);
  return section(
    "Who is or can become cluster admin",
    own(db.admins).length
      ? paged(own(db.admins), adminEntry, 8)
      : empty(`Nobody${IN_PART}${builtin.length ? ", but for Kubernetes' own subjects" : ""}.`),
    builtin.length > 0 &&
      folded(`${number(builtin.length)} of Kubernetes' own subjects`, () =>
        h("div.inner", null, paged(builtin, adminEntry)),
      ),
  );
}
