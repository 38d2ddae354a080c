#include "agent/tracing/bpf_programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "agent/io/file.h"
#include "agent/tracing/bpf_loading.h"
#include "agent/tracing/bpf_support.h"
#include "cpuwarden.skel.h"

namespace cpuwarden {
namespace {

constexpr std::uint32_t kCgroupsPerSlot = 4;
constexpr std::uint32_t kRingBytes = 64 * 1024;

struct Program {
  const char* name;
  bpf_link* decltype(cpuwarden_bpf::links)::* link;
};

using Links = decltype(cpuwarden_bpf::links);
constexpr auto kPrograms = std::to_array<Program>({{"sched_switch", &Links::cw_switch},
                                                   {"sched_wakeup", &Links::cw_wakeup},
                                                   {"sched_wakeup_new", &Links::cw_wakeup_new},
                                                   {"sched_migrate_task", &Links::cw_migrate},
                                                   {"cgroup_mkdir", &Links::cw_mkdir},
                                                   {"cgroup_rmdir", &Links::cw_rmdir},
                                                   {"task_iterator", &Links::cw_running}});

// The more CPUs, the fewer pairs of victim and culprit meet on each.
std::uint32_t wait_rows_for(int cpus) {
  return std::bit_floor(static_cast<std::uint32_t>(std::clamp(32768 / cpus, 1024, 4096)));
}

std::uint8_t flights_for(int cpus) {
  return std::bit_floor(static_cast<std::uint8_t>(std::clamp(1024 / cpus, 2, 64)));
}

template <typename Value>
std::span<Value> map_array(const bpf_map* map, int protection) {
  const std::size_t size = bpf_map__max_entries(map);
  void* start = mmap(nullptr, size * sizeof(Value), protection, MAP_SHARED, bpf_map__fd(map), 0);
  return start == MAP_FAILED ? std::span<Value>{} : std::span(static_cast<Value*>(start), size);
}

}  // namespace

Result<std::unique_ptr<BpfPrograms>> BpfPrograms::load(const BpfOptions& options) {
  capture_libbpf_log();

  const BpfEnvironment environment = BpfEnvironment::detect();
  std::unique_ptr<BpfPrograms> programs(new BpfPrograms);
  programs->sees_all_tasks_ = environment.in_host_pid_namespace;
  const int error = programs->open_and_load(options, ring_buffer_is_safe());
  malloc_trim(0);  // libbpf has just parsed and freed the kernel's whole BTF
  if (error != 0) {
    return explain_bpf_failure(error);
  }
  return programs;
}

int BpfPrograms::open_and_load(const BpfOptions& options, bool send_events) {
  const int cpus = libbpf_num_possible_cpus();
  skeleton_ = cpuwarden_bpf::open();
  if (cpus < 0 || skeleton_ == nullptr) {
    return cpus < 0 ? -cpus : errno;
  }
  slots_ = std::min<std::uint32_t>(options.slots, CW_SLOT_OWN_LIMIT);
  std::uint32_t wait_rows = options.wait_rows > 0 ? options.wait_rows : wait_rows_for(cpus);
  wait_rows = options.splits_waits ? wait_rows : 0;
  if (options.records_stalls) {
    stall_programs_ = std::make_unique<StallPrograms>(skeleton_->obj, options.has_tickless_cpus);
  }
  bpf_program__set_autoload(skeleton_->progs.cw_name_function,
                            options.records_stalls || options.splits_waits);
  skeleton_->rodata->settings = {.slots = slots_,
                                 .wait_rows = wait_rows,
                                 .cpuset_is_v1 = static_cast<__u8>(options.cpuset_is_v1),
                                 .send_events = static_cast<__u8>(send_events),
                                 .record_stalls = static_cast<__u8>(options.records_stalls),
                                 .sees_all_interrupts = static_cast<__u8>(
                                     stall_programs_ && stall_programs_->sees_all_interrupts()),
                                 .has_tickless_cpus = static_cast<__u8>(options.has_tickless_cpus),
                                 .flights = flights_for(cpus)};
  const auto& maps = skeleton_->maps;
  bpf_map__set_max_entries(maps.accounts, slots_ * kCgroupsPerSlot);
  bpf_map__set_max_entries(maps.banks, cpus);
  bpf_map__set_max_entries(maps.counters, cpus * slots_);
  bpf_map__set_max_entries(maps.wait_rows, std::max(1U, 2 * wait_rows * cpus));
  bpf_map__set_max_entries(maps.flights, 2 * flights_for(cpus) * cpus);
  bpf_map__set_max_entries(maps.victims, slots_);
  bpf_map__set_max_entries(maps.demands, options.splits_waits ? slots_ : 1);
  bpf_map__set_max_entries(maps.events, kRingBytes);
  if (const int status = cpuwarden_bpf::load(skeleton_); status != 0) {
    return -status;
  }
  banks_ = map_array<cw_bank>(maps.banks, PROT_READ | PROT_WRITE);
  counters_ = map_array<cw_counter>(maps.counters, PROT_READ);
  wait_rows_ = map_array<cw_wait_row>(maps.wait_rows, PROT_READ | PROT_WRITE);
  victims_ = map_array<cw_victim>(maps.victims, PROT_READ);
  threads_ = map_array<cw_thread>(maps.threads, PROT_READ);
  flights_ = map_array<cw_flight>(maps.flights, PROT_READ);
  demands_ = map_array<cw_demand>(maps.demands, PROT_READ | PROT_WRITE);
  if (demands_.empty() || flights_.empty() || banks_.empty() || counters_.empty() ||
      wait_rows_.empty() || victims_.empty() || threads_.empty()) {
    return errno;
  }
  if (send_events) {
    ring_ =
        ring_buffer__new(bpf_map__fd(maps.events), keep_event<cw_cgroup_event>, &events_, nullptr);
  }
  return send_events && ring_ == nullptr ? errno : 0;
}

BpfPrograms::~BpfPrograms() {
  ring_buffer__free(ring_);
  stall_programs_.reset();
  for (const std::span<std::byte> mapped :
       {std::as_writable_bytes(banks_), std::as_writable_bytes(counters_),
        std::as_writable_bytes(wait_rows_), std::as_writable_bytes(victims_),
        std::as_writable_bytes(threads_), std::as_writable_bytes(flights_),
        std::as_writable_bytes(demands_)}) {
    if (!mapped.empty()) {
      munmap(mapped.data(), mapped.size());
    }
  }
  cpuwarden_bpf::destroy(skeleton_);
}

std::vector<std::string> BpfPrograms::program_names() {
  std::vector<std::string> names;
  names.reserve(kPrograms.size());
  for (const Program& program : kPrograms) {
    names.emplace_back(program.name);
  }
  return names;
}

Status BpfPrograms::attach_cgroup_programs() {
  const Status status = attach_program(skeleton_->progs.cw_mkdir, skeleton_->links.cw_mkdir);
  return status ? attach_program(skeleton_->progs.cw_rmdir, skeleton_->links.cw_rmdir) : status;
}

// A wait that began would never end without the programs that come before the wake-ups.
Status BpfPrograms::attach_scheduler_program() {
  const auto& programs = skeleton_->progs;
  auto& links = skeleton_->links;
  for (const auto& [program, link] : {std::pair{programs.cw_running, &links.cw_running},
                                      {programs.cw_affinities, &links.cw_affinities},
                                      {programs.cw_migrate, &links.cw_migrate},
                                      {programs.cw_switch, &links.cw_switch},
                                      {programs.cw_wakeup, &links.cw_wakeup},
                                      {programs.cw_wakeup_new, &links.cw_wakeup_new}}) {
    if (Status attached = attach_program(program, *link); !attached) {
      return attached;
    }
  }
  return {};
}

std::map<std::string, bool> BpfPrograms::attached() const {
  std::map<std::string, bool> states;
  for (const Program& program : kPrograms) {
    states[program.name] = skeleton_->links.*program.link != nullptr;
  }
  return states;
}

int BpfPrograms::event_fd() const { return ring_ != nullptr ? ring_buffer__epoll_fd(ring_) : -1; }

std::vector<cw_cgroup_event> BpfPrograms::take_events() {
  if (ring_ != nullptr) {
    ring_buffer__consume(ring_);
  }
  return std::exchange(events_, {});
}

cw_losses BpfPrograms::losses() const {
  const cw_losses& losses = skeleton_->bss->losses;
  return {.events = __atomic_load_n(&losses.events, __ATOMIC_RELAXED),
          .cgroups = __atomic_load_n(&losses.cgroups, __ATOMIC_RELAXED)};
}

bool BpfPrograms::set_account(std::uint64_t cgroup, cw_account account) {
  const int status =
      bpf_map_update_elem(bpf_map__fd(skeleton_->maps.accounts), &cgroup, &account, BPF_ANY);
  __atomic_add_fetch(&skeleton_->bss->accounts_version, 1, __ATOMIC_RELEASE);
  return status == 0;
}

void BpfPrograms::erase_accounts(std::span<const std::uint64_t> cgroups) {
  // A batch stops at a key that the map lacks, and tells how many came before it.
  for (__u32 done = 0; done < cgroups.size(); ++done) {
    __u32 count = cgroups.size() - done;
    bpf_map_delete_batch(bpf_map__fd(skeleton_->maps.accounts), &cgroups[done], &count, nullptr);
    done += count;
  }
  __atomic_add_fetch(&skeleton_->bss->accounts_version, 1, __ATOMIC_RELEASE);
}

std::optional<cw_account> BpfPrograms::find_account(std::uint64_t cgroup) const {
  cw_account account{};
  if (bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.accounts), &cgroup, &account) != 0) {
    return std::nullopt;
  }
  return account;
}

std::vector<std::uint64_t> BpfPrograms::account_keys() const {
  std::vector<std::uint64_t> keys;
  std::uint64_t next = 0;
  while (bpf_map_get_next_key(bpf_map__fd(skeleton_->maps.accounts),
                              keys.empty() ? nullptr : &keys.back(), &next) == 0) {
    keys.push_back(next);
  }
  return keys;
}

std::span<const cw_counter> BpfPrograms::counters(int cpu) const {
  return counters_.subspan(static_cast<std::size_t>(cpu) * slots_, slots_);
}

std::span<const cw_flight> BpfPrograms::flights(int cpu) const {
  const std::size_t count = flights_.size() / banks_.size();
  return flights_.subspan(cpu * count, count);
}

std::vector<std::span<cw_wait_row>> BpfPrograms::swap_wait_tables() const {
  const std::size_t filled =
      __atomic_fetch_add(&skeleton_->bss->wait_table, 1, __ATOMIC_SEQ_CST) % 2;
  const std::size_t rows = skeleton_->rodata->settings.wait_rows;
  std::vector<std::span<cw_wait_row>> tables;
  tables.reserve(banks_.size());
  for (std::size_t cpu = 0; cpu < banks_.size(); ++cpu) {
    tables.push_back(wait_rows_.subspan(((2 * cpu) + filled) * rows, rows));
  }
  return tables;
}

void BpfPrograms::close_periods_before(std::uint64_t period) const {
  __atomic_store_n(&skeleton_->bss->first_unread_period, period, __ATOMIC_SEQ_CST);
}

void BpfPrograms::catch_up(int cpu, std::uint64_t place) const {
  bpf_test_run_opts run{.sz = sizeof(run),
                        .ctx_in = &place,
                        .ctx_size_in = sizeof(place),
                        .flags = BPF_F_TEST_RUN_ON_CPU,
                        .cpu = static_cast<__u32>(cpu)};
  bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.cw_catch_up), &run);
}

std::string BpfPrograms::function_name(std::uint64_t address) const {
  bpf_test_run_opts run{.sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address)};
  const int status =
      bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.cw_name_function), &run);
  const std::string_view name = skeleton_->bss->function_name;
  // A bare address would show users where the kernel lies in memory.
  return status != 0 || name.starts_with("0x") ? "unknown"
                                               : std::string(name.substr(0, name.find(' ')));
}

Result<std::string> BpfPrograms::thread_samples() const {
  if (!sees_all_tasks_) {
    return fail("the agent sees only its own PID namespace; set the chart's agent.hostPID");
  }
  const UniqueFd iterator(bpf_iter_create(bpf_link__fd(skeleton_->links.cw_affinities)));
  return read_all(iterator, "the task iterator", kFileLimit);
}

BpfPrograms::RunningTasks BpfPrograms::running_tasks() const {
  const UniqueFd iterator(bpf_iter_create(bpf_link__fd(skeleton_->links.cw_running)));
  const auto bytes = read_all(iterator, "the task iterator", kFileLimit);
  if (!bytes || bytes->empty()) {
    // This thread is running, so an empty list means that the iterator failed.
    return {};
  }
  std::vector<cw_task> tasks(bytes->size() / sizeof(cw_task));
  std::memcpy(tasks.data(), bytes->data(), tasks.size() * sizeof(cw_task));
  return {.tasks = std::move(tasks), .complete = sees_all_tasks_};
}

}  // namespace cpuwarden
