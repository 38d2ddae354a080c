// Counts who ran on each CPU.
//
// At each context switch the slice that ends is added to the counter of (this CPU, the slot of
// the departing task's cgroup), and the arriving task is noted in this CPU's bank so that the
// agent can add a slice that is still running. That is a few loads, and plain stores to memory
// that no other CPU writes. On a CPU that has an owner, a slice from outside the
// owning pod is also booked, by process name, in a small table that starts afresh every period.
//
// waits.h says who made each pod wait, stalls.h what stalled the owner of an exclusive CPU, and
// demand.h what each container wants in each CFS period.
//
// The agent maps cgroups to slots. A new cgroup takes its parent's slot until the agent has seen
// it, so no time is lost in between. Events about pods wake the agent. Most of the host's own
// wait in the ring buffer for the agent's next regular look.
#include "accounts.h"
#include "affinity.h"
#include "contract.h"
#include "kernel.h"
#include "stall_programs.h"
#include "waits.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

struct cw_losses losses = {};

// The agent sizes it at load.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

__u64 last_host_event_ns = 0;
__u64 host_events_in_burst = 0;

#define BURST_GAP_NS 4000000000ULL
#define WAKEUPS_IN_A_BURST 16
#define CLOCK_RESYNC_NS 10000000
#define INTRUDER_PROBES 4

// CLOCK_MONOTONIC, extrapolated from the clock that the scheduler has just read anyway.
static __always_inline __u64 read_clock(struct cw_bank* bank, __u64 clock) {
  __u64 elapsed = clock - bank->clock_mark;
  if (USUALLY(clock && elapsed < CLOCK_RESYNC_NS)) {
    return bank->monotonic_mark + elapsed;
  }
  bank->clock_mark = clock;
  bank->monotonic_mark = bpf_ktime_get_ns();
  return bank->monotonic_mark;
}

static __always_inline void count_preemption(struct cw_bank* bank, struct cw_account by) {
  if (by.pod) {
    bank->preemptions[CW_BY_POD]++;
  } else if (by.slot == CW_SLOT_KERNEL) {
    bank->preemptions[CW_BY_KERNEL]++;
  } else if (by.slot == CW_SLOT_UNKNOWN) {
    bank->preemptions[CW_BY_UNKNOWN]++;
  } else {
    bank->preemptions[CW_BY_HOST]++;
  }
}

static __always_inline struct cw_intruder* intruder_row(struct cw_bank* bank, __u32 period,
                                                        const __u64* comm, __u64 probe) {
  __u64 hash = ((comm[0] ^ comm[1] ^ bank->running_slot) * GOLDEN_RATIO) >> 60;
  return &bank->intruders[period & 1][(hash + probe) % CW_NAMED_INTRUDERS];
}

static __always_inline bool is_intruder_in(const struct cw_intruder* row, __u32 period, __u32 slot,
                                           const __u64* comm) {
  return row->period == period && row->slot == slot && row->comm[0] == comm[0] &&
         row->comm[1] == comm[1];
}

static __noinline struct cw_intruder* find_intruder_row(struct cw_bank* bank, __u32 period,
                                                        __u64 comm_start, __u64 comm_end) {
  const __u64 comm[] = {comm_start, comm_end};
  struct cw_intruder* found =
      &bank->intruders[period & 1][bank->running_pod ? CW_OTHER_PODS : CW_OTHER_TASKS];
  for (__u64 probe = 0; probe < INTRUDER_PROBES; probe++) {
    struct cw_intruder* row = intruder_row(bank, period, comm, probe);
    if (row->period != period || is_intruder_in(row, period, bank->running_slot, comm)) {
      found = row;
      break;
    }
  }
  if (found->period != period) {
    *found = (struct cw_intruder){.period = period};
  }
  return found;
}

static __always_inline void book_intruder(struct cw_bank* bank, struct task_struct* task,
                                          __u64 now) {
  __u64 start = bank->slice_start_ns;
  if (RARELY(start < bank->watched_since_ns)) {
    start = bank->watched_since_ns;
  }
  if (RARELY(now <= start)) {
    return;
  }
  __u64 stay = now - start;
  __u64 comm[2];
  copy_comm(comm, task);

  __u32 period = now >> CW_PERIOD_SHIFT;
  struct cw_intruder* row = intruder_row(bank, period, comm, 0);
  if (RARELY(!is_intruder_in(row, period, bank->running_slot, comm))) {
    row = find_intruder_row(bank, period, comm[0], comm[1]);
  }
  row->stays++;
  row->total_ns += stay;
  if (RARELY(stay > row->longest_ns)) {  // which also names a catch-all row after its worst member
    row->longest_ns = stay;
    row->slot = bank->running_slot;
    row->comm[0] = comm[0];
    row->comm[1] = comm[1];
  }
}

static __always_inline void watch_owned_cpu(struct cw_bank* bank, struct task_struct* prev,
                                            struct cw_account account, bool is_runnable,
                                            __u64 now) {
  if (account.pod == bank->owner) {
    bank->owner_was_preempted = is_runnable;
    return;
  }
  if (USUALLY(account.slot != CW_SLOT_IDLE)) {
    if (bank->owner_was_preempted) {
      count_preemption(bank, account);
    }
    book_intruder(bank, prev, now);
  }
  bank->owner_was_preempted = false;
}

static __always_inline void book_slice(struct cw_bank* bank, __u32 cpu, struct task_struct* prev,
                                       bool is_runnable, __u64 clock, __u64 now) {
  confirm_running(bank, prev, prev->pid);
  __u64 delay = depart(bank, prev, is_runnable, cpu, clock);
  __u16 uncharged = take_uncharged_grains(bank, prev, clock);
  struct cw_counter* counter = counter_of(cpu, bank->running_slot);
  if (USUALLY(counter)) {
    __u64 before = counter->run_ns;
    __u64 after = before + (now - bank->slice_start_ns);
    counter->run_ns = after;
    counter->delay_ns += delay;
    // Only whole grains go to the table that all CPUs share, and the counter carries the rest.
    if (RARELY((before ^ after) >> CW_GRAIN_SHIFT) && bank->running_pod && settings.wait_rows) {
      __u64 grains = (after >> CW_GRAIN_SHIFT) - (before >> CW_GRAIN_SHIFT);
      book_demand(prev, place_of(prev->pid), bank->running_slot, now,
                  grains > uncharged ? grains - uncharged : 0);
    }
  }
  if (bank->owner) {
    watch_owned_cpu(bank, prev, running_account(bank), is_runnable, now);
  }
}

SEC("tp_btf/sched_switch")
int BPF_PROG(cw_switch, bool preempt, struct task_struct* prev, struct task_struct* next) {
  __u32 cpu = bpf_get_smp_processor_id();
  struct cw_bank* bank = bpf_map_lookup_elem(&banks, &cpu);
  if (RARELY(!bank)) {
    return 0;
  }
  advance_sequence(&bank->sequence);
  __u64 clock = run_queue_clock(next);
  __u64 now = read_clock(bank, clock);
  if (RARELY(now < bank->slice_start_ns)) {  // a resync can step back by microseconds
    now = bank->slice_start_ns;
  }
  if (RARELY(!bank->slice_start_ns)) {
    bank->slice_start_ns = bank->first_switch_ns = now;  // the agent books what ran before it
  }
  book_slice(bank, cpu, prev, preempt || prev->__state == TASK_RUNNING, clock, now);
  bank->slice_start_ns = now;
  bank->running_pid = next->pid;
  bank->is_in_irq = bank->is_in_softirq = false;
  note_running(bank, next);
  struct cw_loss loss = arrive(bank, next, cpu, clock);
  advance_sequence(&bank->sequence);
  if (settings.record_stalls && bank->recorder.watch.owner) {
    record_switch(bank, preempt, prev, next, loss, clock);
  }
  return 0;
}

// False for a hierarchy that the agent does not follow.
static __always_inline bool locate(struct cgroup* cgroup, struct cw_cgroup_event* out) {
  __u64 tag = 0;
  if (cgroup->root->hierarchy_id != 0) {
    if (!settings.cpuset_is_v1 || !(cgroup->root->subsys_mask & (1U << CPUSET_SUBSYSTEM))) {
      return false;
    }
    tag = CW_KEY_V1;
  }
  out->cgroup = cgroup->kn->id | tag;
  out->parent = cgroup->self.parent->cgroup->kn->id | tag;
  return true;
}

// The first events of a burst wake the agent, so that a new unit gets its own slot soon.
static __always_inline bool is_host_event_urgent(void) {
  __u64 now = bpf_ktime_get_ns();
  host_events_in_burst = now - last_host_event_ns > BURST_GAP_NS ? 0 : host_events_in_burst + 1;
  last_host_event_ns = now;
  return host_events_in_burst < WAKEUPS_IN_A_BURST;
}

static __always_inline void send_event(struct cw_cgroup_event* event, __u64 name_bytes,
                                       bool is_urgent) {
  if (!settings.send_events) {
    return;
  }
  is_urgent = is_urgent || bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
                               bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 2;
  __u64 flags = is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
  __u64 size = sizeof(*event) - CW_NAME_BYTES + name_bytes;
  // Linux 6.1's verifier must see a bound on the very register that is passed.
  asm volatile("" : "+r"(size), "+r"(flags));
  if (size > sizeof(*event) || bpf_ringbuf_output(&events, event, size, flags)) {
    __sync_fetch_and_add(&losses.events, 1);
  }
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(cw_mkdir, struct cgroup* cgroup) {
  struct cw_cgroup_event event = {};
  if (!locate(cgroup, &event)) {
    return 0;
  }
  const struct cw_account* parent = bpf_map_lookup_elem(&accounts, &event.parent);
  if (parent) {
    struct cw_account inherited = *parent;
    inherited.depth_in_pod += inherited.pod ? 1 : 0;
    if (bpf_map_update_elem(&accounts, &event.cgroup, &inherited, BPF_NOEXIST)) {
      __sync_fetch_and_add(&losses.cgroups, 1);
    }
  }
  __sync_fetch_and_add(&accounts_version, 1);
  __u64 copied = copy_name(event.name, sizeof(event.name), cgroup->kn->name);
  send_event(&event, copied < CW_NAME_BYTES ? copied : 0,
             (parent && parent->is_in_kubepods) || is_host_event_urgent());
  return 0;
}

// The map entry stays until the agent drops it: an exiting task still runs after its cgroup goes.
SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(cw_rmdir, struct cgroup* cgroup) {
  struct cw_cgroup_event event = {.is_removal = true};
  if (locate(cgroup, &event)) {
    const struct cw_account* account = bpf_map_lookup_elem(&accounts, &event.cgroup);
    send_event(&event, 0, !account || account->is_in_kubepods);
  }
  return 0;
}

// Lists the tasks that are on a CPU now, without interrupting them.
SEC("iter/task")
int cw_running(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (task && is_on_cpu(task)) {
    struct cw_task found = {.cpu = cpu_of(task)};
    describe(task, cgroup_key_in(task->cgroups, settings.cpuset_is_v1), &found);
    found.flags = task->pid ? found.flags : CW_TASK_IDLE;
    bpf_seq_write(context->meta->seq, &found, sizeof(found));
  }
  return 0;
}
