// Lists each thread of a pod with its affinity, without interrupting it.
#pragma once

#include "accounts.h"
#include "contract.h"

// The mask is as long as this kernel was built to make it. Returns its hash.
static __always_inline __u64 read_mask(struct task_struct* task, struct cw_mask* mask) {
  const __u64* words = (void*)task + bpf_core_field_offset(task->cpus_mask);
  asm volatile("" : "+r"(words));  // or the first word's load would pass for one of the whole mask
  __u64 hash = 0;
#pragma unroll
  for (__u32 i = 0; i < CW_MASK_WORDS; i++) {
    mask->words[i] = i * sizeof(*words) < bpf_core_field_size(task->cpus_mask) ? words[i] : 0;
    hash = (hash ^ mask->words[i]) * GOLDEN_RATIO;
  }
  return hash;
}

SEC("iter/task")
int cw_affinities(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) {
    return 0;
  }
  struct cw_account account = look_up_account_of(task);
  if (!account.pod) {
    return 0;
  }
  struct seq_file* out = context->meta->seq;
  struct cw_mask mask;
  struct cw_thread_sample sample = {
      .busy_ns = task->se.sum_exec_runtime + run_delay_of(task),
      .mask_hash = read_mask(task, &mask),
      .tid = task->pid,
      .slot = account.slot,
      .cpu = cpu_of(task),
      .allowed_cpus = task->nr_cpus_allowed,
      .is_entry =
          task->pid == task->tgid && look_up_account_of(task->real_parent).slot != account.slot};
  bpf_seq_write(out, &sample, sizeof(sample));
  if (sample.is_entry) {
    bpf_seq_write(out, &mask, sizeof(mask));
    read_mask(task->real_parent, &mask);
    bpf_seq_write(out, &mask, sizeof(mask));
  }
  return 0;
}
