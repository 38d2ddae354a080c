#include "agent/cluster/state/quota_tree.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "agent/base/lookup.h"
#include "agent/cluster/state/koordinator.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kRoot = "koordinator-root-quota";

std::int64_t to_steps(Quantity amount, std::string_view resource) {
  return std::max<std::int64_t>(0, resource == "cpu" ? amount.millis() : amount.units());
}

Quantity from_steps(std::int64_t steps, std::string_view resource) {
  return resource == "cpu" ? Quantity::from_millis(steps) : Quantity::from_units(steps);
}

// No object shows the release, and none shows whether mins are scaled.
std::vector<ShareRules> possible_rules(const KoordinatorSettings& settings) {
  std::vector<ShareRules> rules;
  for (const bool scales : {true, false}) {
    if (settings.min_quota_scale.may_be(scales)) {
      rules.insert(rules.end(),
                   {{Rounding::kHalfUp, scales}, {Rounding::kLargestRemainder, scales}});
    }
  }
  return rules;
}

}  // namespace

bool is_in_koordinators_group(const ElasticQuota& quota) {
  return quota.ref.type.group == "scheduling.sigs.k8s.io";
}

bool is_koordinator_in_use(const ClusterObjects& objects) {
  return std::ranges::any_of(objects.elastic_quotas, [](const auto& entry) {
    return is_in_koordinators_group(entry.second) && entry.second.has_koordinator_keys;
  });
}

QuotaTree::QuotaTree(const ClusterObjects& objects, bool knows_nodes,
                     const KoordinatorSettings& declared)
    : settings_(infer_settings(declared, objects)), rules_(possible_rules(settings_)) {
  if (!is_koordinator_in_use(objects)) {
    return;
  }
  for (const auto& [key, quota] : objects.elastic_quotas) {
    if (!is_in_koordinators_group(quota) || quota.ref.name == kRoot) {
      continue;
    }
    const auto [entry, is_new] = nodes_.try_emplace(quota.ref.name, Node{.quota = &quota});
    if (!is_new) {
      breaks_.push_back({quota.ref, "has the name of " + entry->second.quota->ref.str()});
      continue;
    }
    for (const auto& [resource, most] : quota.max) {
      entry->second.totals.try_emplace(resource);
    }
  }
  link();
  Resources room;
  for (const auto& [name, allocatable] : objects.nodes) {
    for (const auto& [resource, amount] : allocatable) {
      room[resource] += amount;
    }
  }
  charge(objects, room);
  roll_up();
  if (knows_nodes) {
    divide_top(std::move(room));
  }
  divide_below();
}

void QuotaTree::link() {
  for (auto& [name, node] : nodes_) {
    const std::string& parent = node.quota->parent;
    node.parent = find_in(nodes_, parent);
    if (node.parent != nullptr) {
      node.parent->children.push_back(&node);
    }
  }
  for (auto& [name, node] : nodes_) {
    const std::string& parent = node.quota->parent;
    if (node.parent == nullptr) {
      walk_from(node);
    }
    if (node.parent == nullptr && !parent.empty() && parent != kRoot) {
      breaks_.push_back(
          {node.quota->ref, fmt::format("has the parent {}, which does not exist", parent)});
    }
  }
  for (const auto& [name, node] : nodes_) {
    if (node.depth < 0) {
      breaks_.push_back({node.quota->ref, "is in or below a cycle of parents"});
    }
  }
}

// The walk does not recurse, because a chain of quotas may be long.
void QuotaTree::walk_from(Node& top) {
  for (std::vector<Node*> stack = {&top}; !stack.empty();) {
    Node* node = stack.back();
    stack.pop_back();
    node->depth = node->parent != nullptr ? node->parent->depth + 1 : 0;
    order_.push_back(node);
    stack.insert(stack.end(), node->children.rbegin(), node->children.rend());
  }
}

void QuotaTree::charge(const ClusterObjects& objects, Resources& room) {
  std::map<std::string_view, Node*> by_namespace;
  for (auto& [name, node] : nodes_) {
    for (const std::string& ns : node.quota->namespaces) {
      by_namespace.try_emplace(ns, &node);
    }
    if (node.quota->ref.ns == name) {
      by_namespace[name] = &node;
    }
  }
  Node* const fallback = find_in(nodes_, kDefaultQuota);
  for (const PodEntry& entry : objects.pods) {
    const auto& [key, pod] = entry;
    if (pod.phase == PodPhase::kFinished) {
      continue;
    }
    Node* node = pod.quota_label.view().empty()
                     ? value_in(by_namespace, std::string_view(key).substr(0, key.find('/')))
                     : find_in(nodes_, pod.quota_label.view());
    node = node != nullptr ? node : fallback;
    if (node != nullptr) {
      charge(entry, *node);
    }
    if (!pod.bound || (node != nullptr && !is_unshared_quota(node->quota->ref.name))) {
      continue;
    }
    for (const PodAmount& amount : pod.amounts) {
      const std::string_view resource = current_name_of(amount.resource.view());
      room[std::string(resource)] -=
          node == nullptr || node->totals.contains(resource) ? amount.declared : Quantity{};
    }
  }
}

void QuotaTree::charge(const PodEntry& entry, Node& node) {
  const ClusterPod& pod = entry.second;
  for (const PodAmount& amount : pod.amounts) {
    if (Totals* totals = find_in(node.totals, current_name_of(amount.resource.view()))) {
      totals->asked += amount.declared;
      totals->used += pod.bound ? amount.declared : Quantity{};
      totals->waiting = totals->waiting || (!pod.bound && !amount.declared.is_zero());
    }
  }
  if (pod.bound) {
    node.bound_pods.push_back(&entry);
  }
}

bool QuotaTree::lends(const ElasticQuota& quota) const {
  return quota.lends && !settings_.guarantee_usage.is(true);
}

// Without runtimes, `max` is the only limit.
std::optional<Quantity> QuotaTree::most_usable(const Node& node,
                                               const std::string& resource) const {
  const Runtimes& runtimes = node.totals.at(resource).runtimes;
  if (runtimes.empty()) {
    return std::nullopt;
  }
  return settings_.runtime_quota.is(true) ? from_steps(std::ranges::max(runtimes), resource)
                                          : value_in(node.quota->max, resource);
}

QuotaTree::Runtimes QuotaTree::under_every_rule(Quantity total, std::string_view resource) const {
  Runtimes same(rules_.size(), to_steps(total, resource));
  return same;
}

Quantity QuotaTree::demand_of(const Node& node, const std::string& resource) const {
  const Quantity asked = node.totals.at(resource).asked;
  const Quantity request =
      lends(*node.quota) ? asked : std::max(asked, value_in(node.quota->min, resource));
  return std::min(request, value_in(node.quota->max, resource));
}

void QuotaTree::roll_up() {
  for (const Node* node : std::views::reverse(order_)) {
    for (const auto& [resource, totals] : node->totals) {
      if (Totals* above =
              node->parent != nullptr ? find_in(node->parent->totals, resource) : nullptr) {
        above->used += totals.used;
        above->asked += demand_of(*node, resource);
        above->waiting = above->waiting || totals.waiting;
      }
    }
  }
}

void QuotaTree::divide_among(const std::vector<Node*>& siblings, const std::string& resource,
                             const Runtimes& total) const {
  std::vector<Totals*> takers;
  std::vector<QuotaShare> shares;
  for (Node* node : siblings) {
    // NOLINTNEXTLINE(misc-const-correctness): it is written to through `takers`.
    if (Totals* totals = find_in(node->totals, resource)) {
      const ElasticQuota& quota = *node->quota;
      const auto steps = [&](const Resources& amounts) {
        return to_steps(value_in(amounts, resource), resource);
      };
      takers.push_back(totals);
      shares.push_back(
          {.min = steps(quota.min),
           .guaranteed = settings_.guarantee_usage.is(true) ? steps(quota.guaranteed) : 0,
           .demand = to_steps(demand_of(*node, resource), resource),
           .weight = steps(quota.weight.empty() ? quota.max : quota.weight),
           .lends = lends(quota)});
    }
  }
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    divide(total[rule], shares, rules_[rule]);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      takers[i]->runtimes.push_back(shares[i].runtime);
    }
  }
}

void QuotaTree::divide_top(Resources room) {
  std::vector<Node*> top;
  std::set<std::string> resources;
  for (Node* node : order_) {
    const ElasticQuota& quota = *node->quota;
    if (node->depth != 0 || is_unshared_quota(quota.ref.name) ||
        (!quota.parent.empty() && quota.parent != kRoot)) {
      continue;
    }
    for (const auto& [resource, total] : quota.tree_total) {
      room[resource] -= quota.spares_default_tree ? Quantity{} : total;
      divide_among({node}, resource, under_every_rule(total, resource));
    }
    if (quota.tree_total.empty()) {
      top.push_back(node);
      std::ranges::copy(std::views::keys(node->totals), std::inserter(resources, resources.end()));
    }
  }
  for (const std::string& resource : resources) {
    divide_among(top, resource, under_every_rule(value_in(room, resource), resource));
  }
}

void QuotaTree::divide_below() {
  for (const Node* node : order_) {
    for (const auto& [resource, totals] : node->totals) {
      if (!totals.runtimes.empty()) {
        divide_among(node->children, resource, totals.runtimes);
      } else if (const Quantity* published = find_in(node->quota->runtime, resource)) {
        divide_among(node->children, resource, under_every_rule(*published, resource));
      }
    }
  }
}

void QuotaTree::add_lines(std::vector<QuotaLine>& lines) const {
  for (const Node* node : order_) {
    const ElasticQuota& quota = *node->quota;
    for (const auto& [resource, totals] : node->totals) {
      QuotaLine& line =
          lines.emplace_back(QuotaLine{.ledger = kElasticQuotaLedger,
                                       .quota = quota.ref,
                                       .resource = resource,
                                       .parent = node->parent != nullptr ? quota.parent : "",
                                       .depth = node->depth,
                                       .min = value_in(quota.min, resource),
                                       .max = value_in(quota.max, resource),
                                       .published_used = value_in(quota.used, resource),
                                       .used = totals.used,
                                       .most_usable = most_usable(*node, resource),
                                       .has_waiting_pods = totals.waiting});
      if (!settings_.runtime_quota.is(true)) {
        continue;
      }
      const Quantity published = line.published_runtime.emplace(value_in(quota.runtime, resource));
      if (!totals.runtimes.empty()) {
        const bool is_right =
            std::ranges::count(totals.runtimes, to_steps(published, resource)) > 0;
        line.runtime = is_right ? published : from_steps(totals.runtimes.front(), resource);
      }
    }
  }
}

// Pods are set aside, least important first, until the rest fit; then those that still fit return.
std::vector<std::string> QuotaTree::evictions(const std::string& quota) const {
  const Node& node = nodes_.at(quota);
  std::vector<const PodEntry*> pods = node.bound_pods;
  std::erase_if(pods, [](const PodEntry* entry) { return !entry->second.preemptible; });
  std::ranges::sort(pods, [](const PodEntry* a, const PodEntry* b) {
    return std::tie(a->second.priority, b->second.started, a->first) <
           std::tie(b->second.priority, a->second.started, b->first);
  });
  auto totals = node.totals;
  const auto fits = [&] {
    return std::ranges::all_of(totals, [&](const auto& entry) {
      return entry.second.used <= most_usable(node, entry.first).value_or(entry.second.used);
    });
  };
  const auto move = [&](const PodEntry* entry, bool out) {
    for (const PodAmount& amount : entry->second.amounts) {
      if (Totals* held = find_in(totals, current_name_of(amount.resource.view()))) {
        held->used += out ? Quantity{} - amount.declared : amount.declared;
      }
    }
  };
  std::size_t aside = 0;
  for (; aside < pods.size() && !fits(); ++aside) {
    move(pods[aside], true);
  }
  std::vector<std::string> evicted;
  while (aside-- > 0) {
    move(pods[aside], false);
    if (!fits()) {
      move(pods[aside], true);
      evicted.push_back(pods[aside]->first);
    }
  }
  std::ranges::reverse(evicted);
  return evicted;
}

}  // namespace cpuwarden
