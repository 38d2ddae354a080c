#include "agent/sources/isolation/idle_states.h"

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/node/derive/stalls/budget.h"

namespace cpuwarden {
namespace {

// The kernel writes 0 for no limit, and n/a for no latency at all.
bool allows(const std::string& resume_latency, std::uint64_t microseconds) {
  const auto limit = parse_number<std::uint64_t>(resume_latency).value_or(0);
  return resume_latency != "n/a" && (limit == 0 || microseconds <= limit);
}

}  // namespace

// The count is since boot, and so may be from before the pod had the CPU.
bool IdleStateReader::is_entered(const std::string& folder,
                                 const std::map<std::string, Usage>& earlier, Instant now) {
  const std::uint64_t count = read_number(folder + "/usage").value_or(0);
  const Usage* before = find_in(earlier, folder);
  Usage& usage = usage_[folder] = {count};
  if (before != nullptr) {
    usage.counts_until = count > before->count ? now + kWorstStallWindow : before->counts_until;
  }
  needs_second_reading_ |= before == nullptr && !is_copy_;
  return is_copy_ ? count > 0 : now < usage.counts_until;
}

std::map<int, DeepIdle> IdleStateReader::read(const CpuState& state) {
  needs_second_reading_ = false;
  const std::map<std::string, Usage> earlier = std::exchange(usage_, {});
  std::map<int, DeepIdle> entered;
  for (const int cpu : state.ownership.in(Pool::kExclusive)) {
    const auto budget = stall_budget(state, state.ownership.cpus.at(cpu).pod_uid);
    if (!budget) {
      continue;
    }
    const std::string limit =
        read_value(paths_.cpu(cpu) + "/power/pm_qos_resume_latency_us").value_or("");
    const std::string states = paths_.cpu(cpu) + "/cpuidle/";
    std::ignore = walk_folder(states, [&](const FolderEntry& entry) {
      const std::string folder = states + entry.name;
      const auto microseconds =
          static_cast<std::uint32_t>(read_number(folder + "/latency").value_or(0));
      const Duration latency = std::chrono::microseconds(microseconds);
      if (latency > *budget && allows(limit, microseconds) &&
          read_number(folder + "/disable").value_or(0) == 0 &&
          is_entered(folder, earlier, state.now.monotonic) &&
          latency > value_in(entered, cpu).latency) {
        entered[cpu] = {read_value(folder + "/name").value_or(entry.name), latency, limit};
      }
    });
  }
  return entered;
}

}  // namespace cpuwarden
