// Records the time in which the owner of an exclusive CPU wanted it and did not have it.
//
// Every switch, interrupt and softirq on an owned CPU ends a segment, which belongs to whoever had
// the innermost level. While the owner has the CPU, each segment but its own is lost time. While it
// does not, the part is lost in which one of its threads waited.
//
// Nothing is sent. The agent polls the recorders, since a wake-up would itself interrupt the CPU.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "kernel.h"
#include "stall_totals.h"

#define MOST_ANCESTORS 8
#define STACK_SAMPLES 4
#define LONGEST_PERIOD_NS 1000000000  // of a CFS quota

// Null unless the CPU has an owner.
static __always_inline struct cw_recorder* recorder_of(__u32 cpu) {
  struct cw_bank* bank = bpf_map_lookup_elem(&banks, &cpu);
  return USUALLY(bank) && USUALLY(bank->recorder.watch.owner) ? &bank->recorder : 0;
}

// False if this program has interrupted another one in the middle of its change.
static __always_inline bool begin_change(struct cw_recorder* recorder) {
  if (RARELY(recorder->sequence & 1)) {
    return false;
  }
  advance_sequence(&recorder->sequence);
  return true;
}

// A switch that preempts a program ends that program's change for it.
static __always_inline void end_change(struct cw_recorder* recorder) {
  if (USUALLY(recorder->sequence & 1)) {
    advance_sequence(&recorder->sequence);
  }
}

static __always_inline void name_task(struct cw_culprit* culprit, struct task_struct* task,
                                      __u32 slot) {
  culprit->detail = CW_REALTIME_TASK * is_below((__u32)task->normal_prio, MAX_RT_PRIO);
  culprit->slot = slot;
  culprit->cause = CW_CAUSE_TASK;
  culprit->pid = task->tgid;
  copy_comm(culprit->comm, task);
  if (RARELY(slot == CW_SLOT_IDLE)) {
    culprit->comm[0] = culprit->comm[1] = 0;
  }
}

// The runtime's monitors, such as conmon, are in the pod's own slot.
static __always_inline bool is_in_owning_pod(struct cw_recorder* recorder,
                                             struct cw_account account) {
  return account.pod && account.pod == recorder->watch.owner &&
         (account.slot != account.pod || recorder->watch.is_kata);
}

// When the task's oldest ancestor in its cgroup started: the container's first process, or one that
// was exec'd into the container later. Zero if the ancestors are too many.
static __always_inline __u64 entry_time_of(struct task_struct* task) {
  struct css_set* cgroups = task->cgroups;
#pragma unroll
  for (int i = 0; i < MOST_ANCESTORS; i++) {
    struct task_struct* parent = task->real_parent;
    if (parent->cgroups != cgroups) {
      return task->group_leader->start_time;
    }
    task = parent;
  }
  return 0;
}

static __always_inline void drop_waiters(struct cw_stall_demand* demand) {
  demand->since_ns = 0;
  demand->realtime_waiter = 0;
  __builtin_memset(demand->waiters, 0, sizeof(demand->waiters));
}

// True if no waiter is left.
static __always_inline bool remove_waiter(struct cw_stall_demand* demand, __s32 pid) {
  __s32 others = 0;
#pragma unroll
  for (int i = 0; i < CW_WAITERS; i++) {
    others |= demand->waiters[i] &= (__s32)is_below((__u32)(demand->waiters[i] ^ pid), 1) - 1;
  }
  if (RARELY(demand->realtime_waiter == pid)) {
    demand->realtime_waiter = 0;
    demand->limit = CW_THROTTLE_NONE;
  }
  if (!others) {
    demand->since_ns = 0;
  }
  return !others;
}

// `owners_slot` is 0 unless the task is in a container of the owning pod.
static __always_inline void hand_over(struct cw_recorder* recorder, struct task_struct* task,
                                      __u32 slot, __u32 owners_slot, __u64 entered_ns, __u64 now) {
  recorder->pid = task->pid;
  recorder->holder_slot = owners_slot;
  recorder->holder_entered_ns = entered_ns;
  recorder->task_start_ns = now;
  recorder->level = CW_LEVEL_TASK;
  recorder->in_softirq = false;
  recorder->in_memory_work = (task->flags / PF_MEMALLOC) & 1;
  recorder->timer_due_ns = 0;
  name_task(&recorder->levels[CW_LEVEL_TASK], task, slot);
  if (owners_slot && recorder->demand.since_ns) {
    remove_waiter(&recorder->demand, task->pid);
  }
}

// Starts from the task that runs now. That is needed for a new owner, and where the kernel has kept
// a switch from its tracepoint.
__noinline int cw_restart_recorder(struct cw_recorder* recorder, __u64 now) {
  if (!recorder) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  struct cw_account account = look_up_account_of(task);
  if (recorder->started_for_ns != recorder->watch.since_ns || cw_owner_has_the_cpu(recorder)) {
    recorder->settled_ns = now;
  }
  hand_over(recorder, task, account.slot, is_in_owning_pod(recorder, account) ? account.slot : 0,
            entry_time_of(task), now);
  recorder->cpu = bpf_get_smp_processor_id();
  recorder->memory_work.cause = CW_CAUSE_MEMORY;
  recorder->started_for_ns = recorder->watch.since_ns;
  recorder->segment_start_ns = now;
  return 0;
}

// A new process gets the CPU under its parent's name and cgroup, and takes its own later.
static __always_inline void follow_task(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 now) {
  if (RARELY(recorder->pid != task->pid || recorder->started_for_ns != recorder->watch.since_ns)) {
    cw_restart_recorder(recorder, now);
  } else if (!cw_owner_has_the_cpu(recorder) && recorder->pid) {
    copy_comm(recorder->levels[CW_LEVEL_TASK].comm, task);
  } else if (RARELY(recorder->in_memory_work)) {  // some drivers set the flag, and tell of no end
    recorder->in_memory_work = (task->flags / PF_MEMALLOC) & 1;
  }
}

__noinline int cw_book_limit(struct cw_recorder* recorder, __u64 from, __u64 until) {
  if (recorder && until > from) {
    struct cw_culprit limit = {.detail = recorder->demand.limit, .cause = CW_CAUSE_THROTTLE};
    cw_book_segment(recorder, &limit, from, until);
    recorder->settled_ns = until;
  }
  return 0;
}

// Books a time in which the owner waited, and that ends in the segment from `start` on.
__noinline int cw_book_wait(struct cw_recorder* recorder, __u64 start, __u64 from, __u64 until) {
  if (!recorder) {
    return 0;
  }
  from = from > recorder->settled_ns ? from : recorder->settled_ns;
  if (from >= until) {
    return 0;
  }
  if (RARELY(recorder->demand.limit)) {
    bool is_quota = recorder->demand.limit == CW_THROTTLE_CFS;
    if (is_quota && until - from < LONGEST_PERIOD_NS) {
      return 0;  // the owner's arrival tells when the throttling ended
    }
    cw_book_limit(recorder, from, until);
    recorder->demand.limit = is_quota && recorder->pid ? CW_THROTTLE_NONE : recorder->demand.limit;
    return 0;
  }
  if (RARELY(from < start)) {  // the wait became known only after its start
    struct cw_culprit unknown = {.slot = CW_SLOT_UNKNOWN, .cause = CW_CAUSE_TASK};
    __u64 known = recorder->task_start_ns < until ? recorder->task_start_ns : until;
    cw_book_segment(recorder, &unknown, from, known);
    cw_book_segment(recorder, &recorder->levels[CW_LEVEL_TASK], from > known ? from : known,
                    start < until ? start : until);
    from = start;
  }
  if (USUALLY(from < until)) {
    book_segment(recorder, &recorder->levels[recorder->level % CW_LEVELS], from, until, 0);
  }
  recorder->settled_ns = until;
  return 0;
}

__noinline int cw_book_memory_work(struct cw_recorder* recorder, __u64 from, __u64 until) {
  if (recorder) {
    book_segment(recorder, &recorder->memory_work, from, until, JOIN_NS);
  }
  return 0;
}

// Takes the stack of whoever has the CPU, if that is the culprit of the stall that goes on. A
// sample may find it in user space, so the deepest of a few is kept.
__noinline int cw_sample_stack(struct cw_recorder* recorder) {
  if (!recorder) {
    return 0;
  }
  struct cw_flight* flight = &recorder->flight;
  const struct cw_culprit* culprit = &recorder->last_stall.culprit;
  const struct cw_culprit* holder = &recorder->levels[recorder->level % CW_LEVELS];
  if (recorder->level == CW_LEVEL_TASK && cw_owner_has_the_cpu(recorder)) {
    if (!recorder->in_memory_work) {
      return 0;
    }
    holder = &recorder->memory_work;
  }
  if (holder->cause != culprit->cause || holder->pid != culprit->pid || !recorder->pid) {
    return 0;
  }
  if (flight->stack_cause != culprit->cause || flight->stack_pid != culprit->pid) {
    flight->stack_cause = culprit->cause;
    flight->stack_pid = culprit->pid;
    flight->stack_depth = flight->stack_samples = 0;
  }
  if (flight->stack_samples < STACK_SAMPLES) {
    flight->stack_samples++;
    __u8 depth = take_stack(recorder->sampled_stack);
    if (depth > flight->stack_depth) {
      flight->stack_depth = depth;
      __builtin_memcpy(flight->stack, recorder->sampled_stack, sizeof(flight->stack));
    }
  }
  return 0;
}

// True just after end_segment(), if that has lengthened a stall to at least `least_ns`.
static __always_inline bool is_in_long_stall(struct cw_recorder* recorder, __u64 least_ns,
                                             __u64 now) {
  return recorder->last_stall.length_ns >= least_ns && recorder->joins_until_ns >= now;
}

static __always_inline void end_segment(struct cw_recorder* recorder, __u64 now) {
  __u64 start = recorder->segment_start_ns;
  if (RARELY(now <= start)) {
    return;
  }
  recorder->segment_start_ns = now;
  struct cw_stall_demand* demand = &recorder->demand;
  if (cw_owner_has_the_cpu(recorder)) {
    recorder->settled_ns = now;
    if (recorder->level != CW_LEVEL_TASK) {
      book_segment(recorder, &recorder->levels[recorder->level % CW_LEVELS], start, now, JOIN_NS);
    } else if (RARELY(recorder->in_memory_work)) {
      cw_book_memory_work(recorder, start, now);
    }
    return;
  }
  if (RARELY(demand->moved_at_ns)) {
    cw_book_wait(recorder, start, demand->moved_since_ns,
                 demand->moved_at_ns < now ? demand->moved_at_ns : now);
    demand->moved_at_ns = 0;
  }
  __u64 since = *(volatile __u64*)&demand->since_ns;
  if (since) {
    cw_book_wait(recorder, start, since, now);
  }
}
