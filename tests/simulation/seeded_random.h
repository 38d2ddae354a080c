#pragma once

#include <cstdint>
#include <random>

#include "agent/base/time.h"

namespace cpuwarden::test {

// The standard distributions differ between libraries, and a seed must mean one history everywhere.
class SeededRandom {
 public:
  explicit SeededRandom(std::uint64_t seed) : engine_(seed) {}

  int below(std::int64_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int odds) { return below(odds) == 0; }
  Duration up_to(Duration most) { return 1ms * (1 + below(most / 1ms)); }
  Duration mostly_up_to(Duration usual, Duration rare) { return up_to(one_in(6) ? rare : usual); }

  template <typename List>
  void shuffle(List& list) {
    for (std::size_t left = list.size(); left > 1; --left) {
      std::swap(list[left - 1], list[below(static_cast<std::int64_t>(left))]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace cpuwarden::test
