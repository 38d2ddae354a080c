{{/* Values that contradict each other, which the schema could refuse only without saying why. */}}
{{- define "cpuwarden.validate" -}}
{{- $agent := .Values.agent -}}
{{- if and (not $agent.epp.shared) (or $agent.epp.exclusive $agent.epp.annotationNamespaces) -}}
  {{- fail "set agent.epp.shared too, or a CPU would keep its EPP after its pod has gone" -}}
{{- end -}}
{{- if eq $agent.mode "correct" -}}
  {{- if not (include "cpuwarden.correctors" .) -}}
    {{- fail "agent.mode is correct, with nothing to correct; set agent.correct.epp or another corrector there" -}}
  {{- end -}}
  {{- if $agent.revert -}}
    {{- fail "the agent would write again what agent.revert puts back; set agent.mode to bpf or files" -}}
  {{- end -}}
{{- end -}}
{{- if and $agent.removeState (not $agent.revert) -}}
  {{- fail "agent.removeState would lose the journal; set agent.revert too" -}}
{{- end -}}
{{- if and $agent.revertRepairs (not $agent.revert) -}}
  {{- fail "agent.revertRepairs does nothing by itself; set agent.revert too" -}}
{{- end -}}
{{- if not (has "pods" .Values.host.maskFolders) -}}
  {{- fail "host.maskFolders must keep `pods`, which holds every pod's secrets" -}}
{{- end -}}
{{- $cpu := dig "requests" "cpu" "" ($agent.resources | default dict) | toString -}}
{{- if not (regexMatch `^([1-9][0-9]{0,2}m|0?\.[0-9]{1,3})$` $cpu) -}}
  {{- fail "set agent.resources.requests.cpu to less than 1, such as 10m, or the kubelet could give it a CPU of its own" -}}
{{- end -}}
{{- $web := include "cpuwarden.web" . | fromYaml -}}
{{- if and $web.tlsSecret (not $web.tls) -}}
  {{- fail "web.tlsSecret needs web.tls; drop one of the two" -}}
{{- end -}}
{{- /* `helm upgrade --reuse-values` brings the earlier chart's defaults along, and those are no choice. */ -}}
{{- with .Values.kubeRbacProxy -}}
  {{- if or .enabled .tlsSecret -}}
    {{- fail "kubeRbacProxy is gone, since the agent now serves TLS and reviews tokens itself. Move its tlsSecret and serverName to web.tlsSecret and web.serverName, and remove kubeRbacProxy from your values; with --reuse-values, pass --set kubeRbacProxy.enabled=false,kubeRbacProxy.tlsSecret=. The port is now 10190, not 8443" -}}
  {{- end -}}
{{- end -}}
{{- end }}
