#include <sys/resource.h>

#include <csignal>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/history/audit_events.h"
#include "agent/history/history_store.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

constexpr std::size_t kSmallHistory = std::size_t{64} * 1024;

class Histories : public testing::Test, protected Scratch {
 protected:
  Status append(int first, int count) {
    std::string lines;
    for (int i = first; i < first + count; ++i) {
      lines += format_log_line(
          {start + i * 1ms, kEventRecord,
           to_wire(HistoryEvent{start + i * 1ms, "test", std::to_string(i)}).str()});
    }
    return log.append(lines);
  }

  [[nodiscard]] FoundEvents events() const {
    return find_events(std::bind_front(read_log, path("history")), {.limit = 100'000});
  }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const FolderEntry& entry : must(list_folder(path("history")))) {
      sum += must(file_info(path("history/" + entry.name))).size;
    }
    return sum;
  }

  StallReading reading_with(int count, Duration length) {
    const Stall stall{.time = now.wall,
                      .length = length,
                      .cpu = 2,
                      .pod = {"ran", "dpdk"},
                      .culprit = {.name = "backup"}};
    now = {now.monotonic + 4s, now.wall + 4s};
    return {.cpu = 2,
            .pod = stall.pod,
            .span = 4s,
            .culprits = {{stall.culprit, {2}, count * length}},
            .stalls = std::vector(count, stall)};
  }

  WallTime start = std::chrono::floor<std::chrono::seconds>(read_clocks().wall) - 1h;
  Now now{Instant(1h), start};
  SegmentLog log{path("history"), kSmallHistory};
};

TEST_F(Histories, StayWithinTheirSizeAndLoseTheOldestFirst) {
  for (int i = 0; i < 5000; i += 50) {
    must(append(i, 50));
    ASSERT_LE(bytes(), kSmallHistory);
  }
  EXPECT_GT(bytes(), kSmallHistory * 3 / 4);
  const std::vector<HistoryEvent> kept = events().events;
  EXPECT_EQ(kept.back().message, "4999");
  EXPECT_EQ(kept.front().message, std::to_string(5000 - kept.size()));
  EXPECT_EQ(start_of_log(path("history")), kept.front().time);
}

TEST_F(Histories, DamageAnywhereCostsOnlyTheLinesThatItTouches) {
  must(append(0, 5));
  const std::string whole = read_text(path("history/000000000001.v1"));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x14;
    write("history/000000000001.v1", damaged);
    const FoundEvents found = events();
    ASSERT_EQ(found.events.size(), whole[at] == '\n' && at + 1 < whole.size() ? 3U : 4U) << at;
    ASSERT_EQ(found.damaged, 1U);
  }
}

TEST_F(Histories, ALineThatAKillLeftUnfinishedDamagesNoOther) {
  must(append(0, 2));
  const std::string whole = read_text(path("history/000000000001.v1"));
  write("history/000000000001.v1", whole.substr(0, whole.size() - 20));
  log = SegmentLog(path("history"), kSmallHistory);
  must(append(2, 1));
  EXPECT_EQ(events().events.size(), 2U);
  remove("history");
  must(append(3, 1));
  EXPECT_EQ(events().events.at(0).message, "3");
}

TEST_F(Histories, AWriteThatFailsHalfWayIsRetriedWithoutRepeats) {
  must(append(0, 1));
  std::string lines =
      format_log_line({start, kEventRecord, "{}"}) + format_log_line({start, kEventRecord, "{}"});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{bytes() + lines.size() - 5, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const Status first_try = log.append(lines);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::ignore = std::signal(SIGXFSZ, handler);
  EXPECT_FALSE(first_try);
  must(log.append(lines));
  EXPECT_EQ(events().events.size(), 3U);
  EXPECT_EQ(events().damaged, 0U);
}

TEST_F(Histories, ALaterVersionsFilesAreLeftAlone) {
  write("history/000000000007.v2", "something else");
  must(append(0, 1));
  EXPECT_EQ(read("history/000000000007.v2"), "something else");
  EXPECT_EQ(events().events.size(), 1U);
  EXPECT_EQ(events().damaged, 0U);
}

TEST_F(Histories, Version1OpensWhole) {
  write("history/000000000001.v1", read_text(fixture("state/history-v1.log")));
  const FoundStalls found = find_stalls(std::bind_front(read_log, path("history")), {});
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

TEST_F(Histories, AStormKeepsTheLongestAndCountsTheRest) {
  HistoryStore store(path("history"), kMebibyte);
  for (int i = 0; i < 30; ++i) {
    StallReading reading = reading_with(60, Duration(200'000));
    reading.stalls.back().length = i == 20 ? 5ms : Duration(900'000);
    store.add({reading}, now);
  }
  const FoundStalls found = find_stalls(store.log(), {.limit = 10'000});
  EXPECT_LT(found.stalls.size(), 200U);
  EXPECT_EQ(found.stalls.size() + found.dropped(), 30U * 60);
  EXPECT_EQ(store.dropped(), found.dropped());
  EXPECT_EQ(find_stalls(store.log(), {.min = Duration(900'000)}).stalls.size(), 30U);
  EXPECT_EQ(find_stalls(store.log(), {.limit = 1}).stalls.at(0).length, 5ms);
  EXPECT_EQ(found.pods.at(0).recorded, 2min);
}

TEST_F(Histories, AreSearchedByTimePodAndCpu) {
  HistoryStore store(path("history"), kMebibyte);
  for (int i = 0; i < 60; ++i) {
    const StallReading reading = reading_with(1, 1ms);
    store.add({reading}, now);
  }
  EXPECT_EQ(find_stalls(store.log(), {.since = start + 1min, .until = start + 119s}).stalls.size(),
            15U);
  EXPECT_EQ(find_stalls(store.log(), {.ns = "ran", .pod = "dpdk", .cpu = 2}).stalls.size(), 60U);
  for (const HistoryFilter& other :
       {HistoryFilter{.ns = "web"}, {.pod = "dpd"}, {.cpu = 3}, {.since = start + 5min}}) {
    const FoundStalls found = find_stalls(store.log(), other);
    EXPECT_TRUE(found.stalls.empty() && found.pods.empty());
  }
}

TEST_F(Histories, WaitInMemoryWhileTheFolderCannotBeWritten) {
  write("history", "a file in its place");
  HistoryStore store(path("history"), kMebibyte);
  store.add({reading_with(1, 1ms)}, now);
  ASSERT_TRUE(eventually([&] { return !store.is_writable(); }));
  EXPECT_EQ(find_stalls(store.log(), {}).stalls.size(), 1U);
  remove("history");
  EXPECT_TRUE(eventually([&] {
    store.add({reading_with(0, 0s)}, now);
    return store.is_writable();
  }));
  EXPECT_EQ(find_stalls(std::bind_front(read_log, path("history")), {}).stalls.size(), 1U);
}

TEST(PlacementEvents, NameNewOwnersAndRewrittenCpusets) {
  Scene scene;
  scene.pin("old", "4").start("web", "0-3,5-7").start("db", "0-3,5-7").pin("dpdk", "6").pass(1s);
  const Audit before = summarize(scene, {}, {});
  scene.cpu_ledger.pods.erase(uid_of("old"));
  scene.pin("new", "2").start("web", "0-1").start("db", "0-1").start("dpdk", "0-7").pass(1s);
  scene.writes.cgroups[{id_of("dpdk"), Setting::kCpus}] = {"systemd (pid 1)", scene.now.monotonic};
  Arguments messages;
  std::ranges::transform(placement_events(before, summarize(scene, {}, {}), scene.writes),
                         std::back_inserter(messages), &HistoryEvent::message);
  EXPECT_EQ(messages,
            (Arguments{"Pod default/old no longer holds CPU 4", "Pod default/new holds CPU 2",
                       "The cpuset of 2 containers was changed from 0-3,5-7 to 0-1",
                       "The cpuset of container app of pod default/dpdk was changed from 6 to 0-7 "
                       "by systemd (pid 1)"}));
}

class HistoryRoutes : public testing::Test, protected NodeFiles {
 protected:
  HistoryRoutes() {
    pin("web", {2});
    write("state/history/000000000001.v1", read_text(fixture("state/history-v1.log")));
  }

  static Finished ask(const Agent& agent, const Arguments& arguments) {
    return run(Arguments{"env", "TZ=UTC", cpuwarden_binary()} + arguments +
               Arguments{"--agent", agent.address()});
  }
};

TEST_F(HistoryRoutes, AnswerAboutAPodThatHasGone) {
  const Agent agent(flags() + Arguments{"--bpf", "off"});
  const std::string listed = ask(agent, {"stalls", "ran/dpdk"}).out;
  EXPECT_TRUE(
      mentions(listed, "2026-03-01 03:12:07.104  4.81ms    2  ran/dpdk  backup (backup.service)"));
  EXPECT_TRUE(mentions(listed, "Stalls are not being recorded"));
  const std::string past = ask(agent, {"explain", "ran/dpdk", "--at", "2026-03-01T03:12:00Z"}).out;
  EXPECT_TRUE(mentions(past, "Likeliest cause: It was stalled on CPU 2 for 4.81ms"));
  EXPECT_TRUE(past.ends_with("Run:  systemctl set-property -- backup.service AllowedCPUs=0\n"))
      << past;
  EXPECT_TRUE(mentions(ask(agent, {"explain", "ran/dpdk", "--at", "2026-03-01T05:00:00Z"}).out,
                       "nothing was recorded"));
  EXPECT_TRUE(
      mentions(ask(agent, {"history", "--since", "1h"}).out, "Pod default/web holds CPU 2"));
  EXPECT_TRUE(
      mentions(ask(agent, {"history", "--since", "2020-01-01"}).out, "The history begins then"));
}

TEST_F(HistoryRoutes, RefuseWhatTheyCannotAnswer) {
  const Agent agent(flags() + Arguments{"--bpf", "off"});
  for (const auto& [arguments, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"stalls", "default/wbe"}, "Did you mean default/web?"},
           {{"stalls", "--since", "noon"}, "is not a time"},
           {{"stalls", "--since", "2100-01-01"}, "is in the future"},
           {{"history", "--since", "1h", "--until", "2h"}, "swap the two"},
           {{"history", "--until", "2020-01-01"}, "before the history begins"},
           {{"explain", "default/web", "--at", "2020-01-01T00:00:00Z"},
            "before the history begins"}}) {
    const Finished refused = ask(agent, arguments);
    EXPECT_EQ(refused.status, 2);
    EXPECT_EQ(refused.out, "");
    EXPECT_TRUE(mentions(refused.err, cause));
  }
  for (const char* query : {"cpu=-1", "min=long", "limit=0", "sinse=1h", "until=%ff"}) {
    EXPECT_EQ(agent.get(std::string("/api/v1/stalls?") + query).status, 400) << query;
  }
  EXPECT_EQ(agent.get("/api/v1/stalls?since=&until=&namespace=&pod=&cpu=&min=").status, 200);
}

TEST_F(HistoryRoutes, ACaptureKeepsTheHistoryAndCanHideItsNames) {
  for (const bool is_anonymous : {false, true}) {
    const Scratch copy;
    output_of(Arguments{cpuwarden_binary(), "capture", copy.path("node.tar.gz")} + flags() +
              (is_anonymous ? Arguments{"--anonymize"} : Arguments{}));
    output_of({"tar", "-C", copy.root(), "-xf", copy.path("node.tar.gz")});
    const std::string kept =
        copy.read("cpuwarden-stalls.json") + copy.read("cpuwarden-history.json");
    EXPECT_TRUE(mentions(kept, "03:12:07.104211"));
    EXPECT_TRUE(mentions(kept, "cpus_assigned"));
    for (const char* name : {"backup", "dpdk", "eth0", "poller"}) {
      EXPECT_EQ(kept.contains(name), !is_anonymous) << name;
    }
  }
}

}  // namespace
}  // namespace cpuwarden::test
