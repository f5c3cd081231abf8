"""What a real `tofu apply` leaves on the server, beside what is read from its plan and its state."""

import json
import os
import subprocess

import pytest

from rbacgen.sources.helm import program
from rbacgen.sources.loading import load
from scripts.binaries import binary
from tests.support.gitops import chart, read

pytestmark = pytest.mark.conformance

MAIN = """
    terraform {
      required_providers { kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" } }
    }
"""
ROOT = """
    variable "kubeconfig" {}
    variable "password" {
      sensitive = true
      default   = "hunter2"
    }
    provider "kubernetes" { config_path = var.kubeconfig }
    module "team" {
      source   = "./team"
      for_each = toset(["red", "blue"])
      name     = each.key
    }
    resource "kubernetes_cluster_role_v1" "probe" {
      metadata {
        name   = "tf-probe"
        labels = { my_key = "true" }
      }
      rule {
        non_resource_urls = ["/metrics"]
        verbs             = ["get"]
      }
    }
    resource "kubernetes_cluster_role" "all" {
      metadata { name = "tf-all" }
      aggregation_rule {
        cluster_role_selectors {
          match_labels = { my_key = "true" }
          match_expressions {
            key      = "tier"
            operator = "NotIn"
            values   = ["low"]
          }
        }
      }
    }
    resource "kubernetes_manifest" "binding" {
      manifest = {
        apiVersion = "rbac.authorization.k8s.io/v1"
        kind       = "ClusterRoleBinding"
        metadata   = { name = "tf-manifest" }
        roleRef    = { apiGroup = "rbac.authorization.k8s.io", kind = "ClusterRole", name = "tf-all" }
        subjects   = [{ apiGroup = "rbac.authorization.k8s.io", kind = "User", name = "ann" }]
      }
    }
    resource "kubernetes_secret_v1" "login" {
      metadata { name = "login" }
      data = { password = var.password }
    }
"""
TEAM = """
    variable "name" {}
    resource "kubernetes_namespace_v1" "own" {
      metadata {
        name   = "tf-${var.name}"
        labels = { "pod-security.kubernetes.io/enforce" = "privileged" }
      }
    }
    locals { namespace = kubernetes_namespace_v1.own.metadata[0].name }
    resource "kubernetes_service_account_v1" "ci" {
      metadata {
        name      = "tf-ci"
        namespace = local.namespace
      }
      automount_service_account_token = false
      image_pull_secret { name = "registry" }
    }
    resource "kubernetes_role_v1" "ci" {
      metadata {
        name      = "tf-ci"
        namespace = local.namespace
      }
      rule {
        api_groups     = [""]
        resources      = ["secrets"]
        resource_names = ["one"]
        verbs          = ["get"]
      }
    }
    resource "kubernetes_role_binding_v1" "ci" {
      metadata {
        name      = "tf-ci"
        namespace = local.namespace
      }
      role_ref {
        api_group = "rbac.authorization.k8s.io"
        kind      = "Role"
        name      = kubernetes_role_v1.ci.metadata[0].name
      }
      subject {
        kind = "ServiceAccount"
        name = "tf-ci"
      }
      subject {
        kind = "Group"
        name = "${var.name}-devs"
      }
    }
    resource "kubernetes_deployment_v1" "agent" {
      wait_for_rollout = false
      metadata {
        name      = "tf-agent"
        namespace = local.namespace
      }
      spec {
        selector { match_labels = { app = "agent" } }
        template {
          metadata { labels = { app = "agent" } }
          spec {
            service_account_name = "tf-ci"
            host_pid             = true
            container {
              name  = "main"
              image = "agent"
              security_context {
                capabilities { add = ["SYS_ADMIN"] }
              }
              env_from {
                secret_ref { name = "one" }
              }
            }
            volume {
              name = "root"
              host_path { path = "/" }
            }
          }
        }
      }
    }
"""


def meaning(source):
    """Without the namespace that the provider gives a group, and the label that the server adds."""
    rbac = source.rbac
    return (
        [each for each in (*rbac.roles, *rbac.accounts) if each.name.startswith("tf-")],
        [
            (each.key, each.role, [subject.key(each.namespace) for subject in each.subjects])
            for each in rbac.bindings
            if each.name.startswith("tf-")
        ],
        {(each.name, each.pod_security) for each in rbac.namespaces if each.name.startswith("tf-")},
        set(rbac.workloads),
    )


def test_apply_leaves_what_the_plan_says(project, server):
    mirror = binary("terraform-provider-kubernetes").parents[1] / "plugins"
    settings = f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n'
    project.write({"main.tf": MAIN + ROOT, "team/main.tf": MAIN + TEAM, "tofurc": settings})
    environment = {
        "HOME": str(project.path),
        "PATH": os.environ["PATH"],
        "KUBECONFIG": str(server.kubeconfig),
        "TF_CLI_CONFIG_FILE": str(project.path / "tofurc"),
        "TF_VAR_kubeconfig": str(server.kubeconfig),
    }

    def tofu(*arguments):
        done = subprocess.run([binary("tofu"), *arguments], env=environment, capture_output=True, timeout=200)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    tofu("init")
    tofu("plan", "-out=plan")
    project.write({"plan.json": tofu("show", "-json", "plan")})
    tofu("apply", "plan")
    kinds = "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,namespaces,deployments"
    dump = subprocess.run(
        [binary("kubectl"), f"--kubeconfig={server.kubeconfig}", "get", kinds, "-A", "-o=json"],
        capture_output=True,
        check=True,
    )
    project.write({"state.json": tofu("show", "-json"), "live.json": dump.stdout})
    live = meaning(load("live.json"))
    assert list(map(len, live)) == [6, 3, 2, 2]
    for name in ("plan.json", "state.json"):
        assert (meaning(source := load(name)), source.doubts) == (live, ())


@pytest.mark.parametrize(
    ("name", "value", "bound", "doubts"),
    [
        ("password", "hunter2", "web/x edit bob", 0),
        ("password", r"hunter2\,b", "web/x edit bob", 0),
        ("passwords", "{hunter2,b}", "web/x edit bob", 0),
        ("password", "hunter2,role=admin", "web/x edit bob", 1),
        ("who", "hunter2", "web/x edit", 2),
    ],
)
def test_a_sensitive_value_is_a_doubt_only_if_it_bears_on_access(
    project, monkeypatch, run, name, value, bound, doubts
):
    monkeypatch.setenv("PATH", str(binary("helm").parent), prepend=os.pathsep)
    commands, helm = [], program.run
    monkeypatch.setattr(program, "run", lambda *given: commands.append(given) or helm(*given))
    values = {
        "name": "x",
        "namespace": "web",
        "chart": "./tool",
        "values": ["who: bob"],
        "set": [{"name": "role", "value": "edit"}],
    }
    values["set_sensitive"] = [{"name": name, "value": value}]
    release = {
        "address": "helm_release.x",
        "type": "helm_release",
        "values": values,
        "sensitive_values": {"set_sensitive": [{"value": True}]},
    }
    state = {
        "format_version": "1.0",
        "terraform_version": "1.9.0",
        "values": {"root_module": {"resources": [release]}},
    }
    project.write({"state.json": json.dumps(state), **chart("tool")})
    bindings, found = read("state.json")
    assert (bindings, len(found)) == ([bound], doubts)
    assert commands
    assert "hunter2" not in repr([run("render", "state.json"), commands])
