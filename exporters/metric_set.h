#pragma once

#include <prometheus/metric_family.h>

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

// A series takes several times more memory as an object than as text, so series are turned into
// text in batches.
struct SeriesBatches {
  static constexpr std::size_t kBatch = 256;

  prometheus::MetricFamily waiting;
  std::vector<std::string> texts;
  // Two names can be the same once they are escaped, so series with escapes are merged first.
  std::map<std::vector<prometheus::ClientMetric::Label>, double> escaped;

  void append(prometheus::ClientMetric series);
  void flush();
};

class Metric {
 public:
  explicit Metric(SeriesBatches& family) : family_(&family) {}
  void add(const Labels& labels, double value) const;
  // Only for a family whose label values are Kubernetes names, which can't collide.
  void add(const Labels& labels, prometheus::ClientMetric::Histogram histogram) const;

 private:
  SeriesBatches* family_;
};

// One scrape, built afresh from a report, so a series leaves as soon as its subject does.
class MetricSet {
 public:
  Metric gauge(std::string_view name, std::string_view help) {
    return declare(name, help, prometheus::MetricType::Gauge);
  }
  Metric counter(std::string_view name, std::string_view help) {
    return declare(name, help, prometheus::MetricType::Counter);
  }
  Metric histogram(std::string_view name, std::string_view help) {
    return declare(name, help, prometheus::MetricType::Histogram);
  }
  [[nodiscard]] std::set<std::string> names() const;
  std::string serialize() &&;

 private:
  Metric declare(std::string_view name, std::string_view help, prometheus::MetricType type);

  std::deque<SeriesBatches> families_;
};

}  // namespace cpuwarden
