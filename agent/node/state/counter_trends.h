#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "agent/base/time.h"

namespace cpuwarden {

// Tells counters that are rising now from those that only rose once.
class CounterTrends {
 public:
  // How long a counter counts as rising. It is longer than the time between audits, so a finding is
  // not interrupted, and shorter than the default grace, so a single count opens none.
  static constexpr Duration kRecent = 20s;

  // Counters that are left out are forgotten.
  void update(const std::map<std::string, std::uint64_t>& counters, Instant now);
  [[nodiscard]] bool is_rising(const std::string& key, Instant now) const;
  // Some counter is above zero, and has been read only once.
  [[nodiscard]] bool needs_second_reading() const;

 private:
  struct Counter {
    std::uint64_t value = 0;
    bool compared = false;
    Instant first_read_at;
    Instant rising_until;
  };

  std::map<std::string, Counter> counters_;
};

std::string throttling_key(const std::string& cgroup_path);
std::string interrupt_key(int cpu, const std::string& device);

}  // namespace cpuwarden
