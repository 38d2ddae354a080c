#include "agent/node/state/pod.h"

#include <algorithm>
#include <array>

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

// One that ends in a slash is a prefix.
constexpr auto kPinningAnnotations =
    std::to_array<std::string_view>({"target.workload.openshift.io/", "cpu-shared.crio.io/",
                                     "scheduling.koordinator.sh/resource-status"});

constexpr std::string_view kQuotaAnnotation = "cpu-quota.crio.io";

constexpr auto kOtherAnnotations =
    std::to_array<std::string_view>({kEppAnnotation, "PM-altered", "cpu-freq-governor.crio.io",
                                     "cpu-c-states.crio.io", kIrqAnnotation, kQuotaAnnotation});

bool matches(std::string_view key, std::string_view pattern) {
  return pattern.ends_with('/') ? key.starts_with(pattern) : key == pattern;
}

Quantity steady_sum(const Pod& pod, Resources Container::* amounts, std::string_view resource) {
  Quantity sum;
  for (const Container& one : pod.containers) {
    if (one.role != ContainerRole::kInit) {
      sum += value_in(one.*amounts, resource);
    }
  }
  return sum;
}

// An init container runs beside the sidecars that are listed before it.
Quantity peak_sum(const Pod& pod, Resources Container::* amounts, std::string_view resource) {
  Quantity most = steady_sum(pod, amounts, resource);
  Quantity sidecars;
  for (const Container& one : pod.containers) {
    if (one.role == ContainerRole::kSidecar) {
      sidecars += value_in(one.*amounts, resource);
    } else if (one.role == ContainerRole::kInit) {
      most = std::max(most, sidecars + value_in(one.*amounts, resource));
    }
  }
  return most;
}

}  // namespace

const Container* Pod::container(std::string_view container_name) const {
  const auto found = std::ranges::find(containers, container_name, &Container::name);
  return found == containers.end() ? nullptr : &*found;
}

bool Pod::has_annotation_under(std::string_view prefix) const {
  const auto first = annotations.lower_bound(prefix);
  return first != annotations.end() && matches(first->first, prefix);
}

bool Pod::is_pinned_by_others() const {
  return kata || std::ranges::any_of(kPinningAnnotations, [&](std::string_view pattern) {
           return has_annotation_under(pattern);
         });
}

bool Pod::has_quota_from_others() const {
  return is_pinned_by_others() || annotations.contains(kQuotaAnnotation);
}

Quantity Pod::steady_request(std::string_view resource) const {
  return steady_sum(*this, &Container::requests, resource);
}

Quantity Pod::scheduled_request(std::string_view resource) const {
  const Quantity* whole_pod = find_in(pod_requests, resource);
  return whole_pod != nullptr ? *whole_pod : peak_sum(*this, &Container::requests, resource);
}

Quantity Pod::scheduled_limit(std::string_view resource) const {
  const Quantity* whole_pod = find_in(pod_limits, resource);
  return whole_pod != nullptr ? *whole_pod : peak_sum(*this, &Container::limits, resource);
}

bool is_annotation_used(std::string_view key) {
  const auto names_it = [&](std::string_view pattern) { return matches(key, pattern); };
  return std::ranges::any_of(kPinningAnnotations, names_it) ||
         std::ranges::any_of(kOtherAnnotations, names_it);
}

bool is_static_uid(std::string_view uid) { return uid.size() == 32 && is_hex(uid); }

}  // namespace cpuwarden
