# Written by `rbacgen render`. Change the source, not this file. Checksum: 40710e2f

# true or false for each gate; null leaves its default.
featureGates:
  # Delete expired snapshots; off by default; requires Snapshots
  Retention: false
  # Back up volumes with CSI snapshots; off by default
  Snapshots: false

# Move the controllers to the Helm release's namespace.
useReleaseNamespace: true

# Move them to this namespace instead.
namespaceOverride: ""

# Goes before every name, such as "blue-", so that two installs can share a cluster.
namePrefix: ""
