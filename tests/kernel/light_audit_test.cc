#include "agent/io/clock.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

TEST(LightAudit, BecomesFullWhenAnEventIsWaiting) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  const LiveNode node;
  const Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
  auto input = std::make_unique<HostInput>(options);
  must(input->start_bpf());
  InlineAuditor auditor(options, std::move(input));
  ASSERT_TRUE(eventually([&] {
    auditor.audit(read_clocks(), Depth::kLight);
    return auditor.snapshot().depth == Depth::kLight;
  }));

  node.add_container("web");
  auditor.audit(read_clocks(), Depth::kLight);
  EXPECT_TRUE(auditor.snapshot().cgroups.contains(uid_of("web")));
}

}  // namespace
}  // namespace cpuwarden::test
