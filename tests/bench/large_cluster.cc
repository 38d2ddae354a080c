#include "tests/bench/large_cluster.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/cluster/state/kueue.h"
#include "agent/kube/paths.h"
#include "agent/sources/cluster/cluster_store.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr int kObjectsInAPage = 500;
constexpr int kPodsInAQuota = 30;
// 20,000 Workloads in 500 LocalQueues and 50 ClusterQueues, for 150,000 pods.
constexpr int kWorkloadsInAQuota = 4;
constexpr int kQuotasForALocalQueue = 10;
constexpr int kQuotasForAClusterQueue = 100;
constexpr int kFanOut = 50;
constexpr int kOneWrongIn = 100;
constexpr std::size_t kUnusedBytes = 4000;  // most of a real pod is of no use to the audit

std::string pod_text(int i) {
  return fmt::format(
      R"({{"metadata":{{"name":"workload-5d8f7c9b64-{0}","namespace":"team-{1}","uid":"pod-{0}",)"
      R"("ownerReferences":[{{"uid":"job-{4}","controller":true}}],"annotations":{{"note":"{3}"}}}},)"
      R"("spec":{{"nodeName":"n","priorityClassName":"standard",)"
      R"("containers":[{{"name":"app","resources":{{"requests":{{"cpu":"{2}m","memory":"{0}Ki","ephemeral-storage":"1Gi"}}}}}}]}},"status":{{"phase":"Running"}}}})",
      i, i / kPodsInAQuota, 100 + (i % 900), std::string(kUnusedBytes, 'x'),
      i * kWorkloadsInAQuota / kPodsInAQuota);
}

std::string node_text(int i) {
  return fmt::format(
      R"({{"metadata":{{"name":"n{}"}},"status":{{"allocatable":{{"cpu":"16","memory":"64Gi"}}}}}})",
      i);
}

std::string team(int i) { return fmt::format("team-{}", i); }

int local_queue_of(int workload) { return workload / kWorkloadsInAQuota / kQuotasForALocalQueue; }
int cluster_queue_of(int local_queue) {
  return local_queue * kQuotasForALocalQueue / kQuotasForAClusterQueue;
}

std::string workload_text(int i) {
  return fmt::format(
      R"({{"metadata":{{"name":"job-training-run-{0}-4f9c2","namespace":"{1}","annotations":{{"note":"{4}"}},)"
      R"("ownerReferences":[{{"apiVersion":"batch/v1","kind":"Job","uid":"job-{0}"}}]}},)"
      R"("spec":{{"queueName":"local-{2}","podSets":[{{"name":"main","count":7}}]}},)"
      R"("status":{{"conditions":[{{"type":"QuotaReserved","status":"True"}},{{"type":"Admitted","status":"True"}}],)"
      R"("admission":{{"clusterQueue":"main-{3}","podSetAssignments":[{{"name":"main",)"
      R"("flavors":{{"cpu":"spot","memory":"spot"}},"resourceUsage":{{"cpu":"7","memory":"7Gi"}}}}]}}}}}})",
      i, team(local_queue_of(i) * kQuotasForALocalQueue), local_queue_of(i),
      cluster_queue_of(local_queue_of(i)), std::string(kUnusedBytes, 'x'));
}

}  // namespace

int LargeCluster::quotas() const { return pods_ / kPodsInAQuota; }

int LargeCluster::workloads() const { return quotas() * kWorkloadsInAQuota; }

int LargeCluster::count(const ObjectType& type) const {
  if (type.kind == "Workload") {
    return workloads();
  }
  if (type.group == "kueue.x-k8s.io") {
    return quotas() / (type.kind == "LocalQueue" ? kQuotasForALocalQueue : kQuotasForAClusterQueue);
  }
  if (type.kind == "Pod") {
    return pods_;
  }
  return type.kind == "Node" || type.group == "scheduling.sigs.k8s.io" ? quotas() : 0;
}

std::string LargeCluster::elastic_quota(int i) const {
  const Published& published = value_in(published_, team(i));
  return fmt::format(
      R"({{"metadata":{{"name":"{0}","namespace":"{0}","labels":{{"quota.scheduling.koordinator.sh/parent":"{1}"}},)"
      R"("annotations":{{"quota.scheduling.koordinator.sh/runtime":"{{{2}}}"}}}},)"
      R"("spec":{{"min":{{"cpu":"5"}},"max":{{"cpu":"900","memory":"900Gi"}}}},"status":{{"used":{{{3}}}}}}})",
      team(i), i % kFanOut == 0 ? "" : team(i / kFanOut * kFanOut),
      published.runtime.empty() ? R"(\"cpu\":\"0\")" : join(published.runtime, ","),
      join(published.used, ","));
}

std::string LargeCluster::queue(int i, bool is_local) const {
  const std::string name = fmt::format("{}-{}", is_local ? "local" : "main", i);
  const std::string totals = reserved_.contains(name) ? join(reserved_.at(name), ",")
                                                      : R"({"name":"cpu"},{"name":"memory"})";
  return fmt::format(
      R"({{"metadata":{{"name":"{0}","namespace":"{1}"}},"spec":{{"clusterQueue":"main-{2}"}},)"
      R"("status":{{"flavorsReservation":[{{"name":"spot","resources":[{3}]}}],"flavorsUsage":[{{"name":"spot","resources":[{3}]}}]}}}})",
      name, is_local ? team(i * kQuotasForALocalQueue) : "", cluster_queue_of(i), totals);
}

std::string LargeCluster::object(const ObjectType& type, int i) const {
  if (type.group == "kueue.x-k8s.io") {
    return type.kind == "Workload" ? workload_text(i) : queue(i, type.kind == "LocalQueue");
  }
  if (type.kind == "ElasticQuota") {
    return elastic_quota(i);
  }
  return type.kind == "Pod" ? pod_text(i) : node_text(i);
}

std::string LargeCluster::page(const ObjectType& type, int first) const {
  const int end = std::min(count(type), first + kObjectsInAPage);
  std::vector<std::string> items;
  for (int i = first; i < end; ++i) {
    items.push_back(object(type, i));
  }
  return fmt::format(R"({{"metadata":{{"resourceVersion":"1","continue":"{}"}},"items":[{}]}})",
                     end < count(type) ? std::to_string(end) : "", join(items, ","));
}

ClusterSnapshot LargeCluster::snapshot() const {
  ClusterSnapshot cluster;
  for (const ClusterType& known : cluster_types()) {
    ClusterStore store(known.type, cluster);
    for (int first = 0; first < count(known.type); first += kObjectsInAPage) {
      for (const Document list = must(Document::parse(page(known.type, first)));
           const Json item : list["items"].items()) {
        store.put(known.type, item);
      }
    }
    cluster.sources[known.source] = SourceStatus::ok();
  }
  return cluster;
}

void LargeCluster::mend(const std::vector<QuotaLine>& lines) {
  for (const QuotaLine& line : lines) {
    if (line.ledger == kKueueLedger) {
      reserved_[line.quota.name].push_back(
          fmt::format(R"({{"name":"{}","total":"{}"}})", line.resource, line.used.decimal()));
      continue;
    }
    Published& published = published_[line.quota.name];
    published.used.push_back(fmt::format(R"("{}":"{}")", line.resource, line.used.decimal()));
    published.runtime.push_back(fmt::format(R"(\"{}\":\"{}\")", line.resource,
                                            line.runtime.value_or(Quantity{}).decimal()));
  }
  for (int i = 1; i < quotas(); i += kOneWrongIn) {
    published_.erase(team(i));
  }
}

void LargeClusterApi::serve(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (pollfd wait{.fd = listener_.get(), .events = POLLIN}; poll(&wait, 1, 100) == 1) {
      answer(UniqueFd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    }
  }
}

void LargeClusterApi::answer(UniqueFd client) {
  const std::string request = receive_text(client, "\r\n\r\n");
  send_text(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
  if (request.contains("watch=true")) {
    watches_.push_back(std::move(client));
    return;
  }
  if (words(request).at(1) == "/apis") {
    send_text(client,
              R"({"groups":[{"name":"kueue.x-k8s.io","preferredVersion":{"version":"v1beta2"}},)"
              R"({"name":"scheduling.sigs.k8s.io","preferredVersion":{"version":"v1alpha1"}}]})");
  }
  for (const ClusterType& known : cluster_types()) {
    std::string_view target = words(request).at(1);
    if (strip_prefix(target, Collection{.type = known.type}.page_path(""))) {
      strip_prefix(target, "&continue=");
      send_text(client, cluster_.page(known.type, parse_number<int>(target).value_or(0)));
    }
  }
}

}  // namespace cpuwarden::test
