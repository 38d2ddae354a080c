// Everything that the kernel programs and the agent share. Valid as C and as C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*, readability-*, performance-enum-size): this is C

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
  // These two are only the culprits of waits.
  CW_SLOT_OWN_LIMIT = 0xfffe,
  CW_SLOT_PARENT_LIMIT,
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
  __u32 wait_rows;  // in one table; a power of two, or 0 if waits are not split
  __u8 cpuset_is_v1;
  __u8 send_events;
  __u8 record_stalls;
  __u8 sees_all_interrupts;  // the kernel has tracepoints for its timer and IPIs
  __u8 has_tickless_cpus;
  __u8 flights;  // in one of a CPU's two tables; a power of two
};

struct cw_account {
  __u32 slot;
  __u32 pod;  // the slot of the enclosing pod, or 0 outside pods
  __u16 is_in_kubepods;
  __u16 depth_in_pod;  // 0 for the pod's own cgroup
};

struct cw_counter {
  __u64 run_ns;
  __u64 delay_ns;
  __u64 throttled_ns;  // the queue's throttled time when the slot last came or went on this CPU
};

enum {
  CW_WAIT_OWN_LIMIT,
  CW_WAIT_PARENT_LIMIT,
  CW_WAIT_SELF,
  CW_WAIT_POD,
  CW_WAIT_HOST,
  CW_WAIT_KERNEL,
  CW_WAIT_IDLE,
  CW_WAIT_UNKNOWN,
  CW_WAIT_CAUSES,
};

// `pod` and `victims_pod` are the slots of the enclosing pods.
static inline __u32 cw_cause_of_wait(__u32 slot, __u32 pod, __u32 victims_pod) {
  if (pod) {
    return pod == victims_pod ? CW_WAIT_SELF : CW_WAIT_POD;
  }
  switch (slot) {
    case CW_SLOT_OWN_LIMIT:
      return CW_WAIT_OWN_LIMIT;
    case CW_SLOT_PARENT_LIMIT:
      return CW_WAIT_PARENT_LIMIT;
    case CW_SLOT_KERNEL:
      return CW_WAIT_KERNEL;
    case CW_SLOT_IDLE:
      return CW_WAIT_IDLE;
    case CW_SLOT_UNKNOWN:
      return CW_WAIT_UNKNOWN;
    default:
      return CW_WAIT_HOST;
  }
}

// Each CPU has two tables of these. The programs fill one while the agent empties the other.
struct cw_wait_row {
  __u64 key;  // the victim's slot above the culprit's, 16 bits each; 0 in a free row
  __u64 ns;
};

// One for each slot, shared by all CPUs.
struct cw_victim {
  __u64 unnamed_ns[CW_WAIT_CAUSES];  // the waits that found no row
  __u64 is_limited_by_parent;        // when it was last throttled
};

enum { CW_THREADS = 16384 };

// A pod's thread, at a place given by its pid. A thread that loses the place to another still has
// the kernel's own stamp of its wait.
struct cw_thread {
  __u32 pid;
  __u32 delay_mark;   // its run delay when it last left a CPU, in units of 1024 ns
  __u64 waits_since;  // by the clock of the run queue of `cpu`; 0 unless the thread waits
  __u64 throttle_mark;
  __u16 slot;
  __u16 pod;
  __u16 cpu;
  __u16 lag : 14;  // for how many grains it has been throttled since it was woken
  __u16 is_throttled : 1;
  __u16 is_realtime : 1;
};

// Demand is counted in grains of about a quarter of a millisecond. Its periods last 100.7 ms, so
// that they drift against any timer of a program, and sooner or later meet it in every phase.
enum {
  CW_GRAIN_SHIFT = 18,
  CW_GRAINS_IN_A_PERIOD = 384,
  CW_DEMAND_PERIODS = 256,
  CW_MOST_LAG = 8 * CW_GRAINS_IN_A_PERIOD,
};

// The scheduler's own counts for a cgroup with a quota, as in cpu.stat.
struct cw_throttling {
  __u32 periods;
  __u32 throttled;
};

// One for each slot, shared by all CPUs. The agent clears each period that it has read.
struct cw_demand {
  __u32 grains[CW_DEMAND_PERIODS];
  __u64 overdue_grains;  // the lag beyond the most that is made up for
  __u64 quota_ns;        // 0 for none
  __u64 period_ns;       // 0 until the quota has been looked at
  struct cw_throttling first;
  struct cw_throttling latest;
};

// A stay of one process on a CPU, with the interrupts in it. It ends where the next begins.
struct cw_slice {
  __u64 start;  // by the run queue's clock
  __u16 slot;
  __u16 pod;
  __u32 process;  // twice its pid, plus one for a real-time task
};

enum { CW_SLICES = 256, CW_SLICE_RINGS = 3, CW_WAIT_PARTS = 16 };

struct cw_slice_ring {
  __u64 newest;
  struct cw_slice slices[CW_SLICES];
};

struct cw_wait_part {
  __u64 ns;
  __u16 slot;
  __u16 pod;
  __u32 pid;
};

struct cw_task_name {
  __u64 comm[2];
  __u32 pid;
};

enum { CW_HOLDERS = 16 };

struct cw_task {
  __u64 cgroup;
  __u64 comm[2];
  __u32 flags;
  __u32 cpu;  // set by the task iterator only
};

enum { CW_MASK_WORDS = 16 };

// One thread of a pod, from the task iterator.
struct cw_thread_sample {
  __u64 busy_ns;  // on a CPU, or waiting for one
  __u64 mask_hash;
  __u32 tid;
  __u32 slot;
  __u32 cpu;
  __u16 allowed_cpus;
  __u16 is_entry;  // a process whose parent is outside its container; two cw_masks then follow
};

struct cw_mask {
  __u64 words[CW_MASK_WORDS];
};

struct cw_intruder {
  __u64 comm[2];
  __u32 period;
  __u32 slot;
  __u64 stays;
  __u64 total_ns;
  __u64 longest_ns;
};

enum { CW_ACCOUNT_CACHE_BITS = 8 };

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
  CW_CAUSE_MEMORY,
  CW_CAUSES,
};

// Values of a culprit's `detail`. Those from CW_FIRST_ADDRESS on are kernel functions.
enum { CW_IPI_RESCHEDULE = 1, CW_IPI_CALL_FUNCTION, CW_IPI_IRQ_WORK };
enum { CW_FIRST_ADDRESS = 1 << 24 };
enum { CW_TIMER_IRQ = CW_FIRST_ADDRESS - 1 };
enum { CW_THROTTLE_NONE, CW_THROTTLE_CFS, CW_THROTTLE_RT };
enum { CW_MEMORY_RECLAIM, CW_MEMORY_COMPACTION };
enum { CW_MANY_TASKS = 1 };  // the row is for all tasks of a slot that found no row of their own
enum { CW_REALTIME_TASK = 2 };

enum { CW_LEVEL_TASK, CW_LEVEL_SOFTIRQ, CW_LEVEL_INTERRUPT, CW_LEVEL_NMI, CW_LEVELS };

enum {
  CW_NAMED_CULPRITS = 32,
  CW_CULPRIT_ROWS = CW_NAMED_CULPRITS + 8,
  CW_STALLS_IN_A_PERIOD = 64,
  CW_WAITERS = 4,
  CW_STALL_BUCKETS = 10,
};

// The upper bounds of all buckets but the last.
#define CW_STALL_BOUNDS_NS \
  {10000, 50000, 100000, 500000, 1000000, 5000000, 10000000, 100000000, 1000000000}

// Who had the CPU. For an IPI, `comm`, `slot` and `pid` are the sender's.
struct cw_culprit {
  __u64 comm[2];
  __u64 detail;  // the number of an IRQ or a softirq, a kernel function, or a constant from above
  __u16 slot;
  __u16 cause;
  __u32 pid;  // of the process; culprits that differ only in this are summed as one
};

enum { CW_FLIGHT_PARTS = 16, CW_STACK_DEPTH = 28 };

struct cw_flight_part {
  struct cw_culprit culprit;
  __u64 ns;
};

// What happened during one long stall or wait.
struct cw_flight {
  __u32 serial;  // rises with each one of a CPU; 0 while it is written
  __u16 slot;    // of the thread that waited; 0 for a stall
  __u8 part_count;
  __u8 has_more_parts;  // the last part stands for all the rest
  __u64 start_ns;
  __u64 length_ns;
  struct cw_task_name thread;
  __u32 stack_pid;
  __u8 stack_cause;
  __u8 stack_depth;
  __u8 stack_samples;
  struct cw_flight_part parts[CW_FLIGHT_PARTS];
  __u64 stack[CW_STACK_DEPTH];
};

// A time in which every sample found a thread of the owner in a page fault.
struct cw_fault_burst {
  __u64 start_ns;
  __u64 end_ns;
  struct cw_task_name thread;
};

enum { CW_FAULT_BURSTS = 16, CW_LONG_NS = 20000000 };

struct cw_fault_sampler {
  __u64 sampled_ns;
  __u64 system_ns;
  __u64 faults;
  __u32 pid;
  __u32 newest;
  struct cw_fault_burst bursts[CW_FAULT_BURSTS];
};

struct cw_stall {
  __u64 start_ns;
  __u64 length_ns;
  struct cw_culprit culprit;  // of the stall's largest part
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
  __u64 fault_ns;       // sampled, and so in no stall
  __u64 missed_events;  // interrupts that came while the recorder was busy
};

// Set by the agent, with `owner` last.
struct cw_stall_watch {
  __u64 since_ns;
  __u64 threshold_ns;
  __u32 owner;    // the owning pod's slot, or 0
  __u32 is_kata;  // then the pod's tasks are in no container's cgroup
} __attribute__((aligned(64)));

// Whether the owner wants the CPU. Any CPU that holds this CPU's run queue may write it, and the
// agent clears it for a new owner.
struct cw_stall_demand {
  __u64 since_ns;  // 0 unless a thread of the owner waits
  __s32 waiters[CW_WAITERS];
  __s32 realtime_waiter;  // or 0
  __u32 limit;            // what keeps the waiters off the CPU, whoever else runs
  // The owner is the process tree that entered a container first.
  __u32 eldest_slot;
  __u64 eldest_entered_ns;
  __u64 eldest_seen;  // by the run queue's clock
  // A wait that ended when its thread was moved away, and is not booked yet.
  __u64 moved_since_ns;
  __u64 moved_at_ns;
  struct cw_task_name first_waiter;
} __attribute__((aligned(64)));

// Set by other CPUs.
struct cw_stall_inbox {
  struct cw_culprit ipi;
  __u64 call;  // the address of the last call that was queued to this CPU, which may be a wake-up
  __u64 call_queued_ns;
} __attribute__((aligned(64)));

// Only the recorder's own CPU writes the part from `sequence` on.
struct cw_recorder {
  struct cw_stall_watch watch;
  struct cw_stall_demand demand;
  struct cw_stall_inbox inbox;

  __u32 sequence;  // odd during a change
  __u8 level;
  __u8 in_softirq;
  __u8 in_memory_work;      // the task reclaims or compacts memory for itself
  __s32 pid;                // of the task on the CPU
  __u32 holder_slot;        // that task's, if it is in a container of the owning pod; else 0
  __u64 holder_entered_ns;  // when its process tree entered that container
  __u64 started_for_ns;     // the watch's `since_ns`
  __u64 task_start_ns;
  __u64 segment_start_ns;
  __u64 settled_ns;      // all that the owner lost up to this time is booked
  __u64 joins_until_ns;  // a segment that starts by then continues the last stall
  __u64 interrupt_end_ns;
  __u64 timer_due_ns;  // of the timer whose function runs now, or 0
  struct cw_stall last_stall;
  __u64 largest_part_ns;
  struct cw_culprit levels[CW_LEVELS];  // who has the CPU at each level
  struct cw_culprit memory_work;
  struct cw_stall_totals totals;
  struct cw_flight flight;  // of the last stall
  __u64 sampled_stack[CW_STACK_DEPTH];
  struct cw_fault_sampler faults;
  __u32 cpu;
  struct cw_culprit_row culprits[2][CW_CULPRIT_ROWS];
  struct cw_long_stalls long_stalls[2];
} __attribute__((aligned(128)));

static inline int cw_owner_has_the_cpu(const struct cw_recorder* recorder) {
  return recorder->holder_slot != 0 &&
         (recorder->holder_slot != recorder->demand.eldest_slot ||
          recorder->holder_entered_ns <= recorder->demand.eldest_entered_ns);
}

// One per CPU. Up to `recorder`, only a program that holds the CPU's run queue writes it, but the
// agent sets `owner` and `watched_since_ns` when the CPU changes hands. Times are CLOCK_MONOTONIC.
struct cw_bank {
  __u32 sequence;  // odd while a switch is being booked
  __u32 owner;     // the owning pod's slot, or 0 if intruders are not watched for
  __u64 slice_start_ns;
  __u64 clock_mark;  // the run queue's clock at `monotonic_mark`
  __u64 monotonic_mark;
  __u64 watched_since_ns;
  __u64 first_switch_ns;
  __u32 owner_was_preempted;
  __s32 running_pid;
  struct cw_task running;
  __u64 running_cgroups;  // the address of its css_set
  __u32 running_version;  // of the accounts map, when the next two were looked up
  __u32 running_slot;
  __u32 running_pod;
  __u8 is_in_irq;  // these two are kept only while some CPU has an owner
  __u8 is_in_softirq;
  __u16 uncharged_grains;  // at the last switch; it wraps
  __u64 woken_cgroups;     // scratch
  __u64 preemptions[CW_BY_COUNT];
  struct cw_intruder intruders[2][CW_INTRUDER_ROWS];
  struct cw_cached_account accounts[1 << CW_ACCOUNT_CACHE_BITS];
  struct cw_wait_part parts[CW_WAIT_PARTS];  // scratch
  struct cw_task_name holders[CW_HOLDERS];   // processes that lately ran for long, by their pids
  __u32 flights_taken;
  __u32 flights_offered;
  __u32 tick_kept;     // how often the tick could not be stopped; only its own CPU writes these two
  __u32 tick_kept_by;  // the kernel's TICK_DEP_MASK of the last time
  struct cw_slice_ring rings[CW_SLICE_RINGS];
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

// NOLINTEND(modernize-*, readability-*, performance-enum-size)
