// The EPP that a CPU should have, and what became of the agent's writes to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/time.h"

namespace cpuwarden {

enum class WriteWhen : std::uint8_t { kAtOnce, kAfterGrace, kNotYet };

struct WantedEpp {
  std::string value;
  std::string declared_by;  // for people: "--epp.shared"
  std::string pod_uid;      // the live owner, if any
  WriteWhen write = WriteWhen::kAfterGrace;
  bool may_lower = true;  // false under a live pod that did not ask for this value
};

struct EppRefusal {
  std::string value;
  std::string governor;  // a write is tried again once the governor changes
  std::string cause;
  Instant at;
};

struct EppHistory {
  static constexpr std::size_t kMostReversals = 3;
  static constexpr Duration kReversalWindow = 10min;
  static constexpr Duration kPauseWhenContested = 1h;

  std::string written;  // the value that the agent wrote, until it is seen undone
  std::optional<Instant> written_at;
  std::vector<Instant> reversals;
  std::optional<Instant> contested_until;
  std::optional<EppRefusal> refusal;
};

}  // namespace cpuwarden
