#include "agent/sources/cluster/cluster_cache.h"

#include <algorithm>

namespace cpuwarden {

ClusterCache::ClusterCache(Connection connection, ClusterSnapshot& cluster)
    : cluster_(cluster), transport_(std::move(connection)) {
  for (const ClusterType& known : cluster_types()) {
    watches_.emplace_back(known, transport_, cluster_);
  }
}

void ClusterCache::step() {
  cluster_.sources = {};
  cluster_.objects_confirmed_at.reset();
  for (Watch& watch : watches_) {
    watch.reflector.step(cluster_.now.monotonic);
    cluster_.objects_confirmed_at =
        watch.reflector.older_confirmation(cluster_.objects_confirmed_at);
    const auto damage = watch.store.damage();
    const SourceStatus own = damage ? SourceStatus::error(*damage) : watch.reflector.status();
    // A source may have several types. An error in one outweighs an ok, and an ok outweighs one
    // that is not installed.
    SourceStatus& status = cluster_.sources[watch.source];
    if (status.state == SourceState::kAbsent || own.state == SourceState::kError) {
      status = own;
    }
  }
}

void ClusterCache::confirm(Instant since) {
  for (Watch& watch : watches_) {
    watch.reflector.confirm(since);
  }
}

bool ClusterCache::has_tried() const {
  return std::ranges::all_of(watches_,
                             [](const Watch& watch) { return watch.reflector.has_tried(); });
}

}  // namespace cpuwarden
