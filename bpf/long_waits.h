// Gives the flight recorder each long wait on a CPU that has no owner.
#pragma once

#include "contract.h"
#include "flights.h"
#include "wait_split.h"

static __always_inline void note_holder(struct cw_bank* bank, struct task_struct* task) {
  __u32 pid = task->tgid;
  struct cw_task_name* holder = &bank->holders[pid % CW_HOLDERS];
  holder->pid = pid;
  copy_comm(holder->comm, task);
}

__noinline int cw_add_wait_part(struct cw_flight* flight, struct cw_bank* bank, __u64 index) {
  if (!bank) {
    return 0;
  }
  struct cw_wait_part* part = &bank->parts[index % CW_WAIT_PARTS];
  struct cw_task_name* holder = &bank->holders[part->pid % CW_HOLDERS];
  struct cw_culprit culprit = {.slot = part->slot, .pid = part->pid};
  if (part->pid && holder->pid == part->pid) {
    culprit.comm[0] = holder->comm[0];
    culprit.comm[1] = holder->comm[1];
  }
  return cw_add_part(flight, &culprit, part->ns);
}

// The bank must still have the wait's parts. What they leave of `length` was a limit's.
__noinline int cw_record_long_wait(struct cw_bank* bank, const struct cw_wait* wait,
                                   const struct cw_task_name* thread, __u64 length) {
  if (!bank || !wait || !thread || bank->recorder.watch.owner) {
    return 0;
  }
  __u64 start = wait->until - length - bank->clock_mark + bank->monotonic_mark;
  struct cw_flight* flight = open_flight(bank, wait->cpu, start, length);
  if (!flight) {
    return 0;
  }
  clear_flight(flight);
  flight->slot = wait->slot;
  flight->start_ns = start;
  flight->length_ns = length;
  flight->thread = *thread;
  struct task_struct* running = bpf_get_current_task_btf();
  if (wait->cpu == bpf_get_smp_processor_id() && running->pid) {
    note_holder(bank, running);
    flight->stack_pid = running->tgid;
    flight->stack_cause = CW_CAUSE_TASK;
    flight->stack_depth = take_stack(flight->stack);
  }
  for (__u64 i = 0; i < CW_WAIT_PARTS && i < wait->parts; i++) {
    length -= bank->parts[i].ns;
  }
  struct cw_culprit limit = {.slot = limit_of(wait->slot)};
  cw_add_part(flight, &limit, length * (wait->is_throttled & 1));
  __u64 is_newest_first = wait->is_exact & 1;
  for (__u64 i = 0; i < CW_WAIT_PARTS && i < wait->parts; i++) {
    cw_add_wait_part(flight, bank, i + (is_newest_first * (wait->parts - 1 - (2 * i))));
  }
  cw_add_part(flight, &limit, length * (~wait->is_throttled & 1));
  close_flight(bank, flight);
  return 0;
}

static __noinline int record_long_wait(struct cw_bank* bank, const struct cw_wait* wait,
                                       struct task_struct* task, __u64 length) {
  struct cw_task_name thread = {.pid = task->pid};
  copy_comm(thread.comm, task);
  return cw_record_long_wait(bank, wait, &thread, length);
}
