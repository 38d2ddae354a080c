{{- if .Values.cluster.enabled }}
{{- $name := printf "%s-cluster" (include "cpuwarden.name" .) }}
{{- $cluster := .Values.cluster }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cpuwarden.labels" (list . "cluster") | nindent 4 }}
spec:
  replicas: {{ $cluster.replicas }}
  selector:
    matchLabels:
      {{- include "cpuwarden.selector" (list . "cluster") | nindent 6 }}
  template:
    metadata:
      {{- include "cpuwarden.podMetadata" (list . "cluster") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- with $cluster.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- include "cpuwarden.placement" (list . "cluster") | nindent 6 }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "cpuwarden.selector" (list . "cluster") | nindent 12 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: cpuwarden
        {{- include "cpuwarden.image" . | nindent 8 }}
        args:
        - cluster
        {{- include "cpuwarden.commonArgs" . | nindent 8 }}
        {{- with include "cpuwarden.neighbourArgs" . | trim }}
        {{- . | nindent 8 }}
        {{- end }}
        {{- range $cluster.extraArgs }}
        - {{ . | quote }}
        {{- end }}
        {{- include "cpuwarden.portAndProbes" . | nindent 8 }}
        resources:
          {{- toYaml $cluster.resources | nindent 10 }}
        securityContext:
          {{- include "cpuwarden.confined" list | nindent 10 }}
        volumeMounts:
        {{- include "cpuwarden.commonMounts" . | nindent 8 }}
      volumes:
      {{- include "cpuwarden.commonVolumes" . | nindent 6 }}
{{- end }}
