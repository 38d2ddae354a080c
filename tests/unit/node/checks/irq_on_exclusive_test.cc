#include "agent/node/derive/counter_trends.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

std::vector<Finding> with_interrupts(const std::string& asked, const std::string& device,
                                     std::uint64_t rise, const StringMap& more = {}) {
  Scene scene = Scene().pin("dpdk", "2-5");
  StringMap& annotations = scene.bind("dpdk", 4).annotations = more;
  annotations["irq-load-balancing.crio.io"] = asked;
  for (const std::uint64_t count : {std::uint64_t{100}, 100 + rise}) {
    scene.interrupts[3].devices[device] = scene.interrupts[4].devices[device] = count;
    record_counters(scene.pass(15s));
  }
  return scene.check("irq_on_exclusive");
}

TEST(IrqOnExclusive, NamesTheDevice) {
  const Finding finding = with_interrupts("disable", "24 eth0", 1).at(0);
  EXPECT_EQ(finding.cpus, cpus("3-4"));
  EXPECT_TRUE(mentions(finding.message, "24 eth0"));
}

TEST(IrqOnExclusive, NotOnTheHousekeepingCore) {
  EXPECT_EQ(with_interrupts("housekeeping", "24 eth0", 1).at(0).cpus, CpuSet{4});
}

TEST(IrqOnExclusive, NotUnaskedNorForOldCountsOrThePodsOwnDevice) {
  EXPECT_TRUE(with_interrupts("enable", "24 eth0", 1).empty());
  EXPECT_TRUE(with_interrupts("disable", "24 eth0", 0).empty());
  EXPECT_TRUE(with_interrupts("disable", "90 vfio-msix[0](0000:3b:02.0)", 1).empty());
}

TEST(IrqOnExclusive, AContainersOwnAnnotationWins) {
  const std::string key = "irq-load-balancing.crio.io/";
  EXPECT_FALSE(with_interrupts("enable", "24 eth0", 1, {{key + "app", "disable"}}).empty());
  EXPECT_TRUE(with_interrupts("disable", "24 eth0", 1, {{key + "app", "enable"}}).empty());
  EXPECT_TRUE(with_interrupts("enable", "24 eth0", 1, {{key + "other", "disable"}}).empty());
}

}  // namespace
}  // namespace cpuwarden::test
