// The one state machine of lost time. A pod's thread waits from when it is woken, or leaves a CPU
// runnable, until it gets a CPU or is moved to another. Each end of a wait is split among the
// culprits, and on an exclusive CPU both ends also drive the stall recorder.
//
// Every program here runs while the kernel holds the run queue of the CPU on which the thread
// waits. So it may write that CPU's bank, even from another CPU.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "demand.h"
#include "long_waits.h"
#include "stall_demand.h"
#include "throttling.h"
#include "wait_split.h"

#define DELAY_SHIFT 10

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, CW_THREADS);
  __type(key, __u32);
  __type(value, struct cw_thread);
} threads SEC(".maps");

// Neighbouring pids get different cache lines, since they often run on different CPUs.
static __always_inline struct cw_thread* place_of(__u32 pid) {
  __u32 index = ((pid * 2) + (pid / (CW_THREADS / 2))) % CW_THREADS;
  return bpf_map_lookup_elem(&threads, &index);
}

static __always_inline struct cw_thread* thread_of(struct task_struct* task) {
  __u32 pid = task->pid;
  struct cw_thread* thread = place_of(pid);
  if (USUALLY(thread) && RARELY(thread->pid != pid)) {
    *thread = (struct cw_thread){.pid = pid, .delay_mark = run_delay_of(task) >> DELAY_SHIFT};
  }
  return thread;
}

// How long the thread has waited since it last left a CPU, by the kernel's own count.
static __always_inline __u64 take_run_delay(struct cw_thread* thread, struct task_struct* task) {
  __u32 total = run_delay_of(task) >> DELAY_SHIFT;
  __s32 growth = (__s32)(total - thread->delay_mark);
  thread->delay_mark = total;
  return USUALLY(growth >= 0) ? (__u64)growth << DELAY_SHIFT : 0;  // or else the pid was reused
}

static __noinline int note_throttled(struct cw_thread* thread, struct task_struct* task) {
  thread->throttle_mark = unthrottled_time_of(task);
  __u32 slot = thread->slot;
  struct cw_victim* victim = bpf_map_lookup_elem(&victims, &slot);
  int level = level_of_limit(task);
  if (victim && level >= 0) {
    int pods_level = cgroup_level_in(task->cgroups, settings.cpuset_is_v1) -
                     look_up_account_of(task).depth_in_pod;
    victim->is_limited_by_parent = level < pods_level;
  }
  return 0;
}

static __always_inline void begin_wait(struct cw_thread* thread, struct task_struct* task,
                                       struct cw_account account, __u32 cpu, __u64 clock) {
  thread->waits_since = clock;
  thread->slot = account.slot;
  thread->pod = account.pod;
  thread->cpu = cpu;
  thread->is_realtime = is_always_realtime(task);
  thread->is_throttled = is_throttled(task);
  thread->throttle_mark = throttled_time_of(task);
  if (RARELY(thread->is_throttled)) {
    note_throttled(thread, task);
  }
}

// A wait that began throttled is measured by the time that was not, so that a slow clock errs on
// the smaller part.
static __always_inline __u64 throttled_part(struct cw_thread* thread, struct task_struct* task,
                                            __u64 length) {
  if (RARELY(thread->is_realtime || !thread->waits_since)) {
    return 0;
  }
  if (RARELY(thread->is_throttled)) {
    __u64 rest = unthrottled_time_of(task) - thread->throttle_mark;
    return rest < length ? length - rest : 0;
  }
  __s64 part =
      throttles_each_task(task) ? 0 : (__s64)(throttled_time_of(task) - thread->throttle_mark);
  if (USUALLY(part <= 0)) {
    return 0;
  }
  return (__u64)part < length ? (__u64)part : length;
}

// The kernel's own stamp is the later one if the thread lost its place. It is the earlier one if
// Linux 6.12 has moved the thread in its sleep.
static __always_inline struct cw_loss end_wait(struct cw_bank* bank, struct cw_thread* thread,
                                               struct task_struct* task, struct cw_account account,
                                               __u32 cpu, __u64 clock) {
  __u64 queued = queued_at(task);
  struct cw_wait wait = {.since = thread->waits_since > queued ? thread->waits_since : queued,
                         .until = clock,
                         .cpu = cpu,
                         .slot = account.slot,
                         .pod = account.pod,
                         .is_throttled = thread->waits_since && thread->is_throttled,
                         .is_realtime = is_always_realtime(task)};
  struct cw_loss loss = {};
  if (wait.since && wait.since < clock) {
    loss.ns = clock - wait.since;
    wait.throttled_ns = loss.throttled_ns = throttled_part(thread, task, loss.ns);
    if (settings.wait_rows) {
      if (RARELY(loss.throttled_ns)) {
        fall_behind(thread, account.slot, loss.throttled_ns);
      }
      book_wait(bank, &wait);
      if (RARELY(loss.ns >= CW_LONG_NS)) {
        record_long_wait(bank, &wait, task, loss.ns);
      }
    }
  }
  thread->waits_since = 0;
  return loss;
}

// A thread that is moved here can't read this queue's throttled time, so it takes this note of it.
static __always_inline void note_throttled_time(struct task_struct* task, __u32 cpu, __u32 slot) {
  __u64 total = throttles_each_task(task) ? 0 : throttled_time_of(task);
  struct cw_counter* counter = RARELY(total) ? counter_of(cpu, slot) : 0;
  if (counter) {
    counter->throttled_ns = total;
  }
}

// The bank must already describe the task.
static __always_inline struct cw_loss arrive(struct cw_bank* bank, struct task_struct* task,
                                             __u32 cpu, __u64 clock) {
  struct cw_thread* thread = bank->running_pod ? thread_of(task) : 0;
  struct cw_loss loss = {};
  if (thread) {
    loss = end_wait(bank, thread, task, running_account(bank), cpu, clock);
    note_throttled_time(task, cpu, bank->running_slot);
  }
  if (settings.wait_rows) {
    begin_slice(bank, task, clock);
  }
  return loss;
}

// Some kernels keep a switch from the tracepoint now and then. The task's own stamp still has its
// time. If the wake-up went unseen too, the run delay tells when that was.
static __noinline int arrive_unseen(struct cw_bank* bank, struct task_struct* task, __u32 cpu) {
  __u64 arrived = arrived_at(task);
  __u64 open = slice_at(&bank->rings[0], 0)->start;
  struct cw_thread* thread = place_of(task->pid);
  if (thread && thread->pid == (__u32)task->pid && !thread->waits_since) {
    struct cw_thread copy = *thread;  // the delay is taken for good when the task departs
    thread->waits_since = arrived - take_run_delay(&copy, task);
    thread->is_throttled = false;
    thread->throttle_mark = throttled_time_of(task);
  }
  arrive(bank, task, cpu, arrived > open ? arrived : open);
  return 0;
}

// The bank must still describe the task. Returns the task's run delay.
static __always_inline __u64 depart(struct cw_bank* bank, struct task_struct* task,
                                    bool is_runnable, __u32 cpu, __u64 clock) {
  if (RARELY(task->pid != bank->running_pid)) {
    arrive_unseen(bank, task, cpu);
  }
  if (settings.wait_rows) {  // the task may have changed its cgroup on the CPU
    struct cw_slice* open = slice_at(&bank->rings[0], 0);
    open->slot = bank->running_slot;
    open->pod = bank->running_pod;
    if (RARELY((open->start ^ clock) >> FINE_GRID_SHIFT)) {
      note_holder(bank, task);
    }
  }
  struct cw_thread* thread = bank->running_pod ? thread_of(task) : place_of(task->pid);
  if (!thread || thread->pid != (__u32)task->pid) {
    return 0;
  }
  thread->waits_since = 0;
  if (is_runnable && bank->running_pod) {
    begin_wait(thread, task, running_account(bank), cpu, clock);
  }
  note_throttled_time(task, cpu, bank->running_slot);
  return take_run_delay(thread, task);
}

static __always_inline int wake(struct task_struct* task) {
  __u32 cpu = cpu_of(task);
  struct cw_bank* bank = bpf_map_lookup_elem(&banks, &cpu);
  if (RARELY(!bank) || RARELY(is_on_cpu(task))) {  // a task can be woken before it has left
    return 0;
  }
  struct cw_cached_account* cached = cached_account_of(
      bank, task->cgroups, *(volatile __u32*)&accounts_version, &bank->woken_cgroups);
  struct cw_account account = {.slot = cached->slot, .pod = cached->pod};
  struct cw_thread* thread = account.pod ? thread_of(task) : 0;
  if (!thread) {
    return 0;
  }
  __u64 clock = run_queue_clock(task);
  thread->lag = 0;
  begin_wait(thread, task, account, cpu, clock);
  if (settings.record_stalls && is_in_owning_pod(&bank->recorder, account)) {
    record_wake_up(&bank->recorder, task, account.slot, cpu, clock);
  }
  return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(cw_wakeup, struct task_struct* task) { return wake(task); }

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(cw_wakeup_new, struct task_struct* task) { return wake(task); }

// It fires before the task's CPU changes, and also for a task that is being woken, which does not
// wait yet.
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(cw_migrate, struct task_struct* task, __u32 to_cpu) {
  __u32 cpu = cpu_of(task);
  struct cw_thread* thread = place_of(task->pid);
  if (!thread || thread->pid != (__u32)task->pid || !thread->waits_since || cpu == to_cpu) {
    return 0;
  }
  struct cw_bank* from = bpf_map_lookup_elem(&banks, &cpu);
  struct cw_bank* to = bpf_map_lookup_elem(&banks, &to_cpu);
  struct cw_account account = {.slot = thread->slot, .pod = thread->pod};
  struct cw_counter* counter = counter_of(to_cpu, account.slot);
  if (!from || !to || !counter) {
    return 0;
  }
  __u64 clock = run_queue_clock(task);
  end_wait(from, thread, task, account, cpu, clock);
  thread->waits_since = clock;
  thread->cpu = to_cpu;
  thread->is_throttled = false;
  thread->throttle_mark = counter->throttled_ns;
  if (settings.record_stalls) {
    record_migration(&from->recorder, &to->recorder, task, account, clock);
  }
  return 0;
}

// The agent runs this on the CPU of a thread that has waited for long, to book the wait so far.
SEC("raw_tp")
int cw_catch_up(struct bpf_raw_tracepoint_args* context) {
  __u32 index = context->args[0];
  __u32 cpu = bpf_get_smp_processor_id();
  struct cw_thread* thread = bpf_map_lookup_elem(&threads, &index);
  struct cw_bank* bank = bpf_map_lookup_elem(&banks, &cpu);
  __s32 running = bpf_get_current_task_btf()->pid;
  if (!thread || !bank || thread->cpu != cpu || running != bank->running_pid ||
      thread->pid == (__u32)running) {
    return 0;
  }
  struct cw_wait wait = {.since = thread->waits_since,
                         .until = bank->clock_mark + (bpf_ktime_get_ns() - bank->monotonic_mark),
                         .cpu = cpu,
                         .slot = thread->slot,
                         .pod = thread->pod,
                         .is_throttled = thread->is_throttled,
                         .is_realtime = thread->is_realtime};
  if (!wait.since || wait.since >= wait.until) {
    return 0;
  }
  cw_find_parts(bank, &wait);
  // A limit's part can be told only at the wait's end. Where the CPU has idled, or a pod with a
  // limit has run, there may be one.
  __u64 may_be_limited = 0;
  for (__u64 i = 0; i < CW_WAIT_PARTS && i < wait.parts; i++) {
    may_be_limited |=
        is_below(bank->parts[i].slot ^ CW_SLOT_IDLE, 1) |
        (is_below(bank->parts[i].pod ^ wait.pod, 1) & is_below(0, thread->throttle_mark));
  }
  if (!may_be_limited) {
    thread->waits_since = wait.until;
    cw_book_parts(bank, &wait);
    struct cw_task_name name = {.pid = thread->pid};
    cw_record_long_wait(bank, &wait, &name, wait.until - wait.since);
  }
  return 0;
}
