host:
  kubelet: /var/lib/k0s/kubelet
  folders:
  - /var/log/containers
  - /var/lib/cni
  - /etc/systemd/system
  - /usr/lib/systemd/system
  - /etc/sysconfig
  - /run/k0s/kubelet  # its config
  existingFolders: [/run/systemd/system]
  # Older releases keep the config in /var/lib/k0s/kubelet-config.yaml. There, add that file to
  # `files`. Never mount /var/lib/k0s itself, which holds the cluster's keys.
