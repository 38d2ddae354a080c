#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cpuwarden {

inline constexpr std::string_view kEppAction = "epp";
inline constexpr std::string_view kWorkloadAction = "power-workloads";

struct CorrectOptions {
  std::set<std::string, std::less<>> correctors;  // the names given to --correct
  bool dry_run = false;

  [[nodiscard]] bool corrects(std::string_view name) const { return correctors.contains(name); }
};

}  // namespace cpuwarden
