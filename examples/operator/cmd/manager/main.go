package main

import (
	"flag"
	"log"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/metrics/pkg/client/external_metrics"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/backup-operator/internal/controller"
	"example.com/backup-operator/internal/snapshots"
)

func main() {
	useSnapshots := flag.Bool("snapshots", false, "Back up with CSI snapshots.")
	retention := flag.Bool("retention", false, "Delete expired snapshots.")
	flag.Parse()

	config := ctrl.GetConfigOrDie()
	manager, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection:   true,
		LeaderElectionID: "backup-operator",
		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
			&batchv1.Job{}: {Namespaces: map[string]cache.Config{controller.Home: {}}},
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	reconciler := &controller.BackupReconciler{
		Client:    manager.GetClient(),
		Reader:    manager.GetAPIReader(),
		Clientset: kubernetes.NewForConfigOrDie(config),
		Metrics:   external_metrics.NewForConfigOrDie(config),
		Recorder:  manager.GetEventRecorderFor("backup-operator"),
	}
	if *useSnapshots {
		reconciler.Snapshots = &snapshots.Taker{Client: manager.GetClient(), Retention: *retention}
	}
	if err := reconciler.SetupWithManager(manager); err != nil {
		log.Fatal(err)
	}
	log.Fatal(manager.Start(ctrl.SetupSignalHandler()))
}
