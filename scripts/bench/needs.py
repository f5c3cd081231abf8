"""`needs` on a generated operator, beside only parsing its Go, and on one ten times its size."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template

from rbacgen.support.disk import write_files
from scripts.bench.measure import RBACGEN, Program, Row, measure

_LINES = 60_000
_STEPS = 12
_PARSE = """
import pathlib, tree_sitter, tree_sitter_go
parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_go.language()))
for path in pathlib.Path().rglob("*.go"): parser.parse(path.read_bytes())
"""
_ROLE = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
rules:
- {apiGroups: [bench.example.com, apps], resources: ["*"], verbs: ["*"]}
- {apiGroups: [""], resources: [configmaps], verbs: [list, create, update]}
"""
_SHARED = """package shared

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Ensure(ctx context.Context, c client.Client, object client.Object) error {
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return c.Create(ctx, object)
	}
	return c.Update(ctx, object)
}
"""
_CONTROLLER = Template("""// +groupName=bench.example.com
package c$n

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/bench/shared"
)

type Widget$n struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	Ports []int32
}

type Reconciler struct{ client.Client }

func Setup(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&Widget$n{}).Complete(&Reconciler{manager.GetClient()})
}

func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var widget Widget$n
	if err := r.Get(ctx, req.NamespacedName, &widget); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.step0(ctx, &widget)
}

func (r *Reconciler) step$steps(ctx context.Context, widget *Widget$n) error {
	return r.Status().Update(ctx, widget)
}
""")
_STEP = Template("""
func (r *Reconciler) step$at(ctx context.Context, widget *Widget$n) error {
	for _, object := range build$at(widget) {
		if err := ctrl.SetControllerReference(widget, object, r.Scheme()); err != nil {
			return fmt.Errorf("owning %s: %w", object.GetName(), err)
		}
		if err := shared.Ensure(ctx, r.Client, object); err != nil {
			return err
		}
	}
	return r.step$next(ctx, widget)
}

// build$at gives the objects of one part of a widget.
func build$at(widget *Widget$n) []client.Object {
	meta := metav1.ObjectMeta{Namespace: widget.Namespace, Name: fmt.Sprintf("%s-$at", widget.Name)}
	container := corev1.Container{Name: "part-$at", Image: "example.com/part:$at"}
	for at, port := range widget.Ports {
		if port > 0 && at < 10 {
			container.Ports = append(container.Ports, corev1.ContainerPort{ContainerPort: port})
		}
	}
	deployment := &appsv1.Deployment{ObjectMeta: meta}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{container}
	return []client.Object{
		deployment,
		&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"part": "$at"}},
	}
}
""")


def write_operator(folder: Path, lines: int) -> None:
    """Every function is reached, and the role lacks only `watch` on configmaps."""

    def controller(n: int) -> str:
        steps = (_STEP.substitute(n=n, at=at, next=at + 1) for at in range(_STEPS))
        return _CONTROLLER.substitute(n=n, steps=_STEPS) + "".join(steps)

    numbers = range(lines // controller(0).count("\n") + 1)
    imports = "".join(f'import "example.com/bench/c{n}"\n' for n in numbers)
    setups = "".join(f"\tc{n}.Setup(manager)\n" for n in numbers)
    main = f'package main\n\nimport ctrl "sigs.k8s.io/controller-runtime"\n{imports}\nfunc main() {{\n'
    main += f"\tmanager, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{{}})\n{setups}}}\n"
    files = {"go.mod": "module example.com/bench\n", "main.go": main, "shared/shared.go": _SHARED}
    write_files(folder, files | {"role.yaml": _ROLE} | {f"c{n}/c.go": controller(n) for n in numbers})


def _needs(folder: Path, lines: int) -> Program:
    write_operator(folder := folder / f"go-{lines}", lines)
    found = ("1 permission missing and 0 unresolved", 1)
    return Program([RBACGEN, "needs", ".", "-f", "role.yaml"], folder / "needs.txt", (1,), prints=found)


def rows(folder: Path, runs: int) -> Iterator[Row]:
    needs = _needs(folder, _LINES)
    parse = Program([sys.executable, "-c", _PARSE], needs.output.with_name("parse.txt"))
    ours, theirs = measure(runs, needs, parse)
    met = ours.seconds <= 5 and ours.mebibytes <= 500
    yield Row("needs, 60,000 lines of Go", ours, "only parsing them", theirs, "5 s and 500 MiB", met)
    (large,) = measure(1, _needs(folder, 10 * _LINES))
    met = large.seconds <= 12 * ours.seconds
    yield Row("needs, 600,000 lines", large, "a tenth of the size", ours, "12 times the time", met)
