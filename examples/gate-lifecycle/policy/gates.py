"""Four of Kubernetes' gates, as they stood from 1.20 to 1.25."""

from rbacgen import Gate, alpha, beta, ga

ENDPOINT_SLICE = Gate("EndpointSlice", beta("1.20", default=True), ga("1.21", locked=True))
GENERIC_EPHEMERAL_VOLUME = Gate(
    "GenericEphemeralVolume", alpha("1.20"), beta("1.21", default=True), ga("1.23", locked=True)
)
JOB_TRACKING_WITH_FINALIZERS = Gate(
    "JobTrackingWithFinalizers",
    alpha("1.22"),
    beta("1.23", default=True),
    beta("1.24", default=False),
    beta("1.25", default=True),
)
MULTI_CIDR_RANGE_ALLOCATOR = Gate("MultiCIDRRangeAllocator", alpha("1.25"))
