# The defaults fit kubeadm. This adds the drop-ins that `systemctl edit --runtime` makes.
host:
  existingFolders: [/run/systemd/system]
