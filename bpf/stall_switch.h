// What a context switch on an owned CPU means to the stall recorder: whether the owner now runs,
// waits, is throttled or sleeps, and since when an owner that comes back has waited.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "kernel.h"
#include "stall_totals.h"
#include "stalls.h"

#define TRUSTED_CLOCK_NS 50000
#define CLOCK_JUMP_NS 100000000
#define MOST_ANCESTORS 8

// When the segment began that ended `back` segments ago. Zero is the one under way.
static __always_inline __u64 start_of_segment(struct cw_recorder* recorder, __u32 back) {
  return back ? recorder->segments[(recorder->segment_count - back) % CW_RECENT_SEGMENTS].start_ns
              : recorder->segment_start_ns;
}

// This and the next function keep cw_book_wait's two loops apart. In one function they are too
// complex for the verifier of Linux 6.1.
__noinline int cw_count_segments_since(struct cw_recorder* recorder, __u64 since) {
  __u32 back = 0;
  while (recorder && back < CW_RECENT_SEGMENTS && back < recorder->segment_count &&
         start_of_segment(recorder, back) > since) {
    back++;
  }
  return (int)back;
}

__noinline int cw_book_past_segment(struct cw_recorder* recorder, __u32 back, __u64 since) {
  if (!recorder) {
    return 0;
  }
  struct cw_segment* segment =
      &recorder->segments[(recorder->segment_count - back) % CW_RECENT_SEGMENTS];
  cw_book_segment(recorder, &segment->culprit,
                  segment->start_ns > since ? segment->start_ns : since,
                  start_of_segment(recorder, back - 1));
  return 0;
}

// Books the remembered segments from `since` on.
__noinline int cw_book_wait(struct cw_recorder* recorder, __u64 since) {
  if (!recorder) {
    return 0;
  }
  __u32 count = cw_count_segments_since(recorder, since);
  __u64 oldest = start_of_segment(recorder, count);
  if (oldest > since) {  // the start of the wait is forgotten, unless one task has run since then
    struct cw_culprit unknown = {.slot = CW_SLOT_UNKNOWN, .cause = CW_CAUSE_TASK};
    if (recorder->task_start_ns <= since) {
      unknown = recorder->levels[CW_LEVEL_TASK];
    }
    cw_book_segment(recorder, &unknown, since, oldest);
  }
  for (__u32 i = 0; i < CW_RECENT_SEGMENTS && i < count; i++) {
    cw_book_past_segment(recorder, count - i, since);
  }
  return 0;
}

// The run queue's clock is free to read, but stands still from a wake-up to its switch. So it
// serves only between quick switches, and its least offset from the real clock is the true one.
static __always_inline __u64 time_of_switch(struct cw_recorder* recorder, __u64 clock) {
  __u64 unsynced = clock - recorder->clock_synced_ns;
  __u64 now = clock + recorder->clock_offset_ns;
  if (RARELY(!clock || unsynced >= TRUSTED_CLOCK_NS || recorder->was_interrupted ||
             !recorder->pid)) {
    now = bpf_ktime_get_ns();
    __u64 drifted = recorder->clock_offset_ns + (unsynced >> 10);  // twice what NTP may slew
    __u64 excess = now - clock - drifted;
    recorder->clock_offset_ns = excess < CLOCK_JUMP_NS ? drifted : now - clock;
    recorder->clock_synced_ns = clock;
    recorder->was_interrupted = false;
  }
  return now > recorder->segment_start_ns ? now : recorder->segment_start_ns;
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

static __always_inline void owner_leaves(struct cw_recorder* recorder, struct task_struct* task,
                                         bool preempt, __u64 now) {
  if (!preempt && task->__state != TASK_RUNNING) {
    fall_asleep(recorder, now);
    recorder->owner_throttled_ns = throttled_time_of(task);
    return;
  }
  recorder->owner_state = is_throttled(task) ? CW_OWNER_THROTTLED : CW_OWNER_WAITING;
  recorder->inbox.migrated_ns = 0;
  recorder->waiting_pid = task->pid;
  recorder->owner_is_realtime = task->prio < MAX_RT_PRIO;
  if (RARELY(recorder->owner_tgid != task->tgid)) {
    recorder->owner_tgid = task->tgid;
    recorder->owner_entered_ns = entry_time_of(task);
  }
}

// When the task began to wait, which is `now` if that is not known.
static __always_inline __u64 woken_at(struct cw_recorder* recorder, struct task_struct* task,
                                      __u64 now) {
  __u64 queued = queued_at(task);
  return USUALLY(queued && recorder->clock_synced_ns) ? queued + recorder->clock_offset_ns : now;
}

static __always_inline bool was_throttled_asleep(struct cw_recorder* recorder,
                                                 struct task_struct* task, __u64 cgroup) {
  return throttled_time_of(task) > recorder->owner_throttled_ns && cgroup == recorder->owner_cgroup;
}

static __always_inline void owner_wakes(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 cgroup, __u64 now) {
  __u64 since = woken_at(recorder, task, now);
  if (since < recorder->asleep_since_ns) {
    since = recorder->asleep_since_ns;
  }
  if (was_throttled_asleep(recorder, task, cgroup)) {
    struct cw_culprit quota = {.detail = CW_THROTTLE_CFS, .cause = CW_CAUSE_THROTTLE};
    cw_book_segment(recorder, &quota, since, now);
  } else if (since < now) {
    cw_book_wait(recorder, since);
  }
}

// A process that was exec'd into a container is the owner's rival while the owner waits for it.
static __always_inline bool is_rival(struct cw_recorder* recorder, struct task_struct* task,
                                     __u64 cgroup) {
  return recorder->waiting_pid && RARELY(task->tgid != recorder->owner_tgid) &&
         cgroup == recorder->owner_cgroup && recorder->owner_entered_ns &&
         entry_time_of(task) > recorder->owner_entered_ns;
}

static __always_inline void owner_arrives(struct cw_recorder* recorder, __u64 cgroup) {
  recorder->owner_state = CW_OWNER_RUNNING;
  recorder->owner_cgroup = cgroup;
  recorder->waiting_pid = 0;
}

static __always_inline void other_arrives(struct cw_recorder* recorder, struct task_struct* task,
                                          struct cw_account account) {
  struct cw_culprit* holder = &recorder->levels[CW_LEVEL_TASK];
  if (RARELY(recorder->owner_state == CW_OWNER_THROTTLED && account.pod != recorder->watch.owner)) {
    if (holder->cause != CW_CAUSE_THROTTLE) {
      *holder = (struct cw_culprit){.detail = CW_THROTTLE_CFS, .cause = CW_CAUSE_THROTTLE};
    }
  } else if (RARELY(account.slot == CW_SLOT_IDLE && recorder->owner_state == CW_OWNER_WAITING)) {
    // The CPU idles beside a runnable task only if a limit keeps that task off it.
    recorder->owner_state = CW_OWNER_THROTTLED;
    *holder = (struct cw_culprit){
        .detail = recorder->owner_is_realtime ? CW_THROTTLE_RT : CW_THROTTLE_CFS,
        .cause = CW_CAUSE_THROTTLE};
  } else {
    if (RARELY(recorder->owner_state == CW_OWNER_THROTTLED)) {
      recorder->owner_state = CW_OWNER_WAITING;
    }
    name_task(holder, task, account.slot);
  }
}

static __noinline int book_any_switch(struct cw_bank* bank, bool preempt, struct task_struct* prev,
                                      struct task_struct* next, __u64 now) {
  struct cw_recorder* recorder = &bank->recorder;
  follow_task(recorder, prev, now);
  end_segment(recorder, now);
  if (recorder->owner_state == CW_OWNER_RUNNING) {
    owner_leaves(recorder, prev, preempt, now);
  }
  __u64 cgroup = bank->running.cgroup;
  if (bank->running_pod != recorder->watch.owner || is_rival(recorder, next, cgroup)) {
    other_arrives(recorder, next, running_account(bank));
    return 0;
  }
  if (recorder->owner_state == CW_OWNER_ASLEEP) {
    owner_wakes(recorder, next, cgroup, now);
  }
  owner_arrives(recorder, cgroup);
  return 0;
}

// A shorter way to the same result for the two usual switches: the owner leaves, or it comes back
// and has waited only for the task that now leaves. False for any other switch.
static __always_inline bool book_usual_switch(struct cw_bank* bank, bool preempt,
                                              struct task_struct* prev, struct task_struct* next,
                                              __u64 now) {
  struct cw_recorder* recorder = &bank->recorder;
  if (RARELY(recorder->pid != prev->pid || recorder->started_for_ns != recorder->watch.since_ns ||
             recorder->level != CW_LEVEL_TASK)) {
    return false;
  }
  __u8 state = recorder->owner_state;
  if (bank->running_pod != recorder->watch.owner) {
    if (RARELY(state != CW_OWNER_RUNNING)) {
      return false;
    }
    recorder->segment_start_ns = now;
    owner_leaves(recorder, prev, preempt, now);
    other_arrives(recorder, next, running_account(bank));
    return true;
  }
  __u64 since = recorder->segment_start_ns;
  if (state == CW_OWNER_ASLEEP) {
    since = woken_at(recorder, next, now);
    if (RARELY(since < recorder->segment_start_ns ||
               was_throttled_asleep(recorder, next, bank->running.cgroup))) {
      return false;
    }
  } else if (RARELY(state != CW_OWNER_WAITING || recorder->inbox.migrated_ns ||
                    next->tgid != recorder->owner_tgid)) {
    return false;
  }
  recorder->segment_start_ns = now;
  if (USUALLY(since < now)) {
    rename_holder(recorder, prev);
    book_segment(recorder, &recorder->levels[CW_LEVEL_TASK], since, now, 0);
  }
  owner_arrives(recorder, bank->running.cgroup);
  return true;
}

// The bank must already describe `next`. `clock` is the run queue's.
static __always_inline void record_switch(struct cw_bank* bank, bool preempt,
                                          struct task_struct* prev, struct task_struct* next,
                                          __u64 clock) {
  struct cw_recorder* recorder = &bank->recorder;
  // The count is odd already if this switch preempts a program.
  set_sequence(&recorder->sequence, recorder->sequence | 1);
  __u64 now = time_of_switch(recorder, clock);
  if (RARELY(!book_usual_switch(bank, preempt, prev, next, now))) {
    book_any_switch(bank, preempt, prev, next, now);
  }
  recorder->pid = next->pid;
  recorder->task = (__u64)next;
  recorder->task_start_ns = now;
  recorder->level = CW_LEVEL_TASK;
  recorder->in_softirq = false;
  recorder->pending_since_ns = 0;
  advance_sequence(&recorder->sequence);
}
