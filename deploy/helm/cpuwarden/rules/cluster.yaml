# Alerts on `cpuwarden cluster`: job "cpuwarden-cluster", with any number of replicas. No alert
# names a replica. Needs Prometheus 2.42. Load this file only where that command runs.
groups:
  # keep_firing_for spans a restart of every replica: a new one waits up to six minutes before it
  # reports a finding again. For quota_held_idle it waits 15, and that alert spans them.
  - name: cpuwarden-cluster-findings
    rules:
      # A blind replica keeps its old findings, so it is not heard while another can see.
      - record: id:cpuwarden_finding_info:max
        expr: |
          max by (job, kind, severity, id, ledger, namespace, object, resource) (
            cpuwarden_finding_info{job="cpuwarden-cluster"}
            unless on (instance, kind) (
              cpuwarden_check_up{job="cpuwarden-cluster"} == 0
              and on (kind) cpuwarden_check_up{job="cpuwarden-cluster"} == 1
            )
          )

      - alert: CpuwardenQuotaLeaked
        expr: id:cpuwarden_finding_info:max{kind="quota_leaked", severity="warning"}
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: A quota is charged for pods that are gone.
          description: >-
            {{ $labels.object }} shows more {{ $labels.resource }} in use than its pods add up to,
            so pods may be refused room that is free.
          runbook_url: docs/runbooks.md#cpuwardenquotaleaked

      - alert: CpuwardenQuotaUndercounted
        expr: id:cpuwarden_finding_info:max{kind="quota_undercounted", severity="warning"}
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: A quota misses some of its pods.
          description: >-
            {{ $labels.object }} shows less {{ $labels.resource }} in use than its pods add up to,
            so pods may be let in past it.
          runbook_url: docs/runbooks.md#cpuwardenquotaundercounted

      # The finding has waited for 15 minutes already.
      - alert: CpuwardenQuotaHeldIdle
        expr: id:cpuwarden_finding_info:max{kind="quota_held_idle", severity="warning"}
        for: 5m
        keep_firing_for: 20m
        labels: {severity: warning}
        annotations:
          summary: A job holds quota, and has no pods.
          description: >-
            {{ $labels.object }} reserves quota in {{ $labels.ledger }} and runs nothing, so other
            jobs may wait for room that is free.
          runbook_url: docs/runbooks.md#cpuwardenquotaheldidle

      - alert: CpuwardenQuotaRuntimeStale
        expr: id:cpuwarden_finding_info:max{kind="quota_runtime_stale", severity="warning"}
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Koordinator quota's runtime is out of date.
          description: >-
            The published {{ $labels.resource }} runtime of {{ $labels.object }} is not what the
            tree now gives it, and pods are affected.
          runbook_url: docs/runbooks.md#cpuwardenquotaruntimestale

      - alert: CpuwardenQuotaOverused
        expr: id:cpuwarden_finding_info:max{kind="quota_overused", severity="warning"}
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Koordinator quota uses more than its share.
          description: >-
            {{ $labels.object }} uses more {{ $labels.resource }} than its rightful runtime.
          runbook_url: docs/runbooks.md#cpuwardenquotaoverused

      - alert: CpuwardenQuotaTreeBroken
        expr: id:cpuwarden_finding_info:max{kind="quota_tree_broken", severity="warning"}
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Koordinator quota has no place in the tree.
          description: >-
            {{ $labels.object }} is in a cycle, lacks its parent or shares its name.
          runbook_url: docs/runbooks.md#cpuwardenquotatreebroken

      - alert: CpuwardenHpaRunaway
        expr: id:cpuwarden_finding_info:max{kind="hpa_runaway", severity="warning"}
        for: 2m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: An autoscaler feeds on a rollout.
          description: >-
            {{ $labels.object }} keeps raising its Deployment to the rollout's surge, with no metric
            above target.
          runbook_url: docs/runbooks.md#cpuwardenhparunaway

      # These come by the dozen, so they get one alert a pool.
      - alert: CpuwardenPoolAddressesLeaked
        expr: |
          count by (job, kind, ledger, object) (
            id:cpuwarden_finding_info:max{kind="ip_leaked", severity="warning"})
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Whereabouts pool holds addresses for pods that are gone.
          description: >-
            Leaked addresses in {{ $labels.object }}: {{ $value }}. New pods fail once its range is
            full.
          runbook_url: docs/runbooks.md#cpuwardenpooladdressesleaked

      # cpuwarden_finding_info stops at 200. What it leaves out must not go unheard.
      - alert: CpuwardenClusterFindingsUnlisted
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
        labels: {severity: warning}
        annotations:
          summary: The cluster has more findings than can be listed.
          description: >-
            Findings of kind {{ $labels.kind }} that have no alert of their own: {{ $value }}.
          runbook_url: docs/runbooks.md#cpuwardenclusterfindingsunlisted

  - name: cpuwarden-cluster
    rules:
      - alert: CpuwardenClusterDown
        expr: absent(up{job="cpuwarden-cluster"} == 1)
        for: 15m
        labels: {severity: warning, job: cpuwarden-cluster}
        annotations:
          summary: No replica of the cluster audit answers.
          description: >-
            No target of the job cpuwarden-cluster is up, so quotas and autoscalers are not watched.
          runbook_url: docs/runbooks.md#cpuwardenclusterdown

      - alert: CpuwardenClusterStuck
        expr: |
          max by (job) (up{job="cpuwarden-cluster"}) == 1
          unless on (job) changes(cpuwarden_last_audit_timestamp_seconds{job="cpuwarden-cluster"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cluster audit has stopped.
          description: >-
            The cluster audit answers, but no replica finishes an audit.
          runbook_url: docs/runbooks.md#cpuwardenclusterstuck

      - alert: CpuwardenClusterBlind
        expr: |
          min by (job, source) (cpuwarden_source_state{job="cpuwarden-cluster", state="error"}) == 1
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: The cluster audit cannot read a source.
          description: >-
            No replica can read {{ $labels.source }}. The checks that need it are skipped.
          runbook_url: docs/runbooks.md#cpuwardenclusterblind

      - alert: CpuwardenClusterIgnoreFileBroken
        expr: min by (job) (cpuwarden_ignore_file_ok{job="cpuwarden-cluster"}) == 0
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: The ignore file cannot be used.
          description: >-
            The cluster audit cannot use its --ignore-file. The last good rules apply, and later
            edits do not.
          runbook_url: docs/runbooks.md#cpuwardenclusterignorefilebroken
