{{- /* `helm test` runs `doctor` on one node, with the agent's own flags, mounts and rights. */}}
{{- with include (print .Template.BasePath "/agent.yaml") . | fromYaml }}
{{- $pod := omit .spec.template.spec "initContainers" }}
{{- $agent := omit (first $pod.containers) "ports" "readinessProbe" "livenessProbe" }}
{{- $_ := set $agent "args" (prepend (rest $agent.args) "doctor") }}
{{- $_ = set $pod "containers" (list $agent) }}
{{- $_ = set $pod "restartPolicy" "Never" }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "cpuwarden.name" $ }}-test
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "cpuwarden.labels" (list $ "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- toYaml $pod | nindent 2 }}
{{- end }}
