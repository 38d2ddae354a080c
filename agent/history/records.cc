#include "agent/history/records.h"

#include <algorithm>
#include <cmath>
#include "agent/base/choice.h"
#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/report/usage.h"

namespace cpuwarden {
namespace {

constexpr int kMicroseconds = 6;
constexpr std::size_t kMostCulpritsOfAPod = 64;

void add_culprit(const Culprit& culprit, JsonObject& json) {
  json.text("cause", name_of(culprit.cause))
      .text("culprit", culprit.name)
      .text_if_set("by", culprit.by == UsedBy::kUnknown ? "" : name_of(culprit.by))
      .text_if_set("origin", culprit.origin)
      .text_if_set("sender", culprit.sender)
      .text_if_set("function", culprit.function);
  if (culprit.irq) {
    json.number("irq", *culprit.irq);
  }
}

Culprit decode_culprit(Json json) {
  return {
      .cause = static_cast<Cause>(choice(json["cause"].text(), kCauseNames).value_or(0)),
      .name = json["culprit"].text(),
      .by = static_cast<UsedBy>(
          choice(json["by"].text(), kUsedByNames).value_or(std::to_underlying(UsedBy::kUnknown))),
      .origin = json["origin"].text(),
      .sender = json["sender"].text(),
      .function = json["function"].text(),
      .irq = parse_number<int>(json["irq"].text())};
}

WallTime decode_time(Json json) {
  const std::string text = json.text();
  return text.contains('T') ? parse_past_time(text, {}).value_or(WallTime{}) : WallTime{};
}

Duration decode_seconds(Json json) {
  const double seconds = parse_number<double>(json.text()).value_or(0);
  return seconds > 0 ? Duration(std::llround(std::min(seconds, to_seconds(kLongestTotal)) * 1e9))
                     : 0s;
}

std::uint64_t decode_count(Json json) {
  return std::max<std::int64_t>(json.integer().value_or(0), 0);
}

CpuSet decode_cpus(Json json) { return CpuSet::parse(json.text()).value_or(CpuSet{}); }

PodName decode_pod(Json json) { return {json["namespace"].text(), json["pod"].text()}; }

}  // namespace

PodStalls& PodStalls::operator+=(const PodStalls& other) {
  cpus |= other.cpus;
  for (const auto sum : {&PodStalls::recorded, &PodStalls::stalled, &PodStalls::stolen}) {
    this->*sum = std::min(this->*sum + other.*sum, kLongestTotal);
  }
  dropped += other.dropped;
  for (const CulpritTime& culprit : other.culprits) {
    add_time(culprit, culprits);
  }
  if (culprits.size() > 2 * kMostCulpritsOfAPod) {
    keep_largest(kMostCulpritsOfAPod, culprits);
  }
  return *this;
}

JsonObject event_json(const HistoryEvent& event) {
  JsonObject json;
  json.text("time", rfc3339(event.time, kMicroseconds))
      .text("type", event.type)
      .text("message", event.message)
      .text_if_set("namespace", event.pod.ns)
      .text_if_set("pod", event.pod.name)
      .text_if_set("cpus", event.cpus.str())
      .text_if_set("kind", event.kind);
  return json;
}

JsonObject stall_json(const Stall& stall) {
  JsonObject json;
  json.text("time", rfc3339(stall.time, kMicroseconds))
      .seconds("seconds", stall.length)
      .number("cpu", stall.cpu)
      .text("namespace", stall.pod.ns)
      .text("pod", stall.pod.name)
      .text("container", stall.container);
  add_culprit(stall.culprit, json);
  return json;
}

JsonObject culprit_time_json(const CulpritTime& time) {
  JsonObject json;
  add_culprit(time.culprit, json);
  json.text("cpus", time.cpus.str())
      .seconds("seconds", time.total)
      .raw("stalls", std::to_string(time.stalls));
  return json;
}

JsonObject pod_stalls_json(const PodStalls& stalls) {
  JsonObject json;
  json.text("time", rfc3339(stalls.time, kMicroseconds))
      .text("namespace", stalls.pod.ns)
      .text("pod", stalls.pod.name)
      .text("cpus", stalls.cpus.str())
      .seconds("recorded_seconds", stalls.recorded)
      .seconds("stalled_seconds", stalls.stalled)
      .seconds("steal_seconds", stalls.stolen)
      .raw("dropped", std::to_string(stalls.dropped))
      .objects("culprits", stalls.culprits, culprit_time_json);
  return json;
}

HistoryEvent decode_event(Json json) {
  return {.time = decode_time(json["time"]),
          .type = json["type"].text(),
          .message = json["message"].text(),
          .pod = decode_pod(json),
          .cpus = decode_cpus(json["cpus"]),
          .kind = json["kind"].text()};
}

Stall decode_stall(Json json) {
  return {.time = decode_time(json["time"]),
          .length = decode_seconds(json["seconds"]),
          .cpu = static_cast<int>(
              std::min<std::uint64_t>(decode_count(json["cpu"]), CpuSet::kLimit - 1)),
          .pod = decode_pod(json),
          .container = json["container"].text(),
          .culprit = decode_culprit(json)};
}

CulpritTime decode_culprit_time(Json json) {
  return {.culprit = decode_culprit(json),
          .cpus = decode_cpus(json["cpus"]),
          .total = decode_seconds(json["seconds"]),
          .stalls = decode_count(json["stalls"])};
}

PodStalls decode_pod_stalls(Json json) {
  PodStalls stalls{.time = decode_time(json["time"]),
                   .pod = decode_pod(json),
                   .cpus = decode_cpus(json["cpus"]),
                   .recorded = decode_seconds(json["recorded_seconds"]),
                   .stalled = decode_seconds(json["stalled_seconds"]),
                   .stolen = decode_seconds(json["steal_seconds"]),
                   .dropped = decode_count(json["dropped"])};
  for (const Json culprit : json["culprits"].items()) {
    stalls.culprits.push_back(decode_culprit_time(culprit));
  }
  return stalls;
}

}  // namespace cpuwarden
