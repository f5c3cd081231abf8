// Namespaces with their Pod Security levels, and the workloads that run as an account.

const workloadsOf = lookUp(() => db.workloads.map((each) => [db.subjects[each.account], each]));
const workloadsIn = lookUp(() => db.workloads.map((each) => [db.subjects[each.account].namespace, each]));
const bindingsIn = lookUp(() => db.bindings.map((each) => [each.namespace, each]));
const accountsIn = lookUp(() => db.subjects.map((each) => [each.namespace, each]));

const levelOf = ({ declared, level }) => level ?? (declared ? "unlabelled" : "unknown");
const levelTag = (namespace) =>
  tag(words(levelOf(namespace)), namespace.admits_privileged ? "warning" : "on");

/** A namespace's name as a link, with its level. */
function namespaceLink(name) {
  const namespace = objects.get(`Namespace/${name}`);
  return namespace ? [linkTo(namespace), namespace.declared && [" ", levelTag(namespace)]] : words(name);
}

function workloadEntry(workload, here) {
  const account = db.subjects[workload.account];
  const verb = { pods: "runs as", possible: "may run pods as", token: "holds a token of" }[workload.form];
  const secrets =
    workload.secrets?.length > 0 && h("span", null, "reads the secrets ", joined(workload.secrets.map(code)));
  return h(
    "div.entry",
    null,
    words(workload.key),
    muted(` ${verb} `),
    account === here ? muted("this account") : linkTo(account),
    workload.host.map((each) => [" ", tag(words(each), "error")]),
    facts(workload, secrets),
  );
}

function workloadsSection(workloads, here) {
  const hostFirst = workloads.toSorted((a, b) => b.host.length - a.host.length);
  return (
    workloads.length > 0 &&
    section("Workloads", card(paged(hostFirst, (each) => workloadEntry(each, here), 10)))
  );
}

function podSecurity({ declared, level, admits_privileged }) {
  const cause = level
    ? ["It enforces the level ", code(level), ". "]
    : declared
      ? "It has no label that enforces a level. "
      : "No source defines it, so its labels are not known. ";
  const effect = admits_privileged
    ? "It counts as admitting privileged pods: who can run a pod here can take over a node."
    : "It counts as refusing privileged pods.";
  return card(h("div.entry", null, cause, effect));
}

function namespacePage(namespace) {
  const bindings = bindingsIn(namespace.name);
  const asking = (what) => h("a", { href: address("resources", `${what} in ${namespace.name}`) }, what);
  return [
    heading(namespace, levelTag(namespace)),
    section("Pod Security", podSecurity(namespace)),
    workloadsSection(workloadsIn(namespace.name)),
    section("Bindings in it", bindings.length ? picture(bindings) : empty(`There are none${IN_PART}.`)),
    section(
      "Who can, with cluster-wide bindings too",
      h(
        "div.chips",
        null,
        ["read secrets", "create pods", "create pods/exec", "create rolebindings"].map(asking),
      ),
    ),
    chipSection("Accounts", accountsIn(namespace.name)),
    findingsSection(namespace),
    changesSection(namespace),
    metadataSection(namespace),
  ];
}
