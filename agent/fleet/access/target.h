// Whom the plugin asks, and why it may get no answer.
#pragma once

#include <array>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "agent/base/quantity.h"

namespace cpuwarden {

enum class AgentState : std::uint8_t {
  kMissing,    // no pod on the node
  kAmbiguous,  // pods in several namespaces
  kDown,
  kStarting,
  kStuck,  // the agent answers, from an audit that is too old
  kSlow,
  kForbidden,
  kLoopback,  // the API server can't reach the agent's port
  kOlder,
  kNewer,
  kInvalid,  // what answers is no agent
};

inline std::string_view name_of(AgentState state) {
  return std::to_array<std::string_view>({"missing", "ambiguous", "down", "starting", "stuck",
                                          "slow", "forbidden", "loopback", "older", "newer",
                                          "invalid"})
      .at(std::to_underlying(state));
}

struct Unreachable {
  AgentState state = AgentState::kMissing;
  std::string cause;  // with the remedy
};

template <typename T>
using Reached = std::expected<T, Unreachable>;

inline std::unexpected<Unreachable> not_reached(AgentState state, std::string cause) {
  return std::unexpected(Unreachable{state, std::move(cause)});
}

struct AgentPod {
  std::string ns;
  std::string name;
  std::string port;
  std::string version;  // from the pod's label
  bool serves_tls = false;
  std::string reader;  // the service account whose token the agent wants, if any

  [[nodiscard]] std::string str() const { return ns + "/" + name; }
};

// No node can have this name.
inline constexpr std::string_view kClusterTarget = "(cluster)";

// A node and its agent, or the cluster and its auditor.
struct FleetTarget {
  std::string name;
  Reached<AgentPod> agent;
  bool is_not_ready = false;
  Resources allocatable;

  [[nodiscard]] bool is_cluster() const { return name == kClusterTarget; }
};

}  // namespace cpuwarden
