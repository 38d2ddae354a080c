#pragma once

#include <compare>
#include <map>
#include <string>

namespace cpuwarden {

struct PodName {
  std::string ns;
  std::string name;

  [[nodiscard]] std::string str() const { return ns.empty() ? name : ns + "/" + name; }
  auto operator<=>(const PodName&) const = default;
};

// Names for the ids that cgroups and ledgers use. They say nothing about liveness.
struct Names {
  std::map<std::string, PodName> pods;            // by UID
  std::map<std::string, std::string> containers;  // by id, or by a prefix if that is all we have

  // A pod whose name is not known goes by its UID.
  [[nodiscard]] PodName pod(const std::string& uid) const;
  // Empty for a sandbox, and for a container that has only just started.
  [[nodiscard]] std::string container(const std::string& id) const;
};

}  // namespace cpuwarden
