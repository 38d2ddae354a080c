// What `top` shows. No line is wider than asked for.
#pragma once

#include <optional>
#include <string>

#include "agent/client/terminal/cpu_map.h"

namespace cpuwarden {

struct ScreenSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

// Why the agent does not answer, and for how long. An empty cause means that it answers.
struct Outage {
  std::string cause;
  Duration length{};
};

// The whole page for `top --once`, however many lines it takes.
Lines top_page(const MachineView& machine, std::size_t columns);

// The live screen: a heading, a window on the rest, and a line of keys.
class TopScreen {
 public:
  // Exactly `size.rows` lines.
  Lines draw(const MachineView& machine, const Outage& outage, ScreenSize size);

  void scroll_lines(int count);
  void scroll_pages(int count) { scroll_lines(count * static_cast<int>(window_)); }
  void next_zoom();

 private:
  std::optional<Zoom> chosen_zoom_;  // else the closest that fits
  Zoom zoom_ = Zoom::kRows;
  std::size_t first_line_ = 0;
  std::size_t window_ = 1;
};

}  // namespace cpuwarden
