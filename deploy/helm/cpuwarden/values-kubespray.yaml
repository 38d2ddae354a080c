host:
  folders:
  - /var/log/containers
  - /var/lib/cni
  - /etc/systemd/system
  - /usr/lib/systemd/system
  existingFolders: [/run/systemd/system]
  # Single files, because /etc/kubernetes also holds the cluster's keys.
  files: [/etc/kubernetes/kubelet.env, /etc/kubernetes/kubelet-config.yaml]
