#include "agent/io/clock.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

TEST(LightAudit, LearnsOfPodsFromEventsAndIsDueEarlyOnlyForOneThatHoldsCpus) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  LiveNode node;
  const Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
  auto input = std::make_unique<HostInput>(options);
  must(input->start_bpf());
  InlineAuditor auditor(options, std::move(input));
  ASSERT_TRUE(eventually([&] {
    auditor.audit(read_clocks(), Depth::kLight);
    return auditor.snapshot().depth == Depth::kLight;
  }));

  Reactor& reactor = auditor.reactor();
  const Instant sweep = reactor.next_audit();
  node.make_cgroup(node.top() + "/job");
  reactor.handle_events(read_clocks(), false);
  EXPECT_EQ(reactor.next_audit(), sweep);

  node.add_container("web");
  reactor.handle_events(read_clocks(), false);
  EXPECT_EQ(reactor.next_audit(), sweep);
  EXPECT_EQ(auditor.audit(read_clocks(), Depth::kChanges).pods.at(0)->name.name, "web");

  node.remove_cgroup(node.pod_folder("web"));
  reactor.handle_events(read_clocks(), false);
  EXPECT_TRUE(auditor.audit(read_clocks(), Depth::kChanges).pods.empty());

  node.assign("dpdk", {kPinnedCpu});
  auditor.audit(read_clocks());
  const Instant next_sweep = reactor.next_audit();
  node.add_container("dpdk");
  reactor.handle_events(read_clocks(), false);
  EXPECT_LT(reactor.next_audit(), next_sweep);
}

}  // namespace
}  // namespace cpuwarden::test
