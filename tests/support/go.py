"""A small Go module around a few statements."""

HEAD = """package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	metrics "k8s.io/metrics/pkg/client/clientset/versioned"
	"k8s.io/metrics/pkg/client/custom_metrics"
	"k8s.io/metrics/pkg/client/external_metrics"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"example.com/op/api"
	"example.com/op/extra"
	pets "example.org/pets/apis/zoo/v1"
	"example.org/stranger"
)

func main() {
	ctx, config := context.TODO(), ctrl.GetConfigOrDie()
	mgr, _ := ctrl.NewManager(config, ctrl.Options{})
	c, cs := mgr.GetClient(), kubernetes.NewForConfigOrDie(config)
"""
FIRST_LINE = HEAD.count("\n") + 1
API = """// +groupName=example.com
package api

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Proxy struct {
	metav1.TypeMeta
	metav1.ObjectMeta
}

// +kubebuilder:resource:path=geese,scope=Cluster
type Goose struct {
	// A comment may come first.
	metav1.TypeMeta
	metav1.ObjectMeta
}
"""


def module(body, rest="", runtime="0.21.0"):
    return {
        "go.mod": f"module example.com/op\n\nrequire sigs.k8s.io/controller-runtime v{runtime}\n",
        "main.go": f"{HEAD}{body}\n}}\n\n{rest}\n".encode(),
        "api/types.go": API.encode(),
    }
