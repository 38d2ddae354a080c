#include <algorithm>

#include "agent/checks/cluster_checks.h"

namespace cpuwarden {
namespace {

using enum Source;

struct ClusterCheck {
  std::string_view kind;
  std::string_view ledger;
  std::vector<Finding> (*run)(const ClusterSnapshot&, std::string_view);
  std::vector<Source> needs;
  bool uses_nodes = false;
  Duration least_grace{};
};

// A failed create stays charged until the controller's resync, every five minutes.
constexpr Duration kPastResync = 6min;

const std::vector<ClusterCheck>& all_cluster_checks() {
  // clang-format off
  static const std::vector<ClusterCheck> kChecks = {
    {"quota_leaked", kElasticQuotaLedger, check_quota_leaked, {kElasticQuotas, kPods}},
    {"quota_leaked", kResourceQuotaLedger, check_quota_leaked,
     {kResourceQuotas, kPods}, false, kPastResync},
    {"quota_undercounted", kElasticQuotaLedger, check_quota_undercounted, {kElasticQuotas, kPods}},
    {"quota_undercounted", kResourceQuotaLedger, check_quota_undercounted,
     {kResourceQuotas, kPods}, false, kPastResync},
    {"quota_runtime_stale", kElasticQuotaLedger, check_quota_runtime_stale,
     {kElasticQuotas, kPods}, true},
    {"quota_overused", kElasticQuotaLedger, check_quota_overused, {kElasticQuotas, kPods}, true},
    {"quota_tree_broken", kElasticQuotaLedger, check_quota_tree_broken, {kElasticQuotas, kPods}},
    {"hpa_runaway", "", check_hpa_runaway, {kAutoscalers}},
  };
  // clang-format on
  return kChecks;
}

// A type that is not installed has no findings to keep.
void find_obstacle(const ClusterCheck& check, const Sources& sources, CheckResult& result) {
  const auto skip = [&](Source source) {
    result.blind = sources.failed(source);
    result.retired = !result.blind;
    result.skipped_because =
        fmt::format("{} is {}", name_of(source), result.blind ? "in error" : "absent");
  };
  const auto lacking =
      std::ranges::find_if(check.needs, [&](Source source) { return !sources.ok(source); });
  if (lacking != check.needs.end()) {
    skip(*lacking);
  } else if (check.uses_nodes && sources.failed(kNodes)) {
    skip(kNodes);
  }
}

}  // namespace

std::set<std::string> cluster_check_kinds() {
  std::set<std::string> kinds;
  for (const ClusterCheck& check : all_cluster_checks()) {
    kinds.emplace(check.kind);
  }
  return kinds;
}

std::vector<CheckResult> run_checks(const ClusterSnapshot& cluster,
                                    const std::set<std::string>& disabled_kinds) {
  std::vector<CheckResult> results;
  for (const ClusterCheck& check : all_cluster_checks()) {
    CheckResult& result = results.emplace_back(CheckResult{
        .kind = std::string(check.kind),
        .ledger = std::string(check.ledger),
        .grace =
            cluster.settings.waits() ? std::max(cluster.settings.grace, check.least_grace) : 0s});
    if (disabled_kinds.contains(result.kind)) {
      result.disable();
    } else {
      find_obstacle(check, cluster.sources, result);
    }
    if (result.ran()) {
      result.take(check.run(cluster, check.ledger));
      result.confirmed_at = cluster.settings.waits() ? cluster.objects_confirmed_at : std::nullopt;
    }
  }
  return results;
}

}  // namespace cpuwarden
