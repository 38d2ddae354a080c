{{- if .Values.cluster.enabled }}
{{ include "cpuwarden.account" (list . (printf "%s-cluster" (include "cpuwarden.name" .)) "cluster") }}
rules:
- apiGroups: [""]
  resources: [nodes, pods, resourcequotas]
  verbs: [list, watch]
- apiGroups: [scheduling.sigs.k8s.io, scheduling.x-k8s.io]
  resources: [elasticquotas]
  verbs: [list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
{{- $neighbours := include "cpuwarden.neighbours" . | fromYaml }}
{{- range $key, $type := include "cpuwarden.neighbourTypes" . | fromYaml }}
{{- if get $neighbours $key }}
- apiGroups: [{{ $type.group }}]
  resources: [{{ join ", " $type.resources }}]
  verbs: [list, watch]
{{- end }}
{{- end }}
{{- if include "cpuwarden.reviewsTokens" . }}
{{ include "cpuwarden.reviewRules" . }}
{{- end }}
{{- end }}
