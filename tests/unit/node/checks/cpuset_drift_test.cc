#include "agent/sources/cgroups/cgroup_details.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(CpusetDrift, AWidenedPinnedSetIsCritical) {
  const Finding finding = Scene().assign("dpdk", "2-3").start("dpdk", "0-7").one("cpuset_drift");
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_EQ(finding.expected, "2-3");
  EXPECT_EQ(finding.actual, "0-7");
  EXPECT_EQ(finding.resource, "cpus");
  EXPECT_EQ(finding.container, "app");
}

TEST(CpusetDrift, ASharedSetIsCriticalOnlyIfItReachesAPinnedOne) {
  EXPECT_EQ(Scene().pin("dpdk", "2").start("web", "0-7").one("cpuset_drift").severity,
            Severity::kCritical);
  EXPECT_EQ(Scene().pin("dpdk", "2").start("web", "0-1").one("cpuset_drift").severity,
            Severity::kWarning);
}

TEST(CpusetDrift, NotForSandboxesOrStoppedContainers) {
  Scene scene;
  scene.pin("dpdk", "2").start("dpdk", "0-7", "sandbox").start("dpdk", "0-7", "exited");
  scene.names.containers.erase(id_of("dpdk", "sandbox"));
  scene.cgroups[uid_of("dpdk")].containers[id_of("dpdk", "exited")].has_tasks = false;
  EXPECT_TRUE(scene.check("cpuset_drift").empty());
}

TEST(CpusetDrift, NotForOfflineCpus) {
  Scene scene;
  scene.assign("dpdk", "2-3").start("dpdk", "2").topology.online -= {3};
  EXPECT_TRUE(scene.check("cpuset_drift").empty());
}

TEST(CpusetDrift, NotWhereSomeoneElsePins) {
  Scene none;
  none.start("web", "4").cpu_ledger = {.policy = "none"};
  EXPECT_TRUE(none.check("cpuset_drift").empty());

  Scene kata;
  kata.start("vm", "4").cgroups[uid_of("vm")].kata = true;
  EXPECT_TRUE(kata.check("cpuset_drift").empty());

  Scene openshift;
  openshift.start("etcd", "0").configure("workloadPinning", "true");
  EXPECT_TRUE(openshift.check("cpuset_drift").empty());
  EXPECT_TRUE(openshift.hide("workloadPinning").check("cpuset_drift").empty());
}

TEST(CpusetDrift, NamesTheLastWriterOfTheContainerOrItsPod) {
  Scene scene;
  scene.assign("dpdk", "2-3").start("dpdk", "2");
  scene.writes.cgroups[{id_of("dpdk"), Setting::kCpus}] = {"runc", Instant(1s)};
  scene.writes.cgroups[{uid_of("dpdk"), Setting::kCpus}] = {"tuned", Instant(2s)};
  EXPECT_EQ(scene.one("cpuset_drift").writer, "tuned");
}

TEST(CpusetDrift, MemsAreHeldAgainstTheMemoryLedger) {
  Scene scene =
      Scene().manage_memory().pin("dpdk", "2").grant("dpdk", "0", kMi).start("web", "0-1,3-7");
  scene.details("web").mems = cpus("0-1");
  scene.details("dpdk").mems = cpus("0");
  EXPECT_TRUE(scene.check("cpuset_drift").empty());
  scene.details("dpdk").mems = cpus("0-1");
  const Finding finding = scene.one("cpuset_drift");
  EXPECT_EQ(finding.ledger, "kubelet_memory");
  EXPECT_EQ(finding.resource, "mems");
  EXPECT_EQ(finding.expected, "0");
}

TEST(CpusetDrift, WithAnEmptySharedPoolOnlyForReachingPinnedCpus) {
  Scene scene = Scene().pin("dpdk", "1-7").start("web", "0");
  scene.cpu_ledger.default_set = {};
  EXPECT_TRUE(scene.check("cpuset_drift").empty());
  const Finding finding = scene.start("web", "6-7").one("cpuset_drift");
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_TRUE(mentions(finding.message, "the shared pool is empty"));
}

// The pods' cgroups are read from a tree in which the top one has these sets.
Scene& below_a_slice(Scene& scene, const std::string& cpu_list, const std::string& mems) {
  const Scratch tree;
  for (auto& [uid, pod] : scene.cgroups) {
    pod.path = "/kubepods" + pod.path;
    std::vector<std::string> paths = {"/kubepods", pod.path};
    for (auto& [id, container] : pod.containers) {
      paths.push_back(container.path = pod.path + "/" + id);
    }
    for (const std::string& path : paths) {
      tree.write(path.substr(1) + "/cpuset.cpus.effective", cpu_list);
      tree.write(path.substr(1) + "/cpuset.mems.effective", mems);
    }
  }
  must(read_cgroup_details({.root = tree.root()}, scene.pass(0s)));
  return scene;
}

TEST(CpusetDrift, ACpuMissingFromAnAncestorIsOneFindingAboutThatCgroup) {
  Scene scene = Scene().assign("dpdk", "5-6").start("dpdk", "5").start("web", "0-4");
  const Finding finding = below_a_slice(scene, "0-5", "0-1").one("cpuset_drift");
  EXPECT_EQ(finding.object, "/kubepods");
  EXPECT_EQ(finding.cpus, cpus("6-7"));
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_EQ(finding.pod, "");
  EXPECT_TRUE(mentions(finding.message, "2 containers"));
}

TEST(CpusetDrift, AnAncestorIsNotBlamedForWhatItDoesNotExplain) {
  Scene scene = Scene().start("web", "0-2");
  EXPECT_EQ(below_a_slice(scene, "0-5", "0-1").one("cpuset_drift").container, "app");
}

TEST(CpusetDrift, AnAncestorCanAlsoLackAMemoryNode) {
  Scene scene = Scene().manage_memory().pin("dpdk", "5").grant("dpdk", "1", kMi);
  const Finding finding = below_a_slice(scene, "0-7", "0").one("cpuset_drift");
  EXPECT_EQ(finding.object, "/kubepods");
  EXPECT_EQ(finding.resource, "mems");
}

TEST(CpusetDrift, NotForAnUnpinnedPodThatIsKeptOffTheReservedCpus) {
  Scene scene;
  EXPECT_TRUE(scene.pin("dpdk", "2-3").start("web", "1,4-7").check("cpuset_drift").empty());
  EXPECT_EQ(scene.start("web", "4-7").one("cpuset_drift").pod, "web");
}

}  // namespace
}  // namespace cpuwarden::test
