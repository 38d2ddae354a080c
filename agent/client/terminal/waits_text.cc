#include "agent/client/terminal/waits_text.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include "agent/base/text.h"
#include "agent/client/terminal/history_text.h"
#include "agent/report/view.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostWaitRows = 10;
constexpr double kLeastPartShown = 0.005;

TextRows victim_rows(std::span<const PodWaits> pods) {
  const bool has_nodes = !pods.front().node.empty();
  TextRows rows = {{"POD", "RAN", "WAITED", "OF WANTED", "MOSTLY FOR"}};
  for (const PodWaits& pod : pods) {
    rows.push_back({pod.pod.str(), format_duration(pod.ran), format_duration(pod.waited()),
                    percent(pod.share_of_wanted(pod.waited())), pod.parts().front().str()});
  }
  for (std::size_t i = 0; has_nodes && i < rows.size(); ++i) {
    rows[i].insert(rows[i].begin(), i == 0 ? "NODE" : pods[i - 1].node);
  }
  return rows;
}

TextRows culprit_rows(const std::vector<PodWaits>& pods) {
  struct Caused {
    std::string culprit;
    Duration time{};
    std::set<PodName> victims;
  };
  std::map<std::string, Caused> by_name;
  for (const PodWaits& pod : pods) {
    for (const Blame& blame : pod.culprits) {
      const std::string name =
          blame.cause == WaitCause::kPod && blame.party
              ? "workload " + PodName{blame.party->pod.ns, blame.party->workload}.str()
              : blame.str();
      Caused& caused = by_name.try_emplace(name, Caused{name}).first->second;
      caused.time = std::min(caused.time + blame.time, kLongestTotal);
      caused.victims.insert(pod.pod);
    }
  }
  std::vector<Caused> all;
  std::ranges::copy(by_name | std::views::values, std::back_inserter(all));
  std::ranges::stable_sort(all, std::greater{}, &Caused::time);
  TextRows rows = {{"CULPRIT", "CAUSED", "VICTIMS"}};
  for (const Caused& one : std::span(all).first(std::min(all.size(), kMostWaitRows))) {
    rows.push_back({one.culprit, format_duration(one.time), std::to_string(one.victims.size())});
  }
  return rows;
}

}  // namespace

Lines pod_waits_lines(const FoundWaits& found, std::size_t width) {
  constexpr std::size_t kMostLongWaits = 5;
  const PodWaits& pod = found.pods.front();
  Lines lines = wrap(
      {},
      fmt::format(
          "In {}, {} ran for {} and waited for {}, which is {} of the time that it wanted a CPU.",
          format_duration(pod.recorded), pod.pod.str(), format_duration(pod.ran),
          format_duration(pod.waited()), percent(pod.share_of_wanted(pod.waited()))),
      width);
  const std::vector<Blame> parts = pod.parts();
  TextRows rows = {{"WAITED", "SHARE", "FOR"}};
  for (const Blame& part : std::span(parts).first(std::min(parts.size(), kMostWaitRows))) {
    if (const double share =
            to_seconds(part.time) / to_seconds(std::max(pod.waited(), Duration(1)));
        share >= kLeastPartShown) {
      rows.push_back({format_duration(part.time), percent(share), part.str()});
    }
  }
  if (rows.size() == 1) {
    return lines;
  }
  lines.emplace_back();
  append(table_of(rows), lines);
  if (std::vector<Stall> longest = found.longest; !longest.empty()) {
    std::ranges::stable_sort(longest, std::greater{}, &Stall::length);
    longest.resize(std::min(longest.size(), kMostLongWaits));
    lines.emplace_back();
    append(stall_table(longest, 0), lines);
  }
  if (const Verdict verdict = judge(pod.pod, {}, found); verdict.harms) {
    lines.emplace_back();
    append(verdict_lines(verdict, width), lines);
  }
  return lines;
}

Lines worst_waits_lines(std::vector<PodWaits> pods, std::size_t width) {
  std::erase_if(pods, [](const PodWaits& pod) { return pod.waited() == 0s; });
  if (pods.empty()) {
    return {Line("No pod waited in this time.")};
  }
  std::ranges::stable_sort(pods, std::greater{}, &PodWaits::waited);
  Lines lines = table_of(victim_rows(std::span(pods).first(std::min(pods.size(), kMostWaitRows))));
  if (pods.size() > kMostWaitRows) {
    append(wrap({},
                fmt::format("and {}; name one, or use --output json",
                            counted(pods.size() - kMostWaitRows, "more pod")),
                width, Style::kDim),
           lines);
  }
  if (const TextRows culprits = culprit_rows(pods); culprits.size() > 1) {
    lines.emplace_back();
    append(table_of(culprits), lines);
  }
  return lines;
}

}  // namespace cpuwarden
