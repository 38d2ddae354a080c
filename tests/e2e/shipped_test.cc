// The chart with its image, and the .deb with its unit, on the real node.
#include "agent/base/text.h"
#include "tests/e2e/node.h"
#include "tests/e2e/release.h"
#include "tests/support/chart.h"
#include "tests/support/monitoring.h"
#include "tests/support/release.h"

namespace cpuwarden::test {
namespace {

const std::string kPlainManifest = CPUWARDEN_SOURCE "/deploy/manifests/cpuwarden.yaml";
const std::string kNoCapability = "0000000000000000";
const std::string kBpfAndPerfmon = "000000c000000000";
const std::string kCanary = "canary-of-another-pod";
const std::string kPoller = R"(
apiVersion: v1
kind: Secret
metadata: {name: key}
stringData: {key: )" + kCanary +
                            R"(}
---
apiVersion: v1
kind: Pod
metadata: {name: dpdk}
spec:
  nodeName: worker
  terminationGracePeriodSeconds: 1
  volumes: [{name: key, secret: {secretName: key}}]
  containers:
  - name: app
    image: localhost/busybox:lab
    command: [sh, -c, "cat /key/key; echo; trap 'timeout 8 yes >/dev/null' USR1; while :; do sleep 999 & wait; done"]
    resources: {limits: {cpu: 1, memory: 64Mi}}
    volumeMounts: [{name: key, mountPath: /key}]
)";

class Shipped : public Node {
 protected:
  void TearDown() override {
    if (!IsSkipped()) {
      guest("umount -lq /etc; rm -f /etc/kubernetes/kubelet.yaml; systemctl start kubelet");
    }
    Node::TearDown();
  }

  static std::string status(const std::string& process, const std::string& field) {
    return guest(fmt::format("awk '/^{}:/ {{ print $2 }}' {}/status", field, process));
  }

  // Since the boot. The kernel measures idle time exactly, where it only samples the other columns.
  static double busy_seconds(int cpu) {
    return std::stod(guest(fmt::format(
        R"(awk 'NR == 1 {{ up = $1 }} $1 == "cpu{}" {{ printf "%.2f", up - ($5 + $6) / 100 }}' /proc/uptime /proc/stat)",
        cpu)));
  }

  static void expect_confined(const std::string& process, const std::string& capabilities) {
    EXPECT_EQ(status(process, "CapBnd"), capabilities);
    EXPECT_EQ(status(process, "NoNewPrivs"), "1");
    EXPECT_EQ(status(process, "Seccomp"), "2");
  }

  static std::string files_with_secrets(const std::string& root) {
    return guest(
        fmt::format("cd {} && grep -rlsD skip -e {} -e 'PRIVATE KEY' var/lib/kubelet var/lib/cni "
                    "var/log etc || true",
                    root, kCanary));
  }

  static CpuSet start_poller() {
    apply_yaml(kPoller);
    await_ready("dpdk");
    return cpus_of("dpdk");
  }

  static void expect_the_tools_to_work_in_the_pod() {
    const Finished doctor = Release::exec({"doctor", "--bpf", "required"});
    EXPECT_EQ(doctor.status, 0) << doctor.out << doctor.err;
    EXPECT_TRUE(mentions(Release::exec({"top", "--once"}).out, "default/dpdk"));
    EXPECT_TRUE(mentions(Release::exec({"explain", "default/dpdk"}).out, "to itself"));
    EXPECT_EQ(Release::exec({"preflight"}).status, 0);

    const Scratch copy;
    output_of({"tar", "-C", copy.root(), "-xz"}, Release::exec({"capture", "-"}).out);
    const Finished replay = run({cpuwarden_binary(), "check", "--path.rootfs", copy.root()});
    EXPECT_EQ(replay.status, 0) << replay.out << replay.err;
    EXPECT_TRUE(mentions(replay.out, "default/dpdk"));
    EXPECT_EQ(run({"grep", "-rl", kCanary, copy.root()}).out, "");
  }

  // The kubelet is away while the pod dies, so its checkpoint keeps the CPU.
  static void leak_the_poller() {
    const std::string uid = kubectl({"get", "pod", "dpdk", "-o", "jsonpath={.metadata.uid}"});
    guest(fmt::format(
        "systemctl stop kubelet; for id in $(ctr -n k8s.io containers ls -q "
        R"('labels."io.kubernetes.pod.uid"=={}'); do ctr -n k8s.io tasks kill -a -s KILL $id; done)",
        uid));
    kubectl({"delete", "pod", "dpdk", "--force", "--grace-period=0"});
  }
};

TEST_F(Shipped, TheChartRunsUnprivilegedInEachModeAndALeakReachesTheWebhook) {
  NEEDS(monitoring_obstacle().empty(), monitoring_obstacle());
  kubectl({"apply", "-f", CPUWARDEN_SOURCE "/tests/e2e/manifests/operator-crds.yaml"});
  kubectl({"wait", "--for=condition=Established", "crd", "--all"});
  apply_yaml(R"(
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main}
spec: {podMonitorSelector: {matchLabels: {release: kps}}, ruleSelector: {matchLabels: {release: kps}}}
)");

  // Files only. The secret is mounted after the agent's pod here, and before it in the next mode.
  Release release("agent: {mode: files}");
  const CpuSet pinned = start_poller();
  const std::string on_its_cpu = fmt::format(R"(cpu="{}")", pinned.str());
  expect_confined(release.process(), kNoCapability);
  EXPECT_TRUE(
      eventually([&] { return release.metric("cpu_owner_info", {on_its_cpu, "dpdk"}) == 1; }));
  EXPECT_EQ(release.metric("bpf_program_attached"), 0);
  EXPECT_EQ(release.metric("bpf_wanted"), 0);
  EXPECT_TRUE(mentions(files_with_secrets("/"), "var/lib/kubelet/pods/"));
  EXPECT_TRUE(mentions(files_with_secrets("/"), "var/lib/kubelet/pki/"));
  EXPECT_TRUE(mentions(files_with_secrets("/"), "var/log/pods/"));
  EXPECT_EQ(files_with_secrets(release.process() + "/root/host"), "");
  EXPECT_EQ(words(kubectl({"get", "podmonitors,prometheusrules", "-n", Release::kNamespace, "-l",
                           "release=kps", "-o", "name"}))
                .size(),
            3U);
  kubectl({"rollout", "status", "-n", Release::kNamespace, "deploy/warden-cpuwarden-cluster",
           "--timeout=4m"});

  // BPF, which is the default. A finding from before the upgrade keeps its age.
  const std::string cpuset = cgroup_file("dpdk", "app", "cpuset.cpus");
  guest("echo 0-7 >" + cpuset);
  const std::string since = release.await_finding("cpuset_drift")["since"].text();
  release.upgrade("cluster: {enabled: false}");
  EXPECT_EQ(release.await_finding("cpuset_drift")["since"].text(), since);
  guest(fmt::format("echo {} >{}", pinned.str(), cpuset));
  EXPECT_TRUE(eventually([&] { return findings_above_info(release.report()).empty(); }));
  expect_confined(release.process(), kBpfAndPerfmon);
  EXPECT_EQ(files_with_secrets(release.process() + "/root/host"), "");
  if (guest("stat -fc %T /sys/fs/cgroup") == "cgroup2fs") {  // on v1, pods share the host's
    EXPECT_NE(guest("readlink " + release.process() + "/ns/cgroup"),
              guest("readlink /proc/1/ns/cgroup"));
  }
  const std::string cgroup = "$(dirname " + cpuset + ")";
  const auto seconds = [&](const std::string& by) {
    return release.metric("cpu_seconds_total", {on_its_cpu, "by=\"" + by + "\""}).value_or(0);
  };
  const double busy_before = busy_seconds(*pinned.begin());
  // A scrape may be answered with an older sample, so wait for one from after this reading.
  const double idle_before = seconds("idle");
  ASSERT_TRUE(eventually([&] { return seconds("idle") > idle_before; }));
  const double booked_before = seconds("host") + seconds("owner");
  guest("kill -USR1 $(sort -n " + cgroup + "/cgroup.procs | head -n 1)");
  EXPECT_TRUE(eventually([&] { return seconds("owner") > 6; })) << release.get("/metrics").body;
  EXPECT_LT(seconds("pod"), 1);
  // The kubelet confines only containers, so the kubelet itself and containerd run on the pinned
  // CPU. Their time is bounded only by what the kernel says that the CPU spent outside its idle
  // task.
  const double booked = seconds("host") + seconds("owner") - booked_before;
  EXPECT_LE(booked, 1.02 * (busy_seconds(*pinned.begin()) - busy_before));
  EXPECT_GT(release.metric("container_cpu_seconds_total", {R"(pod="dpdk")", R"(container="app")"}),
            6);
  EXPECT_FALSE(cpus(status(release.process(), "Cpus_allowed_list")).intersects(pinned));
  for (const Document report = release.report();
       const auto& [kind, reason] : report["skipped_because"].members()) {
    EXPECT_TRUE(kind == "tuning_drift" || kind == "affinity_drift" || kind.starts_with("device_"))
        << kind << ": " << reason.text();
  }
  EXPECT_EQ(findings_above_info(release.report()), Arguments{});
  expect_the_tools_to_work_in_the_pod();

  // Correcting, with a leak on its way to the webhook. The leak needs a stopped kubelet, whose own
  // alert would inhibit it.
  const std::string epp =
      "epp: {exclusive: performance, shared: balance_performance, reserved: power}";
  release.upgrade("{cluster: {enabled: false}, agent: {mode: correct, " + epp +
                  ", extraArgs: [--checks.disable=kubelet_down]}}");
  expect_confined(release.process(), kBpfAndPerfmon);
  EXPECT_TRUE(becomes("performance", pinned));
  const Monitoring monitoring(
      {{.address = release.address(), .node = "worker", .token = Release::scraper_token()}});
  leak_the_poller();
  const LabelMap leak = {{"alertname", "CpuwardenCoreLeaked"}, {"node", "worker"}};
  const std::string description = monitoring.await_firing(leak).annotations.at("description");
  EXPECT_TRUE(mentions(description, "default/dpdk"));
  EXPECT_TRUE(mentions(description, pinned.str()));
  EXPECT_TRUE(becomes("performance", {}));
  guest("systemctl start kubelet");
  EXPECT_EQ(monitoring.await_resolved(leak).status, "resolved");

  EXPECT_TRUE(becomes("power", {0}));
  release.upgrade("{cluster: {enabled: false}, agent: {revert: true}}");
  EXPECT_EQ(cpus_at("balance_performance"), cpus("0-7"));
}

TEST_F(Shipped, HelmTestPassesOnTheValuesOfGettingStarted) {
  const std::string page = read_text(CPUWARDEN_SOURCE "/docs/getting-started.md");
  const std::size_t start = page.find("agent:", page.find("`correct.yaml`"));
  const Release release(page.substr(start, page.find("```", start) - start));
  const Finished tested = Release::helm_test();
  EXPECT_EQ(tested.status, 0) << tested.out << tested.err;
}

TEST_F(Shipped, TheValuesForTalosStartWhereEtcIsReadOnly) {
  // A config that is newer than the kubelet would rightly leave its settings unknown.
  guest(
      "cp /var/lib/kubelet/config.yaml /etc/kubernetes/kubelet.yaml; sleep 1; systemctl restart "
      "kubelet; "
      "mount --bind -o ro /etc /etc");
  const Release release(read_text(kChart + "/values-talos.yaml") + "cluster: {enabled: false}\n");
  const Finished preflight = Release::exec({"preflight"});
  EXPECT_EQ(preflight.status, 0) << preflight.out << preflight.err;
  EXPECT_TRUE(mentions(Release::exec({"doctor"}).out, "static (/etc/kubernetes/kubelet.yaml)"));
}

TEST_F(Shipped, ThePlainManifestsAreAccepted) {
  const std::string accepted =
      kubectl({"apply", "--dry-run=server", "--validate=strict", "-f", kPlainManifest});
  EXPECT_TRUE(mentions(accepted, "secret/cpuwarden-scraper created"));
  EXPECT_TRUE(mentions(accepted, "daemonset.apps/cpuwarden created"));
  const std::string options =
      output_of(helm_template({"--skip-tests", "--set",
                               "web.tlsSecret=own,networkPolicy.enabled=true,agent.hostPID=true"}));
  EXPECT_TRUE(
      mentions(kubectl({"apply", "--dry-run=server", "--validate=strict", "-f", "-"}, options),
               "networkpolicy"));
}

TEST_F(Shipped, TheDebsHardenedServiceCorrectsOnlyOnceItIsAllowedTo) {
  guest("cat >/tmp/agent.deb && dpkg -i /tmp/agent.deb", read_text(release_file(".deb")));
  EXPECT_EQ(guest("systemctl is-active cpuwarden || true"), "inactive");
  guest("cat >/etc/default/cpuwarden; systemctl enable -q --now cpuwarden",
        R"(CPUWARDEN_FLAGS="--bpf required --epp.exclusive performance )"
        R"(--epp.shared balance_performance --correct epp")");
  const auto metric = [](const std::string& name, const Arguments& labels) {
    return metric_in(http_get("127.0.0.1:10190/metrics").body, name, labels);
  };

  const CpuSet pinned = start_poller();
  EXPECT_TRUE(eventually([&] { return metric("corrections_total", {"read_only"}) == 1; }, kMaxWait))
      << guest("journalctl -u cpuwarden");
  EXPECT_EQ(metric("source_state", {R"(state="error")"}), 0);
  EXPECT_EQ(metric("bpf_program_attached", {"sched_switch"}), 1);
  const std::string process = "/proc/" + guest("systemctl show -P MainPID cpuwarden");
  expect_confined(process, kBpfAndPerfmon);
  EXPECT_EQ(guest("find " + process + "/root/{var/lib/kubelet/{pods,pki},run} -type f,s"), "");

  guest(
      "install -D -t /etc/systemd/system/cpuwarden.service.d "
      "/usr/share/cpuwarden/correct-epp.conf; "
      "systemctl daemon-reload; systemctl restart cpuwarden");
  EXPECT_TRUE(becomes("performance", pinned));
  delete_pod("dpdk");
  EXPECT_TRUE(becomes("performance", {}));

  guest("dpkg --purge cpuwarden; rm -r /etc/systemd/system/cpuwarden.service.d");
  EXPECT_EQ(guest("pgrep -x cpuwarden; ls /var/lib/cpuwarden/journal.jsonl"),
            "/var/lib/cpuwarden/journal.jsonl");
}

}  // namespace
}  // namespace cpuwarden::test
