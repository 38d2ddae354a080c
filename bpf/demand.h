// Follows how much CPU time each container wants in each CFS period.
//
// A quota delays work, and so smooths what it lets run. To undo that, a thread's time is booked to
// when it would have run had it not been throttled since it was woken.
#pragma once

#include "accounts.h"
#include "contract.h"

#define NO_QUOTA (~0ULL)

// The agent has read the periods before this one, with the slices that were open then.
__u64 first_unread_period = 0;

// The agent sizes it at load.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct cw_demand);
} demands SEC(".maps");

static __noinline int fall_behind(struct cw_thread* thread, __u32 slot, __u64 throttled_ns) {
  __u64 lag = thread->lag + ((throttled_ns + (1 << (CW_GRAIN_SHIFT - 1))) >> CW_GRAIN_SHIFT);
  thread->lag = lag < CW_MOST_LAG ? lag : CW_MOST_LAG;
  struct cw_demand* demand = bpf_map_lookup_elem(&demands, &slot);
  if (demand && lag > CW_MOST_LAG) {
    __sync_fetch_and_add(&demand->overdue_grains, lag - CW_MOST_LAG);
  }
  return 0;
}

// Adds the part of the time that lies in this period, and returns whether more follows. The
// verifier checks a function that is not static only once, whatever loop calls it.
__noinline int cw_add_demand(struct cw_demand* demand, __u64 period, __u64 start, __u64 end) {
  __u64 from = period * CW_GRAINS_IN_A_PERIOD;
  __u64 to = from + CW_GRAINS_IN_A_PERIOD;
  from = from > start ? from : start;
  to = to < end ? to : end;
  if (demand && from < to) {
    __sync_fetch_and_add(&demand->grains[period % CW_DEMAND_PERIODS], to - from);
  }
  return to < end;
}

__noinline int cw_spread_demand(struct cw_demand* demand, __u64 start, __u64 end) {
  __u64 first = start / CW_GRAINS_IN_A_PERIOD;
  for (__u64 i = 0; i < CW_DEMAND_PERIODS && cw_add_demand(demand, first + i, start, end); i++) {
  }
  return 0;
}

// crun puts a container's tasks one cgroup further down than its quota may be.
static __always_inline void note_quota(struct cw_demand* demand, struct task_struct* task) {
  if (!bpf_core_field_exists(struct task_group, cfs_bandwidth.quota)) {
    return;
  }
  struct task_group* group = task->se.cfs_rq->tg;
  if (group->cfs_bandwidth.quota == NO_QUOTA && look_up_account_of(task).depth_in_pod > 1) {
    group = group->parent;
  }
  demand->latest = (struct cw_throttling){.periods = group->cfs_bandwidth.nr_periods,
                                          .throttled = group->cfs_bandwidth.nr_throttled};
  if (!demand->period_ns) {
    demand->first = demand->latest;
  }
  demand->quota_ns = group->cfs_bandwidth.quota == NO_QUOTA ? 0 : group->cfs_bandwidth.quota;
  demand->period_ns = group->cfs_bandwidth.period;
}

// The part of the slice that ends now for which no quota is charged.
static __always_inline __u16 take_uncharged_grains(struct cw_bank* bank, struct task_struct* task,
                                                   __u64 clock) {
  __u16 before = bank->uncharged_grains;
  bank->uncharged_grains = uncharged_time(task, clock) >> CW_GRAIN_SHIFT;
  return bank->uncharged_grains - before;
}

// Books the grains that the task has used up to now. `thread` is the place of its pid.
static __noinline int book_demand(struct task_struct* task, struct cw_thread* thread, __u32 slot,
                                  __u64 now, __u64 grains) {
  struct cw_demand* demand = bpf_map_lookup_elem(&demands, &slot);
  __u64 end =
      (now >> CW_GRAIN_SHIFT) - (thread && thread->pid == (__u32)task->pid ? thread->lag : 0);
  __u64 unread = *(volatile __u64*)&first_unread_period * CW_GRAINS_IN_A_PERIOD;
  if (!demand) {
    return 0;
  }
  bool is_new_period = !demand->grains[((end - 1) / CW_GRAINS_IN_A_PERIOD) % CW_DEMAND_PERIODS];
  cw_spread_demand(demand, end - grains > unread ? end - grains : unread, end);
  if (is_new_period) {
    note_quota(demand, task);
  }
  return 0;
}
