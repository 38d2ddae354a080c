#include "agent/tracing/stalls/culprit_names.h"

#include <cstring>

#include "agent/io/file.h"
#include "agent/sources/isolation/irq_steering.h"

namespace cpuwarden {
namespace {

static_assert(kCauseNames.size() == CW_CAUSES &&
              static_cast<Cause>(CW_CAUSE_MEMORY) == Cause::kOwnMemory);

constexpr auto kSoftirqs = std::to_array<std::string_view>(
    {"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"});
constexpr auto kIpis =
    std::to_array<std::string_view>({"unknown", "reschedule", "call_function", "irq_work"});

std::string name_in(std::span<const std::string_view> names, std::uint64_t index) {
  return index < names.size() ? std::string(names[index]) : "unknown";
}

std::string task_name(UsedBy by, const std::string& process) {
  if (by == UsedBy::kIdle) {
    return "idle";
  }
  return process.empty() ? "unknown" : process;
}

}  // namespace

std::string name_in_comm(std::span<const __u64, 2> comm) {
  const auto* text = reinterpret_cast<const char*>(comm.data());
  return {text, strnlen(text, comm.size_bytes())};
}

const std::string& CulpritNames::function_at(std::uint64_t address) {
  std::string& name = functions_[address];
  return name.empty() ? name = programs_.function_name(address) : name;
}

const std::string& CulpritNames::device_of(int irq) {
  std::string& name = devices_[irq];
  if (name.empty()) {
    name = irq_handlers(paths_, irq);
  }
  if (name.empty()) {  // a per-CPU interrupt, as Arm's timer and IPIs are, has no name in procfs
    name = read_value(fmt::format("{}/kernel/irq/{}/actions", paths_.sysfs, irq)).value_or("");
  }
  return name.empty() ? name = fmt::format("irq{}", irq) : name;
}

Culprit CulpritNames::name(const cw_culprit& raw, const std::string& owner_uid,
                           const Names& names) {
  Culprit culprit{.cause = static_cast<Cause>(raw.cause % CW_CAUSES)};
  if (raw.slot >= CW_SLOT_OWN_LIMIT) {
    return {.cause = Cause::kThrottle,
            .name = raw.slot == CW_SLOT_OWN_LIMIT ? "cfs_quota" : std::string(kLimitAbovePod)};
  }
  const std::string process = name_in_comm(raw.comm);
  if (culprit.cause == Cause::kTask || !process.empty()) {
    const Account& account = slots_.account_of(raw.slot);
    culprit.by = slots_.user_of(raw.slot);
    if (account.pod_uid == owner_uid) {  // outside its containers are only the runtime's monitors
      culprit.by = account.container_id.empty() ? UsedBy::kHost : UsedBy::kOwner;
    }
    culprit.origin = account.pod_uid.empty() ? account.unit : names.pod(account.pod_uid).str();
  }
  const bool is_function = raw.detail >= CW_FIRST_ADDRESS;
  switch (culprit.cause) {
    case Cause::kTask:
      culprit.name = task_name(culprit.by, process);
      culprit.name += raw.detail == CW_MANY_TASKS ? kAndOthers : "";
      culprit.is_realtime = raw.detail == CW_REALTIME_TASK;
      culprit.function = is_function ? function_at(raw.detail) : "";
      break;
    case Cause::kIrq:
      culprit.irq = static_cast<int>(raw.detail);
      culprit.name = device_of(static_cast<int>(raw.detail));
      break;
    case Cause::kSoftirq:
      culprit.name = name_in(kSoftirqs, raw.detail);
      break;
    case Cause::kIpi:
      culprit.name = is_function ? function_at(raw.detail) : name_in(kIpis, raw.detail);
      culprit.sender = process;
      break;
    case Cause::kTimer:
      culprit.name = "local_timer";
      break;
    case Cause::kNmi:
      culprit.name = function_at(raw.detail);
      break;
    case Cause::kThrottle:
      culprit.name = raw.detail == CW_THROTTLE_RT ? kRealtimeThrottling : "cfs_quota";
      break;
    case Cause::kOwnMemory:
      culprit.name = raw.detail == CW_MEMORY_COMPACTION ? "compaction" : "reclaim";
      break;
  }
  return culprit;
}

}  // namespace cpuwarden
