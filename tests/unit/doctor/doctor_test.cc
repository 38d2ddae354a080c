#include "agent/doctor/doctor.h"

#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/fake_api.h"

namespace cpuwarden::test {
namespace {

std::string line_of(std::string_view state, std::string_view detail, std::string_view remedy) {
  return fmt::format("{}: {}. {}", state, detail, remedy);
}

std::string need_in(const Prerequisites& needs, std::string_view name) {
  const Prerequisite& need =
      needs.at(std::ranges::find(needs, name, &Prerequisite::name) - needs.begin());
  return line_of(name_of(need.state), need.detail, need.remedy);
}

class Doctor : public testing::Test {
 protected:
  [[nodiscard]] Finished doctor(const Arguments& flags = {}, const Arguments& wrapper = {}) const {
    return run(wrapper + Arguments{cpuwarden_binary(), "doctor"} + node.flags() + flags);
  }

  [[nodiscard]] std::string need(std::string_view name, const Arguments& flags = {},
                                 const Arguments& wrapper = {}) const {
    const Document report =
        must(Document::parse(doctor(flags + Arguments{"--output", "json"}, wrapper).out));
    for (const Json one : report["needs"].items()) {
      if (one["name"].text() == name) {
        return line_of(one["state"].text(), one["detail"].text(), one["remedy"].text());
      }
    }
    return "";
  }

  NodeFiles node;
};

TEST_F(Doctor, PassesASoundNodeAndWritesNothing) {
  node.pin("dpdk", {2});
  const Arguments listing = {"find", node.root(), "-printf", "%p %T@ %s\n"};
  const std::string before = output_of(listing);
  const Finished finished = doctor(kCorrecting);
  EXPECT_EQ(finished.status, 0) << finished.out;
  EXPECT_TRUE(mentions(finished.out, "sysfs is writable"));
  EXPECT_EQ(output_of(listing), before);
}

TEST_F(Doctor, SpeaksOfEverySourceAndGivesEveryLackARemedy) {
  const Scratch empty;
  const Finished finished = doctor({"--path.rootfs", empty.root(), "--output", "json"});
  EXPECT_EQ(finished.status, 1);
  const Document report = must(Document::parse(finished.out));
  std::set<std::string> names;
  for (const Json one : report["needs"].items()) {
    names.insert(one["name"].text());
    const std::string state = one["state"].text();
    EXPECT_EQ(state == "failed" || state == "limited", one["remedy"].is_string()) << one.dump();
  }
  for (const Source source : kNodeSources) {
    EXPECT_TRUE(names.contains(std::string(name_of(source)))) << name_of(source);
  }
}

TEST_F(Doctor, NamesAMissingMountAndADamagedCheckpoint) {
  node.write("var/lib/kubelet/cpu_manager_state", "{");
  EXPECT_TRUE(mentions(need("kubelet_cpu"), "`cpuwarden preflight` says"));
  node.remove("var/lib/kubelet");
  EXPECT_TRUE(mentions(need("kubelet"), "Mount the host's /var/lib/kubelet"));
}

TEST_F(Doctor, GivesEachSettingItsOriginOrWhatWouldTell) {
  EXPECT_TRUE(mentions(need("reservedSystemCPUs"), "ok: 0 (/var/lib/kubelet/config.yaml)"));
  node.write("etc/systemd/system/kubelet.service", "[Service]\nExecStart=/opt/start.sh\n");
  EXPECT_TRUE(mentions(need("reservedSystemCPUs"), "limited: unknown"));
  EXPECT_TRUE(mentions(need("reservedSystemCPUs"), "pass --kubelet.flags"));
}

TEST_F(Doctor, PassesAKernelWithoutNuma) {
  node.remove("sys/devices/system/node");
  EXPECT_EQ(doctor().status, 0) << doctor().out;
}

TEST_F(Doctor, TellsNoCpufreqFromADriverWithoutEpp) {
  for (const int cpu : cpus("0-7")) {
    node.remove(NodeFiles::cpufreq(cpu));
  }
  node.write(NodeFiles::cpufreq(0, "scaling_driver"), "acpi-cpufreq\n");
  EXPECT_TRUE(mentions(need("cpufreq"), "limited: the driver acpi-cpufreq has no EPP"));
  EXPECT_TRUE(mentions(need("cpufreq", kCorrecting), "failed: the driver acpi-cpufreq"));
  EXPECT_EQ(doctor(kCorrecting + Arguments{"--dry-run"}).status, 0);
  for (const int cpu : cpus("0-7")) {
    node.remove(NodeFiles::cpufreq(cpu, ""));
  }
  EXPECT_TRUE(mentions(need("cpufreq", kCorrecting), "limited: there is no cpufreq"));
  EXPECT_EQ(doctor(kCorrecting).status, 0);
}

TEST_F(Doctor, TellsAReadOnlyMountFromNoCpufreq) {
  const Arguments read_only = {"unshare",  "--map-root-user",
                               "--mount",  "sh",
                               "-c",       R"(mount --bind -o ro "$0" "$0" && exec "$@")",
                               node.root()};
  NEEDS(run(read_only + Arguments{"true"}).status == 0, "a mount namespace of its own");
  EXPECT_TRUE(mentions(need("cpufreq", kCorrecting, read_only), "ok:"));
  EXPECT_TRUE(
      mentions(need("epp_write", kCorrecting, read_only), "failed: sysfs is mounted read-only"));
  EXPECT_TRUE(mentions(need("state", kCorrecting, read_only), "failed:"));
  EXPECT_EQ(doctor({}, read_only).status, 0);  // an agent that only audits can live with it
}

TEST_F(Doctor, NamesAGovernorThatFixesEpp) {
  node.write(NodeFiles::cpufreq(3, "scaling_governor"), "performance\n");
  node.write(NodeFiles::cpufreq(3, "scaling_driver"), "intel_pstate\n");
  EXPECT_TRUE(mentions(need("epp_write", kCorrecting), "fixes EPP on CPU 3"));
  node.write(NodeFiles::cpufreq(3, "scaling_driver"), "intel_cpufreq\n");  // its passive mode
  EXPECT_TRUE(mentions(need("epp_write", kCorrecting), "ok:"));
}

TEST_F(Doctor, NamesAmdsDynamicEppOnlyWhileItIsOn) {
  node.write("sys/devices/system/cpu/amd_pstate/dynamic_epp", "disabled\n");
  EXPECT_TRUE(mentions(need("epp_write", kCorrecting), "ok:"));
  node.write("sys/devices/system/cpu/amd_pstate/dynamic_epp", "enabled\n");
  EXPECT_TRUE(mentions(need("epp_write", kCorrecting), "failed: amd-pstate's dynamic EPP"));
}

TEST_F(Doctor, IsContentBesideTheAgentButNotWithADamagedJournal) {
  {
    const Agent agent(node.flags() + kCorrecting);
    EXPECT_TRUE(mentions(need("state", kCorrecting), "locked by a running agent"));
    EXPECT_EQ(doctor(kCorrecting).status, 0);
  }
  EXPECT_FALSE(need("state", kCorrecting).contains("locked"));
  node.write("state/journal.jsonl", "nonsense\n");
  EXPECT_TRUE(mentions(need("state", kCorrecting), "journal.jsonl line 1"));
}

TEST(DoctorOnBpf, TellsMissingCapabilitiesFromMissingBtf) {
  const Prerequisites powerless = examine_bpf(
      {}, {.release = "6.1.0", .has_btf = true, .missing_capabilities = {"CAP_PERFMON"}}, {});
  EXPECT_TRUE(mentions(need_in(powerless, "btf"), "ok:"));
  EXPECT_TRUE(
      mentions(need_in(powerless, "capabilities"), "limited: this process lacks CAP_PERFMON"));
  EXPECT_TRUE(mentions(need_in(powerless, "pid_namespace"), "hostPID"));

  const Prerequisites blind = examine_bpf({.bpf = BpfMode::kRequired}, {.release = "6.1.0"}, {});
  EXPECT_TRUE(mentions(need_in(blind, "btf"), "failed: /sys/kernel/btf/vmlinux is missing"));
  EXPECT_TRUE(mentions(need_in(blind, "capabilities"), "ok:"));
}

TEST(DoctorOnTheApi, NamesEachRightThatThisSetUpLacks) {
  FakeApi api;
  api.denied = {"watch powerprofiles", "create events", "patch powerworkloads"};
  AgentOptions repairing;
  repairing.correctors.emplace(kWorkloadAction);
  const Prerequisites needs = examine_api(repairing, &api, "worker");
  EXPECT_TRUE(mentions(need_in(needs, "api_read"),
                       "failed: may not watch powerprofiles.power.intel.com. Grant"));
  EXPECT_TRUE(mentions(need_in(needs, "api_events"), "limited: may not create events"));
  EXPECT_TRUE(mentions(need_in(needs, "api_repair"), "failed: may not patch powerworkloads"));

  api.denied.erase("watch powerprofiles");
  for (const Prerequisite& need : examine_api({.post_events = false}, &api, "worker")) {
    EXPECT_LE(need.state, Prerequisite::State::kUnused) << need.name;
  }
  api.answers.clear();
  EXPECT_TRUE(mentions(need_in(examine_api({}, &api, "worker"), "api"), "failed: forbidden"));
}

TEST(RootfsVariable, IsTheDefaultOfTheFlag) {
  const NodeFiles healthy;
  NodeFiles leaking;
  leaking.assign("dead", {2});
  const auto with = [](const std::string& rootfs, const Arguments& arguments) {
    return run(Arguments{"env", "CPUWARDEN_ROOTFS=" + rootfs, cpuwarden_binary()} + arguments);
  };
  EXPECT_EQ(with(leaking.root(), {"check"}).status, 1);
  EXPECT_EQ(with(leaking.root(), {"check", "--path.rootfs", healthy.root()}).status, 0);
  const Finished mistyped = with(healthy.path("none"), {"preflight"});
  EXPECT_EQ(mistyped.status, 2);
  EXPECT_TRUE(mentions(mistyped.err, "CPUWARDEN_ROOTFS"));
}

TEST(DoctorOnHyperV, SaysThatItsInterruptsAreNotSeen) {
  const Scratch node;
  node.write("proc/interrupts",
             "  CPU0\n LOC: 5 Local timer interrupts\n HYP: 0 Hypervisor callback interrupts\n");
  EXPECT_TRUE(examine_hypervisor({}, HostPaths::under(node.root())).empty()) << "KVM has HYP too";
  node.write("proc/interrupts", "  CPU0\n HVS: 81233 Hyper-V stimer0 interrupts\n");
  EXPECT_TRUE(mentions(examine_hypervisor({}, HostPaths::under(node.root())).at(0).detail,
                       "no tracepoint"));
}

}  // namespace
}  // namespace cpuwarden::test
