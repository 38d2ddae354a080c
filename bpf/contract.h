// Everything that the kernel programs and the agent share. Valid as C and as C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C

// A cgroup's key is its id. Ids repeat between hierarchies, so v1 cpuset ids carry this bit.
#define CW_KEY_V1 (1ULL << 63)
#define CW_KEY_ROOT 1ULL

// A slot is one column of the counters. The agent hands out those from CW_SLOT_FIRST_FREE on.
enum {
  CW_SLOT_UNKNOWN,
  CW_SLOT_IDLE,
  CW_SLOT_KERNEL,
  CW_SLOT_HOST,
  CW_SLOT_FIRST_FREE,
};

enum { CW_TASK_IDLE = 1, CW_TASK_KERNEL = 2 };

enum { CW_BY_POD, CW_BY_HOST, CW_BY_KERNEL, CW_BY_UNKNOWN, CW_BY_COUNT };

enum {
  CW_PERIOD_SHIFT = 33,  // a table covers 2^33 ns, about 8.6 s
  CW_NAMED_INTRUDERS = 16,
  CW_OTHER_PODS = CW_NAMED_INTRUDERS,  // two catch-all rows, for when the named ones are taken
  CW_OTHER_TASKS = CW_OTHER_PODS + 1,
  CW_INTRUDER_ROWS = CW_OTHER_TASKS + 1,
};

struct cw_settings {
  __u32 slots;
  __u8 cpuset_is_v1;
  __u8 send_events;
  __u8 record_stalls;
  __u8 sees_all_interrupts;  // the kernel has tracepoints for its timer and IPIs
};

struct cw_account {
  __u32 slot;
  __u32 pod;  // the slot of the enclosing pod, or 0 outside pods
  __u32 is_in_kubepods;
};

struct cw_counter {
  __u64 run_ns;
  __u64 delay_ns;
};

struct cw_task {
  __u64 cgroup;
  __u64 comm[2];
  __u32 flags;
  __u32 cpu;  // set by the task iterator only
};

struct cw_intruder {
  __u64 comm[2];
  __u32 period;
  __u32 slot;
  __u64 stays;
  __u64 total_ns;
  __u64 longest_ns;
};

enum { CW_ACCOUNT_CACHE_BITS = 6 };

struct cw_cached_account {
  __u64 default_address;  // of the task's cgroup in the default hierarchy
  __u64 cpuset_address;   // of the task's v1 cpuset, or 0
  __u64 cgroup;
  __u32 version;  // of the accounts map
  __u16 slot;
  __u16 pod;
};

enum {
  CW_CAUSE_TASK,
  CW_CAUSE_IRQ,
  CW_CAUSE_SOFTIRQ,
  CW_CAUSE_IPI,
  CW_CAUSE_TIMER,
  CW_CAUSE_NMI,
  CW_CAUSE_THROTTLE,
  CW_CAUSES,
};

// Values of a culprit's `detail`. Those from CW_FIRST_ADDRESS on are kernel functions.
enum { CW_IPI_RESCHEDULE = 1, CW_IPI_CALL_FUNCTION, CW_IPI_IRQ_WORK };
enum { CW_FIRST_ADDRESS = 1 << 24 };
enum { CW_TIMER_IRQ = CW_FIRST_ADDRESS - 1 };
enum { CW_THROTTLE_CFS, CW_THROTTLE_RT };

enum { CW_OWNER_ASLEEP, CW_OWNER_RUNNING, CW_OWNER_WAITING, CW_OWNER_THROTTLED };
enum { CW_LEVEL_TASK, CW_LEVEL_SOFTIRQ, CW_LEVEL_INTERRUPT, CW_LEVEL_NMI, CW_LEVELS };

enum {
  CW_CULPRIT_ROWS = 32,
  CW_STALLS_IN_A_PERIOD = 64,
  CW_RECENT_SEGMENTS = 32,
  CW_STALL_BUCKETS = 10,
};

// The upper bounds of all buckets but the last.
#define CW_STALL_BOUNDS_NS \
  {10000, 50000, 100000, 500000, 1000000, 5000000, 10000000, 100000000, 1000000000}

// Who had the CPU. For an IPI, `comm` and `slot` are the sender's.
struct cw_culprit {
  __u64 comm[2];
  __u64 detail;  // the number of an IRQ or a softirq, a kernel function, or a constant from above
  __u32 slot;
  __u32 cause;
};

struct cw_stall {
  __u64 start_ns;
  __u64 length_ns;
  struct cw_culprit culprit;  // of the stall's largest part
};

struct cw_segment {
  __u64 start_ns;
  struct cw_culprit culprit;
};

struct cw_culprit_row {
  struct cw_culprit culprit;
  __u32 period;
  __u32 stalls;  // in which the culprit had a part
  __u64 total_ns;
  __u64 last_stall_ns;  // the start of the last of them
  __u64 in_last_stall_ns;
};

struct cw_long_stalls {
  __u32 period;
  __u32 count;
  __u64 shortest_ns;  // no stall in the table is shorter
  struct cw_stall stalls[CW_STALLS_IN_A_PERIOD];
};

// The totals only grow. A stall's time counts at once, and the stall itself when the next one
// begins.
struct cw_stall_totals {
  __u64 time_ns[CW_CAUSES];
  __u64 stalls[CW_CAUSES];
  __u64 buckets[CW_STALL_BUCKETS];
  __u64 long_stalls;
  __u64 missed_events;  // interrupts that came while the recorder was busy
};

// Set by the agent, with `owner` last.
struct cw_stall_watch {
  __u64 since_ns;
  __u64 threshold_ns;
  __u32 owner;  // the owning pod's slot, or 0
} __attribute__((aligned(64)));

// Set by other CPUs.
struct cw_stall_inbox {
  __u64 migrated_ns;  // when the waiting owner was moved to another CPU
  struct cw_culprit ipi;
} __attribute__((aligned(64)));

// Only the recorder's own CPU writes the part from `sequence` on.
struct cw_recorder {
  struct cw_stall_watch watch;
  struct cw_stall_inbox inbox;

  __u32 sequence;  // odd during a change
  __u8 owner_state;
  __u8 level;
  __u8 in_softirq;
  __u8 was_interrupted;    // since the last switch
  __s32 pid;               // of the task on the CPU
  __u32 pending_irq;       // CW_TIMER_IRQ for the timer
  __u64 pending_since_ns;  // the start of an interrupt that is booked only at its end, or 0
  __u64 started_for_ns;    // the watch's `since_ns`
  __u64 segment_start_ns;
  __u64 joins_until_ns;  // a segment that starts by then continues the last stall
  __u64 interrupt_end_ns;
  __u64 task;  // the address of the one on the CPU, which an interrupt can test without a load
  struct cw_stall last_stall;
  __u64 largest_part_ns;
  __s32 waiting_pid;
  __u32 owner_is_realtime;
  struct cw_culprit levels[CW_LEVELS];  // who has the CPU at each level
  struct cw_stall_totals totals;
  struct cw_culprit_row culprits[2][CW_CULPRIT_ROWS];
  struct cw_long_stalls long_stalls[2];

  // The agent reads nothing from here on.
  __u64 clock_offset_ns;  // CLOCK_MONOTONIC less the run queue's clock
  __u64 clock_synced_ns;  // by the run queue's clock
  __u64 task_start_ns;
  __u64 asleep_since_ns;
  __u64 owner_cgroup;        // of the task that last left the CPU
  __u64 owner_throttled_ns;  // that cgroup's throttled time by then
  __u64 owner_entered_ns;    // when the owner's process tree entered the cgroup
  __s32 owner_tgid;
  __u32 segment_count;  // since the owner fell asleep
  struct cw_segment segments[CW_RECENT_SEGMENTS];
} __attribute__((aligned(128)));

// One per CPU. Only that CPU writes up to `recorder`, but for `owner` and `watched_since_ns`, which
// the agent sets when the CPU changes hands. Times are CLOCK_MONOTONIC.
struct cw_bank {
  __u32 sequence;  // odd while a switch is being booked
  __u32 owner;     // the owning pod's slot, or 0 if intruders are not watched for
  __u64 slice_start_ns;
  __u64 run_delay_mark;
  __u64 clock_mark;  // the run queue's clock at `monotonic_mark`
  __u64 monotonic_mark;
  __u64 watched_since_ns;
  __u64 first_switch_ns;
  __u32 owner_was_preempted;
  __s32 marked_pid;  // whose `run_delay_mark` it is
  struct cw_task running;
  __u64 running_cgroups;  // the address of its css_set
  __u32 running_version;  // of the accounts map, when the next two were looked up
  __u32 running_slot;
  __u32 running_pod;
  __u64 preemptions[CW_BY_COUNT];
  struct cw_intruder intruders[2][CW_INTRUDER_ROWS];
  struct cw_cached_account accounts[1 << CW_ACCOUNT_CACHE_BITS];
  struct cw_recorder recorder;
} __attribute__((aligned(128)));

enum { CW_NAME_BYTES = 160 };

// An event is sent only up to the end of `name`.
struct cw_cgroup_event {
  __u64 cgroup;
  __u64 parent;
  __u64 is_removal;
  char name[CW_NAME_BYTES];  // of a new cgroup; empty if it is too long
};

struct cw_losses {
  __u64 events;   // the ring buffer was full
  __u64 cgroups;  // the cgroup map was full
};

struct cw_writer_settings {
  __u64 pid_namespace_device;
  __u64 pid_namespace_inode;
  __u32 agent_pid;  // in that namespace
  __u8 cpuset_is_v1;
};

enum {
  CW_SET_CPUS,
  CW_SET_MEMS,
  CW_SET_QUOTA,
  CW_SET_EPP,
  CW_SET_GOVERNOR,
  CW_SET_IRQ_MASK,
  CW_SET_WORKQUEUE_MASK,
  CW_SET_RPS_MASK
};

struct cw_write_event {
  __u64 cgroup;  // the writer's
  __u32 pid;
  __u32 setting;
  char comm[16];
  char folder[160];  // of the file that was written
  char above[160];
};

// NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size)
