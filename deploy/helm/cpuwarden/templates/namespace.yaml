{{- if .Values.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace | quote }}
  labels:
    # No lower level allows a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
  {{- if .Values.openshift }}
  annotations:
    workload.openshift.io/allowed: management
  {{- end }}
{{- end }}
