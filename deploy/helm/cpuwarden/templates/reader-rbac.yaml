{{- $reader := .Values.reader | default dict }}
{{- $name := printf "%s-reader" (include "cpuwarden.name" .) }}
{{- $labels := include "cpuwarden.labels" (list . "reader") }}
{{- $account := include "cpuwarden.readerAccount" . }}
{{- if $account }}
{{- /* The plugin shows agents a token of this account, and never the user's own. */}}
{{ include "cpuwarden.account" (list . $account "reader") }}
rules:
- nonResourceURLs: [/cpuwarden, /metrics]
  verbs: [get]
{{- end }}
{{- if $reader.enabled }}
{{- /* For `kubectl cpuwarden`. The proxy reaches any port of any pod, so it is granted only here. */}}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- $labels | nindent 4 }}
rules:
{{- if eq $kind "Role" }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [pods/proxy], verbs: [get]}
{{- with $account }}
- {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [{{ . }}], verbs: [create]}
{{- end }}
{{- else }}
- {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
{{- end }}
{{- with $reader.subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
