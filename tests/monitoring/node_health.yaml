# The health of the node agents. In each test only node a has the fault.
rule_files: [../../deploy/helm/cpuwarden/rules/agent.yaml]
evaluation_interval: 1m

tests:
  - name: no target at all
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden", node="a"}'
        values: _x20 1x10
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenAgentsAbsent}
      - eval_time: 15m
        alertname: CpuwardenAgentsAbsent
        exp_alerts:
          - exp_labels: {job: cpuwarden, severity: warning}
            exp_annotations:
              summary: Prometheus knows of no cpuwarden agent.
              description: >-
                No target has the job cpuwarden, so no node is watched.
              runbook_url: docs/runbooks.md#cpuwardenagentsabsent
      - {eval_time: 27m, alertname: CpuwardenAgentsAbsent}

  - name: a scheduled agent is no target
    interval: 1m
    input_series:
      - series: 'kube_pod_info{node="a", created_by_kind="DaemonSet", created_by_name="prod-cpuwarden"}'
        values: 1x40
      - series: 'up{job="cpuwarden", node="a"}'
        values: _x20 1x10
      - series: 'kube_pod_info{node="scraped", created_by_kind="DaemonSet", created_by_name="cpuwarden"}'
        values: 1x40
      - series: 'up{job="cpuwarden", node="scraped"}'
        values: 1x30
      - series: 'kube_pod_info{node="off", created_by_kind="DaemonSet", created_by_name="cpuwarden"}'
        values: 1x40
      - series: 'kube_node_status_condition{node="off", condition="Ready", status="true"}'
        values: 0x30
      - series: 'kube_pod_info{node="unselected", created_by_kind="DaemonSet", created_by_name="node-exporter"}'
        values: 1x40
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenAgentMissing}
      - eval_time: 15m
        alertname: CpuwardenAgentMissing
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent is not a scrape target.
              description: >-
                An agent is scheduled on a, but Prometheus has no target for it.
              runbook_url: docs/runbooks.md#cpuwardenagentmissing
      - {eval_time: 27m, alertname: CpuwardenAgentMissing}

  - name: scrapes fail
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden", node="a"}'
        values: 0x20 1x10
      - series: 'kube_node_status_condition{node="a", condition="Ready", status="true"}'
        values: 1x30
      - series: 'up{job="cpuwarden", node="restarted"}'
        values: 0x5 1x25
      - series: 'up{job="cpuwarden", node="off"}'
        values: 0x30
      - series: 'kube_node_status_condition{node="off", condition="Ready", status="true"}'
        values: 0x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenAgentDown}
      - eval_time: 10m
        alertname: CpuwardenAgentDown
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent does not answer.
              description: >-
                The agent on a cannot be scraped, so nothing there can alert.
              runbook_url: docs/runbooks.md#cpuwardenagentdown
      - {eval_time: 27m, alertname: CpuwardenAgentDown}

  - name: scrapes fail, without kube-state-metrics
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden", node="a"}'
        values: 0x20 1x10
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenAgentDown}
      - eval_time: 10m
        alertname: CpuwardenAgentDown
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent does not answer.
              description: >-
                The agent on a cannot be scraped, so nothing there can alert.
              runbook_url: docs/runbooks.md#cpuwardenagentdown
      - {eval_time: 27m, alertname: CpuwardenAgentDown}

  - name: audits stop
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden", node="a"}'
        values: 1x30
      - series: 'cpuwarden_last_audit_timestamp_seconds{job="cpuwarden", node="a"}'
        values: 5x20 1260+60x10
      - series: 'up{job="cpuwarden", node="slow-clock"}'
        values: 1x30
      - series: 'cpuwarden_last_audit_timestamp_seconds{job="cpuwarden", node="slow-clock"}'
        values: -9000+60x30
      - series: 'up{job="cpuwarden", node="down"}'
        values: 0x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenAgentStuck}
      - eval_time: 10m
        alertname: CpuwardenAgentStuck
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent has stopped auditing.
              description: >-
                The agent on a answers, but finishes no audit. What it reports is old.
              runbook_url: docs/runbooks.md#cpuwardenagentstuck
      - {eval_time: 27m, alertname: CpuwardenAgentStuck}

  - name: the first audit never ends
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden", node="a"}'
        values: 1x30
    alert_rule_test:
      - eval_time: 10m
        alertname: CpuwardenAgentStuck
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent has stopped auditing.
              description: >-
                The agent on a answers, but finishes no audit. What it reports is old.
              runbook_url: docs/runbooks.md#cpuwardenagentstuck

  - name: a source is in error
    interval: 1m
    input_series:
      - series: 'cpuwarden_source_state{job="cpuwarden", node="a", source="pods", state="error"}'
        values: 1x20 0x10
      - series: 'cpuwarden_source_state{job="cpuwarden", node="blip", source="pods", state="error"}'
        values: 1x5 0x25
      - series: 'cpuwarden_source_state{job="cpuwarden", node="no-api", source="pods", state="absent"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenAgentBlind}
      - eval_time: 10m
        alertname: CpuwardenAgentBlind
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning, source: pods, state: error}
            exp_annotations:
              summary: A node's agent cannot read a source.
              description: >-
                The agent on a cannot read pods. The checks that need it are skipped, and nothing is
                corrected on their account.
              runbook_url: docs/runbooks.md#cpuwardenagentblind
      - {eval_time: 27m, alertname: CpuwardenAgentBlind}

  - name: a source is absent, and not by design
    interval: 1m
    input_series:
      - series: 'cpuwarden_source_state{job="cpuwarden", node="a", source="cgroups", state="absent"}'
        values: 1x20 0x10
      - series: 'cpuwarden_source_state{job="cpuwarden", node="a", source="kubelet_cpu", state="ok"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="kubelet_cpu", state="ok"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="bpf", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="pods", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="power", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="crio", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="cni", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="cpufreq", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="kubelet_memory", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="kubelet_device", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="no-kubelet", source="topology", state="ok"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="no-kubelet", source="cgroups", state="absent"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="no-kubelet", source="cgroups", state="ok"}'
        values: 0x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="no-kubelet", source="kubelet_cpu", state="absent"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenSourceMissing}
      - eval_time: 15m
        alertname: CpuwardenSourceMissing
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning, source: cgroups, state: absent}
            exp_annotations:
              summary: A node's agent does not find what every kubelet has.
              description: >-
                The agent on a finds no cgroups, and skips the checks that need it. A mount or a
                path is wrong, or the kubelet is down.
              runbook_url: docs/runbooks.md#cpuwardensourcemissing
      - {eval_time: 27m, alertname: CpuwardenSourceMissing}

  - name: BPF fails to load
    interval: 1m
    input_series:
      - series: 'cpuwarden_bpf_wanted{job="cpuwarden", node="a"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="a", source="bpf", state="absent"}'
        values: 1x20 0x10
      - series: 'cpuwarden_bpf_wanted{job="cpuwarden", node="files-only"}'
        values: 0x30
      - series: 'cpuwarden_source_state{job="cpuwarden", node="files-only", source="bpf", state="absent"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenBpfUnavailable}
      - eval_time: 15m
        alertname: CpuwardenBpfUnavailable
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent could not load its BPF programs.
              description: The agent on a runs without BPF, so it sees no CPU time and no intruder.
              runbook_url: docs/runbooks.md#cpuwardenbpfunavailable
      - {eval_time: 27m, alertname: CpuwardenBpfUnavailable}

  - name: slots keep running out
    interval: 1m
    input_series:
      - series: 'cpuwarden_bpf_overflows_total{job="cpuwarden", node="a"}'
        values: 0+1x40 40x20
      - series: 'cpuwarden_bpf_overflows_total{job="cpuwarden", node="once"}'
        values: 0 9x60
    alert_rule_test:
      - {eval_time: 30m, alertname: CpuwardenBpfSlotsFull}
      - eval_time: 31m
        alertname: CpuwardenBpfSlotsFull
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's agent has run out of BPF slots.
              description: >-
                Cgroups on a keep finding no slot, so their CPU time is unknown.
              runbook_url: docs/runbooks.md#cpuwardenbpfslotsfull
      - {eval_time: 57m, alertname: CpuwardenBpfSlotsFull}

  - name: an EPP write failed before the first scrape
    interval: 1m
    input_series:
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="a", action="epp", result="read_only"}'
        values: 2x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="epp_drift", severity="warning"}'
        values: 1x20 0x10
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="healed", action="epp", result="failed"}'
        values: 2x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="healed", kind="epp_drift", severity="warning"}'
        values: 1x5 0x25
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="dry-run", action="epp", result="dry_run"}'
        values: 2x30
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="dry-run", action="epp", result="failed"}'
        values: 0x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="dry-run", kind="epp_drift", severity="warning"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 7m, alertname: CpuwardenCorrectionsFailing}
      - eval_time: 8m
        alertname: CpuwardenCorrectionsFailing
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning, action: epp, result: read_only}
            exp_annotations:
              summary: A correction failed, and the fault is still there.
              description: >-
                Correcting epp on a ended in read_only, and the fault remains.
              runbook_url: docs/runbooks.md#cpuwardencorrectionsfailing
      - {eval_time: 27m, alertname: CpuwardenCorrectionsFailing}

  - name: a repair failed
    interval: 1m
    input_series:
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="a", action="power-workloads", result="failed"}'
        values: 2x30
      - series: 'cpuwarden_leaked_cpus{job="cpuwarden", node="a", ledger="power_workload"}'
        values: 2x20 0x10
      - series: 'cpuwarden_leaked_cpus{job="cpuwarden", node="a", ledger="kubelet_cpu"}'
        values: 2x30
    alert_rule_test:
      - {eval_time: 7m, alertname: CpuwardenCorrectionsFailing}
      - eval_time: 8m
        alertname: CpuwardenCorrectionsFailing
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning, action: power-workloads, result: failed}
            exp_annotations:
              summary: A correction failed, and the fault is still there.
              description: >-
                Correcting power-workloads on a ended in failed, and the fault remains.
              runbook_url: docs/runbooks.md#cpuwardencorrectionsfailing
      - {eval_time: 27m, alertname: CpuwardenCorrectionsFailing}

  - name: a cpuset could not be written, and a mask that is only advice
    interval: 1m
    input_series:
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="a", action="cpusets", result="read_only"}'
        values: 1x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="cpuset_drift", severity="critical"}'
        values: 1x20 0x10
      - series: 'cpuwarden_corrections_total{job="cpuwarden", node="a", action="tuning", result="failed"}'
        values: 1x30
      - series: 'cpuwarden_findings{job="cpuwarden", node="a", kind="isolation_gap", severity="info"}'
        values: 1x30
    alert_rule_test:
      - eval_time: 8m
        alertname: CpuwardenCorrectionsFailing
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning, action: cpusets, result: read_only}
            exp_annotations:
              summary: A correction failed, and the fault is still there.
              description: >-
                Correcting cpusets on a ended in read_only, and the fault remains.
              runbook_url: docs/runbooks.md#cpuwardencorrectionsfailing
      - {eval_time: 27m, alertname: CpuwardenCorrectionsFailing}

  - name: no lock or journal
    interval: 1m
    input_series:
      - series: 'cpuwarden_corrections_ready{job="cpuwarden", node="a"}'
        values: 0x20 1x10
    alert_rule_test:
      - {eval_time: 7m, alertname: CpuwardenCorrectionsBlocked}
      - eval_time: 8m
        alertname: CpuwardenCorrectionsBlocked
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: An agent that should correct can only audit.
              description: >-
                The agent on a has --correct, but lacks its lock, its journal, the API or the
                kubelet's settings.
              runbook_url: docs/runbooks.md#cpuwardencorrectionsblocked
      - {eval_time: 27m, alertname: CpuwardenCorrectionsBlocked}

  - name: a broken ignore file
    interval: 1m
    input_series:
      - series: 'cpuwarden_ignore_file_ok{job="cpuwarden", node="a"}'
        values: 0x20 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenIgnoreFileBroken}
      - eval_time: 5m
        alertname: CpuwardenIgnoreFileBroken
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: The ignore file cannot be used.
              description: >-
                The agent on a cannot use its --ignore-file. The last good rules apply, and later
                edits do not.
              runbook_url: docs/runbooks.md#cpuwardenignorefilebroken
      - {eval_time: 27m, alertname: CpuwardenIgnoreFileBroken}

  - name: the history gives way to a full disk, or cannot be written
    interval: 1m
    input_series:
      - {series: 'cpuwarden_history_files_given_up_total{job="cpuwarden", node="a"}', values: 1x90}
      - {series: 'cpuwarden_history_files_given_up_total{job="cpuwarden", node="b"}', values: 0x90}
      - {series: 'cpuwarden_history_ok{job="cpuwarden", node="b"}', values: 1x75 0x15}
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenHistoryDiskFull}
      - eval_time: 5m
        alertname: CpuwardenHistoryDiskFull
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: a, severity: warning}
            exp_annotations:
              summary: A node's history is losing records.
              description: The state folder of the agent on a is full, or cannot be written.
              runbook_url: docs/runbooks.md#cpuwardenhistorydiskfull
      - {eval_time: 70m, alertname: CpuwardenHistoryDiskFull}
      - eval_time: 85m
        alertname: CpuwardenHistoryDiskFull
        exp_alerts:
          - exp_labels: {job: cpuwarden, node: b, severity: warning}
            exp_annotations:
              summary: A node's history is losing records.
              description: The state folder of the agent on b is full, or cannot be written.
              runbook_url: docs/runbooks.md#cpuwardenhistorydiskfull
