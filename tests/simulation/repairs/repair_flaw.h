#pragma once

#include <cstdint>

namespace cpuwarden::test {

// A guard of the correctors that is taken away, by hiding from the agent what it goes by.
enum class RepairFlaw : std::uint8_t {
  kNone,
  kSkipsTheReadBeforeAWrite,
  kSkipsTheReadAfterAWrite,
  kGuessesSettings,
  kOverlooksABadChecksum,
  kOverlooksASecondOwner,
  kOverlooksAResize,
  kOverlooksANeighbour,
  kTrustsASilentWatch,
  kOverlooksAStartingPod,
  kOverlooksAnotherRuntime,
  kTakesAnotherLock,
  kOverlooksATuner,
  kOverlooksAPodsDevice,
  kOverlooksAManagedInterrupt,
  kForgetsItsWrites,
  kLosesTheJournal,
};

}  // namespace cpuwarden::test
