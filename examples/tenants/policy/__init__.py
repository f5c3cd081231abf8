"""A company's RBAC, built from teams.toml, with the guard rails that no edit to that file may break."""

import tomllib
from pathlib import Path

from rbacgen import (
    READ,
    WRITE,
    ClusterRole,
    ClusterRoleBinding,
    ClusterRoleRef,
    Gate,
    Namespace,
    Policy,
    RoleBinding,
    ServiceAccount,
    Step,
    UserGroup,
    allow,
    isolated_by,
    only,
    when,
)
from rbacgen.groups import APPS, CORE

TEAMS = tomllib.loads((Path(__file__).parents[1] / "teams.toml").read_text(encoding="utf-8"))
TEAM_LABEL = "example.com/team"
INCIDENT = Gate(
    "Incident", default=False, description="The on-call engineers may change the teams' workloads."
)

admins, auditors, on_call = UserGroup("platform-admins"), UserGroup("auditors"), UserGroup("on-call")
gitops = ServiceAccount("controller", namespace="gitops")
devs = {team: UserGroup(f"{team}-devs") for team in TEAMS}
ci = {team: ServiceAccount("ci", namespace=team) for team in TEAMS}

deployer = ClusterRole("deployer", allow(*READ, *WRITE).on(APPS, "deployments"))
members = [
    gitops,
    deployer,
    *ci.values(),
    ClusterRoleBinding("platform", ClusterRoleRef("cluster-admin"), admins, gitops).waive(
        "cluster-admin", because="they run the cluster"
    ),
    ClusterRoleBinding("auditors", ClusterRoleRef("view"), auditors, on_call),
]
for team, settings in TEAMS.items():
    # Without a level, whoever may run a pod there could mount the node.
    members.append(Namespace(team, pod_security="restricted", labels={TEAM_LABEL: team}))
    members.append(
        RoleBinding("editors", ClusterRoleRef("edit"), devs[team], when(INCIDENT, on_call), namespace=team)
    )
    for namespace in (team, *settings.get("deploys_to", ())):
        members.append(RoleBinding(f"{team}-ci", deployer, ci[team], namespace=namespace))

policy = Policy(
    *members,
    # The controller applies whatever a Kustomization points at, with its own rights.
    steps=[
        Step(
            "kustomization",
            allow("create", "patch", "update").on("kustomize.toolkit.fluxcd.io", "kustomizations"),
            acts_as=gitops,
        )
    ],
    expect=[
        isolated_by(TEAM_LABEL, but=[on_call]),
        only(admins, gitops).may_become_admin(),
        auditors.cannot(*READ).on(CORE, "secrets").indirectly(),
        *(
            only(admins, gitops, devs[team], ci[team], when(INCIDENT, on_call))
            .may(*READ)
            .on(CORE, "secrets")
            .within(team)
            .indirectly()
            for team, settings in TEAMS.items()
            if settings.get("confidential")
        ),
    ],
)
