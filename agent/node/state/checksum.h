#pragma once

#include <cstdint>

namespace cpuwarden {

enum class Checksum : std::uint8_t {
  kGood,
  kGoodWithPodLevel,  // of the format that 1.36 has with the gate PodLevelResourceManagers
  kBad,
  kUnverified,     // a mismatch in a file with a null list, whose sum is not documented
  kGoodUntil136,   // a CPU checkpoint's sum from before 1.18, which 1.37 no longer accepts
  kSkippedFrom136  // a memory checkpoint's sum of 0, which only 1.36 and later accept
};

// An edited checkpoint need not say what the running kubelet believes.
inline bool allows_writes(Checksum checksum) {
  return checksum == Checksum::kGood || checksum == Checksum::kGoodWithPodLevel ||
         checksum == Checksum::kGoodUntil136;
}

}  // namespace cpuwarden
