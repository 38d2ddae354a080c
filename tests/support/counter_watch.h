#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/base/text.h"

namespace cpuwarden::test {

// Follows every counter from scrape to scrape, also across a time in which its series is gone.
class CounterWatch {
 public:
  // Returns the number of series.
  std::size_t see(std::string_view scrape) {
    std::size_t series = 0;
    for (const std::string_view line : split(scrape, '\n')) {
      if (!line.starts_with("cpuwarden_")) {
        continue;
      }
      ++series;
      if (line.substr(0, line.find_first_of("{ ")).ends_with("_total")) {
        const std::size_t gap = line.rfind(' ');
        const double value = std::stod(std::string(line.substr(gap)));
        if (std::exchange(last_[std::string(line.substr(0, gap))], value) > value) {
          went_back_.emplace_back(line);
        }
      }
    }
    return series;
  }

  [[nodiscard]] const std::vector<std::string>& went_back() const { return went_back_; }

 private:
  std::map<std::string, double> last_;
  std::vector<std::string> went_back_;
};

}  // namespace cpuwarden::test
