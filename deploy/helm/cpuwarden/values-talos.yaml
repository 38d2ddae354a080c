# Talos has no systemd, and nothing can be created under its /etc or /usr.
host:
  # Add what machine.kubelet.extraArgs holds, since the agent can't see it.
  kubeletFlags: --config=/etc/kubernetes/kubelet.yaml
  folders:
  - /var/log/containers
  - /var/lib/cni
  files: [/etc/kubernetes/kubelet.yaml]
