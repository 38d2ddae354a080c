#include "agent/fleet/admission/device_manager.h"

#include <algorithm>
#include <bit>

namespace cpuwarden {
namespace {

constexpr int kMostDevices = 1 << 16;

}  // namespace

DeviceManager::DeviceManager(const AdmissionState& state) {
  for (const auto& [resource, pool] : state.devices.value_or(std::map<std::string, DevicePool>())) {
    for (const DeviceGroup& group :
         pool.unplaced_because.empty() ? pool.groups : std::vector<DeviceGroup>()) {
      const int total = std::clamp(group.total, 0, kMostDevices);
      pools_[resource].push_back({mask_of(group.nodes), total, std::clamp(group.free, 0, total)});
    }
  }
}

DeviceRequest DeviceManager::request_in(const Resources& resources) const {
  DeviceRequest request;
  for (const auto& [resource, amount] : resources) {
    if (pools_.contains(resource) && !amount.is_zero()) {
      request[resource] = static_cast<int>(std::min<std::int64_t>(amount.units(), kMostDevices));
    }
  }
  return request;
}

// The preferred sets are as narrow as they could be if every device were free.
std::vector<TopologyHints> DeviceManager::hints(const DeviceRequest& request,
                                                NumaMask machine) const {
  std::vector<TopologyHints> all;
  for (const auto& [resource, count] : request) {
    const std::vector<Group>& groups = pools_.at(resource);
    if (std::ranges::none_of(groups, &Group::nodes)) {
      continue;
    }
    TopologyHints& hints = all.emplace_back();
    int narrowest = std::popcount(machine);
    for (const NumaMask mask : subsets_of(machine)) {
      std::int64_t total = 0;
      bool has_the_reusable = true;
      for (const Group& group : groups) {
        total += (group.nodes & mask) != 0 ? group.total : 0;
        has_the_reusable = has_the_reusable &&
                           (group.reusable == 0 || group.nodes == 0 || (group.nodes & mask) != 0);
      }
      narrowest = total >= count ? std::min(narrowest, std::popcount(mask)) : narrowest;
      if (has_the_reusable && available_on(mask, resource) >= count) {
        hints.push_back({mask, std::popcount(mask) == narrowest});
      }
    }
  }
  return all;
}

// It takes what it can reuse, then what is aligned, and then the rest.
Allocated<NumaMask> DeviceManager::allocate(const DeviceRequest& request, ContainerRole role,
                                            NumaMask affinity) {
  NumaMask nodes = 0;
  for (const auto& [resource, count] : request) {
    std::vector<Group>& groups = pools_.at(resource);
    std::vector<int> taken(groups.size());
    int left = count;
    const auto take = [&](int Group::* from, auto is_wanted) {
      const auto has_some = [&](const Group& group) { return group.*from > 0 && is_wanted(group); };
      const bool had_a_choice = left > 0 && std::ranges::count_if(groups, has_some) > 1;
      for (std::size_t i = 0; i < groups.size(); ++i) {
        const int here = has_some(groups[i]) ? std::min(left, groups[i].*from) : 0;
        groups[i].*from -= here;
        taken[i] += here;
        left -= here;
      }
      if (had_a_choice && std::ranges::any_of(groups, has_some)) {
        guessed_.insert(resource);
      }
    };
    take(&Group::reusable, [](const Group& /*any*/) { return true; });
    take(&Group::free, [&](const Group& group) { return (group.nodes & affinity) != 0; });
    take(&Group::free, [](const Group& /*any*/) { return true; });
    if (left > 0) {
      return std::unexpected(Rejection{kUnexpectedAdmissionError,
                                       fmt::format("the node has too few of {} left", resource)});
    }
    for (std::size_t i = 0; i < groups.size(); ++i) {
      groups[i].reusable += role == ContainerRole::kInit ? taken[i] : 0;
      nodes |= taken[i] > 0 ? groups[i].nodes : 0;
    }
  }
  return has_guessed(request) ? 0 : nodes;
}

int DeviceManager::available_on(NumaMask mask, const std::string& resource) const {
  std::int64_t count = 0;
  for (const Group& group : pools_.at(resource)) {
    count += (group.nodes & mask) != 0 ? group.free + group.reusable : 0;
  }
  return static_cast<int>(std::min<std::int64_t>(count, kMostDevices));
}

bool DeviceManager::has_guessed(const DeviceRequest& request) const {
  return std::ranges::any_of(request,
                             [&](const auto& asked) { return guessed_.contains(asked.first); });
}

}  // namespace cpuwarden
