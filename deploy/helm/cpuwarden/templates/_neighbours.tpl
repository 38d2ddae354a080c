{{/* The values, as YAML. `helm upgrade --reuse-values` from an older chart brings none. */}}
{{- define "cpuwarden.neighbours" -}}
{{- $given := .Values.neighbours | default dict -}}
{{- set (deepCopy $given) "resourceClaims" (dig "resourceClaims" true $given) | toYaml }}
{{- end }}

{{/* What `cluster` reads for each of those values. */}}
{{- define "cpuwarden.neighbourTypes" -}}
kueue:
  source: kueue
  group: kueue.x-k8s.io
  resources: [clusterqueues, localqueues, workloads]
resourceClaims:
  source: resource_claims
  group: resource.k8s.io
  resources: [deviceclasses, resourceclaims]
volcano:
  source: volcano
  group: scheduling.volcano.sh
  resources: [podgroups, queues]
whereabouts:
  source: whereabouts
  group: whereabouts.cni.cncf.io
  resources: [ippools]
{{- end }}

{{/* The flags of `cluster`. A source that it has no right to is turned off, or it would be in error. */}}
{{- define "cpuwarden.neighbourArgs" -}}
{{- $neighbours := include "cpuwarden.neighbours" . | fromYaml -}}
{{- $disabled := list -}}
{{- range $key, $type := include "cpuwarden.neighbourTypes" . | fromYaml -}}
  {{- if not (get $neighbours $key) -}}
    {{- $disabled = append $disabled $type.source -}}
  {{- end -}}
{{- end -}}
{{- with $disabled }}
- --sources.disable={{ join "," . }}
{{- end }}
{{- range $key, $setting := $neighbours.koordinator }}
{{- if kindIs "bool" $setting }}
- --koordinator.{{ kebabcase $key }}={{ if $setting }}on{{ else }}off{{ end }}
{{- end }}
{{- end }}
{{- end }}
