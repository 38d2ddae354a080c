#include "agent/io/wire.h"

#include "agent/wire/activity.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

TEST(WireTypes, ReadBackWhatTheyWrote) {
  const PodView pod{.name = {"a", "b\"\n"},
                    .exclusive = {2, 3},
                    .throttling = {{CfsQuota{}, 7}, 0},
                    .containers = {{.name = "app", .anonymous = {{1, 4096}}, .run = 0s}},
                    .interrupts = {{2, {.counts = {{"LOC", 9}}, .time = {{"irq", 15ms}}}}},
                    .counted = 1500ms};
  const std::string text = to_wire(pod).str();
  EXPECT_TRUE(mentions(text, R"("interrupts":[{"cpu":2,"counts":{"LOC":9})"));
  EXPECT_TRUE(mentions(text, R"("run_seconds":0})"));
  EXPECT_FALSE(mentions(text, "run_delay_seconds"));
  EXPECT_EQ(to_wire(from_wire<PodView>(must(Document::parse(text)).root())).str(), text);
}

TEST(WireTypes, KeepNumbersInRangeAndDropCpusThatCannotExist) {
  const Document odd = must(Document::parse(R"({"age_seconds": 1e300, "intrusion_share": 7,
      "memory_nodes": -1, "cpus": [{"cpu": -1}, {"cpu": 99999999}, {}, {"cpu": 1}], "intruders": 3})"));
  const auto answer = from_wire<ActivityAnswer>(odd.root());
  EXPECT_EQ(answer.age, Wire::kLongestTime);
  EXPECT_EQ(answer.intrusion_limits.share, 1);
  EXPECT_EQ(answer.memory_nodes, 0U);
  EXPECT_EQ(answer.cpus.size(), 1U);
  EXPECT_TRUE(answer.intruders.empty());
}

}  // namespace
}  // namespace cpuwarden::test
