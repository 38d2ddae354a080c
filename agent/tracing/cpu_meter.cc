#include "agent/tracing/cpu_meter.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr int kReadAttempts = 64;
constexpr Duration kLongSlice = 1s;
constexpr Duration kAskInterval = 10s;

std::uint64_t load(const __u64& shared) { return __atomic_load_n(&shared, __ATOMIC_RELAXED); }

}  // namespace

CpuMeter::CpuMeter(const BpfPrograms& programs, const SlotTable& slots, Instant now)
    : programs_(programs), slots_(slots), cpus_(programs.banks().size()), started_(now) {
  ask_who_runs(now);
  for (int cpu = 0; cpu < std::ssize(cpus_); ++cpu) {
    if (sequence_of(cpu) == 0) {
      // After a switch, its first slice is already over and too short to matter.
      cpus_[cpu].first_slice_reported = now;
      cpus_[cpu].first_task = cpus_[cpu].confirmed;
    }
  }
}

const std::optional<OpenSlice>& CpuMeter::open_slice(int cpu) const { return cpus_.at(cpu).open; }

std::uint32_t CpuMeter::sequence_of(int cpu) const {
  return __atomic_load_n(&programs_.banks()[cpu].sequence, __ATOMIC_ACQUIRE);
}

// Empty for a CPU that switches too fast to read, whose open slice is negligible anyway.
std::optional<CpuMeter::Bank> CpuMeter::read_bank(int cpu) const {
  const cw_bank& shared = programs_.banks()[cpu];
  for (int attempt = 0; attempt < kReadAttempts; ++attempt) {
    const Bank bank{.sequence = sequence_of(cpu),
                    .slice_start_ns = load(shared.slice_start_ns),
                    .first_switch_ns = load(shared.first_switch_ns),
                    .running = shared.running};
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (bank.sequence % 2 == 0 && sequence_of(cpu) == bank.sequence) {
      return bank;
    }
  }
  return std::nullopt;
}

void CpuMeter::ask_who_runs(Instant now) {
  last_asked_ = now;
  for (int cpu = 0; cpu < std::ssize(cpus_); ++cpu) {
    cpus_[cpu].confirmed_sequence = sequence_of(cpu);
  }
  const auto [tasks, complete] = programs_.running_tasks();
  for (Cpu& cpu : cpus_) {
    cpu.confirmed = complete ? std::optional(cw_task{.flags = CW_TASK_IDLE}) : std::nullopt;
  }
  for (const cw_task& task : tasks) {
    if (task.cpu < cpus_.size()) {
      cpus_[task.cpu].confirmed = task;
    }
  }
}

// Empty before the CPU's first switch.
std::optional<OpenSlice> CpuMeter::slice_in(int cpu, const Bank& bank) const {
  if (bank.slice_start_ns == 0) {
    return std::nullopt;
  }
  const Cpu& state = cpus_[cpu];
  const bool confirmed = state.confirmed_sequence == bank.sequence;
  const cw_task task = confirmed ? state.confirmed.value_or(bank.running) : bank.running;
  return OpenSlice{.task = task,
                   .account = slots_.resolve(task),
                   .start = from_kernel_time(bank.slice_start_ns)};
}

// A task can be moved into a pod without leaving its CPU, so a long slice may have a stale account.
bool CpuMeter::has_unconfirmed_slice(Instant now) const {
  for (int cpu = 0; cpu < std::ssize(cpus_); ++cpu) {
    const auto bank = read_bank(cpu);
    if (!bank) {
      continue;
    }
    const auto open = bank->slice_start_ns == 0 ? cpus_[cpu].open : slice_in(cpu, *bank);
    if (open && open->account.slot != CW_SLOT_IDLE && now - open->start >= kLongSlice &&
        (open->account.pod == 0 || open->account.pod != programs_.banks()[cpu].owner)) {
      return true;
    }
  }
  return false;
}

std::vector<CpuMeter::Spent> CpuMeter::read(Instant now) {
  if (now - last_asked_ >= kAskInterval && has_unconfirmed_slice(now)) {
    ask_who_runs(now);
  }
  std::vector<Spent> spent;
  for (int cpu = 0; cpu < std::ssize(cpus_); ++cpu) {
    read_cpu(cpu, now, spent);
  }
  return spent;
}

void CpuMeter::read_closed_slices(int cpu, std::vector<cw_counter>& totals) const {
  const auto shared = programs_.counters(cpu);
  totals.resize(slots_.extent());
  for (std::size_t slot = 0; slot < totals.size(); ++slot) {
    totals[slot] = {.run_ns = load(shared[slot].run_ns), .delay_ns = load(shared[slot].delay_ns)};
  }
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

void CpuMeter::read_first_slice(int cpu, const Bank& bank, Instant now, std::vector<Spent>& spent) {
  Cpu& state = cpus_[cpu];
  if (!state.first_slice_reported) {
    return;
  }
  const bool ended = bank.slice_start_ns != 0;
  if (!ended && state.confirmed) {
    state.first_task = state.confirmed;
  }
  const cw_account account = state.first_task ? slots_.resolve(*state.first_task) : cw_account{};
  const Instant until = ended ? from_kernel_time(bank.first_switch_ns) : now;
  if (until > *state.first_slice_reported) {
    spent.push_back({.cpu = cpu, .slot = account.slot, .run = until - *state.first_slice_reported});
  }
  state.first_slice_reported = ended ? std::nullopt : std::optional(now);
  if (!ended && state.first_task) {
    state.open = {.task = *state.first_task, .account = account, .start = started_};
  }
}

// The counters are read before the bank. A slice that ends in between is then missed until the
// next reading, where the other order would count it twice.
void CpuMeter::read_cpu(int cpu, Instant now, std::vector<Spent>& spent) {
  Cpu& state = cpus_[cpu];
  read_closed_slices(cpu, totals_);
  state.open.reset();
  if (const auto bank = read_bank(cpu)) {
    read_first_slice(cpu, *bank, now, spent);
    if (const auto open = slice_in(cpu, *bank); open && open->start < now) {
      state.open = open;
      totals_.at(open->account.slot).run_ns += (now - open->start).count();
    }
  }

  state.reported.resize(totals_.size());
  for (std::uint32_t slot = 0; slot < totals_.size(); ++slot) {
    const auto advance = [](__u64& reported, __u64 total) {
      const Duration growth(total > reported ? total - reported : 0);
      reported += growth.count();
      return growth;
    };
    const Duration run = advance(state.reported[slot].run_ns, totals_[slot].run_ns);
    const Duration delay = advance(state.reported[slot].delay_ns, totals_[slot].delay_ns);
    if (run + delay > Duration::zero()) {
      spent.push_back({.cpu = cpu, .slot = slot, .run = run, .delay = delay});
    }
  }
}

}  // namespace cpuwarden
