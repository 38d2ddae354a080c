#include "agent/client/terminal/waits_text.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "agent/report/view.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostWaitRows = 10;
constexpr double kLeastPartShown = 0.005;

using Rows = std::vector<std::vector<std::string>>;

Lines table_of(Rows rows) {
  for (auto& row : rows) {
    std::ranges::transform(row, row.begin(), [](const std::string& cell) { return ascii(cell); });
  }
  Lines lines;
  for (const std::string text = plain_table(rows);
       const std::string_view line : split(trim(text), '\n')) {
    lines.emplace_back(line, lines.empty() ? Style::kBold : Style::kPlain);
  }
  return lines;
}

std::string_view next_step(WaitCause cause) {
  switch (cause) {
    case WaitCause::kOwnLimit:
      return "Raise the CPU limit of the pod or its container, or remove it.";
    case WaitCause::kParentLimit:
      return "Look for a CPU quota on the cgroups above the pod, or for real-time throttling.";
    case WaitCause::kSelf:
      return "The pod has more busy threads than CPUs. Give it fewer threads, or more CPUs.";
    case WaitCause::kPod:
      return "Raise this pod's CPU request, give the culprit a CPU limit, or move one of the two.";
    case WaitCause::kHost:
      return "Give the host's work a CPUQuota= or a lower CPUWeight=, or reserve CPU for it.";
    default:
      return "";
  }
}

Rows victim_rows(std::span<const PodWaits> pods) {
  const bool has_nodes = !pods.front().node.empty();
  Rows rows = {{"POD", "RAN", "WAITED", "OF WANTED", "MOSTLY FOR"}};
  for (const PodWaits& pod : pods) {
    rows.push_back({pod.pod.str(), format_duration(pod.ran), format_duration(pod.waited()),
                    percent(pod.share_of_wanted(pod.waited())), pod.parts().front().str()});
  }
  for (std::size_t i = 0; has_nodes && i < rows.size(); ++i) {
    rows[i].insert(rows[i].begin(), i == 0 ? "NODE" : pods[i - 1].node);
  }
  return rows;
}

Rows culprit_rows(const std::vector<PodWaits>& pods) {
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
  Rows rows = {{"CULPRIT", "CAUSED", "VICTIMS"}};
  for (const Caused& one : std::span(all).first(std::min(all.size(), kMostWaitRows))) {
    rows.push_back({one.culprit, format_duration(one.time), std::to_string(one.victims.size())});
  }
  return rows;
}

}  // namespace

Lines pod_waits_lines(const PodWaits& pod, std::size_t width) {
  constexpr double kWorthAdvice = 0.1;
  Lines lines = wrap(
      {},
      fmt::format(
          "In {}, {} ran for {} and waited for {}, which is {} of the time that it wanted a CPU.",
          format_duration(pod.recorded), pod.pod.str(), format_duration(pod.ran),
          format_duration(pod.waited()), percent(pod.share_of_wanted(pod.waited()))),
      width);
  const std::vector<Blame> parts = pod.parts();
  Rows rows = {{"WAITED", "SHARE", "FOR"}};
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
  const auto cause =
      static_cast<WaitCause>(std::ranges::max_element(pod.causes) - pod.causes.begin());
  if (!next_step(cause).empty() && pod.share_of_wanted(pod.waited()) > kWorthAdvice) {
    lines.emplace_back();
    append(wrap(Line("Next: "), next_step(cause), width), lines);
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
  if (const Rows culprits = culprit_rows(pods); culprits.size() > 1) {
    lines.emplace_back();
    append(table_of(culprits), lines);
  }
  return lines;
}

}  // namespace cpuwarden
