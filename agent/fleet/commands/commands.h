// The table of the plugin's commands. Each returns its exit status.
#pragma once

#include "agent/fleet/commands/session.h"

namespace cpuwarden {

Result<int> fleet_status(FleetSession& session);
Result<int> fleet_findings(FleetSession& session);
Result<int> fleet_preflight(FleetSession& session);
Result<int> fleet_doctor(FleetSession& session);
Result<int> fleet_fit(FleetSession& session);

Result<int> fleet_explain(FleetSession& session);
Result<int> fleet_stalls(FleetSession& session);
Result<int> fleet_waits(FleetSession& session);
Result<int> fleet_sizing(FleetSession& session);
Result<int> fleet_top(FleetSession& session);
Result<int> fleet_history(FleetSession& session);
Result<int> fleet_isolation(FleetSession& session);

// What a flag or a command takes.
enum class ValueKind : std::uint8_t {
  kNone,
  kText,
  kFile,
  kContext,
  kNamespace,
  kNode,
  kPod,
  kPodOrNone
};

struct FleetCommand {
  std::string_view name;
  ValueKind operand;
  std::string_view flags;  // beside the common ones; separated by spaces
  std::string_view summary;
  std::string_view details;
  Result<int> (*run)(FleetSession& session);
};

inline const std::vector<FleetCommand>& fleet_commands() {
  using enum ValueKind;
  static const std::vector<FleetCommand> kCommands = {
      {"status", kNone, "fail-on node selector parallel",
       "One row a node, and then the cluster's own findings", "Exits like findings.", fleet_status},
      {"findings", kNone, "fail-on node selector parallel",
       "All open findings, the nodes' and the cluster's",
       "Exits 1 for a finding, else 2 if a source is blind or an agent unreachable.",
       fleet_findings},
      {"preflight", kNone, "target config node selector parallel",
       "Would each node's kubelet start again, and keep its pods?",
       "Exits 1 if any is unsafe, else 2 if any is unknown or unreachable.", fleet_preflight},
      {"doctor", kNone, "node selector parallel", "Does each agent have what it needs?",
       "Exits 1 if any has failed, else 2 if any is unreachable. -o wide lists every need.",
       fleet_doctor},
      {"fit", kNone, "cpus memory hugepages-2Mi hugepages-1Gi filename node selector parallel",
       "Which nodes would admit a pinned pod, and why would the others not?",
       "Exits 0 if some node would, else 2 if any is unknown or unreachable, else 1.", fleet_fit},
      {"explain", kPod, "at node", "Why may this pod jitter?",
       "POD is NAME, pod/NAME or NAMESPACE/NAME. For a deleted pod, pass --at and --node.",
       fleet_explain},
      {"stalls", kPodOrNone, "since until min node selector parallel",
       "What stalled this pod's pinned CPUs, or any pod's?",
       "Without POD it asks every node, and exits 2 if one is unreachable or records no stalls.\n"
       "A TIME is RFC 3339, the latest local HH:MM[:SS], or a duration ago such as 2h.",
       fleet_stalls},
      {"waits", kPodOrNone, "since until node selector parallel",
       "Who made this pod, or any pod, wait for a CPU?",
       "Without POD it asks every node, and exits 2 if one is unreachable or records no waits.",
       fleet_waits},
      {"sizing", kPodOrNone, "limit throttled since until node selector parallel",
       "What CPU request and limit does this pod, or each workload, need?",
       "Without POD it merges the replicas in the namespace, or with -A in all. It changes "
       "nothing,\n"
       "and exits 2 if a node is unreachable or records no demand.",
       fleet_sizing},
      {"top", kNode, "once", "Who owns and who uses each CPU of a node, live",
       "Press q to leave. Into a pipe it prints one frame, and with -o json the CPUs.", fleet_top},
      {"history", kNode, "since until", "What happened on a node, in order",
       "A TIME is RFC 3339, the latest local HH:MM[:SS], or a duration ago such as 2h.",
       fleet_history},
      {"isolation", kNode, "", "A node's tuning, held against its pinned CPUs",
       "Exits 1 for a gap on a CPU that is meant to be isolated, else 2 if it can't be told.",
       fleet_isolation},
  };
  return kCommands;
}

}  // namespace cpuwarden
