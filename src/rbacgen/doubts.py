"""Every code of a doubt: something that was not read or not decided, and could change an answer."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Doubt(NamedTuple):
    meaning: str
    remedy: str
    """A diagnostic may give a closer one of its own."""
    only_adds: bool = False
    """Whether what was not read can only grant more, so that a "yes" stands in spite of it."""
    arises_in: Literal["source", "question", "diff", "drift", "audit", "needs"] = "source"


_OF_SOURCES = {
    "unread-deployer": Doubt(
        "Something deploys or makes RBAC that was not read, as a HelmRelease or a Terraform file does.",
        "Read what it deploys instead, or the cluster that it is applied to.",
        only_adds=True,
    ),
    "depends-on-cluster": Doubt(
        "A deployed chart's RBAC depends on `lookup`, an upgrade, a vendor's version or an optional API.",
        "Compare with the cluster by `rbacgen drift`, and accept this doubt.",
    ),
    "unread-rbac": Doubt(
        "RBAC is nested in a kind that is not read, such as a Kyverno policy.",
        "Read the objects that it makes instead, as files or from a cluster, or leave this file out.",
        only_adds=True,
    ),
    "unread-members": Doubt(
        "A list in `aws-auth` does not parse, or a cluster forbids reading who is in which group.",
        "Correct the list, or use credentials that may read it.",
        only_adds=True,
    ),
    "unread-projects": Doubt(
        "A cluster forbids listing Argo CD's AppProjects, which say who may deploy what.",
        "Use credentials that may list them.",
        only_adds=True,
    ),
    "unread-source": Doubt("One of several sources could not be read at all.", "Mend it, or leave it out."),
    "skipped-object": Doubt(
        "An object that the server would refuse was left out.", "Correct it.", only_adds=True
    ),
    "skipped-file": Doubt(
        "A file in a folder does not parse, and mentions no RBAC.",
        "Correct the file, or name a folder that does not hold it.",
        only_adds=True,
    ),
    "ignored-document": Doubt(
        "kubectl would never see a part of the file.", "Put a line of --- before that part."
    ),
    "partial-list": Doubt(
        "A list from the API is one page of several.",
        "Dump it with kubectl get, which reads all.",
        only_adds=True,
    ),
    "partial-dump": Doubt(
        "A cluster's dump lacks a whole kind or the namespace kube-system.",
        "Dump the roles and the bindings of both kinds, with -A.",
        only_adds=True,
    ),
    "unfilled-placeholder": Doubt("A valid object holds a `${NAME}`.", "Fill it in, and pipe the result in."),
    "unrendered-template": Doubt(
        "A file of a Helm chart was read as it stands.", "Name the chart as helm:CHART."
    ),
    "unapplied-kustomization": Doubt(
        "A kustomization in a plain folder would change, add or leave out objects.",
        "Name its folder as kustomize:DIR.",
    ),
    "aggregation-cycle": Doubt(
        "In a cycle of aggregation, chance decides which written rules a cluster keeps.",
        "Break the cycle, or move the rules into a role that selects no other.",
    ),
    "unknown-release": Doubt(
        "There is no data for the release, and the nearest stands in.",
        "Choose a bundled release, or use a dump of such a cluster.",
    ),
    "unknown-role": Doubt(
        "A binding refers to a role that no source defines, so its rules are not known.",
        "Add the source that defines the role.",
        only_adds=True,
    ),
    "misspelt-member": Doubt(
        "The members file has a name that no binding has, and a binding has nearly that name.",
        "Spell it as the binding does.",
        arises_in="question",
    ),
}

_OF_CHARTS = {
    "unread-template": Doubt(
        "What a line of a chart's template prints could not be worked out.",
        "Write that line more plainly, or hold the values that it reads with `fixed` under [helm].",
    ),
    "chart-mismatch": Doubt(
        "`helm template` renders a chart otherwise than was worked out, which is a fault of rbacgen's.",
        "Hold the values concerned with `fixed` under [helm], or pipe Helm's output in.",
    ),
}

_OF_DRIFT = {
    code: Doubt(meaning, remedy, arises_in="drift")
    for code, meaning, remedy in (
        ("unreadable", "One of several clusters could not be read.", "Mend the connection to it."),
        ("all-ignored", "Every declared object is ignored.", "Narrow --ignore."),
        ("unused-label", "No object has the label of --owned-by.", "Check its spelling."),
        (
            "former-subject",
            "A subject that is only live in a declared binding has another binding too.",
            "If it has left, take it out of that one too, before you mend the rest.",
        ),
        (
            "foreign-feeder",
            "Somebody else's role feeds one that the policy uses.",
            "If that is meant, --ignore the feeder. If not, --owned-by gives the command to mend it.",
        ),
        (
            "unaggregated-rules",
            "An aggregated role has rules that no known role supplies.",
            "Dump every role.",
        ),
        (
            "uncompared-kind",
            "Namespaces or members are declared, and the live side shows none.",
            "Add them to the dump, or use credentials that may read them.",
        ),
    )
}

_OF_LOGS = {
    code: Doubt(meaning, remedy, arises_in="audit")
    for code, meaning, remedy in (
        ("damaged-log", "Lines of a log do not parse.", "Copy the log again, or take those lines out."),
        ("unread-event", "A line looks like a request, and could not be read.", "Export the log again."),
        ("unknown-column", "A column that may bear on the request was passed over.", "Rename the column."),
        (
            "partial-log",
            "An export stops before the end of its query.",
            "Query shorter times, and give all the files.",
        ),
        ("reads-not-logged", "The log leaves reads out.", "Log reads, and export again."),
        ("groups-not-logged", "The log does not give every user's groups.", "Name the users with --user."),
        (
            "parameters-not-logged",
            "The check of an admission policy's parameters is not logged.",
            "Keep `get`.",
        ),
        (
            "misplaced-account",
            "The log has an account's namesake elsewhere.",
            "Pass --default-namespace, with either namespace.",
        ),
        ("impersonation-not-granted", "A user acted as another, with no grant for it.", "Grant it."),
        ("nothing-checked", "No request in the log concerns the source.", "Give another log, or --user."),
        ("stranger-refused", "A user whom the source does not mention was refused.", "Name it with --user."),
        ("held-to-grant", "A role may hold permissions only in order to grant them.", "Keep those."),
        (
            "namespaces-change",
            "Namespaces come and go, and a shrunk role is tied to some.",
            "Pass --keep-scope.",
        ),
    )
}

_OF_CODE = {
    "unresolved-call": Doubt(
        "Go code makes a request that cannot be worked out, or does not parse.",
        "See to it that the role allows it, and name its file in an [[accept]].",
        arises_in="needs",
    ),
    "unresolved-library": Doubt(
        "Go code hands a client to a library whose requests are not known.",
        "Say what the library sends, under [needs.calls].",
        arises_in="needs",
    ),
}

DOUBTS = _OF_SOURCES | _OF_CHARTS | _OF_CODE | _OF_DRIFT | _OF_LOGS
