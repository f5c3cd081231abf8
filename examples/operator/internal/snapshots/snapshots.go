// Package snapshots backs up a volume with a CSI snapshot.
package snapshots

import (
	"context"
	"time"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "example.com/backup-operator/api/v1"
)

const lifetime = 30 * 24 * time.Hour

type Taker struct {
	client.Client
	Retention bool
}

func (t *Taker) Take(ctx context.Context, backup *backupv1.Backup) error {
	snapshot := &snapshotv1.VolumeSnapshot{
		ObjectMeta: metav1.ObjectMeta{Namespace: backup.Namespace, Name: backup.Name},
	}
	snapshot.Spec.Source.PersistentVolumeClaimName = &backup.Spec.Claim
	if err := ctrl.SetControllerReference(backup, snapshot, t.Scheme()); err != nil {
		return err
	}
	if err := t.Create(ctx, snapshot); err != nil || !t.Retention {
		return err
	}
	return t.prune(ctx, backup.Namespace)
}

func (t *Taker) prune(ctx context.Context, namespace string) error {
	var all snapshotv1.VolumeSnapshotList
	if err := t.List(ctx, &all, client.InNamespace(namespace)); err != nil {
		return err
	}
	for _, each := range all.Items {
		owner := metav1.GetControllerOf(&each)
		if owner != nil && owner.Kind == "Backup" && time.Since(each.CreationTimestamp.Time) > lifetime {
			if err := t.Delete(ctx, &each); err != nil {
				return err
			}
		}
	}
	return nil
}
