{{- include "cpuwarden.validate" . }}
{{- $name := include "cpuwarden.name" . }}
{{- $agent := .Values.agent }}
{{- $host := .Values.host }}
{{- $writesEpp := include "cpuwarden.writes" (list . "epp") }}
{{- $writesCgroups := or (include "cpuwarden.writes" (list . "cpusets")) (include "cpuwarden.writes" (list . "cpuQuota")) }}
{{- $writesAddresses := include "cpuwarden.writes" (list . "addresses") }}
{{- $writesMasks := include "cpuwarden.writes" (list . "tuning") }}
{{- $maskFolders := list "/proc/irq" "/sys/devices" }}
{{- $version := .Capabilities.KubeVersion.Version }}

{{- /* The links in /sys/bus and /sys/class/net lead into /sys/devices. Only /sys/kernel/irq names Arm's timer and IPIs. */}}
{{- $paths := dict }}
{{- range list "/sys/bus" "/sys/class/net" "/sys/devices" "/sys/kernel/irq" "/proc/irq" }}
  {{- $_ := set $paths . "Directory" }}
{{- end }}
{{- /* Single files of /proc: the whole of it leads into other pods through /proc/PID/root. */}}
{{- range list "1/status" "cgroups" "cmdline" "cpuinfo" "interrupts" "stat" "uptime" "sys/kernel/random/boot_id" "sys/kernel/sched_rt_runtime_us" }}
  {{- $_ := set $paths (print "/proc/" .) "File" }}
{{- end }}
{{- range concat ($host.folders | default list) ($host.extraFolders | default list) }}
  {{- $_ := set $paths . "DirectoryOrCreate" }}
{{- end }}
{{- $neighbours := include "cpuwarden.neighbours" . | fromYaml }}
{{- range $key, $folder := dict "draCpu" "/var/run/cdi" "nri" "/var/lib/nri-resource-policy" }}
  {{- if get $neighbours $key }}
    {{- $_ := set $paths $folder "DirectoryOrCreate" }}
  {{- end }}
{{- end }}
{{- range $host.optionalFiles }}
  {{- $_ := set $paths . "FileOrCreate" }}
{{- end }}
{{- range $host.existingFolders }}
  {{- $_ := set $paths . "Directory" }}
{{- end }}
{{- range $host.files }}
  {{- $_ := set $paths . "File" }}
{{- end }}
{{- $volumes := dict }}
{{- range $path, $_ := $paths }}
  {{- $_ := set $volumes $path (printf "%s-%s" (regexReplaceAll "[^a-z0-9]+" (base $path | lower) "-" | trunc 40 | trimAll "-" | default "host") (sha256sum $path | trunc 6)) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cpuwarden.labels" (list . "agent") | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "cpuwarden.selector" (list . "agent") | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # Never two on a node: they would both attach BPF, and only one could hold the lock.
      maxSurge: 0
      maxUnavailable: {{ $agent.maxUnavailable }}
  template:
    metadata:
      {{- include "cpuwarden.podMetadata" (list . "agent") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ $agent.priorityClassName | default $name | quote }}
      {{- if $agent.hostPID }}
      hostPID: true
      {{- end }}
      {{- include "cpuwarden.placement" (list . "agent") | nindent 6 }}
      securityContext:
        {{- pick $agent "seccompProfile" "seLinuxOptions" | toYaml | nindent 8 }}
      {{- if $agent.revert }}
      initContainers:
      - name: revert
        {{- include "cpuwarden.image" . | nindent 8 }}
        args:
        - revert
        - --path.rootfs=/host
        {{- if $agent.revertRepairs }}
        - --repairs
        {{- end }}
        {{- if $agent.removeState }}
        - --remove-state
        - {{ print "--path.state=/state/" (base $host.state) | quote }}
        {{- end }}
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          {{- toYaml $agent.resources | nindent 10 }}
        securityContext:
          runAsUser: 0
          {{- /* The journal may hold the writes of any corrector. */}}
          {{- include "cpuwarden.confined" (list "NET_ADMIN") | nindent 10 }}
        volumeMounts:
        {{- range list "/sys/bus" "/sys/class/net" "/proc/sys/kernel/random/boot_id" }}
        - {name: {{ get $volumes . }}, mountPath: /host{{ . }}, readOnly: true}
        {{- end }}
        {{- range $maskFolders }}
        - {name: {{ get $volumes . }}, mountPath: /host{{ . }}}
        {{- end }}
        {{- if $agent.revertRepairs }}
        - {name: cgroups, mountPath: /host/sys/fs/cgroup}
        {{- end }}
        {{- if $agent.removeState }}
        - {name: above-state, mountPath: /state}
        {{- else }}
        - {name: state, mountPath: /var/lib/cpuwarden}
        {{- end }}
      {{- end }}
      containers:
      - name: cpuwarden
        {{- include "cpuwarden.image" . | nindent 8 }}
        args:
        - run
        {{- include "cpuwarden.commonArgs" . | nindent 8 }}
        - --bpf={{ ternary "off" "auto" (eq $agent.mode "files") }}
        - --events={{ if $agent.events }}on{{ else }}off{{ end }}
        {{- /* After `helm upgrade --reuse-values` these are missing. */}}
        {{- $stalls := $agent.stalls | default dict }}
        {{- if eq (toString $stalls.enabled) "false" }}
        - --stalls=off
        {{- end }}
        {{- range $flag, $value := dict "stalls.threshold" $stalls.threshold "stalls.budget" $stalls.budget "history.size" $agent.historySize }}
        {{- with $value }}
        - --{{ $flag }}={{ . }}
        {{- end }}
        {{- end }}
        {{- if $agent.nodeCondition }}
        - --node-condition=on
        {{- end }}
        {{- range $pool := list "exclusive" "shared" "reserved" }}
        {{- with get $agent.epp $pool }}
        - --epp.{{ $pool }}={{ . }}
        {{- end }}
        {{- end }}
        {{- with $agent.epp.annotationNamespaces }}
        - --epp.annotation-namespaces={{ join "," . }}
        {{- end }}
        {{- if and (eq $agent.mode "correct") (not $agent.correct.onlyFix) }}
        - --correct={{ include "cpuwarden.correctors" . }}
        {{- if $agent.correct.dryRun }}
        - --dry-run
        {{- end }}
        {{- end }}
        {{- range $agent.extraArgs }}
        - {{ . | quote }}
        {{- end }}
        env:
        - {name: CPUWARDEN_ROOTFS, value: /host}
        {{- if ne $host.kubelet "/var/lib/kubelet" }}
        - {name: CPUWARDEN_KUBELET_DIR, value: /host/var/lib/kubelet}
        {{- end }}
        {{- with $host.kubeletFlags }}
        {{- /* Kubernetes would expand $(NAME) and halve $$. */}}
        - {name: CPUWARDEN_KUBELET_FLAGS, value: {{ replace "$" "$$" . | quote }}}
        {{- end }}
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - {name: CPUWARDEN_POD, value: {{ print .Release.Namespace "/$(POD_NAME)" | quote }}}
        {{- include "cpuwarden.portAndProbes" . | nindent 8 }}
        resources:
          {{- toYaml $agent.resources | nindent 10 }}
        securityContext:
          # Only root may read the kubelet's checkpoints.
          runAsUser: 0
          {{- include "cpuwarden.confined" (concat (ternary list (list "BPF" "PERFMON") (eq $agent.mode "files")) (ternary list (list "NET_ADMIN") (empty $writesMasks))) | nindent 10 }}
        volumeMounts:
        {{- include "cpuwarden.commonMounts" . | nindent 8 }}
        - {name: state, mountPath: /var/lib/cpuwarden}
        {{- range $path, $volume := $volumes }}
        - {name: {{ $volume }}, mountPath: {{ print "/host" $path | quote }}{{ if not (and $writesMasks (has $path $maskFolders)) }}, readOnly: true{{ end }}}
        {{- end }}
        {{- if $writesEpp }}
        - {name: cpufreq, mountPath: /host/sys/devices/system/cpu/cpufreq}
        {{- end }}
        {{- if $writesAddresses }}
        - {name: addresses, mountPath: /host/var/lib/cni/networks}
        {{- end }}
        - name: cgroups
          mountPath: /host/sys/fs/cgroup
          {{- if not $writesCgroups }}
          readOnly: true
          {{- if semverCompare ">=1.31.0-0" $version }}
          recursiveReadOnly: IfPossible
          {{- end }}
          {{- end }}
        # Without propagation this pod would keep other pods' volumes mounted after they are gone.
        - name: kubelet
          mountPath: /host/var/lib/kubelet
          readOnly: true
          mountPropagation: HostToContainer
        {{- /* An older kubelet has no folder for container checkpoints. */}}
        {{- range ternary $host.maskFolders (without $host.maskFolders "checkpoints") (semverCompare ">=1.30.0-0" $version) }}
        - {name: mask, mountPath: /host/var/lib/kubelet/{{ . }}, readOnly: true}
        {{- end }}
        {{- range $host.maskFiles }}
        - {name: mask-file, mountPath: /host/var/lib/kubelet/{{ . }}, readOnly: true}
        {{- end }}
      volumes:
      {{- include "cpuwarden.commonVolumes" . | nindent 6 }}
      {{- if $agent.removeState }}
      - name: above-state
        hostPath: {path: {{ dir $host.state | quote }}, type: Directory}
      - name: state
        emptyDir: {}
      {{- else }}
      # On the host, so that open findings keep their ages when the pod is replaced.
      - name: state
        hostPath: {path: {{ $host.state | quote }}, type: DirectoryOrCreate}
      {{- end }}
      {{- if $writesAddresses }}
      - name: addresses
        hostPath: {path: /var/lib/cni/networks, type: DirectoryOrCreate}
      {{- end }}
      {{- if $writesEpp }}
      - name: cpufreq
        hostPath: {path: /sys/devices/system/cpu/cpufreq, type: Directory}
      {{- end }}
      {{- range $path, $volume := $volumes }}
      - name: {{ $volume }}
        hostPath: {path: {{ $path | quote }}, type: {{ get $paths $path }}}
      {{- end }}
      - name: cgroups
        hostPath: {path: /sys/fs/cgroup, type: Directory}
      - name: kubelet
        hostPath: {path: {{ $host.kubelet | quote }}, type: Directory}
      - name: mask
        emptyDir: {}
      {{- if $host.maskFiles }}
      - name: mask-file
        hostPath: {path: /dev/null, type: CharDevice}
      {{- end }}
