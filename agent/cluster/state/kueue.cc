#include "agent/cluster/state/kueue.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

constexpr const char* kKueueGroup = "kueue.x-k8s.io";

struct FlavorSum {
  Quantity reserved;
  Quantity admitted;
};

using FlavorKey = std::pair<std::string_view, std::string_view>;  // the flavor, and the resource
using FlavorSums = std::map<FlavorKey, FlavorSum>;

FlavorKey key_of(const FlavorAmount& amount) {
  return {amount.flavor.view(), amount.resource.view()};
}

std::map<FlavorKey, Quantity> by_flavor(const FlavorAmounts& amounts) {
  std::map<FlavorKey, Quantity> indexed;
  for (const FlavorAmount& amount : amounts) {
    indexed[key_of(amount)] = amount.amount;
  }
  return indexed;
}

void add_charges(const KueueWorkload& workload, FlavorSums& sums) {
  for (const FlavorAmount& charge : workload.charges) {
    FlavorSum& sum = sums[key_of(charge)];
    sum.reserved += charge.amount;
    sum.admitted += workload.is_admitted ? charge.amount : Quantity{};
  }
}

// Kueue publishes only the flavors that the ClusterQueue has now, whatever Workloads were given.
void add_queue_lines(const ObjectRef& ref, const KueueQueue& queue, const FlavorSums& sums,
                     std::vector<QuotaLine>& lines, QueueBooks& books) {
  if (!queue.reserved) {
    return;
  }
  const auto nominal = by_flavor(queue.nominal);
  const auto admitted = by_flavor(queue.admitted.value_or(FlavorAmounts{}));
  auto reserved = by_flavor(*queue.reserved);
  for (const auto& [key, quota] : nominal) {
    reserved.try_emplace(key);
  }
  for (const auto& [key, published] : reserved) {
    const FlavorSum sum = value_in(sums, key);
    const QuotaLine& line = lines.emplace_back(
        QuotaLine{.ledger = kKueueLedger,
                  .quota = ref,
                  .resource = std::string(key.second),
                  .flavor = std::string(key.first),
                  .parent = ref.ns.empty() ? "" : queue.cluster_queue,
                  .min = nominal.contains(key) ? std::optional(nominal.at(key)) : std::nullopt,
                  .published_used = published,
                  .used = sum.reserved});
    if (queue.admitted && published == sum.reserved && value_in(admitted, key) != sum.admitted) {
      QuotaLine& second = books.admitted.emplace_back(line);
      second.published_used = value_in(admitted, key);
      second.used = sum.admitted;
    }
  }
}

struct PodCount {
  std::int64_t unfinished = 0;
  std::int64_t running = 0;
};

using PodCounts = std::unordered_map<PodLink, PodCount>;

PodCounts count_linked_pods(const ClusterObjects& objects) {
  PodCounts counts;
  for (const auto& [key, workload] : objects.kueue_workloads) {
    if (!workload.charges.empty()) {
      counts.try_emplace(link_to(key));
      for (const PodLink owner : workload.owners) {
        counts.try_emplace(owner);
      }
    }
  }
  for (const auto& [key, pod] : objects.pods) {
    for (const PodLink link : {pod.uid, pod.owner, pod.kueue_workload}) {
      if (PodCount* count =
              link != 0 && pod.phase != PodPhase::kFinished ? find_in(counts, link) : nullptr) {
        ++count->unfinished;
        count->running += pod.phase == PodPhase::kRunning && !pod.deleting ? 1 : 0;
      }
    }
  }
  return counts;
}

// A pod may both name the Workload and share its owner, so the two counts are not added.
PodCount pods_of(const std::string& key, const KueueWorkload& workload, const PodCounts& counts) {
  PodCount owned;
  for (const PodLink owner : workload.owners) {
    owned.unfinished += counts.at(owner).unfinished;
    owned.running += counts.at(owner).running;
  }
  const PodCount& naming = counts.at(link_to(key));
  return {std::max(owned.unfinished, naming.unfinished), std::max(owned.running, naming.running)};
}

bool may_have_other_pods(const std::string& key, const KueueWorkload& workload,
                         const ClusterObjects& objects) {
  if (workload.trace == PodTrace::kByOwner || workload.trace == PodTrace::kElsewhere) {
    return workload.trace == PodTrace::kElsewhere;
  }
  return std::ranges::any_of(
      entries_under(objects.pods, fmt::format("{}/{}", namespace_of(key), workload.pod_prefix)),
      [](const auto& entry) { return entry.second.phase != PodPhase::kFinished; });
}

}  // namespace

void add_kueue_lines(const ClusterObjects& objects, std::vector<QuotaLine>& lines,
                     QueueBooks& books) {
  using LocalKey = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<std::string_view, FlavorSums> by_cluster_queue;
  std::map<LocalKey, FlavorSums> by_local_queue;
  for (const auto& [key, workload] : objects.kueue_workloads) {
    if (!workload.charges.empty()) {
      const std::string_view queue = workload.cluster_queue.view();
      add_charges(workload, by_cluster_queue[queue]);
      add_charges(workload,
                  by_local_queue[{namespace_of(key), workload.local_queue.view(), queue}]);
    }
  }
  for (const auto& [key, queue] : objects.cluster_queues) {
    add_queue_lines(ref_to({.group = kKueueGroup, .kind = "ClusterQueue"}, key), queue,
                    by_cluster_queue[queue.cluster_queue], lines, books);
  }
  for (const auto& [key, queue] : objects.local_queues) {
    const ObjectRef ref = ref_to({.group = kKueueGroup, .kind = "LocalQueue"}, key);
    add_queue_lines(ref, queue,
                    value_in(by_local_queue, LocalKey(ref.ns, ref.name, queue.cluster_queue)),
                    lines, books);
  }
}

void hold_workloads_against_pods(const ClusterObjects& objects, QueueBooks& books) {
  const PodCounts counts = count_linked_pods(objects);
  for (const auto& [key, workload] : objects.kueue_workloads) {
    if (workload.charges.empty()) {
      continue;
    }
    const auto ref = [&name = key] {
      return ref_to({.group = kKueueGroup, .kind = "Workload"}, name);
    };
    const PodCount pods = pods_of(key, workload, counts);
    if (workload.unreclaimed_pods && pods.running > *workload.unreclaimed_pods) {
      books.reclaimed_early.push_back({ref(), *workload.unreclaimed_pods, pods.running});
    }
    if (pods.unfinished > 0 || workload.awaits_check ||
        may_have_other_pods(key, workload, objects)) {
      continue;
    }
    Resources amounts;
    for (const FlavorAmount& charge : workload.charges) {
      if (!charge.amount.is_zero()) {
        amounts[std::string(charge.resource.view())] += charge.amount;
      }
    }
    if (!amounts.empty()) {
      books.idle.push_back({kKueueLedger, ref(), std::string(workload.cluster_queue.view()),
                            std::move(amounts), workload.changed, workload.is_evicted});
    }
  }
}

}  // namespace cpuwarden
