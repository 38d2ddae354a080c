#include "agent/cluster/state/device_claims.h"

#include <algorithm>
#include <set>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

std::string_view extended_resource_of(std::string_view key) {
  return strip_prefix(key, "requests.") && key.contains('/') ? key : "";
}

std::set<std::string_view> classes_charged_to(std::string_view key, const ClusterObjects& objects) {
  if (const std::string_view name = class_counted_by(key); !name.empty()) {
    return {name};
  }
  std::set<std::string_view> classes;
  const std::string_view resource = extended_resource_of(key);
  for (const auto& [class_key, extended] : objects.device_classes) {
    if (!extended.empty() && extended == resource) {
      classes.insert(std::string_view(class_key).substr(1));
    }
  }
  return classes;
}

template <typename Predicate>
bool has_key(const ClusterObjects& objects, Predicate matches) {
  return std::ranges::any_of(objects.resource_quotas, [&](const auto& entry) {
    return std::ranges::any_of(std::views::keys(entry.second.used), matches);
  });
}

}  // namespace

std::string_view class_counted_by(std::string_view key) {
  return strip_suffix(key, ".deviceclass.resource.k8s.io/devices") ? key : "";
}

bool may_charge_claims(const ClusterObjects& objects) {
  return has_key(objects, [](std::string_view key) {
    return !class_counted_by(key).empty() || !extended_resource_of(key).empty();
  });
}

bool charges_claims(const ClusterObjects& objects) {
  return has_key(objects,
                 [&](std::string_view key) { return !classes_charged_to(key, objects).empty(); });
}

Quantity charge_of_claims(const ClusterObjects& objects, const std::string& ns,
                          std::string_view key) {
  const std::set<std::string_view> classes = classes_charged_to(key, objects);
  Quantity total;
  if (classes.empty()) {
    return total;
  }
  for (const auto& [name, claim] : entries_under(objects.device_claims, ns + "/")) {
    Quantity own;
    for (const auto& [device_class, count] : claim.devices) {
      own += Quantity::from_units(classes.contains(device_class.view()) ? count : 0);
    }
    // The scheduler makes a claim for a pod's extended resources, which the pod pays for already.
    if (const ClusterPod* pod = find_in(objects.pods, claim.made_for);
        pod != nullptr && pod->phase != PodPhase::kFinished) {
      own -= std::min(own, pod->requests_of(extended_resource_of(key)).resized);
    }
    total += own;
  }
  return total;
}

}  // namespace cpuwarden
