{{ include "cpuwarden.account" (list . (include "cpuwarden.name" .) "agent") }}
rules:
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [get, list, watch]
- apiGroups: [power.intel.com, power.amdepyc.com, power.openshift.io, power.cluster-power-manager.github.io]
  resources: [powerprofiles, powerworkloads, powernodestates]
  verbs: [get, list, watch]
{{- if .Values.agent.events }}
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}
{{- if .Values.agent.nodeCondition }}
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- end }}
{{- if include "cpuwarden.writes" (list . "powerWorkloads") }}
- apiGroups: [power.intel.com, power.amdepyc.com, power.openshift.io]
  resources: [powerworkloads, powerworkloads/status]
  verbs: [patch]
{{- end }}
{{- if .Values.openshift }}
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  resourceNames: [{{ include "cpuwarden.name" . }}]
  verbs: [use]
{{- end }}
{{- if include "cpuwarden.reviewsTokens" . }}
{{ include "cpuwarden.reviewRules" . }}
{{- end }}
