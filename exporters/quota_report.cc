#include "exporters/quota_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "agent/cluster/state/cluster_ledgers.h"
#include "exporters/metric_set.h"

namespace cpuwarden {
namespace {

constexpr int kDeepestIndent = 8;

constexpr auto kFigures = std::to_array<std::string_view>(
    {"min", "max", "used", "published_used", "runtime", "published_runtime"});

std::array<std::optional<Quantity>, kFigures.size()> figures_of(const QuotaLine& line) {
  return {line.min, line.max, line.used, line.published_used, line.runtime, line.published_runtime};
}

std::string name_in_table(const QuotaLine& line) {
  return cluster_ledger_named(line.ledger).has_queues ? line.quota.str()
                                                      : line.quota.ns + "/" + line.quota.name;
}

}  // namespace

void add_quota_metrics(const std::vector<QuotaLine>& lines, MetricSet& set) {
  const std::array<Metric, kFigures.size()> metrics = {
      set.gauge("quota_min", "A quota's guaranteed amount, in cores, bytes or units."),
      set.gauge("quota_max", "A quota's limit."),
      set.gauge("quota_used", "What a quota's pods add up to."),
      set.gauge("quota_published_used", "The use that the quota's controller publishes."),
      set.gauge("quota_runtime", "What Koordinator's tree gives a quota now."),
      set.gauge("quota_published_runtime", "The runtime that Koordinator publishes.")};
  for (const QuotaLine& line : lines) {
    Labels labels = {{"ledger", std::string(line.ledger)},
                     {"group", line.quota.type.group},
                     {"namespace", line.quota.ns},
                     {"quota", line.quota.name},
                     {"parent", line.parent},
                     {"resource", line.resource}};
    if (!line.flavor.empty()) {
      labels.emplace_back("flavor", line.flavor);
    }
    for (std::size_t i = 0; const auto& figure : figures_of(line)) {
      if (figure) {
        metrics.at(i).add(labels, figure->to_double());
      }
      ++i;
    }
  }
}

JsonObject quota_json(const QuotaLine& line) {
  JsonObject json;
  json.text("ledger", line.ledger)
      .text("object", line.quota.str())
      .text_if_set("parent", line.parent)
      .text("resource", line.resource)
      .text_if_set("flavor", line.flavor);
  for (std::size_t i = 0; const auto& figure : figures_of(line)) {
    json.text_if_set(kFigures.at(i++), figure ? line.format(*figure) : "");
  }
  return json;
}

std::string quota_table(const std::vector<QuotaLine>& lines) {
  std::vector<std::vector<std::string>> rows = {
      {"QUOTA", "RESOURCE", "MIN", "MAX", "USED", "(SHOWN)", "RUNTIME", "(SHOWN)"}};
  const ObjectRef* above = nullptr;
  for (const QuotaLine& line : lines) {
    const std::string indent(2 * static_cast<std::size_t>(std::min(line.depth, kDeepestIndent)),
                             ' ');
    const bool repeats = above != nullptr && *above == line.quota;
    above = &line.quota;
    auto& row = rows.emplace_back(
        std::vector{repeats ? "" : indent + name_in_table(line),
                    line.flavor.empty() ? line.resource : line.flavor + ":" + line.resource});
    for (const auto& figure : figures_of(line)) {
      row.push_back(figure ? line.format(*figure) : "-");
    }
  }
  return plain_table(rows);
}

}  // namespace cpuwarden
