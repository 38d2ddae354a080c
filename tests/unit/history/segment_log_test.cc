#include "agent/history/segment_log.h"

#include <sys/resource.h>

#include <csignal>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/file.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/node_files.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

constexpr std::size_t kSmallHistory = std::size_t{64} * 1024;

class HistoryFiles : public testing::Test, protected Scratch {
 protected:
  [[nodiscard]] Blocks events_from(int first, int count) const {
    Blocks blocks;
    for (int i = first; i < first + count; ++i) {
      const WallTime time = start + (i * 1s);
      blocks.add(kEventRecord, {time, time},
                 to_wire(HistoryEvent{time, "test", std::to_string(i)}).str());
    }
    return blocks;
  }

  void append(int first, int count) {
    must(log.append(events_from(first, count)));
    while (log.make_room()) {
    }
  }

  [[nodiscard]] HistoryReader history() const { return HistoryReader::of_folder(path("history")); }
  [[nodiscard]] FoundEvents events() const { return find_events(history(), {.limit = 100'000}); }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const FolderEntry& entry : must(list_folder(path("history")))) {
      sum += must(file_info(path("history/" + entry.name))).size;
    }
    return sum;
  }

  void expect_the_sample_of_format_1() const {
    const FoundStalls found = find_stalls(history(), {});
    ASSERT_EQ(found.stalls.size(), 2U);
    EXPECT_EQ(rfc3339(found.stalls[0].time, 6), "2026-03-01T03:12:07.104211Z");
    EXPECT_EQ(found.stalls[0].length, Duration(4'812'000));
    EXPECT_EQ(found.stalls[0].culprit.str(), "backup (backup.service)");
    EXPECT_EQ(found.stalls[1].culprit.str(), "IRQ 24 (eth0-rx-0)");
    EXPECT_EQ(found.pods.at(0).culprits.at(0).stalls, 15000U);
    EXPECT_EQ(found.dropped(), 3U);
    EXPECT_EQ(events().events.at(0).cpus, cpus("2-3"));
    EXPECT_EQ(found.damaged, 0U);
  }

  WallTime start{1'800'000'000s};
  SegmentLog log{path("history"), kSmallHistory};
};

TEST_F(HistoryFiles, StayWithinTheirSizeAndLoseTheOldestFirst) {
  for (int i = 0; i < 30'000; i += 50) {
    append(i, 50);
    ASSERT_LE(bytes(), kSmallHistory);
  }
  EXPECT_GT(bytes(), kSmallHistory * 3 / 4);
  const std::vector<HistoryEvent> kept = events().events;
  EXPECT_EQ(kept.back().message, "29999");
  EXPECT_LT(kept.size(), 30'000U);
  EXPECT_EQ(kept.front().message, std::to_string(30'000 - kept.size()));
  EXPECT_EQ(history().range().since, kept.front().time);
}

TEST_F(HistoryFiles, DamageAnywhereCostsOnlyTheBlockThatItTouches) {
  for (int i = 0; i < 4; ++i) {
    append(i, 1);
  }
  const std::string whole = read("history/000000000001.v2");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x14;
    write("history/000000000001.v2", damaged);
    const FoundEvents found = events();
    ASSERT_GE(found.events.size(), 3U) << at;
    ASSERT_GE(found.events.size() + found.damaged, 4U) << at;
    ASSERT_LE(found.damaged, 1U) << at;
  }
}

TEST_F(HistoryFiles, ABlockThatAKillLeftUnfinishedDamagesNoOther) {
  append(0, 1);
  append(1, 1);
  const std::string whole = read("history/000000000001.v2");
  write("history/000000000001.v2", whole.substr(0, whole.size() - 20));
  log = SegmentLog(path("history"), kSmallHistory);
  append(2, 1);
  EXPECT_EQ(events().events.size(), 2U);
  remove("history");
  append(3, 1);
  EXPECT_EQ(events().events.at(0).message, "3");
}

TEST_F(HistoryFiles, ADraftCountsOnlyAfterACrash) {
  must(log.append(events_from(0, 1), events_from(1, 30)));
  must(log.append({}, events_from(1, 2)));
  EXPECT_EQ(find_events({path("history"), log.segments()}, {}).events.size(), 1U);
  log = SegmentLog(path("history"), kSmallHistory);
  append(3, 1);
  EXPECT_EQ(events().events.size(), 4U);
  EXPECT_EQ(events().damaged, 0U);
}

TEST_F(HistoryFiles, AWriteThatFailsHalfWayIsRetriedWithoutRepeats) {
  append(0, 1);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{bytes() + 50, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const Status first_try = log.append(events_from(1, 2));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::ignore = std::signal(SIGXFSZ, handler);
  EXPECT_FALSE(first_try);
  append(1, 2);
  EXPECT_EQ(events().events.size(), 3U);
  EXPECT_EQ(events().damaged, 0U);
}

TEST_F(HistoryFiles, ALaterVersionsFilesAreLeftAlone) {
  write("history/000000000007.v3", "something else");
  append(0, 1);
  EXPECT_EQ(read("history/000000000007.v3"), "something else");
  EXPECT_EQ(events().events.size(), 1U);
  EXPECT_EQ(events().damaged, 0U);
}

TEST_F(HistoryFiles, AReaderFindsAFileThatWasClosedOrCoarsenedMeanwhile) {
  append(0, 10);
  const HistoryReader early{path("history"), log.segments()};
  append(10, 10);
  log.close();
  EXPECT_EQ(find_events(early, {}).events.size(), 10U);
  const HistoryReader later{path("history"), log.segments()};
  for (int i = 4000; log.segments().front().coarseness == Coarseness::kAsWritten; i += 50) {
    append(i, 50);
  }
  EXPECT_EQ(find_events(later, {}).events.size(), 20U);
}

TEST_F(HistoryFiles, AFileThatACrashLeftBesideItsReplacementIsNotCountedTwice) {
  append(0, 5);
  log.close();
  Segment coarser = log.segments().front();
  const std::string content = read("history/" + coarser.name());
  coarser.coarseness = Coarseness::kMinutes;
  write("history/" + coarser.name(), content);
  EXPECT_EQ(events().events.size(), 5U);
  EXPECT_EQ(SegmentLog(path("history"), kSmallHistory).segments().size(), 1U);
  EXPECT_EQ(bytes(), content.size());
}

TEST_F(HistoryFiles, AClockThatStepsHidesNothing) {
  for (const int second : {9000, 100, 20'000, 4000}) {
    append(second, 1);
  }
  for (const int second : {9000, 100, 20'000, 4000}) {
    const WallTime time = start + (second * 1s);
    EXPECT_EQ(find_events(history(), {.since = time - 1min, .until = time + 1min}).events.size(),
              1U);
  }
  EXPECT_EQ(history().range(), (TimeRange{start + 100s, start + 20'000s}));
}

TEST_F(HistoryFiles, ASearchThatNobodyAwaitsStops) {
  for (int i = 0; i < 100; ++i) {
    append(i, 1);
  }
  int asked = 0;
  EXPECT_LT(find_events(history(), {.goes_on = [&] { return ++asked < 10; }}).events.size(), 10U);
  EXPECT_LT(asked, 15);
}

TEST_F(HistoryFiles, ZstdcatPrintsTheRecords) {
  NEEDS(is_installed("zstdcat"), "zstdcat");
  append(0, 2);
  append(2, 1);
  const std::string text = output_of({"zstdcat", path("history/000000000001.v2")});
  EXPECT_EQ(must(Document::parse(split(text, '\n').at(2)))["message"].text(), "2");
}

TEST_F(HistoryFiles, Format1OpensWholeAndStaysWholeWhenItIsPacked) {
  write("history/000000000001.v1", read_text(fixture("state/history-v1.log")));
  expect_the_sample_of_format_1();
  for (int i = 0; exists(path("history/000000000001.v1")); i += 50) {
    must(log.append(events_from(i, 50)));
    log.make_room();
  }
  expect_the_sample_of_format_1();
}

TEST_F(HistoryFiles, DamageToFormat1CostsOnlyTheLinesThatItTouches) {
  const std::string whole = read_text(fixture("state/history-v1.log"));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x14;
    write("history/000000000001.v1", damaged);
    std::size_t records = 0;
    ASSERT_EQ(history().read({}, [&](char, std::string_view) { ++records; }), 1U) << at;
    ASSERT_EQ(records, whole[at] == '\n' && at + 1 < whole.size() ? 2U : 3U) << at;
  }
}

TEST(HistoryFormat2, TheSampleOpensWhole) {
  const HistoryReader history = HistoryReader::of_folder(fixture("state/history-v2"));
  const FoundStalls stalls = find_stalls(history, {});
  const FoundWaits waits = find_waits(history, {});
  const FoundEvents events = find_events(history, {});
  EXPECT_EQ(stalls.damaged + waits.damaged + events.damaged, 0U);
  ASSERT_EQ(stalls.stalls.size(), 1U);
  EXPECT_EQ(stalls.stalls[0].parts.at(1).pid, 4711);
  EXPECT_EQ(stalls.stalls[0].stack.at(0), "filemap_read");
  EXPECT_EQ(stalls.verdicts().at(0).loss(rfc3339),
            "lost 4.81ms at 2026-03-01T03:12:07.104Z to backup (backup.service) on CPU 2, over its "
            "budget of 500us");
  EXPECT_EQ(waits.pods.at(0).waited(), 31s);
  EXPECT_EQ(waits.pods.at(0).parts().front().str(), "pod batch/etl-0");
  EXPECT_EQ(waits.longest.at(0).thread, "server");
  EXPECT_EQ(events.events.at(0).type, "cpus_assigned");
  EXPECT_EQ(events.open_findings.at(0).severity, Severity::kCritical);
}

}  // namespace
}  // namespace cpuwarden::test
