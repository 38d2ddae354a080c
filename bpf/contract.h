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
  CW_PERIOD_SHIFT = 32,  // an intruder table covers 2^32 ns, about 4.3 s
  CW_NAMED_INTRUDERS = 16,
  CW_OTHER_PODS = CW_NAMED_INTRUDERS,  // two catch-all rows, for when the named ones are taken
  CW_OTHER_TASKS = CW_OTHER_PODS + 1,
  CW_INTRUDER_ROWS = CW_OTHER_TASKS + 1,
};

struct cw_settings {
  __u32 slots;
  __u8 cpuset_is_v1;
  __u8 send_events;
};

struct cw_account {
  __u32 slot;
  __u32 pod;          // the slot of the enclosing pod, or 0 outside pods
  __u32 in_kubepods;  // then an event in this cgroup wakes the agent at once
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

// One per CPU. Only that CPU writes it, but for `owner` and `watched_since_ns`, which the agent
// sets when the CPU changes hands. Times are CLOCK_MONOTONIC.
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
  __u64 preemptions[CW_BY_COUNT];
  struct cw_intruder intruders[2][CW_INTRUDER_ROWS];
} __attribute__((aligned(128)));

struct cw_cgroup_event {
  __u64 cgroup;
  __u64 parent;
  __u64 is_removal;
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

enum { CW_SET_CPUS, CW_SET_MEMS, CW_SET_QUOTA, CW_SET_EPP, CW_SET_GOVERNOR };

struct cw_write_event {
  __u64 cgroup;  // the writer's
  __u32 pid;
  __u32 setting;
  char comm[16];
  char folder[160];  // of the file that was written
  char above[160];
};

// NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size)
