// A made-up cluster of any size, and an API server on loopback that lists it.
#pragma once

#include <map>
#include <string>
#include <thread>
#include <vector>

#include "agent/cluster/state/cluster_snapshot.h"
#include "tests/support/loopback.h"

namespace cpuwarden::test {

// Pods in a two-level Koordinator tree, and Kueue's Workloads for some of them. Every quota and
// queue is wrong: it publishes no use and no runtime.
class LargeCluster {
 public:
  explicit LargeCluster(int pods) : pods_(pods) {}

  [[nodiscard]] int quotas() const;
  [[nodiscard]] int workloads() const;
  // From `first` on, as a list of the API's.
  [[nodiscard]] std::string page(const ObjectType& type, int first) const;
  [[nodiscard]] ClusterSnapshot snapshot() const;
  // All but one quota in a hundred then publish what `lines` says that they should.
  void mend(const std::vector<QuotaLine>& lines);

 private:
  struct Published {
    std::vector<std::string> used;
    std::vector<std::string> runtime;
  };

  [[nodiscard]] int count(const ObjectType& type) const;
  [[nodiscard]] std::string elastic_quota(int i) const;
  [[nodiscard]] std::string queue(int i, bool is_local) const;
  [[nodiscard]] std::string object(const ObjectType& type, int i) const;

  int pods_;
  std::map<std::string, Published> published_;                // by quota
  std::map<std::string, std::vector<std::string>> reserved_;  // by queue
};

// Its watches stay silent.
class LargeClusterApi {
 public:
  explicit LargeClusterApi(const LargeCluster& cluster) : cluster_(cluster) {}

  [[nodiscard]] std::string kubeconfig() const { return kubeconfig_for(listener_); }

 private:
  void serve(const std::stop_token& stop);
  void answer(UniqueFd client);

  const LargeCluster& cluster_;
  UniqueFd listener_ = listen_on_loopback();
  std::vector<UniqueFd> watches_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace cpuwarden::test
