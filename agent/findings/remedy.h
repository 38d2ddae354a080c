#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cpuwarden {

// Where someone who reads a remedy has a shell. The agent's pod has none, so whoever reads there
// came by kubectl.
enum class Reader : std::uint8_t { kOnTheNode, kAtKubectl };

// What to do about a finding or a cause of lost time.
struct Remedy {
  std::string name;  // in the catalog
  std::string summary;
  std::string command;  // empty where none is safe
  std::string undo;
  std::string boot_parameter;
  std::optional<bool> persists;  // through a reboot; unset unless the command changes a setting
  bool is_for_kubectl = false;   // and not for a root shell on the node
  bool needs_login = false;      // a pod can't run it, since it is about the kubelet

  // The summary, and where the command runs and how long it lasts.
  [[nodiscard]] std::string describe() const;
  // The same, with the command at its end.
  [[nodiscard]] std::string text() const;
  // With commands that this reader can paste.
  [[nodiscard]] Remedy spelled_for(Reader reader, const std::string& node) const;
  bool operator==(const Remedy&) const = default;
};

}  // namespace cpuwarden
