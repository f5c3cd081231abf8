"""What `--explain` says of each privilege that `access/privileges.py` defines."""

TEXTS = {
    "cluster-admin": (
        "The subject holds `*` on `*` in every group. No other privilege of that role is reported beside it."
    ),
    "wildcard": (
        "A wildcard also grants what is added later, and `*` as a verb includes `bind`, `escalate` and "
        "`impersonate`. It is a note on custom groups, on URLs, with names, and for verbs within a "
        "namespace."
    ),
    "read-secrets": (
        "`get`, `list`, `watch`, `patch`, `delete` and `deletecollection` can each return secrets' data. "
        'Limit the rule by name, which is not reported, unless the name is `""`: that one allows a plain '
        "list. Within a namespace other than `kube-system` it is a note."
    ),
    "escalate": ("The subject can put any permission into a role that it may write, its own included."),
    "bind": (
        "The subject can bind roles that it does not hold, to itself too. Limited to roles other than "
        "`cluster-admin`, it is a note."
    ),
    "impersonate": (
        "The subject can act as other users, groups, accounts or nodes, by `impersonate` or, from 1.35, "
        "by a constrained verb such as `impersonate:serviceaccount`. Limited to names other than "
        "`system:masters`, it is a note."
    ),
    "pod-exec": (
        "`pods/exec`, `pods/attach` and ephemeral containers give a pod's files and token. Before 1.35, "
        "`get` is enough for the first two. Limited by name, it is a note."
    ),
    "change-pods": (
        "`patch` or `update` on pods, cluster-wide or in `kube-system`, can swap a running pod's image, "
        "and the new code has its account and secrets. Limited by name, it is a note. A waiver of "
        "`system-workloads` answers it too."
    ),
    "node-proxy": (
        "`nodes/proxy` is the kubelet's whole API, where even `get` runs commands in any pod. For "
        "metrics, grant `nodes/metrics`."
    ),
    "create-token": (
        "`serviceaccounts/token` yields any account's credentials. Limited by name, it is a note."
    ),
    "system-workloads": (
        "The subject can create pods, or create or change what makes pods, in `kube-system` or "
        "cluster-wide. A pod there can run as a control plane account. A cluster-wide rule that is "
        "limited by name is a note."
    ),
    "admission-control": (
        "Who changes webhooks or admission policies can read, alter or wave through other people's "
        "writes. Limited by name, it is a note."
    ),
    "api-services": (
        "Who writes an APIService can send every request for an API group to a server of its own. Limited"
        " by name, it is a note."
    ),
    "approve-certificates": (
        "`approve` on `signers`, with `update` on `certificatesigningrequests/approval`, lets the subject"
        " approve a client certificate for any user. Each half is reported. Limited to signers that issue"
        " no API client certificates, it is a note."
    ),
    "node-certificates": (
        "`create` on `certificatesigningrequests/nodeclient` gets a request for any node's certificate "
        "approved, and a node reads its pods' secrets. Renewing a node's own takes only `selfnodeclient`."
    ),
    "persistent-volumes": (
        "Who creates a PersistentVolume can make a `hostPath` one, which gives a pod its node's files "
        "past Pod Security. Grant claims instead."
    ),
    "namespace-labels": (
        "`patch` or `update` on a namespace, or on its `status` or `finalize`, can lift its Pod Security "
        "level, even through a RoleBinding within it. Limited to names other than `kube-system`, it is a "
        "note."
    ),
    "aws-auth": (
        "On EKS, who changes the ConfigMap `aws-auth` in `kube-system`, or deletes it and makes it anew, "
        "can put any IAM role into `system:masters`. A rule for all ConfigMaps, there or cluster-wide, "
        "includes it. With `aws-auth = false` under `[assume]` in the configuration, it is a note."
    ),
}
