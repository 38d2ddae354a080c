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
#define SOFTIRQ_AFTER_INTERRUPT_NS 100000
#define MOST_ANCESTORS 8

// Null unless the CPU has an owner.
static __always_inline struct cw_recorder* recorder_of(__u32 cpu) {
  struct cw_recorder* recorder = bpf_map_lookup_elem(&recorders, &cpu);
  return recorder && recorder->watch.owner ? recorder : 0;
}

// False if this program has interrupted another one in the middle of its change.
static __always_inline bool begin_change(struct cw_recorder* recorder) {
  if (recorder->sequence & 1) {
    return false;
  }
  advance_sequence(&recorder->sequence);
  return true;
}

// A switch that preempts a program ends that program's change for it.
static __always_inline void end_change(struct cw_recorder* recorder) {
  if (recorder->sequence & 1) {
    advance_sequence(&recorder->sequence);
  }
}

static __always_inline void name_task(struct cw_culprit* culprit, struct task_struct* task,
                                      __u32 slot) {
  *culprit = (struct cw_culprit){.slot = slot, .cause = CW_CAUSE_TASK};
  if (slot != CW_SLOT_IDLE) {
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
  fall_asleep(recorder, now);
  if (account.pod == recorder->watch.owner) {
    recorder->owner_state = CW_OWNER_RUNNING;
  }
  name_task(&recorder->levels[CW_LEVEL_TASK], task, account.slot);
  recorder->started_for_ns = recorder->watch.since_ns;
  recorder->pid = task->pid;
  recorder->level = CW_LEVEL_TASK;
  recorder->in_softirq = false;
  recorder->segment_start_ns = now;
  recorder->task_start_ns = now;
  return 0;
}

static __always_inline void follow_task(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 now) {
  struct cw_culprit* holder = &recorder->levels[CW_LEVEL_TASK];
  if (recorder->pid != task->pid || recorder->started_for_ns != recorder->watch.since_ns) {
    cw_restart_recorder(recorder, now);
  } else if (recorder->owner_state != CW_OWNER_RUNNING && holder->cause == CW_CAUSE_TASK &&
             recorder->pid) {
    // A new process gets the CPU under its parent's name, and takes its own with exec.
    __builtin_memcpy(holder->comm, __builtin_assume_aligned(task->comm, 8), sizeof(holder->comm));
  }
}

static __always_inline void end_segment(struct cw_recorder* recorder, __u64 now) {
  __u64 start = recorder->segment_start_ns;
  if (now <= start) {
    return;
  }
  recorder->segment_start_ns = now;
  __u32 state = recorder->owner_state;
  __u32 level = state == CW_OWNER_THROTTLED ? CW_LEVEL_TASK : recorder->level % CW_LEVELS;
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
  cw_book_segment(recorder, culprit, start, migrated && migrated < now ? migrated : now);
  if (migrated) {
    recorder->inbox.migrated_ns = 0;
    fall_asleep(recorder, now);
  }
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
  if (!clock || unsynced >= TRUSTED_CLOCK_NS || recorder->was_interrupted || !recorder->pid) {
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
  if (recorder->owner_tgid != task->tgid) {
    recorder->owner_tgid = task->tgid;
    recorder->owner_entered_ns = entry_time_of(task);
  }
}

static __always_inline void owner_wakes(struct cw_recorder* recorder, struct task_struct* task,
                                        __u64 cgroup, __u64 now) {
  __u64 queued = queued_at(task);
  if (!queued || !recorder->clock_synced_ns) {
    return;
  }
  __u64 since = queued + recorder->clock_offset_ns;
  if (since < recorder->asleep_since_ns) {
    since = recorder->asleep_since_ns;
  }
  if (cgroup == recorder->owner_cgroup && throttled_time_of(task) > recorder->owner_throttled_ns) {
    struct cw_culprit quota = {.detail = CW_THROTTLE_CFS, .cause = CW_CAUSE_THROTTLE};
    cw_book_segment(recorder, &quota, since, now);
  } else if (since < now) {
    cw_book_wait(recorder, since);
  }
}

// A process that was exec'd into a container is the owner's rival while the owner waits for it.
static __always_inline bool is_rival(struct cw_recorder* recorder, struct task_struct* task,
                                     __u64 cgroup) {
  return recorder->waiting_pid && task->tgid != recorder->owner_tgid &&
         cgroup == recorder->owner_cgroup && recorder->owner_entered_ns &&
         entry_time_of(task) > recorder->owner_entered_ns;
}

// Call it once the bank describes `next`.
static __always_inline void record_switch(struct cw_bank* bank, __u32 cpu, bool preempt,
                                          struct task_struct* prev, struct task_struct* next) {
  struct cw_recorder* recorder = recorder_of(cpu);
  if (!recorder) {
    return;
  }
  begin_change(recorder);
  __u64 now = time_of_switch(recorder, run_queue_clock(next));
  follow_task(recorder, prev, now);
  end_segment(recorder, now);
  if (recorder->owner_state == CW_OWNER_RUNNING) {
    owner_leaves(recorder, prev, preempt || prev->__state == TASK_RUNNING, now);
  }

  struct cw_culprit* holder = &recorder->levels[CW_LEVEL_TASK];
  __u64 cgroup = bank->running.cgroup;
  struct cw_account account = {.slot = CW_SLOT_IDLE};
  if (next->pid) {
    account = cached_account_of(bank, next, cgroup);
  }
  bool is_in_pod = account.pod == recorder->watch.owner;
  if (is_in_pod && !is_rival(recorder, next, cgroup)) {
    if (recorder->owner_state == CW_OWNER_ASLEEP) {
      owner_wakes(recorder, next, cgroup, now);
    }
    recorder->owner_state = CW_OWNER_RUNNING;
    recorder->owner_cgroup = cgroup;
    recorder->waiting_pid = 0;
  } else if (recorder->owner_state == CW_OWNER_THROTTLED && !is_in_pod) {
    if (holder->cause != CW_CAUSE_THROTTLE) {
      *holder = (struct cw_culprit){.detail = CW_THROTTLE_CFS, .cause = CW_CAUSE_THROTTLE};
    }
  } else if (recorder->owner_state == CW_OWNER_WAITING && !next->pid) {
    // The CPU idles beside a runnable task only if a limit keeps that task off it.
    recorder->owner_state = CW_OWNER_THROTTLED;
    *holder = (struct cw_culprit){
        .detail = recorder->owner_is_realtime ? CW_THROTTLE_RT : CW_THROTTLE_CFS,
        .cause = CW_CAUSE_THROTTLE};
  } else {
    if (recorder->owner_state == CW_OWNER_THROTTLED) {
      recorder->owner_state = CW_OWNER_WAITING;
    }
    name_task(holder, next, account.slot);
  }
  recorder->pid = next->pid;
  recorder->task_start_ns = now;
  recorder->level = CW_LEVEL_TASK;
  recorder->in_softirq = false;
  end_change(recorder);
}

// Takes the sender's name, if the sender announced this IPI.
static __always_inline void name_ipi(struct cw_recorder* recorder, __u64 detail) {
  struct cw_culprit* ipi = &recorder->levels[CW_LEVEL_INTERRUPT];
  *ipi = (struct cw_culprit){.detail = detail, .cause = CW_CAUSE_IPI};
  if (recorder->inbox.ipi.detail == detail) {
    ipi->comm[0] = recorder->inbox.ipi.comm[0];
    ipi->comm[1] = recorder->inbox.ipi.comm[1];
    ipi->slot = recorder->inbox.ipi.slot;
    recorder->inbox.ipi.detail = 0;
  }
}

static __always_inline int enter_interrupt(__u32 cause, __u64 detail) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder) {
    return 0;
  }
  if (!begin_change(recorder)) {
    recorder->totals.missed_events++;
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  follow_task(recorder, bpf_get_current_task_btf(), now);
  end_segment(recorder, now);
  if (cause == CW_CAUSE_IPI) {
    name_ipi(recorder, detail);
  } else {
    recorder->levels[CW_LEVEL_INTERRUPT] = (struct cw_culprit){.detail = detail, .cause = cause};
  }
  recorder->level = CW_LEVEL_INTERRUPT;
  recorder->was_interrupted = true;
  end_change(recorder);
  return 0;
}

static __always_inline int leave_level(__u32 level) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->level != level || !begin_change(recorder)) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  end_segment(recorder, now);
  recorder->in_softirq = recorder->in_softirq && level != CW_LEVEL_SOFTIRQ;
  recorder->level = recorder->in_softirq ? CW_LEVEL_SOFTIRQ : CW_LEVEL_TASK;
  recorder->interrupt_end_ns = now;
  end_change(recorder);
  return 0;
}

// Each program's name is "cw_" and its tracepoint's. The agent loads those that the kernel has.
#define INTERRUPT_PROGRAMS(name, cause, detail)                                      \
  SEC("?tp_btf/" #name "_entry")                                                     \
  int cw_##name##_entry(__u64* arguments) { return enter_interrupt(cause, detail); } \
  SEC("?tp_btf/" #name "_exit")                                                      \
  int cw_##name##_exit(__u64* arguments) { return leave_level(CW_LEVEL_INTERRUPT); }

INTERRUPT_PROGRAMS(irq_handler, CW_CAUSE_IRQ, (__u32)arguments[0])
INTERRUPT_PROGRAMS(local_timer, CW_CAUSE_TIMER, 0)
INTERRUPT_PROGRAMS(reschedule, CW_CAUSE_IPI, CW_IPI_RESCHEDULE)
INTERRUPT_PROGRAMS(call_function, CW_CAUSE_IPI, CW_IPI_CALL_FUNCTION)
INTERRUPT_PROGRAMS(call_function_single, CW_CAUSE_IPI, CW_IPI_CALL_FUNCTION)
INTERRUPT_PROGRAMS(irq_work, CW_CAUSE_IPI, CW_IPI_IRQ_WORK)

SEC("?tp_btf/softirq_entry")
int BPF_PROG(cw_softirq_entry, unsigned int vector) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || !begin_change(recorder)) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  follow_task(recorder, bpf_get_current_task_btf(), now);
  // With no interrupt before it, a softirq is part of the owner's own system call, such as a send.
  if (recorder->owner_state != CW_OWNER_RUNNING || !settings.sees_all_interrupts ||
      now - recorder->interrupt_end_ns < SOFTIRQ_AFTER_INTERRUPT_NS) {
    end_segment(recorder, now);
    recorder->levels[CW_LEVEL_SOFTIRQ] =
        (struct cw_culprit){.detail = vector, .cause = CW_CAUSE_SOFTIRQ};
    recorder->level = CW_LEVEL_SOFTIRQ;
    recorder->in_softirq = true;
  }
  end_change(recorder);
  return 0;
}

SEC("?tp_btf/softirq_exit")
int BPF_PROG(cw_softirq_exit) { return leave_level(CW_LEVEL_SOFTIRQ); }

// It fires after the handler, with the time that it took.
SEC("?tp_btf/nmi_handler")
int BPF_PROG(cw_nmi_handler, void* handler, __s64 took_ns) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->started_for_ns != recorder->watch.since_ns) {
    return 0;
  }
  if (!begin_change(recorder)) {
    recorder->totals.missed_events++;
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  __u8 level = recorder->level;
  end_segment(recorder, now - took_ns);
  recorder->levels[CW_LEVEL_NMI] =
      (struct cw_culprit){.detail = (__u64)handler, .cause = CW_CAUSE_NMI};
  recorder->level = CW_LEVEL_NMI;
  end_segment(recorder, now);
  recorder->level = level;
  end_change(recorder);
  return 0;
}

// One IPI may run several functions. The first one also takes the time before it.
// The csd programs are raw, since Linux 6.12 lets no tp_btf program read a function pointer.
SEC("?raw_tp/csd_function_entry")
int BPF_PROG(cw_csd_function_entry, void* function) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->level != CW_LEVEL_INTERRUPT) {
    return 0;
  }
  const struct cw_culprit* interrupt = &recorder->levels[CW_LEVEL_INTERRUPT];
  bool is_ipi =
      interrupt->cause == CW_CAUSE_IPI || (IPI_IS_AN_IRQ && interrupt->cause == CW_CAUSE_IRQ);
  if (is_ipi && begin_change(recorder)) {
    if (interrupt->detail >= CW_FIRST_ADDRESS) {
      end_segment(recorder, bpf_ktime_get_ns());
    }
    name_ipi(recorder, (__u64)function);
    end_change(recorder);
  }
  return 0;
}

SEC("?tp_btf/workqueue_execute_start")
int BPF_PROG(cw_workqueue_execute_start, struct work_struct* work) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->level != CW_LEVEL_TASK || !begin_change(recorder)) {
    return 0;
  }
  struct cw_culprit* worker = &recorder->levels[CW_LEVEL_TASK];
  if (worker->cause == CW_CAUSE_TASK) {
    if (worker->detail) {
      end_segment(recorder, bpf_ktime_get_ns());
    }
    worker->detail = (__u64)work->func;
  }
  end_change(recorder);
  return 0;
}

// The programs from here on run on another CPU than the one whose recorder they write to.

static __always_inline int announce_ipi(__u32 cpu, __u64 detail) {
  struct cw_recorder* recorder = recorder_of(cpu);
  if (recorder) {
    struct task_struct* sender = bpf_get_current_task_btf();
    name_task(&recorder->inbox.ipi, sender, look_up_account_of(sender).slot);
    recorder->inbox.ipi.detail = detail;
  }
  return 0;
}

SEC("?raw_tp/csd_queue_cpu")
int BPF_PROG(cw_csd_queue_cpu, unsigned int cpu, unsigned long caller, void* function) {
  return announce_ipi(cpu, (__u64)function);
}

SEC("?tp_btf/ipi_send_cpu")
int BPF_PROG(cw_ipi_send_cpu, unsigned int cpu, unsigned long caller, void* function) {
  return function ? 0 : announce_ipi(cpu, CW_IPI_RESCHEDULE);
}

SEC("?tp_btf/sched_migrate_task")
int BPF_PROG(cw_sched_migrate_task, struct task_struct* task, int to_cpu) {
  __u32 cpu = cpu_of(task);
  struct cw_recorder* recorder = recorder_of(cpu);
  if (recorder && recorder->waiting_pid == task->pid && cpu != (__u32)to_cpu) {
    recorder->inbox.migrated_ns = bpf_ktime_get_ns();
  }
  return 0;
}

// The agent runs this itself, to name a kernel function without the right to read /proc/kallsyms.
char function_name[64] = {};

SEC("?raw_tp")
int cw_name_function(struct bpf_raw_tracepoint_args* context) {
  static const char format[] = "%ps";
  __u64 address = context->args[0];
  bpf_snprintf(function_name, sizeof(function_name), format, &address, sizeof(address));
  return 0;
}
