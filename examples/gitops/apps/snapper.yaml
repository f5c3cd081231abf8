apiVersion: v1
kind: Namespace
metadata:
  name: backup
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: vendor
  namespace: backup
spec:
  interval: 1h
  url: https://charts.example.com
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: snapper
  namespace: backup
spec:
  interval: 1h
  chart:
    spec:
      chart: snapper
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: vendor
