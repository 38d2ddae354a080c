#include "agent/history/history_store.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

const WallTime kMinute =
    std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now()) - 10h;

// Each pod waits for backup.service for as many milliseconds as the minute's number.
void record_minute(HistoryStore& store, int minute, int pods = 1) {
  const Now now{.monotonic = Instant(1h + (minute * 1min)),
                .wall = kMinute + (minute * 1min) + 2ms};
  auto reading = std::make_shared<WaitReading>(WaitReading{now.monotonic, 1min});
  for (int pod = 0; pod < pods; ++pod) {
    ContainerWaits& waits = reading->containers.emplace_back();
    waits.victim = std::make_shared<WaitParty>(
        WaitParty{.pod = {"shop", fmt::format("web-{}", pod)}, .workload = "web"});
    waits.ran = 1s;
    waits.causes.at(std::to_underlying(WaitCause::kHost)) = minute * 1ms;
    waits.add({WaitCause::kHost, std::make_shared<WaitParty>(WaitParty{{.unit = "backup.service"}}),
               false, minute * 1ms});
  }
  store.add(WaitReadings{reading}, now);
  store.add(std::vector<StallReading>(), now);
}

TEST(WaitHistory, ARangeHasOnlyItsOwnMinutesAlsoAfterARestart) {
  const Scratch folder;
  {
    HistoryStore store(folder.root(), kMebibyte);
    for (int minute = 1; minute <= 5; ++minute) {
      record_minute(store, minute);
    }
  }
  HistoryStore store(folder.root(), kMebibyte);
  const FoundWaits found = find_waits(store.log(HistoryStore::kWaits),
                                      {.since = kMinute + 2min, .until = kMinute + 4min});
  ASSERT_EQ(found.pods.size(), 1U);
  EXPECT_EQ(found.pods[0].recorded, 2min);
  EXPECT_EQ(found.pods[0].ran, 2s);
  EXPECT_EQ(found.pods[0].parts().front().str(), "backup.service");
  EXPECT_EQ(found.pods[0].parts().front().time, 3ms + 4ms);
  EXPECT_TRUE(find_waits(store.log(HistoryStore::kWaits), {.ns = "other"}).pods.empty());
}

TEST(WaitHistory, ManyPodsLeaveHalfOfTheSpaceToEvents) {
  constexpr std::size_t kSize = std::size_t{128} * 1024;
  const Scratch folder;
  {
    HistoryStore store(folder.root(), kSize);
    store.add({{kMinute, "agent_started", "first"}});
    for (int minute = 1; minute <= 50; ++minute) {
      record_minute(store, minute, 20);
    }
  }
  HistoryStore store(folder.root(), kSize);
  EXPECT_EQ(find_events(store.log(), {}).events.size(), 1U);
  EXPECT_GT(store.start(HistoryStore::kWaits), kMinute + 30min);
  EXPECT_LE(output_of({"find", folder.root(), "-type", "f", "-exec", "cat", "{}", "+"}).size(),
            (kSize / 2) + 1024);
}

TEST(WaitHistory, TheSampleOfFormat1OpensWhole) {
  const FoundWaits found =
      find_waits(std::bind_front(read_log, fixture("state/history-waits")), {});
  ASSERT_EQ(found.pods.size(), 1U);
  EXPECT_EQ(found.damaged, 0U);
  EXPECT_EQ(found.pods[0].workload, "web");
  EXPECT_EQ(found.pods[0].waited(), 31s);
  EXPECT_EQ(found.pods[0].parts().front().str(), "pod batch/etl-0");
}

}  // namespace
}  // namespace cpuwarden::test
