"""What each way of calling a client sends."""

import pytest

from tests.support.go import module

POD = "&corev1.Pod{}"
WATCHED_PODS = "list pods, watch pods"
GVR = 'schema.GroupVersionResource{Group: "a.io", Version: "v1", Resource: "bees"}'
BEE = (
    'u := &unstructured.Unstructured{}\nu.SetGroupVersionKind(schema.GroupVersionKind{"a.io", "v1", "Bee"})\n'
)
REST = "cs.CoreV1().RESTClient()"
RULE = 'rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"nodes"}}'
OWNED = "p := &corev1.Pod{}\nctrl.SetControllerReference(&api.Proxy{}, p, s)\n"
FINALIZERS = "update proxies.example.com/finalizers"

CLIENT_GO = {
    "cs.AppsV1().ReplicaSets(ns).List(ctx, o)": "list replicasets.apps",
    "cs.ExtensionsV1beta1().ReplicaSets(ns).List(o)": "list replicasets.extensions",
    'cs.CoreV1().Secrets(ns).\n\tGet(ctx, "tls", o)': 'get secrets named "tls"',
    "cs.RbacV1().ClusterRoles().DeleteCollection(ctx, o, o)": (
        "deletecollection clusterroles.rbac.authorization.k8s.io"
    ),
    'cs.CoreV1().Nodes().Patch(ctx, n, t, []byte("{}"), o, "status")': "patch nodes/status",
    'cs.CoreV1().Nodes().Patch(ctx, n, t, []byte("{}"), o)': "patch nodes",
    "cs.BatchV1().Jobs(ns).UpdateStatus(ctx, j, o)": "update jobs.batch/status",
    "cs.CoreV1().Pods(ns).Apply(ctx, p, o)": "create pods, patch pods",
    "cs.CoreV1().Pods(ns).ApplyStatus(ctx, p, o)": "patch pods/status",
    "cs.PolicyV1().Evictions(ns).Evict(ctx, e)": "create pods/eviction",
    "cs.CoreV1().Pods(ns).GetLogs(n, o).Stream(ctx)": "get pods/log",
    "cs.CoreV1().ServiceAccounts(ns).CreateToken(ctx, n, t, o)": "create serviceaccounts/token",
    "cs.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, n, r, o)": (
        "approve signers.certificates.k8s.io, update certificatesigningrequests.certificates.k8s.io/approval"
    ),
    'r := schema.ParseGroupResource("bees.a.io").WithVersion(v)\n'
    "dynamic.New(cs).Resource(r).List(ctx, o)": "list bees.a.io",
    "cs.Discovery().ServerVersion()": "",
    f'{REST}.Post().Resource("pods").Name(n).SubResource("exec").URL()': "create pods/exec",
    f'r := {REST}.Get()\nr.Resource("pods")\nr.Do(ctx)': "list pods",
    f'{REST}.Get().AbsPath("/metrics").DoRaw(ctx)': "get /metrics",
    "informers.NewSharedInformerFactory(cs, 0).Core().V1().Pods().Lister().List(s)": WATCHED_PODS,
    f"dynamic.NewForConfigOrDie(config).Resource({GVR}).Namespace(ns).Delete(ctx, n, o)": "delete bees.a.io",
    f"scale.New(r, m, p, k).Scales(ns).Update(ctx, {GVR}.GroupResource(), s, o)": "update bees.a.io/scale",
    "metrics.NewForConfigOrDie(config).MetricsV1beta1().PodMetricses(ns).List(ctx, o)": (
        "list pods.metrics.k8s.io"
    ),
    "external_metrics.NewForConfigOrDie(config).NamespacedMetrics(ns).List(m, s)": (
        "list *.external.metrics.k8s.io"
    ),
    "custom_metrics.NewForConfig(config, m, a).RootScopedMetrics().GetForObject(k, n, m, s)": (
        "get *.custom.metrics.k8s.io"
    ),
    "l, _ := cs.CoreV1().Pods(ns).List(ctx, o)\nc.Delete(ctx, &l.Items[0])": "delete pods, list pods",
    "stranger.Run(informers.NewSharedInformerFactory(cs, 0).Core().V1().Pods())": WATCHED_PODS,
    f"stranger.From(ctx).Resource({GVR}).Delete(ctx, n, o)": "delete bees.a.io",
    "stranger.From(ctx).Eventf(p, t, r, m)": "create events, patch events",
    "cs.CoreV1().Pods(ns).Create(ctx, p, o)\np := &corev1.Pod{}\n"
    "p.OwnerReferences = r\ncs.CoreV1().Pods(ns).Update(ctx, p, o)": "create pods, delete pods, update pods",
    "resourcelock.New(resourcelock.EndpointsResourceLock, ns, n, a, b, o)": (
        "create endpoints, get endpoints, update endpoints"
    ),
}
CONTROLLER_RUNTIME = {
    f"c.Get(ctx, key, {POD})": WATCHED_PODS,
    "c.List(ctx, &corev1.PodList{})": WATCHED_PODS,
    f"mgr.GetAPIReader().Get(ctx, key, {POD})": "get pods",
    f"d, _ := client.New(config, client.Options{{}})\nd.Get(ctx, key, {POD})": "get pods",
    f"_ = client.CacheOptions{{DisableFor: []client.Object{{{POD}}}}}\nc.Get(ctx, key, {POD})": "get pods",
    BEE + "c.Get(ctx, key, u)": "get bees.a.io",
    BEE
    + "_ = client.CacheOptions{Unstructured: true}\nc.Get(ctx, key, u)": "list bees.a.io, watch bees.a.io",
    f"ctrl.NewControllerManagedBy(mgr).Named(n).Owns({POD})": WATCHED_PODS,
    f"ctrl.NewControllerManagedBy(mgr).Watches(&source.Kind{{Type: {POD}}}, h)": WATCHED_PODS,
    f"x.Watch(source.Kind(mgr.GetCache(), {POD}, h))": WATCHED_PODS,
    f'mgr.GetFieldIndexer().IndexField({POD}, "spec.nodeName", f)': WATCHED_PODS,
    f"c.DeleteAllOf(ctx, {POD})": "deletecollection pods",
    f"c.Patch(ctx, {POD}, client.Apply)": "create pods, patch pods",
    "c.Status().Update(ctx, &api.Goose{})": "update geese.example.com/status",
    f'c.SubResource("eviction").Create(ctx, {POD}, e)': "create pods/eviction",
    f"controllerutil.CreateOrUpdate(ctx, c, {POD}, f)": "create pods, list pods, update pods, watch pods",
    OWNED + "c.Create(ctx, p)": f"create pods, {FINALIZERS}",
    OWNED + "c.Update(ctx, p)": f"delete pods, update pods, {FINALIZERS}",
    f"controllerutil.SetOwnerReference(&api.Proxy{{}}, {POD}, s)": "",
    '_ = metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Proxy", BlockOwnerDeletion: &yes}': (
        FINALIZERS
    ),
    '_ = metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Proxy"}': "",
    'r := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Proxy"}\nr.BlockOwnerDeletion = &yes': (
        FINALIZERS
    ),
    f"p := {POD}\ncontrollerutil.CreateOrPatch(ctx, c, p, func() {{ p.Status.Phase = a }})": (
        "create pods, list pods, patch pods, patch pods/status, watch pods"
    ),
    f"p := {POD}\ncontrollerutil.CreateOrPatch(ctx, c, p, func() {{ ok = p.Status.Phase == a }})": (
        "create pods, list pods, patch pods, watch pods"
    ),
    "c.List(ctx, options, &corev1.PodList{})": WATCHED_PODS,
    "c.Delete(ctx, &pets.ScaledObject{})\nc.Delete(ctx, &pets.WebClient{})": (
        "delete scaledobjects.zoo.example.org, delete webclients.zoo.example.org"
    ),
    "stranger.Warn(mgr.GetEventRecorderFor(n))": "create events, patch events",
    "mgr.GetEventRecorderFor(n).Event(o, t, r, m)": "create events, patch events",
    "mgr.GetEventRecorder(n).Eventf(o, nil, t, r, a, m)": (
        "create events.events.k8s.io, patch events.events.k8s.io"
    ),
    "_ = filters.WithAuthenticationAndAuthorization": (
        "create subjectaccessreviews.authorization.k8s.io, create tokenreviews.authentication.k8s.io"
    ),
    "_ = ctrl.Options{LeaderElection: false}": "",
    f"c.Create(ctx, &rbacv1.Role{{Rules: []rbacv1.PolicyRule{{{RULE}}}}})": (
        "create roles.rbac.authorization.k8s.io, get nodes"
    ),
    f"_ = &rbacv1.Role{{Rules: []rbacv1.PolicyRule{{{RULE}}}}}": "",
}
UNRESOLVED = {
    "c.Delete(ctx, stranger.Object())": "?",
    "c.Create(ctx, &unstructured.Unstructured{})": "?",
    "u := &unstructured.Unstructured{}\nvar r corev1.ObjectReference\nu.SetKind(r.Kind)\nc.Create(ctx, u)": (
        "?"
    ),
    f"c.SubResource(name).Create(ctx, {POD}, e)": "?",
    "stranger.Run(c)": "?",
    f"stranger.Create({POD})\nstranger.Describe({POD})": "?",
    "stranger.NewInCluster(ctx)": "?",
    "h := stranger.New()\nh.Client = c": "?",
    "stranger.From(ctx).Bees(ns).Delete(ctx, n, metav1.DeleteOptions{})": "?",
    f"stranger.New(c).Ensure(&rbacv1.Role{{Rules: []rbacv1.PolicyRule{{{RULE}}}}})": "get nodes, ?",
    "stranger.Default().Run(c)": "?",
    "_ = stranger.Helper{Client: cs}": "?",
    "stranger.New().Start(config)": "?",
    f"{REST}.Get().AbsPath(path).Do(ctx)": "?",
    'get(host + "/apis/apps/v1/deployments")': "?",
    "c.Create(ctx, &rbacv1.Role{Rules: stranger.Rules()})": "create roles.rbac.authorization.k8s.io, ?",
    f"c.Delete(ctx, {POD})\nif {{ ) ]": "delete pods, ?",
}
CASES = CLIENT_GO | CONTROLLER_RUNTIME | UNRESOLVED


@pytest.mark.parametrize("code", CASES)
def test_what_a_call_sends(requests, code):
    assert ", ".join(requests(code)) == CASES[code]


@pytest.mark.parametrize(
    ("version", "locks"),
    [("0.6.5", {"configmaps"}), ("0.11.2", {"configmaps", "leases"}), ("0.12.0", {"leases"})],
)
def test_the_default_lock_follows_go_mod(requests, version, locks):
    found = requests("_ = ctrl.Options{LeaderElection: on}", runtime=version)
    assert {each.split()[1].partition(".")[0] for each in found} == {*locks, "events"}


@pytest.mark.parametrize(
    ("path", "code", "wanted"),
    [
        ("os/exec", 'lib.Command("sh", "-c", "cat a | kubectl apply -f -")', "?"),
        ("os/exec", 'lib.Command("git", "doc")', ""),
        (
            "github.com/operator-framework/operator-sdk/pkg/sdk",
            f'lib.Delete({POD})\nlib.Watch("apps/v1", "Deployment", ns, 5)',
            "delete pods, list deployments.apps, watch deployments.apps",
        ),
        ("plugin", "lib.Open(path)", "?"),
        ("sigs.k8s.io/custom-metrics-apiserver/pkg/cmd", "(&struct{ lib.AdapterBase }{}).Run(ctx)", "?"),
        (
            "github.com/fluxcd/pkg/runtime/patch",
            "lib.NewHelper(c).Patch(ctx, &api.Proxy{})",
            "patch proxies.example.com",
        ),
        (
            "github.com/fluxcd/pkg/runtime/patch",
            f"lib.NewHelper(c).Patch(ctx, {POD})",
            "patch pods, patch pods/status",
        ),
        (
            "sigs.k8s.io/cluster-api/util",
            "lib.GetOwnerCluster(ctx, mgr.GetAPIReader(), m)",
            "get clusters.cluster.x-k8s.io",
        ),
        (
            "github.com/openshift/api/route/v1",
            "r := &lib.Route{}\nr.Spec.Host = h",
            "create routes.route.openshift.io/custom-host",
        ),
    ],
)
def test_other_libraries(requests, path, code, wanted):
    text = module(code)["main.go"].replace(b'"context"', f'"context"; lib "{path}"'.encode())
    assert ", ".join(requests("", files={"main.go": text})) == wanted


def test_new_may_take_an_expression(requests):
    code = 'a, b, m := new(f(1)), new("x"), new(map[string]bool{})\nc.Delete(ctx, new(corev1.Pod))'
    assert requests(code) == ["delete pods"]
