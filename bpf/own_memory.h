// The time that the owner of an exclusive CPU spends on its own memory.
//
// Reclaim and compaction have tracepoints at both ends, and are stalls. A page fault has none at
// its end, so that time is sampled from the system time that the kernel books to the thread.
#pragma once

#include "contract.h"
#include "stalls.h"

// With a fault in each such time, a thread's system time is taken to be all faults.
#define DENSE_FAULTS_NS 10000

// Runs after each tick, and on a kernel with tickless CPUs at each fault.
__noinline int cw_sample_faults(struct cw_recorder* recorder, __u64 now) {
  if (!recorder || !cw_owner_has_the_cpu(recorder)) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  struct cw_fault_sampler* sampler = &recorder->faults;
  bool is_same = sampler->pid == (__u32)task->pid;
  __u64 ns = task->stime - sampler->system_ns;
  if (settings.has_tickless_cpus && is_same && !ns) {
    return 0;  // the kernel books that time a tick's worth at once
  }
  __u64 faults = task->min_flt + task->maj_flt - sampler->faults;
  __u64 span = now - sampler->sampled_ns;
  sampler->pid = task->pid;
  sampler->system_ns += ns;
  sampler->faults += faults;
  sampler->sampled_ns = now;
  if (!is_same || !ns || !faults || recorder->in_softirq || recorder->in_memory_work) {
    return 0;
  }
  // A tick that finds a thread in the kernel, and in no system call, has found it in a fault.
  if (faults * DENSE_FAULTS_NS < ns &&
      (settings.has_tickless_cpus || may_be_in_system_call(task))) {
    return 0;
  }
  ns = ns < span ? ns : span;
  recorder->totals.fault_ns += ns;
  struct cw_fault_burst* burst = &sampler->bursts[sampler->newest % CW_FAULT_BURSTS];
  if (now - burst->end_ns > 4 * ns) {
    sampler->newest += burst->end_ns - burst->start_ns >= CW_LONG_NS;
    burst = &sampler->bursts[sampler->newest % CW_FAULT_BURSTS];
    burst->start_ns = now - ns;
    burst->thread.pid = task->pid;
    copy_comm(burst->thread.comm, task);
  }
  burst->end_ns = now;
  return 0;
}

// The agent loads it only where some CPU has no tick.
SEC("?tp_btf/page_fault_user")
int cw_page_fault_user(void* context) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  struct task_struct* task = bpf_get_current_task_btf();
  if (recorder && task->stime != recorder->faults.system_ns && recorder->pid == task->pid &&
      begin_change(recorder)) {
    cw_sample_faults(recorder, bpf_ktime_get_ns());
    end_change(recorder);
  }
  return 0;
}

static __always_inline int mark_memory_work(__u64 detail, bool begins) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder) {
    return 0;
  }
  struct task_struct* task = bpf_get_current_task_btf();
  if (recorder->pid == task->pid && recorder->started_for_ns == recorder->watch.since_ns &&
      cw_owner_has_the_cpu(recorder) && begin_change(recorder)) {
    end_segment(recorder, bpf_ktime_get_ns());
    recorder->memory_work.detail = detail;
    recorder->in_memory_work = begins;
    end_change(recorder);
  }
  return 0;
}

#define MEMORY_PROGRAMS(name, detail)                                             \
  SEC("?tp_btf/" #name "_begin")                                                  \
  int cw_##name##_begin(void* context) { return mark_memory_work(detail, true); } \
  SEC("?tp_btf/" #name "_end")                                                    \
  int cw_##name##_end(void* context) { return mark_memory_work(detail, false); }

MEMORY_PROGRAMS(mm_vmscan_direct_reclaim, CW_MEMORY_RECLAIM)
MEMORY_PROGRAMS(mm_vmscan_memcg_reclaim, CW_MEMORY_RECLAIM)
MEMORY_PROGRAMS(mm_compaction, CW_MEMORY_COMPACTION)
