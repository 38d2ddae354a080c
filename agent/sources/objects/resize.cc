#include "agent/sources/objects/resize.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

// Calls `visit` with each container that has a status, and with that status.
template <typename AnyPod, typename Visit>
void visit_statuses(AnyPod& pod, Json status, Visit visit) {
  std::map<std::string_view, decltype(pod.containers.data())> by_name;
  for (auto& container : pod.containers) {
    by_name.emplace(container.name, &container);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json one : status[list].items()) {
      if (auto* container = value_in(by_name, one["name"].text())) {
        visit(*container, one);
      }
    }
  }
}

// A status need not list the resources that can't be resized.
void replace_amounts(Json listed, Resources& amounts) {
  if (auto replaced = decode_resources(listed)) {
    amounts.erase("cpu");
    amounts.erase("memory");
    replaced->merge(amounts);
    amounts = std::move(*replaced);
  }
}

bool is_true(Json condition, std::string_view type) {
  return condition["type"].text() == type && condition["status"].text() == "True";
}

}  // namespace

Pod as_enforced(Pod pod, Json status) {
  visit_statuses(pod, status, [](Container& container, Json own) {
    if (const Json resources = own["resources"]) {
      replace_amounts(resources["requests"], container.requests);
      replace_amounts(resources["limits"], container.limits);
    }
  });
  return pod;
}

Pod as_admitted(Pod pod, Json status) {
  pod = as_enforced(std::move(pod), status);
  visit_statuses(pod, status, [](Container& container, Json own) {
    if (const Json allocated = own["allocatedResources"]) {
      replace_amounts(allocated, container.requests);
    }
  });
  return pod;
}

bool is_resize_infeasible(Json status) {
  return status["resize"].text() == "Infeasible" ||
         std::ranges::any_of(status["conditions"].items(), [](Json condition) {
           return condition["type"].text() == "PodResizePending" &&
                  condition["reason"].text() == "Infeasible";
         });
}

bool is_resizing(Json status, const Pod& pod) {
  bool is_pending = !status["resize"].text().empty();
  for (const Json condition : status["conditions"].items()) {
    if (is_true(condition, "PodResizeInProgress")) {
      return true;
    }
    is_pending = is_pending || is_true(condition, "PodResizePending");
  }
  // Pod-level resources, or a status without amounts, hide what the pod was admitted with.
  bool shows_admission = pod.pod_limits.empty();
  visit_statuses(pod, status, [&](const Container& container, Json own) {
    const auto limits = decode_resources(own["resources"]["limits"]);
    shows_admission = shows_admission && own["resources"];
    is_pending = is_pending || (own["resources"] && own["state"]["running"] && limits &&
                                value_in(*limits, "cpu") != value_in(container.limits, "cpu"));
  });
  return is_pending && !(shows_admission && is_resize_infeasible(status));
}

}  // namespace cpuwarden
