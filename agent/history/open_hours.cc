#include "agent/history/open_hours.h"

#include "agent/base/lookup.h"
#include "agent/history/open_minute.h"

namespace cpuwarden {

void OpenHours::add(const ContainerDemand& demand) {
  Hour& hour = hours_[std::chrono::floor<std::chrono::hours>(demand.range.until - 1s)];
  if (const ContainerName name{demand.pod, demand.container};
      hour.size() < kMostContainers || hour.contains(name)) {
    hour[name] += demand;
  }
}

void OpenHours::end_all_but(TimeRange recent, Blocks& blocks) {
  for (auto hour = hours_.begin(); hour != hours_.end();) {
    if (!(recent & TimeRange{hour->first, hour->first + 59min}).empty()) {
      // Or a node of short jobs would fill the hour with containers that have gone.
      std::erase_if(hour->second, [&](const auto& container) {
        const bool has_gone = container.second.range.until < recent.since - 1min;
        if (has_gone) {
          add_record(container.second, blocks);
        }
        return has_gone;
      });
      ++hour;
      continue;
    }
    last_ = std::move(hour->second);
    hour = hours_.erase(hour);
    for (const auto& [name, demand] : last_) {
      add_record(demand, blocks);
    }
  }
}

void OpenHours::add_to(Blocks& blocks) const {
  for (const auto& [start, hour] : hours_) {
    for (const auto& [name, demand] : hour) {
      add_record(demand, blocks);
    }
  }
}

std::optional<Quantity> OpenHours::needed_limit(const ContainerName& name) const {
  Sizer sizer({});
  const auto add = [&](const Hour& hour) {
    if (const ContainerDemand* demand = find_in(hour, name)) {
      sizer.add(*demand);
    }
  };
  add(last_);
  for (const auto& [start, hour] : hours_) {
    add(hour);
  }
  const ContainerSizing sizing = std::move(sizer).finish();
  return sizing.range.empty() || sizing.has_unusual_period ? std::nullopt
                                                           : std::optional(sizing.needed_limit);
}

}  // namespace cpuwarden
