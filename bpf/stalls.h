// Records the time in which the owner of an exclusive CPU wanted it and did not have it.
//
// Every switch, interrupt and softirq on an owned CPU ends a segment, which belongs to whoever had
// the innermost level. What becomes of the segment depends on the owner:
//
//   running    it is lost time unless it is the owner's own task level
//   waiting    it is lost time
//   throttled  it is lost time, and the quota's
//   asleep     it is only remembered. When the owner runs again, the kernel says since when it has
//              waited, and the segments from then on are lost time. So no program runs on a
//              wake-up.
//
// Nothing is sent. The agent polls the recorders, since a wake-up would itself interrupt the CPU.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "kernel.h"
#include "stall_totals.h"

// The agent sizes it at load.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct cw_recorder);
} recorders SEC(".maps");

#define TRUSTED_CLOCK_NS 50000
#define CLOCK_JUMP_NS 100000000
#define MOST_ANCESTORS 8

// Null unless the CPU has an owner.
static __always_inline struct cw_recorder* recorder_of(__u32 cpu) {
  struct cw_recorder* recorder = bpf_map_lookup_elem(&recorders, &cpu);
  return USUALLY(recorder) && USUALLY(recorder->watch.owner) ? recorder : 0;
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
  *culprit = (struct cw_culprit){.slot = slot, .cause = CW_CAUSE_TASK};
  if (USUALLY(slot != CW_SLOT_IDLE)) {
    __builtin_memcpy(culprit->comm, __builtin_assume_aligned(task->comm, 8), sizeof(culprit->comm));
  }
}

static __always_inline void fall_asleep(struct cw_recorder* recorder, __u64 now) {
  recorder->owner_state = CW_OWNER_ASLEEP;
  recorder->waiting_pid = 0;
  recorder->asleep_since_ns = now;
  recorder->segment_count = 0;
  recorder->joins_until_ns = 0;
}

// Starts from the task that runs now. That is needed for a new owner, and where the kernel has kept
// a switch from its tracepoint.
__noinline int cw_restart_recorder(struct cw_recorder* recorder, __u64 now) {
  if (!recorder) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  struct cw_account account = look_up_account_of(task);
  recorder->pid = task->pid;
  recorder->task = (__u64)task;
  recorder->level = CW_LEVEL_TASK;
  recorder->in_softirq = false;
  recorder->pending_since_ns = 0;
  recorder->task_start_ns = now;
  // A throttled owner loses the time whoever else runs, so its stall goes on.
  if (recorder->owner_state == CW_OWNER_THROTTLED && account.pod != recorder->watch.owner &&
      recorder->started_for_ns == recorder->watch.since_ns) {
    return 0;
  }
  fall_asleep(recorder, now);
  if (account.pod == recorder->watch.owner) {
    recorder->owner_state = CW_OWNER_RUNNING;
  }
  name_task(&recorder->levels[CW_LEVEL_TASK], task, account.slot);
  recorder->started_for_ns = recorder->watch.since_ns;
  recorder->segment_start_ns = now;
  return 0;
}

static __always_inline void follow_task(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 now) {
  struct cw_culprit* holder = &recorder->levels[CW_LEVEL_TASK];
  if (RARELY(recorder->pid != task->pid || recorder->started_for_ns != recorder->watch.since_ns)) {
    cw_restart_recorder(recorder, now);
  } else if (recorder->owner_state != CW_OWNER_RUNNING && holder->cause == CW_CAUSE_TASK &&
             recorder->pid) {
    // A new process gets the CPU under its parent's name, and takes its own with exec.
    __builtin_memcpy(holder->comm, __builtin_assume_aligned(task->comm, 8), sizeof(holder->comm));
  }
}

static __always_inline void end_segment(struct cw_recorder* recorder, __u64 now) {
  __u64 start = recorder->segment_start_ns;
  if (RARELY(now <= start)) {
    return;
  }
  recorder->segment_start_ns = now;
  __u32 state = recorder->owner_state;
  __u32 level = RARELY(state == CW_OWNER_THROTTLED) ? CW_LEVEL_TASK : recorder->level % CW_LEVELS;
  if (state == CW_OWNER_RUNNING && level == CW_LEVEL_TASK) {
    return;
  }
  struct cw_culprit* culprit = &recorder->levels[level];
  if (state == CW_OWNER_ASLEEP) {
    recorder->segments[recorder->segment_count++ % CW_RECENT_SEGMENTS] =
        (struct cw_segment){.start_ns = start, .culprit = *culprit};
    return;
  }
  __u64 migrated = state == CW_OWNER_RUNNING ? 0 : recorder->inbox.migrated_ns;
  if (USUALLY(!migrated)) {
    book_segment(recorder, culprit, start, now, state == CW_OWNER_RUNNING ? JOIN_NS : 0);
    return;
  }
  cw_book_segment(recorder, culprit, start, migrated < now ? migrated : now);
  recorder->inbox.migrated_ns = 0;
  fall_asleep(recorder, now);
}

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
                                         bool is_runnable, __u64 now) {
  if (!is_runnable) {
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

static __always_inline void owner_wakes(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 cgroup, __u64 now) {
  __u64 queued = queued_at(task);
  if (RARELY(!queued || !recorder->clock_synced_ns)) {
    return;
  }
  __u64 since = queued + recorder->clock_offset_ns;
  if (since < recorder->asleep_since_ns) {
    since = recorder->asleep_since_ns;
  }
  if (cgroup == recorder->owner_cgroup && throttled_time_of(task) > recorder->owner_throttled_ns) {
    struct cw_culprit quota = {.detail = CW_THROTTLE_CFS, .cause = CW_CAUSE_THROTTLE};
    cw_book_segment(recorder, &quota, since, now);
    return;
  }
  if (RARELY(since >= now)) {
    return;
  }
  struct cw_segment* last = &recorder->segments[(recorder->segment_count - 1) % CW_RECENT_SEGMENTS];
  if (USUALLY(recorder->segment_count > 0 && last->start_ns <= since)) {
    book_segment(recorder, &last->culprit, since, now, 0);
  } else {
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

// Call it once the bank describes `next`. `clock` is the run queue's.
static __always_inline void record_switch(struct cw_bank* bank, __u32 cpu, bool preempt,
                                          struct task_struct* prev, struct task_struct* next,
                                          __u64 clock) {
  struct cw_recorder* recorder = recorder_of(cpu);
  if (!recorder) {
    return;
  }
  // It is odd already if this switch preempts a program.
  set_sequence(&recorder->sequence, recorder->sequence | 1);
  __u64 now = time_of_switch(recorder, clock);
  follow_task(recorder, prev, now);
  end_segment(recorder, now);
  if (recorder->owner_state == CW_OWNER_RUNNING) {
    owner_leaves(recorder, prev, preempt || prev->__state == TASK_RUNNING, now);
  }

  struct cw_culprit* holder = &recorder->levels[CW_LEVEL_TASK];
  __u64 cgroup = bank->running.cgroup;
  struct cw_account account = running_account(bank);
  bool is_in_pod = account.pod == recorder->watch.owner;
  if (is_in_pod && USUALLY(!is_rival(recorder, next, cgroup))) {
    if (recorder->owner_state == CW_OWNER_ASLEEP) {
      owner_wakes(recorder, next, cgroup, now);
    }
    recorder->owner_state = CW_OWNER_RUNNING;
    recorder->owner_cgroup = cgroup;
    recorder->waiting_pid = 0;
  } else if (RARELY(recorder->owner_state == CW_OWNER_THROTTLED && !is_in_pod)) {
    if (holder->cause != CW_CAUSE_THROTTLE) {
      *holder = (struct cw_culprit){.detail = CW_THROTTLE_CFS, .cause = CW_CAUSE_THROTTLE};
    }
  } else if (RARELY(recorder->owner_state == CW_OWNER_WAITING && !next->pid)) {
    // The CPU idles beside a runnable task only if a limit keeps that task off it.
    recorder->owner_state = CW_OWNER_THROTTLED;
    *holder = (struct cw_culprit){
        .detail = recorder->owner_is_realtime ? CW_THROTTLE_RT : CW_THROTTLE_CFS,
        .cause = CW_CAUSE_THROTTLE};
  } else {
    if (RARELY(recorder->owner_state == CW_OWNER_THROTTLED)) {
      recorder->owner_state = CW_OWNER_WAITING;
    }
    name_task(holder, next, account.slot);
  }
  recorder->pid = next->pid;
  recorder->task = (__u64)next;
  recorder->task_start_ns = now;
  recorder->level = CW_LEVEL_TASK;
  recorder->in_softirq = false;
  recorder->pending_since_ns = 0;
  advance_sequence(&recorder->sequence);
}
