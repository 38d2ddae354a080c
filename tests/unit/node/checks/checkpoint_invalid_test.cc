#include "agent/node/checks/restart.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

using Change = void (*)(Scene&);

Scene healthy() {
  return Scene()
      .manage_memory()
      .pin("dpdk", "2-3")
      .grant("dpdk", "0", kMi)
      .grant("dpdk", "0", 2 * kMi, "hugepages-2Mi");
}

std::string message_after(Change change) {
  Scene scene = healthy();
  change(scene);
  std::string message;
  for (const Finding& finding : scene.check("checkpoint_invalid")) {
    message += finding.message;
  }
  return message;
}

TEST(CheckpointInvalid, EachReasonToRefuseTheCpuCheckpoint) {
  const std::vector<std::pair<std::string, Change>> faults = {
      {"checksum", [](Scene& s) { s.cpu_ledger.checksum = Checksum::kBad; }},
      {"is now none", [](Scene& s) { s.stage("cpuManagerPolicy", "none"); }},
      {"unset, which means none", [](Scene& s) { s.stage("cpuManagerPolicy", ""); }},
      {"CPU 7, no longer online", [](Scene& s) { s.topology.online -= {7}; }},
      {"lacks online CPU 7", [](Scene& s) { s.cpu_ledger.default_set -= {7}; }},
      {"CPU 2 both", [](Scene& s) { s.cpu_ledger.default_set |= {2}; }},
      {"reserves CPU 2, which a pod holds", [](Scene& s) { s.stage("reservedSystemCPUs", "0,2"); }},
      {"now strict",
       [](Scene& s) { s.stage("cpuManagerPolicyOptions", "strict-cpu-reservation=true"); }},
      {"lacks reserved CPU 0", [](Scene& s) { s.cpu_ledger.default_set -= {0}; }},
      {"names CPU 9", [](Scene& s) { s.stage("reservedSystemCPUs", "9"); }},
      {"reserves none", [](Scene& s) { s.stage("reservedSystemCPUs", ""); }},
      {"can't be used with", [](Scene& s) { s.stage("systemReservedCgroup", "/system.slice"); }},
      {"default set is empty",
       [](Scene& s) {
         s.configure("cpuManagerPolicyOptions", "strict-cpu-reservation=true")
             .assign("rest", "1,4-7")
             .cpu_ledger.default_set = {};
       }},
      {"is now off",
       [](Scene& s) {
         s.stage("featureGates", "PodLevelResourceManagers=false")
             .cpu_ledger.pods[uid_of("dpdk")]
             .pod_level = cpus("2-3");
       }},
      {"up to 1.36",
       [](Scene& s) {
         s.cpu_ledger.checksum = Checksum::kGoodUntil136, s.objects.node = {.kubelet_minor = 37};
       }},
  };
  for (const auto& [reason, change] : faults) {
    EXPECT_TRUE(mentions(message_after(change), reason));
  }
}

TEST(CheckpointInvalid, EachReasonToRefuseTheMemoryCheckpoint) {
  const std::vector<std::pair<std::string, Change>> faults = {
      {"checksum", [](Scene& s) { s.memory_ledger.checksum = Checksum::kBad; }},
      {"is now None", [](Scene& s) { s.stage("memoryManagerPolicy", "None"); }},
      {"machine now has 4095Mi", [](Scene& s) { s.numa_memory[1].total -= kMi; }},
      {"machine now has 32Mi",
       [](Scene& s) { s.numa_memory[1].hugepages["hugepages-2Mi"].total /= 2; }},
      {"has hugepages-1Gi", [](Scene& s) { s.numa_memory[1].hugepages["hugepages-1Gi"] = {}; }},
      {"which the machine lacks", [](Scene& s) { s.numa_memory[1].hugepages.clear(); }},
      {"no longer exists", [](Scene& s) { s.numa_memory.erase(1); }},
      {"lacks NUMA node 2", [](Scene& s) { s.numa_memory[2] = {}; }},
      {"reservedMemory now says 0", [](Scene& s) { s.stage("reservedMemory", "1:memory=100Mi"); }},
      {"must equal the 1Gi", [](Scene& s) { s.stage("evictionHard", "memory.available=1Gi"); }},
      {"names NUMA node 5", [](Scene& s) { s.stage("reservedMemory", "5:memory=100Mi"); }},
      {"needs reservedMemory", [](Scene& s) { s.stage("reservedMemory", ""); }},
      {"does not follow",
       [](Scene& s) { --s.memory_ledger.nodes[1].tables["memory"].allocatable; }},
      {"counts 3 assignments", [](Scene& s) { ++s.memory_ledger.nodes[0].assignments; }},
      {"grouped as 0-1", [](Scene& s) { s.memory_ledger.nodes[1].cells = {0, 1}; }},
      {"do not fit", [](Scene& s) { --s.memory_ledger.nodes[0].tables["memory"].free; }},
      {"an entry holds memory on NUMA node 3",
       [](Scene& s) { s.memory_ledger.pods["x"].pod_level = {{{3}, "memory", 1}}; }},
  };
  for (const auto& [reason, change] : faults) {
    EXPECT_TRUE(mentions(message_after(change), reason));
  }
}

TEST(CheckpointInvalid, NotForStatesThatOnlyLookWrong) {
  const std::vector<Change> harmless = {
      [](Scene&) {},
      [](Scene& s) { s.cpu_ledger.checksum = Checksum::kUnverified; },
      [](Scene& s) { s.stage("reservedSystemCPUs", "0,7"); },
      [](Scene& s) { s.cpu_ledger = {.policy = "static"}; },
      [](Scene& s) { s.assign("dpdk", "2", "init"); },
      [](Scene& s) { s.hide("cpuManagerPolicy"); },
      [](Scene& s) { s.hide("cpuManagerPolicyOptions").cpu_ledger.default_set -= {0}; },
      [](Scene& s) { s.configure("workloadPinning", "true").cpu_ledger.default_set -= {0}; },
      [](Scene& s) { s.stage("reservedSystemCPUs", "").hide("systemReserved"); },
      [](Scene& s) { s.stage("removedAtStart", "cpu_manager_state").topology.online -= {7}; },
      [](Scene& s) { s.hide("removedAtStart").topology.online -= {7}; },
      [](Scene& s) { s.cpu_ledger.checksum = Checksum::kGoodUntil136; },
      [](Scene& s) {
        s.stage("cpuManagerPolicyOptions", "strict-cpu-reservation=true").cpu_ledger.default_set -=
            {0};
      },
      [](Scene& s) { s.hide("evictionHard"); },
      [](Scene& s) { s.grant("init", "1", 0); },
      [](Scene& s) {
        s.memory_ledger.pods[uid_of("dpdk")].pod_level =
            s.memory_ledger.pods[uid_of("dpdk")].charged();
      },
  };
  for (const Change change : harmless) {
    EXPECT_EQ(message_after(change), "");
  }
}

TEST(CheckpointInvalid, OnlyTheSumsOfAGroupCount) {
  Scene scene = Scene().manage_memory().grant("big", "0-1", 5000 * kMi);
  for (const auto& [id, shift] : {std::pair{0, Bytes{kMi}}, {1, Bytes{0} - kMi}}) {
    scene.memory_ledger.nodes[id].tables["memory"].free += shift;
    scene.memory_ledger.nodes[id].tables["memory"].reserved -= shift;
  }
  EXPECT_TRUE(scene.check("checkpoint_invalid").empty());
}

TEST(CheckpointInvalid, AnUnknownSettingIsADoubtAndNeverSafe) {
  const auto doubts = [](const Scene& scene) {
    return call_with_parts(validate_cpu_checkpoint, scene).doubts.size() +
           call_with_parts(validate_memory_checkpoint, scene).doubts.size();
  };
  EXPECT_EQ(doubts(healthy()), 0U);
  for (const char* name :
       {"cpuManagerPolicy", "cpuManagerPolicyOptions", "reservedSystemCPUs", "systemReservedCgroup",
        "memoryManagerPolicy", "reservedMemory", "kubeReserved", "evictionHard"}) {
    EXPECT_GT(doubts(healthy().hide(name)), 0U) << name;
    EXPECT_TRUE(healthy().hide(name).check("checkpoint_invalid").empty()) << name;
  }
}

TEST(CheckpointInvalid, AStagedReservationIsNoFaultOfTheRunningKubelet) {
  Scene scene = healthy().stage("reservedSystemCPUs", "0-2");
  EXPECT_TRUE(mentions(scene.one("checkpoint_invalid").message, "CPU 2, which a pod holds"));
  EXPECT_TRUE(scene.check("core_conflict").empty());
  EXPECT_EQ(scene.ownership.in(Pool::kReserved), CpuSet{0});
}

}  // namespace
}  // namespace cpuwarden::test
