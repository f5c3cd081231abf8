# Written by `rbacgen render`. Change the source, not this file. Checksum: c361c6fc
apiVersion: v2
name: backup-operator
description: Service accounts, roles and bindings
type: application
version: 0.1.0
