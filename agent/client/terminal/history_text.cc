#include "agent/client/terminal/history_text.h"

#include <algorithm>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/node/derive/stalls/remedy.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostStallRows = 15;
constexpr std::size_t kMostCulpritRows = 6;

Lines stall_table(const std::vector<Stall>& longest_first) {
  std::size_t pod_width = 3;
  const auto rows = std::span(longest_first).first(std::min(longest_first.size(), kMostStallRows));
  for (const Stall& stall : rows) {
    pod_width = std::max(pod_width, ascii(stall.pod.str()).size());
  }
  const auto row = [&](const auto&... cells) {
    return fmt::format("{1:23} {2:>7} {3:>4}  {4:{0}}  {5}", pod_width, cells...);
  };
  Lines lines = {Line(row("START", "LENGTH", "CPU", "POD", "CULPRIT"), Style::kBold)};
  for (const Stall& stall : rows) {
    lines.emplace_back(row(local_time(stall.time, 3), format_duration(stall.length), stall.cpu,
                           ascii(stall.pod.str()),
                           stall.culprit.str() + (stall.is_ongoing ? "; it goes on" : "")));
  }
  return lines;
}

Lines totals_table(const PodStalls& pod, std::size_t width) {
  Lines lines =
      wrap({},
           fmt::format(
               "{} lost {} of {} on {}{}", pod.pod.str(), format_duration(pod.stalled),
               format_duration(pod.recorded), pod.cpus.phrase(),
               pod.stolen > 0s ? ", and the hypervisor stole " + format_duration(pod.stolen) : ""),
           width, Style::kBold);
  for (const CulpritTime& time :
       std::span(pod.culprits).first(std::min(pod.culprits.size(), kMostCulpritRows))) {
    lines.emplace_back(fmt::format("{:>9} in {:<14} {}", format_duration(time.total),
                                   counted(time.stalls, "stall"), time.culprit.str()));
  }
  return lines;
}

Lines limits_of(const FoundStalls& found, std::size_t width) {
  Lines lines;
  if (found.dropped() > 0) {
    append(wrap({},
                fmt::format("In storms the longest were kept, and {} counted only in the totals.",
                            counted(found.dropped(), "more stall")),
                width, Style::kWarning),
           lines);
  }
  if (const std::string& cause = found.unrecorded_because; !cause.empty()) {
    append(
        wrap({}, fmt::format("Stalls are not being recorded: {}.", cause), width, Style::kWarning),
        lines);
  }
  const auto unseen = found.unseen.value_or(std::vector<std::string>());
  append(wrap({},
              fmt::format(
                  "Firmware and hypervisor time fires no tracepoint, and is not listed.{}",
                  unseen.empty() ? "" : " This kernel also hides: " + join(unseen, ", ") + "."),
              width, Style::kDim),
         lines);
  return lines;
}

}  // namespace

Lines heading_of(std::string_view subject, const SearchResult& found,
                 std::optional<WallTime> asked_since, std::size_t width) {
  const std::optional<WallTime>& begins = found.begins;
  const bool is_cut = begins && asked_since < begins;
  Lines lines = wrap(
      {},
      fmt::format("{} on node {}{}", subject, found.node,
                  is_cut || asked_since
                      ? ", since " + local_time(is_cut ? *begins : asked_since.value_or(WallTime{}))
                      : ""),
      width, Style::kBold);
  if (is_cut && asked_since) {
    append(wrap({},
                fmt::format("The history begins then, and has nothing from {}.",
                            local_time(*asked_since)),
                width, Style::kWarning),
           lines);
  }
  if (found.damaged > 0) {
    append(wrap({},
                fmt::format("Damage to the history's files has cost {}.",
                            counted(found.damaged, "record")),
                width, Style::kWarning),
           lines);
  }
  lines.emplace_back();
  return lines;
}

Lines stalls_lines(Json answer, std::optional<WallTime> asked_since, std::size_t width) {
  auto found = from_history<FoundStalls>(answer);
  std::ranges::stable_sort(found.stalls, std::greater{}, &Stall::length);
  Lines lines = heading_of("Stalls", found, asked_since, width);
  if (found.stalls.empty()) {
    lines.emplace_back(found.pods.empty() ? "No exclusive CPU was recorded in this time."
                                          : "No stall was long enough to be listed.");
  } else {
    append(stall_table(found.stalls), lines);
  }
  if (const std::size_t count = found.stalls.size() + found.omitted; count > kMostStallRows) {
    lines.emplace_back(fmt::format("and {} shorter ones; narrow the range, or use --output json",
                                   count - kMostStallRows),
                       Style::kDim);
  }
  for (const PodStalls& pod : found.pods) {
    lines.emplace_back();
    append(totals_table(pod, width), lines);
  }
  lines.emplace_back();
  append(limits_of(found, width), lines);
  if (!found.stalls.empty()) {
    const Stall& worst = found.stalls.front();
    const Remedy remedy =
        remedy_for(worst.culprit, worst.cpu, worst.pod, found.housekeeping.value_or(CpuSet{}));
    append(wrap(Line("Next: "), remedy.advice, width), lines);
    lines.push_back(Line("Run:  ").add(remedy.command));
  }
  return lines;
}

Lines event_lines(const std::vector<HistoryEvent>& events, std::size_t width) {
  Lines lines;
  for (const HistoryEvent& event : events) {
    append(wrap(Line(local_time(event.time), Style::kDim)
                    .add(fmt::format(" {:15} ", abridged(event.type, 15))),
                event.message, width),
           lines);
  }
  return lines;
}

Lines history_lines(Json answer, std::optional<WallTime> asked_since, std::size_t width) {
  const auto found = from_history<FoundEvents>(answer);
  Lines lines = heading_of("History", found, asked_since, width);
  if (found.omitted > 0) {
    lines.emplace_back(
        fmt::format("{} earlier ones are left out; see them with --until", found.omitted),
        Style::kDim);
  }
  append(found.events.empty() ? Lines{Line("Nothing happened in this time.")}
                              : event_lines(found.events, width),
         lines);
  return lines;
}

}  // namespace cpuwarden
