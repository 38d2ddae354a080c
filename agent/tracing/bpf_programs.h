#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/tracing/stalls/stall_programs.h"
#include "bpf/contract.h"

struct cpuwarden_bpf;
struct ring_buffer;

namespace cpuwarden {

struct BpfOptions {
  bool cpuset_is_v1 = false;
  std::uint32_t slots = 0;
  bool records_stalls = false;
  bool splits_waits = false;
  std::uint32_t wait_rows = 0;  // in one table; 0 to choose by the number of CPUs
  bool has_tickless_cpus = false;
};

// Owns the kernel programs and their maps. Nothing is pinned, so all of it goes with the process.
class BpfPrograms {
 public:
  // An error names the cause and the remedy.
  static Result<std::unique_ptr<BpfPrograms>> load(const BpfOptions& options);
  static std::vector<std::string> program_names();
  BpfPrograms(const BpfPrograms&) = delete;
  BpfPrograms& operator=(const BpfPrograms&) = delete;
  ~BpfPrograms();

  // Two steps, so that the cgroup map can be filled after the first and before time is counted.
  Status attach_cgroup_programs();
  Status attach_scheduler_program();
  [[nodiscard]] std::map<std::string, bool> attached() const;

  // Negative where the kernel can't send events safely; then the caller must poll.
  [[nodiscard]] int event_fd() const;
  std::vector<cw_cgroup_event> take_events();
  [[nodiscard]] cw_losses losses() const;

  bool set_account(std::uint64_t cgroup, cw_account account);
  void erase_accounts(std::span<const std::uint64_t> cgroups);
  [[nodiscard]] std::optional<cw_account> find_account(std::uint64_t cgroup) const;
  [[nodiscard]] std::vector<std::uint64_t> account_keys() const;

  [[nodiscard]] std::uint32_t slots() const { return slots_; }
  [[nodiscard]] std::span<cw_bank> banks() const { return banks_; }
  [[nodiscard]] std::span<const cw_counter> counters(int cpu) const;
  [[nodiscard]] std::span<const cw_flight> flights(int cpu) const;

  // Gives the programs each CPU's other table of waits, and returns the tables that they had.
  [[nodiscard]] std::vector<std::span<cw_wait_row>> swap_wait_tables() const;
  [[nodiscard]] std::span<const cw_victim> victims() const { return victims_; }
  [[nodiscard]] std::span<const cw_thread> threads() const { return threads_; }
  // Interrupts the CPU, to book the wait so far of the thread at this place.
  void catch_up(int cpu, std::uint64_t place) const;

  [[nodiscard]] std::span<cw_demand> demands() const { return demands_; }
  // From now on the programs book nothing to the periods before this one.
  void close_periods_before(std::uint64_t period) const;

  // Null unless the options asked for stalls.
  [[nodiscard]] StallPrograms* stall_programs() const { return stall_programs_.get(); }
  // The name of the kernel function at this address.
  [[nodiscard]] std::string function_name(std::uint64_t address) const;

  // A series of cw_thread_sample.
  [[nodiscard]] Result<std::string> thread_samples() const;

  struct RunningTasks {
    std::vector<cw_task> tasks;
    bool complete = false;  // every task was visible, so a CPU with none listed is idle
  };
  [[nodiscard]] RunningTasks running_tasks() const;

 private:
  BpfPrograms() = default;
  int open_and_load(const BpfOptions& options, bool send_events);

  cpuwarden_bpf* skeleton_ = nullptr;
  ring_buffer* ring_ = nullptr;
  std::uint32_t slots_ = 0;
  bool sees_all_tasks_ = false;
  std::span<cw_bank> banks_;
  std::span<cw_counter> counters_;
  std::span<cw_wait_row> wait_rows_;
  std::span<cw_victim> victims_;
  std::span<cw_thread> threads_;
  std::span<cw_demand> demands_;
  std::span<cw_flight> flights_;
  std::unique_ptr<StallPrograms> stall_programs_;
  std::vector<cw_cgroup_event> events_;
};

}  // namespace cpuwarden
