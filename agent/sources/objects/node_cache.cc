#include "agent/sources/objects/node_cache.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/kube/transport.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/decode_power.h"

namespace cpuwarden {

NodeCache::NodeCache(std::string node, Transport& transport, FirstList first_list)
    : node_(std::move(node)),
      transport_(transport),
      first_list_(first_list),
      discovery_(transport) {
  core_.emplace_back(Collection::named(kNodeType, node_), node_, transport_, first_list_);
  core_.emplace_back(pods_on(node_), node_, transport_, first_list_);
}

std::optional<ObjectUpdate> NodeCache::step(Instant now) {
  discovery_.step(now);
  bool changed = follow_power_managers();
  const auto note = [&](auto& published, const auto& current) {
    changed = std::exchange(published, current) != current || changed;
  };
  for (auto* watches : {&core_, &power_}) {
    for (Watch& watch : *watches) {
      const bool had_tried = watch.reflector.has_tried();
      watch.reflector.step(now);
      changed = watch.store.take_change() || had_tried != watch.reflector.has_tried() || changed;
      note(watch.published, watch.reflector.status().state);
    }
  }
  note(discovery_published_, discovery_.status().state);
  note(confirmed_published_, confirmed_at());
  note(had_tried_, has_tried());
  return changed ? std::optional(assemble()) : std::nullopt;
}

void NodeCache::confirm(Instant since) {
  for (auto* watches : {&core_, &power_}) {
    for (Watch& watch : *watches) {
      watch.reflector.confirm(since);
    }
  }
}

bool NodeCache::is_idle() const {
  const auto is_idle = [](const Watch& watch) { return watch.reflector.is_idle(); };
  return discovery_.is_idle() && std::ranges::all_of(core_, is_idle) &&
         std::ranges::all_of(power_, is_idle);
}

bool NodeCache::has_tried() const {
  const auto tried = [](const Watch& watch) { return watch.reflector.has_tried(); };
  return discovery_.has_tried() && std::ranges::all_of(core_, tried) &&
         std::ranges::all_of(power_, tried);
}

bool NodeCache::follow_power_managers() {
  if (discovery_.groups() == followed_groups_) {
    return false;
  }
  followed_groups_ = discovery_.groups();
  std::vector<Collection> wanted;
  for (const auto& [group, version] : followed_groups_) {
    std::ranges::move(power_collections(group, version, node_), std::back_inserter(wanted));
  }
  power_.remove_if([&](const Watch& watch) { return std::erase(wanted, watch.collection) == 0; });
  for (const Collection& collection : wanted) {
    power_.emplace_back(collection, node_, transport_, first_list_);
  }
  return true;
}

std::optional<Instant> NodeCache::confirmed_at() const {
  std::optional<Instant> oldest;
  for (const auto* watches : {&core_, &power_}) {
    for (const Watch& watch : *watches) {
      oldest = watch.reflector.older_confirmation(oldest);
    }
  }
  return oldest;
}

ObjectUpdate NodeCache::assemble() {
  ObjectUpdate update;
  ObjectView& view = update.view = {.pods = SourceStatus::ok(),
                                    .power = SourceStatus::absent("no power manager is installed"),
                                    .live = true,
                                    .confirmed_at = confirmed_at()};
  const auto add = [&](Watch& watch, SourceStatus& status) {
    const Status decoded = watch.store.add_changes_to(update);
    const SourceStatus own =
        decoded ? watch.reflector.status() : SourceStatus::error(decoded.error().message);
    const bool says_less = own == SourceStatus::ok() && status.state == SourceState::kOk;
    if (own.state != SourceState::kAbsent && status.state != SourceState::kError && !says_less) {
      status = own;
    }
  };
  for (Watch& watch : core_) {
    add(watch, view.pods);
  }
  for (Watch& watch : power_) {
    add(watch, view.power);
  }
  if (discovery_.status().state == SourceState::kError) {
    view.power = discovery_.status();
  }
  // With a wrong name every pod here would look orphaned.
  if (view.pods.state == SourceState::kOk && !view.objects.node) {
    view.pods = SourceStatus::error(
        fmt::format("the API has no Node named {}; check --node-name", excerpt(node_)));
  }
  select_workloads(view.objects, node_);
  return update;
}

}  // namespace cpuwarden
