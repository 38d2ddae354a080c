#include "exporters/activity_report.h"

#include <algorithm>
#include <numeric>

#include "agent/base/lookup.h"
#include "agent/history/records.h"

namespace cpuwarden {
namespace {

constexpr int kActivitySchema = 1;
// Over a shorter time, a rate is mostly noise.
constexpr Duration kShortestWindow = 500ms;

JsonObject start_of(const Audit& audit) {
  JsonObject json;
  json.number("schema", kActivitySchema).text("node", audit.node).text("time", rfc3339(audit.time));
  return json;
}

JsonObject name_json(const PodReport& pod) {
  JsonObject json;
  json.text("namespace", pod.name.ns).text("pod", pod.name.name).text("pod_uid", pod.uid);
  return json;
}

void add_load(const CpuUsage& usage, const CpuUsage* before, JsonObject& json) {
  auto spent = usage.time;
  if (before != nullptr) {
    std::ranges::transform(spent, before->time, spent.begin(), std::minus{});
  }
  const Duration total = std::accumulate(spent.begin(), spent.end(), Duration::zero());
  if (total < kShortestWindow) {
    return;
  }
  JsonObject load;
  for (std::size_t by = 0; by < spent.size(); ++by) {
    load.raw(kUsedByNames.at(by),
             fmt::format("{:.4f}", to_seconds(spent.at(by)) / to_seconds(total)));
  }
  json.object("load", load);
}

void add_stalls(const RecentStalls& recent, JsonObject& json) {
  json.seconds("recorded_seconds", recent.recorded)
      .objects("culprits", recent.culprits, culprit_time_json);
  if (recent.worst) {
    json.object("worst_stall", stall_json(*recent.worst));
  }
}

std::string cpus_json(const Timeline& timeline, const Reading& base) {
  const Reading& latest = timeline.latest;
  const Duration uptime = latest.audited_at - timeline.first_audit_at.value_or(latest.audited_at);
  std::vector<std::string> cpus;
  for (const CpuReport& cpu : latest.report.audit->cpus) {
    JsonObject json;
    json.number("cpu", cpu.cpu);
    if (const CpuUsage* usage = find_in(latest.report.observation->usage.cpus, cpu.cpu)) {
      const auto& earlier = base.report.observation;
      add_load(*usage, earlier ? find_in(earlier->usage.cpus, cpu.cpu) : nullptr, json);
    }
    if (cpu.has_owner() && cpu.watched_for) {
      json.seconds("watched_seconds", std::min({*cpu.watched_for, uptime, kIntrusionWindow}));
    }
    if (const RecentStalls* recent = find_in(latest.report.observation->stalls.stalls, cpu.cpu);
        recent != nullptr && recent->pod_uid == cpu.pod_uid) {
      add_stalls(*recent, json);
    }
    cpus.push_back(json.str());
  }
  return json_array(cpus);
}

std::string intruders_json(const Audit& audit, Duration since_audit) {
  std::vector<std::string> intruders;
  intruders.reserve(audit.intruders.size());
  for (const Intruder& one : audit.intruders) {
    intruders.push_back(JsonObject()
                            .number("cpu", one.cpu)
                            .text("by", name_of(one.by))
                            .text("process", one.process)
                            .text_if_set("origin", one.origin)
                            .raw("stays", std::to_string(one.stays))
                            .seconds("total_seconds", one.total)
                            .seconds("longest_seconds", one.longest)
                            .seconds("seen_seconds_ago", one.ago + since_audit)
                            .str());
  }
  return json_array(intruders);
}

JsonObject activity_since(const Reading& base, const Timeline& timeline, Instant now) {
  const Audit& audit = *timeline.latest.report.audit;
  return start_of(audit)
      .seconds("age_seconds", now - timeline.latest.observed_at)
      .text("quiet_cpus", audit.quiet.str())
      .text("housekeeping_cpus", audit.housekeeping.str())
      .text("stalls_unrecorded_because",
            timeline.latest.report.observation->stalls.stalls_unrecorded_because)
      .raw("memory_nodes", std::to_string(audit.memory_nodes))
      .raw("intrusion_share", fmt::format("{}", audit.intrusion_limits.share))
      .seconds("intrusion_stay_seconds", audit.intrusion_limits.stay)
      .raw("cpus", cpus_json(timeline, base))
      .raw("intruders", intruders_json(audit, now - timeline.latest.audited_at));
}

std::uint64_t growth(std::uint64_t now, std::uint64_t before) {
  return now - std::min(now, before);
}

// A device that is missing from a full list had no interrupts. If the list was cut, nothing is
// known.
std::map<std::string, std::uint64_t> comparable_devices(CpuInterrupts now,
                                                        const CpuInterrupts& before) {
  std::erase_if(now.devices, [&](const auto& device) {
    return !before.lists_all_devices && !before.devices.contains(device.first);
  });
  return std::move(now.devices);
}

// One pod now, against the oldest kept audit in which it had the same containers and CPUs.
class PodComparison {
 public:
  PodComparison(const PodReport& pod, const Timeline& timeline)
      : pod_(pod), latest_(timeline.latest), base_(&timeline.ticks.front()) {
    for (const Reading& reading : timeline.audits) {
      if (before_ = same_pod_in(reading); before_ != nullptr) {
        base_ = &reading;
        break;
      }
    }
  }

  [[nodiscard]] const Reading& base() const { return *base_; }

  [[nodiscard]] JsonObject json() const {
    JsonObject json = name_json(pod_).text("exclusive_cpus", pod_.exclusive.str());
    if (pod_.stall_budget) {
      json.seconds("stall_budget_seconds", *pod_.stall_budget);
    }
    if (has_counted()) {
      json.seconds("counted_seconds", latest_.counted_at - base_->counted_at)
          .raw("interrupts", interrupts_json());
    }
    if (has_timed()) {
      json.seconds("timed_seconds", latest_.observed_at - base_->observed_at);
    }
    add_throttling(pod_.throttling, has_counted() ? before_->throttling : Throttling{}, json);
    std::vector<std::string> containers;
    containers.reserve(pod_.containers.size());
    for (std::size_t i = 0; i < pod_.containers.size(); ++i) {
      containers.push_back(container_json(i).str());
    }
    return json.raw("containers", json_array(containers));
  }

 private:
  [[nodiscard]] const PodReport* same_pod_in(const Reading& reading) const {
    if (!reading.report.audit) {
      return nullptr;
    }
    const auto& pods = reading.report.audit->pods;
    const auto found = std::ranges::find(pods, pod_.uid, &PodReport::uid);
    const bool is_same = found != pods.end() && (*found)->exclusive == pod_.exclusive &&
                         std::ranges::equal((*found)->containers, pod_.containers, {},
                                            &ContainerReport::id, &ContainerReport::id);
    return is_same ? found->get() : nullptr;
  }

  // Files are read at each audit, and the kernel's counters at each tick.
  [[nodiscard]] bool has_counted() const {
    return before_ != nullptr && latest_.counted_at - base_->counted_at >= kShortestWindow;
  }
  [[nodiscard]] bool has_timed() const {
    return before_ != nullptr && !latest_.report.observation->usage.cpus.empty() &&
           latest_.observed_at - base_->observed_at >= kShortestWindow;
  }

  static void add_throttling(const Throttling& now, const Throttling& before, JsonObject& json) {
    if (now.quota) {
      json.number("quota_us", now.quota->quota_us).number("period_us", now.quota->period_us);
    }
    if (now.periods) {
      json.raw("throttled_periods_total", std::to_string(*now.periods));
    }
    if (now.periods && before.periods) {
      json.raw("throttled_periods", std::to_string(growth(*now.periods, *before.periods)));
    }
  }

  void add_run_time(const std::string& container, JsonObject& json) const {
    const auto& totals = latest_.report.observation->usage.containers;
    const ContainerName name{pod_.name, container};
    const RunTime now = value_in(totals, name);
    const RunTime before = value_in(base_->report.observation->usage.containers, name);
    Duration run{};
    for (const auto& [node, time] : now.by_numa_node) {
      run += time - value_in(before.by_numa_node, node);
    }
    json.seconds("run_seconds", run);
    // A kernel without CONFIG_SCHED_INFO counts no delay for anyone.
    if (std::ranges::any_of(totals, [](const auto& one) { return one.second.delay > 0s; })) {
      json.seconds("run_delay_seconds", now.delay - before.delay);
    }
  }

  [[nodiscard]] JsonObject container_json(std::size_t index) const {
    const ContainerReport& container = pod_.containers[index];
    JsonObject anonymous;
    for (const auto& [node, bytes] : container.anonymous) {
      anonymous.raw(std::to_string(node), std::to_string(bytes));
    }
    JsonObject json;
    json.text("container", container.name)
        .text("exclusive_cpus", container.exclusive.str())
        .text("home_nodes", container.home_nodes.str())
        .object("anonymous_bytes", anonymous);
    if (container.allowed) {
      json.text("allowed_cpus", container.allowed->str());
    }
    add_throttling(container.throttling,
                   has_counted() ? before_->containers[index].throttling : Throttling{}, json);
    if (has_timed()) {
      add_run_time(container.name, json);
    }
    return json;
  }

  [[nodiscard]] std::string interrupts_json() const {
    const auto risen = [](const auto& now, const auto& before) {
      JsonObject json;
      for (const auto& [name, count] : now) {
        if (const std::uint64_t rise = growth(count, value_in(before, name)); rise > 0) {
          json.raw(name, std::to_string(rise));
        }
      }
      return json;
    };
    std::vector<std::string> cpus;
    for (const int cpu : pod_.exclusive) {
      const CpuInterrupts* now = find_in(latest_.report.audit->interrupts, cpu);
      const CpuInterrupts* before = find_in(base_->report.audit->interrupts, cpu);
      if (now == nullptr || before == nullptr ||
          !base_->report.audit->sources.ok(Source::kInterrupts)) {
        continue;
      }
      JsonObject times;
      for (const auto& [type, time] : now->time) {
        if (const Duration* earlier = find_in(before->time, type)) {
          times.seconds(type, time - *earlier);
        }
      }
      cpus.push_back(
          JsonObject()
              .number("cpu", cpu)
              .object("counts", risen(now->counts, before->counts))
              .object("devices", risen(comparable_devices(*now, *before), before->devices))
              .object("seconds", times)
              .str());
    }
    return json_array(cpus);
  }

  const PodReport& pod_;
  const Reading& latest_;
  const Reading* base_;
  const PodReport* before_ = nullptr;
};

}  // namespace

JsonObject activity_json(const Timeline& timeline, Instant now) {
  return activity_since(timeline.ticks.front(), timeline, now);
}

JsonObject pods_json(const Audit& audit) {
  std::vector<std::string> pods;
  pods.reserve(audit.pods.size());
  for (const auto& pod : audit.pods) {
    pods.push_back(name_json(*pod).str());
  }
  return start_of(audit).raw("pods", json_array(pods));
}

const PodReport* find_pod(const Audit& audit, std::string_view name) {
  const PodReport* found = nullptr;
  for (const auto& pod : audit.pods) {
    if (pod->name.str() == name && (found == nullptr || found->containers.empty())) {
      found = pod.get();
    }
  }
  return found;
}

JsonObject pod_json(const PodReport& pod, const Timeline& timeline, Instant now) {
  const PodComparison comparison(pod, timeline);
  const Reading& base = comparison.base();
  const bool is_long_enough = timeline.latest.observed_at - base.observed_at >= 1s;
  return activity_since(is_long_enough ? base : timeline.ticks.front(), timeline, now)
      .object("pod", comparison.json());
}

}  // namespace cpuwarden
