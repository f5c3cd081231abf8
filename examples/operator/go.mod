module example.com/backup-operator

go 1.24

require (
	github.com/kubernetes-csi/external-snapshotter/client/v8 v8.2.0
	k8s.io/api v0.34.1
	k8s.io/apimachinery v0.34.1
	k8s.io/client-go v0.34.1
	k8s.io/metrics v0.34.1
	sigs.k8s.io/controller-runtime v0.22.1
)
