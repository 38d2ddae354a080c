# An example for cpuwarden's alerts. Replace the two webhooks with your pager and your queue, or
# merge the routes and the inhibit_rules into your own file.
route:
  receiver: ticket
  # Not by node or pod: one fault on a thousand nodes is one notification. `cluster` is
  # Prometheus's external label, if you set one.
  group_by: [cluster, alertname]
  # Long enough for the other nodes to join, and for a cause to inhibit its consequences.
  group_wait: 5m
  group_interval: 30m
  repeat_interval: 24h
  routes:
    - receiver: page
      matchers: [severity = critical]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 4h

receivers:
  - name: page
    webhook_configs:
      - {url: "http://127.0.0.1:5001/page", send_resolved: true}
  - name: ticket
    webhook_configs:
      - {url: "http://127.0.0.1:5001/ticket", send_resolved: true}

# A cause hides its consequences. Nothing hides a page.
inhibit_rules:
  - source_matchers: [alertname = CpuwardenAgentsAbsent]
    target_matchers: [alertname = CpuwardenAgentMissing]
    equal: [cluster]

  # The victim's alert names the victim; these name the pod to restart.
  - source_matchers: [alertname =~ CpuwardenCpusetDrift|CpuwardenCoreConflict, severity = critical,
                      ledger =~ kubelet_cpu|dra_cpu|nri|koordinator_cpu]
    target_matchers: [alertname = CpuwardenCoreIntruded]
    equal: [cluster, node]

  # A power manager keeps tuning the CPUs that it still lists. A live pod's EPP is another matter.
  - source_matchers: [alertname = CpuwardenCoreLeaked, ledger = power_workload]
    target_matchers: [alertname =~ CpuwardenEppDrift|CpuwardenTuningDrift, pod = "", ledger != crio]
    equal: [cluster, node]

  - source_matchers: [alertname =~ CpuwardenEppContested|CpuwardenCorrectionsBlocked]
    target_matchers: [alertname = CpuwardenEppDrift, pod = ""]
    equal: [cluster, node]
  - source_matchers: [alertname = CpuwardenCorrectionsFailing, action = epp]
    target_matchers: [alertname = CpuwardenEppDrift, pod = ""]
    equal: [cluster, node]

  # A running kubelet would clear these itself.
  - source_matchers: [alertname = CpuwardenKubeletDown]
    target_matchers: [alertname =~ CpuwardenCoreLeaked|CpuwardenMemoryLeaked|CpuwardenCgroupOrphaned|CpuwardenIpLeaked,
                      ledger !~ power_workload|nri|koordinator_cpu]
    equal: [cluster, node]

  # Both come from a CPU that went online under a running kubelet.
  - source_matchers: [alertname = CpuwardenCheckpointInvalid]
    target_matchers: [alertname = CpuwardenCoreUnaccounted]
    equal: [cluster, node, ledger]

  # A malformed checkpoint is also a source in error.
  - source_matchers: [alertname = CpuwardenCheckpointInvalid, ledger = kubelet_cpu]
    target_matchers: [alertname = CpuwardenAgentBlind, source = kubelet_cpu]
    equal: [cluster, node]
  - source_matchers: [alertname = CpuwardenCheckpointInvalid, ledger = kubelet_memory]
    target_matchers: [alertname = CpuwardenAgentBlind, source = kubelet_memory]
    equal: [cluster, node]
  - source_matchers: [alertname = CpuwardenCheckpointInvalid, ledger = kubelet_dra]
    target_matchers: [alertname = CpuwardenAgentBlind, source =~ kubelet_dra|dra_cpu]
    equal: [cluster, node]

  - source_matchers: [alertname = CpuwardenCpuQuotaDrift]
    target_matchers: [alertname = CpuwardenPinnedThrottled]
    equal: [cluster, node, namespace, pod]

  # Koordinator evicts by the runtime that it publishes.
  - source_matchers: [alertname = CpuwardenQuotaRuntimeStale]
    target_matchers: [alertname = CpuwardenQuotaOverused]
    equal: [cluster, object, resource]
