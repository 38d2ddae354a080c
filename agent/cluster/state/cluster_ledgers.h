#pragma once

#include <string_view>
#include <vector>

#include "agent/cluster/state/cluster_snapshot.h"

namespace cpuwarden {

inline constexpr std::string_view kWhereaboutsLedger = "whereabouts";

// All that the checks and reports know about one ledger of quota.
struct ClusterLedger {
  std::string_view name;
  std::vector<Source> needs;
  std::vector<Source> may_use;
  // Adds the ledger's lines and reservations. It runs only if every needed source is ok.
  void (*recount)(ClusterSnapshot& cluster) = nullptr;
  Duration least_grace{};
  std::string_view keeper = "the quota's scheduler or controller";
  std::string_view holders = "pods";
  std::string_view counts = "in use";  // what the published figure counts
  bool has_queues = false;             // of several kinds, and some are in no namespace
};

const std::vector<ClusterLedger>& cluster_ledgers();
const ClusterLedger& cluster_ledger_named(std::string_view name);

}  // namespace cpuwarden
