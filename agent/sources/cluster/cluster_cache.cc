#include "agent/sources/cluster/cluster_cache.h"

#include <algorithm>
#include <ranges>

#include "agent/base/lookup.h"

namespace cpuwarden {

ClusterCache::ClusterCache(Connection connection, ClusterSnapshot& cluster)
    : cluster_(cluster), transport_(std::move(connection)) {}

bool ClusterCache::is_wanted(const ClusterType& known) const {
  return !cluster_.disabled_sources.contains(known.source) &&
         (known.is_needed == nullptr || known.is_needed(cluster_.objects));
}

// A server that prefers an unknown version may well serve the newest known one too.
std::optional<std::string> ClusterCache::version_to_watch(const ClusterType& known) const {
  const std::string* preferred = find_in(discovery_.groups(), known.type.group);
  if (!wanted_.contains(&known) || (!known.versions.empty() && preferred == nullptr)) {
    return std::nullopt;
  }
  return !known.versions.empty() && known.knows(*preferred) ? *preferred : known.type.version;
}

void ClusterCache::follow_installed_types() {
  for (const ClusterType& known : cluster_types()) {
    const std::optional<std::string> version = version_to_watch(known);
    if (Watch* watch = find_in(watches_, &known); watch != nullptr && watch->version != version) {
      watch->store.begin_list();
      watch->store.end_list();
      watches_.erase(&known);
    }
    if (version) {
      ObjectType type = known.type;
      type.version = *version;
      watches_.try_emplace(&known, type, transport_, cluster_);
    }
  }
}

SourceStatus ClusterCache::status_of(const ClusterType& known) const {
  const Watch* watch = find_in(watches_, &known);
  if (watch == nullptr) {
    return discovery_.status().state == SourceState::kError
               ? discovery_.status()
               : SourceStatus::absent(known.type.kind + " is not installed");
  }
  if (const auto damage = watch->store.damage()) {
    return SourceStatus::error(*damage);
  }
  const std::string preferred = value_in(discovery_.groups(), known.type.group);
  const SourceStatus& status = watch->reflector.status();
  return status.state == SourceState::kAbsent && !known.knows(preferred)
             ? known.unknown_version(preferred)
             : status;
}

// A group is of use only with all of its types. Of a source's groups, an error in one outweighs an
// ok, and an ok outweighs one that is not installed.
void ClusterCache::set_sources() {
  std::map<std::pair<Source, std::string_view>, SourceStatus> by_group;
  for (const ClusterType* known : wanted_) {
    const SourceStatus own = status_of(*known);
    SourceStatus& worst =
        by_group.try_emplace({known->source, known->type.group}, own).first->second;
    worst = own.state > worst.state ? own : worst;
  }
  for (const Source source : kClusterSources) {
    cluster_.sources[source] = cluster_.disabled_sources.contains(source)
                                   ? disabled_by_flag()
                                   : SourceStatus::absent("no quota has a use for it");
  }
  for (const auto& [group, own] : by_group) {
    SourceStatus& status = cluster_.sources[group.first];
    if (status.state == SourceState::kAbsent || own.state == SourceState::kError) {
      status = own;
    }
  }
}

void ClusterCache::step() {
  const Instant now = cluster_.now.monotonic;
  discovery_.step(now);
  cluster_.objects_confirmed_at.reset();
  for (Watch& watch : std::views::values(watches_)) {
    watch.reflector.step(now);
    cluster_.objects_confirmed_at =
        watch.reflector.older_confirmation(cluster_.objects_confirmed_at);
  }
  // That goes through every quota, so it is not done for each event.
  if (now >= next_review_ || !has_started_) {
    next_review_ = now + 1s;
    wanted_.clear();
    for (const ClusterType& known : cluster_types()) {
      if (is_wanted(known)) {
        wanted_.insert(&known);
      }
    }
  }
  follow_installed_types();
  set_sources();
  has_started_ = has_started_ || has_tried();
}

void ClusterCache::confirm(Instant since) {
  for (Watch& watch : std::views::values(watches_)) {
    watch.reflector.confirm(since);
  }
}

bool ClusterCache::has_tried() const {
  return discovery_.has_tried() &&
         std::ranges::all_of(std::views::values(watches_),
                             [](const Watch& watch) { return watch.reflector.has_tried(); });
}

}  // namespace cpuwarden
