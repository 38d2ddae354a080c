# Rendered from the Helm chart by `make manifests`.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: cpuwarden
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
description: The cpuwarden agent is evicted late, and never preempts a workload.
value: 1000000
preemptionPolicy: Never
---
apiVersion: v1
kind: Namespace
metadata:
  name: "cpuwarden"
  labels:
    # No lower level allows a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cpuwarden
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cpuwarden-cluster
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: cluster
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cpuwarden-plugin
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: reader
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cpuwarden-scraper
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: scraper
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: cpuwarden-scraper
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: scraper
    app.kubernetes.io/version: "0.2.0"
  annotations:
    kubernetes.io/service-account.name: cpuwarden-scraper
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cpuwarden-ignore
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/version: "0.2.0"
data:
  ignore.yaml: |
    version: 1
    ignore: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cpuwarden
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [get, list, watch]
- apiGroups: [power.intel.com, power.amdepyc.com, power.openshift.io, power.cluster-power-manager.github.io]
  resources: [powerprofiles, powerworkloads, powernodestates]
  verbs: [get, list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cpuwarden-cluster
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: cluster
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [""]
  resources: [nodes, pods, resourcequotas]
  verbs: [list, watch]
- apiGroups: [scheduling.sigs.k8s.io, scheduling.x-k8s.io]
  resources: [elasticquotas]
  verbs: [list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims]
  verbs: [list, watch]
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cpuwarden-plugin
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: reader
    app.kubernetes.io/version: "0.2.0"
rules:
- nonResourceURLs: [/cpuwarden, /metrics]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cpuwarden-scraper
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: scraper
    app.kubernetes.io/version: "0.2.0"
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cpuwarden
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cpuwarden}
subjects:
- {kind: ServiceAccount, name: cpuwarden, namespace: "cpuwarden"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cpuwarden-cluster
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: cluster
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cpuwarden-cluster}
subjects:
- {kind: ServiceAccount, name: cpuwarden-cluster, namespace: "cpuwarden"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cpuwarden-plugin
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: reader
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cpuwarden-plugin}
subjects:
- {kind: ServiceAccount, name: cpuwarden-plugin, namespace: "cpuwarden"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cpuwarden-scraper
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: scraper
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cpuwarden-scraper}
subjects:
- {kind: ServiceAccount, name: cpuwarden-scraper, namespace: "cpuwarden"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cpuwarden
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: agent
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cpuwarden
      app.kubernetes.io/instance: "cpuwarden"
      app.kubernetes.io/component: agent
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # Never two on a node: they would both attach BPF, and only one could hold the lock.
      maxSurge: 0
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/instance: cpuwarden
        app.kubernetes.io/name: cpuwarden
        app.kubernetes.io/version: 0.2.0
      annotations:
        cpuwarden.dev/reader: cpuwarden-plugin
        cpuwarden.dev/scheme: https
        kubectl.kubernetes.io/default-container: cpuwarden
    spec:
      serviceAccountName: cpuwarden
      priorityClassName: "cpuwarden"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      securityContext:
        seLinuxOptions:
          type: spc_t
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: cpuwarden
        image: "localhost/cpuwarden:0.2.0"
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --web.listen-address=:10190
        - --web.auth=kubernetes
        - --web.self-signed
        - --ignore-file=/etc/cpuwarden/ignore.yaml
        - --log.level=info
        - --log.format=logfmt
        - --bpf=auto
        - --events=on
        env:
        - {name: CPUWARDEN_ROOTFS, value: /host}
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - {name: CPUWARDEN_POD, value: "cpuwarden/$(POD_NAME)"}
        ports:
        - {name: metrics, containerPort: 10190}
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 48Mi
        securityContext:
          # Only root may read the kubelet's checkpoints.
          runAsUser: 0
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
            add: [BPF, PERFMON]
        volumeMounts:
        - {name: ignore, mountPath: /etc/cpuwarden, readOnly: true}
        - {name: state, mountPath: /var/lib/cpuwarden}
        - {name: default-e6e0db, mountPath: "/host/etc/default", readOnly: true}
        - {name: kubelet-conf-d-81db50, mountPath: "/host/etc/kubernetes/kubelet.conf.d", readOnly: true}
        - {name: sysconfig-f6a305, mountPath: "/host/etc/sysconfig", readOnly: true}
        - {name: system-822eaa, mountPath: "/host/etc/systemd/system", readOnly: true}
        - {name: status-e7a7e1, mountPath: "/host/proc/1/status", readOnly: true}
        - {name: cgroups-e774e6, mountPath: "/host/proc/cgroups", readOnly: true}
        - {name: cmdline-e8ef96, mountPath: "/host/proc/cmdline", readOnly: true}
        - {name: cpuinfo-cfd086, mountPath: "/host/proc/cpuinfo", readOnly: true}
        - {name: interrupts-9174d3, mountPath: "/host/proc/interrupts", readOnly: true}
        - {name: irq-2d7eec, mountPath: "/host/proc/irq", readOnly: true}
        - {name: stat-9c9e03, mountPath: "/host/proc/stat", readOnly: true}
        - {name: boot-id-1c3cdf, mountPath: "/host/proc/sys/kernel/random/boot_id", readOnly: true}
        - {name: sched-rt-runtime-us-d2394b, mountPath: "/host/proc/sys/kernel/sched_rt_runtime_us", readOnly: true}
        - {name: uptime-4e96d4, mountPath: "/host/proc/uptime", readOnly: true}
        - {name: bus-ee6558, mountPath: "/host/sys/bus", readOnly: true}
        - {name: net-c68c08, mountPath: "/host/sys/class/net", readOnly: true}
        - {name: devices-99e9f3, mountPath: "/host/sys/devices", readOnly: true}
        - {name: irq-9636bb, mountPath: "/host/sys/kernel/irq", readOnly: true}
        - {name: system-b656e1, mountPath: "/host/usr/lib/systemd/system", readOnly: true}
        - {name: cni-50b654, mountPath: "/host/var/lib/cni", readOnly: true}
        - {name: containers-dac0fb, mountPath: "/host/var/log/containers", readOnly: true}
        - name: cgroups
          mountPath: /host/sys/fs/cgroup
          readOnly: true
          recursiveReadOnly: IfPossible
        # Without propagation this pod would keep other pods' volumes mounted after they are gone.
        - name: kubelet
          mountPath: /host/var/lib/kubelet
          readOnly: true
          mountPropagation: HostToContainer
        - {name: mask, mountPath: /host/var/lib/kubelet/pods, readOnly: true}
        - {name: mask, mountPath: /host/var/lib/kubelet/pki, readOnly: true}
        - {name: mask, mountPath: /host/var/lib/kubelet/plugins, readOnly: true}
        - {name: mask, mountPath: /host/var/lib/kubelet/plugins_registry, readOnly: true}
        - {name: mask, mountPath: /host/var/lib/kubelet/checkpoints, readOnly: true}
      volumes:
      - name: ignore
        configMap: {name: cpuwarden-ignore}
      # On the host, so that open findings keep their ages when the pod is replaced.
      - name: state
        hostPath: {path: "/var/lib/cpuwarden", type: DirectoryOrCreate}
      - name: default-e6e0db
        hostPath: {path: "/etc/default", type: DirectoryOrCreate}
      - name: kubelet-conf-d-81db50
        hostPath: {path: "/etc/kubernetes/kubelet.conf.d", type: DirectoryOrCreate}
      - name: sysconfig-f6a305
        hostPath: {path: "/etc/sysconfig", type: DirectoryOrCreate}
      - name: system-822eaa
        hostPath: {path: "/etc/systemd/system", type: DirectoryOrCreate}
      - name: status-e7a7e1
        hostPath: {path: "/proc/1/status", type: File}
      - name: cgroups-e774e6
        hostPath: {path: "/proc/cgroups", type: File}
      - name: cmdline-e8ef96
        hostPath: {path: "/proc/cmdline", type: File}
      - name: cpuinfo-cfd086
        hostPath: {path: "/proc/cpuinfo", type: File}
      - name: interrupts-9174d3
        hostPath: {path: "/proc/interrupts", type: File}
      - name: irq-2d7eec
        hostPath: {path: "/proc/irq", type: Directory}
      - name: stat-9c9e03
        hostPath: {path: "/proc/stat", type: File}
      - name: boot-id-1c3cdf
        hostPath: {path: "/proc/sys/kernel/random/boot_id", type: File}
      - name: sched-rt-runtime-us-d2394b
        hostPath: {path: "/proc/sys/kernel/sched_rt_runtime_us", type: File}
      - name: uptime-4e96d4
        hostPath: {path: "/proc/uptime", type: File}
      - name: bus-ee6558
        hostPath: {path: "/sys/bus", type: Directory}
      - name: net-c68c08
        hostPath: {path: "/sys/class/net", type: Directory}
      - name: devices-99e9f3
        hostPath: {path: "/sys/devices", type: Directory}
      - name: irq-9636bb
        hostPath: {path: "/sys/kernel/irq", type: Directory}
      - name: system-b656e1
        hostPath: {path: "/usr/lib/systemd/system", type: DirectoryOrCreate}
      - name: cni-50b654
        hostPath: {path: "/var/lib/cni", type: DirectoryOrCreate}
      - name: containers-dac0fb
        hostPath: {path: "/var/log/containers", type: DirectoryOrCreate}
      - name: cgroups
        hostPath: {path: /sys/fs/cgroup, type: Directory}
      - name: kubelet
        hostPath: {path: "/var/lib/kubelet", type: Directory}
      - name: mask
        emptyDir: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cpuwarden-cluster
  namespace: "cpuwarden"
  labels:
    app.kubernetes.io/name: cpuwarden
    app.kubernetes.io/instance: "cpuwarden"
    app.kubernetes.io/component: cluster
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: cpuwarden
      app.kubernetes.io/instance: "cpuwarden"
      app.kubernetes.io/component: cluster
  template:
    metadata:
      labels:
        app.kubernetes.io/component: cluster
        app.kubernetes.io/instance: cpuwarden
        app.kubernetes.io/name: cpuwarden
        app.kubernetes.io/version: 0.2.0
      annotations:
        cpuwarden.dev/reader: cpuwarden-plugin
        cpuwarden.dev/scheme: https
        kubectl.kubernetes.io/default-container: cpuwarden
    spec:
      serviceAccountName: cpuwarden-cluster
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: cpuwarden
            app.kubernetes.io/instance: "cpuwarden"
            app.kubernetes.io/component: cluster
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: cpuwarden
        image: "localhost/cpuwarden:0.2.0"
        imagePullPolicy: IfNotPresent
        args:
        - cluster
        - --web.listen-address=:10190
        - --web.auth=kubernetes
        - --web.self-signed
        - --ignore-file=/etc/cpuwarden/ignore.yaml
        - --log.level=info
        - --log.format=logfmt
        - --sources.disable=kueue,volcano,whereabouts
        ports:
        - {name: metrics, containerPort: 10190}
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: ignore, mountPath: /etc/cpuwarden, readOnly: true}
      volumes:
      - name: ignore
        configMap: {name: cpuwarden-ignore}
