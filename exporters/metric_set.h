#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cpuwarden {

// A label with an empty value is left out, which to Prometheus is the same.
using Labels = std::vector<std::pair<std::string_view, std::string>>;

// The series are kept in Prometheus's text format, which takes a fraction of the time and memory
// of a client library's objects.
struct MetricFamily {
  std::string name;
  std::string help;
  std::string_view type;
  std::string series;
  // Two names can be the same once they are escaped, so series with escapes are merged first.
  std::map<std::string, double> escaped;
};

class Metric {
 public:
  explicit Metric(MetricFamily& family) : family_(&family) {}
  // The suffix is for the parts of a histogram.
  void add(const Labels& labels, double value, std::string_view suffix = {}) const;

 private:
  MetricFamily* family_;
};

// One scrape, built afresh from a report, so a series leaves as soon as its subject does.
class MetricSet {
 public:
  Metric gauge(std::string_view name, std::string_view help) {
    return declare(name, help, "gauge");
  }
  Metric counter(std::string_view name, std::string_view help) {
    return declare(name, help, "counter");
  }
  Metric histogram(std::string_view name, std::string_view help) {
    return declare(name, help, "histogram");
  }
  [[nodiscard]] std::set<std::string> names() const;
  std::string serialize() &&;

 private:
  Metric declare(std::string_view name, std::string_view help, std::string_view type);

  std::deque<MetricFamily> families_;
};

}  // namespace cpuwarden
