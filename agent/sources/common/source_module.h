#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "agent/node/state/snapshot.h"
#include "agent/sources/common/source_options.h"

namespace cpuwarden {

struct Capture;

// Reads a source into its part of the snapshot, and records the source's state there.
using SourceReader = std::function<void(Snapshot&)>;
// The order of reading. The ledgers come last: if a dead pod's CPU has a new owner, the agent must
// know that before it writes.
enum class Stage : std::uint8_t { kMachine, kPods, kLedgers };

// What it means to `doctor` that a source is absent.
enum class Absence : std::uint8_t { kNormal, kLimits, kFails };

struct DoctorAdvice {
  Absence absence = Absence::kNormal;
  std::string_view remedy;
  std::string_view exists_only;  // where absence is normal: "with a device plugin"
  std::string (*describe)(const Snapshot& snapshot) = nullptr;  // in place of an ok state's detail
};

// All that the rest of the agent knows about one source. Any function may be null.
struct SourceModule {
  Source source{};
  Stage stage = Stage::kMachine;
  // For what ownership depends on.
  SourceReader (*make_reader)(const SourceOptions& options) = nullptr;
  // For NodeDetails, which are read after ownership has been derived.
  SourceReader (*make_detail_reader)(const SourceOptions& options) = nullptr;
  // Adds the files from which the readers would read the same again.
  void (*capture)(Capture& capture) = nullptr;
  // For a ledger that is kept in the pods' objects: the CPUs that one of them holds.
  CpuSet (*cpus_in_pod)(const Pod& pod) = nullptr;
  DoctorAdvice advice;
};

// Makes a SourceReader of a function that keeps nothing between two reads.
template <void (*Read)(const HostPaths&, Snapshot&)>
SourceReader stateless(const SourceOptions& options) {
  return [paths = options.paths](Snapshot& snapshot) { Read(paths, snapshot); };
}

}  // namespace cpuwarden
