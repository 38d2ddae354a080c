// The flags as a table, and the sets of them that several commands take.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/options.h"

namespace cpuwarden {

inline constexpr std::string_view kAbout =
    "Checks a Kubernetes node's CPU ledgers against the kernel, and corrects leaked EPP.";
inline constexpr std::string_view kExamples = R"(Examples:
  sudo cpuwarden check      audit this node once
  sudo cpuwarden preflight  would the kubelet start again?
  sudo cpuwarden doctor     does the agent have what it needs here?
  sudo cpuwarden run        watch it, and serve metrics on :10190
  cpuwarden run --help      the flags of one command)";

struct CommandInfo {
  std::string_view name;
  int (*run)(const Options& options);  // returns the exit status
  std::string_view summary;
  // Sets of names, separated by spaces. An operand goes by the name of its value.
  std::vector<std::string_view> flags;
  std::string_view footer;

  [[nodiscard]] bool takes(std::string_view flag) const;
};

inline constexpr std::string_view kNodeFlags =
    "--path.rootfs --path.sysfs --path.procfs --path.cgroupfs --path.kubelet --path.state";
inline constexpr std::string_view kKubeletFlags =
    "--kubelet.config --kubelet.flags --reserved-cpus";
inline constexpr std::string_view kSourceFlags =
    "--path.cni-cache --path.cni-networks --path.nri --kubeconfig --objects --node-name "
    "--koordinator.namespaces";
inline constexpr std::string_view kEppFlags =
    "--epp.exclusive --epp.shared --epp.reserved --epp.annotation-namespaces --epp.sweep-exclusive";
inline constexpr std::string_view kFindingFlags = "--grace --checks.disable --ignore-file";
inline constexpr std::string_view kWebFlags =
    "--web.listen-address --web.auth --web.config.file --web.self-signed";
inline constexpr std::string_view kAgentFlags =
    "--events --node-condition --intrusion.share --intrusion.stay --waits --stalls "
    "--stalls.threshold "
    "--stalls.budget --history.size --correct --dry-run --bpf --bpf.writers --bpf.slots";

// Options as typed, before the defaults that depend on other flags.
struct ParsedFlags {
  Options options;
  HostPaths overrides;
};

struct Flag {
  std::string_view name;
  std::string_view value_name;  // empty for a switch
  std::string_view group;
  std::string_view help;
  Status (*apply)(std::string_view value, ParsedFlags& parsed);

  [[nodiscard]] bool is_for(const CommandInfo& command) const {
    return command.takes(is_positional() ? value_name : name);
  }
  [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
  [[nodiscard]] bool is_required() const { return is_positional() && !value_name.starts_with('['); }
};

// Null if there is none.
const CommandInfo* command_named(std::string_view name);
const std::vector<Flag>& all_flags();
// Fills in defaults, and refuses flags that contradict each other.
Result<Options> finish(ParsedFlags parsed);

}  // namespace cpuwarden
