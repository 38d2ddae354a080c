#pragma once

#include <optional>
#include <set>
#include <vector>

#include "agent/cluster/state/cluster.h"
#include "agent/cluster/state/quota_line.h"
#include "agent/cluster/state/quota_tree.h"
#include "agent/cluster/state/reservations.h"
#include "agent/findings/settings.h"
#include "agent/findings/source.h"

namespace cpuwarden {

// The whole cluster at one moment, as the Snapshot is one node.
struct ClusterSnapshot {
  Now now;
  Settings settings;
  std::set<Source> disabled_sources;
  Sources sources;
  ClusterObjects objects;
  std::optional<Instant> objects_confirmed_at;  // the API had no newer ones at this time

  // Filled by derive(), and valid until `objects` changes.
  QuotaTree tree;
  std::vector<QuotaLine> lines;
  QueueBooks books;
};

void derive(ClusterSnapshot& cluster);

}  // namespace cpuwarden
