#include "agent/fleet/access/directory.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/fleet/access/agent_pods.h"
#include "agent/fleet/access/api_client.h"
#include "agent/kube/queries.h"

namespace cpuwarden {
namespace {

constexpr const char* kAgentLabel = "app.kubernetes.io/name=cpuwarden";
constexpr const char* kUsualNamespace = "cpuwarden";

using CandidatesByTarget = std::map<std::string, std::vector<AgentCandidate>>;
using TargetsByName = std::map<std::string, FleetTarget>;

Collection core_collection(const std::string& resource, const std::string& ns = "") {
  return {.type = {.version = "v1", .resource = resource}, .ns = ns};
}

// Until a DaemonSet's pod is scheduled, only its affinity names its node.
std::string node_of_agent(Json spec) {
  const Json required =
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  for (const Json term : required["nodeSelectorTerms"].items()) {
    for (const Json field : term["matchFields"].items()) {
      if (!spec["nodeName"] && field["values"].items().size() == 1) {
        return field["values"].items().front().text();
      }
    }
  }
  return spec["nodeName"].text();
}

Result<CandidatesByTarget> list_agents_in(Api& api, const std::string& ns,
                                          const FleetSelection& selection) {
  Collection pods = core_collection("pods", ns);
  pods.label_selector = kAgentLabel;
  if (selection.nodes.size() == 1) {
    pods.field_selector = "spec.nodeName=" + *selection.nodes.begin();
  }
  CandidatesByTarget found;
  const Status listed = list_all(api, pods, [&](Json pod) {
    const std::string component = pod["metadata"]["labels"]["app.kubernetes.io/component"].text();
    if (component == "cluster") {
      found[std::string(kClusterTarget)].push_back(decode_agent_pod(pod));
    } else if (const std::string node = node_of_agent(pod["spec"]);
               component == "agent" && !node.empty()) {
      found[node].push_back(decode_agent_pod(pod));
    }
    return Status{};
  });
  return listed ? Result<CandidatesByTarget>(std::move(found)) : propagate(listed);
}

Result<CandidatesByTarget> list_agents(Api& api, const FleetSelection& selection) {
  auto found = list_agents_in(api, selection.agent_namespace, selection);
  if (found || found.error().code != kHttpForbidden) {
    return found;
  }
  for (const std::string& ns : {selection.context_namespace, std::string(kUsualNamespace)}) {
    if (selection.agent_namespace.empty() && !ns.empty()) {
      if (auto there = list_agents_in(api, ns, selection); there && !there->empty()) {
        return there;
      }
    }
  }
  return fail(
      "{}. Name the agents' namespace with --agent-namespace, or ask for the chart's "
      "reader role",
      found.error().message);
}

FleetTarget decode_target(Json node) {
  FleetTarget target{.name = node["metadata"]["name"].text()};
  for (const Json condition : node["status"]["conditions"].items()) {
    if (condition["type"].text() == "Ready") {
      target.is_not_ready = condition["status"].text() != "True";
    }
  }
  for (const auto& [resource, amount] : node["status"]["allocatable"].members()) {
    target.allocatable.emplace(resource, Quantity::parse(amount.text()).value_or(Quantity{}));
  }
  return target;
}

Result<TargetsByName> list_nodes(Api& api, const FleetSelection& selection) {
  Collection collection = core_collection("nodes");
  collection.label_selector = selection.label_selector;
  if (selection.nodes.size() == 1) {
    collection.field_selector = "metadata.name=" + *selection.nodes.begin();
  }
  TargetsByName nodes;
  const Status listed = list_all(api, collection, [&](Json node) {
    const FleetTarget target = decode_target(node);
    const bool is_windows = node["metadata"]["labels"]["kubernetes.io/os"].text() == "windows";
    if (selection.nodes.empty() ? !is_windows : selection.nodes.contains(target.name)) {
      nodes[target.name] = target;
    }
    return Status{};
  });
  if (!listed) {
    return propagate(listed);
  }
  for (const std::string& name : selection.nodes) {
    if (!nodes.contains(name)) {
      return fail("there is no node {}; see `kubectl get nodes`", excerpt(name));
    }
  }
  return nodes;
}

TargetsByName nodes_without_a_list(const FleetSelection& selection,
                                   const CandidatesByTarget& agents) {
  TargetsByName nodes;
  for (const std::string& name : selection.nodes) {
    nodes[name] = {.name = name};
  }
  for (const auto& [name, candidates] : agents) {
    if (selection.nodes.empty() && name != kClusterTarget) {
      nodes[name] = {.name = name};
    }
  }
  return nodes;
}

}  // namespace

Result<FleetDirectory> find_agents(Api& api, const FleetSelection& selection) {
  const auto agents = list_agents(api, selection);
  if (!agents) {
    return fail("cannot list the agents' pods: {}", agents.error().message);
  }
  if (agents->empty() && selection.nodes.size() != 1) {
    return fail("no pod in {} has the label {}. {}",
                selection.agent_namespace.empty() ? "any namespace"
                                                  : "namespace " + selection.agent_namespace,
                kAgentLabel,
                selection.agent_namespace.empty()
                    ? "Install the chart, or choose another --context"
                    : "Here the namespace is the agents'; leave it out to search all");
  }
  FleetDirectory directory;
  auto nodes = list_nodes(api, selection);
  if (!nodes && nodes.error().code == kHttpForbidden && selection.label_selector.empty()) {
    nodes = nodes_without_a_list(selection, *agents);
    directory.has_every_node = !selection.nodes.empty();
  }
  if (!nodes) {
    return nodes.error().code == 0 ? propagate(nodes)
                                   : fail("cannot list the nodes: {}", nodes.error().message);
  }
  if (nodes->empty() && !selection.label_selector.empty()) {
    return fail("no node matches {}; see `kubectl get nodes --show-labels`",
                excerpt(selection.label_selector));
  }
  for (auto& [name, target] : *nodes) {
    target.agent = choose_agent(value_in(*agents, name));
    directory.nodes.push_back(std::move(target));
  }
  if (const auto* auditors = find_in(*agents, std::string(kClusterTarget))) {
    directory.cluster = {.name = std::string(kClusterTarget), .agent = choose_agent(*auditors)};
  }
  return directory;
}

Result<std::string> object_name(std::string_view typed, std::string_view kind) {
  std::string_view name = typed;
  strip_prefix(name, fmt::format("{}/", kind));
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string_view::npos) {
    return fail("{} is not a {}'s name, which has only a-z, 0-9, - and .", excerpt(typed), kind);
  }
  return std::string(name);
}

Result<ScheduledPod> find_scheduled_pod(Api& api, const PodName& name) {
  Collection pods = core_collection("pods", name.ns);
  pods.field_selector = "metadata.name=" + name.name;
  std::vector<ScheduledPod> found;
  std::vector<std::string> namespaces;
  const Status listed = list_all(api, pods, [&](Json pod) {
    if (pod["metadata"]["name"].text() == name.name) {
      namespaces.push_back(pod["metadata"]["namespace"].text());
      found.push_back({{namespaces.back(), name.name}, pod["spec"]["nodeName"].text()});
    }
    return Status{};
  });
  if (!listed) {
    return fail("cannot find pod {}: {}", name.str(), listed.error().message);
  }
  if (found.empty()) {
    return fail("there is no pod {} in {}. For one that was deleted, pass its --node", name.name,
                name.ns.empty() ? "any namespace"
                                : fmt::format("namespace {}; pass -n, or -A for all", name.ns));
  }
  if (found.size() > 1) {
    return fail("there is a pod {} in each of {}; choose with -n", name.name,
                join(namespaces, ", "));
  }
  if (found.front().node.empty()) {
    return fail("pod {} is on no node yet; `kubectl cpuwarden fit -f` tells where it would fit",
                found.front().name.str());
  }
  return found.front();
}

std::vector<std::string> object_names(Api& api, const std::string& kind, const std::string& ns) {
  std::vector<std::string> names;
  std::ignore = list_all(api, core_collection(kind, kind == "pods" ? ns : ""), [&](Json object) {
    names.push_back(object["metadata"]["name"].text());
    return Status{};
  });
  return names;
}

}  // namespace cpuwarden
