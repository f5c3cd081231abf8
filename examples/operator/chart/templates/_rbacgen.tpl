{{- /* Written by `rbacgen render`. Change the source, not this file. */}}
{{- /* Use each as in: rules: {{- include "backup-operator.rules.ROLE" $ | nindent 2 }} */}}

{{- define "backup-operator.rules.backup-operator" -}}
{{- $setting := include "backup-operator.rbacgen.setting" . | fromJson }}
{{- $on := $setting.on }}
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - get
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
  - external.metrics.k8s.io
  resources:
  - volume_writes
  verbs:
  - list
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
  - update
{{- end }}

{{- define "backup-operator.rules.backup-viewer" -}}
- apiGroups:
  - backup.example.com
  resources:
  - backups
  verbs:
  - get
  - list
  - watch
{{- end }}

{{- define "backup-operator.namespacedRules.backup-operator" -}}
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
{{- end }}

{{- /* The release and the gates that the values and the cluster come to, as JSON. */}}
{{- define "backup-operator.rbacgen.setting" }}
{{- if not (and (kindIs "map" .) (hasKey . "Values")) }}
  {{- fail "the rules depend on the chart's values. Pass $ to `include`, as inside `range` and `with` the dot is something else." }}
{{- end }}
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

{{- /* These gates follow the chart's own values, as an `if` would. An absent value leaves the default. */}}
{{- $read := dict }}
{{- $_ := set $read "Retention" (.Values.snapshots).retention }}
{{- $_ := set $read "Snapshots" (.Values.snapshots).enabled }}
{{- range $name, $value := $read }}
  {{- if and (kindIs "string" $value) (eq (toString $value | lower) "false") }}
    {{- fail (printf "the value of the gate %s is the text %q, which would count as true. Write false, unquoted." $name $value) }}
  {{- else if not (kindIs "invalid" $value) }}
    {{- $_ := set $given $name (not (not $value)) }}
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
{{- dict "on" $on "minor" (toString $minor) | toJson }}
{{- end }}
