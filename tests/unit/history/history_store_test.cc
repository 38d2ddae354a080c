#include "agent/history/history_store.h"

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/file.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_history.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

class Histories : public testing::Test, protected Scratch {
 protected:
  // Lets the time pass, and reads it with these stalls, which are spread over it.
  void read_after(Duration span, const std::vector<Duration>& lengths,
                  const std::string& culprit = "backup") {
    StallReading reading{.cpu = 2, .pod = {"ran", "dpdk"}, .span = span, .end = now.wall + span};
    for (const Duration length : lengths) {
      const WallTime time = now.wall + (span * std::ssize(reading.stalls) / std::ssize(lengths));
      reading.stalls.push_back({time, length, 2, reading.pod, "app", {.name = culprit}});
      add_time({{.name = culprit}, {2}, length, 1}, reading.culprits);
      reading.causes.front().time += length;
    }
    add(reading);
  }

  void add(const StallReading& reading) {
    now = {now.monotonic + reading.span, now.wall + reading.span};
    store->add({.stalls = {reading}}, now);
  }

  FoundStalls stalls(const HistoryFilter& filter = {}) {
    return find_stalls(store->reader(), filter);
  }
  void restart(std::size_t bytes = kMebibyte) { store.emplace(path("history"), bytes); }

  const WallTime start{1'800'000'000s};  // a whole hour
  Now now{Instant(1h), start + 2ms};
  std::optional<HistoryStore> store{std::in_place, path("history"), kMebibyte};
};

TEST_F(Histories, AStormKeepsEachMinutesLongestAndCountsTheRest) {
  for (int i = 0; i < 30; ++i) {
    std::vector<Duration> lengths(60, Duration(200'000));
    lengths.back() = i == 20 ? 5ms : Duration(900'000);
    read_after(4s, lengths);
  }
  const FoundStalls found = stalls({.limit = 10'000});
  EXPECT_EQ(found.stalls.size(), 2 * OpenMinute::kStallsOfAPod);
  EXPECT_EQ(found.stalls.size() + found.dropped(), 30U * 60);
  EXPECT_EQ(stalls({.min = Duration(900'000)}).stalls.size(), 30U);
  const FoundStalls longest = stalls({.limit = 1});
  EXPECT_EQ(longest.stalls.at(0).length, 5ms);
  EXPECT_EQ(longest.omitted, found.stalls.size() - 1);
  EXPECT_EQ(found.pods.at(0).recorded, 2min);
}

TEST_F(Histories, EachOfTenEqualCulpritsOfAWaitKeepsItsName) {
  const auto party = [](const std::string& name) {
    return std::make_shared<const WaitParty>(WaitParty{.pod = {"shop", name}});
  };
  ContainerWaits waits{{}, party("victim")};
  for (int i = 0; i < 10; ++i) {
    waits.add({.cause = WaitCause::kPod, .party = party(std::to_string(i)), .time = 1s});
    waits.causes.at(std::to_underlying(WaitCause::kPod)) += 1s;
  }
  store->add({.waits = {std::make_shared<WaitReading>(WaitReading{now.monotonic, 4s, {waits}})}},
             now);
  restart();
  EXPECT_EQ(find_waits(store->reader(), {}).pods.at(0).culprits.size(), 10U);
}

TEST_F(Histories, WhatIsKeptDoesNotDependOnHowOftenItIsRead) {
  std::vector<std::string> answers;
  for (const int readings : {10, 120}) {
    store.reset();
    remove("history");
    restart();
    now.wall = start;
    for (int reading = 0, stall = 0; reading < readings; ++reading) {
      std::vector<Duration> lengths(600 / readings);
      std::ranges::generate(lengths,
                            [&] { return Duration(100'000 + (++stall * 7919 % 1000 * 1000)); });
      read_after(Duration(1min) / readings, lengths);
    }
    restart();
    answers.push_back(to_wire(stalls()).str());
  }
  EXPECT_EQ(answers.front(), answers.back());
}

TEST_F(Histories, AMinuteHasOnlyItsOwnTotalsAndSaysWhatItCovers) {
  for (const char* culprit : {"earlier", "guilty", "later"}) {
    for (int i = 0; i < 10; ++i) {
      read_after(6s, {std::string_view(culprit) == "guilty" ? 2ms : 1s}, culprit);
    }
  }
  restart();
  for (const TimeRange asked :
       {TimeRange{start + 1min, start + 2min}, {start + 70s, start + 80s}}) {
    const FoundStalls found = stalls({.since = asked.since, .until = asked.until});
    EXPECT_EQ(found.covers, (TimeRange{start + 1min, start + 2min}));
    EXPECT_EQ(found.pods.at(0).stalled, 20ms);
    EXPECT_EQ(found.verdicts().at(0).culprit, "guilty");
  }
}

TEST_F(Histories, AStallOfMinutesIsInEachOfThemThoughItIsBookedAtItsEnd) {
  Stall stall{start + 30s, 0s, 2, {"ran", "dpdk"}, "app", {.name = "hog"}, true};
  read_after(30s, {});
  for (int i = 1; i <= 10; ++i) {
    stall.length = i * 6s;
    add({.cpu = 2,
         .pod = stall.pod,
         .span = 6s,
         .ongoing = stall,
         .unbooked = stall.length,
         .end = now.wall + 6s});
  }
  add({.cpu = 2,
       .pod = stall.pod,
       .span = 6s,
       .causes = {{{61s, 1}}},
       .culprits = {{stall.culprit, {2}, 61s, 1}},
       .end = now.wall + 6s});
  EXPECT_EQ(stalls({.until = start + 1min}).pods.at(0).stalled, 30s);
  EXPECT_EQ(stalls({.since = start + 1min}).pods.at(0).culprits.at(0).total, 31s);
}

TEST_F(Histories, AreSearchedByTimePodAndCpu) {
  for (int i = 0; i < 60; ++i) {
    read_after(4s, {1ms});
  }
  EXPECT_EQ(stalls({.since = start + 1min, .until = start + 119s}).stalls.size(), 15U);
  EXPECT_EQ(stalls({.ns = "ran", .pod = "dpdk", .cpu = 2}).stalls.size(), 60U);
  for (const HistoryFilter& other :
       {HistoryFilter{.ns = "web"}, {.pod = "dpd"}, {.cpu = 3}, {.since = start + 5min}}) {
    const FoundStalls found = stalls(other);
    EXPECT_TRUE(found.stalls.empty() && found.pods.empty());
  }
}

TEST_F(Histories, WaitInMemoryAndSaySoWhileTheFolderCannotBeWritten) {
  write("history", "a file in its place");
  read_after(4s, {1ms});
  ASSERT_TRUE(eventually([&] { return !store->is_writable(); }));
  EXPECT_EQ(stalls().stalls.size(), 1U);
  EXPECT_TRUE(mentions(store->trouble(), "are lost at a restart"));
  remove("history");
  EXPECT_TRUE(eventually([&] {
    read_after(4s, {});
    return store->is_writable() && store->is_idle();
  }));
  EXPECT_EQ(find_stalls(HistoryReader::of_folder(path("history")), {}).stalls.size(), 1U);
  EXPECT_EQ(store->trouble(), "");
}

TEST_F(Histories, AFindingIsFoundInEachMinuteInWhichItWasOpen) {
  for (int i = 0; i < 12; ++i) {
    store->add(
        std::vector<OpenFinding>{{.range = {now.wall, now.wall}, .id = "1", .since = start - 24h}});
    read_after(15s, {});
  }
  restart();
  const auto open_in = [&](Duration minute) {
    return find_events(store->reader(), {.since = start + minute, .until = start + minute + 1min})
        .open_findings.size();
  };
  EXPECT_EQ(open_in(2min), 1U);
  EXPECT_EQ(open_in(3min), 0U);
}

// A few of the pods of the benchmark's week, in so little space that they are as cramped.
TEST_F(Histories, KeepAWeekAndItsBadMinutes) {
  constexpr std::size_t kSize = 5 * kMebibyte / 2;
  constexpr int kWeek = 7 * 24 * 60;
  restart(kSize);
  MadeUpNode node(3, 1);
  store->add(std::vector<HistoryEvent>{{start, "agent_started", "first"}});
  const WallTime bad = start + 3h + 12min;
  Duration waited{};
  for (int minute = 1; minute <= kWeek; ++minute) {
    now = {now.monotonic + 1min, start + (minute * 1min)};
    LostTimeReadings readings = node.minute(now);
    if (now.wall == bad + 1min) {
      StallReading& reading = readings.stalls.front();
      reading.stalls.front() = {bad + 7s, 2s, 0, reading.pod, "app", {.name = "guilty"}};
      reading.culprits.push_back({{.name = "guilty"}, {0}, 2s, 1});
      reading.causes.front().time += 2s;
    }
    waited += readings.waits.front()->containers.back().waited();
    MadeUpNode::feed(*store, readings, now);
  }
  restart(kSize);
  EXPECT_LE(output_of({"find", path("history"), "-type", "f", "-exec", "cat", "{}", "+"}).size(),
            kSize);
  EXPECT_EQ(find_events(store->reader(), {}).events.size(), 1U);

  const FoundStalls that_minute =
      stalls({.since = bad, .until = bad + 1min, .pod = node.pod(0).name});
  EXPECT_EQ(that_minute.covers, (TimeRange{bad, bad + 1min}));
  EXPECT_EQ(that_minute.verdicts().at(0).loss(rfc3339),
            "lost 2s at 2027-01-15T11:12:07.000Z to guilty on CPU 0");
  const FoundStalls usual =
      stalls({.since = bad + 1h, .until = bad + 61min, .pod = node.pod(0).name});
  EXPECT_EQ(usual.covers.length(), 15min);

  const FoundStalls all = stalls({.pod = node.pod(0).name, .limit = 1});
  EXPECT_EQ(all.pods.at(0).recorded, kWeek * 1min);
  EXPECT_EQ(1 + all.omitted + all.dropped(), kWeek * 600U) << "each stall is listed or counted";
  EXPECT_EQ(stalls({.since = now.wall - 1min, .pod = node.pod(0).name}).stalls.size(),
            OpenMinute::kStallsOfAPod);
  const FoundWaits waits = find_waits(store->reader(), {.pod = node.pod(2).name});
  EXPECT_NEAR(to_seconds(waits.pods.at(0).waited()) / to_seconds(waited), 1, 1e-4);

  restart(kSize / 2);
  MadeUpNode::feed(*store, node.minute(now), now);
  const FoundStalls oldest = stalls({.since = bad, .until = bad + 1min});
  EXPECT_TRUE(oldest.pods.empty());
  EXPECT_EQ(oldest.verdicts().at(0).culprit, "guilty") << "the worst stalls are kept longest";
  EXPECT_EQ(find_events(store->reader(), {}).events.size(), 1U);
}

}  // namespace
}  // namespace cpuwarden::test
