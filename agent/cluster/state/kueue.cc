#include "agent/cluster/state/kueue.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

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

using WorkloadEntry = decltype(ClusterObjects::kueue_workloads)::value_type;
using Workloads = std::vector<const WorkloadEntry*>;

// Under concurrent admission a parent copies the admission of one of its variants, and Kueue
// charges only that variant.
Workloads charged_workloads(const ClusterObjects& objects) {
  std::unordered_set<PodLink> owners;
  for (const auto& [key, workload] : objects.kueue_workloads) {
    if (workload.trace == PodTrace::kNone || workload.trace == PodTrace::kElsewhere) {
      owners.insert(workload.owners.begin(), workload.owners.end());
    }
  }
  Workloads charged;
  for (const WorkloadEntry& entry : objects.kueue_workloads) {
    const KueueWorkload& workload = entry.second;
    if (!workload.charges.empty() &&
        (workload.parent_uid == 0 || !owners.contains(workload.parent_uid))) {
      charged.push_back(&entry);
    }
  }
  return charged;
}

// A job has one Workload, and an elastic one a second while it is resized. Other owners, such as a
// LeaderWorkerSet, have many.
std::vector<Workloads> group_by_job(const Workloads& workloads) {
  std::vector<Workloads> jobs;
  std::unordered_map<PodLink, std::size_t> places;
  for (const WorkloadEntry* entry : workloads) {
    const KueueWorkload& workload = entry->second;
    const bool is_of_one_job = workload.owners.size() == 1 && workload.owners.front() != 0 &&
                               (workload.trace == PodTrace::kByOwner || workload.is_elastic);
    const std::size_t place =
        is_of_one_job ? places.try_emplace(workload.owners.front(), jobs.size()).first->second
                      : jobs.size();
    jobs.resize(std::max(jobs.size(), place + 1));
    jobs[place].push_back(entry);
  }
  return jobs;
}

struct PodCount {
  std::int64_t unfinished = 0;
  std::int64_t running = 0;
  bool is_of_a_pod = false;  // the link is a pod's own UID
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
        count->is_of_a_pod = link == pod.uid;
        count->running += pod.phase == PodPhase::kRunning && !pod.deleting ? 1 : 0;
      }
    }
  }
  return counts;
}

// A pod may own the Workload, share its other owner and name it, so the three counts are not added.
PodCount pods_of(const std::string& key, const KueueWorkload& workload, const PodCounts& counts) {
  PodCount owning;
  PodCount owned;
  for (const PodLink owner : workload.owners) {
    const PodCount& count = counts.at(owner);
    PodCount& sum = count.is_of_a_pod ? owning : owned;
    sum.unfinished += count.unfinished;
    sum.running += count.running;
  }
  const PodCount& naming = counts.at(link_to(key));
  return {std::max({owning.unfinished, owned.unfinished, naming.unfinished}),
          std::max({owning.running, owned.running, naming.running})};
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

ObjectRef workload_ref(const std::string& key) {
  return ref_to({.group = kKueueGroup, .kind = "Workload"}, key);
}

RemedyName remedy_for_idle(bool is_replaced, bool is_evicted) {
  if (is_replaced) {
    return "restart-kueue";
  }
  return is_evicted ? RemedyName("delete-evicted-workload") : RemedyName("find-workloads-pods");
}

// `replaced_by` is the Workload of the same job that covers all of its pods, if there is one.
void add_idle(const WorkloadEntry& entry, const std::string& replaced_by, QueueBooks& books) {
  const auto& [key, workload] = entry;
  Resources amounts;
  for (const FlavorAmount& charge : workload.charges) {
    if (!charge.amount.is_zero()) {
      amounts[std::string(charge.resource.view())] += charge.amount;
    }
  }
  if (!amounts.empty() && !workload.awaits_check) {
    books.idle.push_back(
        {kKueueLedger, workload_ref(key), std::string(workload.cluster_queue.view()),
         std::move(amounts), workload.changed, workload.is_evicted,
         replaced_by.empty() ? "has no pods" : replaced_by + " already covers all pods of its job",
         remedy_for_idle(!replaced_by.empty(), workload.is_evicted)});
  }
}

// The smallest admitted Workload that covers the pods, and of several the latest. Null if none
// does.
const WorkloadEntry* covering_workload(const Workloads& job, std::int64_t pods) {
  const WorkloadEntry* best = nullptr;
  for (const WorkloadEntry* entry : job) {
    const KueueWorkload& own = entry->second;
    if (own.is_admitted && !own.is_evicted && own.charged_pods >= pods &&
        (best == nullptr || std::pair(own.charged_pods, best->second.changed) <=
                                std::pair(best->second.charged_pods, own.changed))) {
      best = entry;
    }
  }
  return best;
}

void hold_job_against_pods(const Workloads& job, const PodCounts& counts,
                           const ClusterObjects& objects, QueueBooks& books) {
  PodCount pods;
  std::int64_t charged = 0;
  for (const WorkloadEntry* entry : job) {
    const PodCount own = pods_of(entry->first, entry->second, counts);
    pods = {std::max(pods.unfinished, own.unfinished), std::max(pods.running, own.running)};
    charged += entry->second.charged_pods;
  }
  if (const auto& [key, workload] = *job.front(); pods.running > charged) {
    books.uncharged.push_back(
        {kKueueLedger, workload_ref(key), charged, pods.running, workload.has_reclaimed});
  }
  const WorkloadEntry* covering = covering_workload(job, pods.unfinished);
  for (const WorkloadEntry* entry : job) {
    if (pods.unfinished == 0 && !may_have_other_pods(entry->first, entry->second, objects)) {
      add_idle(*entry, "", books);
    } else if (pods.unfinished > 0 && covering != nullptr && entry != covering) {
      add_idle(*entry, workload_ref(covering->first).str(), books);
    }
  }
}

}  // namespace

void add_kueue_lines(const ClusterObjects& objects, std::vector<QuotaLine>& lines,
                     QueueBooks& books) {
  using LocalKey = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<std::string_view, FlavorSums> by_cluster_queue;
  std::map<LocalKey, FlavorSums> by_local_queue;
  for (const WorkloadEntry* entry : charged_workloads(objects)) {
    const auto& [key, workload] = *entry;
    const std::string_view queue = workload.cluster_queue.view();
    add_charges(workload, by_cluster_queue[queue]);
    add_charges(workload, by_local_queue[{namespace_of(key), workload.local_queue.view(), queue}]);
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
  for (const Workloads& job : group_by_job(charged_workloads(objects))) {
    hold_job_against_pods(job, counts, objects, books);
  }
}

}  // namespace cpuwarden
