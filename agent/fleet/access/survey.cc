#include "agent/fleet/access/survey.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>

#include "agent/io/environment.h"

namespace cpuwarden {
namespace {

constexpr Duration kProgressEvery = 200ms;

// One line that overwrites itself, and is gone at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_shown_) {
      show("");
    }
  }

  void show(const std::string& text) {
    if (is_wanted_) {
      std::ignore = std::fputs(("\r\033[K" + text).c_str(), stderr);
      is_shown_ = true;
    }
  }

 private:
  bool is_wanted_ = isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb";
  bool is_shown_ = false;
};

}  // namespace

std::vector<SurveyAnswer> survey(Login& login, const SurveyLimits& limits,
                                 const std::vector<FleetTarget>& targets, const AskTarget& ask) {
  std::vector<SurveyAnswer> answers(targets.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> finished = 0;
  const auto work = [&] {
    ApiClient api(login, limits.timeout);
    for (std::size_t i = next++; i < targets.size(); i = next++) {
      answers[i] = {targets[i], ask(api, targets[i])};
      ++finished;
    }
  };
  std::vector<std::future<void>> workers(std::min(limits.parallel, targets.size()));
  std::ranges::generate(workers, [&] { return std::async(std::launch::async, work); });

  ProgressLine progress;
  Instant show_at = std::chrono::steady_clock::now() + kProgressEvery;
  for (std::future<void>& worker : workers) {
    for (; worker.wait_until(show_at) == std::future_status::timeout; show_at += kProgressEvery) {
      progress.show(fmt::format("Asked {} of {} agents", finished.load(), targets.size()));
    }
    worker.get();
  }
  return answers;
}

}  // namespace cpuwarden
