#include "agent/history/trace_events.h"

#include <algorithm>
#include <map>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

class TraceWriter {
 public:
  explicit TraceWriter(WallTime start) : start_(start) {}

  void add(const Stall& stall, std::string_view category, const std::string& track_name) {
    Track& track = track_of(stall.pod, track_name);
    const std::vector<StallPart> parts =
        stall.parts.empty() ? std::vector{StallPart{stall.culprit, stall.length, stall.pid}}
                            : stall.parts;
    // Times are rounded, and a viewer drops slices that overlap.
    WallTime at = std::max(stall.time, track.end);
    for (const StallPart& part : parts) {
      JsonObject arguments = to_wire(part);
      arguments.text("start", rfc3339(at, 6))
          .seconds(fmt::format("whole_{}_seconds", category), stall.length)
          .number("cpu", stall.cpu)
          .text_if_set("thread", stall.thread);
      if (part.culprit == stall.culprit && !stall.stack.empty()) {
        arguments.text("stack", join(stall.stack, " < "));
      }
      events_.add(event("X", part.culprit.str(), track)
                      .text("cat", category)
                      .raw("ts", microseconds(at - start_))
                      .raw("dur", microseconds(part.length))
                      .object("args", arguments)
                      .str());
      at = std::min(at, WallTime::max() - kLongestTotal) + part.length;
    }
    track.end = at;
  }

  void add(const HistoryEvent& happened) {
    events_.add(event("i", happened.type, track_of({}, "events"))
                    .text("s", "t")
                    .raw("ts", microseconds(happened.time - start_))
                    .object("args", to_wire(happened))
                    .str());
  }

  std::string str() && { return std::move(events_).str(); }

 private:
  struct Track {
    int pid = 0;
    int tid = 0;
    WallTime end;
  };

  static std::string microseconds(Duration time) {
    return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
  }

  static JsonObject event(std::string_view phase, std::string_view name, const Track& track) {
    return JsonObject()
        .text("ph", phase)
        .text("name", name)
        .number("pid", track.pid)
        .number("tid", track.tid);
  }

  Track& track_of(const PodName& pod, const std::string& name) {
    const auto [process, is_new_pod] = pids_.try_emplace(pod, static_cast<int>(pids_.size()) + 1);
    const auto [track, is_new] = tracks_.try_emplace(
        {pod, name}, Track{process->second, static_cast<int>(tracks_.size()) + 1});
    const auto add_name = [&](std::string_view kind, std::string_view text) {
      events_.add(
          event("M", kind, track->second).object("args", JsonObject().text("name", text)).str());
    };
    if (is_new_pod) {
      add_name("process_name", pod.name.empty() ? "the node" : pod.str());
    }
    if (is_new) {
      add_name("thread_name", name);
    }
    return track->second;
  }

  WallTime start_;
  JsonArray events_;
  std::map<PodName, int> pids_;
  std::map<std::pair<PodName, std::string>, Track> tracks_;
};

}  // namespace

JsonObject trace_events(const FoundStalls& stalls, const FoundWaits& waits,
                        const FoundEvents& events) {
  // A viewer holds times as doubles, which have too few digits for a date.
  WallTime start = events.events.empty() ? WallTime::max() : events.events.front().time;
  for (const std::vector<Stall>* list : {&stalls.stalls, &waits.longest}) {
    start = list->empty() ? start : std::min(start, list->front().time);
  }
  TraceWriter writer(start);
  for (const Stall& stall : stalls.stalls) {
    writer.add(
        stall, "stall",
        fmt::format("CPU {}{}", stall.cpu, stall.culprit.is_estimate() ? ", page faults" : ""));
  }
  for (const Stall& wait : waits.longest) {
    writer.add(wait, "wait",
               std::string(trim(fmt::format("{} {}", wait.thread, wait.tid.value_or(0)))));
  }
  for (const HistoryEvent& event : events.events) {
    writer.add(event);
  }
  JsonObject about;
  about.text("node", stalls.node)
      .number("omitted_stalls", static_cast<std::int64_t>(stalls.omitted + stalls.dropped()));
  if (start != WallTime::max()) {
    about.text("start", rfc3339(start, 6));
  }
  return JsonObject()
      .raw("traceEvents", std::move(writer).str())
      .object("otherData", about)
      .number("schema", 1);
}

}  // namespace cpuwarden
