#pragma once

#include <cstdint>

namespace cpuwarden::test {

// A rule of the agent that is broken on purpose, to show that the simulation notices.
enum class Flaw : std::uint8_t {
  kNone,
  kWritesOnAnOldCheckpoint,
  kOverlooksWhereTasksRun,
  kPatchesAnyVersion,
  kTrustsASilentWatch,
  kDoublesTheGrace,
  kSkipsTheLastRead,
  kGuessesSettings,
};

}  // namespace cpuwarden::test
