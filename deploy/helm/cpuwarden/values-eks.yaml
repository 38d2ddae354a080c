# For Amazon Linux 2023.
host:
  folders:
  - /var/log/containers
  - /var/lib/cni
  - /etc/systemd/system
  - /usr/lib/systemd/system
  existingFolders: [/run/systemd/system, /etc/eks/kubelet, /etc/kubernetes/kubelet]
