# Each kind of finding on a node: pending, firing, and resolved.
rule_files: [../../deploy/helm/cpuwarden/rules/agent.yaml]
evaluation_interval: 1m

tests:
  - name: core_conflict, critical
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_conflict", severity="critical", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CpuwardenCoreConflict}
      - eval_time: 2m
        alertname: CpuwardenCoreConflict
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_conflict, severity: critical, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0}
            exp_annotations:
              summary: A pinned pod shares its CPUs.
              description: >-
                CPUs 2-3 on a belong to pod ran/du-0, and also to another pod or pool.
              runbook_url: docs/runbooks.md#cpuwardencoreconflict
      - {eval_time: 27m, alertname: CpuwardenCoreConflict}

  - name: cpuset_drift, critical
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpuset_drift", severity="critical", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0", container="l1", resource="cpus"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpuset_drift", severity="critical", id="2", namespace="ran", pod="du-0", container="l1", ledger="kubelet_memory", resource="mems"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CpuwardenCpusetDrift}
      - eval_time: 2m
        alertname: CpuwardenCpusetDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpuset_drift, severity: critical, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0, container: l1, resource: cpus}
            exp_annotations:
              summary: A cpuset breaks CPU or NUMA pinning.
              description: >-
                Container l1 of pod ran/du-0 on a has the wrong cpuset.cpus, by CPUs 2-3. It is
                pinned, or reaches a pinned CPU.
              runbook_url: docs/runbooks.md#cpuwardencpusetdrift
          - exp_labels: {job: cpuwarden, node: a, kind: cpuset_drift, severity: critical, id: "2", namespace: ran, pod: du-0, container: l1, ledger: kubelet_memory, resource: mems}
            exp_annotations:
              summary: A cpuset breaks CPU or NUMA pinning.
              description: >-
                Container l1 of pod ran/du-0 on a has the wrong cpuset.mems. It is pinned, or
                reaches a pinned CPU.
              runbook_url: docs/runbooks.md#cpuwardencpusetdrift
      - {eval_time: 27m, alertname: CpuwardenCpusetDrift}

  - name: pinning_missing, critical
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="pinning_missing", severity="critical", id="1", ledger="kubelet_cpu", namespace="ran", pod="du-0", container="l1", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CpuwardenPinningMissing}
      - eval_time: 2m
        alertname: CpuwardenPinningMissing
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: pinning_missing, severity: critical, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0, container: l1, resource: cpu}
            exp_annotations:
              summary: A container that should be pinned is not.
              description: >-
                Container l1 of pod ran/du-0 on a is entitled to exclusive CPUs, and runs on shared
                ones.
              runbook_url: docs/runbooks.md#cpuwardenpinningmissing
      - {eval_time: 27m, alertname: CpuwardenPinningMissing}

  - name: device_conflict, critical
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="device_conflict", severity="critical", id="1", ledger="kubelet_device", object="0000:3b:02.1", resource="intel.com/sriov", namespace="ran", pod="du-0"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CpuwardenDeviceConflict}
      - eval_time: 2m
        alertname: CpuwardenDeviceConflict
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: device_conflict, severity: critical, id: "1", ledger: kubelet_device, object: "0000:3b:02.1", resource: intel.com/sriov, namespace: ran, pod: du-0}
            exp_annotations:
              summary: Two pods hold one device.
              description: >-
                Device 0000:3b:02.1 of intel.com/sriov on a is held by pod ran/du-0, one of two live
                pods.
              runbook_url: docs/runbooks.md#cpuwardendeviceconflict
      - {eval_time: 27m, alertname: CpuwardenDeviceConflict}

  - name: core_leaked, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0", container="l1"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="2", ledger="power_workload", object="PowerWorkload/power/fast", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCoreLeaked}
      - eval_time: 10m
        alertname: CpuwardenCoreLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0, container: l1}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: >-
                CPUs 2-3 on a are still held in kubelet_cpu for pod ran/du-0, and have no live
                owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "2", ledger: power_workload, object: PowerWorkload/power/fast}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: >-
                CPUs 2-3 on a are still held in power_workload by PowerWorkload/power/fast, and have
                no live owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked
      - {eval_time: 27m, alertname: CpuwardenCoreLeaked}

  - name: core_leaked in the ledger of another owner
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="dra_cpu", cpus="2-3"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="2", ledger="nri", cpus="2-3"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="3", ledger="koordinator_cpu", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - eval_time: 10m
        alertname: CpuwardenCoreLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "1", ledger: dra_cpu}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: CPUs 2-3 on a are still held in dra_cpu, and have no live owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "2", ledger: nri}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: CPUs 2-3 on a are still held in nri, and have no live owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "3", ledger: koordinator_cpu}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: CPUs 2-3 on a are still held in koordinator_cpu, and have no live owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked

  - name: core_stranded, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_stranded", severity="warning", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0", container="setup"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_stranded", severity="info", id="9"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCoreStranded}
      - eval_time: 10m
        alertname: CpuwardenCoreStranded
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_stranded, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0, container: setup}
            exp_annotations:
              summary: A finished init container holds CPUs.
              description: >-
                CPUs 2-3 on a stay with init container setup of pod ran/du-0, while the scheduler
                thinks them free.
              runbook_url: docs/runbooks.md#cpuwardencorestranded
      - {eval_time: 27m, alertname: CpuwardenCoreStranded}

  - name: core_unaccounted, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_unaccounted", severity="warning", id="1", ledger="kubelet_cpu", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCoreUnaccounted}
      - eval_time: 10m
        alertname: CpuwardenCoreUnaccounted
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_unaccounted, severity: warning, id: "1", ledger: kubelet_cpu}
            exp_annotations:
              summary: Online CPUs are in no pool.
              description: >-
                CPUs 2-3 on a are missing from the kubelet's checkpoint, so no pod can use them.
              runbook_url: docs/runbooks.md#cpuwardencoreunaccounted
      - {eval_time: 27m, alertname: CpuwardenCoreUnaccounted}

  - name: core_conflict, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_conflict", severity="warning", id="1", ledger="power_workload", object="PowerWorkload/power/fast", cpus="0"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCoreConflict}
      - eval_time: 10m
        alertname: CpuwardenCoreConflict
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_conflict, severity: warning, id: "1", ledger: power_workload, object: PowerWorkload/power/fast}
            exp_annotations:
              summary: A power workload lists reserved CPUs.
              description: >-
                PowerWorkload/power/fast lists the reserved CPUs 0 of a, which stops the power
                manager from applying it.
              runbook_url: docs/runbooks.md#cpuwardencoreconflict
      - {eval_time: 27m, alertname: CpuwardenCoreConflict}

  - name: shared_pool_low, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="shared_pool_low", severity="warning", id="1", ledger="kubelet_cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenSharedPoolLow}
      - eval_time: 10m
        alertname: CpuwardenSharedPoolLow
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: shared_pool_low, severity: warning, id: "1", ledger: kubelet_cpu}
            exp_annotations:
              summary: No CPU is left for unpinned containers.
              description: >-
                The shared pool of a has no online CPU.
              runbook_url: docs/runbooks.md#cpuwardensharedpoollow
      - {eval_time: 27m, alertname: CpuwardenSharedPoolLow}

  - name: cpuset_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpuset_drift", severity="warning", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0", container="l1", resource="cpus"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCpusetDrift}
      - eval_time: 10m
        alertname: CpuwardenCpusetDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpuset_drift, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0, container: l1, resource: cpus}
            exp_annotations:
              summary: An unpinned container's cpuset is not the shared pool.
              description: >-
                Container l1 of pod ran/du-0 on a differs from the shared pool by CPUs 2-3.
              runbook_url: docs/runbooks.md#cpuwardencpusetdrift
      - {eval_time: 27m, alertname: CpuwardenCpusetDrift}

  - name: core_intruded, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_intruded", severity="warning", id="1", cpus="2-3", namespace="ran", pod="du-0", container="l1"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_intruded", severity="info", id="9"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCoreIntruded}
      - eval_time: 10m
        alertname: CpuwardenCoreIntruded
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_intruded, severity: warning, id: "1", namespace: ran, pod: du-0, container: l1}
            exp_annotations:
              summary: Other pods run on exclusive CPUs.
              description: >-
                Other pods keep running on CPUs 2-3 of a, which belong to pod ran/du-0.
              runbook_url: docs/runbooks.md#cpuwardencoreintruded
      - {eval_time: 27m, alertname: CpuwardenCoreIntruded}

  - name: irq_on_exclusive, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="irq_on_exclusive", severity="warning", id="1", cpus="2-3", namespace="ran", pod="du-0"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenIrqOnExclusive}
      - eval_time: 10m
        alertname: CpuwardenIrqOnExclusive
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: irq_on_exclusive, severity: warning, id: "1", namespace: ran, pod: du-0}
            exp_annotations:
              summary: Device interrupts hit a pod that asked for none.
              description: >-
                Device interrupts fire on CPUs 2-3 of a, which belong to pod ran/du-0.
              runbook_url: docs/runbooks.md#cpuwardenirqonexclusive
      - {eval_time: 27m, alertname: CpuwardenIrqOnExclusive}

  - name: epp_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="epp_drift", severity="warning", id="1", cpus="2-3", namespace="ran", pod="du-0"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="epp_drift", severity="warning", id="2", cpus="2-3"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="epp_drift", severity="info", id="9"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenEppDrift}
      - eval_time: 10m
        alertname: CpuwardenEppDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: epp_drift, severity: warning, id: "1", namespace: ran, pod: du-0}
            exp_annotations:
              summary: EPP is not the declared value.
              description: >-
                CPUs 2-3 on a, held by pod ran/du-0, do not have the EPP that is declared for them.
              runbook_url: docs/runbooks.md#cpuwardeneppdrift
          - exp_labels: {job: cpuwarden, node: a, kind: epp_drift, severity: warning, id: "2"}
            exp_annotations:
              summary: EPP is not the declared value.
              description: >-
                CPUs 2-3 on a do not have the EPP that is declared for them.
              runbook_url: docs/runbooks.md#cpuwardeneppdrift
      - {eval_time: 27m, alertname: CpuwardenEppDrift}

  - name: epp_contested, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="epp_contested", severity="warning", id="1", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenEppContested}
      - eval_time: 5m
        alertname: CpuwardenEppContested
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: epp_contested, severity: warning, id: "1"}
            exp_annotations:
              summary: Something keeps undoing EPP corrections.
              description: >-
                Another program keeps rewriting the EPP of CPUs 2-3 on a, so the agent leaves them
                alone for an hour.
              runbook_url: docs/runbooks.md#cpuwardeneppcontested
      - {eval_time: 27m, alertname: CpuwardenEppContested}

  - name: correction_contested, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="correction_contested", severity="warning", id="1", resource="cpusets"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenCorrectionContested}
      - eval_time: 5m
        alertname: CpuwardenCorrectionContested
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: correction_contested, severity: warning, id: "1", resource: cpusets}
            exp_annotations:
              summary: Something keeps undoing a repair.
              description: >-
                Another program keeps undoing a repair by the corrector cpusets on a, so the agent
                leaves that file alone for an hour.
              runbook_url: docs/runbooks.md#cpuwardencorrectioncontested
      - {eval_time: 27m, alertname: CpuwardenCorrectionContested}

  - name: tuning_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="tuning_drift", severity="warning", id="1", cpus="2-3", ledger="crio", resource="governor"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenTuningDrift}
      - eval_time: 10m
        alertname: CpuwardenTuningDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: tuning_drift, severity: warning, id: "1", ledger: crio, resource: governor}
            exp_annotations:
              summary: Tuning outlived its pod.
              description: >-
                CPUs 2-3 on a have no owner, and keep a governor from crio.
              runbook_url: docs/runbooks.md#cpuwardentuningdrift
      - {eval_time: 27m, alertname: CpuwardenTuningDrift}

  - name: cpu_quota_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpu_quota_drift", severity="warning", id="1", namespace="ran", pod="du-0", container="l1", resource="cpu"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpu_quota_drift", severity="warning", id="2", namespace="ran", pod="du-0", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCpuQuotaDrift}
      - eval_time: 10m
        alertname: CpuwardenCpuQuotaDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpu_quota_drift, severity: warning, id: "1", namespace: ran, pod: du-0, container: l1, resource: cpu}
            exp_annotations:
              summary: A CFS quota is not the CPU limit.
              description: >-
                The CFS quota of container l1 of pod ran/du-0 on a is not its limit.
              runbook_url: docs/runbooks.md#cpuwardencpuquotadrift
          - exp_labels: {job: cpuwarden, node: a, kind: cpu_quota_drift, severity: warning, id: "2", namespace: ran, pod: du-0, resource: cpu}
            exp_annotations:
              summary: A CFS quota is not the CPU limit.
              description: >-
                The CFS quota of pod ran/du-0 on a is not its limit.
              runbook_url: docs/runbooks.md#cpuwardencpuquotadrift
      - {eval_time: 27m, alertname: CpuwardenCpuQuotaDrift}

  - name: cpu_weight_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpu_weight_drift", severity="warning", id="1", namespace="ran", pod="du-0", container="l1", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenCpuWeightDrift}
      - eval_time: 10m
        alertname: CpuwardenCpuWeightDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpu_weight_drift, severity: warning, id: "1", namespace: ran, pod: du-0, container: l1, resource: cpu}
            exp_annotations:
              summary: A CPU weight is not what the request calls for.
              description: >-
                The CPU weight of container l1 of pod ran/du-0 on a is not what its request calls for.
              runbook_url: docs/runbooks.md#cpuwardencpuweightdrift
      - {eval_time: 27m, alertname: CpuwardenCpuWeightDrift}

  - name: device_misplaced, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="device_misplaced", severity="warning", id="1", namespace="ran", pod="du-0", resource="x.io/vf"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="device_misplaced", severity="info", id="2", namespace="ran", pod="du-1", resource="x.io/vf"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenDeviceMisplaced}
      - eval_time: 10m
        alertname: CpuwardenDeviceMisplaced
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: device_misplaced, severity: warning, id: "1", namespace: ran, pod: du-0, resource: x.io/vf}
            exp_annotations:
              summary: A pinned pod is far from its device.
              description: >-
                Pod ran/du-0 on a is pinned to another NUMA node than its x.io/vf.
              runbook_url: docs/runbooks.md#cpuwardendevicemisplaced
      - {eval_time: 27m, alertname: CpuwardenDeviceMisplaced}

  - name: pod_stalled, critical
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="pod_stalled", severity="critical", id="1", cpus="2-3", namespace="ran", pod="du-0", container="l1", resource="irq"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_lost_seconds{job="cpuwarden", node="a", id="1", culprit="IRQ 24 (eth0)"}'
        values: 0.0048x20 stale
      - series: 'cpuwarden_finding_lost_timestamp_seconds{job="cpuwarden", node="a", id="1"}'
        values: 1772334727.5x20 stale
      - series: 'cpuwarden_finding_lost_seconds{job="cpuwarden", node="b", id="1", culprit="elsewhere"}'
        values: 9x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="b", kind="pod_stalled", severity="info", id="2", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: CpuwardenPodOverStallBudget}
      - eval_time: 1m
        alertname: CpuwardenPodOverStallBudget
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: pod_stalled, severity: critical, id: "1", namespace: ran, pod: du-0}
            exp_annotations:
              summary: A pinned pod was stalled for longer than its budget.
              description: >-
                Pod ran/du-0 on a was stalled on CPUs 2-3. It lost 4.8ms to IRQ 24 (eth0), from 2026-03-01 03:12:07.5 +0000 UTC.
              runbook_url: docs/runbooks.md#cpuwardenpodoverstallbudget
      - {eval_time: 27m, alertname: CpuwardenPodOverStallBudget}

  - name: pod_stalled, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="pod_stalled", severity="warning", id="1", cpus="2-3", namespace="ran", pod="du-0", container="l1", resource="irq"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_lost_seconds{job="cpuwarden", node="a", id="1", culprit="IRQ 24 (eth0)"}'
        values: 0.0048x20 stale
      - series: 'cpuwarden_finding_lost_timestamp_seconds{job="cpuwarden", node="a", id="1"}'
        values: 1772334727.5x20 stale
      - series: 'cpuwarden_finding_lost_seconds{job="cpuwarden", node="b", id="1", culprit="elsewhere"}'
        values: 9x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="b", kind="pod_stalled", severity="info", id="2", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenPodStalled}
      - eval_time: 5m
        alertname: CpuwardenPodStalled
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: pod_stalled, severity: warning, id: "1", namespace: ran, pod: du-0}
            exp_annotations:
              summary: A pinned pod keeps being stalled.
              description: >-
                Pod ran/du-0 on a loses over 5% of CPUs 2-3. It lost 4.8ms to IRQ 24 (eth0), from 2026-03-01 03:12:07.5 +0000 UTC.
              runbook_url: docs/runbooks.md#cpuwardenpodstalled
      - {eval_time: 27m, alertname: CpuwardenPodStalled}

  - name: pod_contended, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="pod_contended", severity="warning", id="1", namespace="shop", pod="web-0", container="app", resource="cpu"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="b", kind="pod_contended", severity="info", id="2"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: CpuwardenPodContended}
      - eval_time: 1m
        alertname: CpuwardenPodContended
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: pod_contended, severity: warning, id: "1", namespace: shop, pod: web-0, container: app}
            exp_annotations:
              summary: Others keep a pod waiting for longer than its budget.
              description: >-
                Container app of pod shop/web-0 on a waits for a CPU although it uses less than its request. `waits` says for whom.
              runbook_url: docs/runbooks.md#cpuwardenpodcontended
      - {eval_time: 27m, alertname: CpuwardenPodContended}

  - name: the recipe for a node's contention in docs/waits.md leaves out throttling
    interval: 1m
    input_series:
      - {series: 'cpuwarden_container_cpu_seconds_total{node="a", pod="web", numa_node="0"}', values: 0+180x10}
      - {series: 'cpuwarden_container_wait_seconds_total{node="a", pod="web", cause="pod"}', values: 0+60x10}
      - {series: 'cpuwarden_container_wait_seconds_total{node="a", pod="web", cause="own_limit"}', values: 0+500x10}
    promql_expr_test:
      - eval_time: 10m
        expr: |
          1 - sum by (node) (rate(cpuwarden_container_cpu_seconds_total[5m]))
            / sum by (node) (rate(cpuwarden_container_cpu_seconds_total[5m])
                or rate(cpuwarden_container_wait_seconds_total{cause=~"pod|host|kernel"}[5m]))
        exp_samples: [{labels: '{node="a"}', value: 0.25}]

  - name: isolation_gap, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="isolation_gap", severity="warning", id="1", cpus="2-3", resource="workqueue"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="b", kind="isolation_gap", severity="info", id="2", cpus="2-3"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenIsolationGap}
      - eval_time: 15m
        alertname: CpuwardenIsolationGap
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: isolation_gap, severity: warning, id: "1", resource: workqueue}
            exp_annotations:
              summary: A host setting lets work onto CPUs that are meant to be isolated.
              description: >-
                The setting workqueue of a does not spare CPUs 2-3.
              runbook_url: docs/runbooks.md#cpuwardenisolationgap
      - {eval_time: 27m, alertname: CpuwardenIsolationGap}

  - name: affinity_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="affinity_drift", severity="warning", id="1", cpus="1-7", namespace="shop", pod="web-0", container="app", resource="inherited_mask"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenAffinityDrift}
      - eval_time: 10m
        alertname: CpuwardenAffinityDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: affinity_drift, severity: warning, id: "1", namespace: shop, pod: web-0, container: app, resource: inherited_mask}
            exp_annotations:
              summary: A container's threads use few of its CPUs.
              description: >-
                The threads of pod shop/web-0 on a are crowded together, while other CPUs of their cpuset are free.
              runbook_url: docs/runbooks.md#cpuwardenaffinitydrift
      - {eval_time: 27m, alertname: CpuwardenAffinityDrift}

  - name: pinned_throttled, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="pinned_throttled", severity="warning", id="1", cpus="2-3", namespace="ran", pod="du-0", container="l1", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenPinnedThrottled}
      - eval_time: 10m
        alertname: CpuwardenPinnedThrottled
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: pinned_throttled, severity: warning, id: "1", namespace: ran, pod: du-0, container: l1, resource: cpu}
            exp_annotations:
              summary: A pinned container is being throttled.
              description: >-
                Pod ran/du-0 on a is throttled on its exclusive CPUs 2-3.
              runbook_url: docs/runbooks.md#cpuwardenpinnedthrottled
      - {eval_time: 27m, alertname: CpuwardenPinnedThrottled}

  - name: cgroup_orphaned, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cgroup_orphaned", severity="warning", id="1", cpus="2-3", namespace="ran", pod="du-0", object="/kubepods/pod1f"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cgroup_orphaned", severity="warning", id="2", object="/kubepods/pod2e"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenCgroupOrphaned}
      - eval_time: 15m
        alertname: CpuwardenCgroupOrphaned
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cgroup_orphaned, severity: warning, id: "1", namespace: ran, pod: du-0, object: "/kubepods/pod1f"}
            exp_annotations:
              summary: A pod cgroup has no pod.
              description: >-
                Cgroup /kubepods/pod1f on a, of pod ran/du-0, has no pod in the API. It is pinned to
                CPUs 2-3.
              runbook_url: docs/runbooks.md#cpuwardencgrouporphaned
          - exp_labels: {job: cpuwarden, node: a, kind: cgroup_orphaned, severity: warning, id: "2", object: "/kubepods/pod2e"}
            exp_annotations:
              summary: A pod cgroup has no pod.
              description: >-
                Cgroup /kubepods/pod2e on a has no pod in the API.
              runbook_url: docs/runbooks.md#cpuwardencgrouporphaned
      - {eval_time: 27m, alertname: CpuwardenCgroupOrphaned}

  - name: checkpoint_invalid, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="checkpoint_invalid", severity="warning", id="1", ledger="kubelet_cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenCheckpointInvalid}
      - eval_time: 5m
        alertname: CpuwardenCheckpointInvalid
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: checkpoint_invalid, severity: warning, id: "1", ledger: kubelet_cpu}
            exp_annotations:
              summary: The kubelet would not start again.
              description: >-
                The kubelet on a would refuse its kubelet_cpu checkpoint. Do not restart it or
                reboot the node yet.
              runbook_url: docs/runbooks.md#cpuwardencheckpointinvalid
      - {eval_time: 27m, alertname: CpuwardenCheckpointInvalid}

  - name: kubelet_down, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="kubelet_down", severity="warning", id="1"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenKubeletDown}
      - eval_time: 5m
        alertname: CpuwardenKubeletDown
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: kubelet_down, severity: warning, id: "1"}
            exp_annotations:
              summary: The kubelet is not running.
              description: >-
                The kubelet on a is down. Its pods keep running, but none starts or ends, and
                kubectl exec does not work there.
              runbook_url: docs/runbooks.md#cpuwardenkubeletdown
      - {eval_time: 27m, alertname: CpuwardenKubeletDown}

  - name: cpuset_drift of a cgroup above the containers
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpuset_drift", severity="warning", id="1", ledger="kubelet_cpu", cpus="7", object="/kubepods.slice", resource="cpus"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 10m
        alertname: CpuwardenCpusetDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpuset_drift, severity: warning, id: "1", ledger: kubelet_cpu, object: /kubepods.slice, resource: cpus}
            exp_annotations:
              summary: An unpinned container's cpuset is not the shared pool.
              description: >-
                Cgroup /kubepods.slice on a differs from the shared pool by CPUs 7.
              runbook_url: docs/runbooks.md#cpuwardencpusetdrift

  - name: memory_leaked, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="memory_leaked", severity="warning", id="1", namespace="ran", pod="du-0", ledger="kubelet_memory", numa_node="1", resource="memory"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="memory_leaked", severity="info", id="9"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenMemoryLeaked}
      - eval_time: 10m
        alertname: CpuwardenMemoryLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: memory_leaked, severity: warning, id: "1", namespace: ran, pod: du-0, ledger: kubelet_memory, numa_node: "1", resource: memory}
            exp_annotations:
              summary: NUMA memory is held for a pod that is gone.
              description: >-
                NUMA node 1 of a still holds memory for pod ran/du-0, which is gone.
              runbook_url: docs/runbooks.md#cpuwardenmemoryleaked
      - {eval_time: 27m, alertname: CpuwardenMemoryLeaked}

  - name: memory_misplaced, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="memory_misplaced", severity="warning", id="1", namespace="ran", pod="du-0", container="l1", numa_node="1", resource="memory"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenMemoryMisplaced}
      - eval_time: 15m
        alertname: CpuwardenMemoryMisplaced
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: memory_misplaced, severity: warning, id: "1", namespace: ran, pod: du-0, container: l1, numa_node: "1", resource: memory}
            exp_annotations:
              summary: A pinned container's memory is on another NUMA node.
              description: >-
                Container l1 of pod ran/du-0 on a has over a tenth of its memory off NUMA node 1.
              runbook_url: docs/runbooks.md#cpuwardenmemorymisplaced
      - {eval_time: 27m, alertname: CpuwardenMemoryMisplaced}

  - name: hugepages_drift, warning
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="hugepages_drift", severity="warning", id="1", namespace="ran", pod="du-0", object="/kubepods", resource="hugepages-1Gi"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="hugepages_drift", severity="warning", id="2", ledger="kubelet_memory", numa_node="0", resource="hugepages-1Gi"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenHugepagesDrift}
      - eval_time: 5m
        alertname: CpuwardenHugepagesDrift
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: hugepages_drift, severity: warning, id: "1", namespace: ran, pod: du-0, object: "/kubepods", resource: hugepages-1Gi}
            exp_annotations:
              summary: Promised hugepages are not there.
              description: >-
                On a, the limit of cgroup /kubepods allows less hugepages-1Gi than was granted to
                pod ran/du-0.
              runbook_url: docs/runbooks.md#cpuwardenhugepagesdrift
          - exp_labels: {job: cpuwarden, node: a, kind: hugepages_drift, severity: warning, id: "2", ledger: kubelet_memory, numa_node: "0", resource: hugepages-1Gi}
            exp_annotations:
              summary: Promised hugepages are not there.
              description: >-
                On a, NUMA node 0 has less hugepages-1Gi free than the kubelet thinks.
              runbook_url: docs/runbooks.md#cpuwardenhugepagesdrift
      - {eval_time: 27m, alertname: CpuwardenHugepagesDrift}

  - name: ip_leaked, once a node
    interval: 1m
    input_series:
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="ip_leaked", severity="warning"}'
        values: 40x20 0x10
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenIpLeaked}
      - eval_time: 15m
        alertname: CpuwardenIpLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: ip_leaked, severity: warning}
            exp_annotations:
              summary: Pod addresses are held for sandboxes that are gone.
              description: >-
                Leaked host-local addresses on a: 40. New pods fail once a range is full.
              runbook_url: docs/runbooks.md#cpuwardenipleaked
      - {eval_time: 27m, alertname: CpuwardenIpLeaked}

  - name: label_stale, once a node
    interval: 1m
    input_series:
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="label_stale", severity="warning"}'
        values: 40x20 0x10
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenLabelStale}
      - eval_time: 15m
        alertname: CpuwardenLabelStale
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: label_stale, severity: warning}
            exp_annotations:
              summary: KubeVirt labels claim what the node lacks.
              description: >-
                Stale KubeVirt labels on a: 40. A virtual machine that they attract may not start.
              runbook_url: docs/runbooks.md#cpuwardenlabelstale
      - {eval_time: 27m, alertname: CpuwardenLabelStale}

  - name: new CPUs neither restart the wait nor make a second alert
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="kubelet_cpu", namespace="ran", pod="du-0", cpus="2"}'
        values: 1x5 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="kubelet_cpu", namespace="ran", pod="du-0", cpus="2-3"}'
        values: _x6 1x20
    alert_rule_test:
      - eval_time: 10m
        alertname: CpuwardenCoreLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: >-
                CPUs 2-3 on a are still held in kubelet_cpu for pod ran/du-0, and have no live
                owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked

  - name: the old CPUs linger when Prometheus restarts, and the new ones win
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="kubelet_cpu", namespace="ran", pod="du-0", cpus="2"}'
        values: 1x11
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="kubelet_cpu", namespace="ran", pod="du-0", cpus="2-3"}'
        values: _x12 1x20
    alert_rule_test:
      - eval_time: 13m
        alertname: CpuwardenCoreLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: >-
                CPUs 2-3 on a are still held in kubelet_cpu for pod ran/du-0, and have no live
                owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked

  - name: an alert outlasts a restart of the agent
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_leaked", severity="warning", id="1", ledger="kubelet_cpu", namespace="ran", pod="du-0", cpus="2-3"}'
        values: 1x11 stale _x2 1x10
    alert_rule_test:
      - eval_time: 14m
        alertname: CpuwardenCoreLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: >-
                CPUs 2-3 on a are still held in kubelet_cpu for pod ran/du-0, and have no live
                owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked
      - eval_time: 16m
        alertname: CpuwardenCoreLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_leaked, severity: warning, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0}
            exp_annotations:
              summary: CPUs are held for a pod that is gone.
              description: >-
                CPUs 2-3 on a are still held in kubelet_cpu for pod ran/du-0, and have no live
                owner.
              runbook_url: docs/runbooks.md#cpuwardencoreleaked

  - name: a blip does not page
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_conflict", severity="critical", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0"}'
        values: 1 1 stale
    alert_rule_test:
      - {eval_time: 2m, alertname: CpuwardenCoreConflict}
      - {eval_time: 4m, alertname: CpuwardenCoreConflict}

  - name: one id on two nodes is two alerts, with or without the name of the pod
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_conflict", severity="critical", id="1", ledger="kubelet_cpu", cpus="2-3", namespace="ran", pod="du-0"}'
        values: 1x5
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="b", kind="core_conflict", severity="critical", id="1", ledger="kubelet_cpu", cpus="2-3"}'
        values: 1x5
    alert_rule_test:
      - eval_time: 2m
        alertname: CpuwardenCoreConflict
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: core_conflict, severity: critical, id: "1", ledger: kubelet_cpu, namespace: ran, pod: du-0}
            exp_annotations:
              summary: A pinned pod shares its CPUs.
              description: >-
                CPUs 2-3 on a belong to pod ran/du-0, and also to another pod or pool.
              runbook_url: docs/runbooks.md#cpuwardencoreconflict
          - exp_labels: {job: cpuwarden, node: b, kind: core_conflict, severity: critical, id: "1", ledger: kubelet_cpu}
            exp_annotations:
              summary: A pinned pod shares its CPUs.
              description: >-
                CPUs 2-3 on b belong to pod (unnamed), and also to another pod or pool.
              runbook_url: docs/runbooks.md#cpuwardencoreconflict

  - name: past the cap, the rest alert by kind and keep their severity
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info_omitted{job="cpuwarden", node="a"}'
        values: 61x20 0x10
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="cpuset_drift", severity="critical"}'
        values: 3x30
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="cpuset_drift", severity="critical", id="1"}'
        values: 1x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="core_conflict", severity="critical"}'
        values: 1x30
      - series: 'cpuwarden_finding_info{job="cpuwarden", node="a", kind="core_conflict", severity="critical", id="2"}'
        values: 1x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="pinned_throttled", severity="warning"}'
        values: 3x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="ip_leaked", severity="warning"}'
        values: 56x30
    alert_rule_test:
      - {eval_time: 1m, alertname: CpuwardenFindingsUnlisted}
      - eval_time: 2m
        alertname: CpuwardenFindingsUnlisted
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpuset_drift, severity: critical}
            exp_annotations:
              summary: A node has more findings than it can list.
              description: >-
                Findings of kind cpuset_drift on a that have no alert of their own: 2.
              runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted
      - eval_time: 10m
        alertname: CpuwardenFindingsUnlisted
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, kind: cpuset_drift, severity: critical}
            exp_annotations:
              summary: A node has more findings than it can list.
              description: >-
                Findings of kind cpuset_drift on a that have no alert of their own: 2.
              runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted
          - exp_labels: {job: cpuwarden, node: a, kind: pinned_throttled, severity: warning}
            exp_annotations:
              summary: A node has more findings than it can list.
              description: >-
                Findings of kind pinned_throttled on a that have no alert of their own: 3.
              runbook_url: docs/runbooks.md#cpuwardenfindingsunlisted
      - {eval_time: 27m, alertname: CpuwardenFindingsUnlisted}
