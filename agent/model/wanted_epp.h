// The EPP that each CPU should have. It follows from what is declared and who owns the CPU,
// never from what sysfs holds.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace cpuwarden {

struct Snapshot;

enum class WriteWhen : std::uint8_t { kAtOnce, kAfterGrace, kNotYet };

struct WantedEpp {
  std::string value;
  std::string declared_by;  // for people: "--epp.shared"
  std::string pod_uid;      // the live owner, if any
  WriteWhen write = WriteWhen::kAfterGrace;
  bool may_lower = true;  // false under a live pod that did not ask for this value
};

// By flags or by a power manager.
bool epp_is_declared(const Snapshot& snapshot);

// A CPU that is left out has no wanted value, and is never written.
std::map<int, WantedEpp> derive_wanted_epp(const Snapshot& snapshot);

}  // namespace cpuwarden
