#include "agent/sources/common/parsed_file.h"
#include "tests/support/expect.h"
#include "tests/support/owned_node.h"

namespace cpuwarden::test {
namespace {

// The pod `du` holds CPUs 2-3 by a claim, and `web` has the rest.
class DraCpu : public testing::Test, protected OwnedNode {
 protected:
  DraCpu() {
    prepare({{"du", cpus("2-3")}});
    start("du", cpus("2-3"));
    start("web", cpus("0-1,4-7"));
  }

  void prepare(const CpusByPod& claims) const {
    for (const auto& [pod, held] : claims) {
      write(cdi_path(pod), cdi_spec(pod, held));
    }
    write(kDraCheckpointPath, dra_checkpoint(claims));
  }

  [[nodiscard]] Finished preflight() const {
    return run({cpuwarden_binary(), "preflight", "--path.rootfs", root()});
  }
};

TEST_F(DraCpu, AClaimIsOwnedAndGetsItsEpp) {
  EXPECT_EQ(exclusive(), cpus("2-3"));
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(findings(kDeclared), Lines{"epp_drift  du 2-3"});
}

TEST_F(DraCpu, AContainerThatWasNeverPinnedOrReachesAClaim) {
  start("du", cpus("0-7"));
  EXPECT_EQ(audit().findings.at(0).expected, "2-3");
  start("du", cpus("2-3"));
  start("web", cpus("0-2"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift dra_cpu web 2"});
}

TEST_F(DraCpu, TheSpecSaysWhichContainerHoldsAClaim) {
  std::string pod = running_pod_json("du", R"({"claims":[{"name":"fast"}]})");
  pod.insert(pod.find(R"("phase")"),
             R"("resourceClaimStatuses":[{"name":"fast","resourceClaimName":"du-cpus"}],)");
  start("du", cpus("4-7"));
  EXPECT_EQ(findings(), Lines{});
  serve({pod, running_pod_json("web")});
  EXPECT_EQ(findings(), Lines{"cpuset_drift dra_cpu du 2-7"});
}

TEST_F(DraCpu, ASharedSetThatHasNotGrownBackIsNeitherDriftNorPinned) {
  start("web", cpus("4-7"));
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(audit().quiet, cpus("2-3"));
}

TEST_F(DraCpu, LeaksWithAndWithoutTheKubeletsEntry) {
  remove_cgroup("du");
  EXPECT_EQ(findings(), Lines{"core_leaked dra_cpu du 2-3"});
  write(kDraCheckpointPath, dra_checkpoint({}));
  EXPECT_TRUE(mentions(audit().findings.at(0).message, "belongs to no pod"));
}

TEST_F(DraCpu, AClaimThatTheKubeletForgotStaysWithThePodOnIt) {
  write(kDraCheckpointPath, dra_checkpoint({}));
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(exclusive(), cpus("2-3"));
}

TEST_F(DraCpu, OverlapIsAConflict) {
  prepare({{"du", cpus("2-3")}, {"cu", {3}}});
  start("cu", {3});
  const Finding finding = audit().findings.at(0);
  EXPECT_EQ(finding.kind, Kind::kCoreConflict);
  EXPECT_EQ(finding.cpus, CpuSet{3});
}

TEST_F(DraCpu, OtherVendorsFilesAreLeftAlone) {
  write("run/cdi/gpu.json", "{");
  EXPECT_EQ(exclusive(), cpus("2-3"));
  remove(cdi_path("du"));
  EXPECT_EQ(audit().sources[Source::kDraCpu].state, SourceState::kAbsent);
}

TEST_F(DraCpu, WhatCannotBeUnderstoodIsNotEmptyAndStopsWrites) {
  const auto expect_unreadable = [&](std::string_view why) {
    const SourceStatus status = audit(kCorrecting).sources[Source::kDraCpu];
    EXPECT_EQ(status.state, SourceState::kError);
    EXPECT_TRUE(mentions(status.detail, why));
    EXPECT_EQ(cpus_at("power"), cpus("0-7"));
    prepare({{"du", cpus("2-3")}});
  };
  set_epp(cpus("0-7"), "power");
  write(kDraCheckpointPath, dra_checkpoint({}, "v2"));
  expect_unreadable("upgrade cpuwarden");
  write(cdi_path("du"), R"({"cdiVersion":"2.0.0","kind":"dra.k8s.io/cpu"})");
  expect_unreadable("cdiVersion");
  write(cdi_path("du"), "");
  expect_unreadable("restart the dra.cpu driver");
  remove("run/cdi");
  expect_unreadable("neighbours.draCpu");
}

TEST_F(DraCpu, PreflightCoversTheCheckpoint) {
  EXPECT_EQ(preflight().status, 0);
  std::string edited = read(kDraCheckpointPath);
  write(kDraCheckpointPath, edited.replace(edited.find("du-cpus"), 2, "cu"));
  EXPECT_TRUE(mentions(preflight().out, "dra_manager_state\n  refused: its checksum"));
  EXPECT_EQ(findings(), Lines{"checkpoint_invalid kubelet_dra  "});
  write(kDraCheckpointPath, "{");
  EXPECT_EQ(preflight().status, 1);
  for (const std::string& unsure :
       {dra_checkpoint({}, "v2"), std::string(R"({"version":"v1","checksum":7})")}) {
    write(kDraCheckpointPath, unsure);
    EXPECT_EQ(preflight().status, 2) << unsure;
  }
}

TEST_F(DraCpu, ACheckpointThatTheUnitDeletesCannotStopTheKubelet) {
  write(kDraCheckpointPath, "{");
  write("etc/systemd/system/kubelet.service",
        "[Service]\nExecStartPre=/bin/rm -f /var/lib/kubelet/dra_manager_state\n"
        "ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml\n");
  EXPECT_EQ(preflight().status, 0) << preflight().out;
}

TEST_F(DraCpu, ADriverThatIsInstalledLaterIsPickedUp) {
  remove("run/cdi");
  remove(kDraCheckpointPath);
  ClockedAuditor auditor(*this, {});
  EXPECT_EQ(auditor.last().cpus.at(2).pool, Pool::kShared);
  prepare({{"du", cpus("2-3")}});
  EXPECT_EQ(auditor.audit().cpus.at(2).holder.pod.name, "du");
}

TEST(ParsedFile, IsParsedAgainUntilItHasSettledAndWhenItChanges) {
  const Scratch folder;
  const std::string path = folder.write("file", "a");
  const WallTime written = must(file_info(path)).changed;
  ParsedFile<int> file;
  int parses = 0;
  const auto read_at = [&](Duration later) {
    return must(Result<int>(
        file.read(path, written + later, [&](std::string_view) { return Result<int>(++parses); })));
  };
  EXPECT_EQ(read_at(0s), 1);
  EXPECT_EQ(read_at(1h), 2);
  EXPECT_EQ(read_at(2h), 2);
  folder.write("file", "bb");
  EXPECT_EQ(read_at(3h), 3);
}

TEST_F(DraCpu, SharedContainersKeepAClaimsCpusUntilItsContainerRuns) {
  start("web", cpus("0-7"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift dra_cpu web 2-3"});
  remove(fmt::format("{}/cri-containerd-{}.scope", cgroup_of("du"), id_of("du")));
  EXPECT_EQ(findings(), Lines{});
}

}  // namespace

}  // namespace cpuwarden::test
