{{- if (include "cpuwarden.web" . | fromYaml).tlsSecret }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cpuwarden.name" . }}-web
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cpuwarden.labels" (list . "") | nindent 4 }}
data:
  web.yaml: |
    tls_server_config: {cert_file: tls.crt, key_file: tls.key}
{{- end }}
