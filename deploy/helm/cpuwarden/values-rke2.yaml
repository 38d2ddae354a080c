host:
  # The kubelet's keys are under /var/lib/rancher, and there is no pki folder to hide.
  maskFolders: [pods, plugins, plugins_registry, checkpoints]
  folders:
  - /var/log/containers
  - /var/lib/cni
  - /etc/systemd/system
  - /usr/lib/systemd/system
  - /usr/local/lib/systemd/system
  - /etc/default
  - /etc/sysconfig
  - /etc/rancher/rke2/config.yaml.d
  - /var/lib/rancher/rke2/agent/etc/kubelet.conf.d
  existingFolders: [/run/systemd/system]
  # Not its folder, which holds the administrator's kubeconfig. This file may hold the cluster's
  # token; the agent keeps only `kubelet-arg` and `data-dir` from it.
  optionalFiles: [/etc/rancher/rke2/config.yaml]
