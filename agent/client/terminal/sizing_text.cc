#include "agent/client/terminal/sizing_text.h"

#include <algorithm>
#include <map>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostRanked = 10;

using Cells = std::vector<std::string>;

std::string or_none(Quantity amount) { return amount.is_zero() ? "none" : amount.decimal(); }

std::string request_cell(const ContainerSizing& one) {
  return one.spec ? or_none(one.spec->request) : "unknown";
}

std::string need_cell(const ContainerSizing& one, Quantity needed) {
  return (one.is_lower_bound() ? ">=" : "") + needed.decimal();
}

std::string forecast_sentence(const ContainerSizing& one, const LimitForecast& forecast) {
  return fmt::format(
      "A limit of {} would throttle it in {}{} of the periods, and in its worst hour in {}. With a "
      "CFS burst as large as the quota it would be {}.",
      forecast.limit.decimal(), one.is_hidden() && forecast.limit > one.limit ? "at least " : "",
      percent(forecast.throttled_share), percent(forecast.in_the_worst_hour),
      percent(forecast.with_burst));
}

struct Ranking {
  std::string_view title;
  Cells headings;
  double (*weight)(const ContainerSizing&);  // zero for one that is not listed
  Cells (*cells)(const ContainerSizing&);
};

const std::vector<Ranking>& rankings() {
  using One = const ContainerSizing&;
  static const std::vector<Ranking> kRankings = {
      {"Throttled by their limits",
       {"LOST", "OF PERIODS", "LIMIT", "NEEDS"},
       [](One one) {
         return !one.limit.is_zero() && one.needed_limit > one.limit ? to_seconds(one.throttled)
                                                                     : 0;
       },
       [](One one) {
         return Cells{format_duration(one.throttled), percent(one.throttled_share()),
                      one.limit.decimal(), need_cell(one, one.needed_limit)};
       }},
      {"Made others wait while over their requests",
       {"CAUSED", "REQUEST", "NEEDS"},
       [](One one) {
         return one.spec && one.wanted > one.spec->request ? to_seconds(one.caused_over_request)
                                                           : 0;
       },
       [](One one) {
         return Cells{format_duration(one.caused_over_request), request_cell(one),
                      need_cell(one, one.needed_request())};
       }},
      {"Have CPUs to spare",
       {"COULD FREE", "REQUEST", "PINNED", "IDLE CORE-HOURS"},
       [](One one) {
         return (one.spare_cpus().to_double() * one.running_pods) +
                (to_seconds(one.idle_pinned) > 0.5 * to_seconds(one.observed) ? 1e-3 : 0);
       },
       [](One one) {
         const bool is_pinned = one.exclusive_cpus > 0;
         return Cells{fmt::format("{:.3g}", one.spare_cpus().to_double() * one.running_pods),
                      request_cell(one), is_pinned ? std::to_string(one.exclusive_cpus) : "-",
                      is_pinned ? fmt::format("{:.2f}", to_seconds(one.idle_pinned) / 3600) : "-"};
       }},
      {"Would gain from pinning",
       {"WOULD SAVE", "CPUS", "FITS"},
       [](One one) { return one.cpus_to_pin() > 0 ? to_seconds(one.waited_for_others) : 0; },
       [](One one) {
         return Cells{format_duration(one.waited_for_others), std::to_string(one.cpus_to_pin()),
                      one.free_cpus >= one.cpus_to_pin() ? "yes" : "no"};
       }},
      {"Under the limit that you asked about",
       {"OF PERIODS", "WORST HOUR", "WITH BURST"},
       [](One one) { return one.forecast.value_or(LimitForecast{}).throttled_share; },
       [](One one) {
         const LimitForecast forecast = one.forecast.value_or(LimitForecast{});
         return Cells{percent(forecast.throttled_share), percent(forecast.in_the_worst_hour),
                      percent(forecast.with_burst)};
       }}};
  return kRankings;
}

// Adds those that it shows to `shown`.
Lines ranking_lines(const Ranking& ranking, const std::vector<ContainerSizing>& workloads,
                    std::vector<const ContainerSizing*>& shown) {
  std::multimap<double, const ContainerSizing*, std::greater<>> ranked;
  for (const ContainerSizing& one : workloads) {
    if (const double weight = ranking.weight(one); weight > 0) {
      ranked.emplace(weight, &one);
    }
  }
  if (ranked.empty()) {
    return {};
  }
  TextRows rows = {{"WORKLOAD", "CONTAINER", "PODS"}};
  std::ranges::copy(ranking.headings, std::back_inserter(rows.back()));
  for (auto next = ranked.begin(); next != ranked.end() && rows.size() <= kMostRanked; ++next) {
    const ContainerSizing& one = *next->second;
    rows.push_back(
        {PodName{one.pod.ns, one.workload}.str(), one.container, std::to_string(one.running_pods)});
    std::ranges::move(ranking.cells(one), std::back_inserter(rows.back()));
    if (std::ranges::count(shown, &one) == 0) {
      shown.push_back(&one);
    }
  }
  Lines lines = {Line(ranking.title, Style::kBold)};
  append(table_of(rows), lines);
  if (ranked.size() > kMostRanked) {
    lines.emplace_back(fmt::format("and {} more; use --output json", ranked.size() - kMostRanked),
                       Style::kDim);
  }
  lines.emplace_back();
  return lines;
}

}  // namespace

Lines pod_sizing_lines(const std::vector<ContainerSizing>& containers, std::size_t width) {
  if (containers.empty()) {
    return {Line("No container of it has been seen in this time.")};
  }
  TextRows rows = {
      {"CONTAINER", "SEEN", "USES", "REQUEST", "NEEDS", "LIMIT", "THROTTLED", "NEEDS"}};
  for (const ContainerSizing& one : containers) {
    rows.push_back({one.container, format_duration(one.observed), one.mean_use().decimal(),
                    request_cell(one), need_cell(one, one.needed_request()), or_none(one.limit),
                    one.limit.is_zero() ? "-" : percent(one.throttled_share()),
                    one.has_unusual_period ? "-" : need_cell(one, one.needed_limit)});
  }
  Lines lines = table_of(rows);
  for (const ContainerSizing& one : containers) {
    lines.emplace_back();
    const std::string forecast = one.forecast ? " " + forecast_sentence(one, *one.forecast) : "";
    append(wrap(Line(abridged(one.container, width / 3) + ": ", Style::kBold),
                one.advice + forecast, width),
           lines);
    if (!one.remedy.summary.empty()) {
      append(remedy_lines(one.remedy, width), lines);
    }
  }
  return lines;
}

Lines ranked_sizing_lines(const std::vector<ContainerSizing>& workloads, std::size_t width) {
  Lines lines;
  std::vector<const ContainerSizing*> shown;
  for (const Ranking& ranking : rankings()) {
    append(ranking_lines(ranking, workloads, shown), lines);
  }
  Lines commands;
  for (const ContainerSizing* one : shown) {
    if (!one->remedy.command.empty()) {
      commands.emplace_back(one->remedy.command);
    }
  }
  if (!commands.empty()) {
    lines.emplace_back("Each of these replaces the workload's pods:", Style::kBold);
    append(commands, lines);
    lines.emplace_back();
  }
  append(wrap({},
              fmt::format("{} of {} {} listed. Name a pod for its own figures and advice.",
                          shown.size(), counted(workloads.size(), "container"),
                          shown.size() == 1 ? "is" : "are"),
              width),
         lines);
  return lines;
}

}  // namespace cpuwarden
