#pragma once

#include <string>
#include <vector>

#include "agent/findings/finding.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden::test {

inline constexpr Bytes kMi = Bytes{1} << 20U;

// A Snapshot to arrange by hand: the node of NodeFiles, with every source in order and no grace.
struct Scene : Snapshot {
  Scene();

  // Sets one of the kubelet's settings, as its flag is written: now and for its next start.
  Scene& configure(const std::string& name, const std::string& value);
  // The same, for the next start only.
  Scene& stage(const std::string& name, const std::string& value);
  // Makes the setting unknown, now and for the next start.
  Scene& hide(const std::string& name);
  // In the ledger only.
  Scene& assign(const std::string& pod, std::string_view list,
                const std::string& container = "app");
  // A named container with tasks, confined to these CPUs.
  Scene& start(const std::string& pod, std::string_view list, const std::string& container = "app");
  Scene& pin(const std::string& pod, std::string_view list, const std::string& container = "app");
  Scene& set_epp(std::string_view list, const std::string& value);
  // Puts the Node and a running Guaranteed pod in the API. Its container `app` asks for whole CPUs.
  Pod& bind(const std::string& pod, int cpus = 1, const std::string& profile = "");
  // Profiles `fast` and `calm`, the shared workload with CPU 0 reserved, and these CPUs as `fast`.
  Scene& manage(std::string_view listed);
  // Puts the Static memory policy in force, on two nodes of 4Gi with 64Mi of 2Mi pages each.
  Scene& manage_memory();
  // Books a block as the kubelet would, filling its nodes in order.
  Scene& grant(const std::string& pod, std::string_view nodes, Bytes size,
               const std::string& resource = "memory");
  ContainerDetails& details(const std::string& pod, const std::string& container = "app");
  CgroupDetails& pod_details(const std::string& pod);
  // Derives now, and again after the time has passed.
  Scene& pass(Duration time);

  // Through the check list, so that skipping applies.
  std::vector<Finding> check(const std::string& kind);
  // The only finding of the kind. Throws if there are more, or none.
  Finding one(const std::string& kind);
  bool skips(const std::string& kind);
};

}  // namespace cpuwarden::test
