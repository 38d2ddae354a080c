{{- define "cpuwarden.name" -}}
{{ ternary .Release.Name (printf "%s-cpuwarden" .Release.Name) (contains "cpuwarden" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "cpuwarden.selector" -}}
app.kubernetes.io/name: cpuwarden
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "cpuwarden.labels" -}}
{{- $ := first . -}}
{{ include "cpuwarden.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version }}
{{- end }}

{{/* "true" if a right to write is due. Takes (list $ KEY_OF_agent.correct). */}}
{{- define "cpuwarden.writes" -}}
{{- $agent := (first .).Values.agent -}}
{{- if and (eq $agent.mode "correct") (not $agent.correct.dryRun) (get $agent.correct (last .)) }}true{{ end }}
{{- end }}

{{/* The value of --correct. */}}
{{- define "cpuwarden.correctors" -}}
{{- $names := list -}}
{{- range list "epp" "powerWorkloads" "cpusets" "cpuQuota" "addresses" "tuning" -}}
  {{- if get $.Values.agent.correct . -}}
    {{- $names = append $names (kebabcase .) -}}
  {{- end -}}
{{- end -}}
{{ join "," $names }}
{{- end }}

{{/* "true" if one of the Prometheus Operator's objects is wanted. Takes (list $ SETTING KIND). */}}
{{- define "cpuwarden.wants" -}}
{{- $setting := index . 1 | toString -}}
{{- $installed := (first .).Capabilities.APIVersions.Has (printf "monitoring.coreos.com/v1/%s" (last .)) -}}
{{- if or (eq $setting "true") (and (eq $setting "auto") $installed) }}true{{ end }}
{{- end }}

{{/* The labels given, else those that the one Prometheus selects by. Takes (list $ LABELS SELECTOR). */}}
{{- define "cpuwarden.selectedBy" -}}
{{- $labels := index . 1 -}}
{{- if and (not $labels) ((first .).Capabilities.APIVersions.Has "monitoring.coreos.com/v1/Prometheus") -}}
  {{- $servers := (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items | default list -}}
  {{- if eq (len $servers) 1 -}}
    {{- $labels = (get (first $servers).spec (last .) | default dict).matchLabels -}}
  {{- end -}}
{{- end -}}
{{- with $labels }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* The values under `web`, which are missing after `helm upgrade --reuse-values`. */}}
{{- define "cpuwarden.web" -}}
{{- $web := dict "auth" "kubernetes" "tls" true "tlsSecret" "" "serverName" "cpuwarden" "scrapers" list -}}
{{- range $key, $value := .Values.web | default dict }}{{ $_ := set $web $key $value }}{{ end -}}
{{ toYaml $web }}
{{- end }}

{{/* "true" if other pods need a token. */}}
{{- define "cpuwarden.reviewsTokens" -}}
{{- if eq (include "cpuwarden.web" . | fromYaml).auth "kubernetes" }}true{{ end }}
{{- end }}

{{/* The account whose token `kubectl cpuwarden` shows to agents. Empty if they want none. */}}
{{- define "cpuwarden.readerAccount" -}}
{{- if include "cpuwarden.reviewsTokens" . }}{{ include "cpuwarden.name" . }}-plugin{{ end }}
{{- end }}
