#include "agent/cluster/state/volcano.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

constexpr const char* kVolcanoGroup = "scheduling.volcano.sh";
constexpr std::string_view kRootQueue = "root";
// Volcano adds resources of its own for shared devices, so no others can be compared.
constexpr auto kCompared = std::to_array<std::string_view>({"cpu", "memory"});

// Releases differ on init containers, on a resize, and on pods that are starting or being deleted.
struct Allocation {
  Quantity least;
  Quantity usual;
  Quantity most;

  void add(const Allocation& other) {
    least += other.least;
    usual += other.usual;
    most += other.most;
  }
};

using Allocations = std::array<Allocation, kCompared.size()>;

Allocation allocation_of(const ClusterPod& pod, std::string_view resource) {
  const Quantity declared = pod.amount_of(resource).declared;
  const OtherRequests other = pod.requests_of(resource);
  const Quantity most = std::max({declared, other.resized, other.simple});
  const Quantity least = pod.phase == PodPhase::kRunning
                             ? std::min({declared, other.resized, other.apps})
                             : Quantity{};
  return pod.deleting ? Allocation{.most = most} : Allocation{least, declared, most};
}

// Empty at the top. Only releases that have a root queue have a hierarchy.
std::string_view parent_of(std::string_view name, const ClusterObjects& objects) {
  const VolcanoQueue* queue = find_in(objects.volcano_queues, fmt::format("/{}", name));
  if (queue == nullptr || name == kRootQueue ||
      !objects.volcano_queues.contains(fmt::format("/{}", kRootQueue))) {
    return {};
  }
  return queue->parent.empty() ? kRootQueue : std::string_view(queue->parent);
}

std::map<std::string_view, Allocations> with_parents(
    const std::map<std::string_view, Allocations>& own, const ClusterObjects& objects) {
  std::map<std::string_view, Allocations> all;
  for (const auto& [leaf, amounts] : own) {
    std::set<std::string_view> charged;  // parents may form a cycle
    for (auto name = leaf; !name.empty() && charged.insert(name).second;
         name = parent_of(name, objects)) {
      for (std::size_t i = 0; i < kCompared.size(); ++i) {
        all[name].at(i).add(amounts.at(i));
      }
    }
  }
  return all;
}

void add_allocation_lines(const std::map<std::string_view, Allocations>& by_queue,
                          const ClusterObjects& objects, std::vector<QuotaLine>& lines) {
  for (const auto& [key, queue] : objects.volcano_queues) {
    const ObjectRef ref = ref_to({.group = kVolcanoGroup, .kind = "Queue"}, key);
    for (std::size_t i = 0; i < kCompared.size(); ++i) {
      const Allocation sum = value_in(by_queue, ref.name).at(i);
      const Quantity* most = find_in(queue.capability, kCompared.at(i));
      if (const Quantity* published = find_in(queue.allocated, kCompared.at(i))) {
        lines.push_back({.ledger = kVolcanoLedger,
                         .quota = ref,
                         .resource = std::string(kCompared.at(i)),
                         .parent = std::string(parent_of(ref.name, objects)),
                         .max = most != nullptr ? std::optional(*most) : std::nullopt,
                         .published_used = *published,
                         .used = sum.usual,
                         .may_be_less = sum.usual - sum.least,
                         .may_be_more = sum.most - sum.usual});
      }
    }
  }
}

}  // namespace

void audit_volcano(const ClusterObjects& objects, std::vector<QuotaLine>& lines,
                   QueueBooks& books) {
  struct Group {
    Allocations* queue = nullptr;
    bool has_pods = false;
  };
  std::map<std::string_view, Allocations> by_queue;
  std::unordered_map<PodLink, Group> groups;
  for (const auto& [key, group] : objects.pod_groups) {
    groups[link_to(key)].queue = &by_queue[group.queue.view()];
  }
  for (const auto& [key, pod] : objects.pods) {
    Group* group = pod.pod_group != 0 ? find_in(groups, pod.pod_group) : nullptr;
    if (group == nullptr || !pod.bound || pod.phase == PodPhase::kFinished) {
      continue;
    }
    group->has_pods = true;
    for (std::size_t i = 0; i < kCompared.size(); ++i) {
      group->queue->at(i).add(allocation_of(pod, kCompared.at(i)));
    }
  }
  add_allocation_lines(with_parents(by_queue, objects), objects, lines);
  for (const auto& [key, group] : objects.pod_groups) {
    if (!group.reserved.empty() && !groups.at(link_to(key)).has_pods) {
      books.idle.push_back({kVolcanoLedger,
                            ref_to({.group = kVolcanoGroup, .kind = "PodGroup"}, key),
                            std::string(group.queue.view()), group.reserved, group.created,
                            /*is_evicted=*/false, "has no pod on any node", "find-podgroups-pods"});
    }
  }
}

}  // namespace cpuwarden
