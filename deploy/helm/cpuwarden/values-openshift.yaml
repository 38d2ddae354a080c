openshift: true
host:
  maskFiles: [config.json, kubeconfig]  # the cluster's pull secret, and the kubelet's login
  folders:
  - /var/log/containers
  - /var/lib/cni
  - /etc/systemd/system
  - /usr/lib/systemd/system
  - /etc/openshift/kubelet.conf.d
  - /run/crio/cpu
  existingFolders: [/run/systemd/system]
  optionalFiles: [/etc/node-sizing.env]
  # With workload partitioning, add /etc/kubernetes/openshift-workload-pinning here. It must never
  # be an optional file, because its existence turns partitioning on.
  files: [/etc/kubernetes/kubelet.conf]
