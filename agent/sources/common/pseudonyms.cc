#include "agent/sources/common/pseudonyms.h"

#include <fmt/core.h>

#include <array>
#include <set>
#include <utility>

#include "agent/node/state/cni.h"
#include "agent/node/state/devices.h"

namespace cpuwarden {
namespace {

constexpr auto kPrefixes = std::to_array<std::string_view>(
    {"node", "namespace", "pod", "container", "cgroup", "network", "if", "profile", "workload",
     "example.com/resource", "device", "claim", "process"});

bool is_well_known(NameOf kind, std::string_view name) {
  static const std::set<std::pair<NameOf, std::string_view>> kNames = {
      {NameOf::kNamespace, "kube-system"}, {NameOf::kNamespace, "koordinator-system"},
      {NameOf::kCgroup, "container"},      {NameOf::kCgroup, "init.scope"},
      {NameOf::kCgroup, "system.slice"},   {NameOf::kCgroup, "user.slice"},
      {NameOf::kNetwork, "podman"},        {NameOf::kInterface, "eth0"}};
  // Only the resources that Kubernetes defines have no domain, or its own.
  return kNames.contains({kind, name}) ||
         (kind == NameOf::kInterface && is_multus_interface(name)) ||
         (kind == NameOf::kResource &&
          (!name.contains('/') || name.starts_with("kubernetes.io/"))) ||
         (kind == NameOf::kDevice && is_pci_address(name));
}

}  // namespace

std::string Pseudonyms::of(NameOf kind, std::string_view name) {
  if (!on_ || name.empty() || is_well_known(kind, name)) {
    return std::string(name);
  }
  auto& numbers = numbers_[kind];
  const std::size_t number =
      numbers.try_emplace(std::string(name), numbers.size() + 1).first->second;
  return fmt::format("{}-{}", kPrefixes.at(std::to_underlying(kind)), number);
}

}  // namespace cpuwarden
