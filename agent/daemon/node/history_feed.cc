#include "agent/daemon/node/history_feed.h"

#include "agent/base/lookup.h"
#include "agent/base/version.h"
#include "agent/history/audit_events.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/tracing/tracer.h"

namespace cpuwarden {
namespace {

constexpr Duration kClockStep = 2s;

}  // namespace

HistoryFeed::HistoryFeed(const AgentOptions& options)
    : store_(std::make_shared<HistoryStore>(history_folder(options.state_folder),
                                            options.history_bytes)),
      last_clocks_(read_clocks()) {
  store_->add(std::vector<HistoryEvent>{
      {read_clocks().wall, "agent_started", fmt::format("cpuwarden {} started", version())}});
}

HistoryFeed::~HistoryFeed() {
  store_->add(
      std::vector<HistoryEvent>{{read_clocks().wall, "agent_stopped", "cpuwarden stopped"}});
}

void HistoryFeed::audit(const Audit* before, const Audit& after, const FindingChanges& changes,
                        const Writes& writes) {
  static const Audit kNothing;
  const Audit& earlier = before != nullptr ? *before : kNothing;
  std::vector<HistoryEvent> events = placement_events(earlier, after, writes);
  for (const auto& [change, findings] : {std::pair{"opened", &changes.opened},
                                         {"ignored", &changes.ignored},
                                         {"closed", &changes.closed},
                                         {"closed", &changes.closed_while_ignored}}) {
    for (const Finding& finding : *findings) {
      events.push_back(finding_event(finding, change, after.time));
    }
  }
  store_->add(events);
  store_->add(open_findings(after));
  for (const CpuReport& cpu : after.cpus) {
    const CpuInterrupts* now = find_in(after.interrupts, cpu.cpu);
    const CpuInterrupts* then = find_in(earlier.interrupts, cpu.cpu);
    if (now != nullptr && then != nullptr) {
      store_->add_steal(
          cpu.holder.pod,
          std::max<Duration>(value_in(now->time, "steal") - value_in(then->time, "steal"), 0s),
          earlier.time + ((after.time - earlier.time) / 2));
    }
  }
}

void HistoryFeed::readings(const LostTimeReadings& readings, Now now) {
  const Now before = std::exchange(last_clocks_, now);
  if (const Duration step = (now.wall - before.wall) - (now.monotonic - before.monotonic);
      std::chrono::abs(step) > kClockStep) {
    store_->add(std::vector<HistoryEvent>{
        {now.wall, "clock_stepped",
         fmt::format("The clock was set {} by {}", step > 0s ? "forward" : "back",
                     format_duration(std::chrono::abs(step)))}});
  }
  store_->add(readings, now);
}

// Format 1 does not say which pod of a name a record is about.
void HistoryFeed::restore_stalls(Tracer& tracer) const {
  HistoryReader history = store_->reader();
  std::erase_if(history.segments,
                [](const Segment& segment) { return segment.format1 != nullptr; });
  const WallTime now = read_clocks().wall;
  tracer.restore_stalls(
      stall_totals_in(history, {now - kStallWindow, now}),
      find_stalls(history, {.since = now - kWorstStallWindow, .until = now}).stalls);
}

void HistoryFeed::correction(const Correction& made) {
  if (made.outcome != Outcome::kNotNeeded) {
    store_->add(std::vector{correction_event(made, read_clocks().wall)});
  }
}

}  // namespace cpuwarden
