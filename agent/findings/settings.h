// What the operator declared.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/known.h"
#include "agent/base/time.h"
#include "agent/findings/remedy.h"

namespace cpuwarden {

// `default` and numbers read back as something else, so they can't be compared with sysfs.
inline constexpr auto kEppNames = std::to_array<std::string_view>(
    {"performance", "balance_performance", "balance_power", "power"});

inline bool is_epp_name(std::string_view text) {
  return std::ranges::find(kEppNames, text) != kEppNames.end();
}

// A pool whose value is empty is left alone.
struct EppPolicy {
  std::string exclusive;
  std::string shared;
  std::string reserved;
  std::set<std::string> annotation_namespaces;

  [[nodiscard]] bool declared() const {
    return !exclusive.empty() || !shared.empty() || !reserved.empty();
  }
};

// Settings of koord-scheduler. Those that no flag gives are inferred from its quotas, if they show
// them.
struct KoordinatorSettings {
  Known<bool> runtime_quota;
  Known<bool> min_quota_scale;
  Known<bool> guarantee_usage;
};

// How a user runs this very agent's commands, for the remedies that take one.
struct Installation {
  std::vector<std::string> program = {"cpuwarden"};
  std::vector<std::string> fix_flags;
  std::vector<std::string> revert_flags;
  bool is_in_a_pod = false;
  bool may_write_cgroups = true;  // a pod has only the rights that its chart gave it
  bool may_write_addresses = true;

  [[nodiscard]] Reader reader() const {
    return is_in_a_pod ? Reader::kAtKubectl : Reader::kOnTheNode;
  }
};

struct Settings {
  Installation installation;
  Duration grace = 30s;  // zero ends every wait
  bool replay = false;   // a copy of a node: it won't change, so waiting tells nothing
  EppPolicy epp;
  KoordinatorSettings koordinator;
  // Only there does a pod with koordlet's label show that Koordinator is installed.
  std::set<std::string> koordlet_namespaces = {"koordinator-system", "kube-system"};
  double intrusion_share = 0.01;
  Duration intrusion_stay = 5ms;
  std::optional<Duration> stall_budget;  // for the pinned pods that declare none

  [[nodiscard]] bool waits() const { return grace > Duration::zero() && !replay; }
};

}  // namespace cpuwarden
