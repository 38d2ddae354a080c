// The user's terminal, driven by the few ANSI sequences that all of them know.
#pragma once

#include <termios.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/client/terminal/top_frame.h"
#include "agent/io/file.h"

namespace cpuwarden {

// About standard output. A pipe is not a screen, has no colour, and counts as 80 by 24.
bool is_a_screen();
bool wants_colour();
ScreenSize screen_size();

enum class Input : std::uint8_t { kQuit, kRedraw, kUp, kDown, kPageUp, kPageDown, kZoom };

std::vector<Input> decode_keys(std::string_view bytes);

// Takes over the screen while this process is in the foreground, and gives it back as it was when
// it is stopped or destroyed. Make it while there is only one thread.
class FullScreen {
 public:
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() { leave(); }

  // False if the terminal is gone.
  bool show(const Lines& lines);
  // Returns early with any keys and signals.
  std::vector<Input> wait(Duration limit);

 private:
  void enter();
  void leave();
  Input take_signal();

  UniqueFd signals_;
  std::optional<termios> saved_;  // unset if standard input is no terminal
  std::vector<std::string> shown_;
  bool has_entered_ = false;
};

}  // namespace cpuwarden
