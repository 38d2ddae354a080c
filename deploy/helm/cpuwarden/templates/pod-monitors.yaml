{{- if include "cpuwarden.wants" (list . .Values.podMonitor.enabled "PodMonitor") }}
{{- $selectedBy := include "cpuwarden.selectedBy" (list . .Values.podMonitor.labels "podMonitorSelector") | fromYaml }}
{{- $web := include "cpuwarden.web" . | fromYaml }}
{{- range $component := ternary (list "agent" "cluster") (list "agent") .Values.cluster.enabled }}
{{- $suffix := ternary "" "-cluster" (eq $component "agent") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cpuwarden.name" $ }}{{ $suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge dict $selectedBy (include "cpuwarden.labels" (list $ $component) | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "cpuwarden.selector" (list $ $component) | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    interval: {{ $.Values.podMonitor.interval }}
    # `namespace`, `pod` and `container` name the workload, never cpuwarden's own pod.
    honorLabels: true
    relabelings:
    - {action: labeldrop, regex: namespace|pod|container|endpoint}
    - {action: replace, targetLabel: job, replacement: cpuwarden{{ $suffix }}}
    {{- if eq $component "agent" }}
    {{- range list "node" "instance" }}
    - {action: replace, targetLabel: {{ . }}, sourceLabels: [__meta_kubernetes_pod_node_name]}
    {{- end }}
    {{- end }}
    {{- with $.Values.podMonitor.metricRelabelings }}
    metricRelabelings:
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- if include "cpuwarden.reviewsTokens" $ }}
    authorization:
      credentials: {name: {{ include "cpuwarden.name" $ }}-scraper, key: token}
    {{- end }}
    {{- if $web.tls }}
    scheme: https
    tlsConfig:
      {{- if $web.tlsSecret }}
      serverName: {{ $web.serverName | quote }}
      ca:
        secret: {name: {{ $web.tlsSecret | quote }}, key: ca.crt}
      {{- else }}
      insecureSkipVerify: true
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
