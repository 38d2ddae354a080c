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
  culprit->detail = 0;
  culprit->slot = slot;
  culprit->cause = CW_CAUSE_TASK;
  __builtin_memcpy(culprit->comm, __builtin_assume_aligned(task->comm, 8), sizeof(culprit->comm));
  if (RARELY(slot == CW_SLOT_IDLE)) {
    culprit->comm[0] = culprit->comm[1] = 0;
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

// A new process gets the CPU under its parent's name, and takes its own with exec.
static __always_inline void rename_holder(struct cw_recorder* recorder, struct task_struct* task) {
  struct cw_culprit* holder = &recorder->levels[CW_LEVEL_TASK];
  if (USUALLY(holder->cause == CW_CAUSE_TASK && recorder->pid)) {
    __builtin_memcpy(holder->comm, __builtin_assume_aligned(task->comm, 8), sizeof(holder->comm));
  }
}

static __always_inline void follow_task(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 now) {
  if (RARELY(recorder->pid != task->pid || recorder->started_for_ns != recorder->watch.since_ns)) {
    cw_restart_recorder(recorder, now);
  } else if (recorder->owner_state != CW_OWNER_RUNNING) {
    rename_holder(recorder, task);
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
