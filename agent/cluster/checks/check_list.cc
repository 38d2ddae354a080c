#include "agent/cluster/checks/checks.h"
#include "agent/findings/check_runner.h"

namespace cpuwarden {
namespace {

using enum Kind;
using enum Source;

// A failed create stays charged until the controller's resync, every five minutes.
constexpr Duration kPastResync = 6min;

const std::vector<Check<ClusterSnapshot>>& cluster_checks() {
  // clang-format off
  static const std::vector<Check<ClusterSnapshot>> kChecks = {
    {{kQuotaLeaked, kElasticQuotaLedger, {kElasticQuotas, kPods}}, check_quota_leaked},
    {{kQuotaLeaked, kResourceQuotaLedger, {kResourceQuotas, kPods}, {kResourceClaims}, kPastResync},
     check_quota_leaked},
    {{kQuotaUndercounted, kElasticQuotaLedger, {kElasticQuotas, kPods}}, check_quota_undercounted},
    {{kQuotaUndercounted, kResourceQuotaLedger, {kResourceQuotas, kPods}, {kResourceClaims}, kPastResync},
     check_quota_undercounted},
    {{kQuotaLeaked, kKueueLedger, {kKueue}}, check_quota_leaked},
    {{kQuotaLeaked, kVolcanoLedger, {kVolcano, kPods}}, check_quota_leaked},
    {{kQuotaUndercounted, kKueueLedger, {kKueue}, {kPods}}, check_quota_undercounted},
    {{kQuotaUndercounted, kVolcanoLedger, {kVolcano, kPods}}, check_quota_undercounted},
    {{kQuotaHeldIdle, kKueueLedger, {kKueue, kPods}, {}, kLongestIdleReservation},
     check_quota_held_idle},
    {{kQuotaHeldIdle, kVolcanoLedger, {kVolcano, kPods}, {}, kLongestIdleReservation},
     check_quota_held_idle},
    {{kIpLeaked, kWhereaboutsLedger, {kWhereabouts, kPods}}, check_pool_address_leaked},
    {{kQuotaRuntimeStale, kElasticQuotaLedger, {kElasticQuotas, kPods}, {kNodes}},
     check_quota_runtime_stale},
    {{kQuotaOverused, kElasticQuotaLedger, {kElasticQuotas, kPods}, {kNodes}}, check_quota_overused},
    {{kQuotaTreeBroken, kElasticQuotaLedger, {kElasticQuotas, kPods}}, check_quota_tree_broken},
    {{kHpaRunaway, "", {kAutoscalers}}, check_hpa_runaway},
  };
  // clang-format on
  return kChecks;
}

}  // namespace

std::vector<CheckResult> run_checks(const ClusterSnapshot& cluster, const std::set<Kind>& disabled,
                                    const DetailPolicy& detail) {
  const bool waits = cluster.settings.waits();
  return run_check_table(cluster_checks(), cluster,
                         {.sources = cluster.sources,
                          .disabled = disabled,
                          .grace = waits ? cluster.settings.grace : 0s,
                          .confirmed_at = waits ? cluster.objects_confirmed_at : std::nullopt,
                          .detail = detail});
}

}  // namespace cpuwarden
