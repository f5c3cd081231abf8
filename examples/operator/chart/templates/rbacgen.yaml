{{- /* Written by `rbacgen render`. Change the source, not this file. */}}
{{- $values := .Values }}
{{- $minor := 0 }}
{{- $release := "" }}

{{- /* The gates. One without a stage does not exist in that release. */}}
{{- $gates := fromJson `{
  "Retention": {"stages": [{"since": 0, "stage": "plain"}], "requires": ["Snapshots"]},
  "Snapshots": {"stages": [{"since": 0, "stage": "plain"}]}
}` }}
{{- $switches := dict "alpha" "AllAlpha" "beta" "AllBeta" }}
{{- $stages := dict }}
{{- $names := dict }}
{{- range $name, $gate := $gates }}
  {{- $_ := set $stages $name dict }}
  {{- range $gate.stages }}
    {{- if ge $minor (int .since) }}{{ $_ = set $stages $name . }}{{ end }}
  {{- end }}
  {{- range append ($gate.formerly | default list) $name }}{{ $_ = set $names . $name }}{{ end }}
{{- end }}

{{- /* Values that are given come first, then AllAlpha and AllBeta, then the defaults. */}}
{{- $given := dict }}
{{- $asked := index $values "featureGates" | default dict }}
{{- if not (kindIs "map" $asked) }}
  {{- fail "featureGates must map the names of gates to true or false." }}
{{- end }}
{{- range $key, $value := $asked }}
  {{- $name := get $names $key }}
  {{- $stage := get $stages $name | default dict }}
  {{- if kindIs "invalid" $value }}
  {{- else if not (or $name (has $key (values $switches))) }}
    {{- fail (printf "unknown feature gate %s in featureGates. `rbacgen gates` lists the gates." $key) }}
  {{- else if not (kindIs "bool" $value) }}
    {{- fail (printf "%s is no value for the gate %s. Write true or false, unquoted." (toJson $value) $key) }}
  {{- else if not $name }}
    {{- $_ := set $given $key $value }}
  {{- else if not $stage.stage }}
    {{- fail (printf "the gate %s does not exist%s. Leave it out." $key $release) }}
  {{- else if and $stage.locked (ne $value ($stage.default | default false)) }}
    {{- fail (printf "the gate %s is locked to %t%s. Leave it out." $key (not $value) $release) }}
  {{- else if ne $value (dig $name $value $given) }}
    {{- fail (printf "the gate %s is both on and off, under two of its names. Keep one." $name) }}
  {{- else }}
    {{- $_ := set $given $name $value }}
  {{- end }}
{{- end }}
{{- $on := dict }}
{{- range $name, $stage := $stages }}
  {{- $value := $stage.default | default false }}
  {{- if and $stage.stage (not $stage.locked) }}
    {{- $value = dig $name (dig (get $switches $stage.stage) $value $given) $given }}
  {{- end }}
  {{- $_ := set $on $name $value }}
{{- end }}
{{- range $name, $gate := $gates }}
  {{- range $gate.requires }}
    {{- if and (get $on $name) (get $stages $name).stage (not (get $on .)) }}
      {{- fail (printf "the gate %s is on, but requires %s, which is off%s. Turn %s on, or %s off." $name . $release . $name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* The namespace and the prefix. */}}
{{- if not (kindIs "bool" ($values.useReleaseNamespace | default false)) }}
  {{- fail "useReleaseNamespace takes true or false, unquoted." }}
{{- end }}
{{- $namespace := "" }}
{{- if $values.useReleaseNamespace }}{{ $namespace = .Release.Namespace }}{{ end }}
{{- $namespace = $values.namespaceOverride | default $namespace | toString }}
{{- if not (regexMatch "^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$" $namespace) }}
  {{- fail (printf "%q is not a valid namespace. Use at most 63 lower-case letters, digits or '-'." $namespace) }}
{{- end }}
{{- $prefix := $values.namePrefix | default "" | toString }}
{{- if or (gt (len $prefix) 238) (not (regexMatch "^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*([a-z0-9][-a-z0-9]*)?$" $prefix)) }}
  {{- fail (printf "the prefix %q cannot begin a ServiceAccount's name. Use at most 238 lower-case letters, digits, '-' or '.', starting with a letter or digit." $prefix) }}
{{- end }}
{{- if or (gt (len $prefix) 253) (not (regexMatch "^[-A-Za-z0-9_.:]*$" $prefix)) }}
  {{- fail (printf "the prefix %q cannot begin a name. Use at most 253 letters, digits, '-', '_', '.' or ':'." $prefix) }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: backup-operator
  name: "{{ $prefix }}backup-operator"
  namespace: "{{ $namespace | default "backup-system" }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: backup-operator
  name: "{{ $prefix }}backup-operator"
rules:
- apiGroups:
  - backup.example.com
  resources:
  - backups
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - backup.example.com
  resources:
  - backups/status
  verbs:
  - patch
- apiGroups:
  - backup.example.com
  resources:
  - backups/finalizers
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - persistentvolumes
  verbs:
  - get
  - list
  - watch
{{- if $on.Snapshots }}
- apiGroups:
  - snapshot.storage.k8s.io
  resources:
  - volumesnapshots
  verbs:
  - create
{{- if $on.Retention }}
  - delete
{{- end }}
  - get
  - list
  - watch
{{- end }}
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: backup-operator
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: "{{ $prefix }}backup-viewer"
rules:
- apiGroups:
  - backup.example.com
  resources:
  - backups
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: backup-operator
  name: "{{ $prefix }}backup-operator"
  namespace: "{{ $namespace | default "backup-system" }}"
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - bucket
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - backup-operator
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: backup-operator
  name: "{{ $prefix }}backup-operator"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "{{ $prefix }}backup-operator"
subjects:
- kind: ServiceAccount
  name: "{{ $prefix }}backup-operator"
  namespace: "{{ $namespace | default "backup-system" }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: backup-operator
  name: "{{ $prefix }}backup-operator"
  namespace: "{{ $namespace | default "backup-system" }}"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "{{ $prefix }}backup-operator"
subjects:
- kind: ServiceAccount
  name: "{{ $prefix }}backup-operator"
  namespace: "{{ $namespace | default "backup-system" }}"
