"""What the built-in roles share."""

from functools import partial

from rbacgen import Controller, User, UserGroup, allow, since, when
from rbacgen.groups import AUTHENTICATION, AUTHORIZATION

# The controller manager makes each account itself, when it starts that controller.
controller = partial(
    Controller, namespace="kube-system", role_prefix="system:controller:", create_account=False
)

# 1.32 added `watch` to the rules that had only `list`, since a list may now be served as a stream.
WATCH_WITH_LIST = when(since("1.32"), "watch")

REVIEW_TOKENS = allow("create").on(AUTHENTICATION, "tokenreviews")
REVIEW_ACCESS = allow("create").on(AUTHORIZATION, "subjectaccessreviews")

ACCOUNTS = UserGroup("system:serviceaccounts")
AUTHENTICATED = UserGroup("system:authenticated")
CONTROLLER_MANAGER = User("system:kube-controller-manager")
MASTERS = UserGroup("system:masters")
SCHEDULER = User("system:kube-scheduler")
UNAUTHENTICATED = UserGroup("system:unauthenticated")
