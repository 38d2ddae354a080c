// The binary on what the real neighbours left on a node and in the API.
#include <set>

#include "agent/io/file.h"
#include "agent/io/json.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

using Alarms = std::set<std::string>;

class RealNeighbour : public testing::Test, protected Scratch {
 protected:
  void unpack(const std::string& name) const {
    output_of({"tar", "-C", root(), "-xzf", fixture("real/" + name + ".tar.gz")});
  }

  [[nodiscard]] Alarms on_node(const std::string& name, const Arguments& more = {}) const {
    unpack(name);
    return check(more);
  }

  [[nodiscard]] Alarms check(const Arguments& more = {}) const {
    return alarms_of(Arguments{"check", "--path.rootfs", root(), "--path.state", path("state")} +
                     more);
  }

  [[nodiscard]] Alarms in_cluster(const std::string& name) const {
    unpack(name);
    return alarms_of({"cluster", "--once", "--objects", path("objects.json")});
  }

  // The findings above info, each as its kind and those of its pod, resource, CPUs and Workload
  // that it has.
  static Alarms alarms_of(const Arguments& command) {
    const Finished finished = run(Arguments{cpuwarden_binary()} + command +
                                  Arguments{"--grace", "0", "--output", "json"});
    EXPECT_NE(finished.status, 2) << finished.err;
    Alarms alarms;
    for (const Document report = must(Document::parse(finished.out));
         const Json finding : report["findings"].items()) {
      std::string text = finding["kind"].text();
      for (const char* field : {"pod", "resource", "cpus"}) {
        text += finding[field] && text != "ip_leaked" ? " " + finding[field].text() : "";
      }
      if (finding["severity"].text() != "info") {
        alarms.insert(command.front() == "cluster" ? text + " " + finding["object"].text() : text);
      }
    }
    return alarms;
  }
};

TEST_F(RealNeighbour, CrioWithAllItsAnnotationsHasOnlyTheQuotaThatCrunLeft) {
  EXPECT_EQ(on_node("crio-high-performance"), Alarms{"cpu_quota_drift plain cpu"});
}

TEST_F(RealNeighbour, CrioLeavesTuningAfterAnExitAndGivesInterruptsBackInABackOff) {
  EXPECT_EQ(on_node("crio-exited-container"),
            (Alarms{"tuning_drift governor 4", "tuning_drift resume_latency 4"}));
}

TEST_F(RealNeighbour, CrioLeavesInterruptsBannedAfterItsOwnRestart) {
  EXPECT_EQ(on_node("crio-interrupt-ban-left"),
            (Alarms{"tuning_drift governor 5", "tuning_drift resume_latency 5",
                    "tuning_drift irq_affinity 2-3"}));
  write("proc/irq/default_smp_affinity", "03");
  EXPECT_FALSE(check().contains("tuning_drift irq_affinity 2-3,5-7"))
      << "a profile may ban them all";
}

TEST_F(RealNeighbour, CriosBrokenPromisesAreFound) {
  EXPECT_EQ(
      on_node("crio-planted-drift"),
      (Alarms{"cpuset_drift web cpus 4", "cpuset_drift plain cpus 7", "cpu_quota_drift web cpu",
              "cpu_quota_drift hp cpu", "isolation_gap partition 6"}));
}

TEST_F(RealNeighbour, UnderCrioAnAddressWithNoRecordIsFoundWithoutTheCniConfig) {
  unpack("crio-high-performance");
  remove("etc/cni");
  write("var/lib/cni/networks/lab/10.244.0.200", std::string(64, 'a') + "\r\neth0");
  EXPECT_TRUE(check().contains("ip_leaked"));
}

TEST_F(RealNeighbour, IntelsManagerLeaksAForceDeletedAndAFailedPod) {
  EXPECT_EQ(on_node("intel-power-force-deleted"),
            (Alarms{"core_leaked 2-3", "core_leaked 6", "epp_drift 2-3", "epp_drift 6",
                    "tuning_drift max_freq 2-3", "tuning_drift max_freq 6",
                    "tuning_drift min_freq 2-3", "tuning_drift min_freq 6"}));
}

TEST_F(RealNeighbour, ClusterPowerManagerInOrderOrWithEntriesThatItHasOutlived) {
  EXPECT_EQ(on_node("cpm-healthy"), Alarms{"ip_leaked"});
  remove("sys");
  remove("var");
  EXPECT_EQ(on_node("cpm-stale-entries"), Alarms{"ip_leaked"});
}

TEST_F(RealNeighbour, NothingIsWrittenBesideAManagerWhoseConfigHasFailed) {
  EXPECT_EQ(
      on_node("cpm-config-failed-no-write", {"--correct", "epp", "--epp.shared", "balance_power"}),
      Alarms{"ip_leaked"});
  EXPECT_EQ(read("sys/devices/system/cpu/cpu0/cpufreq/energy_performance_preference"), "power");
  EXPECT_FALSE(exists(path("state/journal.jsonl")));
}

TEST_F(RealNeighbour, ABusyKueueHasTwoReservationsWithoutPods) {
  EXPECT_EQ(in_cluster("kueue-busy"),
            (Alarms{"quota_held_idle Workload/stuck/job-no-pods-possible-e0c33",
                    "quota_held_idle Workload/team-a/failed-group"}));
}

TEST_F(RealNeighbour, VolcanoMayNotCountPodsThatAreStillPulling) {
  EXPECT_EQ(
      in_cluster("volcano-bound-pending"),
      Alarms{"quota_held_idle PodGroup/vc/unschedulable-68cd06a8-103e-42ab-a2c4-494242446915"});
}

TEST_F(RealNeighbour, WhereaboutsHasALivePodForEachAddress) {
  EXPECT_EQ(in_cluster("whereabouts-healthy"), Alarms{});
}

}  // namespace
}  // namespace cpuwarden::test
