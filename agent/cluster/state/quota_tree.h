// Koordinator's quota tree, with each quota's use and rightful runtime computed afresh.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/cluster/state/cluster.h"
#include "agent/cluster/state/quota_line.h"
#include "agent/cluster/state/quota_share.h"
#include "agent/findings/settings.h"

namespace cpuwarden {

// Old releases of scheduler-plugins used Koordinator's API group, so this also looks for
// Koordinator's own labels and annotations.
bool is_koordinator_in_use(const ClusterObjects& objects);
bool is_in_koordinators_group(const ElasticQuota& quota);

class QuotaTree {
 public:
  using PodEntry = std::map<std::string, ClusterPod>::value_type;

  struct Break {
    ObjectRef quota;
    std::string reason;
  };

  QuotaTree() = default;
  // The tree points into `objects`. Without the nodes, the top level's runtimes are taken as
  // published.
  QuotaTree(const ClusterObjects& objects, bool knows_nodes, const KoordinatorSettings& declared);

  // Parents before their children.
  void add_lines(std::vector<QuotaLine>& lines) const;
  [[nodiscard]] const std::vector<Break>& breaks() const { return breaks_; }
  // The pods that Koordinator would evict to bring the quota within its runtime, in order.
  [[nodiscard]] std::vector<std::string> evictions(const std::string& quota) const;

 private:
  // In steps of the resource, one for each of `rules_`.
  using Runtimes = std::vector<std::int64_t>;

  struct Totals {
    Quantity used;
    Quantity asked;  // by the quota's pods, bound or not, and by its children up to their max
    bool waiting = false;
    Runtimes runtimes;  // empty where the runtime can't be computed
  };

  struct Node {
    const ElasticQuota* quota = nullptr;
    Node* parent = nullptr;
    std::vector<Node*> children;
    int depth = -1;  // -1 until the walk from the root reaches it
    std::map<std::string, Totals, std::less<>> totals;  // for the resources in its max
    std::vector<const PodEntry*> bound_pods;
  };

  void link();
  void walk_from(Node& top);
  void charge(const ClusterObjects& objects, Resources& room);
  static void charge(const PodEntry& entry, Node& node);
  [[nodiscard]] bool lends(const ElasticQuota& quota) const;
  [[nodiscard]] Quantity demand_of(const Node& node, const std::string& resource) const;
  [[nodiscard]] std::optional<Quantity> most_usable(const Node& node,
                                                    const std::string& resource) const;
  [[nodiscard]] Runtimes under_every_rule(Quantity total, std::string_view resource) const;
  void divide_among(const std::vector<Node*>& siblings, const std::string& resource,
                    const Runtimes& total) const;
  void roll_up();
  void divide_top(Resources room);
  void divide_below();

  KoordinatorSettings settings_;
  std::vector<ShareRules> rules_;  // each way that the scheduler may divide; the likeliest first
  std::map<std::string, Node, std::less<>> nodes_;  // by name alone, as in Koordinator
  std::vector<Node*> order_;
  std::vector<Break> breaks_;
};

}  // namespace cpuwarden
