// A made-up week in the history, and what searching it takes. See docs/performance.md.
#include <filesystem>
#include <thread>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/agent.h"
#include "tests/support/made_up_history.h"

namespace cpuwarden::test {
namespace {

constexpr std::size_t kDefaultSize = 32 * kMebibyte;
constexpr Duration kRecorded = 8 * 24h;
constexpr Duration kWeek = 7 * 24h;
constexpr int kPinned = 20;

void record(MadeUpNode& node, const std::string& folder, WallTime end) {
  HistoryStore store(folder, kDefaultSize);
  for (Duration ago = kRecorded - 1min; ago >= 0s; ago -= 1min) {
    const Now now{Instant(kRecorded - ago), end - ago};
    MadeUpNode::feed(store, node.minute(now), now);
  }
}

// Copies the files, and adds further copies that are named after earlier weeks.
void fill_a_gibibyte(const std::string& from, const std::string& to) {
  std::filesystem::create_directories(to);
  const std::vector<Segment> week = list_segments(from);
  for (int weeks = 0; weeks < 32; ++weeks) {
    for (Segment copy : week) {
      if (weeks > 0 && !copy.is_closed) {
        continue;  // its name has no range, so each copy would be of the last hour
      }
      const std::string original = from + "/" + copy.name();
      copy.number += std::uint64_t{1000} * (32 - weeks);
      copy.range = {copy.range.since - (weeks * kRecorded), copy.range.until - (weeks * kRecorded)};
      std::filesystem::copy_file(original, to + "/" + copy.name());
    }
  }
}

// The copies are over the agent's limits, and a search waits for each step of their trimming.
void await_trimming(const std::string& folder) {
  for (bool has_changed = true; has_changed;) {
    const auto before = std::filesystem::last_write_time(folder);
    std::this_thread::sleep_for(2s);
    has_changed = std::filesystem::last_write_time(folder) != before;
  }
}

void print_what_is_kept(const std::string& folder, WallTime end) {
  constexpr auto kNames =
      std::to_array({"as written", "minutes", "quarters of an hour", "highlights"});
  std::array<std::pair<std::size_t, TimeRange>, kNames.size()> kept{};
  TimeRange with_totals;
  for (const Segment& segment : list_segments(folder)) {
    auto& [bytes, range] = kept.at(std::to_underlying(segment.coarseness));
    bytes += segment.bytes;
    range |= segment.range;
    with_totals |= segment.coarseness != Coarseness::kHighlights ? segment.range : TimeRange{};
  }
  for (std::size_t kind = 0; kind < kept.size(); ++kind) {
    print_row(kNames.at(kind), fmt::format("{:.1f} hours in {:.1f} MiB",
                                           to_seconds(kept.at(kind).second.length()) / 3600,
                                           static_cast<double>(kept.at(kind).first) / kMebibyte));
  }
  print_verdict("a week, of the time that has totals", "x",
                {to_seconds(kWeek) / to_seconds(end - with_totals.since), 1});
}

void measure() {
  const NodeFiles small;
  const NodeFiles large;
  const WallTime end = std::chrono::floor<std::chrono::minutes>(read_clocks().wall);
  MadeUpNode node(kFullNode, kPinned);
  const double took = milliseconds_for([&] { record(node, small.path("state/history"), end); });
  fmt::print("Eight days of {} pods, of which {} are stalled ten times a second, in 32 MiB\n",
             kFullNode, kPinned);
  print_row("making up and recording a minute",
            fmt::format("{:.1f} ms", took / (kRecorded / 1min)));
  print_what_is_kept(small.path("state/history"), end);
  fill_a_gibibyte(small.path("state/history"), large.path("state/history"));

  const Agent of_small(small.flags() + Arguments{"--bpf", "off"});
  const Agent of_large(large.flags() + Arguments{"--bpf", "off", "--history.size", "1Gi"});
  await_trimming(large.path("state/history"));
  const auto time_of = [](const Agent& agent, const std::string& path) {
    return milliseconds_for([&] {
      if (const Reply reply = agent.get(path); reply.status != 200) {
        throw std::runtime_error(path + ": " + reply.body);
      }
    });
  };
  for (const Duration ago : {Duration(5min), Duration(6h), Duration(6 * 24h)}) {
    const std::string path = fmt::format("/api/v1/stalls?since={}&until={}", rfc3339(end - ago),
                                         rfc3339(end - ago + 1min));
    std::array<Samples, 2> times;
    for (int round = 0; round < 21; ++round) {
      times[0].add(time_of(of_small, path));
      times[1].add(time_of(of_large, path));
    }
    print_row(fmt::format("a minute's stalls, {} hours ago", ago / 1h), times[0].describe("ms"));
    print_verdict("in 1 GiB, of that in 32 MiB", "x", {times[1].median() / times[0].median(), 2});
  }
  const std::string pod = "&pod=" + node.pod(0).name;
  for (const auto& [what, path] :
       {std::pair<std::string, std::string>{"an hour's trace", "/api/v1/trace?since=1h"},
        {"a pod's page of an hour", "/pod?since=1h" + pod},
        {"a pod's page of a week", "/pod?since=168h" + pod},
        {"all stalls of a week", "/api/v1/stalls?since=168h"},
        {"all sizing of a week", "/api/v1/sizing"},
        {"a pod's sizing of a week", "/api/v1/sizing?" + pod},
        {"all waits of a week", "/api/v1/waits?since=168h"}}) {
    Samples times;
    for (int round = 0; round < 3; ++round) {
      times.add(time_of(of_small, path));
    }
    print_row(what, times.describe("ms", 0));
  }
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
