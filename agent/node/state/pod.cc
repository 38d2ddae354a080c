#include "agent/node/state/pod.h"

#include <algorithm>
#include <array>

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

bool is_at_or_below(std::string_view key, std::string_view parent) {
  return strip_prefix(key, parent) && (key.empty() || key.starts_with('/'));
}

// An init container runs beside the sidecars that are listed before it. An amount for the whole pod
// replaces the sum.
Resources peak_sums(const Pod& pod, Resources Container::* amounts, const Resources& whole_pod) {
  Resources steady;
  Resources sidecars;
  Resources peaks;
  for (const Container& one : pod.containers) {
    for (const auto& [resource, amount] : one.*amounts) {
      if (one.role == ContainerRole::kInit) {
        peaks[resource] = std::max(peaks[resource], value_in(sidecars, resource) + amount);
      } else {
        steady[resource] += amount;
      }
      if (one.role == ContainerRole::kSidecar) {
        sidecars[resource] += amount;
      }
    }
  }
  for (const auto& [resource, peak] : peaks) {
    steady[resource] = std::max(steady[resource], peak);
  }
  for (const auto& [resource, amount] : whole_pod) {
    steady[resource] = amount;
  }
  return steady;
}

}  // namespace

const Container* Pod::container(std::string_view container_name) const {
  const auto found = std::ranges::find(containers, container_name, &Container::name);
  return found == containers.end() ? nullptr : &*found;
}

std::map<std::string_view, const Container*> Pod::containers_by_name() const {
  std::map<std::string_view, const Container*> by_name;
  for (const Container& one : containers) {
    by_name.emplace(one.name, &one);
  }
  return by_name;
}

bool Pod::has_annotation_under(std::string_view parent) const {
  return std::ranges::any_of(
      annotations, [&](const auto& entry) { return is_at_or_below(entry.first, parent); });
}

std::string Pod::crio_annotation(std::string_view key, std::string_view container_name) const {
  if (annotations.empty()) {
    return {};
  }
  const std::string* own = find_in(annotations, fmt::format("{}/{}", key, container_name));
  return own != nullptr ? *own : value_in(annotations, key);
}

bool Pod::is_best_effort() const {
  const Resources requests = scheduled_requests();
  return value_in(requests, "cpu").is_zero() && value_in(requests, "memory").is_zero();
}

Quantity Pod::steady_request(std::string_view resource) const {
  Quantity sum;
  for (const Container& one : containers) {
    sum += one.role != ContainerRole::kInit ? value_in(one.requests, resource) : Quantity{};
  }
  return sum;
}

Resources Pod::scheduled_requests() const {
  return peak_sums(*this, &Container::requests, pod_requests);
}

Resources Pod::scheduled_limits() const { return peak_sums(*this, &Container::limits, pod_limits); }

bool is_annotation_used(std::string_view key) {
  return std::ranges::any_of(kUsedAnnotations,
                             [&](std::string_view used) { return is_at_or_below(key, used); });
}

bool is_nri_switch_on(const StringMap& annotations, std::string_view key,
                      std::string_view container) {
  if (annotations.empty()) {
    return false;
  }
  for (const std::string& scoped : {fmt::format("{}/container.{}", key, container),
                                    fmt::format("{}/pod", key), std::string(key)}) {
    if (const std::string* value = find_in(annotations, scoped)) {
      return *value == "true";
    }
  }
  return false;
}

std::string without_generated_suffixes(std::string_view name) {
  // Random suffixes and hashes have no vowels, so few words look like one.
  constexpr std::string_view kGenerated = "bcdfghjklmnpqrstvwxz2456789";
  const auto strip = [&](std::string_view letters, std::size_t least, std::size_t most) {
    const std::size_t dash = name.find_last_not_of(letters);
    const std::size_t size = name.size() - dash - 1;
    const bool has_it = dash != std::string_view::npos && dash > 0 && name[dash] == '-' &&
                        size >= least && size <= most;
    name = has_it ? name.substr(0, dash) : name;
    return has_it;
  };
  strip(kGenerated, 5, 5);
  if (!strip(kGenerated, 6, 10)) {
    strip("0123456789", 8, 10);  // a CronJob's minute
  }
  return std::string(name);
}

bool is_static_uid(std::string_view uid) { return uid.size() == 32 && is_hex(uid); }

}  // namespace cpuwarden
