#include "agent/io/affinity.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// A thread preempts another on waking only if its slice is the shorter one.
constexpr std::chrono::microseconds kReactorSlice{300};
constexpr std::chrono::microseconds kWorkerSlice{400};

using Mask = std::array<cpu_set_t, CpuSet::kLimit / CPU_SETSIZE>;

CpuSet own_affinity() {
  Mask mask{};
  sched_getaffinity(0, sizeof(mask), mask.data());
  CpuSet cpus;
  for (int cpu = 0, left = CPU_COUNT_S(sizeof(mask), mask.data()); left > 0; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) {
      cpus.add(cpu);
      --left;
    }
  }
  return cpus;
}

// The kernel narrows `cpus` to our cpuset, and refuses if nothing is left.
bool move_all_threads(const CpuSet& cpus) {
  Mask mask{};
  for (const int cpu : cpus) {
    CPU_SET_S(cpu, sizeof(mask), mask.data());
  }
  if (sched_setaffinity(0, sizeof(mask), mask.data()) != 0) {
    return false;
  }
  for (const auto& task : list_folder("/proc/self/task").value_or(std::vector<FolderEntry>{})) {
    sched_setaffinity(parse_number<pid_t>(task.name).value_or(0), sizeof(mask), mask.data());
  }
  return true;
}

void ask_for_slices_of(std::chrono::nanoseconds slice) {
  // The kernel's struct sched_attr, which glibc 2.36 lacks.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0 &&
      attributes.policy == SCHED_OTHER) {
    attributes.runtime = slice.count();
    syscall(SYS_sched_setattr, 0, &attributes, 0);
  }
}

}  // namespace

Affinity::Affinity() : at_start_(own_affinity()) {}

bool Affinity::avoid(const CpuSet& quiet, const CpuSet& online) {
  const CpuSet preferred = (at_start_ & online) - quiet;
  return own_affinity() == preferred || move_all_threads(preferred) ||
         move_all_threads(online - quiet);
}

void yield_to_the_reactor() {
  constexpr int kNicer = 5;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kNicer);  // on Linux, one thread's
  ask_for_slices_of(kWorkerSlice);
}

void wake_without_preempting() {
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);  // on Linux, one thread's
}

void ask_for_short_slices() { ask_for_slices_of(kReactorSlice); }

}  // namespace cpuwarden
