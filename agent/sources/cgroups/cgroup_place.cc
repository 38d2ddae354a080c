#include "agent/sources/cgroups/cgroup_place.h"

#include <algorithm>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kIdLength = 64;
constexpr std::size_t kShortIdLength = 12;

// The systemd driver names a cgroup after all the levels above it, and turns '-' into '_' within
// each.
std::string own_component(std::string_view name) {
  if (!strip_suffix(name, ".slice")) {
    return std::string(name);
  }
  std::string component(split(name, '-').back());
  std::ranges::replace(component, '_', '-');
  return component;
}

std::string pod_uid_in(std::string_view name) {
  const std::string component = own_component(name);
  return component.starts_with("pod") ? component.substr(3) : "";
}

std::string container_id_in(std::string_view name) {
  strip_suffix(name, ".scope");
  for (const std::string_view runtime : {"cri-containerd-", "crio-", "docker-"}) {
    if (strip_prefix(name, runtime)) {
      break;
    }
  }
  return name.size() == kIdLength && is_hex(name) ? std::string(name) : "";
}

CgroupPlace place_in_pod(const std::string& uid, std::string_view name) {
  if (std::string id = container_id_in(name); !id.empty()) {
    return {CgroupRole::kContainer, {.pod_uid = uid, .container_id = std::move(id)}, 1};
  }
  return {
      name.starts_with("kata_") ? CgroupRole::kKata : CgroupRole::kInsidePod, {.pod_uid = uid}, 1};
}

CgroupPlace place_on_host(const CgroupPlace& parent, std::string_view name) {
  if (own_component(name) == "kubepods") {
    return {.role = CgroupRole::kKubepods};
  }
  // What containerd makes of "<slice>:cri-containerd:<id>" when its driver is not the kubelet's.
  if (const auto parts = split(name, ':'); parts.size() == 3 && parts[1] == "cri-containerd") {
    if (const std::string uid = pod_uid_in(parts[0]); !uid.empty()) {
      return place_in_pod(uid, parts[2]);
    }
  }
  CgroupPlace place = parent;
  std::string& unit = place.account.unit;
  if (unit.empty()) {
    unit = name.ends_with(".slice") ? "" : name;
  } else if (unit.find_first_of("./") == std::string::npos && !container_id_in(name).empty()) {
    unit.append("/").append(container_id_in(name).substr(0, kShortIdLength));  // docker/<id>
  }
  return place;
}

}  // namespace

CgroupPlace place_of_child(const CgroupPlace& parent, std::string_view name) {
  switch (parent.role) {
    case CgroupRole::kHost:
      return place_on_host(parent, name);
    case CgroupRole::kKubepods:
      if (std::string uid = pod_uid_in(name); !uid.empty()) {
        return {CgroupRole::kPod, {.pod_uid = std::move(uid)}};
      }
      return parent;
    case CgroupRole::kPod:
      return place_in_pod(parent.account.pod_uid, name);
    default:
      return {CgroupRole::kInsidePod, parent.account,
              static_cast<std::uint16_t>(parent.depth_in_pod + 1)};
  }
}

}  // namespace cpuwarden
