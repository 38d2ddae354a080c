#include "agent/client/terminal/history_text.h"

#include <algorithm>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/history/search.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostStallRows = 15;
constexpr std::size_t kMostCulpritRows = 6;

Lines totals_table(const PodStalls& pod, std::size_t width) {
  Lines lines =
      wrap({},
           fmt::format(
               "{} lost {} in {} on {}{}", pod.pod.str(), format_duration(pod.stalled),
               format_duration(pod.recorded / std::max(1, pod.cpus.size())), pod.cpus.phrase(),
               pod.stolen > 0s ? ", and the hypervisor stole " + format_duration(pod.stolen) : ""),
           width, Style::kBold);
  for (const CulpritTime& time :
       std::span(pod.culprits).first(std::min(pod.culprits.size(), kMostCulpritRows))) {
    lines.emplace_back(fmt::format("{:>9} {:<17} {}", format_duration(time.total),
                                   time.stalls > 0 ? "in " + counted(time.stalls, "stall") : "",
                                   time.culprit.str()));
  }
  return lines;
}

Lines flight_lines(const Stall& stall, std::size_t width) {
  Lines lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    append(
        text.empty() ? Lines{} : wrap(Line(fmt::format("  {:9}", label), Style::kDim), text, width),
        lines);
  };
  std::vector<std::string> parts;
  parts.reserve(stall.parts.size());
  for (const StallPart& part : stall.parts) {
    parts.push_back(fmt::format("{} {}", format_duration(part.length), part.culprit.str()));
  }
  add("thread", stall.tid ? std::string(trim(fmt::format("{} {}", stall.thread, *stall.tid))) : "");
  add("culprit", stall.pid ? fmt::format("process {}", *stall.pid) : "");
  add("parts", parts.size() > 1 ? join(parts, ", ") : "");
  add("stack", join(stall.stack, " < "));
  if (!lines.empty()) {
    lines.insert(lines.begin(), Line(fmt::format("The one at {}:", local_time(stall.time, 3))));
  }
  return lines;
}

Lines limits_of(const FoundStalls& found, std::size_t width) {
  Lines lines;
  if (found.dropped() > 0) {
    append(wrap({},
                fmt::format("The longest were kept, and {} counted only in the totals.",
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

Lines stall_table(std::vector<Stall> stalls, std::size_t omitted) {
  std::ranges::stable_sort(stalls, std::greater{}, &Stall::length);
  std::size_t pod_width = 3;
  const auto rows = std::span(stalls).first(std::min(stalls.size(), kMostStallRows));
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
  if (const std::size_t count = stalls.size() + omitted; count > kMostStallRows) {
    lines.emplace_back(fmt::format("and {} shorter ones; narrow the range, or use --output json",
                                   count - kMostStallRows),
                       Style::kDim);
  }
  return lines;
}

Lines verdict_lines(const Verdict& verdict, std::size_t width) {
  if (!verdict.harms) {
    return {};
  }
  Lines lines =
      wrap({}, fmt::format("Likeliest cause: {} {}.", verdict.pod.str(), verdict.loss(local_time)),
           width, Style::kBold);
  append(verdict.worst ? flight_lines(*verdict.worst, width) : Lines{}, lines);
  append(remedy_lines(verdict.remedy, width), lines);
  return lines;
}

Lines heading_of(std::string_view subject, const SearchResult& found,
                 std::optional<WallTime> asked_since, std::size_t width) {
  const std::optional<WallTime>& begins = found.begins;
  const bool is_cut = begins && asked_since < begins;
  Lines lines =
      wrap({},
           fmt::format("{} on node {}{}", subject, found.node,
                       found.covers.empty()
                           ? ""
                           : fmt::format(", from {} to {}", local_time(found.covers.since),
                                         local_time(found.covers.until))),
           width, Style::kBold);
  if (is_cut && asked_since) {
    append(wrap({},
                fmt::format("The history begins at {}, and has nothing from {}.",
                            local_time(*begins), local_time(*asked_since)),
                width, Style::kWarning),
           lines);
  }
  if (found.damaged > 0) {
    append(wrap({},
                fmt::format("Damage to the history's files has cost {} of records.",
                            counted(found.damaged, "block")),
                width, Style::kWarning),
           lines);
  }
  if (!found.trouble.empty()) {
    append(wrap({}, fmt::format("The history is in trouble: {}.", found.trouble), width,
                Style::kWarning),
           lines);
  }
  lines.emplace_back();
  return lines;
}

Lines stalls_lines(Json answer, std::optional<WallTime> asked_since, std::size_t width,
                   Reader reader) {
  const auto found = from_history<FoundStalls>(answer);
  Lines lines = heading_of("Stalls", found, asked_since, width);
  if (found.stalls.empty()) {
    lines.emplace_back(found.pods.empty() ? "No exclusive CPU was recorded in this time."
                                          : "No stall was long enough to be listed.");
  } else {
    append(stall_table(found.stalls, found.omitted), lines);
  }
  for (const PodStalls& pod : found.pods) {
    lines.emplace_back();
    append(totals_table(pod, width), lines);
  }
  lines.emplace_back();
  append(limits_of(found, width), lines);
  if (std::vector<Verdict> verdicts = found.verdicts(); !verdicts.empty()) {
    verdicts.front().remedy = verdicts.front().remedy.spelled_for(reader, found.node);
    append(verdicts.front().harms ? verdict_lines(verdicts.front(), width)
                                  : Lines{Line("No cause took enough time to do harm.")},
           lines);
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
