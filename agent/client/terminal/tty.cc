#include "agent/client/terminal/tty.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/io/environment.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

// The alternate screen, with no cursor.
constexpr std::string_view kEnter = "\033[?1049h\033[?25l";
constexpr std::string_view kLeave = "\033[?25h\033[?1049l";

constexpr auto kKeys = std::to_array<std::pair<std::string_view, Input>>({
    {"q", Input::kQuit},
    {"Q", Input::kQuit},
    {"z", Input::kZoom},
    {"k", Input::kUp},
    {"\033[A", Input::kUp},
    {"\033OA", Input::kUp},
    {"j", Input::kDown},
    {"\033[B", Input::kDown},
    {"\033OB", Input::kDown},
    {"b", Input::kPageUp},
    {"\033[5~", Input::kPageUp},
    {" ", Input::kPageDown},
    {"\033[6~", Input::kPageDown},
    {"\f", Input::kRedraw},
});

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) {
    sigaddset(&signals, number);
  }
  return signals;
}

bool is_in_background() {
  const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

// A whole escape sequence, so that F2 (ESC O Q) is not taken for Q.
std::string_view first_key(std::string_view bytes) {
  if (!bytes.starts_with("\033[") && !bytes.starts_with("\033O")) {
    return bytes.substr(0, 1);
  }
  const std::size_t last = bytes.find_first_not_of("0123456789;", 2);
  return bytes.substr(0, last == std::string_view::npos ? last : last + 1);
}

}  // namespace

bool is_a_screen() { return isatty(STDOUT_FILENO) == 1 && environment("TERM") != "dumb"; }

bool wants_colour() { return is_a_screen() && environment("NO_COLOR").empty(); }

ScreenSize screen_size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {};
  }
  return {.columns = size.ws_col, .rows = size.ws_row};
}

std::vector<Input> decode_keys(std::string_view bytes) {
  std::vector<Input> inputs;
  while (!bytes.empty()) {
    const std::string_view key = first_key(bytes);
    const auto* known = std::ranges::find(kKeys, key, &decltype(kKeys)::value_type::first);
    if (known != kKeys.end()) {
      inputs.push_back(known->second);
    }
    bytes.remove_prefix(key.size());
  }
  return inputs;
}

FullScreen::FullScreen() {
  const sigset_t signals = set_of({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  signals_ = UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

void FullScreen::enter() {
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
    saved_ = modes;
    modes.c_lflag &= ~tcflag_t{ICANON | ECHO};
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  has_entered_ = true;
  shown_.clear();
  print(kEnter);
}

void FullScreen::leave() {
  if (!std::exchange(has_entered_, false)) {
    return;
  }
  print(kLeave);
  if (saved_ && !is_in_background()) {  // in the background, the terminal's modes are the shell's
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &*saved_);
  }
}

// Only changed lines are sent, which spares a slow link and lets the rest be selected.
bool FullScreen::show(const Lines& lines) {
  if (is_in_background()) {
    return true;
  }
  if (!has_entered_) {
    enter();
  }
  std::string out = shown_.size() == lines.size() ? "" : "\033[2J";
  if (!out.empty()) {
    shown_.assign(lines.size(), "");
  }
  const bool in_colour = wants_colour();
  for (std::size_t row = 0; row < lines.size(); ++row) {
    if (std::string text = lines[row].str(in_colour); text != shown_[row]) {
      out += fmt::format("\033[{};1H\033[K{}", row + 1, text);
      shown_[row] = std::move(text);
    }
  }
  return print(out);
}

Input FullScreen::take_signal() {
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof(signal)) != sizeof(signal)) {
    return Input::kQuit;
  }
  if (signal.ssi_signo == SIGTSTP) {
    leave();
    // The kernel drops this signal where no shell could resume the process, as under `kubectl
    // exec`.
    const sigset_t stop = set_of({SIGTSTP});
    std::ignore = raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    return Input::kRedraw;
  }
  return signal.ssi_signo == SIGCONT || signal.ssi_signo == SIGWINCH ? Input::kRedraw
                                                                     : Input::kQuit;
}

std::vector<Input> FullScreen::wait(Duration limit) {
  const bool has_keys = has_entered_ && saved_ && !is_in_background();
  std::array<pollfd, 2> waits = {{{.fd = signals_.get(), .events = POLLIN},
                                  {.fd = has_keys ? STDIN_FILENO : -1, .events = POLLIN}}};
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(std::max<Duration>(limit, 0s));
  poll(waits.data(), waits.size(), static_cast<int>(timeout.count()));

  std::vector<Input> inputs;
  if (waits.front().revents != 0) {
    inputs = {take_signal()};
  } else if (waits.back().revents != 0) {
    std::array<char, 256> bytes{};
    const ssize_t size = read(STDIN_FILENO, bytes.data(), bytes.size());
    inputs = size > 0 ? decode_keys({bytes.data(), static_cast<std::size_t>(size)})
                      : std::vector{Input::kQuit};
  }
  if (std::ranges::find(inputs, Input::kRedraw) != inputs.end()) {
    shown_.clear();
  }
  return inputs;
}

}  // namespace cpuwarden
