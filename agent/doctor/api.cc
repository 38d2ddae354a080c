#include "agent/base/text.h"
#include "agent/doctor/doctor.h"
#include "agent/kube/queries.h"
#include "agent/sources/objects/collections.h"

namespace cpuwarden {
namespace {

using enum Prerequisite::State;
using Rights = std::vector<Right>;

const ObjectType kEventType{
    .group = "events.k8s.io", .version = "v1", .kind = "Event", .resource = "events"};

Rights rights_to_read(std::vector<Collection> collections, const std::string& node) {
  collections.insert(collections.begin(), {Collection::named(kNodeType, node), pods_on(node)});
  Rights rights;
  for (const Collection& collection : collections) {
    std::string_view name = collection.field_selector;
    const bool is_one = strip_prefix(name, "metadata.name=");
    for (const char* verb : {"list", "watch"}) {
      rights.push_back({verb, collection.type, "", std::string(is_one ? name : "")});
    }
  }
  return rights;
}

Rights rights_to_repair(const std::vector<Collection>& power, const std::string& node) {
  Rights rights;
  for (const Collection& collection : power) {
    if (collection.type.kind == "PowerWorkload") {
      rights.insert(rights.end(), {{"get", collection.type}, {"patch", collection.type}});
      if (collection.type.group == "power.openshift.io") {
        // This dialect keeps its CPUs in the status.
        rights.push_back({"patch", collection.type, "status"});
      }
    }
  }
  if (!rights.empty()) {
    rights.push_back({"get", kNodeType, "", node});
  }
  return rights;
}

// Asks the API server for each right. `if_denied` is returned, with its detail filled in, if one is
// missing.
Prerequisite review(Api& api, const Rights& rights, Prerequisite if_denied) {
  std::set<std::string> resources;
  std::vector<std::string> denied;
  for (const Right& right : rights) {
    const auto allowed = has_right(api, right);
    if (!allowed) {
      return {if_denied.name, kLimited, "not known: " + allowed.error().message,
              "Ask with `kubectl auth can-i --list`, as the agent's account."};
    }
    resources.insert(right.type.resource);
    if (!*allowed) {
      denied.push_back(right.str());
    }
  }
  if (denied.empty()) {
    return {if_denied.name, kOk, "granted on " + join(resources, ", ")};
  }
  if_denied.detail = "may not " + join(denied, ", ");
  return if_denied;
}

Prerequisite without_api(const AgentOptions& options) {
  if (!options.object_files.empty()) {
    return {"api", kUnused, "--objects stands in for it"};
  }
  return {"api", options.corrects(kWorkloadAction) ? kFailed : kLimited,
          "there is no kubeconfig and no service account",
          "Pass --kubeconfig. In a pod, mount the service account's token."};
}

}  // namespace

Prerequisites examine_api(const AgentOptions& options, Api* api, const std::string& node) {
  if (api == nullptr) {
    return {without_api(options)};
  }
  const auto power = installed_power_collections(*api, node);
  if (!power) {
    return {{"api", kFailed, power.error().message,
             power.error().code == 0
                 ? "Check the server's address and CA, and that no NetworkPolicy or proxy is in "
                   "the way."
                 : "Check the credentials, and the API server's health."}};
  }
  Prerequisites prerequisites = {
      {"api", kOk, "the server answers"},
      review(*api, rights_to_read(*power, node),
             {"api_read", kFailed, "", "Grant that in the agent's ClusterRole."})};
  prerequisites.push_back(
      options.post_events ? review(*api, {{"create", kEventType}},
                                   {"api_events", kLimited, "",
                                    "Grant that in the agent's ClusterRole, or pass --events off."})
                          : Prerequisite{"api_events", kUnused, "turned off by --events off"});
  if (options.web.auth == WebAuth::kKubernetes) {
    prerequisites.push_back(
        review(*api,
               {{"create", {.group = "authentication.k8s.io", .resource = "tokenreviews"}},
                {"create", {.group = "authorization.k8s.io", .resource = "subjectaccessreviews"}}},
               {"api_review", kFailed, "",
                "Grant that in the agent's ClusterRole, or change --web.auth."}));
  }
  const Rights to_repair = rights_to_repair(*power, node);
  if (!options.corrects(kWorkloadAction) || options.dry_run) {
    prerequisites.push_back({"api_repair", kUnused, "only for --correct power-workloads"});
  } else if (to_repair.empty()) {
    prerequisites.push_back(
        {"api_repair", kUnused, "no power manager with workloads is installed"});
  } else {
    prerequisites.push_back(
        review(*api, to_repair,
               {"api_repair", kFailed, "",
                "Grant that in a ClusterRole, or drop --correct power-workloads."}));
  }
  return prerequisites;
}

}  // namespace cpuwarden
