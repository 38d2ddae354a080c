#include "exporters/activity_report.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "agent/base/lookup.h"
#include "agent/report/recent_loss.h"
#include "agent/wire/activity.h"
#include "exporters/json_report.h"

namespace cpuwarden {
namespace {

// Over a shorter time, a rate is mostly noise.
constexpr Duration kShortestWindow = 500ms;

std::optional<Members<double>> load_of(const CpuUsage& usage, const CpuUsage* before) {
  constexpr double kSteps = 10'000;
  auto spent = usage.time;
  if (before != nullptr) {
    std::ranges::transform(spent, before->time, spent.begin(), std::minus{});
  }
  const Duration total = std::accumulate(spent.begin(), spent.end(), Duration::zero());
  if (total < kShortestWindow) {
    return std::nullopt;
  }
  Members<double> load;
  for (std::size_t by = 0; by < spent.size(); ++by) {
    load.emplace_back(kUsedByNames.at(by),
                      std::round(kSteps * to_seconds(spent.at(by)) / to_seconds(total)) / kSteps);
  }
  return load;
}

CpuActivity activity_of(const CpuReport& cpu, const Timeline& timeline, const Reading& base) {
  const Reading& latest = timeline.latest;
  const Duration uptime = latest.audited_at - timeline.first_audit_at.value_or(latest.audited_at);
  CpuActivity activity;
  if (const CpuUsage* usage = find_in(latest.report.observation->usage.cpus, cpu.cpu)) {
    const auto& earlier = base.report.observation;
    activity.load = load_of(*usage, earlier ? find_in(earlier->usage.cpus, cpu.cpu) : nullptr);
  }
  if (cpu.has_owner() && cpu.watched_for) {
    activity.watched_for = std::min({*cpu.watched_for, uptime, kIntrusionWindow});
  }
  if (const RecentStalls* recent = find_in(latest.report.observation->stalls.stalls, cpu.cpu);
      recent != nullptr && recent->pod_uid == cpu.pod_uid) {
    activity.stalls = *recent;
  }
  return activity;
}

std::vector<PodWaits> shared_pool_of(const Timeline& timeline) {
  constexpr std::size_t kMostPods = 8;
  constexpr std::size_t kMostCulprits = 3;
  std::map<PodName, PodWaits> pods = RecentLoss(timeline, 10s).waits();
  for (const CpuReport& cpu : timeline.latest.report.audit->cpus) {
    pods.erase(cpu.holder.pod);
  }
  std::vector<PodWaits> busiest;
  for (auto& [name, pod] : pods) {
    pod.keep_largest(kMostCulprits);
    busiest.push_back(std::move(pod));
  }
  std::ranges::sort(busiest, std::greater{},
                    [](const PodWaits& pod) { return pod.ran + pod.waited(); });
  busiest.resize(std::min(busiest.size(), kMostPods));
  return busiest;
}

ActivityAnswer activity_since(const Reading& base, const Timeline& timeline, Instant now) {
  const Reading& latest = timeline.latest;
  const Audit& audit = *latest.report.audit;
  ActivityAnswer answer{
      {.age = now - latest.observed_at,
       .quiet = audit.quiet,
       .housekeeping = audit.housekeeping,
       .stalls_unrecorded_because = latest.report.observation->stalls.stalls_unrecorded_because,
       .memory_nodes = audit.memory_nodes,
       .intruders = audit.intruders,
       .intrusion_limits = audit.intrusion_limits,
       .shared_pool = shared_pool_of(timeline)}};
  for (Intruder& intruder : answer.intruders) {
    intruder.ago += now - latest.audited_at;
  }
  for (const CpuReport& cpu : audit.cpus) {
    answer.cpus[cpu.cpu] = activity_of(cpu, timeline, base);
  }
  return answer;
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

  [[nodiscard]] PodView view() const {
    PodView view{.name = pod_.name,
                 .uid = pod_.uid,
                 .exclusive = pod_.exclusive,
                 .throttling = throttling_since(has_counted() ? before_->throttling : Throttling{},
                                                pod_.throttling),
                 .stall_budget = pod_.stall_budget};
    if (has_counted()) {
      view.counted = latest_.audited_at - base_->audited_at;
      view.interrupts = interrupts();
    }
    if (has_timed()) {
      view.timed = latest_.observed_at - base_->observed_at;
    }
    for (std::size_t i = 0; i < pod_.containers.size(); ++i) {
      view.containers.push_back(container_view(i));
    }
    return view;
  }

 private:
  [[nodiscard]] const PodReport* same_pod_in(const Reading& reading) const {
    if (!reading.report.audit) {
      return nullptr;
    }
    const auto& pods = reading.report.audit->pods;
    const auto found = std::ranges::find(pods, pod_.uid, &PodReport::uid);
    const bool is_same = found != pods.end() && found->exclusive == pod_.exclusive &&
                         std::ranges::equal(found->containers, pod_.containers, {},
                                            &ContainerReport::id, &ContainerReport::id);
    return is_same ? &*found : nullptr;
  }

  // Files are read at each audit, and the kernel's counters at each tick.
  [[nodiscard]] bool has_counted() const {
    return before_ != nullptr && latest_.audited_at - base_->audited_at >= kShortestWindow;
  }
  [[nodiscard]] bool has_timed() const {
    return before_ != nullptr && !latest_.report.observation->usage.cpus.empty() &&
           latest_.observed_at - base_->observed_at >= kShortestWindow;
  }

  static ThrottlingView throttling_since(const Throttling& before, const Throttling& now) {
    return {now, now.periods && before.periods
                     ? std::optional(growth(*now.periods, *before.periods))
                     : std::nullopt};
  }

  void add_run_time(ContainerView& container) const {
    const auto& totals = latest_.report.observation->usage.containers;
    const ContainerName name{pod_.name, container.name};
    const RunTime now = value_in(totals, name);
    const RunTime before = value_in(base_->report.observation->usage.containers, name);
    Duration& run = container.run.emplace();
    for (const auto& [node, time] : now.by_numa_node) {
      run += time - value_in(before.by_numa_node, node);
    }
    if (const CpuSet& near = container.device_nodes; !near.empty()) {
      container.far_from_devices = now.away_from(near) - before.away_from(near);
    }
    // A kernel without CONFIG_SCHED_INFO counts no delay for anyone.
    if (std::ranges::any_of(totals, [](const auto& one) { return one.second.delay > 0s; })) {
      container.delay = now.delay - before.delay;
    }
  }

  [[nodiscard]] ContainerView container_view(std::size_t index) const {
    const ContainerReport& container = pod_.containers[index];
    ContainerView view{.name = container.name,
                       .exclusive = container.exclusive,
                       .allowed = container.allowed,
                       .home_nodes = container.home_nodes,
                       .anonymous = container.anonymous,
                       .throttling = throttling_since(
                           has_counted() ? before_->containers[index].throttling : Throttling{},
                           container.throttling),
                       .device_nodes = container.device_nodes};
    if (has_timed()) {
      add_run_time(view);
    }
    return view;
  }

  [[nodiscard]] std::map<int, CpuInterrupts> interrupts() const {
    const auto risen = [](const auto& now, const auto& before) {
      std::map<std::string, std::uint64_t> rises;
      for (const auto& [name, count] : now) {
        if (const std::uint64_t rise = growth(count, value_in(before, name)); rise > 0) {
          rises[name] = rise;
        }
      }
      return rises;
    };
    std::map<int, CpuInterrupts> cpus;
    for (const int cpu : pod_.exclusive) {
      const CpuInterrupts* now = find_in(latest_.report.audit->interrupts, cpu);
      const CpuInterrupts* before = find_in(base_->report.audit->interrupts, cpu);
      if (now == nullptr || before == nullptr ||
          !base_->report.audit->sources.ok(Source::kInterrupts)) {
        continue;
      }
      CpuInterrupts& since =
          cpus[cpu] = {.counts = risen(now->counts, before->counts),
                       .devices = risen(comparable_devices(*now, *before), before->devices)};
      for (const auto& [type, time] : now->time) {
        if (const Duration* earlier = find_in(before->time, type)) {
          since.time[type] = time - *earlier;
        }
      }
    }
    return cpus;
  }

  const PodReport& pod_;
  const Reading& latest_;
  const Reading* base_;
  const PodReport* before_ = nullptr;
};

}  // namespace

JsonObject activity_json(const Timeline& timeline, Instant now) {
  return to_wire(activity_since(timeline.ticks.front(), timeline, now),
                 heading_json(*timeline.latest.report.audit));
}

JsonObject pods_json(const Audit& audit) {
  PodsAnswer answer;
  for (const PodReport& pod : audit.pods) {
    answer.pods.push_back({pod.name, pod.uid});
  }
  return to_wire(answer, heading_json(audit));
}

const PodReport* find_pod(const Audit& audit, std::string_view name) {
  const PodReport* found = nullptr;
  for (const auto& pod : audit.pods) {
    if (pod.name.str() == name && (found == nullptr || found->containers.empty())) {
      found = &pod;
    }
  }
  return found;
}

JsonObject pod_json(const PodReport& pod, const Timeline& timeline, Instant now) {
  const PodComparison comparison(pod, timeline);
  const Reading& base = comparison.base();
  const bool is_long_enough = timeline.latest.observed_at - base.observed_at >= 1s;
  ActivityAnswer answer =
      activity_since(is_long_enough ? base : timeline.ticks.front(), timeline, now);
  answer.pod = comparison.view();
  answer.pod->lost_time = RecentLoss(timeline, kWaitWindow).judge(pod);
  return to_wire(answer, heading_json(*timeline.latest.report.audit));
}

}  // namespace cpuwarden
