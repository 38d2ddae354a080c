#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/cluster/state/reservations.h"

namespace cpuwarden {

inline constexpr std::string_view kKueueLedger = "kueue";

// Adds up the reservations of each ClusterQueue and LocalQueue from its Workloads.
void add_kueue_lines(const ClusterObjects& objects, std::vector<QuotaLine>& lines,
                     QueueBooks& books);
void hold_workloads_against_pods(const ClusterObjects& objects, QueueBooks& books);

}  // namespace cpuwarden
