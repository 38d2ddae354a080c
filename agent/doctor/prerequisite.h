#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cpuwarden {

// One thing that the agent needs, as `doctor` found it.
struct Prerequisite {
  enum class State : std::uint8_t {
    kOk,
    kUnused,   // this set-up, or this node, has no use for it
    kLimited,  // the agent runs, and sees less
    kFailed,   // the agent can't do what it is asked to
  };

  std::string name;
  State state = State::kOk;
  std::string detail;
  std::string remedy;
};

using Prerequisites = std::vector<Prerequisite>;

inline constexpr auto kPrerequisiteStateNames =
    std::to_array<std::string_view>({"ok", "unused", "limited", "failed"});

inline std::string_view name_of(Prerequisite::State state) {
  return kPrerequisiteStateNames.at(std::to_underlying(state));
}

}  // namespace cpuwarden
