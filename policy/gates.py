"""The feature gates that bear on Kubernetes' RBAC. A history begins no earlier than 1.29."""

from rbacgen import Gate, alpha, beta, ga, removed

API_SERVER_IDENTITY = Gate("APIServerIdentity", beta("1.29", default=True))
CLUSTER_TRUST_BUNDLE = Gate("ClusterTrustBundle", alpha("1.29"), beta("1.33"))
COMPONENT_FLAGZ = Gate("ComponentFlagz", alpha("1.32"))
COMPONENT_STATUSZ = Gate("ComponentStatusz", alpha("1.32"))
DRA = Gate("DynamicResourceAllocation", alpha("1.29"), beta("1.32"), ga("1.34"))
DRA_DEVICE_TAINTS = Gate("DRADeviceTaints", alpha("1.33"))
DRA_EXTENDED_RESOURCE = Gate("DRAExtendedResource", alpha("1.34"))
KUBELET_ACCOUNT_TOKENS = Gate(
    "KubeletServiceAccountTokenForCredentialProviders", alpha("1.33"), beta("1.34", default=True)
)
KUBELET_FINE_GRAINED_AUTHZ = Gate("KubeletFineGrainedAuthz", alpha("1.32"), beta("1.33", default=True))
LEGACY_TOKEN_CLEAN_UP = Gate(
    "LegacyServiceAccountTokenCleanUp", beta("1.29", default=True), ga("1.30", locked=True), removed("1.32")
)
MULTI_CIDR_SERVICE_ALLOCATOR = Gate(
    "MultiCIDRServiceAllocator", alpha("1.29"), beta("1.31"), ga("1.33"), ga("1.34", locked=True)
)
POD_CERTIFICATE_REQUEST = Gate("PodCertificateRequest", alpha("1.34"))
POD_DISRUPTION_CONDITIONS = Gate(
    "PodDisruptionConditions", beta("1.29", default=True), ga("1.31", locked=True), removed("1.34")
)
SELINUX_CHANGE_POLICY = Gate("SELinuxChangePolicy", alpha("1.32"), beta("1.33", default=True))
STATEFULSET_AUTO_DELETE_PVC = Gate(
    "StatefulSetAutoDeletePVC", beta("1.29", default=True), ga("1.32", locked=True)
)
STORAGE_VERSION_API = Gate("StorageVersionAPI", alpha("1.29"))
STORAGE_VERSION_MIGRATOR = Gate("StorageVersionMigrator", alpha("1.30"))
VALIDATING_ADMISSION_POLICY = Gate(
    "ValidatingAdmissionPolicy", beta("1.29"), ga("1.30", locked=True), removed("1.32")
)
VOLUME_ATTRIBUTES_CLASS = Gate("VolumeAttributesClass", alpha("1.29"), beta("1.31"), ga("1.34"))
