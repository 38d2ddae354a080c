#include "agent/daemon/node/history_feed.h"

#include "agent/base/lookup.h"
#include "agent/base/version.h"
#include "agent/history/audit_events.h"
#include "agent/io/clock.h"

namespace cpuwarden {

HistoryFeed::HistoryFeed(const AgentOptions& options)
    : store_(std::make_shared<HistoryStore>(history_folder(options.state_folder),
                                            options.history_bytes)) {
  store_->add(
      {{read_clocks().wall, "agent_started", fmt::format("cpuwarden {} started", version())}});
}

HistoryFeed::~HistoryFeed() {
  store_->add({{read_clocks().wall, "agent_stopped", "cpuwarden stopped"}});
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
  for (const CpuReport& cpu : after.cpus) {
    const CpuInterrupts* now = find_in(after.interrupts, cpu.cpu);
    const CpuInterrupts* then = find_in(earlier.interrupts, cpu.cpu);
    if (now != nullptr && then != nullptr) {
      store_->add_steal(
          cpu.holder.pod,
          std::max<Duration>(value_in(now->time, "steal") - value_in(then->time, "steal"), 0s));
    }
  }
}

void HistoryFeed::correction(const Correction& made) {
  if (made.outcome != Outcome::kNotNeeded) {
    store_->add({correction_event(made, read_clocks().wall)});
  }
}

}  // namespace cpuwarden
