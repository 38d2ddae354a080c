{{- if .Values.openshift }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ include "cpuwarden.name" . }}
  labels:
    {{- include "cpuwarden.labels" (list . "agent") | nindent 4 }}
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPorts: false
allowHostPID: {{ .Values.agent.hostPID | default false }}
allowedCapabilities: [{{ list (ternary "" "BPF, PERFMON" (eq .Values.agent.mode "files")) (ternary "" "NET_ADMIN" (empty (or .Values.agent.revert (include "cpuwarden.writes" (list . "tuning"))))) | compact | join ", " }}]
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
readOnlyRootFilesystem: true
priority: null
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: ["*"]
volumes: [configMap, emptyDir, hostPath, projected, secret]
{{- end }}
