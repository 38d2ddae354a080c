#include "exporters/metric_set.h"

#include <prometheus/text_serializer.h>

#include <algorithm>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kPrefix = "cpuwarden_";

// One invalid byte would fail the whole scrape. The text format has an escape only for a newline.
std::string label_value(std::string_view text) {
  if (!text.contains('\n')) {
    return printable(text);
  }
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    lines.push_back(printable(line));
  }
  return join(lines, "\n");
}

}  // namespace

void SeriesBatches::flush() {
  if (waiting.metric.empty()) {
    return;
  }
  std::vector<prometheus::MetricFamily> batch;
  batch.push_back({.name = waiting.name,
                   .help = waiting.help,
                   .type = waiting.type,
                   .metric = std::exchange(waiting.metric, {})});
  const prometheus::TextSerializer serializer;
  std::string text = static_cast<const prometheus::Serializer&>(serializer).Serialize(batch);
  while (!texts.empty() && text.starts_with('#')) {  // HELP and TYPE may stand only once
    text.erase(0, text.find('\n') + 1);
  }
  texts.push_back(std::move(text));
}

void SeriesBatches::append(std::vector<prometheus::ClientMetric::Label> labels, double value) {
  prometheus::ClientMetric& metric = waiting.metric.emplace_back();
  metric.label = std::move(labels);
  metric.counter.value = value;
  metric.gauge.value = value;
  if (waiting.metric.size() == kBatch) {
    flush();
  }
}

void Metric::add(const Labels& labels, double value) const {
  std::vector<prometheus::ClientMetric::Label> pairs;
  pairs.reserve(labels.size());
  bool has_escape = false;
  for (const auto& [name, text] : labels) {
    if (!text.empty()) {
      pairs.push_back({.name = std::string(name), .value = label_value(text)});
      has_escape =
          has_escape || pairs.back().value.contains("\\u") || pairs.back().value.contains("\uFFFD");
    }
  }
  if (!has_escape) {
    family_->append(std::move(pairs), value);
  } else if (const auto [series, is_new] = family_->escaped.try_emplace(std::move(pairs), value);
             !is_new) {
    const bool adds_up = family_->waiting.type == prometheus::MetricType::Counter;
    series->second = adds_up ? series->second + value : std::max(series->second, value);
  }
}

Metric MetricSet::declare(std::string_view name, std::string_view help,
                          prometheus::MetricType type) {
  families_.push_back(
      {.waiting = {
           .name = std::string(kPrefix).append(name), .help = std::string(help), .type = type}});
  return Metric(families_.back());
}

std::set<std::string> MetricSet::names() const {
  std::set<std::string> all;
  for (const SeriesBatches& family : families_) {
    all.insert(family.waiting.name.substr(kPrefix.size()));
  }
  return all;
}

std::string MetricSet::serialize() && {
  std::size_t size = 0;
  for (SeriesBatches& family : families_) {
    for (const auto& [labels, value] : family.escaped) {
      family.append(labels, value);
    }
    family.flush();
    for (const std::string& text : family.texts) {
      size += text.size();
    }
  }
  std::string scrape;
  scrape.reserve(size);
  for (const SeriesBatches& family : families_) {
    for (const std::string& text : family.texts) {
      scrape += text;
    }
  }
  return scrape;
}

}  // namespace cpuwarden
