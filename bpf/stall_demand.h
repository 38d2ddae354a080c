// Tells the recorder of an exclusive CPU when the owner wants that CPU, and who has it.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "stalls.h"
#include "throttling.h"

// A process tree that has not wanted the CPU for this long gives way to a younger one.
#define ELDEST_FOR_NS 60000000000ULL
// A stack that is taken as the culprit leaves keeps the owner waiting for microseconds more.
#define WORTH_A_LATE_STACK_NS 1000000

// What a thread has just lost, by the run queue's clock.
struct cw_loss {
  __u64 ns;
  __u64 throttled_ns;
};

// False for a process that was exec'd into a container beside the container's own.
static __always_inline bool is_of_the_eldest(struct cw_stall_demand* demand, __u32 slot,
                                             __u64 entered_ns, __u64 clock) {
  if (RARELY(slot != demand->eldest_slot ||
             (entered_ns && entered_ns < demand->eldest_entered_ns) ||
             (__s64)(clock - demand->eldest_seen) > (__s64)ELDEST_FOR_NS)) {
    if (slot == demand->eldest_slot && entered_ns < demand->eldest_entered_ns) {
      drop_waiters(demand);
    }
    demand->eldest_slot = slot;
    demand->eldest_entered_ns = entered_ns ? entered_ns : ~0ULL;
  }
  if (RARELY(entered_ns > demand->eldest_entered_ns)) {
    return false;
  }
  demand->eldest_seen = clock;
  return true;
}

static __always_inline void name_first_waiter(struct cw_stall_demand* demand,
                                              struct task_struct* task) {
  demand->first_waiter.pid = task->pid;
  copy_comm(demand->first_waiter.comm, task);
}

// A few waiters are enough, since the owner wants the CPU while any one waits.
static __always_inline void add_waiter(struct cw_stall_demand* demand, struct task_struct* task,
                                       __u64 since_ns) {
  __s32 pid = task->pid;
#pragma unroll
  for (int i = 0; i < CW_WAITERS; i++) {
    if (!demand->waiters[i]) {
      demand->waiters[i] = pid;
      break;
    }
  }
  if (RARELY(is_always_realtime(task))) {
    demand->realtime_waiter = pid;
  }
  if (!demand->since_ns) {
    name_first_waiter(demand, task);
    demand->limit = CW_THROTTLE_NONE;
    if (RARELY(is_throttled(task))) {
      demand->limit = is_realtime(task) ? CW_THROTTLE_RT : CW_THROTTLE_CFS;
    }
    *(volatile __u64*)&demand->since_ns = since_ns;
  }
}

// An idle CPU queues a woken task only once it has left its idle state. The wake-up began earlier:
// when its timer was due, or when another CPU asked for it.
static __noinline int record_wake_up(struct cw_recorder* recorder, struct task_struct* task,
                                     __u32 slot, __u32 cpu, __u64 clock) {
  if (!is_of_the_eldest(&recorder->demand, slot, entry_time_of(task), clock)) {
    return 0;
  }
  __u64 since = 0;
  if (RARELY(recorder->timer_due_ns || recorder->inbox.call) && cpu == bpf_get_smp_processor_id()) {
    __u64 call = recorder->inbox.call;
    recorder->inbox.call = (__u64)task;  // the verifier lets an address out only through a map
    call -= *(volatile __u64*)&recorder->inbox.call;
    since = call == bpf_core_field_offset(task->wake_entry) ? recorder->inbox.call_queued_ns
                                                            : recorder->timer_due_ns;
    recorder->inbox.call = 0;
  }
  add_waiter(&recorder->demand, task, since ? since : bpf_ktime_get_ns());
  return 0;
}

static __always_inline void record_migration(struct cw_recorder* from, struct cw_recorder* to,
                                             struct task_struct* task, struct cw_account account,
                                             __u64 clock) {
  __u64 since = from->demand.since_ns;
  if (from->watch.owner && since && remove_waiter(&from->demand, task->pid)) {
    from->demand.moved_since_ns = since;
    from->demand.moved_at_ns = bpf_ktime_get_ns();
  }
  if (is_in_owning_pod(to, account) &&
      is_of_the_eldest(&to->demand, account.slot, entry_time_of(task), clock)) {
    add_waiter(&to->demand, task, bpf_ktime_get_ns());
  }
}

// A deadline task that yields stays runnable, though it wants nothing before its next period.
static __always_inline void record_departure(struct cw_recorder* recorder, struct task_struct* task,
                                             bool preempt, __u64 clock, __u64 now) {
  struct cw_stall_demand* demand = &recorder->demand;
  if (is_of_the_eldest(demand, recorder->holder_slot, recorder->holder_entered_ns, clock)) {
    if (preempt || (task->__state == TASK_RUNNING && task->prio >= 0)) {
      add_waiter(demand, task, now);
    } else if (RARELY(task->__state == TASK_DEAD &&
                      task->start_time == demand->eldest_entered_ns)) {
      demand->eldest_slot = 0;
    }
  }
  if (RARELY(is_out_of_quota(task)) && demand->since_ns) {
    demand->limit = CW_THROTTLE_CFS;
  }
}

// Books what is left of the wait that ends now. Only now does the scheduler say when a quota ended.
static __always_inline void record_arrival(struct cw_recorder* recorder, struct task_struct* task,
                                           struct cw_loss loss, __u64 now) {
  struct cw_stall_demand* demand = &recorder->demand;
  if (RARELY(!demand->since_ns)) {  // the wait's start went unseen
    name_first_waiter(demand, task);
    demand->since_ns = now - loss.ns;
    demand->limit = loss.throttled_ns ? CW_THROTTLE_CFS : CW_THROTTLE_NONE;
  }
  if (RARELY(demand->limit == CW_THROTTLE_CFS)) {
    __u64 from = demand->since_ns > recorder->settled_ns ? demand->since_ns : recorder->settled_ns;
    bool lasted = is_out_of_quota(task) || !recorder->pid || from + loss.throttled_ns > now;
    cw_book_limit(recorder, from, lasted ? now : from + loss.throttled_ns);
    demand->limit = CW_THROTTLE_NONE;
  }
}

static __always_inline void record_passing_over(struct cw_stall_demand* demand,
                                                struct task_struct* task) {
  if (demand->realtime_waiter) {
    demand->limit = is_realtime(task) ? CW_THROTTLE_NONE : CW_THROTTLE_RT;
  } else if (RARELY(!task->pid && !demand->limit)) {
    drop_waiters(demand);  // the CPU would not idle beside one, so its end went unseen
  }
}

// The bank must already describe `next`, and `loss` is that task's.
static __always_inline void record_switch(struct cw_bank* bank, bool preempt,
                                          struct task_struct* prev, struct task_struct* next,
                                          struct cw_loss loss, __u64 clock) {
  struct cw_recorder* recorder = &bank->recorder;
  struct cw_stall_demand* demand = &recorder->demand;
  // The count is odd already if this switch preempts a program.
  set_sequence(&recorder->sequence, recorder->sequence | 1);
  __u64 now = bpf_ktime_get_ns();
  follow_task(recorder, prev, now);
  struct cw_account account = running_account(bank);
  __u32 slot = is_in_owning_pod(recorder, account) ? account.slot : 0;
  __u64 entered = slot ? entry_time_of(next) : 0;
  if (slot && is_of_the_eldest(demand, slot, entered, clock)) {
    record_arrival(recorder, next, loss, now);
  }
  end_segment(recorder, now);
  if (RARELY(is_in_long_stall(recorder, WORTH_A_LATE_STACK_NS, now)) &&
      !recorder->flight.stack_samples) {
    cw_sample_stack(recorder);
  }
  if (recorder->holder_slot) {
    record_departure(recorder, prev, preempt, clock, now);
  }
  hand_over(recorder, next, account.slot, slot, entered, now);
  if (demand->since_ns && !cw_owner_has_the_cpu(recorder)) {
    record_passing_over(demand, next);
  }
  advance_sequence(&recorder->sequence);
}
