// Cluster objects as one-line YAML documents, and an audit of them.
#pragma once

#include "agent/cluster/checks/checks.h"
#include "agent/sources/cluster/cluster_store.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {

inline const std::string kKoordinatorKey = "quota.scheduling.koordinator.sh/";

inline std::string node_with(const std::string& memory) {
  return "---\n{apiVersion: v1, kind: Node, metadata: {name: n}, status: {allocatable: {memory: " +
         memory + "}}}\n";
}

// Of memory. `labels` and `annotations` are more YAML for those maps.
inline std::string elastic_quota(const std::string& name, const std::string& parent,
                                 const std::string& min, const std::string& max,
                                 const std::string& runtime, const std::string& used,
                                 const std::string& labels = "",
                                 const std::string& annotations = "") {
  return fmt::format(
      "---\n{{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: ElasticQuota, metadata: {{name: "
      "{1}, namespace: default, "
      "labels: {{{0}parent: '{2}', {7}}}, annotations: {{{0}runtime: '{{\"memory\": \"{5}\"}}', "
      "{8}}}}}, "
      "spec: {{min: {{memory: {3}}}, max: {{memory: {4}}}}}, status: {{used: {{memory: {6}}}}}}}\n",
      kKoordinatorKey, name, parent, min, max, runtime, used, labels, annotations);
}

inline std::string quota_pod(const std::string& name, const std::string& quota,
                             const std::string& memory, const std::string& spec = "nodeName: paged",
                             const std::string& labels = "") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: default, labels: "
      "{{{}name: '{}', {}}}}}, "
      "spec: {{containers: [{{name: c, image: none, resources: {{requests: {{memory: {}}}}}}}], "
      "{}}}}}\n",
      name, kKoordinatorKey, quota, labels, memory, spec);
}

// Two 30Mi pods under a 40Mi parent. The borrower's runtime was never recomputed.
inline std::string founding_case() {
  return elastic_quota("parent", "", "40Mi", "40Mi", "40Mi", "60Mi") +
         elastic_quota("borrower", "parent", "0", "40Mi", "30Mi", "30Mi") +
         elastic_quota("owner", "parent", "40Mi", "40Mi", "30Mi", "30Mi") +
         quota_pod("early", "borrower", "30Mi") + quota_pod("late", "owner", "30Mi");
}

struct SavedCluster : ClusterSnapshot {
  explicit SavedCluster(const std::string& yaml, const KoordinatorSettings& declared = {}) {
    const Scratch folder;
    now = {Instant(24h), std::chrono::system_clock::now()};
    settings.replay = true;
    settings.koordinator = declared;
    read_saved_cluster({folder.write("cluster.yaml", yaml)}, *this);
    if (sources.failed(Source::kPods)) {
      throw std::runtime_error(sources[Source::kPods].detail);
    }
    derive(*this);
  }

  [[nodiscard]] std::vector<Finding> check(const std::string& kind) const {
    std::vector<Finding> findings;
    for (const CheckResult& result : run_checks(*this)) {
      if (name_of(result.kind) == kind) {
        findings.insert(findings.end(), result.findings.begin(), result.findings.end());
      }
    }
    return findings;
  }

  [[nodiscard]] const QuotaLine& line(const std::string& quota,
                                      const std::string& resource = "memory") const {
    for (const QuotaLine& one : lines) {
      if (one.quota.name == quota && one.resource == resource) {
        return one;
      }
    }
    throw std::runtime_error("no line for " + quota + " " + resource);
  }

  [[nodiscard]] std::string runtime(const std::string& quota) const {
    return line(quota).runtime.value().binary();
  }
};

}  // namespace cpuwarden::test
