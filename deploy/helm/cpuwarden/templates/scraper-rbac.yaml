{{- if include "cpuwarden.reviewsTokens" . }}
{{- $name := printf "%s-scraper" (include "cpuwarden.name" .) }}
{{- /* A PodMonitor can send only a token from a Secret, so Prometheus gets one for this alone. */}}
{{ include "cpuwarden.account" (list . $name (include "cpuwarden.web" . | fromYaml).scrapers "scraper") }}
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cpuwarden.labels" (list . "scraper") | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
{{- end }}
