#pragma once

#include <functional>

#include "agent/report/view.h"

namespace cpuwarden {

// How `top` reaches an agent, on the node or through the API server.
struct TopSource {
  std::function<Result<MachineView>()> read;
  // Is given a function to call often while an answer is awaited. False gives the request up.
  std::function<void(std::function<bool()>)> while_waiting;
};

// Live until the user leaves; or one frame, with `once` or into a pipe. False if printing failed.
Result<bool> show_top(const TopSource& source, MachineView first, bool once);

}  // namespace cpuwarden
