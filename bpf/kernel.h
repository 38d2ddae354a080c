// The kernel types that the programs read, and the differences between kernel versions.
// libbpf relocates the fields by name at load, so the build needs no BTF of its own.
#pragma once

// clang-format off: libbpf's headers need the kernel's types first
#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/types.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
// clang-format on

#include "contract.h"

// The BPF compiler moves a rare block aside only if a block of the usual path comes before it.
static __always_inline bool start_usual_block(void) {
  asm volatile("");
  return true;
}

// The hints keep the usual path free of taken jumps, which cost more than the work between them.
#define USUALLY(condition) (__builtin_expect(!!(condition), 1) && start_usual_block())
#define RARELY(condition) (!USUALLY(!(condition)))

#define PF_MEMALLOC 0x00000800
#define PF_KTHREAD 0x00200000
#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define MAX_RT_PRIO 100
#define CPUSET_SUBSYSTEM 0  // first in the kernel's list of controllers

#ifdef __TARGET_ARCH_x86
#define IPI_IS_AN_IRQ false
#else
#define IPI_IS_AN_IRQ true
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the kernel's names
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
  __u64 id;
  const char* name;
  struct kernfs_node* __parent;
};
struct kernfs_node___before_6_15 {
  struct kernfs_node* parent;
};
struct kernfs_open_file {
  struct kernfs_node* kn;
};
struct qstr {
  const unsigned char* name;
};
struct dentry {
  struct dentry* d_parent;
  struct qstr d_name;
};
struct path {
  struct dentry* dentry;
};
struct file {
  struct path f_path;
};
struct cgroup_root {
  unsigned int subsys_mask;
  int hierarchy_id;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
  struct cgroup_root* root;
  int level;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};
struct rt_rq {
  int rt_throttled;
};
struct rq {
  __u64 clock;
  __u64 clock_task;
  __u64 clock_pelt;
  unsigned long lost_idle_time;
  struct rt_rq rt;
};
struct cfs_bandwidth {
  __s64 period;
  __u64 quota;
  int nr_periods;
  int nr_throttled;
};
struct task_group {
  struct cgroup_subsys_state css;
  struct task_group* parent;
  struct cfs_bandwidth cfs_bandwidth;
};
struct cfs_rq {
  struct rq* rq;
  struct task_group* tg;
  int throttled;
  int throttle_count;
  __u64 throttled_clock_pelt;
  __u64 throttled_clock_pelt_time;
  __u64 throttled_clock_self;
  __u64 throttled_clock_self_time;
};
struct cfs_rq___before_5_19 {
  __u64 throttled_clock_task;
  __u64 throttled_clock_task_time;
};
struct cpumask {
  unsigned long bits[1];
};
struct sched_entity {
  __u64 sum_exec_runtime;
  struct sched_entity* parent;
  struct cfs_rq* cfs_rq;
};
struct sched_rt_entity {
  struct rt_rq* rt_rq;
};
struct sched_info {
  unsigned long long run_delay;
  unsigned long long last_arrival;
  unsigned long long last_queued;
};
struct __call_single_node {};
struct timerqueue_node {
  __s64 expires;
};
struct hrtimer_clock_base {
  __s64 offset;
};
struct hrtimer {
  struct timerqueue_node node;
  struct hrtimer_clock_base* base;
};
struct thread_info {
  __u32 cpu;
};
struct task_struct {
  struct thread_info thread_info;
  unsigned int __state;
  unsigned int flags;
  int on_cpu;
  int prio;
  int normal_prio;
  bool throttled;
  int pid;
  int tgid;
  __u64 start_time;
  __u64 stime;
  unsigned long min_flt;
  unsigned long maj_flt;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  char comm[16];
  struct sched_entity se;
  struct sched_rt_entity rt;
  struct __call_single_node wake_entry;
  struct sched_info sched_info;
  int nr_cpus_allowed;
  struct cpumask cpus_mask;
  struct css_set* cgroups;
};
struct task_struct___before_5_16 {
  unsigned int cpu;
};
struct pt_regs___with_orig_ax {
  unsigned long orig_ax;
};
struct pt_regs___with_syscallno {
  __s32 syscallno;
};
struct work_struct {
  void* func;
};
struct bpf_iter_meta {
  struct seq_file* seq;
};
struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop

// This type came with the atomics of arm64's JIT, in Linux 5.18.
enum aarch64_insn_mem_atomic_op { AARCH64_INSN_MEM_ATOMIC_SWP };
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

static __always_inline __u32 cpu_of(struct task_struct* task) {
  struct task_struct___before_5_16* old = (void*)task;
  return bpf_core_field_exists(old->cpu) ? old->cpu : task->thread_info.cpu;
}

static __always_inline struct kernfs_node* parent_of(struct kernfs_node* node) {
  struct kernfs_node___before_6_15* old = (void*)node;
  return bpf_core_field_exists(old->parent) ? old->parent : node->__parent;
}

// systemd does not use the v1 cpuset hierarchy, so tasks at its root go by their default cgroup.
static __always_inline __u64 cgroup_key_in(struct css_set* set, bool cpuset_is_v1) {
  if (cpuset_is_v1) {
    __u64 id = set->subsys[CPUSET_SUBSYSTEM]->cgroup->kn->id;
    if (USUALLY(id != CW_KEY_ROOT)) {
      return id | CW_KEY_V1;
    }
  }
  return set->dfl_cgrp->kn->id;
}

// Copies the name of a file or a cgroup, and returns the bytes that all of it takes. A kernel that
// is locked down has no bpf_probe_read_kernel_str().
static __always_inline long copy_name(char* to, __u32 size, const void* name) {
  static const char format[] = "%s";
  __u64 argument = (__u64)name;
  return bpf_snprintf(to, size, format, &argument, sizeof(argument));
}

// The field's width differs between kernels.
static __always_inline bool is_on_cpu(struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD(task, on_cpu) != 0;
}

// Zero without CONFIG_SCHED_INFO.
static __always_inline __u64 run_delay_of(struct task_struct* task) {
  return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

// Zero without CONFIG_FAIR_GROUP_SCHED, which alone links a task to its run queue.
static __always_inline __u64 run_queue_clock(struct task_struct* task) {
  if (!bpf_core_field_exists(task->se.cfs_rq) || !bpf_core_field_exists(task->se.cfs_rq->rq)) {
    return 0;
  }
  return task->se.cfs_rq->rq->clock;
}

// All the time that the hypervisor and interrupts have had of the task's CPU, as far as the kernel
// keeps that apart. No quota is charged for it.
static __always_inline __u64 uncharged_time(struct task_struct* task, __u64 clock) {
  return clock ? clock - task->se.cfs_rq->rq->clock_task : 0;
}

// When the task began to wait for its CPU, by the run queue's clock. Zero if that is not known.
static __always_inline __u64 queued_at(struct task_struct* task) {
  return bpf_core_field_exists(task->sched_info.last_queued) ? task->sched_info.last_queued : 0;
}

// When the task last got a CPU, likewise.
static __always_inline __u64 arrived_at(struct task_struct* task) {
  return bpf_core_field_exists(task->sched_info.last_arrival) ? task->sched_info.last_arrival : 0;
}

// Also true for a deadline task.
static __always_inline bool is_realtime(struct task_struct* task) {
  return task->prio < MAX_RT_PRIO;
}

// A normal task that holds a lock can be lent a real-time priority for a part of its wait.
static __always_inline bool is_always_realtime(struct task_struct* task) {
  return task->normal_prio < MAX_RT_PRIO;
}

// Also true where that can't be told, which is before Linux 5.15.
static __always_inline bool may_be_in_system_call(struct task_struct* task) {
  if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)) {
    return true;
  }
  // NOLINTBEGIN(performance-no-int-to-ptr): the helper is declared to return a number
#ifdef __TARGET_ARCH_x86
  return (long)((struct pt_regs___with_orig_ax*)bpf_task_pt_regs(task))->orig_ax != -1;
#else
  return ((struct pt_regs___with_syscallno*)bpf_task_pt_regs(task))->syscallno != -1;
#endif
  // NOLINTEND(performance-no-int-to-ptr)
}

static __always_inline void copy_comm(__u64* comm, struct task_struct* task) {
  __builtin_memcpy(comm, __builtin_assume_aligned(task->comm, 8), sizeof(task->comm));
}

// The depth of the cgroup that cgroup_key_in() gives for a pod's task.
static __always_inline int cgroup_level_in(struct css_set* set, bool cpuset_is_v1) {
  return cpuset_is_v1 ? set->subsys[CPUSET_SUBSYSTEM]->cgroup->level : set->dfl_cgrp->level;
}

// A comparison of two numbers below 2^63 that needs no jump, which the verifier would have to walk.
static __always_inline __u64 is_below(__u64 time, __u64 other) {
  __u64 difference = time - other;
  asm volatile("" : "+r"(difference));
  return difference >> 63;
}

// Orders this CPU's stores for a reader on another CPU. x86 does so by itself; elsewhere a
// value-returning atomic is the only fence that BPF has. Where the JIT has none, the verifier drops
// that branch, and a reader may see one reading torn.
static __always_inline void set_sequence(__u32* sequence, __u32 value) {
  asm volatile("" ::: "memory");
#ifndef __TARGET_ARCH_x86
  if (bpf_core_type_exists(enum aarch64_insn_mem_atomic_op)) {
    __sync_lock_test_and_set(sequence, value);
    asm volatile("" ::: "memory");
    return;
  }
#endif
  *(volatile __u32*)sequence = value;
  asm volatile("" ::: "memory");
}

static __always_inline void advance_sequence(__u32* sequence) {
  set_sequence(sequence, *(volatile __u32*)sequence + 1);
}
