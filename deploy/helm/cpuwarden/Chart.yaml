apiVersion: v2
name: cpuwarden
description: Checks each node's CPU ledgers against the kernel, and the cluster's quotas against its pods
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
keywords: [cpu-manager, numa, ebpf, epp, prometheus]
