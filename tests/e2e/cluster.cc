#include "tests/e2e/cluster.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "tests/support/chart.h"

namespace cpuwarden::test {
namespace {

const std::string kCpuwarden =
    "env KUBERNETES_SERVICE_HOST=10.0.2.2 KUBERNETES_SERVICE_PORT=6443 /opt/cpuwarden/cpuwarden ";

std::string pod_field(const std::string& pod, const std::string& path) {
  return kubectl({"get", "pod", pod, "-o", "jsonpath={" + path + "}"});
}

CpuLedger checkpoint() {
  return must(parse_cpu_checkpoint(guest("cat /var/lib/kubelet/cpu_manager_state")));
}

void provide_account() {
  static bool provided = false;
  if (std::exchange(provided, true)) {
    return;
  }
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  apply_accounts();
  guest(fmt::format("mkdir -p {0}; cat >{0}/token", folder),
        kubectl({"create", "token", "cpuwarden", "-n", "cpuwarden", "--duration", "4h"}));
  guest(fmt::format("cat >{}/ca.crt", folder), read_text(lab_file("server.crt")));
}

}  // namespace

void InLab::SetUp() {
  NEEDS(secure_getenv("LAB") != nullptr, "the lab; use `make e2e`");
  provide_account();
}

std::string lab(const Arguments& arguments, const std::string& input) {
  return std::string(trim(output_of(Arguments{secure_getenv("LAB")} + arguments, input)));
}

std::string lab_file(const std::string& name) {
  return fmt::format("{}/{}", secure_getenv("LAB_RUN"), name);
}

std::string kubectl(const Arguments& arguments, const std::string& input) {
  return lab(Arguments{"kubectl"} + arguments, input);
}

// The marker keeps kubectl from taking a leading brace for JSON.
void apply_yaml(const std::string& yaml) { kubectl({"apply", "-f", "-"}, "---\n" + yaml); }

void apply_accounts(const std::string& settings) {
  apply_yaml(output_of(helm_template({"--set", "createNamespace=true", "--set", settings, "-s",
                                      "templates/namespace.yaml", "-s", "templates/agent-rbac.yaml",
                                      "-s", "templates/cluster-rbac.yaml"})));
}

std::string cluster_audit_kubeconfig() {
  const std::string token = kubectl({"create", "token", "cpuwarden-cluster", "-n", "cpuwarden"});
  return fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "https://127.0.0.1:6443", certificate-authority: {}}}}}]
users: [{{name: u, user: {{token: {}}}}}]
)",
                     lab_file("server.crt"), token);
}

void install_power_crds() {
  kubectl({"apply", "-f", CPUWARDEN_SOURCE "/tests/e2e/manifests/power-crds.yaml"});
  kubectl({"wait", "--for=condition=Established", "crd", "--all"});
}

std::string guest(const std::string& command, const std::string& input) {
  return lab({"ssh", command}, input);
}

Finished guest_cpuwarden(const std::string& arguments) {
  return run({secure_getenv("LAB"), "ssh", kCpuwarden + arguments});
}

std::string pinned_pod(const std::string& name, int cpus, const std::string& limits,
                       const std::string& spec) {
  return fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: {}}}
spec:
  nodeName: worker
  terminationGracePeriodSeconds: 1
  containers:
  - {{name: app, image: "localhost/busybox:lab", resources: {{limits: {{cpu: {}, memory: 64Mi, {}}}}}}}
  {}
)",
                     name, cpus, limits, spec);
}

void await_ready(const std::string& pod) {
  kubectl({"wait", "--for=create", "pod/" + pod, "--timeout=4m"});
  kubectl({"wait", "--for=condition=Ready", "pod/" + pod, "--timeout=4m"});
}

void delete_pod(const std::string& pod) {
  const std::string uid = pod_field(pod, ".metadata.uid");
  kubectl({"delete", "pod", pod, "--timeout=4m"});
  make_the_kubelet_free_cpus();
  if (!eventually([&] { return !checkpoint().pods.contains(uid); }, kMaxWait)) {
    throw std::runtime_error("the kubelet keeps the CPUs of " + pod);
  }
}

bool keeps_the_last_pods_cpus() { return guest("kubelet --version") < "Kubernetes v1.32"; }

void make_the_kubelet_free_cpus() {
  if (keeps_the_last_pods_cpus()) {
    kubectl({"run", "sweep", "--image=localhost/busybox:lab"});
    await_ready("sweep");
    kubectl({"delete", "pod", "sweep", "--timeout=4m"});
  }
}

void run_a_poller_in(const std::string& pod) {
  guest(fmt::format(
      R"(setsid sh -c "echo \$\$ | tee $(dirname {})/cgroup.procs >$(dirname {})/cgroup.procs; exec yes" >/dev/null 2>&1 &)",
      cgroup_file(pod, "app", "cpuset.cpus"), quota_file(pod)));
}

CpuSet cpus_of(const std::string& pod, const std::string& container) {
  return checkpoint().pods.at(pod_field(pod, ".metadata.uid")).containers.at(container);
}

std::string cgroup_file(const std::string& pod, const std::string& container,
                        const std::string& file) {
  const std::string id = pod_field(
      pod, fmt::format(R"(.status.containerStatuses[?(@.name=="{}")].containerID)", container));
  return guest(
      fmt::format("find /sys/fs/cgroup -path '*{}*' -name {} -printf '%d %p\\n' | sort -n | tail "
                  "-n 1 | cut -d' ' -f2",
                  id.substr(id.rfind('/') + 1), file));
}

std::string quota_file(const std::string& pod) {
  const bool is_v1 = guest("stat -fc %T /sys/fs/cgroup") != "cgroup2fs";
  return cgroup_file(pod, "app", is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
}

std::string weight_file(const std::string& pod) {
  const bool is_v1 = guest("stat -fc %T /sys/fs/cgroup") != "cgroup2fs";
  std::string file = cgroup_file(pod, "app", is_v1 ? "cpu.shares" : "cpu.weight");
  const std::string_view cruns_own = "/container/";
  const std::size_t inner = file.find(cruns_own);
  return inner == std::string::npos ? file : file.replace(inner, cruns_own.size(), "/");
}

int random_device_irq() { return std::stoi(guest("grep -m1 'virtio.*-input$' /proc/interrupts")); }

std::string cpufreq_file(int cpu, const std::string& name) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/{}", cpu, name);
}

void set_epp(const CpuSet& cpus, const std::string& value) {
  std::string command = "echo " + value + " | tee";
  for (const int cpu : cpus) {
    command += " " + cpufreq_file(cpu);
  }
  guest(command);
}

CpuSet cpus_at(const std::string& epp) {
  const std::string values =
      guest("cat /sys/devices/system/cpu/cpu?/cpufreq/energy_performance_preference");
  CpuSet found;
  for (int cpu = 0; const std::string_view value : words(values)) {
    found |= value == epp ? CpuSet{cpu} : CpuSet{};
    ++cpu;
  }
  return found;
}

void take_offline(int cpu) {
  guest(fmt::format("echo 0 >/sys/devices/system/cpu/cpu{}/online", cpu));
}

void bring_online(int cpu) {
  guest(fmt::format("echo 1 >/sys/devices/system/cpu/cpu{}/online", cpu));
  // cgroup v1 does not give a CPU back to the cpusets that lost it.
  guest(
      "find /sys/fs/cgroup/cpuset/kubepods* -maxdepth 1 -type d -exec sh -c 'echo 0-7 "
      ">$0/cpuset.cpus' {} ';' || true");
}

void proves(const std::string& name, Json remedy) { EXPECT_EQ(remedy["name"].text(), name); }

void await_sight_of_pods(const AgentClient& agent) {
  if (!eventually([&] { return agent.metric("source_state", {"pods", R"("ok")"}) == 1; },
                  kMaxWait)) {
    throw std::runtime_error("the agent did not start:\n" + agent.log());
  }
}

NodeAgent::NodeAgent(const std::string& flags) {
  guest(
      "rm -rf /var/lib/cpuwarden /tmp/agent.log; systemd-run -q --collect -u bundled "
      "-p StandardError=file:/tmp/agent.log " +
      kCpuwarden + "run --bpf required --web.auth none " + flags);
  await_sight_of_pods(*this);
}

NodeAgent::~NodeAgent() {
  const bool went_wrong = testing::Test::HasFailure() || std::uncaught_exceptions() > 0;
  fmt::print("{}", run({secure_getenv("LAB"), "ssh",
                        went_wrong ? "systemctl stop bundled; cat /tmp/agent.log"
                                   : "systemctl stop bundled"})
                       .out);
}

std::string NodeAgent::log() const { return guest("cat /tmp/agent.log"); }

Arguments NodeAgent::logged(const Arguments& parts) const {
  Arguments lines;
  for (const std::string text = log(); const std::string_view line : split(text, '\n')) {
    if (std::ranges::all_of(parts, [&](const std::string& part) { return line.contains(part); })) {
      lines.emplace_back(line);
    }
  }
  return lines;
}

bool NodeAgent::closes(std::string_view kind) const {
  return eventually([&] { return findings_of(report(), kind).empty(); }, kMaxWait);
}

}  // namespace cpuwarden::test
