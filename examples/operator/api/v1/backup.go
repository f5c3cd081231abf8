// Package v1 has the Backup kind.
// +groupName=backup.example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status

// Backup asks for a copy of the volume that a ReplicaSet's pods use.
type Backup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BackupSpec   `json:"spec"`
	Status BackupStatus `json:"status,omitempty"`
}

type BackupSpec struct {
	ReplicaSet string `json:"replicaSet"`
	Claim      string `json:"claim"`
}

type BackupStatus struct {
	Started bool `json:"started"`
}
