image:
  # Where you pushed the archive that `make image` writes.
  repository: localhost/cpuwarden
  tag: ""  # the chart's appVersion
  digest: ""  # sha256:...; wins over the tag
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

agent:
  # files:   no capability. It polls, and has no CPU time or intruders.
  # bpf:     adds CAP_BPF and CAP_PERFMON. It still only observes.
  # correct: adds the right to write what `correct` turns on.
  mode: bpf
  correct:
    epp: true
    powerWorkloads: false
    cpusets: false  # this and the next mount /sys/fs/cgroup writable
    cpuQuota: false
    addresses: false  # mounts /var/lib/cni/networks writable
    tuning: false  # mounts /proc/irq and /sys/devices writable, and adds CAP_NET_ADMIN for RPS
    dryRun: false  # log and count; no right to write is granted
    onlyFix: false  # grant the rights for `cpuwarden fix`, and correct nothing unasked
  # Puts back the EPP and the masks that an earlier `correct` mode changed, before the agent starts.
  revert: false
  # With `revert`: also undoes repairs of cpusets and quotas, which puts their faults back.
  revertRepairs: false
  # With `revert`: then removes the host's state folder, for which it mounts the folder above.
  removeState: false
  # Wanted EPP by pool: performance, balance_performance, balance_power or power.
  epp:
    exclusive: ""
    shared: ""
    reserved: ""
    annotationNamespaces: []
  stalls:
    enabled: true  # needs BPF
    threshold: ""  # a stall this long gets a record of its own; 100us if empty
    budget: ""  # the longest stall that a pinned pod tolerates, unless it has cpuwarden.dev/max-stall
  historySize: ""  # in the host's state folder; 32Mi if empty
  events: true
  # Keeps the Node's condition CpuwardenCritical. The agent may then patch any Node's status.
  nodeCondition: false
  extraArgs: []
  # Lets affinity_drift see threads, and names a task that has held its CPU since before the agent
  # started. It also shows the agent other pods' processes, and through /proc the files of some.
  hostPID: false
  # The CPU request must stay under 1, or the kubelet could pin the agent.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  affinity: {}
  # Empty for the chart's own class, which is evicted late and never preempts a workload.
  priorityClassName: ""
  maxUnavailable: 10%
  podLabels: {}
  podAnnotations: {}
  seccompProfile: {type: RuntimeDefault}
  # Where SELinux enforces, a container can't read the host's files or load BPF otherwise.
  seLinuxOptions: {type: spc_t}

# What the agent mounts besides sysfs, cgroupfs and a few files of /proc. All but `state` are
# read-only. These fit kubeadm; each distribution has its own values-NAME.yaml.
host:
  kubelet: /var/lib/kubelet  # its --root-dir
  # The kubelet's command line, where no systemd unit shows it.
  kubeletFlags: ""
  # Hidden inside the kubelet's folder. Each must exist on every node, or the pod does not start.
  maskFolders: [pods, pki, plugins, plugins_registry, checkpoints]
  maskFiles: []
  # Made, empty, on a node that lacks them. That fails on a read-only file system.
  folders:
  - /var/log/containers  # links that name containers; the logs are not mounted
  - /var/lib/cni
  # The kubelet's unit, flags and drop-ins.
  - /etc/default
  - /etc/sysconfig
  - /etc/systemd/system
  - /usr/lib/systemd/system
  - /etc/kubernetes/kubelet.conf.d
  extraFolders: []
  optionalFiles: []  # made, empty, in the same way
  # Each of these must exist.
  existingFolders: []
  files: []
  # Open findings, the history, the running kubelet's settings and the journal of writes.
  state: /var/lib/cpuwarden

cluster:
  enabled: true
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 512Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

# Other owners of CPUs and keepers of quota; see docs/neighbours.md. One that is off gets no mount
# and no right. One that is on may be installed later.
neighbours:
  # Each mounts a folder read-only, and makes it on a node that lacks it.
  draCpu: false  # /var/run/cdi
  nri: false  # /var/lib/nri-resource-policy, whose cache holds every container's environment
  # Each lets `cluster` list and watch that project's objects.
  kueue: false
  volcano: false
  whereabouts: false
  # Kubernetes' own ResourceClaims and DeviceClasses, which are listed only if a ResourceQuota may
  # be charged for them. With this off, such a charge looks like a leak.
  resourceClaims: true
  # Koordinator needs no mount and no further right. These are koord-scheduler's settings: true,
  # false, or auto to go by its quotas.
  koordinator:
    runtimeQuota: auto  # enableRuntimeQuota
    minQuotaScale: auto  # enableMinQuotaScale
    guaranteeUsage: auto  # the gate ElasticQuotaGuaranteeUsage

# Rules that silence findings, as in an ignore file. A change restarts nothing.
ignore: []

log: {level: info, format: logfmt}

# `auto` is on where the Prometheus Operator's types are installed. With no `labels`, and one
# Prometheus in the cluster, Helm gives them the labels that this Prometheus selects by.
podMonitor:
  enabled: auto
  labels: {}
  interval: 15s
  metricRelabelings: []
rules:
  enabled: auto
  labels: {}
  alertLabels: {}  # added to every alert
  disabled: []  # names of alerts
  runbookBaseUrl: ""  # where the project's top folder can be browsed

# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: true
  namespace: ""  # the release's
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Roles for the users of `kubectl cpuwarden`; see docs/fleet.md.
reader:
  enabled: false
  subjects: []  # such as {kind: Group, name: sre}

networkPolicy:
  enabled: false
  # Who may reach the port, as NetworkPolicy peers.
  from:
  - namespaceSelector: {}
    podSelector: {matchLabels: {app.kubernetes.io/name: prometheus}}
  # The only traffic out is to the API server. With no peers, these ports are open to any address.
  apiServer:
    to: []
    ports: [443, 6443]

# Who may read the port of the agents and of `cluster`; see docs/privileges.md.
web:
  # kubernetes: other pods need a token, except for the probes.
  # local:      they get /metrics and the probes, and `kubectl cpuwarden` does not work.
  # none:       they get everything.
  auth: kubernetes
  tls: true
  # A Secret with tls.crt, tls.key and ca.crt for `serverName`. With none, each pod signs its own
  # certificate, and Prometheus does not verify it.
  tlsSecret: ""
  serverName: cpuwarden
  # Who else may get /metrics, such as {kind: ServiceAccount, name: prometheus, namespace: monitoring}.
  # The PodMonitors bring a token of their own.
  scrapers: []

# Grants the agent a SecurityContextConstraints object that allows just its mode.
openshift: false
# For rendered manifests. Helm needs the namespace before it installs.
createNamespace: false
