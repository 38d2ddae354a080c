#include <algorithm>
#include "agent/cluster/checks/checks.h"
#include "agent/cluster/state/cluster_ledgers.h"
#include "agent/findings/check_runner.h"

namespace cpuwarden {
namespace {

using enum Kind;
using enum Source;

std::vector<Check<ClusterSnapshot>> cluster_checks() {
  std::vector<Check<ClusterSnapshot>> checks;
  for (const ClusterLedger& ledger : cluster_ledgers()) {
    CheckSpec spec{kQuotaLeaked, ledger.name, ledger.needs, ledger.may_use, ledger.least_grace};
    checks.push_back({spec, check_quota_leaked});
    // A queue is also held against its pods, where those can be read.
    spec.kind = kQuotaUndercounted;
    spec.may_use.push_back(kPods);
    checks.push_back({spec, check_quota_undercounted});
    if (ledger.has_queues) {
      spec.needs.push_back(kPods);
      checks.push_back({{kQuotaHeldIdle, ledger.name, spec.needs, {}, kLongestIdleReservation},
                        check_quota_held_idle});
    }
  }
  // clang-format off
  checks.insert(checks.end(), {
    {{kIpLeaked, kWhereaboutsLedger, {kWhereabouts, kPods}}, check_pool_address_leaked},
    {{kQuotaRuntimeStale, kElasticQuotaLedger, {kElasticQuotas, kPods}, {kNodes}},
     check_quota_runtime_stale},
    {{kQuotaOverused, kElasticQuotaLedger, {kElasticQuotas, kPods}, {kNodes}}, check_quota_overused},
    {{kQuotaTreeBroken, kElasticQuotaLedger, {kElasticQuotas, kPods}}, check_quota_tree_broken},
    {{kHpaRunaway, "", {kAutoscalers}}, check_hpa_runaway},
  });
  // clang-format on
  return checks;
}

}  // namespace

std::vector<CheckResult> run_checks(const ClusterSnapshot& cluster, const std::set<Kind>& disabled,
                                    const DetailPolicy& detail) {
  const bool waits = cluster.settings.waits();
  std::vector<CheckResult> results =
      run_check_table(cluster_checks(), cluster,
                      {.sources = cluster.sources,
                       .disabled = disabled,
                       .grace = waits ? cluster.settings.grace : 0s,
                       .confirmed_at = waits ? cluster.objects_confirmed_at : std::nullopt,
                       .detail = detail});
  for (CheckResult& result : results) {
    std::ranges::for_each(result.findings, [](Finding& one) { one.remedy.is_for_kubectl = true; });
  }
  return results;
}

}  // namespace cpuwarden
