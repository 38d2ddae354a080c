#include <csignal>
#include <thread>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/history/segment_log.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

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
  EXPECT_TRUE(
      mentions(past, "Likeliest cause: It lost 4.81ms at 2026-03-01 03:12:07.104 to backup"));
  EXPECT_TRUE(
      mentions(past, "Run:  systemctl set-property -- backup.service AllowedCPUs=0\nUndo: "));
  EXPECT_TRUE(mentions(ask(agent, {"explain", "ran/dpdk", "--at", "2026-03-01T05:00:00Z"}).out,
                       "nothing was recorded"));
  EXPECT_TRUE(
      mentions(ask(agent, {"history", "--since", "1h"}).out, "Pod default/web holds CPU 2"));
  EXPECT_TRUE(mentions(ask(agent, {"history", "--since", "2020-01-01"}).out,
                       "The history begins at 2026-03-01"));
}

TEST_F(HistoryRoutes, RefuseWhatTheyCannotAnswer) {
  const Agent agent(flags() + Arguments{"--bpf", "off"});
  for (const auto& [arguments, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"stalls", "default/wbe"}, "Did you mean default/web?"},
           {{"stalls", "--since", "noon"}, "is not a time"},
           {{"stalls", "--since", "2100-01-01"}, "is in the future"},
           {{"history", "--since", "1h", "--until", "2h"}, "swap the two"},
           {{"history", "--output", "trace"}, "text"},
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

class HistoryOfFormat2 : public HistoryRoutes {
 protected:
  HistoryOfFormat2() {
    remove("state/history");
    output_of({"cp", "-r", fixture("state/history-v2"), path("state/history")});
  }
};

TEST_F(HistoryOfFormat2, ExplainsAPastMinutePinnedOrNotWithTheFindingsThatWereOpen) {
  const Agent agent(flags() + Arguments{"--bpf", "off"});
  const auto explain = [&](const std::string& pod) {
    return must(Document::parse(
        ask(agent, {"explain", pod, "--at", "2026-03-01T03:12:40Z", "--output", "json"}).out));
  };
  const Document pinned = explain("ran/dpdk");
  EXPECT_EQ(pinned["since"].text() + " " + pinned["until"].text(),
            "2026-03-01T03:12:00Z 2026-03-01T03:13:00Z");
  EXPECT_EQ(pinned["lost_time"]["culprit"].text(), "backup (backup.service)")
      << "the ticks took more, and did no harm";
  EXPECT_EQ(pinned["findings"].items().at(0)["severity"].text(), "critical");
  const Document shared = explain("shop/web-0");
  EXPECT_EQ(shared["cause"].text(), "run_delay");
  EXPECT_TRUE(mentions(
      shared["conclusion"].text(),
      "lost 28s in 60s (65% of the time that it wanted a CPU) to pod batch/etl-0, at worst 50ms"));
  EXPECT_TRUE(shared["findings"].items().empty());
}

TEST_F(HistoryOfFormat2, ATraceHasEachPartInOrder) {
  const Agent agent(flags() + Arguments{"--bpf", "off"});
  const Document trace = must(
      Document::parse(ask(agent, {"stalls", "--until", "2026-03-02", "--output", "trace"}).out));
  Arguments slices;
  for (const Json event : trace["traceEvents"].items()) {
    if (event["ph"].text() == "X") {
      slices.push_back(
          fmt::format("{} {} {}", event["ts"].text(), event["dur"].text(), event["name"].text()));
    }
  }
  EXPECT_EQ(slices,
            (Arguments{"7104211 4 the timer interrupt", "7104215 4808 backup (backup.service)",
                       "20000000 50000 etl (pod batch/etl-0)"}));
  EXPECT_EQ(trace["otherData"]["start"].text(), "2026-03-01T03:12:00.000000Z");
}

TEST_F(HistoryRoutes, ALongSearchHoldsUpNeitherPreflightNorTheEnd) {
  // Each copy of the block is a small part of the file, and takes long to parse.
  Blocks block;
  const WallTime time = read_clocks().wall - 1h;
  for (int i = 0; i < 20'000; ++i) {
    block.add(kEventRecord, {time, time}, to_wire(HistoryEvent{time, "test", "again"}).str());
  }
  std::string file;
  for (const std::string packed = block.packed(); file.size() < 16 * kMebibyte;) {
    file += packed;
  }
  write("state/history/000000000002.v2", file);
  Agent agent(flags() + Arguments{"--bpf", "off"});
  const Arguments search = {"curl", "-s", "--noproxy", "*",
                            "http://" + agent.address() + "/api/v1/history"};
  EXPECT_EQ(run(search + Arguments{"--max-time", "0.3"}).status, 28);
  EXPECT_EQ(agent.get("/api/v1/stalls").status, 200) << "the search that was given up has ended";

  Process searching(search);
  std::this_thread::sleep_for(200ms);
  EXPECT_EQ(agent.get("/api/v1/preflight").status, 200);
  EXPECT_TRUE(searching.running());
  agent.signal(SIGTERM);
  EXPECT_TRUE(eventually([&] { return !agent.running(); }));
}

}  // namespace
}  // namespace cpuwarden::test
