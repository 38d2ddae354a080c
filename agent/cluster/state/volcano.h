#pragma once

#include "agent/cluster/state/cluster.h"
#include "agent/cluster/state/reservations.h"

namespace cpuwarden {

inline constexpr std::string_view kVolcanoLedger = "volcano";

// Adds up each Queue's allocation from its pods, and finds the PodGroups that reserve without any.
void audit_volcano(const ClusterObjects& objects, std::vector<QuotaLine>& lines, QueueBooks& books);

}  // namespace cpuwarden
