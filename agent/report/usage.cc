#include "agent/report/usage.h"

#include <algorithm>
#include <vector>

#include "agent/base/lookup.h"

namespace cpuwarden {

Duration RunTime::away_from(const CpuSet& nodes) const {
  Duration away{};
  for (const auto& [node, time] : by_numa_node) {
    away += nodes.contains(node) ? 0s : time;
  }
  return away;
}

RunTime& RunTime::operator+=(const RunTime& other) {
  for (const auto& [node, time] : other.by_numa_node) {
    by_numa_node[node] += time;
  }
  delay += other.delay;
  std::ranges::transform(waits, other.waits, waits.begin(), std::plus{});
  return *this;
}

void ContainerTotals::add(const Account& account, const RunTime& time, const Names& names,
                          Instant now) {
  if (!unnamed_.contains(account) && book(account, {time, now}, names, now)) {
    return;
  }
  const auto held = unnamed_.try_emplace(account, Unnamed{.since = now}).first;
  held->second.time += time;
  if (book(account, held->second, names, now)) {
    unnamed_.erase(held);
  }
}

RunTime* ContainerTotals::series_of(std::size_t number, const Account& account,
                                    const Names& names) {
  by_number_.resize(std::max(by_number_.size(), number + 1));
  RunTime*& series = by_number_[number];
  if (series == nullptr && names.pods.contains(account.pod_uid)) {
    series = find_in(
        totals_, ContainerName{names.pod(account.pod_uid), names.container(account.container_id)});
  }
  return series;
}

void ContainerTotals::forget(std::size_t number) {
  if (number < by_number_.size()) {
    by_number_[number] = nullptr;
  }
}

void ContainerTotals::prune(const PodCgroups& cgroups, const Names& names, Instant now) {
  std::erase_if(unnamed_, [&](const auto& entry) {
    return !cgroups.contains(entry.first.pod_uid) || book(entry.first, entry.second, names, now);
  });
  std::vector<std::pair<std::string_view, std::string_view>> present;
  present.reserve(cgroups.size());
  for (const auto& [uid, cgroup] : cgroups) {
    const PodName* pod = find_in(names.pods, uid);
    present.emplace_back(pod != nullptr ? std::string_view(pod->ns) : "",
                         pod != nullptr ? pod->name : uid);
  }
  std::ranges::sort(present);
  std::erase_if(totals_, [&](const auto& entry) {
    const PodName& pod = entry.first.pod;
    if (std::ranges::binary_search(present, decltype(present)::value_type(pod.ns, pod.name))) {
      return false;
    }
    std::ranges::replace(by_number_, &entry.second, nullptr);
    return true;
  });
}

bool ContainerTotals::book(const Account& account, const Unnamed& held, const Names& names,
                           Instant now) {
  std::string container = names.container(account.container_id);
  const bool named =
      names.pods.contains(account.pod_uid) && (account.container_id.empty() || !container.empty());
  if (!named && now - held.since < kWaitForName) {
    return false;
  }
  if (container.empty()) {
    container = kSandbox;
  }
  totals_[{.pod = names.pod(account.pod_uid), .container = container}] += held.time;
  return true;
}

}  // namespace cpuwarden
