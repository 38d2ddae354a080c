# The cluster audit, with replicas x and y.
rule_files: [../../deploy/helm/cpuwarden/rules/cluster.yaml]
evaluation_interval: 1m

tests:
  - name: quota_leaked
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenQuotaLeaked}
      - eval_time: 15m
        alertname: CpuwardenQuotaLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                ElasticQuota/team/batch shows more cpu in use than its pods add up to, so pods may
                be refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked
      - {eval_time: 32m, alertname: CpuwardenQuotaLeaked}

  - name: quota_undercounted
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_undercounted", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_undercounted", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenQuotaUndercounted}
      - eval_time: 15m
        alertname: CpuwardenQuotaUndercounted
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_undercounted, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: cpu}
            exp_annotations:
              summary: A quota misses some of its pods.
              description: >-
                ElasticQuota/team/batch shows less cpu in use than its pods add up to, so pods may
                be let in past it.
              runbook_url: docs/runbooks.md#cpuwardenquotaundercounted
      - {eval_time: 32m, alertname: CpuwardenQuotaUndercounted}

  - name: quota_held_idle, in either ledger
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_held_idle", severity="warning", id="1", ledger="kueue", namespace="team", object="Workload/team/train"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_held_idle", severity="warning", id="1", ledger="kueue", namespace="team", object="Workload/team/train"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_held_idle", severity="warning", id="2", ledger="volcano", namespace="team", object="PodGroup/team/sim"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenQuotaHeldIdle}
      - eval_time: 5m
        alertname: CpuwardenQuotaHeldIdle
        exp_alerts: &idle
          - exp_labels: {job: cpuwarden-cluster, kind: quota_held_idle, severity: warning, id: "1", ledger: kueue, namespace: team, object: Workload/team/train}
            exp_annotations:
              summary: A job holds quota, and has no pods.
              description: >-
                Workload/team/train reserves quota in kueue and runs nothing, so other jobs may
                wait for room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaheldidle
          - exp_labels: {job: cpuwarden-cluster, kind: quota_held_idle, severity: warning, id: "2", ledger: volcano, namespace: team, object: PodGroup/team/sim}
            exp_annotations:
              summary: A job holds quota, and has no pods.
              description: >-
                PodGroup/team/sim reserves quota in volcano and runs nothing, so other jobs may
                wait for room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaheldidle
      # A restarted replica would have found them again by now.
      - {eval_time: 38m, alertname: CpuwardenQuotaHeldIdle, exp_alerts: *idle}
      - {eval_time: 42m, alertname: CpuwardenQuotaHeldIdle}

  - name: ip_leaked, once a pool
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="ip_leaked", severity="warning", id="1", ledger="whereabouts", namespace="ran", pod="du-0", object="IPPool/kube-system/data"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="ip_leaked", severity="warning", id="1", ledger="whereabouts", namespace="ran", pod="du-0", object="IPPool/kube-system/data"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="ip_leaked", severity="warning", id="2", ledger="whereabouts", namespace="core", pod="upf-0", object="IPPool/kube-system/data"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenPoolAddressesLeaked}
      - eval_time: 15m
        alertname: CpuwardenPoolAddressesLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: ip_leaked, severity: warning, ledger: whereabouts, object: IPPool/kube-system/data}
            exp_annotations:
              summary: A Whereabouts pool holds addresses for pods that are gone.
              description: >-
                Leaked addresses in IPPool/kube-system/data: 2. New pods fail once its range is full.
              runbook_url: docs/runbooks.md#cpuwardenpooladdressesleaked
      - {eval_time: 32m, alertname: CpuwardenPoolAddressesLeaked}

  - name: a queue of Kueue or Volcano is in no namespace
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="kueue", object="ClusterQueue/main", resource="cpu"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="2", ledger="volcano", object="Queue/batch", resource="cpu"}'
        values: 1x20 stale
    alert_rule_test:
      - eval_time: 15m
        alertname: CpuwardenQuotaLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "1", ledger: kueue, object: ClusterQueue/main, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                ClusterQueue/main shows more cpu in use than its pods add up to, so pods may be
                refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "2", ledger: volcano, object: Queue/batch, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                Queue/batch shows more cpu in use than its pods add up to, so pods may be
                refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked

  - name: quota_runtime_stale
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_runtime_stale", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="memory"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_runtime_stale", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="memory"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_runtime_stale", severity="info", id="9"}'
        values: 1x40
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenQuotaRuntimeStale}
      - eval_time: 15m
        alertname: CpuwardenQuotaRuntimeStale
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_runtime_stale, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: memory}
            exp_annotations:
              summary: A Koordinator quota's runtime is out of date.
              description: >-
                The published memory runtime of ElasticQuota/team/batch is not what the tree now
                gives it, and pods are affected.
              runbook_url: docs/runbooks.md#cpuwardenquotaruntimestale
      - {eval_time: 32m, alertname: CpuwardenQuotaRuntimeStale}

  - name: quota_overused
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_overused", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="memory"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_overused", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="memory"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenQuotaOverused}
      - eval_time: 15m
        alertname: CpuwardenQuotaOverused
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_overused, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: memory}
            exp_annotations:
              summary: A Koordinator quota uses more than its share.
              description: >-
                ElasticQuota/team/batch uses more memory than its rightful runtime.
              runbook_url: docs/runbooks.md#cpuwardenquotaoverused
      - {eval_time: 32m, alertname: CpuwardenQuotaOverused}

  - name: quota_tree_broken
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_tree_broken", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_tree_broken", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenQuotaTreeBroken}
      - eval_time: 15m
        alertname: CpuwardenQuotaTreeBroken
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_tree_broken, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch}
            exp_annotations:
              summary: A Koordinator quota has no place in the tree.
              description: >-
                ElasticQuota/team/batch is in a cycle, lacks its parent or shares its name.
              runbook_url: docs/runbooks.md#cpuwardenquotatreebroken
      - {eval_time: 32m, alertname: CpuwardenQuotaTreeBroken}

  - name: hpa_runaway
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="hpa_runaway", severity="warning", id="1", namespace="team", object="HorizontalPodAutoscaler/team/web"}'
        values: 1x20 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="hpa_runaway", severity="warning", id="1", namespace="team", object="HorizontalPodAutoscaler/team/web"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CpuwardenHpaRunaway}
      - eval_time: 2m
        alertname: CpuwardenHpaRunaway
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: hpa_runaway, severity: warning, id: "1", namespace: team, object: HorizontalPodAutoscaler/team/web}
            exp_annotations:
              summary: An autoscaler feeds on a rollout.
              description: >-
                HorizontalPodAutoscaler/team/web keeps raising its Deployment to the rollout's
                surge, with no metric above target.
              runbook_url: docs/runbooks.md#cpuwardenhparunaway
      - {eval_time: 32m, alertname: CpuwardenHpaRunaway}

  - name: a change of replica does not restart the wait
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x9 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: _x8 1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: CpuwardenQuotaLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                ElasticQuota/team/batch shows more cpu in use than its pods add up to, so pods may
                be refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked

  - name: an alert outlasts a restart of the only replica
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x16 stale
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: _x25 1x10
    alert_rule_test:
      - eval_time: 24m
        alertname: CpuwardenQuotaLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                ElasticQuota/team/batch shows more cpu in use than its pods add up to, so pods may
                be refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked
      - eval_time: 30m
        alertname: CpuwardenQuotaLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                ElasticQuota/team/batch shows more cpu in use than its pods add up to, so pods may
                be refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked

  - name: a blind replica yields to one that sees
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x20
      - series: 'cpuwarden_check_up{job="cpuwarden-cluster", instance="x", kind="quota_leaked"}'
        values: 0x20
      - series: 'cpuwarden_check_up{job="cpuwarden-cluster", instance="y", kind="quota_leaked"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 20m, alertname: CpuwardenQuotaLeaked}

  - name: a finding stays while every replica is blind
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x20
      - series: 'cpuwarden_check_up{job="cpuwarden-cluster", instance="x", kind="quota_leaked"}'
        values: 0x20
      - series: 'cpuwarden_check_up{job="cpuwarden-cluster", instance="y", kind="quota_leaked"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: CpuwardenQuotaLeaked
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, kind: quota_leaked, severity: warning, id: "1", ledger: elastic_quota, namespace: team, object: ElasticQuota/team/batch, resource: cpu}
            exp_annotations:
              summary: A quota is charged for pods that are gone.
              description: >-
                ElasticQuota/team/batch shows more cpu in use than its pods add up to, so pods may
                be refused room that is free.
              runbook_url: docs/runbooks.md#cpuwardenquotaleaked

  - name: past the cap
    interval: 1m
    input_series:
      - series: 'cpuwarden_finding_info_omitted{job="cpuwarden-cluster", instance="x"}'
        values: 4x20 0x20
      - series: 'cpuwarden_findings{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning"}'
        values: 5x40
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="x", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x40
      - series: 'cpuwarden_finding_info_omitted{job="cpuwarden-cluster", instance="y"}'
        values: 4x20 0x20
      - series: 'cpuwarden_findings{job="cpuwarden-cluster", instance="y", kind="quota_leaked", severity="warning"}'
        values: 5x40
      - series: 'cpuwarden_finding_info{job="cpuwarden-cluster", instance="y", kind="quota_leaked", severity="warning", id="1", ledger="elastic_quota", namespace="team", object="ElasticQuota/team/batch", resource="cpu"}'
        values: 1x40
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenClusterFindingsUnlisted}
      - eval_time: 15m
        alertname: CpuwardenClusterFindingsUnlisted
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, severity: warning, kind: quota_leaked}
            exp_annotations:
              summary: The cluster has more findings than can be listed.
              description: >-
                Findings of kind quota_leaked that have no alert of their own: 4.
              runbook_url: docs/runbooks.md#cpuwardenclusterfindingsunlisted
      - {eval_time: 32m, alertname: CpuwardenClusterFindingsUnlisted}

  - name: one replica that is up is enough
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden-cluster", instance="x"}'
        values: 0x30
      - series: 'up{job="cpuwarden-cluster", instance="y"}'
        values: 0x20 1x10
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenClusterDown}
      - eval_time: 15m
        alertname: CpuwardenClusterDown
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, severity: warning}
            exp_annotations:
              summary: No replica of the cluster audit answers.
              description: >-
                No target of the job cpuwarden-cluster is up, so quotas and autoscalers are not
                watched.
              runbook_url: docs/runbooks.md#cpuwardenclusterdown
      - {eval_time: 27m, alertname: CpuwardenClusterDown}

  - name: no target at all
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 15m
        alertname: CpuwardenClusterDown
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, severity: warning}
            exp_annotations:
              summary: No replica of the cluster audit answers.
              description: >-
                No target of the job cpuwarden-cluster is up, so quotas and autoscalers are not
                watched.
              runbook_url: docs/runbooks.md#cpuwardenclusterdown

  - name: one replica that audits is enough
    interval: 1m
    input_series:
      - series: 'up{job="cpuwarden-cluster", instance="x"}'
        values: 1x30
      - series: 'up{job="cpuwarden-cluster", instance="y"}'
        values: 1x30
      - series: 'cpuwarden_last_audit_timestamp_seconds{job="cpuwarden-cluster", instance="y"}'
        values: 5x20 1260+60x10
    alert_rule_test:
      - {eval_time: 14m, alertname: CpuwardenClusterStuck}
      - eval_time: 15m
        alertname: CpuwardenClusterStuck
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, severity: warning}
            exp_annotations:
              summary: The cluster audit has stopped.
              description: >-
                The cluster audit answers, but no replica finishes an audit.
              runbook_url: docs/runbooks.md#cpuwardenclusterstuck
      - {eval_time: 27m, alertname: CpuwardenClusterStuck}

  - name: one replica that sees is enough, and an absent type is no fault
    interval: 1m
    input_series:
      - series: 'cpuwarden_source_state{job="cpuwarden-cluster", instance="x", source="pods", state="error"}'
        values: 1x30
      - series: 'cpuwarden_source_state{job="cpuwarden-cluster", instance="y", source="pods", state="error"}'
        values: 1x20 0x10
      - series: 'cpuwarden_source_state{job="cpuwarden-cluster", instance="x", source="elastic_quotas", state="absent"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: CpuwardenClusterBlind}
      - eval_time: 10m
        alertname: CpuwardenClusterBlind
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, severity: warning, source: pods}
            exp_annotations:
              summary: The cluster audit cannot read a source.
              description: >-
                No replica can read pods. The checks that need it are skipped.
              runbook_url: docs/runbooks.md#cpuwardenclusterblind
      - {eval_time: 27m, alertname: CpuwardenClusterBlind}

  - name: a broken ignore file
    interval: 1m
    input_series:
      - series: 'cpuwarden_ignore_file_ok{job="cpuwarden-cluster", instance="x"}'
        values: 0x20 1x10
      - series: 'cpuwarden_ignore_file_ok{job="cpuwarden-cluster", instance="y"}'
        values: 0x20 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: CpuwardenClusterIgnoreFileBroken}
      - eval_time: 5m
        alertname: CpuwardenClusterIgnoreFileBroken
        exp_alerts:
          - exp_labels: {job: cpuwarden-cluster, severity: warning}
            exp_annotations:
              summary: The ignore file cannot be used.
              description: >-
                The cluster audit cannot use its --ignore-file. The last good rules apply, and later
                edits do not.
              runbook_url: docs/runbooks.md#cpuwardenclusterignorefilebroken
      - {eval_time: 27m, alertname: CpuwardenClusterIgnoreFileBroken}
