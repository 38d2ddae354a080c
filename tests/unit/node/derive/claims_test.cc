#include "agent/node/derive/claims.h"

#include "agent/node/derive/ledgers/kubelet_claims.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

LedgerClaims driver_claims(const Snapshot& /*snapshot*/) {
  return {.claims = {{.pod_uid = "dra-pod", .container = "app", .cpus = {6, 7}}}, .pins = true};
}

const std::array kTwoLedgers = {kubelet_ledger(),
                                ClaimLedger{"driver", Source::kCrio, driver_claims}};

TEST(Claims, ASecondLedgersCpusLeaveTheSharedPool) {
  const CpuClaims claims = merge_claims(Scene().pin("dpdk", "2-3"), kTwoLedgers);
  EXPECT_EQ(claims.shared, cpus("0-1,4-5"));
  EXPECT_EQ(claims.assigned(), cpus("2-3,6-7"));
  EXPECT_EQ(claims.ledger_of("dra-pod"), "driver");
  EXPECT_EQ(claims.ledger_of(uid_of("dpdk")), kKubeletCpuLedger);
  EXPECT_TRUE(claims.is_current);
}

TEST(Claims, AnOverlapWithinOneLedgerIsKept) {
  Scene scene = Scene().pin("dpdk", "2-3");
  scene.cpu_ledger.default_set.add(2);
  EXPECT_TRUE(merge_claims(scene, kTwoLedgers).shared.contains(2));
}

TEST(Claims, AnEntryWithoutAUidIsNotTakenForTheSharedPool) {
  Scene scene = Scene().pin("dpdk", "2-3");
  scene.cpu_ledger.pods = {{"", scene.cpu_ledger.pods.at(uid_of("dpdk"))}};
  const CpuClaims claims = merge_claims(scene);
  EXPECT_EQ(claims.shared, cpus("0-1,4-7"));
  EXPECT_EQ(claims.assigned(), cpus("2-3"));
}

TEST(Claims, OneUnreadableLedgerMakesAllOfThemStale) {
  Scene scene;
  scene.sources[Source::kCrio] = SourceStatus::error("unreadable");
  const CpuClaims claims = merge_claims(scene, kTwoLedgers);
  EXPECT_FALSE(claims.is_current);
  EXPECT_TRUE(claims.is_unknown);
}

}  // namespace
}  // namespace cpuwarden::test
