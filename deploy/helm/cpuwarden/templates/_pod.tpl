{{/* What the agent's pod and the cluster's have in common. */}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "cpuwarden.podMetadata" -}}
{{- $values := get (first .).Values (last .) -}}
{{- /* `kubectl cpuwarden` learns from these how to ask the pod. */ -}}
{{- $annotations := dict "cpuwarden.dev/scheme" (ternary "https" "http" (include "cpuwarden.web" (first .) | fromYaml).tls) -}}
{{- with include "cpuwarden.readerAccount" (first .) -}}
  {{- $_ := set $annotations "cpuwarden.dev/reader" . -}}
{{- end -}}
labels:
  {{- merge (include "cpuwarden.labels" . | fromYaml) ($values.podLabels | default dict) | toYaml | nindent 2 }}
annotations:
  {{- merge $annotations ($values.podAnnotations | default dict) (dict "kubectl.kubernetes.io/default-container" "cpuwarden") | toYaml | nindent 2 }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "cpuwarden.placement" -}}
{{- $ := first . -}}
enableServiceLinks: false
{{- range $key, $value := pick (get $.Values (last .)) "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "cpuwarden.image" -}}
{{- $image := .Values.image -}}
image: {{ ternary (printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion)) (printf "%s@%s" $image.repository $image.digest) (empty $image.digest) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* Takes a list of capabilities. */}}
{{- define "cpuwarden.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
  {{- with . }}
  add: [{{ join ", " . }}]
  {{- end }}
{{- end }}

{{- define "cpuwarden.commonArgs" -}}
{{- $web := include "cpuwarden.web" . | fromYaml -}}
- --web.listen-address=:10190
- --web.auth={{ $web.auth }}
{{- if $web.tlsSecret }}
- --web.config.file=/etc/cpuwarden-web/web.yaml
{{- else if $web.tls }}
- --web.self-signed
{{- end }}
- --ignore-file=/etc/cpuwarden/ignore.yaml
- --log.level={{ .Values.log.level }}
- --log.format={{ .Values.log.format }}
{{- end }}

{{/* The probes need neither TLS nor a token. */}}
{{- define "cpuwarden.portAndProbes" -}}
ports:
- {name: metrics, containerPort: 10190}
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 30
  timeoutSeconds: 10
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "cpuwarden.commonMounts" -}}
- {name: ignore, mountPath: /etc/cpuwarden, readOnly: true}
{{- if (include "cpuwarden.web" . | fromYaml).tlsSecret }}
- {name: web, mountPath: /etc/cpuwarden-web, readOnly: true}
{{- end }}
{{- end }}

{{- define "cpuwarden.commonVolumes" -}}
- name: ignore
  configMap: {name: {{ include "cpuwarden.name" . }}-ignore}
{{- with (include "cpuwarden.web" . | fromYaml).tlsSecret }}
- name: web
  projected:
    sources:
    - configMap: {name: {{ include "cpuwarden.name" $ }}-web}
    - secret: {name: {{ . | quote }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
{{- end }}
{{- end }}

{{- define "cpuwarden.reviewRules" -}}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}

{{/* An account, bound to the ClusterRole of its name. Takes (list $ NAME [MORE_SUBJECTS] COMPONENT). */}}
{{- define "cpuwarden.account" -}}
{{- $ := first . -}}
{{- $name := index . 1 -}}
{{- $labels := include "cpuwarden.labels" (list $ (last .)) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- with and (eq (len .) 4) (index . 2) }}
{{ toYaml . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
{{- end }}
