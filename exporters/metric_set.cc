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

using LabelPairs = std::vector<prometheus::ClientMetric::Label>;

LabelPairs label_pairs(const Labels& labels) {
  LabelPairs pairs;
  pairs.reserve(labels.size());
  for (const auto& [name, text] : labels) {
    if (!text.empty()) {
      pairs.push_back({.name = std::string(name), .value = label_value(text)});
    }
  }
  return pairs;
}

bool has_escape(const prometheus::ClientMetric::Label& label) {
  return label.value.contains("\\u") || label.value.contains("\uFFFD");
}

prometheus::ClientMetric series_of(LabelPairs labels, double value) {
  return {.label = std::move(labels), .counter = {value}, .gauge = {value}};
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

void SeriesBatches::append(prometheus::ClientMetric series) {
  waiting.metric.push_back(std::move(series));
  if (waiting.metric.size() == kBatch) {
    flush();
  }
}

void Metric::add(const Labels& labels, double value) const {
  LabelPairs pairs = label_pairs(labels);
  if (std::ranges::none_of(pairs, has_escape)) {
    family_->append(series_of(std::move(pairs), value));
  } else if (const auto [series, is_new] = family_->escaped.try_emplace(std::move(pairs), value);
             !is_new) {
    const bool adds_up = family_->waiting.type == prometheus::MetricType::Counter;
    series->second = adds_up ? series->second + value : std::max(series->second, value);
  }
}

void Metric::add(const Labels& labels, prometheus::ClientMetric::Histogram histogram) const {
  family_->append({.label = label_pairs(labels), .histogram = std::move(histogram)});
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
      family.append(series_of(labels, value));
    }
    family.flush();
    for (const std::string& text : family.texts) {
      size += text.size();
    }
  }
  std::string scrape;
  scrape.reserve(size);
  for (SeriesBatches& family : families_) {
    for (const std::string& text : std::exchange(family.texts, {})) {
      scrape += text;
    }
  }
  return scrape;
}

}  // namespace cpuwarden
