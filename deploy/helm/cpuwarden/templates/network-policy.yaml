{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "cpuwarden.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cpuwarden.labels" (list . "") | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cpuwarden.selector" (list . "") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    - port: 10190
    from:
    {{- toYaml $policy.from | nindent 4 }}
  egress:
  - ports:
    {{- range $policy.apiServer.ports }}
    - port: {{ . }}
    {{- end }}
    {{- with $policy.apiServer.to }}
    to:
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
