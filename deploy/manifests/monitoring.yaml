# Rendered from the Helm chart by `make manifests`.
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: cpuwarden
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: cpuwarden
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cpuwarden
      app.kubernetes.io/instance: "cpuwarden"
      app.kubernetes.io/component: agent
  podMetricsEndpoints:
  - port: metrics
    interval: 15s
    # `namespace`, `pod` and `container` name the workload, never cpuwarden's own pod.
    honorLabels: true
    relabelings:
    - {action: labeldrop, regex: namespace|pod|container|endpoint}
    - {action: replace, targetLabel: job, replacement: cpuwarden}
    - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
    - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
    authorization:
      credentials: {name: cpuwarden-scraper, key: token}
    scheme: https
    tlsConfig:
      insecureSkipVerify: true
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: cpuwarden-cluster
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/component: cluster
    app.kubernetes.io/instance: cpuwarden
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cpuwarden
      app.kubernetes.io/instance: "cpuwarden"
      app.kubernetes.io/component: cluster
  podMetricsEndpoints:
  - port: metrics
    interval: 15s
    # `namespace`, `pod` and `container` name the workload, never cpuwarden's own pod.
    honorLabels: true
    relabelings:
    - {action: labeldrop, regex: namespace|pod|container|endpoint}
    - {action: replace, targetLabel: job, replacement: cpuwarden-cluster}
    authorization:
      credentials: {name: cpuwarden-scraper, key: token}
    scheme: https
    tlsConfig:
      insecureSkipVerify: true
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: cpuwarden
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/instance: cpuwarden
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/version: 0.2.0
spec:
  groups:
  - name: cpuwarden-findings
    rules:
    - alert: CpuwardenCoreConflict
      annotations:
        description: CPUs {{ $labels.cpus }} on {{ $labels.node }} belong to pod {{
          if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{
          end }}, and also to another pod or pool.
        runbook_url: docs/runbooks.md#cpuwardencoreconflict
        summary: A pinned pod shares its CPUs.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="core_conflict", severity="critical"}))
      for: 2m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: critical
    - alert: CpuwardenCpusetDrift
      annotations:
        description: '{{ if $labels.object }}Cgroup {{ $labels.object }}{{ else }}Container
          {{ $labels.container }} of pod {{ if $labels.pod }}{{ $labels.namespace }}/{{
          $labels.pod }}{{ else }}(unnamed){{ end }}{{ end }} on {{ $labels.node }}
          has the wrong cpuset.{{ $labels.resource }}{{ if $labels.cpus }}, by CPUs
          {{ $labels.cpus }}{{ end }}. It is pinned, or reaches a pinned CPU.'
        runbook_url: docs/runbooks.md#cpuwardencpusetdrift
        summary: A cpuset breaks CPU or NUMA pinning.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="cpuset_drift", severity="critical"}))
      for: 2m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: critical
    - alert: CpuwardenPinningMissing
      annotations:
        description: Container {{ $labels.container }} of pod {{ if $labels.pod }}{{
          $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }} on {{ $labels.node
          }} is entitled to exclusive CPUs, and runs on shared ones.
        runbook_url: docs/runbooks.md#cpuwardenpinningmissing
        summary: A container that should be pinned is not.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="pinning_missing", severity="critical"}))
      for: 2m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: critical
    - alert: CpuwardenDeviceConflict
      annotations:
        description: Device {{ $labels.object }} of {{ $labels.resource }} on {{ $labels.node
          }} is held by {{ if $labels.pod }}pod {{ $labels.namespace }}/{{ $labels.pod
          }}, one of {{ end }}two live pods.
        runbook_url: docs/runbooks.md#cpuwardendeviceconflict
        summary: Two pods hold one device.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="device_conflict", severity="critical"}))
      for: 2m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: critical
    - alert: CpuwardenCoreLeaked
      annotations:
        description: CPUs {{ $labels.cpus }} on {{ $labels.node }} are still held in
          {{ $labels.ledger }}{{ if $labels.object }} by {{ $labels.object }}{{ end
          }}{{ if $labels.pod }} for pod {{ $labels.namespace }}/{{ $labels.pod }}{{
          end }}, and have no live owner.
        runbook_url: docs/runbooks.md#cpuwardencoreleaked
        summary: CPUs are held for a pod that is gone.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="core_leaked", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCoreStranded
      annotations:
        description: CPUs {{ $labels.cpus }} on {{ $labels.node }} stay with init container
          {{ $labels.container }} of pod {{ if $labels.pod }}{{ $labels.namespace }}/{{
          $labels.pod }}{{ else }}(unnamed){{ end }}, while the scheduler thinks them
          free.
        runbook_url: docs/runbooks.md#cpuwardencorestranded
        summary: A finished init container holds CPUs.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="core_stranded", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCoreUnaccounted
      annotations:
        description: CPUs {{ $labels.cpus }} on {{ $labels.node }} are missing from
          the kubelet's checkpoint, so no pod can use them.
        runbook_url: docs/runbooks.md#cpuwardencoreunaccounted
        summary: Online CPUs are in no pool.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="core_unaccounted", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCoreConflict
      annotations:
        description: '{{ $labels.object }} lists the reserved CPUs {{ $labels.cpus }}
          of {{ $labels.node }}, which stops the power manager from applying it.'
        runbook_url: docs/runbooks.md#cpuwardencoreconflict
        summary: A power workload lists reserved CPUs.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="core_conflict", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenSharedPoolLow
      annotations:
        description: The shared pool of {{ $labels.node }} has no online CPU.
        runbook_url: docs/runbooks.md#cpuwardensharedpoollow
        summary: No CPU is left for unpinned containers.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="shared_pool_low", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCpusetDrift
      annotations:
        description: '{{ if $labels.object }}Cgroup {{ $labels.object }}{{ else }}Container
          {{ $labels.container }} of pod {{ if $labels.pod }}{{ $labels.namespace }}/{{
          $labels.pod }}{{ else }}(unnamed){{ end }}{{ end }} on {{ $labels.node }}
          differs from the shared pool by CPUs {{ $labels.cpus }}.'
        runbook_url: docs/runbooks.md#cpuwardencpusetdrift
        summary: An unpinned container's cpuset is not the shared pool.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="cpuset_drift", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCoreIntruded
      annotations:
        description: Other pods keep running on CPUs {{ $labels.cpus }} of {{ $labels.node
          }}, which belong to pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }}.
        runbook_url: docs/runbooks.md#cpuwardencoreintruded
        summary: Other pods run on exclusive CPUs.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="core_intruded", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenPodOverStallBudget
      annotations:
        description: 'Pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} was stalled on CPUs {{
          $labels.cpus }}. {{ $of := printf "{job=''%s'', node=''%s'', id=''%s''}" $labels.job
          $labels.node $labels.id -}} {{ with print "cpuwarden_finding_lost_seconds"
          $of | query -}} It lost {{ first . | value | humanizeDuration }} to {{ first
          . | label "culprit" }} {{- with print "cpuwarden_finding_lost_timestamp_seconds"
          $of | query }}, from {{ first . | value | humanizeTimestamp }}{{ end }}. {{-
          else }}The kind of cause was: {{ $labels.resource }}.{{ end }}'
        runbook_url: docs/runbooks.md#cpuwardenpodoverstallbudget
        summary: A pinned pod was stalled for longer than its budget.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="pod_stalled", severity="critical"}))
      for: 1m
      keep_firing_for: 5m
      labels:
        container: ""
        cpus: ""
        resource: ""
        severity: critical
    - alert: CpuwardenPodStalled
      annotations:
        description: 'Pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} loses over 5% of CPUs
          {{ $labels.cpus }}. {{ $of := printf "{job=''%s'', node=''%s'', id=''%s''}"
          $labels.job $labels.node $labels.id -}} {{ with print "cpuwarden_finding_lost_seconds"
          $of | query -}} It lost {{ first . | value | humanizeDuration }} to {{ first
          . | label "culprit" }} {{- with print "cpuwarden_finding_lost_timestamp_seconds"
          $of | query }}, from {{ first . | value | humanizeTimestamp }}{{ end }}. {{-
          else }}The kind of cause is: {{ $labels.resource }}.{{ end }}'
        runbook_url: docs/runbooks.md#cpuwardenpodstalled
        summary: A pinned pod keeps being stalled.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="pod_stalled", severity="warning"}))
      for: 5m
      keep_firing_for: 5m
      labels:
        container: ""
        cpus: ""
        resource: ""
        severity: warning
    - alert: CpuwardenPodContended
      annotations:
        description: Container {{ $labels.container }} of pod {{ $labels.namespace }}/{{
          $labels.pod }} on {{ $labels.node }} waits for a CPU although it uses less
          than its request. {{ $of := printf "{job='%s', node='%s', id='%s'}" $labels.job
          $labels.node $labels.id -}} {{ with print "cpuwarden_finding_lost_seconds"
          $of | query -}} It lost {{ first . | value | humanizeDuration }} to {{ first
          . | label "culprit" }} {{- with print "cpuwarden_finding_lost_timestamp_seconds"
          $of | query }}, from {{ first . | value | humanizeTimestamp }}{{ end }}. {{-
          else }}`waits` says for whom.{{ end }}
        runbook_url: docs/runbooks.md#cpuwardenpodcontended
        summary: Others keep a pod waiting for longer than its budget.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="pod_contended", severity="warning"}))
      for: 1m
      keep_firing_for: 5m
      labels:
        resource: ""
        severity: warning
    - alert: CpuwardenIsolationGap
      annotations:
        description: The setting {{ $labels.resource }} of {{ $labels.node }} does not
          spare CPUs {{ $labels.cpus }}.
        runbook_url: docs/runbooks.md#cpuwardenisolationgap
        summary: A host setting lets work onto CPUs that are meant to be isolated.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="isolation_gap", severity="warning"}))
      for: 15m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenIrqOnExclusive
      annotations:
        description: Device interrupts fire on CPUs {{ $labels.cpus }} of {{ $labels.node
          }}, which belong to pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }}.
        runbook_url: docs/runbooks.md#cpuwardenirqonexclusive
        summary: Device interrupts hit a pod that asked for none.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="irq_on_exclusive", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenEppDrift
      annotations:
        description: CPUs {{ $labels.cpus }} on {{ $labels.node }}{{ if $labels.pod
          }}, held by pod {{ $labels.namespace }}/{{ $labels.pod }},{{ end }} do not
          have the EPP that is declared for them.
        runbook_url: docs/runbooks.md#cpuwardeneppdrift
        summary: EPP is not the declared value.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="epp_drift", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenEppContested
      annotations:
        description: Another program keeps rewriting the EPP of CPUs {{ $labels.cpus
          }} on {{ $labels.node }}, so the agent leaves them alone for an hour.
        runbook_url: docs/runbooks.md#cpuwardeneppcontested
        summary: Something keeps undoing EPP corrections.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="epp_contested", severity="warning"}))
      for: 5m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCorrectionContested
      annotations:
        description: Another program keeps undoing a repair by the corrector {{ $labels.resource
          }} on {{ $labels.node }}, so the agent leaves that file alone for an hour.
        runbook_url: docs/runbooks.md#cpuwardencorrectioncontested
        summary: Something keeps undoing a repair.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="correction_contested", severity="warning"}))
      for: 5m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenTuningDrift
      annotations:
        description: CPUs {{ $labels.cpus }} on {{ $labels.node }} have no owner, and
          keep a {{ $labels.resource }} from {{ $labels.ledger }}.
        runbook_url: docs/runbooks.md#cpuwardentuningdrift
        summary: Tuning outlived its pod.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="tuning_drift", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCpuQuotaDrift
      annotations:
        description: The CFS quota of {{ if $labels.container }}container {{ $labels.container
          }} of {{ end }}pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} is not its limit.
        runbook_url: docs/runbooks.md#cpuwardencpuquotadrift
        summary: A CFS quota is not the CPU limit.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="cpu_quota_drift", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCpuWeightDrift
      annotations:
        description: The CPU weight of {{ if $labels.container }}container {{ $labels.container
          }} of {{ end }}pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} is not what its request
          calls for.
        runbook_url: docs/runbooks.md#cpuwardencpuweightdrift
        summary: A CPU weight is not what the request calls for.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="cpu_weight_drift", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenAffinityDrift
      annotations:
        description: The threads of pod {{ if $labels.pod }}{{ $labels.namespace }}/{{
          $labels.pod }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} are crowded
          together, while other CPUs of their cpuset are free.
        runbook_url: docs/runbooks.md#cpuwardenaffinitydrift
        summary: A container's threads use few of its CPUs.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="affinity_drift", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenPinnedThrottled
      annotations:
        description: Pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} is throttled on its exclusive
          CPUs {{ $labels.cpus }}.
        runbook_url: docs/runbooks.md#cpuwardenpinnedthrottled
        summary: A pinned container is being throttled.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="pinned_throttled", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCgroupOrphaned
      annotations:
        description: Cgroup {{ $labels.object }} on {{ $labels.node }}{{ if $labels.pod
          }}, of pod {{ $labels.namespace }}/{{ $labels.pod }},{{ end }} has no pod
          in the API.{{ if $labels.cpus }} It is pinned to CPUs {{ $labels.cpus }}.{{
          end }}
        runbook_url: docs/runbooks.md#cpuwardencgrouporphaned
        summary: A pod cgroup has no pod.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="cgroup_orphaned", severity="warning"}))
      for: 15m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenCheckpointInvalid
      annotations:
        description: The kubelet on {{ $labels.node }} would refuse its {{ $labels.ledger
          }} checkpoint. Do not restart it or reboot the node yet.
        runbook_url: docs/runbooks.md#cpuwardencheckpointinvalid
        summary: The kubelet would not start again.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="checkpoint_invalid", severity="warning"}))
      for: 5m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenDeviceMisplaced
      annotations:
        description: Pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod
          }}{{ else }}(unnamed){{ end }} on {{ $labels.node }} is pinned to another
          NUMA node than its {{ $labels.resource }}.
        runbook_url: docs/runbooks.md#cpuwardendevicemisplaced
        summary: A pinned pod is far from its device.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="device_misplaced", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenKubeletDown
      annotations:
        description: The kubelet on {{ $labels.node }} is down. Its pods keep running,
          but none starts or ends, and kubectl exec does not work there.
        runbook_url: docs/runbooks.md#cpuwardenkubeletdown
        summary: The kubelet is not running.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="kubelet_down", severity="warning"}))
      for: 5m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenMemoryLeaked
      annotations:
        description: NUMA node {{ $labels.numa_node }} of {{ $labels.node }} still holds
          {{ $labels.resource }} for pod {{ if $labels.pod }}{{ $labels.namespace }}/{{
          $labels.pod }}{{ else }}(unnamed){{ end }}, which is gone.
        runbook_url: docs/runbooks.md#cpuwardenmemoryleaked
        summary: NUMA memory is held for a pod that is gone.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="memory_leaked", severity="warning"}))
      for: 10m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenMemoryMisplaced
      annotations:
        description: Container {{ $labels.container }} of pod {{ if $labels.pod }}{{
          $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }} on {{ $labels.node
          }} has over a tenth of its memory off NUMA node {{ $labels.numa_node }}.
        runbook_url: docs/runbooks.md#cpuwardenmemorymisplaced
        summary: A pinned container's memory is on another NUMA node.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="memory_misplaced", severity="warning"}))
      for: 15m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenHugepagesDrift
      annotations:
        description: On {{ $labels.node }}, {{ if $labels.object }}the limit of cgroup
          {{ $labels.object }} allows less {{ $labels.resource }} than was granted{{
          end }}{{ if $labels.numa_node }}NUMA node {{ $labels.numa_node }} has less
          {{ $labels.resource }} free than the kubelet thinks{{ end }}{{ if $labels.pod
          }} to pod {{ $labels.namespace }}/{{ $labels.pod }}{{ end }}.
        runbook_url: docs/runbooks.md#cpuwardenhugepagesdrift
        summary: Promised hugepages are not there.
      expr: |
        topk by (node, id) (1, timestamp(
          cpuwarden_finding_info{job="cpuwarden", kind="hugepages_drift", severity="warning"}))
      for: 5m
      keep_firing_for: 5m
      labels:
        cpus: ""
        severity: warning
    - alert: CpuwardenIpLeaked
      annotations:
        description: 'Leaked host-local addresses on {{ $labels.node }}: {{ $value }}.
          New pods fail once a range is full.'
        runbook_url: docs/runbooks.md#cpuwardenipleaked
        summary: Pod addresses are held for sandboxes that are gone.
      expr: cpuwarden_findings{job="cpuwarden", kind="ip_leaked", severity="warning"}
        > 0
      for: 15m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenLabelStale
      annotations:
        description: 'Stale KubeVirt labels on {{ $labels.node }}: {{ $value }}. A virtual
          machine that they attract may not start.'
        runbook_url: docs/runbooks.md#cpuwardenlabelstale
        summary: KubeVirt labels claim what the node lacks.
      expr: cpuwarden_findings{job="cpuwarden", kind="label_stale", severity="warning"}
        > 0
      for: 15m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenFindingsUnlisted
      annotations:
        description: 'Findings of kind {{ $labels.kind }} on {{ $labels.node }} that
          have no alert of their own: {{ $value }}.'
        runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted
        summary: A node has more findings than it can list.
      expr: |
        (
          cpuwarden_findings{job="cpuwarden", severity="critical", kind!~"ip_leaked|label_stale"}
          - on (job, node, kind, severity) group_left ()
          (
            count by (job, node, kind, severity) (cpuwarden_finding_info{job="cpuwarden"})
            or on (job, node, kind, severity)
            0 * max by (job, node, kind, severity) (cpuwarden_findings{job="cpuwarden"})
          )
        ) > 0
        and on (job, node) cpuwarden_finding_info_omitted{job="cpuwarden"} > 0
      for: 2m
      keep_firing_for: 5m
      labels:
        severity: critical
    - alert: CpuwardenFindingsUnlisted
      annotations:
        description: 'Findings of kind {{ $labels.kind }} on {{ $labels.node }} that
          have no alert of their own: {{ $value }}.'
        runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted
        summary: A node has more findings than it can list.
      expr: |
        (
          cpuwarden_findings{job="cpuwarden", severity="warning", kind!~"ip_leaked|label_stale"}
          - on (job, node, kind, severity) group_left ()
          (
            count by (job, node, kind, severity) (cpuwarden_finding_info{job="cpuwarden"})
            or on (job, node, kind, severity)
            0 * max by (job, node, kind, severity) (cpuwarden_findings{job="cpuwarden"})
          )
        ) > 0
        and on (job, node) cpuwarden_finding_info_omitted{job="cpuwarden"} > 0
      for: 10m
      keep_firing_for: 5m
      labels:
        severity: warning
  - name: cpuwarden-agent
    rules:
    - alert: CpuwardenAgentsAbsent
      annotations:
        description: No target has the job cpuwarden, so no node is watched.
        runbook_url: docs/runbooks.md#cpuwardenagentsabsent
        summary: Prometheus knows of no cpuwarden agent.
      expr: absent(up{job="cpuwarden"})
      for: 15m
      labels:
        severity: warning
    - alert: CpuwardenAgentMissing
      annotations:
        description: An agent is scheduled on {{ $labels.node }}, but Prometheus has
          no target for it.
        runbook_url: docs/runbooks.md#cpuwardenagentmissing
        summary: A node's agent is not a scrape target.
      expr: |
        max by (node) (kube_pod_info{
          created_by_kind="DaemonSet", created_by_name=~"(.+-)?cpuwarden(-.+)?", node!=""})
        unless on (node) up{job="cpuwarden"}
        unless on (node) kube_node_status_condition{condition="Ready", status="true"} == 0
      for: 15m
      labels:
        job: cpuwarden
        severity: warning
    - alert: CpuwardenAgentDown
      annotations:
        description: The agent on {{ $labels.node }} cannot be scraped, so nothing there
          can alert.
        runbook_url: docs/runbooks.md#cpuwardenagentdown
        summary: A node's agent does not answer.
      expr: |
        max by (job, node) (up{job="cpuwarden"}) == 0
        unless on (node) kube_node_status_condition{condition="Ready", status="true"} == 0
      for: 10m
      labels:
        severity: warning
    - alert: CpuwardenAgentStuck
      annotations:
        description: The agent on {{ $labels.node }} answers, but finishes no audit.
          What it reports is old.
        runbook_url: docs/runbooks.md#cpuwardenagentstuck
        summary: A node's agent has stopped auditing.
      expr: |
        max by (job, node) (up{job="cpuwarden"}) == 1
        unless on (node) changes(cpuwarden_last_audit_timestamp_seconds{job="cpuwarden"}[5m]) > 0
      for: 10m
      labels:
        severity: warning
    - alert: CpuwardenAgentBlind
      annotations:
        description: The agent on {{ $labels.node }} cannot read {{ $labels.source }}.
          The checks that need it are skipped, and nothing is corrected on their account.
        runbook_url: docs/runbooks.md#cpuwardenagentblind
        summary: A node's agent cannot read a source.
      expr: cpuwarden_source_state{job="cpuwarden", state="error"} == 1
      for: 10m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenSourceMissing
      annotations:
        description: The agent on {{ $labels.node }} finds no {{ $labels.source }},
          and skips the checks that need it. A mount or a path is wrong, or the kubelet
          is down.
        runbook_url: docs/runbooks.md#cpuwardensourcemissing
        summary: A node's agent does not find what every kubelet has.
      expr: |
        cpuwarden_source_state{
          job="cpuwarden", state="absent", source=~"topology|cgroups|kubelet_cpu|pod_logs"} == 1
        and on (node) cpuwarden_source_state{
          job="cpuwarden", state="ok", source=~"cgroups|kubelet_cpu|kubelet_config|pods"} == 1
      for: 15m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenBpfUnavailable
      annotations:
        description: The agent on {{ $labels.node }} runs without BPF, so it sees no
          CPU time and no intruder.
        runbook_url: docs/runbooks.md#cpuwardenbpfunavailable
        summary: A node's agent could not load its BPF programs.
      expr: |
        cpuwarden_bpf_wanted{job="cpuwarden"} == 1
        and on (node) cpuwarden_source_state{job="cpuwarden", source="bpf", state="absent"} == 1
      for: 15m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenBpfSlotsFull
      annotations:
        description: Cgroups on {{ $labels.node }} keep finding no slot, so their CPU
          time is unknown.
        runbook_url: docs/runbooks.md#cpuwardenbpfslotsfull
        summary: A node's agent has run out of BPF slots.
      expr: increase(cpuwarden_bpf_overflows_total{job="cpuwarden"}[15m]) > 0
      for: 30m
      labels:
        severity: warning
    - alert: CpuwardenCorrectionsFailing
      annotations:
        description: Correcting {{ $labels.action }} on {{ $labels.node }} ended in
          {{ $labels.result }}, and the fault remains.
        runbook_url: docs/runbooks.md#cpuwardencorrectionsfailing
        summary: A correction failed, and the fault is still there.
      expr: |
        (
          cpuwarden_corrections_total{job="cpuwarden", action="epp",
            result=~"blocked_by_governor|read_only|not_kept|failed"} > 0
          and on (node) cpuwarden_findings{job="cpuwarden", kind="epp_drift", severity="warning"} > 0
        ) or (
          cpuwarden_corrections_total{job="cpuwarden", action="power-workloads",
            result=~"read_only|failed"} > 0
          and on (node) cpuwarden_leaked_cpus{job="cpuwarden", ledger="power_workload"} > 0
        ) or (
          cpuwarden_corrections_total{job="cpuwarden", action="cpusets",
            result=~"read_only|not_kept|failed"} > 0
          and on (node) cpuwarden_findings{job="cpuwarden", kind="cpuset_drift", severity!="info"} > 0
        ) or (
          cpuwarden_corrections_total{job="cpuwarden", action="cpu-quota",
            result=~"read_only|not_kept|failed"} > 0
          and on (node) cpuwarden_findings{job="cpuwarden", kind="cpu_quota_drift", severity!="info"} > 0
        ) or (
          cpuwarden_corrections_total{job="cpuwarden", action="cpu-weight",
            result=~"read_only|not_kept|failed"} > 0
          and on (node) cpuwarden_findings{job="cpuwarden", kind="cpu_weight_drift", severity!="info"} > 0
        ) or (
          cpuwarden_corrections_total{job="cpuwarden", action="addresses",
            result=~"read_only|not_kept|failed"} > 0
          and on (node) cpuwarden_findings{job="cpuwarden", kind="ip_leaked", severity!="info"} > 0
        ) or (
          cpuwarden_corrections_total{job="cpuwarden", action="tuning",
            result=~"read_only|not_kept|failed"} > 0
          and on (node) cpuwarden_findings{job="cpuwarden", kind="isolation_gap", severity!="info"} > 0
        )
      for: 8m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenCorrectionsBlocked
      annotations:
        description: The agent on {{ $labels.node }} has --correct, but lacks its lock,
          its journal, the API or the kubelet's settings.
        runbook_url: docs/runbooks.md#cpuwardencorrectionsblocked
        summary: An agent that should correct can only audit.
      expr: cpuwarden_corrections_ready{job="cpuwarden"} == 0
      for: 8m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenHistoryDiskFull
      annotations:
        description: The state folder of the agent on {{ $labels.node }} is full, or
          cannot be written.
        runbook_url: docs/runbooks.md#cpuwardenhistorydiskfull
        summary: A node's history is losing records.
      expr: |
        cpuwarden_history_ok{job="cpuwarden"} == 0
        or (
          cpuwarden_history_files_given_up_total{job="cpuwarden"} > 0
          unless cpuwarden_history_files_given_up_total{job="cpuwarden"}
            == cpuwarden_history_files_given_up_total{job="cpuwarden"} offset 1h
        )
      for: 5m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenIgnoreFileBroken
      annotations:
        description: The agent on {{ $labels.node }} cannot use its --ignore-file. The
          last good rules apply, and later edits do not.
        runbook_url: docs/runbooks.md#cpuwardenignorefilebroken
        summary: The ignore file cannot be used.
      expr: cpuwarden_ignore_file_ok{job="cpuwarden"} == 0
      for: 5m
      keep_firing_for: 5m
      labels:
        severity: warning
  - name: cpuwarden-cluster-findings
    rules:
    - expr: |
        max by (job, kind, severity, id, ledger, namespace, object, resource) (
          cpuwarden_finding_info{job="cpuwarden-cluster"}
          unless on (instance, kind) (
            cpuwarden_check_up{job="cpuwarden-cluster"} == 0
            and on (kind) cpuwarden_check_up{job="cpuwarden-cluster"} == 1
          )
        )
      record: id:cpuwarden_finding_info:max
    - alert: CpuwardenQuotaLeaked
      annotations:
        description: '{{ $labels.object }} shows more {{ $labels.resource }} in use
          than its pods add up to, so pods may be refused room that is free.'
        runbook_url: docs/runbooks.md#cpuwardenquotaleaked
        summary: A quota is charged for pods that are gone.
      expr: id:cpuwarden_finding_info:max{kind="quota_leaked", severity="warning"}
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenQuotaUndercounted
      annotations:
        description: '{{ $labels.object }} shows less {{ $labels.resource }} in use
          than its pods add up to, so pods may be let in past it.'
        runbook_url: docs/runbooks.md#cpuwardenquotaundercounted
        summary: A quota misses some of its pods.
      expr: id:cpuwarden_finding_info:max{kind="quota_undercounted", severity="warning"}
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenQuotaHeldIdle
      annotations:
        description: '{{ $labels.object }} reserves quota in {{ $labels.ledger }} and
          runs nothing, so other jobs may wait for room that is free.'
        runbook_url: docs/runbooks.md#cpuwardenquotaheldidle
        summary: A job holds quota, and has no pods.
      expr: id:cpuwarden_finding_info:max{kind="quota_held_idle", severity="warning"}
      for: 5m
      keep_firing_for: 20m
      labels:
        severity: warning
    - alert: CpuwardenQuotaRuntimeStale
      annotations:
        description: The published {{ $labels.resource }} runtime of {{ $labels.object
          }} is not what the tree now gives it, and pods are affected.
        runbook_url: docs/runbooks.md#cpuwardenquotaruntimestale
        summary: A Koordinator quota's runtime is out of date.
      expr: id:cpuwarden_finding_info:max{kind="quota_runtime_stale", severity="warning"}
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenQuotaOverused
      annotations:
        description: '{{ $labels.object }} uses more {{ $labels.resource }} than its
          rightful runtime.'
        runbook_url: docs/runbooks.md#cpuwardenquotaoverused
        summary: A Koordinator quota uses more than its share.
      expr: id:cpuwarden_finding_info:max{kind="quota_overused", severity="warning"}
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenQuotaTreeBroken
      annotations:
        description: '{{ $labels.object }} is in a cycle, lacks its parent or shares
          its name.'
        runbook_url: docs/runbooks.md#cpuwardenquotatreebroken
        summary: A Koordinator quota has no place in the tree.
      expr: id:cpuwarden_finding_info:max{kind="quota_tree_broken", severity="warning"}
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenHpaRunaway
      annotations:
        description: '{{ $labels.object }} keeps raising its Deployment to the rollout''s
          surge, with no metric above target.'
        runbook_url: docs/runbooks.md#cpuwardenhparunaway
        summary: An autoscaler feeds on a rollout.
      expr: id:cpuwarden_finding_info:max{kind="hpa_runaway", severity="warning"}
      for: 2m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenPoolAddressesLeaked
      annotations:
        description: 'Leaked addresses in {{ $labels.object }}: {{ $value }}. New pods
          fail once its range is full.'
        runbook_url: docs/runbooks.md#cpuwardenpooladdressesleaked
        summary: A Whereabouts pool holds addresses for pods that are gone.
      expr: |
        count by (job, kind, ledger, object) (
          id:cpuwarden_finding_info:max{kind="ip_leaked", severity="warning"})
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
    - alert: CpuwardenClusterFindingsUnlisted
      annotations:
        description: 'Findings of kind {{ $labels.kind }} that have no alert of their
          own: {{ $value }}.'
        runbook_url: docs/runbooks.md#cpuwardenclusterfindingsunlisted
        summary: The cluster has more findings than can be listed.
      expr: |
        max by (job, kind) (
          cpuwarden_findings{job="cpuwarden-cluster", severity="warning"}
          - on (instance, kind, severity) group_left ()
          (
            count by (instance, kind, severity) (cpuwarden_finding_info{job="cpuwarden-cluster"})
            or on (instance, kind, severity)
            0 * max by (instance, kind, severity) (cpuwarden_findings{job="cpuwarden-cluster"})
          )
          and on (instance) cpuwarden_finding_info_omitted{job="cpuwarden-cluster"} > 0
        ) > 0
      for: 15m
      keep_firing_for: 10m
      labels:
        severity: warning
  - name: cpuwarden-cluster
    rules:
    - alert: CpuwardenClusterDown
      annotations:
        description: No target of the job cpuwarden-cluster is up, so quotas and autoscalers
          are not watched.
        runbook_url: docs/runbooks.md#cpuwardenclusterdown
        summary: No replica of the cluster audit answers.
      expr: absent(up{job="cpuwarden-cluster"} == 1)
      for: 15m
      labels:
        job: cpuwarden-cluster
        severity: warning
    - alert: CpuwardenClusterStuck
      annotations:
        description: The cluster audit answers, but no replica finishes an audit.
        runbook_url: docs/runbooks.md#cpuwardenclusterstuck
        summary: The cluster audit has stopped.
      expr: |
        max by (job) (up{job="cpuwarden-cluster"}) == 1
        unless on (job) changes(cpuwarden_last_audit_timestamp_seconds{job="cpuwarden-cluster"}[5m]) > 0
      for: 15m
      labels:
        severity: warning
    - alert: CpuwardenClusterBlind
      annotations:
        description: No replica can read {{ $labels.source }}. The checks that need
          it are skipped.
        runbook_url: docs/runbooks.md#cpuwardenclusterblind
        summary: The cluster audit cannot read a source.
      expr: |
        min by (job, source) (cpuwarden_source_state{job="cpuwarden-cluster", state="error"}) == 1
      for: 10m
      keep_firing_for: 5m
      labels:
        severity: warning
    - alert: CpuwardenClusterIgnoreFileBroken
      annotations:
        description: The cluster audit cannot use its --ignore-file. The last good rules
          apply, and later edits do not.
        runbook_url: docs/runbooks.md#cpuwardenclusterignorefilebroken
        summary: The ignore file cannot be used.
      expr: min by (job) (cpuwarden_ignore_file_ok{job="cpuwarden-cluster"}) == 0
      for: 5m
      keep_firing_for: 5m
      labels:
        severity: warning
