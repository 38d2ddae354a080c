#include "agent/io/affinity.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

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
}

}  // namespace cpuwarden
