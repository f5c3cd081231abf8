import pytest

from rbacgen.catalogue import bundled, crd_resources


def crd(api="v1", **changes):
    spec = {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"plural": "widgets", "kind": "Widget", "shortNames": ["wd"]},
        "versions": [{"name": "v1", "served": True, "subresources": {"status": {}, "scale": None}}],
    }
    return {
        "apiVersion": f"apiextensions.k8s.io/{api}",
        "kind": "CustomResourceDefinition",
        "spec": spec | changes,
    }


def test_a_crd_adds_its_resource_its_subresources_and_finalizers():
    catalogue = bundled().with_resources(crd_resources(crd()))
    assert [each.name for each in catalogue.in_group("example.com")] == [
        "widgets",
        "widgets/finalizers",
        "widgets/status",
    ]
    assert catalogue.find("wd") == catalogue.find("widget") == (catalogue.get("example.com", "widgets"),)
    assert not catalogue.get("example.com", "widgets/status").namespaced
    assert catalogue.is_custom("example.com")
    assert not catalogue.is_custom("apps")
    assert bundled().get("example.com", "widgets") is None


def test_a_v1beta1_crd_has_its_subresources_in_the_spec_and_is_namespaced_by_default():
    resources = crd_resources(
        crd("v1beta1", scope=None, versions=None, version="v1", subresources={"scale": {}})
    )
    assert [(each.name, each.namespaced) for each in resources] == [
        ("widgets", True),
        ("widgets/scale", True),
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {"names": None},
        {"group": 7},
        {"scope": ["Cluster"]},
        {"versions": "v1"},
        {"versions": [{"name": "v1", "served": False}]},
        {"names": {"plural": "widgets", "kind": "Widget", "shortNames": "wd"}},
    ],
)
def test_a_crd_that_serves_nothing_adds_nothing(changes):
    assert crd_resources(crd(**changes)) == ()
