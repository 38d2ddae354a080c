#include "agent/client/top.h"

#include <algorithm>
#include <thread>

#include "agent/client/terminal/tty.h"
#include "agent/io/clock.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

constexpr Duration kRefresh = 1s;  // as often as the agent samples

class LiveTop {
 public:
  LiveTop(const TopSource& source, MachineView machine)
      : source_(source), machine_(std::move(machine)) {
    source_.while_waiting([this] { return handle_input(0s); });
  }

  void run() {
    draw();
    Instant next = seen_at_ + kRefresh;
    while (handle_input(next - read_clocks().monotonic)) {
      if (const Instant now = read_clocks().monotonic; now >= next) {
        refresh();
        next = std::max(now + kRefresh, read_clocks().monotonic + (kRefresh / 2));
      }
    }
  }

 private:
  void refresh() {
    if (auto machine = source_.read()) {
      machine_ = std::move(*machine);
      seen_at_ = read_clocks().monotonic;
      outage_ = {};
    } else {
      outage_ = {machine.error().message, read_clocks().monotonic - seen_at_};
    }
    draw();
  }

  // Handles keys and signals. False once it is time to leave.
  bool handle_input(Duration limit) {
    for (const Input input : is_done_ ? std::vector<Input>() : terminal_.wait(limit)) {
      apply_input(input);
      draw();
    }
    return !is_done_;
  }

  void apply_input(Input input) {
    switch (input) {
      case Input::kQuit:
        is_done_ = true;
        break;
      case Input::kUp:
      case Input::kDown:
        screen_.scroll_lines(input == Input::kUp ? -1 : 1);
        break;
      case Input::kPageUp:
      case Input::kPageDown:
        screen_.scroll_pages(input == Input::kPageUp ? -1 : 1);
        break;
      case Input::kZoom:
        screen_.next_zoom();
        break;
      case Input::kRedraw:
        break;
    }
  }

  void draw() {
    is_done_ = is_done_ || !terminal_.show(screen_.draw(machine_, outage_, screen_size()));
  }

  const TopSource& source_;
  MachineView machine_;
  Instant seen_at_ = read_clocks().monotonic;
  Outage outage_;
  FullScreen terminal_;
  TopScreen screen_;
  bool is_done_ = false;
};

// An agent that has only just started needs a second sample before it can show any load.
bool awaits_load(const MachineView& machine) {
  return machine.sources.ok(Source::kBpf) &&
         std::ranges::none_of(machine.cpus,
                              [](const auto& cpu) { return cpu.second.load.has_value(); });
}

Result<bool> print_once(const TopSource& source, Result<MachineView> machine) {
  for (int tries = 0; machine && awaits_load(*machine) && tries < 3; ++tries) {
    std::this_thread::sleep_for(kRefresh);
    machine = source.read();
  }
  if (!machine) {
    return propagate(machine);
  }
  return print(to_text(top_page(*machine, screen_size().columns), wants_colour()));
}

}  // namespace

Result<bool> show_top(const TopSource& source, MachineView first, bool once) {
  if (once || !is_a_screen()) {
    return print_once(source, std::move(first));
  }
  LiveTop(source, std::move(first)).run();
  return true;
}

}  // namespace cpuwarden
