// The settings that a kubelet refuses whatever its checkpoints hold.
#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/findings/finding.h"
#include "agent/node/checks/restart.h"
#include "agent/node/derive/admission/cpu_packing.h"

namespace cpuwarden {
namespace {

constexpr int kNever = 1000;
constexpr int kUsualMostNumaNodes = 8;
constexpr int kFirstWithoutCgroupV1 = 35;

// Each number is a minor version.
struct PolicyOption {
  std::string_view name;
  int alpha;
  int beta = kNever;
  int stable = kNever;
};

constexpr auto kCpuOptions =
    std::to_array<PolicyOption>({{"full-pcpus-only", 22, 23, 33},
                                 {"distribute-cpus-across-numa", 23, 33},
                                 {"align-by-socket", 25},
                                 {"distribute-cpus-across-cores", 31},
                                 {"strict-cpu-reservation", 32, 33, 35},
                                 {"prefer-align-cpus-by-uncorecache", 32, 34, 36}});
constexpr auto kTopologyOptions = std::to_array<PolicyOption>(
    {{"prefer-closest-numa-nodes", 26, 28, 32}, {"max-allowable-numa-nodes", 31, 31, 35}});

constexpr auto kExclusiveOptions = std::to_array<std::pair<const char*, const char*>>(
    {{"distribute-cpus-across-cores", "full-pcpus-only"},
     {"distribute-cpus-across-cores", "distribute-cpus-across-numa"},
     {"distribute-cpus-across-cores", "prefer-align-cpus-by-uncorecache"},
     {"distribute-cpus-across-numa", "prefer-align-cpus-by-uncorecache"}});

struct FeatureGate {
  std::string_view name;
  int first;
  int last_seen;  // later releases may have dropped it
  int locked_on = kNever;
  int dropped = kNever;
};

constexpr auto kFeatureGates = std::to_array<FeatureGate>({
    {"CPUManager", 8, 32, 26, 33},
    {"CPUManagerPolicyAlphaOptions", 23, kNewestKnownMinor},
    {"CPUManagerPolicyBetaOptions", 23, kNewestKnownMinor},
    {"CPUManagerPolicyOptions", 22, 34, 33},
    {"DisableCPUQuotaWithExclusiveCPUs", 33, 34},
    {"MemoryManager", 21, 34, 32},
    {"PodLevelResourceManagers", 36, kNewestKnownMinor},
    {"RotateKubeletServerCertificate", 7, 34},
    {"TopologyManager", 16, 28, 27, 29},
    {"TopologyManagerPolicyAlphaOptions", 26, 34},
    {"TopologyManagerPolicyBetaOptions", 26, 34},
    {"TopologyManagerPolicyOptions", 26, 34},
});

// What one release makes of one config, as far as that is known.
class ConfigJudge {
 public:
  ConfigJudge(const KubeletConfig& config, int minor, const CpuState& state,
              const MemoryState& memory_state)
      : config_(config),
        minor_(minor),
        state_(state),
        numa_nodes_(memory_state.numa_memory.size()),
        gates_(config.gates.value_or({})) {}

  std::set<std::string> refusals() && {
    judge_choice("cpuManagerPolicy", config_.cpu_policy, {"none", "static"});
    judge_choice("memoryManagerPolicy", config_.memory_policy, {"None", "Static"});
    judge_choice("topologyManagerPolicy", config_.topology_policy,
                 {"none", "best-effort", "restricted", "single-numa-node"});
    judge_choice("topologyManagerScope", config_.topology_scope, {"container", "pod"});
    judge_cpu_options();
    judge_topology();
    judge_reservations();
    judge_gates();
    judge_gate_of_options("CPUManagerPolicyOptions", config_.cpu_option_values);
    judge_gate_of_options("TopologyManagerPolicyOptions", config_.topology_option_values);
    if (!config_.unquoted.value_or("").empty()) {
      refuse("{} in {} needs quotes, since the kubelet takes only text there",
             config_.unquoted.value(), config_.unquoted.note());
    }
    if (state_.host.has_cgroup_v1 && minor_ >= 31 && config_.fails_on_cgroup_v1.is_known() &&
        config_.fails_on_cgroup_v1.value().value_or(minor_ >= kFirstWithoutCgroupV1)) {
      refuse("the node has cgroup v1, and failCgroupV1 is on, as it is by default from 1.{}",
             kFirstWithoutCgroupV1);
    }
    return std::move(refusals_);
  }

 private:
  template <typename... Arguments>
  void refuse(fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
    refusals_.insert(fmt::format(reason, std::forward<Arguments>(arguments)...));
  }

  [[nodiscard]] bool is_known_off(const std::string& gate, bool is_on_by_default) const {
    const bool* set = find_in(gates_, gate);
    const bool* all = find_in(gates_, is_on_by_default ? "AllBeta" : "AllAlpha");
    set = set != nullptr ? set : all;
    return config_.gates.is_known() && !(set != nullptr ? *set : is_on_by_default);
  }

  void judge_choice(std::string_view name, const Known<std::string>& setting,
                    std::initializer_list<std::string_view> choices) {
    if (setting.is_known() && std::ranges::count(choices, setting.value()) == 0) {
      refuse("{} is {}, and must be one of {}", name, excerpt(setting.value()),
             join(choices, ", "));
    }
  }

  // An option must be available even if it is off.
  void judge_options(const StringMap& given, std::span<const PolicyOption> known,
                     const std::string& manager) {
    static const std::set<std::string_view> kBooleans = {"1", "t", "T", "true",  "True",  "TRUE",
                                                         "0", "f", "F", "false", "False", "FALSE"};
    for (const auto& [name, value] : given) {
      const auto option = std::ranges::find(known, name, &PolicyOption::name);
      if (option == known.end()) {
        refuse("the {} has no policy option {}", manager, excerpt(name));
      } else if (minor_ < option->alpha) {
        refuse("the policy option {} came only with 1.{}", name, option->alpha);
      } else if (const bool is_beta = minor_ >= option->beta;
                 minor_ < option->stable &&
                 is_known_off(fmt::format("{}Policy{}Options", manager, is_beta ? "Beta" : "Alpha"),
                              is_beta)) {
        refuse("the policy option {} needs the gate {}Policy{}Options", name, manager,
               is_beta ? "Beta" : "Alpha");
      } else if (name == "max-allowable-numa-nodes" ? parse_number<int>(value) < kUsualMostNumaNodes
                                                    : !kBooleans.contains(value)) {
        refuse("the policy option {} can't be {}", name, excerpt(value));
      }
    }
  }

  void judge_cpu_options() {
    const StringMap given = config_.cpu_option_values.value_or({});
    if (config_.cpu_policy.is("none") && !given.empty()) {
      refuse("the CPU policy none takes no cpuManagerPolicyOptions");
    }
    if (!config_.cpu_policy.is("static")) {
      return;
    }
    judge_options(given, kCpuOptions, "CPUManager");
    const std::set<std::string> on = config_.cpu_options.value_or({});
    for (const auto& [one, other] : kExclusiveOptions) {
      if (on.contains(one) && on.contains(other)) {
        refuse("the policy options {} and {} exclude each other", one, other);
      }
    }
    if (on.contains("align-by-socket") && config_.topology_policy.is("single-numa-node")) {
      refuse("align-by-socket can't be used with single-numa-node");
    }
    if (on.contains("align-by-socket") &&
        cpus_by(&CpuPlace::socket, state_.topology.cpus).size() >
            cpus_by(&CpuPlace::numa_node, state_.topology.cpus).size()) {
      refuse("align-by-socket can't be used with more sockets than NUMA nodes");
    }
  }

  void judge_topology() {
    if (config_.topology_policy.value_or("none") == "none" ||
        !config_.topology_option_values.is_known()) {
      return;
    }
    const StringMap& given = config_.topology_option_values.value();
    judge_options(given, kTopologyOptions, "TopologyManager");
    const std::size_t most = parse_number<std::size_t>(value_in(given, "max-allowable-numa-nodes"))
                                 .value_or(kUsualMostNumaNodes);
    if (numa_nodes_ > most) {
      refuse(
          "a topology policy takes at most {} NUMA nodes, and the machine has {}; raise "
          "max-allowable-numa-nodes",
          most, numa_nodes_);
    }
  }

  void judge_reservations() {
    for (const auto& [node, limits] : config_.reserved_memory.value_or({})) {
      for (const auto& [resource, amount] : limits) {
        if (amount.is_zero()) {
          refuse("reservedMemory has a zero for {} on NUMA node {}; leave that out", resource,
                 node);
        }
      }
    }
    if (config_.reserved_cpus.is({}) && !state_.topology.online.empty() &&
        config_.reserved_count.value_or(0) > state_.topology.online.size()) {
      refuse("kubeReserved and systemReserved have more CPUs than the machine");
    }
  }

  void judge_gate_of_options(const std::string& gate, const Known<StringMap>& options) {
    if (const bool* is_on = find_in(gates_, gate);
        is_on != nullptr && !*is_on && !options.value_or({}).empty()) {
      refuse("policy options are set, and their feature gate {} is off", gate);
    }
  }

  void judge_gates() {
    for (const FeatureGate& gate : kFeatureGates) {
      const bool* is_on = find_in(gates_, std::string(gate.name));
      if (is_on == nullptr) {
        continue;
      }
      if (minor_ < gate.first) {
        refuse("the feature gate {} came only with 1.{}", gate.name, gate.first);
      } else if (minor_ >= gate.dropped) {
        refuse("the feature gate {} has gone since 1.{}", gate.name, gate.dropped);
      } else if (minor_ >= gate.locked_on && !*is_on) {
        refuse("the feature gate {} can't be turned off since 1.{}", gate.name, gate.locked_on);
      }
    }
  }

  const KubeletConfig& config_;
  int minor_;
  const CpuState& state_;
  std::size_t numa_nodes_;
  std::map<std::string, bool> gates_;
  std::set<std::string> refusals_;
};

// A kubelet refuses a gate that it does not know. The running one has accepted those that it has.
void doubt_unknown_gates(const CpuState& state, const KubeletState& kubelet, int newest,
                         RestartVerdict& verdict) {
  const bool is_same_release =
      kubelet.next_minor == 0 ||
      kubelet.next_minor == state.objects.node.value_or(NodeObject{}).kubelet_minor;
  const auto accepted = kubelet.kubelet_config.gates.value_or({});
  std::vector<std::string> unknown;
  for (const auto& [name, is_on] : next_config(state, kubelet).gates.value_or({})) {
    const auto* gate = std::ranges::find(kFeatureGates, name, &FeatureGate::name);
    const bool is_listed =
        gate != kFeatureGates.end() && (newest <= gate->last_seen || gate->dropped != kNever);
    const bool* before = find_in(accepted, name);
    if (!is_listed && (!is_same_release || before == nullptr || *before != is_on)) {
      unknown.push_back(name);
    }
  }
  if (!unknown.empty()) {
    verdict.doubts.push_back(fmt::format(
        "whether that kubelet takes these feature gates is not known: {}", join(unknown, ", ")));
  }
}

}  // namespace

// Without the API, the checkpoint's format and the settings that the kubelet runs with narrow it
// down.
std::vector<int> next_releases(const CpuState& state, const KubeletState& kubelet,
                               const MemoryState& memory_state) {
  const int given = kubelet.next_minor != 0
                        ? kubelet.next_minor
                        : state.objects.node.value_or(NodeObject{}).kubelet_minor;
  if (given != 0) {
    return {given};
  }
  std::vector<int> all;
  std::vector<int> accepting;
  for (int minor = kOldestKnownMinor; minor <= kNewestKnownMinor; ++minor) {
    if (state.sources.ok(Source::kKubeletCpu) &&
        kubelet.cpu_ledger.has_format_of_137 != (minor >= 37)) {
      continue;
    }
    all.push_back(minor);
    if (ConfigJudge(kubelet.kubelet_config, minor, state, memory_state).refusals().empty()) {
      accepting.push_back(minor);
    }
  }
  return accepting.empty() ? all : accepting;
}

RestartVerdict validate_config(const CpuState& state, const KubeletState& kubelet,
                               const MemoryState& memory_state) {
  RestartVerdict verdict{.ledger = kKubeletConfigLedger, .file = "its config"};
  const KubeletConfig& config = next_config(state, kubelet);
  const std::vector<int> releases = next_releases(state, kubelet, memory_state);
  std::set<std::string> of_any;
  std::set<std::string> of_newest;
  bool refused_by_all = true;
  for (const int minor : releases) {
    of_newest = ConfigJudge(config, minor, state, memory_state).refusals();
    refused_by_all = refused_by_all && !of_newest.empty();
    of_any.insert(of_newest.begin(), of_newest.end());
  }
  for (const std::string& reason : refused_by_all ? of_newest : of_any) {
    if (refused_by_all) {
      verdict.refuse_config(reason);
    } else {
      verdict.doubts.push_back(reason + "; that depends on the release, so pass --target");
    }
  }
  doubt_unknown_gates(state, kubelet, releases.back(), verdict);
  if (kubelet.next_minor != 0 && kubelet.next_minor < 37 && kubelet.cpu_ledger.has_format_of_137) {
    verdict.doubts.emplace_back(
        "the checkpoints have the format of 1.37, and a downgrade is not judged");
  }
  // A capture from an earlier release lacks some settings, and then has no reason for that.
  for (const char* name :
       {"topologyManagerPolicy", "topologyManagerScope", "topologyManagerPolicyOptions",
        "cpuManagerPolicyOptions", "allFeatureGates"}) {
    const Known<std::string>* setting = find_in(config.settings, name);
    if (setting == nullptr) {
      verdict.unjudged.assign(config.settings.empty() ? 0 : 1,
                              "The settings that this capture lacks.");
    } else if (!setting->is_known() && config.cpu_policy.is_known()) {
      verdict.knows(*setting, name);
    }
  }
  return verdict;
}

}  // namespace cpuwarden
