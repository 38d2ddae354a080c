// What the scheduler itself knows of a task's limits. Before Linux 6.18 a quota throttled a whole
// run queue, and since then it throttles each task as it returns to user space.
#pragma once

#include "kernel.h"

#define MOST_GROUP_LEVELS 8

static __always_inline bool throttles_each_task(struct task_struct* task) {
  return bpf_core_field_exists(task->throttled);
}

// Whether the quota of the task's cgroup, or of one above it, has run out on this CPU.
static __always_inline bool is_out_of_quota(struct task_struct* task) {
  return bpf_core_field_exists(task->se.cfs_rq->throttle_count) && !is_realtime(task) &&
         task->se.cfs_rq->throttle_count > 0;
}

static __always_inline bool is_out_of_realtime(struct task_struct* task) {
  if (!bpf_core_field_exists(struct rt_rq, rt_throttled)) {
    return false;
  }
  if (bpf_core_field_exists(task->rt.rt_rq)) {
    return task->rt.rt_rq->rt_throttled;
  }
  return bpf_core_field_exists(task->se.cfs_rq) && task->se.cfs_rq->rq->rt.rt_throttled;
}

static __always_inline bool is_throttled(struct task_struct* task) {
  if (RARELY(is_realtime(task))) {
    return is_out_of_realtime(task);
  }
  return throttles_each_task(task) ? task->throttled : is_out_of_quota(task);
}

// The clock by which the kernel times a queue's throttling. Before Linux 6.6 that is one which runs
// slow below the top frequency.
static __always_inline __u64 throttling_clock(struct cfs_rq* queue) {
  return bpf_core_field_exists(queue->throttled_clock_self)
             ? queue->rq->clock
             : queue->rq->clock_pelt - queue->rq->lost_idle_time;
}

// For how long the task's queue has been throttled so far, by its own limit or one above it.
static __always_inline __u64 throttled_time_of(struct task_struct* task) {
  if (!bpf_core_field_exists(struct cfs_rq, throttle_count)) {
    return 0;
  }
  struct cfs_rq* queue = task->se.cfs_rq;
  if (bpf_core_field_exists(queue->throttled_clock_self)) {
    __u64 since = queue->throttled_clock_self;
    return queue->throttled_clock_self_time + (RARELY(since) ? throttling_clock(queue) - since : 0);
  }
  struct cfs_rq___before_5_19* old = (void*)queue;
  bool is_old = bpf_core_field_exists(old->throttled_clock_task_time);
  __u64 total = is_old ? old->throttled_clock_task_time : queue->throttled_clock_pelt_time;
  if (RARELY(queue->throttle_count > 0)) {
    total += is_old ? queue->rq->clock_task - old->throttled_clock_task
                    : throttling_clock(queue) - queue->throttled_clock_pelt;
  }
  return total;
}

// A clock that stands still while the task's queue is throttled.
static __always_inline __u64 unthrottled_time_of(struct task_struct* task) {
  if (!bpf_core_field_exists(struct cfs_rq, throttle_count)) {
    return 0;
  }
  struct cfs_rq* queue = task->se.cfs_rq;
  bool is_old = bpf_core_field_exists(struct cfs_rq___before_5_19, throttled_clock_task_time);
  return (is_old ? queue->rq->clock_task : throttling_clock(queue)) - throttled_time_of(task);
}

// The depth of the innermost cgroup whose own quota has run out. Negative if there is none.
static __always_inline int level_of_limit(struct task_struct* task) {
  if (!bpf_core_field_exists(struct cfs_rq, throttle_count)) {
    return -1;
  }
  struct sched_entity* entity = &task->se;
#pragma unroll
  for (int i = 0; i < MOST_GROUP_LEVELS; i++) {
    struct cfs_rq* queue = entity->cfs_rq;
    if (BPF_CORE_READ_BITFIELD(queue, throttled)) {
      return queue->tg->css.cgroup->level;
    }
    entity = entity->parent;
    if (!entity) {
      break;
    }
  }
  return -1;
}
