# Alerts on the node agents: job "cpuwarden", with `node` and `instance` set to the node's name.
# Needs Prometheus 2.42. Only `critical` is meant to page.
groups:
  # One alert a finding. Its CPUs may change while it lasts, so `cpus: ""` takes them out of the
  # alert's identity; the description still sees them. After Prometheus restarts, the old and the
  # new set are both visible for a while, and two alerts with one identity would fail the rule:
  # topk keeps the newer. keep_firing_for spans a restart of the agent.
  - name: cpuwarden-findings
    rules:
      - alert: CpuwardenCoreConflict
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="core_conflict", severity="critical"}))
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical, cpus: ""}
        annotations:
          summary: A pinned pod shares its CPUs.
          description: >-
            CPUs {{ $labels.cpus }} on {{ $labels.node }} belong to pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }},
            and also to another pod or pool.
          runbook_url: docs/runbooks.md#cpuwardencoreconflict

      - alert: CpuwardenCpusetDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="cpuset_drift", severity="critical"}))
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical, cpus: ""}
        annotations:
          summary: A cpuset breaks CPU or NUMA pinning.
          description: >-
            {{ if $labels.object }}Cgroup {{ $labels.object }}{{ else }}Container
            {{ $labels.container }} of pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}{{ end }}
            on {{ $labels.node }} has the wrong cpuset.{{ $labels.resource }}{{ if $labels.cpus }},
            by CPUs {{ $labels.cpus }}{{ end }}. It is pinned, or reaches a pinned CPU.
          runbook_url: docs/runbooks.md#cpuwardencpusetdrift

      - alert: CpuwardenPinningMissing
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="pinning_missing", severity="critical"}))
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical, cpus: ""}
        annotations:
          summary: A container that should be pinned is not.
          description: >-
            Container {{ $labels.container }} of pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} is entitled to exclusive CPUs, and runs on shared ones.
          runbook_url: docs/runbooks.md#cpuwardenpinningmissing

      - alert: CpuwardenDeviceConflict
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="device_conflict", severity="critical"}))
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical, cpus: ""}
        annotations:
          summary: Two pods hold one device.
          description: >-
            Device {{ $labels.object }} of {{ $labels.resource }} on {{ $labels.node }} is held by
            {{ if $labels.pod }}pod {{ $labels.namespace }}/{{ $labels.pod }}, one of {{ end }}two
            live pods.
          runbook_url: docs/runbooks.md#cpuwardendeviceconflict

      - alert: CpuwardenCoreLeaked
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="core_leaked", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: CPUs are held for a pod that is gone.
          description: >-
            CPUs {{ $labels.cpus }} on {{ $labels.node }} are still held in
            {{ $labels.ledger }}{{ if $labels.object }} by
            {{ $labels.object }}{{ end }}{{ if $labels.pod }} for pod
            {{ $labels.namespace }}/{{ $labels.pod }}{{ end }}, and have no live owner.
          runbook_url: docs/runbooks.md#cpuwardencoreleaked

      - alert: CpuwardenCoreStranded
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="core_stranded", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A finished init container holds CPUs.
          description: >-
            CPUs {{ $labels.cpus }} on {{ $labels.node }} stay with init container
            {{ $labels.container }} of pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }},
            while the scheduler thinks them free.
          runbook_url: docs/runbooks.md#cpuwardencorestranded

      - alert: CpuwardenCoreUnaccounted
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="core_unaccounted", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: Online CPUs are in no pool.
          description: >-
            CPUs {{ $labels.cpus }} on {{ $labels.node }} are missing from the kubelet's checkpoint,
            so no pod can use them.
          runbook_url: docs/runbooks.md#cpuwardencoreunaccounted

      - alert: CpuwardenCoreConflict
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="core_conflict", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A power workload lists reserved CPUs.
          description: >-
            {{ $labels.object }} lists the reserved CPUs {{ $labels.cpus }} of {{ $labels.node }},
            which stops the power manager from applying it.
          runbook_url: docs/runbooks.md#cpuwardencoreconflict

      - alert: CpuwardenSharedPoolLow
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="shared_pool_low", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: No CPU is left for unpinned containers.
          description: >-
            The shared pool of {{ $labels.node }} has no online CPU.
          runbook_url: docs/runbooks.md#cpuwardensharedpoollow

      - alert: CpuwardenCpusetDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="cpuset_drift", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: An unpinned container's cpuset is not the shared pool.
          description: >-
            {{ if $labels.object }}Cgroup {{ $labels.object }}{{ else }}Container
            {{ $labels.container }} of pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}{{ end }}
            on {{ $labels.node }} differs from the shared pool by CPUs {{ $labels.cpus }}.
          runbook_url: docs/runbooks.md#cpuwardencpusetdrift

      - alert: CpuwardenCoreIntruded
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="core_intruded", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: Other pods run on exclusive CPUs.
          description: >-
            Other pods keep running on CPUs {{ $labels.cpus }} of {{ $labels.node }}, which belong
            to pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}.
          runbook_url: docs/runbooks.md#cpuwardencoreintruded

      - alert: CpuwardenPodOverStallBudget
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="pod_stalled", severity="critical"}))
        for: 1m
        keep_firing_for: 5m
        labels: {severity: critical, cpus: "", resource: "", container: ""}
        annotations:
          summary: A pinned pod was stalled for longer than its budget.
          description: >-
            Pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} was stalled on CPUs {{ $labels.cpus }}.
            {{ $of := printf "{job='%s', node='%s', id='%s'}" $labels.job $labels.node $labels.id -}}
            {{ with print "cpuwarden_finding_lost_seconds" $of | query -}}
            It lost {{ first . | value | humanizeDuration }} to {{ first . | label "culprit" }}
            {{- with print "cpuwarden_finding_lost_timestamp_seconds" $of | query }},
            from {{ first . | value | humanizeTimestamp }}{{ end }}.
            {{- else }}The kind of cause was: {{ $labels.resource }}.{{ end }}
          runbook_url: docs/runbooks.md#cpuwardenpodoverstallbudget

      - alert: CpuwardenPodStalled
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="pod_stalled", severity="warning"}))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: "", resource: "", container: ""}
        annotations:
          summary: A pinned pod keeps being stalled.
          description: >-
            Pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} loses over 5% of CPUs {{ $labels.cpus }}.
            {{ $of := printf "{job='%s', node='%s', id='%s'}" $labels.job $labels.node $labels.id -}}
            {{ with print "cpuwarden_finding_lost_seconds" $of | query -}}
            It lost {{ first . | value | humanizeDuration }} to {{ first . | label "culprit" }}
            {{- with print "cpuwarden_finding_lost_timestamp_seconds" $of | query }},
            from {{ first . | value | humanizeTimestamp }}{{ end }}.
            {{- else }}The kind of cause is: {{ $labels.resource }}.{{ end }}
          runbook_url: docs/runbooks.md#cpuwardenpodstalled

      - alert: CpuwardenPodContended
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="pod_contended", severity="warning"}))
        for: 1m
        keep_firing_for: 5m
        labels: {severity: warning, resource: ""}
        annotations:
          summary: Others keep a pod waiting for longer than its budget.
          description: >-
            Container {{ $labels.container }} of pod {{ $labels.namespace }}/{{ $labels.pod }} on {{ $labels.node }}
            waits for a CPU although it uses less than its request.
            {{ $of := printf "{job='%s', node='%s', id='%s'}" $labels.job $labels.node $labels.id -}}
            {{ with print "cpuwarden_finding_lost_seconds" $of | query -}}
            It lost {{ first . | value | humanizeDuration }} to {{ first . | label "culprit" }}
            {{- with print "cpuwarden_finding_lost_timestamp_seconds" $of | query }},
            from {{ first . | value | humanizeTimestamp }}{{ end }}.
            {{- else }}`waits` says for whom.{{ end }}
          runbook_url: docs/runbooks.md#cpuwardenpodcontended

      - alert: CpuwardenIsolationGap
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="isolation_gap", severity="warning"}))
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A host setting lets work onto CPUs that are meant to be isolated.
          description: >-
            The setting {{ $labels.resource }} of {{ $labels.node }} does not spare CPUs {{ $labels.cpus }}.
          runbook_url: docs/runbooks.md#cpuwardenisolationgap

      - alert: CpuwardenIrqOnExclusive
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="irq_on_exclusive", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: Device interrupts hit a pod that asked for none.
          description: >-
            Device interrupts fire on CPUs {{ $labels.cpus }} of {{ $labels.node }}, which belong to
            pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}.
          runbook_url: docs/runbooks.md#cpuwardenirqonexclusive

      - alert: CpuwardenEppDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="epp_drift", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: EPP is not the declared value.
          description: >-
            CPUs {{ $labels.cpus }} on {{ $labels.node }}{{ if $labels.pod }}, held by pod
            {{ $labels.namespace }}/{{ $labels.pod }},{{ end }} do not have the EPP that is declared
            for them.
          runbook_url: docs/runbooks.md#cpuwardeneppdrift

      - alert: CpuwardenEppContested
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="epp_contested", severity="warning"}))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: Something keeps undoing EPP corrections.
          description: >-
            Another program keeps rewriting the EPP of CPUs {{ $labels.cpus }} on
            {{ $labels.node }}, so the agent leaves them alone for an hour.
          runbook_url: docs/runbooks.md#cpuwardeneppcontested

      - alert: CpuwardenCorrectionContested
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="correction_contested", severity="warning"}))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Something keeps undoing a repair.
          description: >-
            Another program keeps undoing a repair by the corrector {{ $labels.resource }} on
            {{ $labels.node }}, so the agent leaves that file alone for an hour.
          runbook_url: docs/runbooks.md#cpuwardencorrectioncontested

      - alert: CpuwardenTuningDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="tuning_drift", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: Tuning outlived its pod.
          description: >-
            CPUs {{ $labels.cpus }} on {{ $labels.node }} have no owner, and keep a
            {{ $labels.resource }} from {{ $labels.ledger }}.
          runbook_url: docs/runbooks.md#cpuwardentuningdrift

      - alert: CpuwardenCpuQuotaDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="cpu_quota_drift", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A CFS quota is not the CPU limit.
          description: >-
            The CFS quota of {{ if $labels.container }}container {{ $labels.container }} of
            {{ end }}pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} is not its limit.
          runbook_url: docs/runbooks.md#cpuwardencpuquotadrift

      - alert: CpuwardenCpuWeightDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="cpu_weight_drift", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A CPU weight is not what the request calls for.
          description: >-
            The CPU weight of {{ if $labels.container }}container {{ $labels.container }} of
            {{ end }}pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} is not what its request calls for.
          runbook_url: docs/runbooks.md#cpuwardencpuweightdrift

      - alert: CpuwardenAffinityDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="affinity_drift", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A container's threads use few of its CPUs.
          description: >-
            The threads of pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} are crowded together, while other CPUs of their cpuset are free.
          runbook_url: docs/runbooks.md#cpuwardenaffinitydrift

      - alert: CpuwardenPinnedThrottled
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="pinned_throttled", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A pinned container is being throttled.
          description: >-
            Pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} is throttled on its exclusive CPUs {{ $labels.cpus }}.
          runbook_url: docs/runbooks.md#cpuwardenpinnedthrottled

      - alert: CpuwardenCgroupOrphaned
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="cgroup_orphaned", severity="warning"}))
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A pod cgroup has no pod.
          description: >-
            Cgroup {{ $labels.object }} on {{ $labels.node }}{{ if $labels.pod }}, of pod
            {{ $labels.namespace }}/{{ $labels.pod }},{{ end }} has no pod in the
            API.{{ if $labels.cpus }} It is pinned to CPUs {{ $labels.cpus }}.{{ end }}
          runbook_url: docs/runbooks.md#cpuwardencgrouporphaned

      - alert: CpuwardenCheckpointInvalid
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="checkpoint_invalid", severity="warning"}))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: The kubelet would not start again.
          description: >-
            The kubelet on {{ $labels.node }} would refuse its {{ $labels.ledger }} checkpoint. Do
            not restart it or reboot the node yet.
          runbook_url: docs/runbooks.md#cpuwardencheckpointinvalid

      - alert: CpuwardenDeviceMisplaced
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="device_misplaced", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A pinned pod is far from its device.
          description: >-
            Pod {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} is pinned to another NUMA node than its {{ $labels.resource }}.
          runbook_url: docs/runbooks.md#cpuwardendevicemisplaced

      - alert: CpuwardenKubeletDown
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="kubelet_down", severity="warning"}))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: The kubelet is not running.
          description: >-
            The kubelet on {{ $labels.node }} is down. Its pods keep running, but none starts or
            ends, and kubectl exec does not work there.
          runbook_url: docs/runbooks.md#cpuwardenkubeletdown

      - alert: CpuwardenMemoryLeaked
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="memory_leaked", severity="warning"}))
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: NUMA memory is held for a pod that is gone.
          description: >-
            NUMA node {{ $labels.numa_node }} of {{ $labels.node }} still holds
            {{ $labels.resource }} for pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }},
            which is gone.
          runbook_url: docs/runbooks.md#cpuwardenmemoryleaked

      - alert: CpuwardenMemoryMisplaced
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="memory_misplaced", severity="warning"}))
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: A pinned container's memory is on another NUMA node.
          description: >-
            Container {{ $labels.container }} of pod
            {{ if $labels.pod }}{{ $labels.namespace }}/{{ $labels.pod }}{{ else }}(unnamed){{ end }}
            on {{ $labels.node }} has over a tenth of its memory off NUMA node
            {{ $labels.numa_node }}.
          runbook_url: docs/runbooks.md#cpuwardenmemorymisplaced

      - alert: CpuwardenHugepagesDrift
        expr: |
          topk by (node, id) (1, timestamp(
            cpuwarden_finding_info{job="cpuwarden", kind="hugepages_drift", severity="warning"}))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning, cpus: ""}
        annotations:
          summary: Promised hugepages are not there.
          description: >-
            On {{ $labels.node }}, {{ if $labels.object }}the limit of cgroup {{ $labels.object }}
            allows less {{ $labels.resource }} than was
            granted{{ end }}{{ if $labels.numa_node }}NUMA node {{ $labels.numa_node }} has less
            {{ $labels.resource }} free than the kubelet thinks{{ end }}{{ if $labels.pod }} to pod
            {{ $labels.namespace }}/{{ $labels.pod }}{{ end }}.
          runbook_url: docs/runbooks.md#cpuwardenhugepagesdrift

      # These two come by the dozen, so they get one alert a node.
      - alert: CpuwardenIpLeaked
        expr: cpuwarden_findings{job="cpuwarden", kind="ip_leaked", severity="warning"} > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pod addresses are held for sandboxes that are gone.
          description: >-
            Leaked host-local addresses on {{ $labels.node }}: {{ $value }}. New pods fail once a
            range is full.
          runbook_url: docs/runbooks.md#cpuwardenipleaked

      - alert: CpuwardenLabelStale
        expr: cpuwarden_findings{job="cpuwarden", kind="label_stale", severity="warning"} > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: KubeVirt labels claim what the node lacks.
          description: >-
            Stale KubeVirt labels on {{ $labels.node }}: {{ $value }}. A virtual machine that they
            attract may not start.
          runbook_url: docs/runbooks.md#cpuwardenlabelstale

      # cpuwarden_finding_info stops at 200 a node. What it leaves out must not go unheard.
      - alert: CpuwardenFindingsUnlisted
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
        labels: {severity: critical}
        annotations:
          summary: A node has more findings than it can list.
          description: >-
            Findings of kind {{ $labels.kind }} on {{ $labels.node }} that have no alert of their
            own: {{ $value }}.
          runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted

      - alert: CpuwardenFindingsUnlisted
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
        labels: {severity: warning}
        annotations:
          summary: A node has more findings than it can list.
          description: >-
            Findings of kind {{ $labels.kind }} on {{ $labels.node }} that have no alert of their
            own: {{ $value }}.
          runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted

  - name: cpuwarden-agent
    rules:
      - alert: CpuwardenAgentsAbsent
        expr: absent(up{job="cpuwarden"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus knows of no cpuwarden agent.
          description: >-
            No target has the job cpuwarden, so no node is watched.
          runbook_url: docs/runbooks.md#cpuwardenagentsabsent

      # The kube_ series are from kube-state-metrics. A node that is not ready has its own alert.
      - alert: CpuwardenAgentMissing
        expr: |
          max by (node) (kube_pod_info{
            created_by_kind="DaemonSet", created_by_name=~"(.+-)?cpuwarden(-.+)?", node!=""})
          unless on (node) up{job="cpuwarden"}
          unless on (node) kube_node_status_condition{condition="Ready", status="true"} == 0
        for: 15m
        labels: {severity: warning, job: cpuwarden}
        annotations:
          summary: A node's agent is not a scrape target.
          description: >-
            An agent is scheduled on {{ $labels.node }}, but Prometheus has no target for it.
          runbook_url: docs/runbooks.md#cpuwardenagentmissing

      - alert: CpuwardenAgentDown
        expr: |
          max by (job, node) (up{job="cpuwarden"}) == 0
          unless on (node) kube_node_status_condition{condition="Ready", status="true"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node's agent does not answer.
          description: >-
            The agent on {{ $labels.node }} cannot be scraped, so nothing there can alert.
          runbook_url: docs/runbooks.md#cpuwardenagentdown

      # Not against time(), since a node's clock may be off.
      - alert: CpuwardenAgentStuck
        expr: |
          max by (job, node) (up{job="cpuwarden"}) == 1
          unless on (node) changes(cpuwarden_last_audit_timestamp_seconds{job="cpuwarden"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node's agent has stopped auditing.
          description: >-
            The agent on {{ $labels.node }} answers, but finishes no audit. What it reports is old.
          runbook_url: docs/runbooks.md#cpuwardenagentstuck

      - alert: CpuwardenAgentBlind
        expr: cpuwarden_source_state{job="cpuwarden", state="error"} == 1
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node's agent cannot read a source.
          description: >-
            The agent on {{ $labels.node }} cannot read {{ $labels.source }}. The checks that need
            it are skipped, and nothing is corrected on their account.
          runbook_url: docs/runbooks.md#cpuwardenagentblind

      # The other sources may be absent by design, and so may these on a machine with no kubelet.
      - alert: CpuwardenSourceMissing
        expr: |
          cpuwarden_source_state{
            job="cpuwarden", state="absent", source=~"topology|cgroups|kubelet_cpu|pod_logs"} == 1
          and on (node) cpuwarden_source_state{
            job="cpuwarden", state="ok", source=~"cgroups|kubelet_cpu|kubelet_config|pods"} == 1
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node's agent does not find what every kubelet has.
          description: >-
            The agent on {{ $labels.node }} finds no {{ $labels.source }}, and skips the checks that
            need it. A mount or a path is wrong, or the kubelet is down.
          runbook_url: docs/runbooks.md#cpuwardensourcemissing

      - alert: CpuwardenBpfUnavailable
        expr: |
          cpuwarden_bpf_wanted{job="cpuwarden"} == 1
          and on (node) cpuwarden_source_state{job="cpuwarden", source="bpf", state="absent"} == 1
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node's agent could not load its BPF programs.
          description: >-
            The agent on {{ $labels.node }} runs without BPF, so it sees no CPU time and no intruder.
          runbook_url: docs/runbooks.md#cpuwardenbpfunavailable

      - alert: CpuwardenBpfSlotsFull
        expr: increase(cpuwarden_bpf_overflows_total{job="cpuwarden"}[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A node's agent has run out of BPF slots.
          description: >-
            Cgroups on {{ $labels.node }} keep finding no slot, so their CPU time is unknown.
          runbook_url: docs/runbooks.md#cpuwardenbpfslotsfull

      # A failure is counted once however often it is retried, perhaps before the first scrape, so
      # a rate would miss it. The wait covers one retry, and ends before that of the fault itself.
      - alert: CpuwardenCorrectionsFailing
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
        labels: {severity: warning}
        annotations:
          summary: A correction failed, and the fault is still there.
          description: >-
            Correcting {{ $labels.action }} on {{ $labels.node }} ended in {{ $labels.result }}, and
            the fault remains.
          runbook_url: docs/runbooks.md#cpuwardencorrectionsfailing

      - alert: CpuwardenCorrectionsBlocked
        expr: cpuwarden_corrections_ready{job="cpuwarden"} == 0
        for: 8m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: An agent that should correct can only audit.
          description: >-
            The agent on {{ $labels.node }} has --correct, but lacks its lock, its journal, the
            API or the kubelet's settings.
          runbook_url: docs/runbooks.md#cpuwardencorrectionsblocked

      # A file may be given up before the first scrape, which a rate would miss.
      - alert: CpuwardenHistoryDiskFull
        expr: |
          cpuwarden_history_ok{job="cpuwarden"} == 0
          or (
            cpuwarden_history_files_given_up_total{job="cpuwarden"} > 0
            unless cpuwarden_history_files_given_up_total{job="cpuwarden"}
              == cpuwarden_history_files_given_up_total{job="cpuwarden"} offset 1h
          )
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node's history is losing records.
          description: >-
            The state folder of the agent on {{ $labels.node }} is full, or cannot be written.
          runbook_url: docs/runbooks.md#cpuwardenhistorydiskfull

      - alert: CpuwardenIgnoreFileBroken
        expr: cpuwarden_ignore_file_ok{job="cpuwarden"} == 0
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: The ignore file cannot be used.
          description: >-
            The agent on {{ $labels.node }} cannot use its --ignore-file. The last good rules apply,
            and later edits do not.
          runbook_url: docs/runbooks.md#cpuwardenignorefilebroken
