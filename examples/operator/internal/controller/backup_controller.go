// Package controller reconciles Backups.
package controller

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/metrics/pkg/client/external_metrics"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "example.com/backup-operator/api/v1"
)

// Home is the operator's own namespace, where its Jobs run.
const Home = "backup-system"

// +kubebuilder:rbac:groups=backup.example.com,resources=backups,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=backup.example.com,resources=backups/status,verbs=patch
// +kubebuilder:rbac:groups=apps,resources=replicasets,verbs=get
// +kubebuilder:rbac:groups=batch,namespace=backup-system,resources=jobs,verbs=get;list;watch;create

// BackupReconciler starts a Job or takes a snapshot for each Backup.
type BackupReconciler struct {
	client.Client
	Reader    client.Reader
	Clientset kubernetes.Interface
	Metrics   external_metrics.ExternalMetricsClient
	Recorder  record.EventRecorder
	Snapshots interface {
		Take(context.Context, *backupv1.Backup) error
	}
}

func (r *BackupReconciler) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&backupv1.Backup{}).Complete(r)
}

func (r *BackupReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var backup backupv1.Backup
	if err := r.Get(ctx, req.NamespacedName, &backup); err != nil || backup.Status.Started {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if quiet, err := r.isQuiet(ctx, &backup); err != nil || !quiet {
		return ctrl.Result{RequeueAfter: time.Minute}, err
	}
	start := r.startJob
	if r.Snapshots != nil {
		start = r.Snapshots.Take
	}
	if err := start(ctx, &backup); err != nil {
		return ctrl.Result{}, err
	}
	r.Recorder.Event(&backup, corev1.EventTypeNormal, "Started", "The backup has started.")
	before := client.MergeFrom(backup.DeepCopy())
	backup.Status.Started = true
	return ctrl.Result{}, r.Status().Patch(ctx, &backup, before)
}

// isQuiet tells whether the workload is steady, and writes nothing at the moment.
func (r *BackupReconciler) isQuiet(ctx context.Context, backup *backupv1.Backup) (bool, error) {
	replicaSets := r.Clientset.AppsV1().ReplicaSets(backup.Namespace)
	workload, err := replicaSets.Get(ctx, backup.Spec.ReplicaSet, metav1.GetOptions{})
	if err != nil || workload.Status.ReadyReplicas < workload.Status.Replicas {
		return false, err
	}
	writes, err := r.Metrics.NamespacedMetrics(backup.Namespace).List("volume_writes", labels.Everything())
	return err == nil && (len(writes.Items) == 0 || writes.Items[0].Value.IsZero()), err
}

func (r *BackupReconciler) startJob(ctx context.Context, backup *backupv1.Backup) error {
	var bucket corev1.Secret
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: Home, Name: "bucket"}, &bucket); err != nil {
		return err
	}
	key := client.ObjectKey{Namespace: Home, Name: "backup-" + string(backup.UID)}
	if err := r.Get(ctx, key, &batchv1.Job{}); !apierrors.IsNotFound(err) {
		return err
	}
	return r.Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "copy", Image: string(bucket.Data["image"])}},
		}}},
	})
}
