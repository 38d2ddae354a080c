openshift: true
# With workload partitioning this keeps the pods on the reserved CPUs. Their namespace then needs the
# annotation workload.openshift.io/allowed=management.
agent:
  podAnnotations: &management
    target.workload.openshift.io/management: '{"effect": "PreferredDuringScheduling"}'
cluster:
  podAnnotations: *management
host:
  maskFiles: [config.json, kubeconfig]  # the cluster's pull secret, and the kubelet's login
  folders:
  - /var/log/containers
  - /var/lib/cni
  - /etc/sysconfig  # irqbalance's banned CPUs
  - /etc/systemd/system
  - /usr/lib/systemd/system
  - /etc/openshift/kubelet.conf.d
  - /run/crio/cpu
  existingFolders: [/run/systemd/system]
  optionalFiles: [/etc/node-sizing.env]
  # With workload partitioning, add /etc/kubernetes/openshift-workload-pinning here. It must never
  # be an optional file, because its existence turns partitioning on.
  files: [/etc/kubernetes/kubelet.conf]
