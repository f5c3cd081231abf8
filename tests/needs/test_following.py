"""Objects and clients are followed to the calls, and only what is reached counts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbacgen import RbacgenError
from rbacgen.api import needs
from tests.support.go import module
from tests.support.manifests import as_file, granted

DROP = "func drop(c client.Client, o client.Object) { c.Delete(nil, o) }\n"
MAKE = "func add(c client.Client, o client.Object) { c.Create(nil, o) }\n"
BUILDERS = """
type builder interface { Build() client.Object; Name() string }
type pod struct{}
func (pod) Build() client.Object { return &corev1.Pod{} }
func (pod) Name() string { return "" }
type node struct{}
func (node) Build() client.Object { return &corev1.Node{} }
"""
JOB = """
type job struct { c client.Client }
func (j *job) run() { j.c.Delete(nil, &corev1.Pod{}) }
func (j *job) Sync() { j.run() }
"""
PODS = "all := []client.Object{&corev1.Pod{}}"
DROP_ALL = "for _, o := range all { drop(c, o) }"
BOTH = "delete nodes, delete pods"
MARK = 'u.SetGroupVersionKind(schema.GroupVersionKind{"a.io", "v1", "Bee"})'
CASES = {
    "each helper keeps its own kinds": (
        "drop(c, &corev1.Pod{})\nadd(c, &corev1.Node{})",
        DROP + MAKE,
        "create nodes, delete pods",
    ),
    "what nothing calls": ("", "func dead(c client.Client) { c.Delete(nil, &corev1.Pod{}) }", ""),
    "branches": (
        "var o client.Object\nif a { o = &corev1.Pod{} } else { o = &corev1.Node{} }\ndrop(c, o)",
        DROP,
        "delete nodes, delete pods",
    ),
    "what a break leaves behind": (
        "var o client.Object\nfor {\no = &corev1.Pod{}\nif a { break }\no = &corev1.Node{}\n}\ndrop(c, o)",
        DROP,
        BOTH,
    ),
    "a case that falls through": (
        'of(c, "a")',
        "func of(c client.Client, kind string) {\nswitch kind {\n"
        'case "a":\ndrop(c, &corev1.Pod{})\nfallthrough\n'
        'case "b":\ndrop(c, &corev1.Node{})\n}\n}\n' + DROP,
        BOTH,
    ),
    "a slice of builders": (
        "for _, b := range []builder{pod{}} { drop(c, b.Build()) }",
        DROP + BUILDERS,
        "delete pods",
    ),
    "implementers have every method": (
        "drop(c, stranger.Any().(builder).Build())",
        DROP + BUILDERS,
        "delete pods",
    ),
    "the keys of a map": (
        "for o := range map[client.Object]bool{&corev1.Pod{}: true} { drop(c, o) }",
        DROP,
        "delete pods",
    ),
    "a type switch": (
        "for _, o := range []client.Object{&corev1.Pod{}, &corev1.Node{}} {\n"
        "switch o.(type) {\ncase *corev1.Pod: drop(c, o)\ndefault: add(c, o)\n}\n}",
        DROP + MAKE,
        "create nodes, delete pods",
    ),
    "two objects of one type": (
        "a, b := job{c, &corev1.Pod{}}, job{c, &corev1.Node{}}\na.drop()",
        "type job struct { c client.Client; o client.Object }\nfunc (j job) drop() { j.c.Delete(nil, j.o) }",
        "delete pods",
    ),
    "a field that is set later": (
        "j := &job{}\nj.read()\nj.r = mgr.GetAPIReader()",
        "type job struct { r client.Reader }\nfunc (j *job) read() { j.r.Get(nil, k, &corev1.Pod{}) }",
        "get pods",
    ),
    "embedded getters": (
        "k := kube{}\nk.Secrets(ns).List(ctx, o)",
        "type kube struct { typed.PodsGetter; typed.SecretsGetter }",
        "list secrets",
    ),
    "a reconciler": (
        "ctrl.NewControllerManagedBy(mgr).Complete(&r{Client: c})",
        "type r struct { client.Client }\nfunc (x *r) Reconcile() { x.Delete(nil, &corev1.Pod{}) }\n"
        "func (x *r) Unused() { x.Delete(nil, &corev1.Node{}) }",
        "delete pods",
    ),
    "a callback": ("o := &corev1.Pod{}\nstranger.Retry(func() { drop(c, o) })", DROP, "delete pods"),
    "a method as a value": ("f := c.Delete\nf(ctx, &corev1.Pod{})", "", "delete pods"),
    "a registry": (
        "for _, f := range all { f(c) }",
        "var all []func(client.Client)\nfunc init() { all = append(all, one) }\n"
        "func one(c client.Client) { c.Delete(nil, &corev1.Pod{}) }",
        "delete pods",
    ),
    "a named type argument": (
        "drop[corev1.Pod](c)",
        "func drop[T any, P interface{ *T; client.Object }](c client.Client) { c.Delete(nil, P(new(T))) }",
        "delete pods",
    ),
    "a type argument from a callback": (
        "each(c, func(p *corev1.Pod) {})",
        "func each[T any, P interface{ *T }](c client.Client, f func(P)) { c.Delete(nil, P(new(T))) }",
        "delete pods",
    ),
    "a generic type": (
        "(&box[*corev1.Pod]{}).drop(c)",
        "type box[T client.Object] struct{}\n"
        "func (*box[T]) drop(c client.Client) { var o T; c.Delete(nil, o) }",
        "delete pods",
    ),
    "recursion": (
        "drop(c, wrap(&link{o: &corev1.Pod{}}))",
        DROP + "type link struct { o client.Object; next *link }\n"
        "func wrap(l *link) client.Object { if a { return l.o }; return wrap(&link{l.o, l}) }",
        "delete pods",
    ),
    "a long chain of calls": (
        "drop(c, f0())",
        DROP
        + "".join(f"func f{n}() client.Object {{ return f{n + 1}() }}\n" for n in range(100))
        + "func f100() client.Object { return &corev1.Pod{} }",
        "delete pods",
    ),
    "a kind by its name": (
        'drop(c, of("Bee"))',
        DROP + 'var version = schema.GroupVersion{Group: "a.io"}\nfunc of(kind string) client.Object {\n'
        "u := &unstructured.Unstructured{}\nu.SetGroupVersionKind(version.WithKind(kind))\nreturn u\n}",
        "delete bees.a.io",
    ),
    "a kind that is given after a closure has captured its variable": (
        "var o client.Object = &corev1.Pod{}\ndo := func() { drop(c, o) }\no = &corev1.Node{}\ndo()",
        DROP,
        BOTH,
    ),
    "a library replaces what may be of any kind": (
        "o := first()\no = stranger.Other()\ndrop(c, o)",
        DROP + "func first() client.Object { return &corev1.Pod{} }",
        "delete pods, ?",
    ),
    "a library replaces what can be of one kind only": (
        "o := &corev1.Pod{}\no = stranger.Other()\ndrop(c, o)",
        DROP,
        "delete pods",
    ),
    "a closure that adds": (
        f"{PODS}\nadd := func(o client.Object) {{ all = append(all, o) }}\nadd(&corev1.Node{{}})\n{DROP_ALL}",
        DROP,
        BOTH,
    ),
    "a function that fills a slice": (
        f"{PODS}\nfill(&all)\n{DROP_ALL}",
        DROP + "func fill(to *[]client.Object) { *to = append(*to, &corev1.Node{}) }",
        BOTH,
    ),
    "a function that only replaces its parameter": (
        f"{PODS}\nfill(all)\n{DROP_ALL}",
        DROP + "func fill(to []client.Object) { to = append(to, &corev1.Node{}) }",
        "delete pods",
    ),
    "a method that fills its slice": (
        f"all := list{{&corev1.Pod{{}}}}\nall.add(&corev1.Node{{}})\n{DROP_ALL}",
        DROP + "type list []client.Object\nfunc (l *list) add(o client.Object) { *l = append(*l, o) }",
        BOTH,
    ),
    "a copy of nothing": ("copy()", "", ""),
    "a copy": (f"{PODS}\ncopy(all, []client.Object{{&corev1.Node{{}}}})\n{DROP_ALL}", DROP, BOTH),
    "the next round of a loop": (
        "var o client.Object = &corev1.Pod{}\nfor { drop(c, o); o = &corev1.Node{} }",
        DROP,
        BOTH,
    ),
    "a function that sets a kind": (
        'u := &unstructured.Unstructured{}\nmark(u)\nu.Object["spec"] = spec\ndrop(c, u)',
        DROP + f"func mark(u *unstructured.Unstructured) {{ {MARK} }}",
        "delete bees.a.io",
    ),
    "a kind that is set in init": (
        "drop(c, u)",
        DROP + f"var u = &unstructured.Unstructured{{}}\nfunc init() {{ {MARK} }}",
        "delete bees.a.io",
    ),
    "a method that takes its receiver": ("do := (*job).run\ndo(&job{c})", JOB, "delete pods"),
    "an object with a client, in unknown hands": ("stranger.Cron().Plan(&job{c})", JOB, "delete pods"),
    "a kind under another name, beside a struct": (
        "for _, b := range []builder{&node{}, pod{}} { drop(c, b.Build()) }",
        DROP
        + BUILDERS.partition("type node")[0]
        + "type node corev1.Node\nfunc (n *node) Build() client.Object { return (*corev1.Node)(n) }",
        BOTH,
    ),
    "an empty map of one kind": ("m := map[string]corev1.Pod{}\np := m[k]\ndrop(c, &p)", DROP, "delete pods"),
    "a switch on a kind": (
        'drop(c, of("Pod"))',
        DROP + 'func of(kind string) client.Object {\nswitch kind {\ncase "Pod": return &corev1.Pod{}\n'
        'case "Node": return &corev1.Node{}\n}\nreturn nil\n}',
        "delete pods",
    ),
    "more callers than a function has runs": (
        "".join(
            f'drop(c, &corev1.Pod{{ObjectMeta: metav1.ObjectMeta{{Namespace: "n{n}"}}}})\n'
            for n in range(120)
        )
        + "drop(c, &corev1.Node{})",
        DROP,
        BOTH,
    ),
    "a client from a library": ("stranger.Client().Delete(ctx, &corev1.Pod{})", "", "delete pods"),
    "a namesake of a client's method": (
        "s := store{}\ns.Delete(ctx, &corev1.Pod{})",
        "type store struct{}\nfunc (store) Delete(a, b any) {}",
        "",
    ),
    "nesting past all reason": ("x := " + "(" * 3000 + "1" + ")" * 3000, "", "?"),
}


@pytest.mark.parametrize("case", CASES)
def test_following(requests, case):
    body, rest, wanted = CASES[case]
    assert ", ".join(requests(body, rest)) == wanted


def test_files_that_a_build_leaves_out_do_not_count(requests):
    def file(head, kind):
        imports = 'import (\nv1 "k8s.io/api/core/v1"\n"k8s.io/client-go/kubernetes"\n)'
        body = f"func init() {{ var k kubernetes.Clientset; kubernetes.New(k).CoreV1().{kind}().List() }}"
        return f"{head}package extra\n{imports}\n{body}\n".replace("\n", "\r\n").encode("utf-8-sig")

    files = {
        "extra/a.go": file("", "Nodes"),
        "extra/a_test.go": file("", "Pods"),
        "extra/b.go": file("//go:build windows\n\n", "Pods"),
        "other/a.go": file("", "Pods"),
    }
    assert requests("", files=files) == ["list nodes"]


@pytest.mark.parametrize(
    ("tags", "code", "is_doubt"),
    [
        ("enterprise", "func init() { sweep() }", True),
        ("!cgo", "func init() { sweep() }", True),
        ("linux && openshift", 'import _ "example.com/op/other"', True),
        ("fips", 'import _ "crypto/tls/fipsonly"', False),
        ("!linux", "func init() { sweep() }", False),
        ("ignore", "func main() { sweep() }", False),
    ],
)
def test_code_that_another_linux_build_takes_is_a_doubt(requests, tags, code, is_doubt):
    files = {
        "extra/a.go": b"package extra\n",
        "extra/b.go": f"//go:build {tags}\n\npackage extra\n{code}\n".encode(),
    }
    assert requests("", files=files) == ["?"] * is_doubt


def test_a_guess_says_so_and_a_crd_settles_it(project, run):
    project.write(module("c.Create(ctx, &pets.Mouse{})"))
    (guess,) = run("needs", ".", "--format=json").json["requests"]
    assert (guess["resource"], guess["guessed"]) == ("mouses", True)
    crd = """
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: mice.zoo.pets.io}
        spec: {group: zoo.pets.io, scope: Cluster, names: {plural: mice, kind: Mouse}, versions: [name: v1]}
    """
    project.write({"crd.yaml": crd, "rbacgen.toml": 'crds = "crd.yaml"'})
    (known,) = run("needs", ".", "--format=json").json["requests"]
    assert (known["group"], known["resource"]) == ("zoo.pets.io", "mice")


def test_a_crd_in_the_module_beats_the_plural_that_the_role_has(project, run):
    crd = "spec:\n  group: example.com\n  names:\n    kind: Proxy\n    plural: proxies\n  scope: Namespaced\n"
    project.write(
        module("c.Create(ctx, &api.Proxy{})") | {"role.json": as_file(granted("create example.com:proxys"))}
    )
    project.write({"config/crd/proxy.yaml": crd.encode()})
    (missing,) = run("needs", ".", "-f", "role.json", "--format=json").json["missing"]
    assert missing["resource"] == "proxies"


def test_the_registration_beats_a_stale_comment(requests):
    text = b'package api\nconst Group = "new.io"\nvar GroupVersion = schema.GroupVersion{Group: Group, V: v}'
    assert requests("c.Create(ctx, &api.Proxy{})", files={"api/register.go": text}) == [
        "create proxies.new.io"
    ]


def test_a_folder_without_main_sees_helpers_through_their_callers(project):
    rest = DROP + "func Sweep(c client.Client) { drop(c, &corev1.Pod{}) }\n" + JOB.replace("Pod", "Node")
    project.write({"a.go": module("", rest)["main.go"].replace(b"package main", b"package jobs")})
    (found,) = needs(".").programs
    assert ({str(each.permission) for each in found.needs}, found.unresolved) == (set(BOTH.split(", ")), [])


def test_a_generated_client_takes_its_group_from_the_code(requests):
    text = module("own.NewForConfigOrDie(config).ExampleV1().Proxies(ns).List(ctx, o)")["main.go"]
    files = {
        "main.go": text.replace(b'"context"', b'"context"; own "example.com/op/clientset/versioned"'),
        "clientset/versioned/a.go": b"// Code generated by client-gen. DO NOT EDIT.\npackage versioned",
    }
    assert requests("", files=files) == ["list proxies.example.com"]


def test_a_tree_without_go_mod_has_its_groups(project):
    files = module("c.Create(ctx, &api.Goose{})")
    project.write({name: text for name, text in files.items() if name != "go.mod"})
    (need,) = needs(".").programs[0].needs
    assert (str(need.permission), need.is_guess) == ("create geese.example.com", False)


def test_a_type_that_is_nested_past_all_reason_is_refused(requests):
    with pytest.raises(RbacgenError, match="nested too deeply"):
        requests("", "type deep " + "[]" * 3000 + "int")


SEEDS = [module(body, rest)["main.go"] for body, rest, _ in CASES.values() if len(body + rest) < 1000]
PIECES = st.sampled_from(
    [b"", b"(", b"}", b"[T]", b"...", b".", b",", b"func ", b"type ", b"\xff", b"*", b":=", b"\n"]
)


@settings(max_examples=60)
@given(
    st.sampled_from(SEEDS), st.lists(st.tuples(st.integers(1, 600), st.integers(0, 9), PIECES), max_size=4)
)
def test_damaged_go_gives_a_result_or_our_own_error(tmp_path_factory, seed, edits):
    for from_end, length, piece in edits:
        seed = seed[:-from_end] + piece + seed[-from_end:][length:]
    (folder := tmp_path_factory.mktemp("go")).joinpath("main.go").write_bytes(seed)
    try:
        assert needs(folder).exit_code in (0, 1)
    except RbacgenError as error:
        assert error.problems  # noqa: PT017
